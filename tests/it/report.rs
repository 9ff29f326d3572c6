//! `report`.

use pulldown_cmark::{Event, Options, Parser, Tag};
use regex::Regex;
use serde_json::{Value, json};

use crate::scratch::{Scratch, project};

const FORMATS: [&str; 2] = ["html", "markdown"];

fn sample() -> String {
    std::fs::read_to_string(project("sample-sessions/pi-dropped-failure.jsonl")).unwrap()
}

/// The sample with other text in place of some of its own.
fn sample_with(changes: &[(&str, &str)]) -> String {
    changes.iter().fold(sample(), |log, (old, new)| {
        let quoted = Value::from(*new).to_string();
        assert!(log.contains(old), "{old}");
        log.replace(old, &quoted[1..quoted.len() - 1])
    })
}

fn report(log: &str, flags: &[&str]) -> String {
    let scratch = Scratch::new();
    let path = "--home-marlowe-crm--/log.jsonl";
    scratch.write(path, log);
    let run = scratch.run(["report", &format!("./{path}")].iter().chain(flags));
    assert_eq!((run.code, run.stderr.as_str()), (Some(0), ""));
    run.stdout
}

fn assert_links_resolve(page: &str) {
    let links = Regex::new(r##"(?:href|src)="([^"]*)""##).unwrap();
    assert!(links.is_match(page));
    for (_, [target]) in links.captures_iter(page).map(|link| link.extract()) {
        assert!(page.contains(&format!(r#"id="{}""#, target.strip_prefix('#').unwrap())), "{target}");
    }
}

#[test]
fn the_page_goes_from_the_verdict_to_the_audit() {
    let page = report(&sample(), &[]);
    let parts =
        ["The harness is to blame", "<svg", "lost here", "<table", "not shown", "never sent", "Are retries bounded?"];
    let places = parts.map(|part| page.rfind(part).unwrap_or_else(|| panic!("{part}")));
    assert!(places.is_sorted(), "{places:?}");
    assert!(!page.contains("<script") && !page.contains("url("));
    assert_links_resolve(&page);
}

#[test]
fn the_ending_chooses_the_format_unless_a_flag_does() {
    let scratch = Scratch::new();
    scratch.write("log.jsonl", sample());
    for (flags, start) in
        [(&["a.html"][..], "<!DOCTYPE"), (&["a.MD"], "## "), (&["a.md", "--format", "html"], "<!DOCTYPE")]
    {
        let run = scratch.run(["report", "log.jsonl", "-o"].iter().chain(flags));
        assert_eq!((run.code, run.stdout.as_str()), (Some(0), ""));
        assert!(std::fs::read_to_string(scratch.home().join(flags[0])).unwrap().starts_with(start), "{flags:?}");
    }
}

#[test]
fn an_input_is_never_overwritten() {
    let scratch = Scratch::new();
    let log = scratch.write("log.jsonl", sample());
    let server = scratch.write("server.log", "INFO started\n");
    std::fs::hard_link(&log, scratch.home().join("link.html")).unwrap();
    for output in ["./log.jsonl", "link.html", "server.log"] {
        let run = scratch.run(["report", "log.jsonl", "--app-log", "server.log", "-o", output]);
        assert!(run.code == Some(2) && run.stderr.contains("will not be overwritten"), "{output}: {}", run.stderr);
    }
    let piped =
        scratch.command().args(["report", "-", "-o", "log.jsonl"]).stdin(std::fs::File::open(&log).unwrap()).output();
    assert_eq!(piped.unwrap().status.code(), Some(2));
    assert_eq!([log, server].map(|path| std::fs::read_to_string(path).unwrap()), [sample(), "INFO started\n".into()]);
}

#[test]
fn only_an_earlier_report_is_overwritten() {
    let scratch = Scratch::new();
    scratch.write("log.jsonl", sample());
    let others = [
        ("b.jsonl", sample()),
        ("new.jsonl", String::new()),
        ("a.md", "## Notes\n".into()),
        ("a.html", "<!DOCTYPE html>".into()),
    ];
    for (name, text) in others {
        let path = scratch.write(name, &text);
        let run = scratch.run(["report", "log.jsonl", "-o", name]);
        assert!(run.code == Some(2) && run.stderr.contains("not an earlier report"), "{name}: {}", run.stderr);
        assert_eq!(std::fs::read_to_string(path).unwrap(), text);
    }
    scratch.write("empty", "");
    for format in ["html", "markdown", "html"] {
        let run = scratch.run(["report", "log.jsonl", "-o", "empty", "--format", format]);
        assert_eq!(run.code, Some(0), "{format}: {}", run.stderr);
    }
}

#[test]
#[cfg(unix)]
fn a_report_with_secrets_is_for_its_owner_alone() {
    use std::os::unix::fs::PermissionsExt;

    let scratch = Scratch::new();
    scratch.write("log.jsonl", sample());
    let [earlier, redirected] = ["earlier", "redirected"].map(|name| scratch.write(name, ""));
    for path in [&earlier, &redirected] {
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o644)).unwrap();
    }
    let command = ["report", "log.jsonl", "--no-redact"];
    for name in ["new", "earlier"] {
        scratch.run(command.iter().chain(&["-o", name]));
    }
    scratch.command().args(command).stdout(std::fs::File::create(redirected).unwrap()).status().unwrap();
    for name in ["new", "earlier", "redirected"] {
        let file = scratch.home().join(name).metadata().unwrap();
        assert!(file.len() > 0 && file.permissions().mode() & 0o777 == 0o600, "{name}");
    }
}

#[test]
fn a_secret_that_is_named_in_a_part_left_out_goes_from_the_rest() {
    let deep = format!("{}\nDB_PASSWORD=marzipan", "filler ".repeat(40_000));
    let log = sample_with(&[("Use the staging CRM.", &deep), ("owner_id is required", "marzipan was refused")]);
    let page = report(&log, &[]);
    assert!(page.contains("was refused") && !page.contains("marzipan"));
}

#[test]
fn a_rule_that_is_off_leaves_the_findings_and_stays_in_the_audit() {
    let text = report(&sample(), &["--format", "markdown", "--off", "false-success,dropped-failure"]);
    assert!(text.starts_with("## No errors") && text.contains("dropped-failure is off"), "{text}");
    assert!(text.contains("Does every result reach the model? **No.**") && text.contains("See line 9."), "{text}");
}

#[test]
fn log_text_never_becomes_markup() {
    let text = "</style><img src=x> `` ![a](http://example.org) | @team\n\n# \"head\u{202E}\x1b[2J";
    let places = ["Use the staging CRM.", "owner_id is required", "example-large", "search_accounts", "crm-sync"];
    let log = sample_with(&places.map(|place| (place, text)));
    let [page, markdown] = FORMATS.map(|format| report(&log, &["--format", format]));
    assert!(page.contains("&lt;img src=x&gt;") && !page.contains("<img") && page.matches("</style>").count() == 1);
    for output in [&page, &markdown] {
        assert!(output.contains("⟨U+202E⟩␛") && !output.contains(['\u{202E}', '\x1b']));
    }
    for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => {
                panic!("{event:?}")
            }
            Event::Text(text) => assert!(!text.contains("@team") && !text.contains("example.org"), "{text}"),
            _ => {}
        }
    }
}

