//! The formats for CI services.

use crate::scratch::{Scratch, sample_text};

/// A folder with a clean log, and one whose error would end a command or an element.
fn logs() -> Scratch {
    let scratch = Scratch::new();
    let error = r"100% </failure>]]> & \u0000\uffff\n::stop-commands::x ann@example.org";
    scratch.write("logs/a,b.jsonl", sample_text("pi-dropped-failure").replace("owner_id is required", error));
    scratch.write("logs/clean.jsonl", sample_text("pi-clean"));
    scratch
}

#[test]
fn the_status_is_the_same_in_every_format() {
    let scratch = logs();
    for (arguments, status) in [
        (&["logs"][..], 1),
        (&["logs/a,b.jsonl"], 1),
        (&["logs", "--fail-on", "never"], 0),
        (&["logs/clean.jsonl"], 0),
        (&["logs/clean.jsonl", "missing.jsonl"], 2),
    ] {
        for format in ["text", "json", "github", "junit"] {
            assert_eq!(scratch.run([&["check", "--format", format], arguments].concat()).code, Some(status));
        }
    }
    assert_eq!(
        scratch.run(["check", "logs", "--format", "json"]).stdout,
        scratch.run(["check", "logs", "--json"]).stdout
    );
}

#[test]
fn github_gets_one_command_for_each_finding_and_no_other_line() {
    let scratch = logs();
    let printed = scratch.run(["check", "logs", "--format", "github"]).stdout;
    assert_eq!(printed.lines().count(), scratch.run(["check", "logs", "--json"]).rows().len());
    assert!(printed.lines().all(|line| line.starts_with("::") && line.contains("a%2Cb.jsonl,line=")));
    assert!(printed.contains("title=false-success (cause%3A harness)::") && printed.contains("100%25 "), "{printed}");
    assert!(!printed.contains("ann@"), "{printed}");
}

#[test]
fn junit_has_a_case_for_each_finding_and_log_text_stays_text() {
    let scratch = logs();
    let junit = |more: &[&str]| scratch.run([&["check", "--format", "junit"], more].concat()).stdout;
    let count = scratch.run(["check", "logs", "--json"]).rows().len();
    let failed = junit(&["logs", "--fail-on", "warning"]);
    assert_eq!([failed.matches("<failure ").count(), failed.matches("</failure>").count()], [count; 2], "{failed}");
    assert!(failed.contains("&lt;/failure&gt;") && !failed.contains(['\0', '\u{FFFF}']), "{failed}");
    assert_eq!(junit(&["logs", "--fail-on", "never"]).matches("<skipped ").count(), count);
    assert!(
        junit(&["logs/clean.jsonl"]).contains(r#"<testsuites name="sightline" tests="1" failures="0" errors="0">"#)
    );
    assert!(junit(&["logs/clean.jsonl", "missing.jsonl"]).contains("<error "));
}
