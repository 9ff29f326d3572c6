//! Claude Code's settings files, whose `env` overrides the environment.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::record::launch::Launch;
use crate::record::launch::setting::{self, Place, Variables};
use crate::record::stored;

pub struct Settings {
    /// What the user gave with `--settings`, or null.
    pub given: Value,
    pub variables: Variables,
    /// Where the settings that the user's organisation keeps on Anthropic's server were saved, if it has any.
    pub from_server: Option<PathBuf>,
    /// The file and the URL of an Anthropic login profile that names its own endpoint.
    pub profile_url: Option<(PathBuf, String)>,
}

impl Settings {
    pub fn read(launch: &Launch) -> Result<Self> {
        let given = launch.option(&["--settings"]).pop().map(|value| given(launch, &value)).transpose()?;
        let given = given.unwrap_or_default();
        let config = launch.var("CLAUDE_CONFIG_DIR").map(PathBuf::from);
        let state = config.as_ref().unwrap_or(&launch.home).join(".claude.json");
        let user = config.unwrap_or_else(|| launch.home.join(".claude"));

        let mut variables = Variables::default();
        for path in managed_files(launch)? {
            variables.add(&Place::ManagedFile(path.clone()), env(&read_or_skip(launch, &path)));
        }
        variables.add(&Place::CommandLine, env(&given));
        for (path, place) in own_files(launch, &user, state) {
            variables.add(&place(path.clone()), env(&read_or_skip(launch, &path)));
        }
        variables.add_environment(launch);

        let saved = user.join("remote-settings.json");
        let has_policy = read_or_skip(launch, &saved).as_object().is_some_and(|settings| !settings.is_empty());
        Ok(Self { given, variables, from_server: has_policy.then_some(saved), profile_url: profile_url(launch)? })
    }
}

fn given(launch: &Launch, value: &str) -> Result<Value> {
    if value.trim_start().starts_with('{') {
        return serde_json::from_str(value).context("the value of --settings is not valid JSON");
    }
    let settings = setting::read_json(&launch.cwd.join(value))?;
    ensure!(settings.is_object(), "cannot read the settings in {value}");
    Ok(settings)
}

/// The strongest first.
fn managed_files(launch: &Launch) -> Result<Vec<PathBuf>> {
    let folder = launch.system_path(match std::env::consts::OS {
        "macos" => "/Library/Application Support/ClaudeCode",
        "windows" => r"C:\Program Files\ClaudeCode",
        _ => "/etc/claude-code",
    });
    let mut paths = stored::entries(&folder.join("managed-settings.d"))?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.reverse();
    paths.push(folder.join("managed-settings.json"));
    Ok(paths)
}

type Placed = (PathBuf, fn(PathBuf) -> Place);

/// The project's and the user's, the strongest first.
fn own_files(launch: &Launch, user: &Path, state: PathBuf) -> Vec<Placed> {
    let sources = launch.option(&["--setting-sources"]).pop();
    let reads = |source| sources.as_ref().is_none_or(|sources| sources.contains(source));
    let project = launch.cwd.join(".claude");
    let in_project = if project == user { Place::UserFile } else { Place::ProjectFile };
    let mut files: Vec<Placed> = Vec::new();
    if reads("local") {
        let root = launch.cwd.ancestors().find(|folder| folder.join(".git").exists());
        if let Some(root) = root.filter(|root| *root != launch.cwd) {
            let path = root.join(".claude").join("settings.local.json");
            files.push((path, |path| Place::Uncertain(path, "Claude Code's version")));
        }
        files.push((project.join("settings.local.json"), in_project));
    }
    if reads("project") {
        files.push((project.join("settings.json"), in_project));
    }
    if reads("user") {
        files.push((user.join("settings.json"), Place::UserFile));
    }
    files.push((state, Place::UserFile));
    files
}

/// Claude Code goes on without a file that it cannot read, and a comment is enough for that.
fn read_or_skip(launch: &Launch, path: &Path) -> Value {
    let parse = |text: String| serde_json::from_str(&text).with_context(|| format!("cannot read {}", path.display()));
    let settings =
        setting::read(path).and_then(|text| text.filter(|text| !text.trim().is_empty()).map(parse).transpose());
    settings.map(Option::unwrap_or_default).unwrap_or_else(|error| {
        launch.warnings.say(format!("{error:#}; it is left out, as Claude Code leaves it out"));
        Value::Null
    })
}

fn env(settings: &Value) -> Vec<(String, String)> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    settings["env"].as_object().into_iter().flatten().map(|(name, value)| (name.clone(), text(value))).collect()
}

fn profile_url(launch: &Launch) -> Result<Option<(PathBuf, String)>> {
    let config = launch.var("XDG_CONFIG_HOME").map_or_else(|| launch.home.join(".config"), PathBuf::from);
    let folder = launch.var("ANTHROPIC_CONFIG_DIR").map_or_else(|| config.join("anthropic"), PathBuf::from);
    let name = match launch.var("ANTHROPIC_PROFILE") {
        Some(name) => Some(name),
        None => setting::read(&folder.join("active_config"))?.filter(|name| !name.trim().is_empty()),
    };
    let path = folder.join("configs").join(format!("{}.json", name.as_deref().map_or("default", str::trim)));
    Ok(read_or_skip(launch, &path)["base_url"].as_str().map(|url| (path, url.to_owned())))
}
