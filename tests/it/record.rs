//! `sightline record` against servers on loopback.

mod bench;
mod losses;
mod network;
mod otlp;
mod routes;
#[cfg(unix)]
mod signals;
mod stored;

use std::fs;
use std::net::TcpStream;
use std::process::Output;

use serde_json::{Value, json};

use crate::scratch::{CAPTURES, Run};
use bench::{Bench, Peer, Running, eventually};

const BODY: &str = r#"{"model":"m","messages":[{"role":"user","content":"hi"}]}"#;
const STREAM_HEAD: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";
const FIRST_EVENT: &str = "data: {\"type\":\"message_start\",\"message\":{\"id\":\"msg_1\"}}\n\n";
const LAST_EVENT: &str = "data: {\"type\":\"message_stop\"}\n\n";

fn chunk(text: &str) -> String {
    format!("{:x}\r\n{text}\r\n", text.len())
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// A request that has reached the server: the client's end and the server's.
fn in_flight(bench: &Bench, proxy: &Running) -> (Peer, Peer) {
    let client = proxy.post("/v1/messages", BODY);
    let mut server = bench.accept();
    server.message();
    (client, server)
}

#[test]
fn a_stream_arrives_event_by_event() {
    let bench = Bench::new();
    let proxy = bench.serve(&bench.url());
    let (mut client, mut server) = in_flight(&bench, &proxy);
    server.send(STREAM_HEAD.to_owned() + &chunk(FIRST_EVENT));
    // The server sends no more until the client has this much.
    assert!(client.until(FIRST_EVENT).contains("Content-Type: text/event-stream"));
    server.send(chunk(LAST_EVENT) + &chunk(""));
    client.until(&format!("{LAST_EVENT}\r\n0\r\n\r\n"));
    assert!(proxy.stop().success());
    let response = &bench.lines("response")[0];
    assert_eq!(
        (&response["id"], &response["status"], &response["end"]),
        (&json!("msg_1"), &json!(200), &json!("complete"))
    );
}

#[test]
fn a_stream_that_breaks_off_does_so_for_the_client_after_the_same_bytes() {
    let bench = Bench::new();
    let proxy = bench.serve(&bench.url());
    let (mut client, mut server) = in_flight(&bench, &proxy);
    server.send(STREAM_HEAD.to_owned() + &chunk(FIRST_EVENT));
    drop(server);
    assert!(client.rest().ends_with(&format!("{FIRST_EVENT}\r\n")));

    let (mut client, server) = in_flight(&bench, &proxy);
    drop(server);
    assert_eq!(client.rest(), "");
    proxy.stop();
    let responses = bench.lines("response");
    assert_eq!((&responses[0]["end"], &responses[0]["id"]), (&json!("cut"), &json!("msg_1")));
    assert_eq!((&responses[1]["end"], &responses[1]["status"]), (&json!("cut"), &Value::Null));
}

#[test]
fn a_client_that_leaves_closes_the_upstream_connection() {
    let bench = Bench::new();
    let proxy = bench.serve(&bench.url());
    let (mut client, mut server) = in_flight(&bench, &proxy);
    server.send(STREAM_HEAD.to_owned() + &chunk(FIRST_EVENT));
    client.until(&format!("{FIRST_EVENT}\r\n"));
    drop(client);
    assert_eq!(server.rest(), "");

    let (client, mut server) = in_flight(&bench, &proxy);
    drop(client);
    assert_eq!(server.rest(), "");
    proxy.stop();
    let ends: Vec<_> = bench.lines("response").iter().map(|response| response["end"].clone()).collect();
    assert_eq!(ends, ["abandoned", "abandoned"]);
}

#[test]
fn an_upstream_that_is_down_is_a_bad_gateway() {
    let bench = Bench::new();
    // A client's port is ours for as long as it is open, and nothing listens on it.
    let closed = TcpStream::connect(bench.server.local_addr().unwrap()).unwrap();
    let proxy = bench.serve(&format!("http://{}", closed.local_addr().unwrap()));
    let (head, body) = proxy.post("/v1/messages", BODY).message();
    assert!(head.starts_with("HTTP/1.1 502") && String::from_utf8(body).unwrap().contains("cannot reach"));
    proxy.stop();
    assert_eq!(bench.lines("response")[0]["end"], "unreachable");
}

#[test]
fn credentials_reach_the_upstream_and_never_the_capture() {
    let bench = Bench::new();
    let base = "/SECRET-in-the-base-path";
    let proxy = bench.serve(&format!("{}{base}?sig=SECRET-1", bench.url().replace("//", "//me:SECRET-2@")));
    let head = "/v1/messages?key=SECRET-3\nX-Api-Key: SECRET-4\nCookie: a=SECRET-5";
    let error = format!(r#"{{"error":"bad: SECRET-1 SECRET-2 SECRET-3 SECRET-4 SECRET-5 {base}"}}"#);
    let (head, _) = bench.exchange(&proxy, head, BODY, 401, &error);
    assert!(head.starts_with(&format!("POST {base}/v1/messages?sig=SECRET-1&key=SECRET-3 ")), "{head}");
    assert!(head.contains("X-Api-Key: SECRET-4\r\n") && head.contains("Basic bWU6U0VDUkVULTI="), "{head}");
    bench.exchange(
        &proxy,
        "/oauth/token\nContent-Type: application/json",
        r#"{"code":"SECRET"}"#,
        200,
        r#"{"token":"SECRET"}"#,
    );
    proxy.stop();
    assert!(!bench.capture().contains("SECRET"), "{}", bench.capture());
    assert_eq!(bench.lines("response")[0]["status"], 401);
    #[cfg(unix)]
    bench::assert_private(&bench.path("capture"));
}

#[test]
fn credentials_in_fields_and_unknown_headers_reach_only_the_upstream() {
    let bench = Bench::new();
    let proxy = bench.serve(&bench.url());
    let body = json!({
        "model": "m", "messages": [{"role": "user", "content": "hi"}], "api_key": "SECRET-1",
        "mcp_servers": [{"name": "docs", "authorization_token": "SECRET-2"}],
        "tools": [{"type": "mcp", "server_label": "docs", "headers": {"X-Team": "Bearer SECRET-3"}}],
    });
    let head = "/v1/messages\nCf-Access-Jwt-Assertion: SECRET-4\nX-Corp: SECRET-5";
    let echo = json!({"detail": [{"input": body, "msg": "bad SECRET-3, SECRET-4 or SECRET-5"}]}).to_string();
    assert_eq!(bench.exchange(&proxy, head, body.to_string(), 422, &echo).1, body.to_string().as_bytes());
    proxy.stop();
    assert!(!bench.capture().contains("SECRET"), "{}", bench.capture());
    assert_eq!(bench.bodies()[0]["mcp_servers"], json!([{"name": "docs", "authorization_token": "[redacted]"}]));
}

#[test]
fn a_compressed_body_is_forwarded_as_it_is_and_stored_decoded() {
    let bench = Bench::new();
    let proxy = bench.serve(&bench.url());
    let packed = zstd::encode_all(BODY.as_bytes(), 1).unwrap();
    assert_eq!(bench.exchange(&proxy, "/v1/messages\nContent-Encoding: zstd", &packed, 200, "{}").1, packed);
    proxy.stop();
    assert_eq!(bench.bodies()[0].to_string(), BODY);
}

#[test]
fn a_capture_grows_linearly_and_gives_every_body_back() {
    let bench = Bench::new();
    let proxy = bench.serve(&bench.url());
    let mut sent = Vec::new();
    let mut messages = vec![Value::Null];
    for turn in 0..60 {
        // A clock in the first message and a cache mark on the last change with every request.
        messages[0] = json!({"role": "system", "content": format!("It is {turn} o'clock")});
        messages.push(json!({"role": "user", "content": format!("turn {turn}")}));
        let mut body =
            json!({"instructions": "Be brief. ".repeat(50), "input": messages, "tools": [{"name": "only-tool"}]});
        body["input"][turn + 1]["cache_control"] = json!({});
        bench.exchange(&proxy, "/v1/responses", body.to_string(), 200, "{}");
        sent.push(body);
    }
    proxy.stop();
    assert_eq!(json!(bench.bodies()).to_string(), json!(sent).to_string());
    assert_eq!((bench.capture().matches("only-tool").count(), bench.capture().matches("Be brief").count()), (1, 50));
    let length = |turn: usize| bench.lines("request")[turn].to_string().len();
    assert!(length(59) < length(15) + 10);
}

#[test]
fn a_kill_loses_only_the_response_in_flight() {
    let bench = Bench::new();
    let proxy = bench.serve(&bench.url());
    bench.exchange(&proxy, "/v1/messages", BODY, 200, r#"{"id":"first"}"#);
    let _open = in_flight(&bench, &proxy);
    eventually(|| (bench.lines("request").len() == 2).then_some(()));
    proxy.kill();
    assert_eq!(bench.bodies().len(), 2);
    assert_eq!(bench.lines("response").iter().map(|response| &response["id"]).collect::<Vec<_>>(), ["first"]);
}

#[test]
fn a_request_cannot_choose_another_server() {
    let bench = Bench::new();
    let other = Bench::new();
    let proxy = bench.serve(&bench.url());
    let address = other.server.local_addr().unwrap();
    for (head, status) in [
        (format!("GET http://{address}/ HTTP/1.1\r\nHost: {address}"), 400),
        (format!("CONNECT {address} HTTP/1.1\r\nHost: {address}"), 400),
        ("GET / HTTP/1.1\r\nHost: rebound.test".to_owned(), 421),
        ("GET /responses HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket".to_owned(), 426),
    ] {
        let mut client = proxy.connect();
        client.send(format!("{head}\r\n\r\n"));
        assert!(client.until("\r\n").starts_with(&format!("HTTP/1.1 {status}")), "{head}");
    }
    let mut client = proxy.connect();
    client.send(format!("GET /models HTTP/1.1\r\nHost: {address}\r\n\r\n"));
    let mut server = bench.accept();
    assert!(server.message().0.contains(&bench.server.local_addr().unwrap().to_string()));
    server.send(format!("HTTP/1.1 307 X\r\nLocation: {}\r\nContent-Length: 0\r\n\r\n", other.url()));
    assert!(client.message().0.starts_with("HTTP/1.1 307"));
    other.server.set_nonblocking(true).unwrap();
    assert!(other.server.accept().is_err());
}

#[test]
fn each_harness_is_redirected_and_keeps_its_endpoint() {
    for (harness, variable, words) in [
        ("claude", "ANTHROPIC_BASE_URL", "$ANTHROPIC_BASE_URL"),
        ("gemini", "GOOGLE_GEMINI_BASE_URL", "$GOOGLE_GEMINI_BASE_URL"),
        ("copilot", "COPILOT_PROVIDER_BASE_URL", "$COPILOT_PROVIDER_BASE_URL"),
        ("codex", "UNUSED", "$1 $2"),
    ] {
        let bench = Bench::new();
        let endpoint = format!("{}/gateway", bench.url());
        bench.write(
            ".codex/config.toml",
            &format!("model_provider = 'own'\nmodel_providers.own.base_url = '{endpoint}'"),
        );
        let wrapper = bench.stand_in("wrapper", "", words);
        let mut command = bench.record(&["-o", "capture", "--harness", harness, "--", &wrapper]);
        let mut proxy = Running::start(command.env(variable, &endpoint));
        assert_eq!(proxy.line.starts_with("-c model_providers.own.base_url="), harness == "codex", "{}", proxy.line);
        assert!(!proxy.line.contains(&endpoint), "{harness}");
        assert!(
            bench.exchange(&proxy, "/gateway/v1/messages", BODY, 200, "{}").0.starts_with("POST /gateway/v1/messages ")
        );
        assert!(proxy.child.wait().unwrap().success());
        assert_eq!(bench.bodies().len(), 1, "{harness}");
    }
}

#[test]
fn a_capture_in_the_default_folder_is_found_by_its_session() {
    let bench = Bench::new();
    let proxy = bench.proxy(&["--upstream", &bench.url()]);
    bench.exchange(&proxy, "/v1/messages\nX-Claude-Code-Session-Id: abc", BODY, 200, "{}");
    proxy.stop();
    let listed = fs::read_to_string(bench.path(CAPTURES).join("sessions/abc")).unwrap();
    assert!(fs::read_to_string(listed.trim_end()).unwrap().contains(r#""session":"abc""#));
}

#[test]
fn output_and_exit_status_are_the_programs() {
    let bench = Bench::new();
    let program = bench.script("program", "echo out; echo err >&2; exit 7", "echo out\n>&2 echo err\nexit /b 7");
    let run = Run::from(bench.record(&["--upstream", &bench.url(), "--", &program]).output().unwrap());
    assert_eq!((run.code, run.stdout.lines().collect()), (Some(7), vec!["out"]));
    let said: Vec<_> = run.stderr.lines().collect();
    assert_eq!(said, ["err", "sightline: no request to a model was seen, so there is no capture"]);
    assert_eq!(fs::read_dir(bench.path(CAPTURES)).unwrap().count(), 0);
}

#[test]
fn what_cannot_be_recorded_is_refused_with_the_reason() {
    let bench = Bench::new();
    bench.write("notes", "mine");
    let url = bench.url();
    for (args, reason) in [
        (&[][..], "name a command"),
        (&["--", "true"], "--upstream"),
        (&["--upstream", "SECRET", "--", "true"], "http://"),
        (&["--upstream", &url, "--", "no-such-program"], "cannot run no-such-program"),
        (&["--upstream", &url, "-o", "notes", "--", "true"], "already exists"),
        (&["--upstream", &url, "-o", ".", "--", "true"], "not a regular file"),
        (&["--upstream", &url, "--", "pi"], "from inside"),
    ] {
        let output = bench.record(args).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{args:?}");
        assert!(stderr(&output).contains(reason) && !stderr(&output).contains("SECRET"), "{}", stderr(&output));
    }
    assert_eq!(fs::read_to_string(bench.path("notes")).unwrap(), "mine");
}

#[test]
fn pi_gets_the_companion_first_unless_it_runs_a_subcommand() {
    let bench = Bench::new();
    let frame = r#"{"type":"notification","text":"hello"}"#;
    let recorder = format!(r#""{}" record --feed companion"#, env!("CARGO_BIN_EXE_sightline"));
    bench.write("frame", &format!("{frame}\n"));
    let pi = bench.script("pi", &format!("echo \"$@\"; {recorder} < frame"), &format!("echo %*\n{recorder} < frame"));
    let printed = |args: &[&str]| Run::from(bench.record(args).output().unwrap()).stdout.replace("\r\n", "\n");
    let args = printed(&["-o", "capture", "--", &pi, "--continue"]);
    let file = args.strip_prefix("-e ").unwrap().strip_suffix(" --continue\n").unwrap().trim_matches('"');
    let command = format!(r#"sightline{}","record","--feed","companion"];"#, std::env::consts::EXE_SUFFIX);
    assert!(fs::read_to_string(file).unwrap().contains(&command));
    assert_eq!(bench.lines("notification")[0]["text"], "hello");
    assert_eq!(printed(&["--", &pi, "list"]), "list\n");
}

#[test]
fn the_companion_is_installed_and_removed_but_another_file_is_left_alone() {
    let bench = Bench::new();
    let name = ".pi/agent/extensions/00-sightline.ts";
    let succeeds = |flag| bench.record(&[flag]).output().unwrap().status.success();
    assert!(succeeds("--install-pi") && succeeds("--install-pi") && bench.path(name).exists());
    assert!(succeeds("--uninstall-pi") && succeeds("--uninstall-pi") && !bench.path(name).exists());
    bench.write(name, "// mine");
    assert!(!succeeds("--install-pi") && !succeeds("--uninstall-pi"));
    assert_eq!(fs::read_to_string(bench.path(name)).unwrap(), "// mine");
}
