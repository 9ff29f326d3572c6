//! Gemini CLI's settings and `.env` file. Which of them it reads depends on whether it trusts the working folder.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::record::launch::Launch;
use crate::record::launch::setting::{self, Place, Setting, Variables};

const IF_TRUSTED: &str = "whether Gemini CLI trusts this folder";
/// All that a `.env` file can set in a folder that is not trusted.
const ALWAYS_READ: [&str; 4] = ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"];

pub struct Settings {
    /// The strongest first.
    layers: Vec<(Place, Value)>,
    pub variables: Variables,
}

impl Settings {
    pub fn read(launch: &Launch) -> Result<Self> {
        let home = launch.var("GEMINI_CLI_HOME").map_or_else(|| launch.home.clone(), PathBuf::from);
        let system = launch.var("GEMINI_CLI_SYSTEM_SETTINGS_PATH").map_or_else(|| system_file(launch), PathBuf::from);
        let defaults = launch.var("GEMINI_CLI_SYSTEM_DEFAULTS_PATH").map(PathBuf::from);
        let defaults = defaults.unwrap_or_else(|| system.with_file_name("system-defaults.json"));
        let mut settings = Self { layers: Vec::new(), variables: Variables::of_environment(launch) };
        for path in [system, home.join(".gemini").join("settings.json"), defaults] {
            settings.layers.push((Place::UserFile(path.clone()), setting::read_json(&path)?));
        }

        let is_trusted = settings.trust(launch, &home)?;
        let place = |path: PathBuf, is_own: bool| match is_trusted {
            None => Place::Uncertain(path, IF_TRUSTED),
            Some(_) if is_own => Place::UserFile(path),
            Some(_) => Place::ProjectFile(path),
        };
        if is_trusted != Some(false) && launch.cwd != home {
            let path = launch.cwd.join(".gemini").join("settings.json");
            settings.layers.insert(1, (place(path.clone(), false), setting::read_json(&path)?));
        }
        let ignores_local = launch.has_flag(&["--ignore-env"]) || settings.is("/advanced/ignoreLocalEnv", "true");
        // Only the nearest file counts.
        let candidates = launch.cwd.ancestors().chain([home.as_path()]).flat_map(|folder| {
            let own = (is_trusted != Some(false)).then(|| folder.join(".gemini").join(".env"));
            let shared = (!ignores_local || folder == home).then(|| folder.join(".env"));
            own.into_iter().chain(shared).map(move |path| (path, folder))
        });
        if let Some((path, folder)) = candidates.into_iter().find(|(path, _)| path.exists()) {
            let mut assigned = assignments(&setting::read_dotenv(&path)?);
            assigned.retain(|(name, _)| is_trusted != Some(false) || ALWAYS_READ.contains(&name.as_str()));
            settings.variables.add(&place(path, folder == home), assigned);
        }
        Ok(settings)
    }

    /// A value that is no string is given as JSON.
    pub fn get(&self, pointer: &str) -> Option<Setting> {
        self.layers.iter().find_map(|(place, layer)| {
            let value = layer.pointer(pointer).filter(|value| !value.is_null())?;
            Some(Setting {
                value: value.as_str().map_or_else(|| value.to_string(), str::to_owned),
                place: place.clone(),
            })
        })
    }

    fn is(&self, pointer: &str, value: &str) -> bool {
        self.get(pointer).is_some_and(|setting| setting.value == value)
    }

    /// `None` where Gemini CLI has yet to ask the user. `--skip-trust` is no answer: it takes effect between two
    /// readings of the files.
    fn trust(&self, launch: &Launch, home: &Path) -> Result<Option<bool>> {
        let is = |name: &str, value: &str| launch.var(name).is_some_and(|set| set == value);
        if is("GEMINI_RESTRICTED_MODE", "true") || is("GEMINI_CLI_TRUST_WORKSPACE", "false") {
            return Ok(Some(false));
        }
        if is("GEMINI_CLI_TRUST_WORKSPACE", "true") || self.is("/security/folderTrust/enabled", "false") {
            return Ok(Some(true));
        }
        let path = launch.var("GEMINI_CLI_TRUSTED_FOLDERS_PATH").map(PathBuf::from);
        let rules = setting::read_json(&path.unwrap_or_else(|| home.join(".gemini").join("trustedFolders.json")))?;
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let covers = |(folder, level): &(&String, &Value)| {
            let folder = Path::new(folder);
            let folder = folder.parent().filter(|_| *level == "TRUST_PARENT").unwrap_or(folder);
            real(&launch.cwd).starts_with(real(folder))
        };
        let rule = rules.as_object().into_iter().flatten().filter(covers).max_by_key(|(folder, _)| folder.len());
        Ok(rule.map(|(_, level)| level != "DO_NOT_TRUST"))
    }
}

fn system_file(launch: &Launch) -> PathBuf {
    launch.system_path(match std::env::consts::OS {
        "macos" => "/Library/Application Support/GeminiCli/settings.json",
        "windows" => r"C:\ProgramData\gemini-cli\settings.json",
        _ => "/etc/gemini-cli/settings.json",
    })
}

/// Those of a `.env` file, the last first, as Node's dotenv reads them. dotenvy would expand variables, refuse a value
/// with spaces, and lose every line after a lone apostrophe.
fn assignments(dotenv: &str) -> Vec<(String, String)> {
    let assignment = |line: &str| {
        let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
        let value = value.split(" #").next()?.trim().trim_matches(['"', '\'']);
        Some((name.trim().to_owned(), value.to_owned()))
    };
    dotenv.lines().rev().filter_map(assignment).collect()
}
