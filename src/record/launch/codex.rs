//! Codex takes its endpoint from `config.toml`, which a profile and `-c` override.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use toml::{Table, Value};

use super::{Launch, Place, Route, Setting, Upstream};
use crate::text::json::Document;

const CHATGPT: &str = "https://chatgpt.com/backend-api/codex";
const API: &str = "https://api.openai.com/v1";
const OPENAI_VARIABLE: &str = "OPENAI_BASE_URL";
const LOCAL_VARIABLE: &str = "CODEX_OSS_BASE_URL";

pub struct Codex {
    provider: Provider,
    endpoint: Option<Setting>,
}

enum Provider {
    /// The built-in one, with the endpoint that suits the user's login, if that can be told.
    OpenAi(Option<&'static str>),
    /// Ollama or LM Studio.
    Local,
    Custom(String),
}

impl Codex {
    pub fn new(launch: &Launch) -> Result<Self> {
        let home = launch.var("CODEX_HOME").map_or_else(|| launch.home.join(".codex"), PathBuf::from);
        let config = Config::read(launch, &home)?;
        let chosen = config.get("model_provider").map(|setting| setting.value);
        let chosen = if launch.options().iter().any(|arg| arg == "--oss") { Some("ollama".to_owned()) } else { chosen };
        let (provider, endpoint) = match chosen.as_deref() {
            None | Some("openai") => {
                let default = endpoint_for_login(launch, &home);
                // The variable may be meant for other programs, and a ChatGPT login is of no use at its address.
                let variable = Setting::from_environment(launch, OPENAI_VARIABLE).filter(|_| default != Some(CHATGPT));
                (Provider::OpenAi(default), config.get("openai_base_url").or(variable))
            }
            Some("ollama" | "lmstudio") => (Provider::Local, Setting::from_environment(launch, LOCAL_VARIABLE)),
            Some(name) => (Provider::Custom(name.to_owned()), config.get(&base_url_key(name))),
        };
        Ok(Self { provider, endpoint })
    }
}

impl Route for Codex {
    fn upstream(&self) -> Result<Upstream> {
        match (&self.endpoint, &self.provider) {
            (Some(endpoint), _) => endpoint.upstream("Codex's base URL"),
            (None, Provider::OpenAi(Some(url))) => url.parse(),
            (None, Provider::OpenAi(None)) => bail!(
                "cannot tell how Codex is logged in; log in first, or give --upstream {CHATGPT} (a ChatGPT account) \
                 or --upstream {API} (an API key)"
            ),
            (None, Provider::Local) => bail!("name the local model server with --upstream or {LOCAL_VARIABLE}"),
            (None, Provider::Custom(name)) => {
                bail!("Codex's provider {name:?} has no base_url; name it with --upstream")
            }
        }
    }

    fn redirect(&self, launch: &mut Launch, _: &Upstream, url: &str) -> Result<()> {
        let quoted = Value::from(url);
        match &self.provider {
            Provider::OpenAi(_) => {
                // Commands that Codex runs inherit the variable, so it is changed only if it already named the upstream.
                if self.endpoint.as_ref().is_some_and(|endpoint| endpoint.place == Place::Environment) {
                    launch.set(OPENAI_VARIABLE, url);
                }
                launch.add_option("-c", format!("openai_base_url={quoted}"));
            }
            Provider::Local => launch.set(LOCAL_VARIABLE, url),
            Provider::Custom(name) => launch.add_option("-c", format!("{}={quoted}", base_url_key(name))),
        }
        Ok(())
    }
}

fn base_url_key(provider: &str) -> String {
    format!("model_providers.{provider}.base_url")
}

/// Looks only at which kind of login there is.
fn endpoint_for_login(launch: &Launch, home: &Path) -> Option<&'static str> {
    if launch.var("CODEX_API_KEY").is_some() && launch.options().iter().any(|arg| arg == "exec" || arg == "e") {
        return Some(API);
    }
    let Some(login) = fs::read(home.join("auth.json")).ok().and_then(Document::parse) else {
        return launch.var("OPENAI_API_KEY").map(|_| API);
    };
    let mode = login.root().get("auth_mode").word().to_lowercase();
    let by_key = if mode.is_empty() { login.root().get("OPENAI_API_KEY").exists() } else { mode == "apikey" };
    Some(if by_key { API } else { CHATGPT })
}

/// Layers of configuration, the strongest first.
struct Config(Vec<(Place, Value)>);

