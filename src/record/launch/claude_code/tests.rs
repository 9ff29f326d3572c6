use super::super::Harness;
use super::super::tests::{Files, Pairs, launch, upstream};
use super::*;

const GATEWAY: &str = r#"{"env":{"ANTHROPIC_BASE_URL":"https://user.test/a"}}"#;
const USER: (&str, &str) = (".claude/settings.json", GATEWAY);

/// The changed variables and the notes, or the error.
fn redirected(version: fn(&Launch) -> Option<Version>, vars: Pairs, files: Files) -> String {
    let (mut launch, _home) = launch(&[], vars, files);
    let notes =
        ClaudeCode::new(&launch, version).and_then(|route| route.redirect(&mut launch, &route.upstream()?, "P"));
    let changed: String = launch.changed.iter().map(|(name, value)| format!("{name}={value} ")).collect();
    notes.map_or_else(|error| format!("{error:#}"), |notes| format!("{changed}{notes:?}"))
}

#[test]
fn a_settings_file_beats_the_environment_which_beats_the_default() {
    let vars = [(BASE_URL, "https://env.test")];
    assert_eq!(upstream(Harness::ClaudeCode, &[], &[], &[]), "https://api.anthropic.com");
    assert_eq!(upstream(Harness::ClaudeCode, &[], &vars, &[]), "https://env.test");
    assert_eq!(upstream(Harness::ClaudeCode, &[], &vars, &[USER]), "https://user.test/a");
    assert_eq!(upstream(Harness::ClaudeCode, &["--setting-sources=project"], &vars, &[USER]), "https://env.test");
}

#[test]
fn tool_search_stays_as_it_would_be_and_the_rest_is_noted() {
    let current = |_: &Launch| Some([2, 1, 200]);
    assert_eq!(redirected(current, &[], &[]), "ANTHROPIC_BASE_URL=P ENABLE_TOOL_SEARCH=true [ClaudeCodeGateway]");
    assert_eq!(redirected(|_| Some([2, 0, 76]), &[], &[]), "ANTHROPIC_BASE_URL=P [ClaudeCodeGateway]");
    assert_eq!(redirected(current, &[(TOOL_SEARCH, "false")], &[]), "ANTHROPIC_BASE_URL=P [ClaudeCodeGateway]");
    assert_eq!(redirected(current, &[], &[USER]), "ANTHROPIC_BASE_URL=P []");
}

#[test]
fn each_cloud_is_redirected_by_its_own_variable_and_never_taken_for_the_default() {
    for cloud in &CLOUDS {
        let vars = [(cloud.switch, "1"), (cloud.base_url, "https://gateway.test")];
        assert!(redirected(|_| None, &vars, &[]).starts_with(&format!("{}=P [", cloud.base_url)));
        assert!(redirected(|_| None, &vars[..1], &[]).contains(&format!("set {}", cloud.base_url)));
    }
    let mantle = [(CLOUDS[1].switch, "1"), ("AWS_REGION", "r")];
    assert_eq!(upstream(Harness::ClaudeCode, &[], &mantle, &[]), "https://bedrock-mantle.r.api.aws/anthropic");
}

#[test]
fn what_cannot_be_told_or_kept_is_refused() {
    let bedrock = [(CLOUDS[0].switch, "1"), (CLOUDS[0].base_url, "https://bedrock-runtime.r.amazonaws.com")];
    let cases: [(Pairs, Files, _); 7] = [
        (&[], &[("project/.claude/settings.json", GATEWAY)], "https://user.test; if you trust it"),
        (&[], &[(".git/HEAD", ""), (".claude/settings.local.json", GATEWAY)], "Claude Code's version"),
        (&[], &[(".claude/remote-settings.json", r#"{"model":"m"}"#)], "your organisation's settings"),
        (&[], &[(".config/anthropic/configs/default.json", r#"{"base_url":"https://p.test"}"#)], "which login"),
        (&[("ANTHROPIC_UNIX_SOCKET", "socket")], &[], "to a socket"),
        (&[(CLOUDS[0].switch, "1"), (CLOUDS[1].switch, "1")], &[], "one upstream"),
        (&bedrock, &[], "log in with AWS_BEARER_TOKEN_BEDROCK"),
    ];
    for (vars, files, reason) in cases {
        let found = redirected(|_| None, vars, files);
        assert!(found.contains(reason), "{found}");
    }
}

#[test]
fn an_endpoint_that_an_organisation_has_fixed_is_refused() {
    for file in ["etc/claude-code/managed-settings.json", "etc/claude-code/managed-settings.d/10-gateway.json"] {
        assert!(redirected(|_| None, &[], &[(file, GATEWAY)]).contains("is fixed by"), "{file}");
    }
}

#[test]
fn a_broken_file_is_left_out_with_a_warning() {
    let (launch, _home) = launch(&[], &[], &[(USER.0, &format!("// mine\n{GATEWAY}"))]);
    assert_eq!(ClaudeCode::new(&launch, |_| None).unwrap().upstream().unwrap().host(), ANTHROPIC_HOST);
    assert!(launch.warnings.said()[0].contains("settings.json: expected value at line 1"));
}

#[test]
fn the_users_own_settings_argument_is_carried_along() {
    let (mut launch, _home) = launch(&["--settings", r#"{"model":"m","env":{"A":"1"}}"#], &[], &[USER]);
    let route = ClaudeCode::new(&launch, |_| None).unwrap();
    route.redirect(&mut launch, &route.upstream().unwrap(), "URL").unwrap();
    assert_eq!(launch.args.len(), 2);
    let written = std::fs::read_to_string(&launch.args[1]).unwrap();
    assert_eq!(written, r#"{"model":"m","env":{"A":"1","ANTHROPIC_BASE_URL":"URL"}}"#);
}
