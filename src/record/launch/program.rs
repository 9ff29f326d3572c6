//! Any other program is pointed at the proxy through the variables that the providers' SDKs read.

use anyhow::{Result, bail};

use super::{Conventions, Launch, Network, Note, Route, Upstream, Variables};

struct Sdk {
    variable: &'static str,
    host: &'static str,
    /// What the SDK appends to its base URL by itself.
    appends: Option<&'static str>,
}

const SDKS: [Sdk; 3] = [
    Sdk { variable: "ANTHROPIC_BASE_URL", host: "api.anthropic.com", appends: Some("/v1") },
    Sdk { variable: "OPENAI_BASE_URL", host: "api.openai.com", appends: None },
    Sdk { variable: "GOOGLE_GEMINI_BASE_URL", host: "generativelanguage.googleapis.com", appends: Some("/v1beta") },
];

const CONVENTIONS: Conventions =
    Conventions { authorities: &["NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"], ..Conventions::USUAL };

pub struct Program(pub Variables);

impl Route for Program {
    fn upstream(&self) -> Result<Upstream> {
        bail!(
            "this command is not pi, claude, codex, gemini or copilot; name its provider with --upstream URL, or its harness with --harness"
        )
    }

    fn network(&self, upstream: &Upstream) -> Result<Network> {
        // Libraries differ on whether loopback goes through a proxy, and a proxy on another machine cannot reach it.
        let direct = Conventions { https_proxy: &[], http_proxy: &[], ..CONVENTIONS };
        if upstream.is_local() { direct } else { CONVENTIONS }.network(&self.0, upstream)
    }

    fn redirect(&self, launch: &mut Launch, upstream: &Upstream, url: &str) -> Result<Vec<Note>> {
        launch.set("SIGHTLINE_PROXY_URL", url);
        // A program may use two providers, and the key for one must not go to the other. So where the upstream
        // is known to serve one SDK, the rest are left alone, as is any that the user has pointed elsewhere.
        let serves = |sdk: &Sdk| match launch.var(sdk.variable) {
            Some(set) => set.parse::<Upstream>().is_ok_and(|set| set.origin() == upstream.origin()),
            None => upstream.host() == sdk.host,
        };
        let known = SDKS.iter().any(serves);
        let chosen: Vec<_> =
            SDKS.iter().filter(|sdk| if known { serves(sdk) } else { launch.var(sdk.variable).is_none() }).collect();
        for sdk in chosen {
            match sdk.appends {
                Some(version) => launch.set(sdk.variable, url.strip_suffix(version).unwrap_or(url)),
                None if upstream.path().is_empty() => launch.set(sdk.variable, &format!("{url}/v1")),
                None => launch.set(sdk.variable, url),
            }
        }
        launch.changed.extend(CONVENTIONS.exempting_loopback(&self.0)?);
        Ok(Vec::new())
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::launch;
    use super::*;

    fn variables(upstream: &str, vars: &[(&str, &str)]) -> Vec<String> {
        let (mut launch, _home) = launch(&[], vars, &[]);
        let upstream: Upstream = upstream.parse().unwrap();
        Program(Variables::default()).redirect(&mut launch, &upstream, &format!("P{}", upstream.path())).unwrap();
        launch.changed.iter().skip(1).map(|(name, value)| format!("{name}={value}")).collect()
    }

    #[test]
    fn only_the_upstreams_own_sdk_is_redirected() {
        assert_eq!(variables("https://api.anthropic.com/v1", &[]), ["ANTHROPIC_BASE_URL=P"]);
        assert_eq!(variables("https://a.test", &[("OPENAI_BASE_URL", "https://a.test/v1")]), ["OPENAI_BASE_URL=P/v1"]);
        let unknown = variables("https://a.test/x", &[("ANTHROPIC_BASE_URL", "https://b.test")]);
        assert_eq!(unknown, ["OPENAI_BASE_URL=P/x", "GOOGLE_GEMINI_BASE_URL=P/x"]);
    }
}
