use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;

use super::super::tests::{Files, Pairs, describe, launch};
use super::login::{API, CHATGPT};
use super::*;

const CURRENT: Option<Version> = Some([0, 177, 3]);
const OLD: Option<Version> = Some([0, 98, 0]);
const CONFIG: (&str, &str) = (
    ".codex/config.toml",
    "model_provider = 'a'\n[model_providers]\na.base_url = 'https://a.test/v1'\nb.base_url = 'https://b.test'\n\
     [profiles.old]\nmodel_provider = 'b'",
);
const BY_KEY: (&str, &str) = (".codex/auth.json", r#"{"auth_mode":"apikey"}"#);
const OTHER_URL: &str = "model_providers.a.base_url = 'https://c.test'";

fn upstream(version: Option<Version>, args: &[&str], vars: Pairs, files: Files) -> String {
    let (launch, _home) = launch(args, vars, files);
    describe(Codex::new(&launch, version).and_then(|codex| codex.upstream()))
}

/// The arguments and the changed variables, or the error.
fn redirected(version: Option<Version>, args: &[&str], files: Files) -> String {
    let (mut launch, _home) = launch(args, &[], files);
    let notes = Codex::new(&launch, version).and_then(|codex| codex.redirect(&mut launch, &codex.upstream()?, "P"));
    let args = launch.args.iter().map(|arg| arg.to_string_lossy().into_owned());
    let words = args.chain(launch.changed.iter().map(|(name, value)| format!("{name}={value}")));
    notes.map_or_else(|error| format!("{error:#}"), |_| words.collect::<Vec<_>>().join(" "))
}

#[test]
fn overrides_beat_a_profile_which_beats_the_users_file_and_then_the_systems() {
    let system = ("etc/codex/config.toml", "model_provider = 's'\nmodel_providers.s.base_url = 'https://s.test'");
    let files = [CONFIG, (".codex/new.config.toml", "model_provider = 'b'"), system];
    for (args, expected) in [
        (&[][..], "https://a.test/v1"),
        (&["-p", "old"], "https://b.test"),
        (&["--profile=new"], "https://b.test"),
        (&["-p", "new", "exec", "-c", "model_provider=a"], "https://a.test/v1"),
        (&["-c", "model_providers.a={base_url='https://c.test'}"], "https://c.test"),
        (&["exec", "-c", "model_provider=s"], "https://s.test"),
        (&["exec", "--ignore-user-config", "-p", "new"], "https://s.test"),
    ] {
        assert_eq!(upstream(CURRENT, args, &[], &files), expected, "{args:?}");
    }
}

#[test]
fn the_variable_counts_only_for_versions_that_read_it() {
    let vars = [(OPENAI_VARIABLE, "https://env.test")];
    let gateway = [BY_KEY, ("etc/codex/config.toml", "openai_base_url = 'https://gateway.test'")];
    assert_eq!(upstream(CURRENT, &[], &vars, &gateway), "https://gateway.test");
    assert_eq!(upstream(None, &[], &vars, &gateway), "https://gateway.test");
    assert_eq!(upstream(OLD, &[], &vars, &gateway), "https://env.test");
    assert_eq!(upstream(CURRENT, &[], &vars, &[BY_KEY]), API);
    assert_eq!(upstream(Some([0, 116, 0]), &[], &vars, &[BY_KEY]), "https://env.test");
    assert!(upstream(None, &[], &vars, &[BY_KEY]).contains("version is unknown"));
    assert_eq!(redirected(OLD, &[], &[BY_KEY]), "OPENAI_BASE_URL=P");
    assert_eq!(redirected(CURRENT, &[], &[BY_KEY]), r#"-c openai_base_url="P""#);
}

#[test]
fn the_built_in_provider_goes_by_the_login() {
    let with_login = |login: &str| upstream(CURRENT, &[], &[], &[(".codex/auth.json", login)]);
    let on_plan = |plan| {
        let claims = json!({"https://api.openai.com/auth": {"chatgpt_plan_type": plan}}).to_string();
        with_login(
            &json!({"tokens": {"id_token": format!("a.{}.c", BASE64_URL_SAFE_NO_PAD.encode(claims))}}).to_string(),
        )
    };
    assert_eq!(with_login(r#"{"auth_mode":"chatgpt","OPENAI_API_KEY":"k"}"#), CHATGPT);
    assert_eq!(with_login(r#"{"OPENAI_API_KEY":"k"}"#), API);
    assert_eq!(on_plan("plus"), CHATGPT);
    assert!(on_plan("enterprise").contains("which server your workspace must use"));
    assert!(upstream(CURRENT, &[], &[("OPENAI_API_KEY", "k")], &[]).contains("no login yet"));
    let keyring = (".codex/config.toml", "cli_auth_credentials_store = 'keyring'");
    assert!(upstream(CURRENT, &["exec"], &[], &[BY_KEY, keyring]).contains("not kept in a file"));
}

#[test]
fn our_override_stands_beside_the_users_own() {
    let ours = r#"-c model_providers.a.base_url="P""#;
    assert_eq!(redirected(CURRENT, &["-c", "model=m", "exec", "hi"], &[CONFIG]), format!("-c model=m {ours} exec hi"));
    assert_eq!(redirected(CURRENT, &["exec", "-cmodel=m", "hi"], &[CONFIG]), format!("exec -cmodel=m {ours} hi"));
    assert_eq!(redirected(CURRENT, &["exec", "--", "-c"], &[CONFIG]), format!("exec {ours} -- -c"));
}

#[test]
fn what_recording_changes_is_noted() {
    let notes = |version, files: Files| {
        let (mut launch, _home) = launch(&[], &[], files);
        let codex = Codex::new(&launch, version).unwrap();
        codex.redirect(&mut launch, &codex.upstream().unwrap(), "P").unwrap()
    };
    assert_eq!(notes(CURRENT, &[BY_KEY]), [Note::CodexHttp, Note::CodexGateway]);
    assert_eq!(notes(OLD, &[BY_KEY]), []);
    assert_eq!(notes(CURRENT, &[CONFIG]), []);
}

#[test]
fn azure_is_still_taken_for_azure() {
    let args = ["-c", "model_providers.a.base_url=https://x.openai.azure.com/openai"];
    assert!(redirected(CURRENT, &args, &[CONFIG]).ends_with(r#"-c model_providers.a.name="Azure""#));
}

#[test]
fn what_cannot_be_told_or_changed_is_refused() {
    let workspace = json!({"bundle": [{"contents": "openai_base_url = 'https://w.test'"}]}).to_string();
    let project = ("project/.codex/config.toml", OTHER_URL);
    let cases: [(_, &[&str], Files, _); 7] = [
        (CURRENT, &[], &[CONFIG, ("etc/codex/managed_config.toml", OTHER_URL)], "is fixed by"),
        (CURRENT, &[], &[CONFIG, ("etc/codex/requirements.toml", OTHER_URL)], "is fixed by"),
        (CURRENT, &[], &[BY_KEY, (".codex/cloud-config-bundle-cache.json", &workspace)], "your ChatGPT workspace"),
        (OLD, &[], &[CONFIG, project], "trusts the project"),
        (CURRENT, &["-c", "model_provider=b", "exec", "-c", "model=m"], &[CONFIG], "on one side"),
        (CURRENT, &["--remote", "unix://"], &[CONFIG], "somewhere else"),
        (CURRENT, &[], &[CONFIG, (".codex/.env", "HTTP_PROXY=p.test\nNO_PROXY=a.test")], "missing from NO_PROXY"),
    ];
    for (version, args, files, reason) in cases {
        let found = redirected(version, args, files);
        assert!(found.contains(reason), "{found}");
    }
    assert_eq!(upstream(CURRENT, &[], &[], &[CONFIG, project]), "https://a.test/v1");
}

#[test]
fn a_broken_file_is_named_with_its_line_but_not_quoted() {
    let found = upstream(CURRENT, &[], &[], &[(".codex/config.toml", "a = 1\ntoken = 'SECRET")]);
    assert!(found.contains("config.toml: line 2: ") && !found.contains("SECRET"), "{found}");
}