#[test]
fn what_is_private_is_redacted_even_where_a_finding_cuts_it() {
    // The padding puts the end of the finding's quotation inside the login, before the sign that shows what it is.
    let hidden = format!("{} https://deploy:zq9xw7zq9xw7zq9xw7@db.internal", "x".repeat(95));
    let log = sample_with(&[
        ("Use the staging CRM.", &hidden),
        ("owner_id is required", "bad PASSWORD=zq9hunter for zq9@example.org"),
        ("/home/dev", "/Users/marlowe"),
    ]);
    for format in FORMATS {
        let text = report(&log, &["--format", format]);
        assert!(!text.contains("zq9") && !text.contains("marlowe") && text.contains("[secret]"), "{text}");
        let text = report(&log, &["--format", format, "--no-redact"]);
        assert!(text.contains("deploy:zq9") && text.contains("/Users/marlowe") && text.contains("Nothing is redacted"));
    }
}

#[test]
fn a_long_session_keeps_its_evidence_and_says_what_is_left_out() {
    let mut log = sample();
    let mut parent = "0593b159".to_owned();
    for turn in 0..1_500 {
        let reply = json!({"role": "assistant", "content": [{"type": "text", "text": "word ".repeat(600)}], "stopReason": "stop"});
        for message in [json!({"role": "user", "content": format!("Question {turn}")}), reply] {
            let id = format!("{}{turn}", message["role"].as_str().unwrap());
            log += &format!("{}\n", json!({"type": "message", "id": id, "parentId": parent, "message": message}));
            parent = id;
        }
    }
    let page = report(&log, &[]);
    assert!(page.len() < 2 << 20, "{}", page.len());
    assert!(["This session is long", "stored beside it", "Question 1499"].iter().all(|part| page.contains(part)));
    assert_links_resolve(&page);
}