impl Config {
    fn read(launch: &Launch, home: &Path) -> Result<Self> {
        let overrides = launch.option(&["-c", "--config"]);
        let overrides = overrides.iter().rev().filter_map(|text| parse_override(text));
        let mut config = Self(overrides.map(|layer| (Place::CommandLine, layer)).collect());
        let after_overrides = config.0.len();
        config.0.extend(read_file(home.join("config.toml"))?);
        let profile = launch.option(&["-p", "--profile"]).pop().or_else(|| Some(config.get("profile")?.value));
        if let Some(profile) = profile {
            // A profile is a file of its own, or in older versions a table in the main one.
            let table = config
                .0
                .iter()
                .find_map(|(place, layer)| Some((place.clone(), layer.get("profiles")?.get(&profile)?.clone())));
            let layer = read_file(home.join(format!("{profile}.config.toml")))?.or(table);
            config.0.splice(after_overrides..after_overrides, layer);
        }
        Ok(config)
    }

    fn get(&self, dotted: &str) -> Option<Setting> {
        self.0.iter().find_map(|(place, layer)| {
            let value = dotted.split('.').try_fold(layer, |table, key| table.get(key))?.as_str()?;
            Some(Setting { value: value.to_owned(), place: place.clone() })
        })
    }
}

fn read_file(path: PathBuf) -> Result<Option<(Place, Value)>> {
    let Ok(text) = fs::read_to_string(&path) else { return Ok(None) };
    // The parser's own message quotes the line, which may hold a key.
    let table = text.parse::<Table>().map_err(|error| {
        let before = text.get(..error.span().unwrap_or_default().start).unwrap_or_default();
        anyhow::anyhow!("line {}: {}", before.matches('\n').count() + 1, error.message())
    });
    let table = table.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(Some((Place::UserFile(path), table.into())))
}

/// `a.b=value` as nested tables. A value that is not TOML is a plain string.
fn parse_override(text: &str) -> Option<Value> {
    let (dotted, value) = text.split_once('=')?;
    let parsed = format!("value = {value}").parse::<Table>().ok().and_then(|mut table| table.remove("value"));
    let value = parsed.unwrap_or_else(|| value.trim().into());
    Some(dotted.trim().rsplit('.').fold(value, |inner, key| Table::from_iter([(key.to_owned(), inner)]).into()))
}

#[cfg(test)]
mod tests {
    use super::super::Harness;
    use super::super::tests::upstream;
    use super::*;

    const CONFIG: (&str, &str) = (
        ".codex/config.toml",
        "model_provider = 'a'\n[model_providers]\na.base_url = 'https://a.test/v1'\nb.base_url = 'https://b.test'\n\
         [profiles.old]\nmodel_provider = 'b'",
    );

    #[test]
    fn overrides_beat_a_profile_which_beats_the_file() {
        let files = [CONFIG, (".codex/new.config.toml", "model_provider = 'b'")];
        for (args, expected) in [
            (&[][..], "https://a.test/v1"),
            (&["-p", "old"], "https://b.test"),
            (&["--profile=new"], "https://b.test"),
            (&["-p", "new", "exec", "-c", "model_provider=a"], "https://a.test/v1"),
            (&["-c", "model_providers.a={base_url='https://c.test'}"], "https://c.test"),
        ] {
            assert_eq!(upstream(Harness::Codex, args, &[], &files), expected, "{args:?}");
        }
    }

    #[test]
    fn the_built_in_provider_goes_by_the_login() {
        let with_login = |login| upstream(Harness::Codex, &[], &[], &[(".codex/auth.json", login)]);
        assert_eq!(with_login(r#"{"auth_mode":"chatgpt","OPENAI_API_KEY":"k"}"#), CHATGPT);
        assert_eq!(with_login(r#"{"OPENAI_API_KEY":null,"tokens":{}}"#), CHATGPT);
        assert_eq!(with_login(r#"{"OPENAI_API_KEY":"k"}"#), API);
        assert!(upstream(Harness::Codex, &[], &[], &[]).starts_with("cannot tell how Codex is logged in"));
    }

    #[test]
    fn the_variable_gets_an_api_key_but_never_a_chatgpt_login() {
        let vars = [(OPENAI_VARIABLE, "https://env.test")];
        let with_login = |login| upstream(Harness::Codex, &[], &vars, &[(".codex/auth.json", login)]);
        assert_eq!(with_login(r#"{"auth_mode":"apikey"}"#), "https://env.test");
        assert_eq!(with_login(r#"{"auth_mode":"chatgpt"}"#), CHATGPT);
    }

    #[test]
    fn a_broken_file_is_named_with_its_line_but_not_quoted() {
        let found = upstream(Harness::Codex, &[], &[], &[(".codex/config.toml", "a = 1\ntoken = 'SECRET")]);
        assert!(found.contains("config.toml: line 2: ") && !found.contains("SECRET"), "{found}");
    }
}
