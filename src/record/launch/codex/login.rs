//! The endpoint of Codex's built-in provider, which goes by the kind of login. No credential is kept or sent from here.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::Value;

use super::config::Config;
use crate::record::launch::{Launch, setting};

pub const CHATGPT: &str = "https://chatgpt.com/backend-api/codex";
pub const API: &str = "https://api.openai.com/v1";
const PERSONAL_PLANS: [&str; 6] = ["free", "go", "plus", "pro", "prolite", "promax"];

/// `may_be_routed` is for the versions that ask ChatGPT which server a workspace's requests go to.
pub fn endpoint(launch: &Launch, home: &Path, config: &Config, may_be_routed: bool) -> Result<&'static str> {
    let is_headless = launch.has_flag(&["exec", "e"]);
    if is_headless && launch.var("CODEX_API_KEY").is_some() {
        return Ok(API);
    }
    let unknown = |why: &str| {
        anyhow!(
            "cannot tell how Codex is logged in: {why}; give --upstream {CHATGPT} (a ChatGPT account) or \
             --upstream {API} (an API key)"
        )
    };
    if launch.var("CODEX_ACCESS_TOKEN").is_some() {
        return Err(unknown("CODEX_ACCESS_TOKEN is set"));
    }
    if config.get("cli_auth_credentials_store").is_some_and(|store| store.value != "file") {
        return Err(unknown("its login is not kept in a file"));
    }
    let login = setting::read_json(&home.join("auth.json"))?;
    match login["auth_mode"].as_str().map(str::to_lowercase).as_deref() {
        // At a terminal Codex would now ask, and the user might choose either kind.
        None if login.is_null() && !is_headless => return Err(unknown("it has no login yet")),
        None if login.is_null() || login["OPENAI_API_KEY"].is_string() => return Ok(API),
        Some("apikey") => return Ok(API),
        None | Some("chatgpt" | "chatgptauthtokens") => {}
        Some(_) => return Err(unknown("its kind of login is unknown")),
    }
    let is_workspace = plan(&login).is_some_and(|plan| !PERSONAL_PLANS.contains(&plan.as_str()));
    if may_be_routed && (is_workspace || config.get("chatgpt_base_url").is_some()) {
        bail!(
            "Codex asks ChatGPT which server your workspace must use, and skips that while it is recorded; name the \
             server with --upstream, which is {CHATGPT} unless the workspace keeps its data in one region"
        );
    }
    Ok(CHATGPT)
}

fn plan(login: &Value) -> Option<String> {
    let claims = login["tokens"]["id_token"].as_str()?.split('.').nth(1)?;
    let claims: Value = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(claims).ok()?).ok()?;
    claims["https://api.openai.com/auth"]["chatgpt_plan_type"].as_str().map(str::to_lowercase)
}
