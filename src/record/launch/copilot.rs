//! Copilot CLI can be redirected only when it uses a provider of the user's own.

use anyhow::{Context, Result};

use super::{Conventions, Launch, Network, Note, Route, Upstream, Variables};

const BASE_URL: &str = "COPILOT_PROVIDER_BASE_URL";
const CONVENTIONS: Conventions = Conventions::node(&["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"]);

pub struct Copilot(pub Variables);

impl Route for Copilot {
    fn upstream(&self) -> Result<Upstream> {
        let unset = || format!("Copilot can be recorded only with a provider of your own, and {BASE_URL} is not set");
        self.0.get(BASE_URL).with_context(unset)?.upstream(BASE_URL)
    }

    fn network(&self, upstream: &Upstream) -> Result<Network> {
        CONVENTIONS.network(&self.0, upstream)
    }

    fn redirect(&self, launch: &mut Launch, _: &Upstream, url: &str) -> Result<Vec<Note>> {
        launch.set(BASE_URL, url);
        launch.changed.extend(CONVENTIONS.exempting_loopback(&self.0)?);
        Ok(Vec::new())
    }
}
