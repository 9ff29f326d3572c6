//! Codex takes its endpoint from its configuration, which `-c` overrides.

mod config;
mod login;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail, ensure};

use super::setting::{self, Place};
use super::version::Version;
use super::{Conventions, Launch, Network, Note, Route, Upstream, Variables};
use config::Config;

const OPENAI_KEY: &str = "openai_base_url";
const OPENAI_VARIABLE: &str = "OPENAI_BASE_URL";
const LOCAL_VARIABLE: &str = "CODEX_OSS_BASE_URL";
/// The key replaced the variable, with a few versions in between that read both.
const READS_KEY: Version = [0, 115, 0];
const IGNORES_VARIABLE: Version = [0, 119, 0];
/// The newest version that was seen to treat OpenAI's own address like any other.
const LAST_IGNORING_ADDRESS: Version = [0, 140, 0];
/// Codex takes a provider for Azure's if its URL has one of these, or if it is named `azure`.
const AZURE_MARKS: [&str; 6] =
    ["openai.azure.", "cognitiveservices.azure.", "aoai.azure.", "azure-api.", "azurefd.", "windows.net/openai"];

pub struct Codex {
    provider: Provider,
    endpoint: Result<Upstream>,
    config: Config,
    variables: Variables,
    version: Option<Version>,
}

enum Provider {
    OpenAi,
    /// Ollama or LM Studio.
    Local,
    Custom(String),
}

impl Codex {
    pub fn new(launch: &Launch, version: Option<Version>) -> Result<Self> {
        ensure!(
            !launch.has_flag(&["--cloud"]) && launch.option(&["--remote"]).is_empty(),
            "cannot record: with --cloud or --remote, Codex calls its model from somewhere else"
        );
        let home = launch.var("CODEX_HOME").map_or_else(|| launch.home.join(".codex"), PathBuf::from);
        let config = Config::read(launch, &home, version)?;
        let mut variables = Variables::default();
        // Codex lets this file replace any variable but its own.
        let dotenv = home.join(".env");
        let assigned = assignments(&setting::read_dotenv(&dotenv)?).filter(|(name, _)| !name.starts_with("CODEX_"));
        variables.add(&Place::ManagedFile(dotenv), assigned);
        variables.add_environment(launch);

        let provider = match config.certain("model_provider")?.as_deref() {
            _ if launch.has_flag(&["--oss"]) => Provider::Local,
            None | Some("openai") => Provider::OpenAi,
            Some("ollama" | "lmstudio") => Provider::Local,
            Some(name) => Provider::Custom(name.to_owned()),
        };
        let endpoint = match &provider {
            Provider::OpenAi => openai_endpoint(&config, &variables, version)
                .unwrap_or_else(|| login::endpoint(launch, &home, &config, heeds_address(version))?.parse()),
            Provider::Local => match variables.get(LOCAL_VARIABLE) {
                Some(setting) => setting.upstream(LOCAL_VARIABLE),
                None => Err(anyhow!("name the local model server with --upstream or {LOCAL_VARIABLE}")),
            },
            Provider::Custom(name) => match config.get(&key(name, "base_url")) {
                Some(setting) => setting.upstream(&key(name, "base_url")),
                None => Err(anyhow!("Codex's provider {name:?} has no base_url; name it with --upstream")),
            },
        };
        Ok(Self { provider, endpoint, config, variables, version })
    }

    fn set(&self, launch: &mut Launch, key: &str, value: &str) -> Result<()> {
        self.config.get(key).map(|setting| setting.ensure_changeable(key)).transpose()?;
        // Right after the user's own, since some versions keep only those on one side of a subcommand.
        let after = launch.occurrences(&config::OVERRIDE).pop().map_or(launch.options().len(), |(at, _)| at.end);
        // TOML reads a JSON string as the same text.
        let assignment = format!("{key}={}", serde_json::to_string(value)?);
        launch.args.splice(after..after, ["-c".into(), assignment.into()]);
        Ok(())
    }

