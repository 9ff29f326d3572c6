//! Gemini CLI has one variable for each kind of login. It reads them from the environment, then from a `.env` file.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::{Launch, Place, Route, Setting, Upstream};

pub struct Gemini {
    variable: &'static str,
    default: Option<&'static str>,
    endpoint: Option<Setting>,
}

impl Gemini {
    pub fn new(launch: &Launch) -> Self {
        let home = launch.var("GEMINI_CLI_HOME").map_or_else(|| launch.home.clone(), PathBuf::from);
        let dotenv = dotenv(&launch.cwd, &home);
        let find = |name: &str| {
            let in_file =
                |(place, text): &(Place, String)| Some(Setting { value: assigned(text, name)?, place: place.clone() });
            Setting::from_environment(launch, name).or_else(|| dotenv.as_ref().and_then(in_file))
        };
        let is_on = |name| find(name).is_some_and(|switch| switch.value == "true");
        let login = [&launch.cwd, &home].into_iter().find_map(|folder| selected_login(folder));
        let by_account = ("CODE_ASSIST_ENDPOINT", Some("https://cloudcode-pa.googleapis.com"));
        let (variable, default) = match login.as_deref() {
            Some("vertex-ai") => ("GOOGLE_VERTEX_BASE_URL", None),
            Some("oauth-personal" | "compute-default-credentials" | "cloud-shell") => by_account,
            None if is_on("GOOGLE_GENAI_USE_GCA") => by_account,
            None if is_on("GOOGLE_GENAI_USE_VERTEXAI") => ("GOOGLE_VERTEX_BASE_URL", None),
            _ => ("GOOGLE_GEMINI_BASE_URL", Some("https://generativelanguage.googleapis.com")),
        };
        Self { variable, default, endpoint: find(variable) }
    }
}

impl Route for Gemini {
    fn upstream(&self) -> Result<Upstream> {
        match (&self.endpoint, self.default) {
            (Some(endpoint), _) => endpoint.upstream(self.variable),
            (None, Some(url)) => url.parse(),
            (None, None) => {
                bail!("Gemini CLI is set to use Vertex AI; set {} or name its URL with --upstream", self.variable)
            }
        }
    }

    fn redirect(&self, launch: &mut Launch, _: &Upstream, url: &str) -> Result<()> {
        launch.set(self.variable, url);
        Ok(())
    }
}

/// The settings file may have comments, so the one key is looked for and the rest is not parsed.
fn selected_login(folder: &Path) -> Option<String> {
    let settings = fs::read_to_string(folder.join(".gemini/settings.json")).ok()?;
    let pattern = regex::Regex::new(r#""selected(?:Auth)?Type"\s*:\s*"([^"]+)""#).ok()?;
    let mut lines = settings.lines().filter(|line| !line.trim_start().starts_with("//"));
    lines.find_map(|line| Some(pattern.captures(line)?[1].to_owned()))
}

/// Only the nearest file counts.
fn dotenv(cwd: &Path, home: &Path) -> Option<(Place, String)> {
    cwd.ancestors().chain([home]).find_map(|folder| {
        let place = if folder == home { Place::UserFile } else { Place::ProjectFile };
        let mut paths = [".gemini/.env", ".env"].into_iter().map(|name| folder.join(name));
        paths.find_map(|path| fs::read_to_string(&path).ok().map(|text| (place(path), text)))
    })
}

fn assigned(dotenv: &str, name: &str) -> Option<String> {
    let mut pairs = dotenv.lines().rev().filter_map(|line| line.trim().trim_start_matches("export ").split_once('='));
    let (_, value) = pairs.find(|(key, _)| key.trim() == name)?;
    let value = value.split(" #").next()?.trim().trim_matches(['"', '\'']);
    (!value.is_empty()).then(|| value.to_owned())
}

#[cfg(test)]
mod tests {
    use super::super::Harness;
    use super::super::tests::upstream;

    #[test]
    fn the_environment_beats_a_dotenv_file() {
        let files = [(".gemini/.env", "A=1\nexport GOOGLE_GEMINI_BASE_URL=\"https://file.test\" # ours\n")];
        assert_eq!(upstream(Harness::Gemini, &[], &[], &files), "https://file.test");
        assert_eq!(
            upstream(Harness::Gemini, &[], &[("GOOGLE_GEMINI_BASE_URL", "https://env.test")], &files),
            "https://env.test"
        );
    }

    #[test]
    fn the_login_chooses_the_endpoint() {
        let settings =
            "{\n// \"selectedType\": \"vertex-ai\"\n\"security\": {\"auth\": {\"selectedType\": \"oauth-personal\"}}}";
        let found = upstream(Harness::Gemini, &[], &[], &[(".gemini/settings.json", settings), (".env", "")]);
        assert_eq!(found, "https://cloudcode-pa.googleapis.com");
    }
}
