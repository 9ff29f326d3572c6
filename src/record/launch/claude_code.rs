//! Claude Code takes its endpoint from a variable, which the `env` of a settings file overrides.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value};

use super::{Launch, Place, Route, Setting, Upstream};

const BASE_URL: &str = "ANTHROPIC_BASE_URL";
/// The switch for each cloud, and the variable that names a gateway to it.
const CLOUDS: [(&str, &str); 3] = [
    ("CLAUDE_CODE_USE_BEDROCK", "ANTHROPIC_BEDROCK_BASE_URL"),
    ("CLAUDE_CODE_USE_VERTEX", "ANTHROPIC_VERTEX_BASE_URL"),
    ("CLAUDE_CODE_USE_FOUNDRY", "ANTHROPIC_FOUNDRY_BASE_URL"),
];

type Settings = Map<String, Value>;

pub struct ClaudeCode {
    variable: &'static str,
    endpoint: Option<Setting>,
    /// What the user gave with `--settings`.
    given: Settings,
}

impl ClaudeCode {
    pub fn new(launch: &Launch) -> Result<Self> {
        let given =
            launch.option(&["--settings"]).pop().map(|value| given_settings(&value)).transpose()?.unwrap_or_default();
        let mut layers = vec![(Place::CommandLine, given.clone())];
        layers.extend(settings_files(launch));
        let find = |name: &str| {
            let in_layer = |(place, settings): &(Place, Settings)| {
                let value = settings.get("env")?.get(name)?;
                Some(Setting {
                    value: value.as_str().map_or_else(|| value.to_string(), str::to_owned),
                    place: place.clone(),
                })
            };
            layers.iter().find_map(in_layer).or_else(|| Setting::from_environment(launch, name))
        };
        let is_on = |switch| {
            find(switch).is_some_and(|switch| matches!(&*switch.value.to_lowercase(), "1" | "true" | "yes" | "on"))
        };
        let variable = CLOUDS.iter().find(|(switch, _)| is_on(switch)).map_or(BASE_URL, |(_, variable)| variable);
        Ok(Self { variable, endpoint: find(variable), given })
    }
}

impl Route for ClaudeCode {
    fn upstream(&self) -> Result<Upstream> {
        match self.endpoint.as_ref().filter(|endpoint| !endpoint.value.is_empty()) {
            Some(endpoint) => endpoint.upstream(self.variable),
            None if self.variable == BASE_URL => "https://api.anthropic.com".parse(),
            None => bail!(
                "Claude Code is set to use a cloud provider; set {} or name its URL with --upstream",
                self.variable
            ),
        }
    }

    fn redirect(&self, launch: &mut Launch, _: &Upstream, url: &str) -> Result<()> {
        launch.set(self.variable, url);
        if self.endpoint.as_ref().is_some_and(|endpoint| endpoint.place != Place::Environment) {
            // Only one `--settings` counts, so ours takes in the user's.
            let mut settings = self.given.clone();
            let mut env = settings.get("env").and_then(Value::as_object).cloned().unwrap_or_default();
            env.insert(self.variable.to_owned(), url.into());
            settings.insert("env".to_owned(), env.into());
            let file = launch.scratch_file(".json", &Value::Object(settings).to_string())?;
            launch.remove_option("--settings");
            // First, since a subcommand such as `mcp` does not know the option.
            launch.args.splice(0..0, ["--settings".into(), file]);
        }
        Ok(())
    }
}

fn given_settings(value: &str) -> Result<Settings> {
    if value.trim_start().starts_with('{') {
        return serde_json::from_str(value).context("the value of --settings is not valid JSON");
    }
    read(Path::new(value)).with_context(|| format!("cannot read the settings in {value}"))
}

/// The files that apply, the strongest first. Claude Code skips one that it cannot read, and so does this.
fn settings_files(launch: &Launch) -> Vec<(Place, Settings)> {
    let config = launch.var("CLAUDE_CONFIG_DIR").map(PathBuf::from);
    let state = config.as_ref().unwrap_or(&launch.home).join(".claude.json");
    let user = config.unwrap_or_else(|| launch.home.join(".claude"));
    let project = launch.cwd.join(".claude");
    let sources = launch.option(&["--setting-sources"]).pop();
    let files = [
        ("local", project.join("settings.local.json")),
        ("project", project.join("settings.json")),
        ("user", user.join("settings.json")),
        ("user", state.clone()),
    ];
    let place = |path: PathBuf| {
        if path.starts_with(&user) || path == state { Place::UserFile(path) } else { Place::ProjectFile(path) }
    };
    files
        .into_iter()
        .filter(|(source, _)| sources.as_ref().is_none_or(|sources| sources.contains(source)))
        .filter_map(|(_, path)| read(&path).ok().map(|settings| (place(path), settings)))
        .collect()
}

fn read(path: &Path) -> Result<Settings> {
    Ok(serde_json::from_str(fs::read_to_string(path)?.trim_start_matches('\u{feff}'))?)
}

#[cfg(test)]
mod tests {
    use super::super::Harness;
    use super::super::tests::{launch, upstream};
    use super::*;

    const USER: (&str, &str) = (".claude/settings.json", r#"{"env":{"ANTHROPIC_BASE_URL":"https://user.test/a"}}"#);

    #[test]
    fn a_settings_file_beats_the_environment_which_beats_the_default() {
        let vars = [(BASE_URL, "https://env.test")];
        assert_eq!(upstream(Harness::ClaudeCode, &[], &[], &[]), "https://api.anthropic.com");
        assert_eq!(upstream(Harness::ClaudeCode, &[], &vars, &[]), "https://env.test");
        assert_eq!(upstream(Harness::ClaudeCode, &[], &vars, &[USER]), "https://user.test/a");
        assert_eq!(upstream(Harness::ClaudeCode, &["--setting-sources=project"], &vars, &[USER]), "https://env.test");
    }

    #[test]
    fn a_project_cannot_send_the_key_elsewhere_unasked() {
        let found = upstream(Harness::ClaudeCode, &[], &[], &[("project/.claude/settings.json", USER.1)]);
        assert!(found.contains("https://user.test; if you trust it"), "{found}");
    }

    #[test]
    fn a_cloud_is_never_taken_for_the_default() {
        let found = upstream(Harness::ClaudeCode, &[], &[("CLAUDE_CODE_USE_VERTEX", "1")], &[]);
        assert!(found.contains("set ANTHROPIC_VERTEX_BASE_URL"), "{found}");
    }

    #[test]
    fn the_users_own_settings_argument_is_carried_along() {
        let (mut launch, _home) = launch(&["--settings", r#"{"model":"m","env":{"A":"1"}}"#], &[], &[USER]);
        let route = ClaudeCode::new(&launch).unwrap();
        route.redirect(&mut launch, &route.upstream().unwrap(), "URL").unwrap();
        assert_eq!(launch.args.len(), 2);
        let written = fs::read_to_string(&launch.args[1]).unwrap();
        assert_eq!(written, r#"{"model":"m","env":{"A":"1","ANTHROPIC_BASE_URL":"URL"}}"#);
    }
}
