//! Claude Code takes its endpoint from a variable, which differs for each cloud.

mod settings;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::network::trusted;
use super::setting::{Place, Setting};
use super::version::Version;
use super::{Conventions, Launch, Network, Note, Route, Upstream};
use settings::Settings;

const BASE_URL: &str = "ANTHROPIC_BASE_URL";
const ANTHROPIC_HOST: &str = "api.anthropic.com";
const TOOL_SEARCH: &str = "ENABLE_TOOL_SEARCH";
/// From here on, a base URL turns tool search off. Before, the variable would turn on what is otherwise off.
const DISABLES_TOOL_SEARCH: Version = [2, 1, 70];
const CONVENTIONS: Conventions = Conventions {
    no_proxy: ["no_proxy", "NO_PROXY"],
    ..Conventions::node(&["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"])
};

struct Cloud {
    switch: &'static str,
    base_url: &'static str,
    /// The endpoint, where `AWS_REGION` alone decides it.
    default: Option<&'static str>,
    /// For AWS: requests are signed for their address unless one of these is set.
    unsigned_by: &'static [&'static str],
}

impl Cloud {
    const fn new(switch: &'static str, base_url: &'static str) -> Self {
        Self { switch, base_url, default: None, unsigned_by: &[] }
    }
}

const CLOUDS: [Cloud; 6] = [
    Cloud {
        unsigned_by: &["AWS_BEARER_TOKEN_BEDROCK", "CLAUDE_CODE_SKIP_BEDROCK_AUTH"],
        ..Cloud::new("CLAUDE_CODE_USE_BEDROCK", "ANTHROPIC_BEDROCK_BASE_URL")
    },
    Cloud {
        default: Some("https://bedrock-mantle.REGION.api.aws/anthropic"),
        unsigned_by: &["AWS_BEARER_TOKEN_BEDROCK", "CLAUDE_CODE_SKIP_MANTLE_AUTH"],
        ..Cloud::new("CLAUDE_CODE_USE_MANTLE", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL")
    },
    Cloud {
        default: Some("https://aws-external-anthropic.REGION.api.aws"),
        unsigned_by: &["ANTHROPIC_AWS_API_KEY", "CLAUDE_CODE_SKIP_ANTHROPIC_AWS_AUTH"],
        ..Cloud::new("CLAUDE_CODE_USE_ANTHROPIC_AWS", "ANTHROPIC_AWS_BASE_URL")
    },
    Cloud::new("CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "ANTHROPIC_GOOGLE_CLOUD_BASE_URL"),
    Cloud::new("CLAUDE_CODE_USE_VERTEX", "ANTHROPIC_VERTEX_BASE_URL"),
    Cloud::new("CLAUDE_CODE_USE_FOUNDRY", "ANTHROPIC_FOUNDRY_BASE_URL"),
];

pub struct ClaudeCode {
    settings: Settings,
    cloud: Option<&'static Cloud>,
    /// Asked for only where it matters, since that starts the program.
    version: fn(&Launch) -> Option<Version>,
}

impl ClaudeCode {
    pub fn new(launch: &Launch, version: fn(&Launch) -> Option<Version>) -> Result<Self> {
        let settings = Settings::read(launch)?;
        let mut cloud: Option<&Cloud> = None;
        for next in &CLOUDS {
            let Some(switch) = settings.variables.get(next.switch) else { continue };
            if is_true(switch.certain(next.switch)?)
                && let Some(other) = cloud.replace(next)
            {
                bail!(
                    "cannot record: both {} and {} are set, and the recorder has one upstream",
                    other.switch,
                    next.switch
                );
            }
        }
        Ok(Self { settings, cloud, version })
    }

    fn variable(&self) -> &'static str {
        self.cloud.map_or(BASE_URL, |cloud| cloud.base_url)
    }

    fn get(&self, name: &str) -> Option<&Setting> {
        self.settings.variables.get(name)
    }

    /// Whether Claude Code, left alone, would know that it talks to Anthropic's own API.
    fn is_first_party(&self) -> bool {
        let is_anthropic = |url: &Setting| url.value.parse().is_ok_and(|url: Upstream| url.host() == ANTHROPIC_HOST);
        self.cloud.is_none() && self.get(BASE_URL).is_none_or(is_anthropic)
    }

    fn signs_requests(&self) -> bool {
        let unsigned_by = self.cloud.map_or(&[][..], |cloud| cloud.unsigned_by);
        !unsigned_by.is_empty() && self.settings.variables.first(unsigned_by).is_none()
    }

    fn ensure_recordable(&self, upstream: &Upstream) -> Result<()> {
        self.get(self.variable()).map(|url| url.ensure_changeable(self.variable())).transpose()?;
        ensure!(
            self.get("ANTHROPIC_UNIX_SOCKET").is_none(),
            "cannot record: ANTHROPIC_UNIX_SOCKET sends Claude Code's requests to a socket"
        );
        ensure!(
            self.variable() != "ANTHROPIC_FOUNDRY_BASE_URL" || self.get("ANTHROPIC_FOUNDRY_RESOURCE").is_none(),
            "cannot record: set ANTHROPIC_FOUNDRY_BASE_URL in place of ANTHROPIC_FOUNDRY_RESOURCE, which allows no other URL"
        );
        let is_aws =
            [".amazonaws.com", ".amazonaws.com.cn", ".api.aws"].iter().any(|end| upstream.host().ends_with(end));
        if let Some(cloud) = self.cloud.filter(|_| is_aws && self.signs_requests()) {
            bail!(
                "cannot record: with AWS keys, requests are signed for their address and cannot pass the recorder; log \
                 in with {} instead",
                cloud.unsigned_by[0]
            );
        }
        Ok(())
    }

    /// Sets variables so that they win over every settings file but an organisation's.
    fn set(&self, launch: &mut Launch, changed: Vec<(&'static str, String)>) -> Result<()> {
        let is_in_file = |name: &str| self.settings.variables.all(name).any(|set| set.place != Place::Environment);
        if changed.iter().any(|(name, _)| is_in_file(name)) {
            // Only one `--settings` counts, so ours takes in the user's.
            let mut settings = self.settings.given.clone();
            if !settings["env"].is_object() {
                settings["env"] = json!({});
            }
            changed.iter().for_each(|(name, value)| settings["env"][name] = json!(value));
            let file = launch.scratch_file(".json", &settings.to_string())?;
            launch.remove_option("--settings");
            // First, since a subcommand such as `mcp` does not know the option.
            launch.args.splice(0..0, ["--settings".into(), file]);
        }
        launch.changed.extend(changed);
        Ok(())
    }
}

impl Route for ClaudeCode {
    fn upstream(&self) -> Result<Upstream> {
        let variable = self.variable();
        if let Some(path) = self.settings.from_server.as_ref().filter(|_| self.is_first_party()) {
            bail!(
                "cannot record: Claude Code would run without your organisation's settings ({}), which it applies only \
                 on Anthropic's own address",
                path.display()
            );
        }
        match (self.get(variable), &self.settings.profile_url) {
            (Some(endpoint), _) => endpoint.upstream(variable),
            (None, _) if self.cloud.is_some() => {
                let default = self.cloud.and_then(|cloud| cloud.default);
                let has_one_region = self.get("ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION").is_none();
                let Some((url, region)) = default.zip(self.get("AWS_REGION")).filter(|_| has_one_region) else {
                    bail!("Claude Code is set to use a cloud provider; set {variable} or name its URL with --upstream")
                };
                Setting { value: url.replace("REGION", &region.value), ..region.clone() }.upstream("AWS_REGION")
            }
            (None, Some((path, url))) if url.trim_end_matches('/') != format!("https://{ANTHROPIC_HOST}") => {
                let place = Place::Uncertain(path.clone(), "which login Claude Code picks");
                Setting { value: url.clone(), place }.upstream("base_url")
            }
            (None, _) => format!("https://{ANTHROPIC_HOST}").parse(),
        }
    }

    fn network(&self, upstream: &Upstream) -> Result<Network> {
        let variables = &self.settings.variables;
        let mut network = CONVENTIONS.network(variables, upstream)?;
        let has_helper = self.get("CLAUDE_CODE_ENABLE_PROXY_AUTH_HELPER").is_some_and(|switch| is_true(&switch.value));
        ensure!(
            network.proxy.is_none() || !has_helper,
            "cannot record: Claude Code logs in to its proxy with proxyAuthHelper, which the recorder does not run"
        );
        let stores = trusted(variables, "CLAUDE_CODE_CERT_STORE")?.unwrap_or_default().to_lowercase();
        if stores.contains("system") != stores.contains("bundled") {
            network.trust.system = stores.contains("system");
            network.trust.bundled = stores.contains("bundled");
        }
        let certificate = trusted(variables, "CLAUDE_CODE_CLIENT_CERT")?.map(PathBuf::from);
        network.trust.identity = certificate.zip(trusted(variables, "CLAUDE_CODE_CLIENT_KEY")?.map(PathBuf::from));
        Ok(network)
    }

    fn redirect(&self, launch: &mut Launch, upstream: &Upstream, url: &str) -> Result<Vec<Note>> {
        self.ensure_recordable(upstream)?;
        let mut changed = CONVENTIONS.exempting_loopback(&self.settings.variables)?;
        changed.push((self.variable(), url.to_owned()));
        if self.is_first_party()
            && upstream.host() == ANTHROPIC_HOST
            && self.get(TOOL_SEARCH).is_none()
            && (self.version)(launch).is_none_or(|version| version >= DISABLES_TOOL_SEARCH)
        {
            changed.push((TOOL_SEARCH, "true".to_owned()));
        }
        self.set(launch, changed)?;
        let becomes_gateway = self.is_first_party() || self.get(self.variable()).is_none();
        let notes = [(becomes_gateway, Note::ClaudeCodeGateway), (self.signs_requests(), Note::AwsSignature)];
        Ok(notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect())
    }
}

fn is_true(switch: &str) -> bool {
    matches!(&*switch.trim().to_lowercase(), "1" | "true" | "yes" | "on")
}
