//! Codex's configuration: layers of TOML, from an organisation's files down to the system's.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use toml::{Table, Value};

use crate::record::launch::Launch;
use crate::record::launch::setting::{self, Place, Setting};
use crate::record::launch::version::Version;

pub const OVERRIDE: [&str; 2] = ["-c", "--config"];
/// The keys that decide where requests go.
const ROUTING_KEYS: [&str; 6] =
    ["model_provider", "model_providers", "openai_base_url", "chatgpt_base_url", "profile", "profiles"];
/// The commands that call a model.
const SUBCOMMANDS: [&str; 6] = ["exec", "e", "review", "resume", "fork", "app-server"];
/// The oldest version that was seen to ignore those keys in a project's file.
const IGNORES_PROJECT: Version = [0, 140, 0];

/// The strongest first.
pub struct Config(Vec<(Place, Value)>);

impl Config {
    pub fn read(launch: &Launch, home: &Path, version: Option<Version>) -> Result<Self> {
        let system = system_folder(launch);
        let managed = if cfg!(windows) { home } else { &system }.join("managed_config.toml");
        let mut config = Self(Vec::new());
        config.add(system.join("requirements.toml"), Place::ManagedFile)?;
        config.add(managed, Place::ManagedFile)?;
        config.0.extend(overrides(launch)?.into_iter().rev().map(|layer| (Place::CommandLine, layer)));
        if version.is_none_or(|version| version < IGNORES_PROJECT) {
            for path in project_files(launch, home) {
                config
                    .add(path, |path| Place::Uncertain(path, "Codex's version and on whether it trusts the project"))?;
            }
        }
        let profile_at = config.0.len();
        let reads_user_files = !launch.has_flag(&["--ignore-user-config"]);
        if reads_user_files {
            config.add(home.join("config.toml"), Place::UserFile)?;
        }
        config.0.extend(workspace_layers(home)?);
        config.add(system.join("config.toml"), Place::UserFile)?;

        let named = match launch.option(&["-p", "--profile"]).pop() {
            Some(profile) => Some(profile),
            None => config.certain("profile")?,
        };
        if let Some(profile) = named {
            // A profile is a file of its own, or in older versions a table in the main one.
            let table =
                |(place, layer): &(Place, Value)| Some((place.clone(), layer.get("profiles")?.get(&profile)?.clone()));
            let mut layers = Self(Vec::new());
            if reads_user_files {
                layers.add(home.join(format!("{profile}.config.toml")), Place::UserFile)?;
            }
            layers.0.extend(config.0.iter().filter_map(table));
            config.0.splice(profile_at..profile_at, layers.0);
        }
        Ok(config)
    }

    /// A value that is no string is given as JSON.
    pub fn get(&self, dotted: &str) -> Option<Setting> {
        self.0.iter().find_map(|(place, layer)| {
            let value = dotted.split('.').try_fold(layer, |table, key| table.get(key))?;
            Some(Setting {
                value: value.as_str().map_or_else(|| serde_json::json!(value).to_string(), str::to_owned),
                place: place.clone(),
            })
        })
    }

    pub fn certain(&self, dotted: &str) -> Result<Option<String>> {
        self.get(dotted).map(|setting| setting.certain(dotted).map(str::to_owned)).transpose()
    }

    pub fn is_on(&self, dotted: &str) -> bool {
        self.get(dotted).is_some_and(|setting| setting.value == "true")
    }

    fn add(&mut self, path: PathBuf, place: impl FnOnce(PathBuf) -> Place) -> Result<()> {
        if let Some(text) = setting::read(&path)? {
            let layer = parse(&text).with_context(|| format!("cannot read {}", path.display()))?;
            self.0.push((place(path), layer));
        }
        Ok(())
    }
}

fn system_folder(launch: &Launch) -> PathBuf {
    if cfg!(windows) {
        let data = launch.var("ProgramData").unwrap_or_else(|| r"C:\ProgramData".to_owned());
        launch.system_path(&data).join("OpenAI").join("Codex")
    } else {
        launch.system_path("/etc/codex")
    }
}

/// From the working folder up to the root of its repository.
fn project_files(launch: &Launch, home: &Path) -> Vec<PathBuf> {
    let start =
        launch.option(&["-C", "--cd"]).pop().map_or_else(|| launch.cwd.clone(), |folder| launch.cwd.join(folder));
    let depth = start.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    let folders = start.ancestors().take(depth + 1).map(|folder| folder.join(".codex"));
    folders.filter(|folder| folder != home).map(|folder| folder.join("config.toml")).collect()
}

/// What a ChatGPT workspace last sent down. Codex fetches it anew as it starts, and keeps each layer as TOML in a string.
fn workspace_layers(home: &Path) -> Result<Vec<(Place, Value)>> {
    let path = home.join("cloud-config-bundle-cache.json");
    let cache = setting::read_json(&path)?;
    let mut waiting = vec![&cache];
    let mut layers = Vec::new();
    while let Some(value) = waiting.pop() {
        waiting.extend(value.as_array().into_iter().flatten());
        waiting.extend(value.as_object().into_iter().flat_map(|members| members.values()));
        if let Some(layer) = value.as_str().and_then(|text| text.parse::<Table>().ok()) {
            layers.push((Place::Uncertain(path.clone(), "what your ChatGPT workspace sends this time"), layer.into()));
        }
    }
    Ok(layers)
}

fn parse(text: &str) -> Result<Value> {
    // The parser's own message quotes the line, which may hold a key.
    let table = text.parse::<Table>().map_err(|error| {
        let before = text.get(..error.span().unwrap_or_default().start).unwrap_or_default();
        anyhow::anyhow!("line {}: {}", before.matches('\n').count() + 1, error.message())
    });
    Ok(table?.into())
}

fn overrides(launch: &Launch) -> Result<Vec<Value>> {
    let given = launch.occurrences(&OVERRIDE);
    let last = given.last().map_or(0, |(at, _)| at.start);
    let subcommand = launch.args[..last].iter().rposition(|arg| SUBCOMMANDS.iter().any(|name| arg == name));
    let mut layers = Vec::new();
    for (at, text) in given {
        let Some(layer) = parse_override(&text) else { continue };
        let decides_route = ROUTING_KEYS.iter().any(|key| layer.get(key).is_some());
        ensure!(
            !decides_route || subcommand.is_none_or(|subcommand| subcommand < at.start),
            "some versions of Codex drop the -c options before a subcommand if there are more after it; give them all \
             on one side"
        );
        layers.push(layer);
    }
    Ok(layers)
}

/// `a.b=value` as nested tables. A value that is not TOML is a plain string.
fn parse_override(text: &str) -> Option<Value> {
    let (dotted, value) = text.split_once('=')?;
    let parsed = format!("value = {value}").parse::<Table>().ok().and_then(|mut table| table.remove("value"));
    let value = parsed.unwrap_or_else(|| value.trim().trim_matches(['"', '\'']).into());
    Some(dotted.trim().rsplit('.').fold(value, |inner, key| Table::from_iter([(key.to_owned(), inner)]).into()))
}
