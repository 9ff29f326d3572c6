//! Gemini CLI has one variable for the endpoint of each kind of login.

mod settings;

use std::io::{self, IsTerminal};

use anyhow::{Result, bail, ensure};

use super::{Conventions, Launch, Network, Note, Route, Upstream};
use settings::Settings;

const API_URL: &str = "GOOGLE_GEMINI_BASE_URL";
const SELECTED_LOGIN: &str = "/security/auth/selectedType";
/// Chooses the login for one run, as Gemini CLI does when it restarts itself.
const LOGIN_OVERRIDE: &str = "GEMINI_CLI_AUTH_OVERRIDE";
const CONVENTIONS: Conventions =
    Conventions::node(&["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"]);

pub struct Gemini {
    settings: Settings,
    variable: &'static str,
    default: Option<&'static str>,
    /// With no login chosen, a run without a terminal takes it from the variables, and ours would change it.
    is_login_inferred: bool,
}

impl Gemini {
    pub fn new(launch: &Launch) -> Result<Self> {
        let settings = Settings::read(launch)?;
        let is_on = |name| -> Result<bool> {
            Ok(settings.variables.get(name).map(|switch| switch.certain(name)).transpose()? == Some("true"))
        };
        let selected = settings.get(SELECTED_LOGIN).or_else(|| settings.get("/selectedAuthType"));
        let selected = selected.map(|login| login.certain("selectedType").map(str::to_owned)).transpose()?;
        let login = launch.var(LOGIN_OVERRIDE).or(selected);
        let by_account = ("CODE_ASSIST_ENDPOINT", Some("https://cloudcode-pa.googleapis.com"));
        let by_vertex = ("GOOGLE_VERTEX_BASE_URL", None);
        let (variable, default) = match login.as_deref() {
            Some("vertex-ai") => by_vertex,
            Some("oauth-personal" | "compute-default-credentials" | "cloud-shell") => by_account,
            None if is_on("CLOUD_SHELL")? || is_on("GEMINI_CLI_USE_COMPUTE_ADC")? => by_account,
            None if is_on("GOOGLE_GENAI_USE_GCA")? => by_account,
            None if is_on("GOOGLE_GENAI_USE_VERTEXAI")? => by_vertex,
            _ => (API_URL, Some("https://generativelanguage.googleapis.com")),
        };
        let has_only_key =
            settings.variables.get("GEMINI_API_KEY").is_some() && settings.variables.get(API_URL).is_none();
        let is_login_inferred = login.is_none() && variable == API_URL && has_only_key && is_headless(launch);
        Ok(Self { settings, variable, default, is_login_inferred })
    }

    /// Whether Gemini CLI would move into a sandbox from which our loopback port cannot be reached.
    fn is_isolated(&self, launch: &Launch) -> bool {
        let variable = |name| self.settings.variables.get(name).map(|setting| setting.value.to_lowercase());
        let setting = |pointer| self.settings.get(pointer).map(|setting| setting.value);
        let by_flag = launch.options().iter().rev().find_map(|arg| match arg.to_str()? {
            "-s" | "--sandbox" | "--sandbox=true" => Some("true".to_owned()),
            "--no-sandbox" | "--sandbox=false" => Some("false".to_owned()),
            _ => None,
        });
        let by_settings = || match setting("/tools/sandbox/enabled") {
            Some(enabled) if enabled == "true" => setting("/tools/sandbox/command").or(Some(enabled)),
            Some(disabled) => Some(disabled),
            None => setting("/tools/sandbox").filter(|value| !value.starts_with('{')),
        };
        // macOS's own sandbox shares the machine's network, unless its profile allows only a proxy.
        let is_seatbelt_open =
            cfg!(target_os = "macos") && variable("SEATBELT_PROFILE").is_none_or(|profile| profile.ends_with("-open"));
        match variable("GEMINI_SANDBOX").or(by_flag).or_else(by_settings).as_deref() {
            _ if variable("SANDBOX").is_some() => false,
            None | Some("" | "0" | "false") => false,
            Some("1" | "true" | "sandbox-exec") => !is_seatbelt_open,
            Some(_) => true,
        }
    }
}

fn is_headless(launch: &Launch) -> bool {
    let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
    !has_terminal || !launch.option(&["-p", "--prompt"]).is_empty() || launch.var("CI").is_some_and(|ci| ci == "true")
}

