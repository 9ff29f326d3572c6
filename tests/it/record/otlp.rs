//! `sightline record --otlp`

use std::io::Write;

use super::bench::{Bench, Running, batch_words};
use crate::scratch::{Run, sample_text};

const JSON: &str = "/v1/traces\nContent-Type: application/json; charset=utf-8";
const PROTOBUF: &str = "/v1/traces\nContent-Type: application/x-protobuf";

fn post(receiver: &Running, head: &str, body: impl AsRef<[u8]>) -> String {
    receiver.post(head, body).message().0["HTTP/1.1 ".len()..][..3].to_owned()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn exports_become_a_private_capture_that_is_found_and_checked() {
    let bench = Bench::new();
    let receiver = Running::start(&mut bench.record(&["--otlp"]));
    let assignment =
        if cfg!(windows) { "$env:OTEL_EXPORTER_OTLP_ENDPOINT = '" } else { "export OTEL_EXPORTER_OTLP_ENDPOINT=" };
    assert!(receiver.line.starts_with(&format!("{assignment}http://127.0.0.1:")), "{}", receiver.line);
    let head = format!("{JSON}\nContent-Encoding: gzip\nX-Team: not-for-the-capture");
    for line in sample_text("otel-swallowed-failure").lines() {
        let pretty = format!("{:#}", line.parse::<serde_json::Value>().unwrap());
        assert_eq!(post(&receiver, &head, gzip(pretty.as_bytes())), "200");
    }
    let listed = bench.home.run(["ls", "--json"]).rows();
    assert_eq!(listed[0]["harness"], "otel");
    let path = listed[0]["file"].as_str().unwrap();
    assert_eq!(bench.home.run(["check", path, "--json"]).column("rule"), ["dropped-failure", "false-success"]);
    #[cfg(unix)]
    super::bench::assert_private(path.as_ref());
    assert!(!std::fs::read_to_string(path).unwrap().contains("not-for-the-capture"));
}

#[test]
fn protobuf_is_stored_as_json_and_metrics_are_dropped() {
    let bench = Bench::new();
    let receiver = Running::start(&mut bench.record(&["--otlp", "-o", "capture"]));
    assert_eq!(post(&receiver, PROTOBUF, b"\x0a\x0a\x12\x08\x12\x06\x2a\x04chat"), "200");
    assert_eq!(post(&receiver, &PROTOBUF.replace("traces", "logs"), b"\x0a\x08\x12\x06\x12\x04\x62\x02hi"), "200");
    assert_eq!(post(&receiver, &JSON.replace("traces", "metrics"), r#"{"resourceMetrics":[{}]}"#), "200");
    assert_eq!(post(&receiver, PROTOBUF, ""), "200");
    assert_eq!(
        bench.capture().lines().skip(1).collect::<Vec<_>>(),
        [
            r#"{"resourceSpans":[{"scopeSpans":[{"spans":[{"name":"chat"}]}]}]}"#,
            r#"{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"eventName":"hi"}]}]}]}"#
        ]
    );
}

#[test]
fn an_export_that_cannot_be_kept_is_refused_and_leaves_a_gap() {
    let bench = Bench::new();
    let mut receiver = Running::start(&mut bench.record(&["--otlp", "-o", "capture"]));
    assert_eq!(post(&receiver, "/v1/traces\nContent-Type: text/plain", ""), "415");
    assert_eq!(post(&receiver, &JSON.replace("/v1", ""), ""), "404");
    assert!(bench.lines("gap").is_empty());
    assert_eq!(post(&receiver, PROTOBUF, b"\x0a\x7f"), "400");
    assert_eq!(post(&receiver, JSON, r#"{"type":"capture","version":2}"#), "400");
    let oversized = gzip(&vec![b' '; 1 << 20]).repeat(65);
    assert_eq!(post(&receiver, &format!("{JSON}\nContent-Encoding: gzip"), oversized), "413");
    receiver.says("an export was not recorded: it is larger than 64 MiB");
    assert_eq!(bench.lines("gap").len(), 3);
}

#[test]
fn a_program_gets_the_variables_and_its_user_hears_of_a_replaced_endpoint() {
    let bench = Bench::new();
    let words = "$OTEL_EXPORTER_OTLP_TRACES_ENDPOINT $OTEL_EXPORTER_OTLP_PROTOCOL $OTEL_BSP_SCHEDULE_DELAY $NO_PROXY";
    let program =
        bench.script("agent", &format!("echo {words}; exit 3"), &format!("echo {}\nexit /b 3", batch_words(words)));
    let mut command = bench.record(&["--otlp", "--", &program]);
    command.env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", format!("{}/private-path", bench.url()));
    command
        .env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
        .env("OTEL_BSP_SCHEDULE_DELAY", "7")
        .env("HTTP_PROXY", bench.url());
    let run = Run::from(command.output().unwrap());
    assert_eq!(run.code, Some(3));
    assert!(run.stdout.trim_end().ends_with("/v1/traces http/protobuf 7 127.0.0.1"), "{}", run.stdout);
    assert!(run.stderr.contains("takes the place of OTEL_EXPORTER_OTLP_TRACES_ENDPOINT; nothing is forwarded"));
    assert!(run.stderr.contains("no traces came") && !run.stderr.contains("private-path"), "{}", run.stderr);
    assert!(bench.home.run(["captures", "--json"]).rows().is_empty());
}