/// A pi log of one prompt and these records.
fn log_of(records: impl IntoIterator<Item = Value>) -> String {
    let prompt = json!({"type": "message", "message": {"role": "user", "content": "Go"}});
    let records = [prompt].into_iter().chain(records).enumerate().map(|(at, mut record)| {
        record["id"] = format!("r{at}").into();
        record["parentId"] = at.checked_sub(1).map(|parent| format!("r{parent}")).into();
        format!("{record}\n")
    });
    format!("{}\n{}", json!({"type": "session", "version": 3, "id": "s"}), records.collect::<String>())
}

fn answer(content: Value) -> Value {
    json!({"type": "message", "message": {"role": "assistant", "content": [content], "stopReason": "stop"}})
}

#[test]
fn a_cause_is_told_once_and_every_repeat_has_its_badge() {
    let memo = |text| json!({"type": "custom_message", "customType": "rules", "content": text, "display": false});
    let log = log_of(
        ["One", "Two", "Three"]
            .into_iter()
            .flat_map(|text| [memo(text), answer(json!({"type": "text", "text": "Yes"}))]),
    );
    let [page, markdown] = FORMATS.map(|format| report(&log, &["--format", format]));
    assert!(markdown.contains("**1 warning.**"), "{markdown}");
    assert!(markdown.contains("`×3 extension rules`, line 3, line 5, line 7"), "{markdown}");
    assert!(page.contains("×3 extension rules"));
    assert_eq!(page.matches("! hidden but sent").count(), 3);
}

#[test]
fn a_turn_ends_with_its_checks_which_are_redacted() {
    // The line cuts the command inside the login.
    let command = "pytest --db postgres://deploy:zq9xw7zq9xw7zq9xw7@db.internal";
    let call = answer(json!({"type": "toolCall", "id": "c", "name": "bash", "arguments": {"command": command}}));
    let output = json!([{"type": "text", "text": "1 failed, 8 passed in 0.1s"}]);
    let result =
        json!({"role": "toolResult", "toolCallId": "c", "toolName": "bash", "content": output, "isError": true});
    let log = log_of([call, json!({"type": "message", "message": result})]);
    for format in FORMATS {
        let text = report(&log, &["--format", format]);
        assert!(text.contains("tests: pytest") && text.contains("failed for 1 of 9 at line 4"), "{text}");
        assert!(!text.contains("zq9"), "{text}");
    }
}