impl Route for Gemini {
    fn upstream(&self) -> Result<Upstream> {
        match (self.settings.variables.get(self.variable), self.default) {
            (Some(endpoint), _) => endpoint.upstream(self.variable),
            (None, Some(url)) => url.parse(),
            (None, None) => {
                bail!("Gemini CLI is set to use Vertex AI; set {} or name its URL with --upstream", self.variable)
            }
        }
    }

    fn network(&self, upstream: &Upstream) -> Result<Network> {
        CONVENTIONS.network(&self.settings.variables, upstream)
    }

    fn redirect(&self, launch: &mut Launch, _: &Upstream, url: &str) -> Result<Vec<Note>> {
        ensure!(
            !self.is_isolated(launch),
            "cannot record: Gemini CLI is set to run in a sandbox, from which it cannot reach the recorder"
        );
        launch.set(self.variable, url);
        if self.is_login_inferred {
            launch.set(LOGIN_OVERRIDE, "gemini-api-key");
        }
        launch.changed.extend(CONVENTIONS.exempting_loopback(&self.settings.variables)?);
        Ok(Vec::new())
    }
}

#[cfg(test)]
mod tests {
    use super::super::Harness;
    use super::super::tests::{Files, Pairs, launch, upstream};
    use super::*;

    const TRUSTED: (&str, &str) = ("GEMINI_CLI_TRUST_WORKSPACE", "true");
    const DOTENV: (&str, &str) =
        (".gemini/.env", "A=it's\nexport GOOGLE_GEMINI_BASE_URL=\"https://file.test\" # ours\n");

    fn redirected(args: &[&str], vars: Pairs, files: Files) -> Result<Vec<&'static str>> {
        let (mut launch, _home) = launch(args, vars, files);
        let route = Gemini::new(&launch)?;
        route.redirect(&mut launch, &route.upstream()?, "P")?;
        Ok(launch.changed.iter().map(|(name, _)| *name).collect())
    }

    #[test]
    fn a_dotenv_file_counts_in_a_trusted_folder_and_the_environment_beats_it() {
        let with = |vars: Pairs| upstream(Harness::Gemini, &[], vars, &[DOTENV]);
        assert_eq!(with(&[TRUSTED]), "https://file.test");
        assert_eq!(with(&[(API_URL, "https://env.test")]), "https://env.test");
        assert_eq!(with(&[(TRUSTED.0, "false")]), "https://generativelanguage.googleapis.com");
        assert!(with(&[]).contains("whether Gemini CLI trusts this folder"));
    }

    #[test]
    fn the_nearest_rule_says_whether_a_folder_is_trusted() {
        for (level, host) in [("TRUST_FOLDER", "file.test"), ("DO_NOT_TRUST", "generativelanguage.googleapis.com")] {
            let (launch, home) = launch(&[], &[], &[DOTENV, ("project/file", "")]);
            let text = |path: &std::path::Path| path.to_string_lossy().into_owned();
            let rules = serde_json::json!({ text(&launch.cwd): level, text(home.path()): "TRUST_FOLDER" });
            std::fs::write(home.path().join(".gemini/trustedFolders.json"), rules.to_string()).unwrap();
            assert_eq!(Gemini::new(&launch).unwrap().upstream().unwrap().host(), host);
        }
    }

    #[test]
    fn the_login_chooses_the_endpoint() {
        let settings =
            "{\n// \"selectedType\": \"vertex-ai\"\n\"security\": {\"auth\": {\"selectedType\": \"oauth-personal\"}}}";
        let found = upstream(Harness::Gemini, &[], &[], &[(".gemini/settings.json", settings), (".env", "")]);
        assert_eq!(found, "https://cloudcode-pa.googleapis.com");
    }

    #[test]
    fn a_login_by_key_alone_stays_one() {
        let key = ("GEMINI_API_KEY", "k");
        assert_eq!(redirected(&["-p", "hi"], &[key], &[]).unwrap(), [API_URL, LOGIN_OVERRIDE]);
        assert_eq!(redirected(&["-p", "hi"], &[key, (API_URL, "https://a.test")], &[]).unwrap(), [API_URL]);
    }

    #[test]
    fn a_container_is_refused_however_it_is_asked_for() {
        let in_settings = [(".gemini/settings.json", r#"{"tools":{"sandbox":{"enabled":true,"command":"podman"}}}"#)];
        assert!(redirected(&[], &[], &in_settings).is_err());
        assert!(redirected(&[], &[("GEMINI_SANDBOX", "docker")], &[]).is_err());
        assert_eq!(redirected(&["--sandbox"], &[], &[]).is_ok(), cfg!(target_os = "macos"));
        assert!(redirected(&["--no-sandbox"], &[], &in_settings).is_ok());
    }
}
