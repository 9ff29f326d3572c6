//! Copilot CLI can be redirected only when it uses a provider of the user's own.

use anyhow::{Context, Result};

use super::{Launch, Route, Setting, Upstream};

const BASE_URL: &str = "COPILOT_PROVIDER_BASE_URL";

pub struct Copilot(Option<Setting>);

impl Copilot {
    pub fn new(launch: &Launch) -> Self {
        Self(Setting::from_environment(launch, BASE_URL))
    }
}

impl Route for Copilot {
    fn upstream(&self) -> Result<Upstream> {
        let unset = || format!("Copilot can be recorded only with a provider of your own, and {BASE_URL} is not set");
        self.0.as_ref().with_context(unset)?.upstream(BASE_URL)
    }

    fn redirect(&self, launch: &mut Launch, _: &Upstream, url: &str) -> Result<()> {
        launch.set(BASE_URL, url);
        Ok(())
    }
}
