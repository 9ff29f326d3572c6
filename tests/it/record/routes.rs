//! Stand-ins for the harnesses reach the server that the real ones would have used.

use super::bench::{Bench, Running};
use super::{BODY, stderr};

#[test]
fn codex_goes_to_the_systems_gateway_with_the_users_model_whatever_the_variable_says() {
    let bench = Bench::new();
    let other = Bench::new();
    let system = if cfg!(windows) { "ProgramData/OpenAI/Codex" } else { "etc/codex" };
    bench.write(&format!("{system}/config.toml"), &format!("openai_base_url = '{}/gateway'", bench.url()));
    let mut command = bench.record_fake("codex", "0.140.0", "$* $OPENAI_BASE_URL", &["-c", "model=other", "exec"]);
    let mut codex = Running::start(command.env("OPENAI_BASE_URL", other.url()));
    // A batch file gets its arguments with their quotes.
    let words = codex.line.replace('"', "");
    assert!(words.starts_with("-c model=other -c openai_base_url="), "{words}");
    assert!(words.ends_with(&format!(" exec {}\n", other.url())), "{words}");
    assert!(bench.exchange(&codex, "/gateway/responses", BODY, 200, "{}").0.starts_with("POST /gateway/responses "));
    codex.says("HTTP in place of WebSockets");
    codex.stop();
    assert!(bench.home.run(["show", "capture"]).stdout.contains("HTTP in place of WebSockets"));
}

#[test]
fn an_old_codex_is_redirected_by_the_variable_that_it_reads() {
    let bench = Bench::new();
    let mut command = bench.record_fake("codex", "0.98.0", "$OPENAI_BASE_URL", &["exec"]);
    let codex = Running::start(command.env("OPENAI_BASE_URL", bench.url()));
    assert!(!codex.line.contains(&bench.url()));
    assert!(bench.exchange(&codex, "/responses", BODY, 200, "{}").0.starts_with("POST /responses "));
}

#[test]
fn claude_code_keeps_its_tool_search_and_the_capture_says_what_else_differs() {
    let bench = Bench::new();
    let mut claude = Running::start(&mut bench.record_fake("claude", "2.1.200", "$ENABLE_TOOL_SEARCH", &[]));
    assert_eq!(claude.line, "true\n");
    claude.says("takes its endpoint for a gateway");
    assert_eq!(bench.lines("capture")[0]["notes"][0], "claude-code-gateway");
}

#[test]
fn claude_code_on_mantle_is_recorded() {
    let bench = Bench::new();
    let mut command = bench.record_fake("claude", "2.1.358", "$ANTHROPIC_BEDROCK_MANTLE_BASE_URL", &[]);
    let claude = Running::start(
        command.env("CLAUDE_CODE_USE_MANTLE", "1").env("ANTHROPIC_BEDROCK_MANTLE_BASE_URL", bench.url()),
    );
    bench.exchange(&claude, "/v1/messages", BODY, 200, "{}");
    claude.stop();
    assert_eq!(bench.bodies().len(), 1);
}

#[test]
fn gemini_keeps_its_login_by_key() {
    let bench = Bench::new();
    let mut command = bench.record_fake("gemini", "0.72.0", "$GEMINI_CLI_AUTH_OVERRIDE", &["-p", "hi"]);
    assert_eq!(Running::start(command.env("GEMINI_API_KEY", "none")).line, "gemini-api-key\n");
}

#[test]
fn a_refused_harness_is_not_started_and_leaves_no_capture() {
    let bench = Bench::new();
    let output =
        bench.record_fake("gemini", "0.72.0", "started", &[]).env("GEMINI_SANDBOX", "docker").output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(2), &b""[..]));
    assert!(stderr(&output).contains("sandbox") && !bench.path("capture").exists());
}
