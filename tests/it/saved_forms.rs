//! Logs as people save them and as crashes leave them.

use std::io::Write;

use serde_json::{Value, json};

use crate::scratch::{Run, Scratch, sample_text};

fn log() -> String {
    sample_text("pi-dropped-failure")
}

fn known_items(run: &Run) -> Vec<Value> {
    let known = run.rows().into_iter().filter(|row| row["kind"] != "unknown");
    known.map(|row| json!([row["kind"], row["screen"], row["sent"], row["text"], row["model_text"]])).collect()
}

fn run(command: &str, bytes: impl AsRef<[u8]>) -> Run {
    let scratch = Scratch::new();
    scratch.write("any name", bytes);
    scratch.run([command, "any name", "--json"])
}

#[test]
fn every_saved_form_reads_like_the_original() {
    let (log, wanted) = (log(), known_items(&run("show", log())));
    let records: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(log.as_bytes()).unwrap();
    let forms: [(&str, Vec<u8>); 8] = [
        ("BOM, CRLF, blank lines", format!("\u{FEFF}{}", log.replace('\n', "\r\n\r\n")).into()),
        ("UTF-16", format!("\u{FEFF}{log}").encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("gzip", gzip.finish().unwrap()),
        ("zstd", zstd::encode_all(log.as_bytes(), 1).unwrap()),
        ("jq .", records.iter().map(|record| format!("{record:#}\n")).collect::<String>().into()),
        ("jq -s", format!("{:#}", json!(records)).into()),
        ("jq -sc", json!(records).to_string().into()),
        ("one line", log.replace('\n', "").into()),
    ];
    assert!(wanted.len() > 10);
    for (name, bytes) in forms {
        assert_eq!(known_items(&run("show", &bytes)), wanted, "{name}");
        assert_eq!(
            known_items(&Scratch::new().run_with_stdin(&["show", "-", "--json"], &bytes)),
            wanted,
            "{name} on stdin"
        );
    }
}

#[test]
fn damage_costs_nothing_else_and_is_named() {
    let log = log();
    let (start, rest) = log.split_at(log.match_indices('\n').nth(5).unwrap().0 + 1);
    for damage in ["\0\0\0\0", "Killed\n", &rest[..30], &format!("{{\"a\":{}\n", "[".repeat(100_000))] {
        let damaged = [start, damage, rest].concat();
        assert_eq!(known_items(&run("show", &damaged)), known_items(&run("show", &log)));
        let findings = run("check", &damaged).rows();
        assert!(
            findings.iter().any(|finding| finding["rule"] == "damaged-log" && finding["line"] == 7),
            "{findings:?}"
        );
    }
}

#[test]
fn log_text_never_reaches_the_terminal_as_a_control_sequence() {
    let scratch = Scratch::new();
    let hostile =
        log().replace("staging", r"\u001b]52;c;eA==\u0007\u009b2J\u007f").replace("crm-defaults", r"\u001b[2J");
    scratch.write("log.jsonl", hostile);
    for command in ["show", "context", "check", "tools", "ls"] {
        for json in [&[][..], &["--json"]] {
            let run = scratch.run([&[command, "log.jsonl"], json].concat());
            assert!(!run.stdout.is_empty() && !run.stdout.contains(|c: char| c.is_control() && c != '\n'), "{command}");
        }
    }
}

#[test]
fn a_document_that_is_cut_short_is_called_damaged() {
    let export = include_str!("../../sample-sessions/opencode-silent-exit.json");
    let run = Scratch::new().run_with_stdin(&["check", "-"], export.split_inclusive('\n').take(60).collect::<String>());
    assert_eq!(
        run.stderr,
        "sightline: stdin: the JSON that starts at line 1 is damaged: the record stops in the middle\n"
    );
}

#[test]
fn a_document_with_a_stray_comma_is_called_damaged() {
    let export = include_str!("../../sample-sessions/opencode-silent-exit.json").replacen("\n  },", ",\n  },", 1);
    let run = Scratch::new().run_with_stdin(&["check", "-"], export);
    assert!(run.stderr.contains("the JSON that starts at line 1 is damaged"), "{}", run.stderr);
}