    fn redirect_custom(&self, launch: &mut Launch, name: &str, is_azure: bool, url: &str) -> Result<Vec<Note>> {
        ensure!(!name.contains('.'), "cannot record: -c cannot name Codex's provider {name:?}, since it has a dot");
        ensure!(
            !name.starts_with("amazon-bedrock") && self.config.get(&key(name, "aws")).is_none(),
            "cannot record: Codex signs its requests to Bedrock for their address, so they cannot pass the recorder"
        );
        self.set(launch, &key(name, "base_url"), url)?;
        let mut notes = Vec::from_iter(self.config.is_on(&key(name, "supports_websockets")).then_some(Note::CodexHttp));
        match self.config.get(&key(name, "name")) {
            // That name has effects of its own, which must stay.
            Some(title) if is_azure && title.value == "OpenAI" => notes.push(Note::CodexAzure),
            _ if is_azure => self.set(launch, &key(name, "name"), "Azure")?,
            _ => {}
        }
        Ok(notes)
    }
}

impl Route for Codex {
    fn upstream(&self) -> Result<Upstream> {
        self.endpoint.as_ref().cloned().map_err(|error| anyhow!("{error:#}"))
    }

    fn network(&self, upstream: &Upstream) -> Result<Network> {
        if self.config.is_on("features.respect_system_proxy") {
            bail!("cannot record: Codex is set to use the system's proxy settings, which the recorder cannot read");
        }
        let own = self.variables.get("CODEX_CA_CERTIFICATE");
        let authorities: &[_] = if own.is_some() { &["CODEX_CA_CERTIFICATE"] } else { &["SSL_CERT_FILE"] };
        let mut network = Conventions { authorities, ..Conventions::USUAL }.network(&self.variables, upstream)?;
        // For Codex that variable adds to the public authorities. For the recorder it replaces the system's.
        network.trust.bundled = self.variables.get("SSL_CERT_FILE").is_some();
        Ok(network)
    }

    fn redirect(&self, launch: &mut Launch, upstream: &Upstream, url: &str) -> Result<Vec<Note>> {
        if self.variables.first(Conventions::USUAL.http_proxy).is_some() {
            launch.changed.extend(Conventions::USUAL.exempting_loopback(&self.variables)?);
        }
        let address = (upstream.origin() + upstream.path()).to_lowercase();
        let is_azure = AZURE_MARKS.iter().any(|mark| address.contains(mark));
        let azure = is_azure.then_some(Note::CodexAzure);
        let mut notes = match &self.provider {
            Provider::OpenAi if self.version.is_some_and(|version| version < READS_KEY) => {
                self.variables.get(OPENAI_VARIABLE).map(|set| set.ensure_changeable(OPENAI_VARIABLE)).transpose()?;
                launch.set(OPENAI_VARIABLE, url);
                Vec::from_iter(azure)
            }
            Provider::OpenAi => {
                self.set(launch, OPENAI_KEY, url)?;
                azure.into_iter().chain([Note::CodexHttp]).collect()
            }
            Provider::Local => {
                launch.set(LOCAL_VARIABLE, url);
                Vec::new()
            }
            Provider::Custom(name) => self.redirect_custom(launch, name, is_azure, url)?,
        };
        let is_openai = matches!(upstream.host(), "api.openai.com" | "chatgpt.com");
        notes.extend((is_openai && heeds_address(self.version)).then_some(Note::CodexGateway));
        Ok(notes)
    }
}

fn heeds_address(version: Option<Version>) -> bool {
    version.is_none_or(|version| version > LAST_IGNORING_ADDRESS)
}

fn key(provider: &str, field: &str) -> String {
    format!("model_providers.{provider}.{field}")
}

/// The endpoint that the user has given the built-in provider, if any.
fn openai_endpoint(config: &Config, variables: &Variables, version: Option<Version>) -> Option<Result<Upstream>> {
    let in_config = config.get(OPENAI_KEY).filter(|setting| !setting.value.is_empty());
    if let Some(setting) = in_config.filter(|_| version.is_none_or(|version| version >= READS_KEY)) {
        return Some(setting.upstream(OPENAI_KEY));
    }
    let variable = variables.get(OPENAI_VARIABLE)?;
    match version {
        Some(version) => (version < IGNORES_VARIABLE).then(|| variable.upstream(OPENAI_VARIABLE)),
        None => Some(Err(anyhow!(
            "{OPENAI_VARIABLE} is set, which only Codex before 0.119 reads, and this command's version is unknown; \
             unset it, or name the endpoint with --upstream"
        ))),
    }
}

/// Those of a `.env` file, the last first. Codex reads it with the same library, and skips the same bad lines.
fn assignments(dotenv: &str) -> impl Iterator<Item = (String, String)> + use<> {
    let assigned: Vec<_> = dotenvy::from_read_iter(dotenv.as_bytes()).filter_map(Result::ok).collect();
    assigned.into_iter().rev()
}