#[test]
fn the_overview_comes_first_and_leads_through_its_lists_to_rows() {
    let log = std::fs::read_to_string(project("sample-sessions/pi-compaction.jsonl")).unwrap();
    let [page, markdown] = FORMATS.map(|format| report(&log, &["--format", format]));
    let ids = ["overview", "failures", "sources", "compactions", "reply", "turns", "tools", "session"];
    let starts = ids.map(|id| page.find(&format!(r#"<section id="{id}">"#)).unwrap_or_else(|| panic!("{id}")));
    assert!(starts.is_sorted(), "{starts:?}");
    for (id, bounds) in ids[1..].iter().zip(starts[1..].windows(2)) {
        assert!(page[bounds[0]..bounds[1]].contains(r##"href="#item-"##), "{id}");
        assert!(*id == "tools" || page[starts[0]..starts[1]].contains(&format!(r##"href="#{id}""##)), "{id}");
    }
    assert_links_resolve(&page);
    let headings = ["Overview", "Failures", "Sources", "Compactions", "Turns", "Tools"];
    assert!(headings.map(|heading| markdown.find(&format!("### {heading}")).unwrap()).is_sorted());
    assert!(markdown.contains("Gone: 1 prompt, 1 file read, 1 open failure."), "{markdown}");
}

#[test]
fn what_the_overview_cuts_or_shortens_is_redacted() {
    let login = "https://deploy:zq9xw7zq9xw7zq9xw7@db.internal";
    let cut_at = |chars: usize| format!("{} {login}", "x".repeat(chars - 24));
    let memo = json!({"type": "custom_message", "customType": cut_at(48), "content": "Hello", "display": false});
    let read = answer(json!({"type": "toolCall", "id": "c", "name": "read", "arguments": {"path": "/home/marlowe/a"}}));
    let result = json!({"role": "toolResult", "toolCallId": "c", "content": "text"});
    let reply = || answer(json!({"type": "text", "text": cut_at(120)}));
    let log = log_of([
        memo,
        read,
        json!({"type": "message", "message": result}),
        json!({"type": "message", "message": {"role": "user", "content": cut_at(120)}}),
        reply(),
        json!({"type": "compaction", "summary": "So far", "firstKeptEntryId": "r5"}),
        reply(),
    ]);
    for format in FORMATS {
        let text = report(&log, &["--format", format]);
        assert!(!text.contains("zq9") && !text.contains("marlowe"), "{text}");
        assert!(report(&log, &["--format", format, "--no-redact"]).contains("deploy:zq9xw7zq…"), "{format}");
    }
}

#[test]
fn where_the_screen_is_unknown_a_row_has_one_column_with_its_text() {
    let record = |uuid: &str, parent: Value, kind: &str, message: Value| json!({"type": kind, "uuid": uuid, "parentUuid": parent, "sessionId": "s", "entrypoint": "sdk-cli", "message": message});
    let mut error =
        record("b", "a".into(), "assistant", json!({"model": "<synthetic>", "content": "The quota is used up"}));
    error["isApiErrorMessage"] = true.into();
    let page = report(&format!("{}\n{error}\n", record("a", Value::Null, "user", json!({"content": "Go"}))), &[]);
    let transcript = &page[page.find(r#"<section id="session">"#).unwrap()..];
    assert!(transcript.contains("The quota is used up") && transcript.contains("never sent"), "{transcript}");
    assert!(!transcript.contains(r#"class="saw"#) && !transcript.contains("You saw"), "{transcript}");
}

#[test]
fn a_row_opens_on_its_content_and_keeps_its_header_folded() {
    let memo = json!({"type": "custom_message", "customType": "rules", "content": "<rules>\n---\nUse cents", "display": false});
    let page = report(&log_of([memo, answer(json!({"type": "text", "text": "Yes"}))]), &[]);
    assert!(page.contains("<summary>header</summary>&lt;rules&gt;\n---</details>Use cents"), "{page}");
}
