//! Each provider's blocks, read from files of requests and held to their findings.
//!
//! In a fixture, a file follows a line `## title -> findings`. Those are its errors and warnings, each with its cause.

use std::fmt::Write;

use crate::harness::testing::read;
use crate::rules::{Checker, Level, Levels};
use crate::session::{ItemId, Part, Role, Session, Status, trace};
use crate::text::brief::excerpt;

fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/fixtures/providers/{name}.txt", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Each file's title, findings and session.
fn files(fixture: &str) -> impl Iterator<Item = (&str, &str, Session)> {
    fixture.split("## ").skip(1).map(|file| {
        let (heading, lines) = file.split_once('\n').unwrap();
        let (title, findings) = heading.split_once(" -> ").unwrap();
        (title, findings, read(lines))
    })
}

fn open(name: &str, title: &str) -> Session {
    files(&fixture(name)).find(|(own, ..)| *own == title).unwrap().2
}

fn findings(session: &Session) -> String {
    let mut checker = Checker::new(Levels { least: Level::Warning, ..Levels::default() });
    checker.update(session);
    let mut found: Vec<String> = Vec::new();
    for finding in checker.findings(session) {
        let cause = finding.cause.map(|cause| format!("/{cause:?}").to_lowercase());
        found.push(finding.rule.name.to_owned() + &cause.unwrap_or_default());
    }
    found.sort();
    if found.is_empty() { "clean".into() } else { found.join(" ") }
}

fn describe(session: &Session, id: ItemId) -> String {
    let item = &session[id];
    let kind = if item.role == Role::Definition { "tool" } else { item.kind.into_str() };
    let text = if item.role == Role::Definition { String::new() } else { session.read(id, Part::Content) };
    let status = if item.status == Status::None { "" } else { item.status.into_str() };
    let delivery = format!("{:?}", session.delivery(id));
    let words = [&delivery, kind, session.name(id), status, &excerpt(&text.replace('\n', " | "), 90)];
    words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_kind_of_block_gives_its_items_and_its_findings() {
    let mut wrong = Vec::new();
    let mut outlines = Vec::new();
    for name in ["anthropic", "responses", "chat", "gemini", "interactions", "bedrock", "ollama", "unknown"] {
        let mut outline = String::new();
        for (title, expected, session) in files(&fixture(name)) {
            let found = findings(&session);
            wrong.extend((found != expected).then(|| format!("{name}: {title}: {found}")));
            let requests = session.threads().map(|(_, thread)| thread.last_request());
            writeln!(outline, "# {title}; requests {:?}", requests.collect::<Vec<_>>()).unwrap();
            session.ids().for_each(|id| writeln!(outline, "{}", describe(&session, id)).unwrap());
        }
        outlines.push((name, outline));
    }
    outlines.into_iter().for_each(|(name, outline)| insta::assert_snapshot!(name, outline));
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn every_provider_counts_cached_tokens_in_the_input_and_thinking_in_the_output() {
    for (name, title, expected) in [
        ("anthropic", "an MCP call works", (13, 4, 3, None)),
        ("responses", "code fails", (9, 4, 3, None)),
        ("chat", "LiteLLM that keeps no texts", (9, 4, 3, Some(0.25))),
        ("gemini", "code works", (9, 4, 3, None)),
        ("interactions", "hosted code fails", (9, 4, 3, None)),
        ("bedrock", "an invented tool", (9, 4, 3, None)),
        ("ollama", "a completion", (9, 0, 3, None)),
    ] {
        let usage = open(name, title).usage(None);
        assert_eq!((usage.input, usage.cached, usage.output, usage.cost), expected, "{name}");
    }
}

#[test]
fn a_text_is_not_sent_only_if_all_that_the_model_got_is_on_record() {
    for (name, title, text, sent) in [
        ("anthropic", "an MCP call works", "Seat 4", Some(true)),
        ("anthropic", "an MCP call works", "elsewhere", Some(false)),
        ("anthropic", "documents", "Adults pay", Some(true)),
        ("anthropic", "documents", "elsewhere", None),
        ("anthropic", "a search and a fetch", "elsewhere", None),
        ("anthropic", "a token resumes a cut block", "elsewhere", None),
        ("chat", "a search", "elsewhere", None),
        ("gemini", "a page is fetched", "elsewhere", None),
        ("responses", "a text file with no media type", "Adults pay", Some(true)),
        ("bedrock", "documents, guards and citations", "Adults pay", Some(true)),
        ("bedrock", "documents, guards and citations", "elsewhere", Some(false)),
        ("responses", "code runs, and its output is not included", "elsewhere", None),
        ("responses", "a stored prompt may hold the tool", "Ennor", Some(true)),
        ("unknown", "an unknown block before a failure excuses nothing", "Be quick", None),
        ("unknown", "an unknown block before a failure excuses nothing", "elsewhere", None),
    ] {
        assert_eq!(trace(&open(name, title), text, None).sent, sent, "{title}: {text}");
    }
}

#[test]
fn what_a_provider_clears_leaves_with_the_request_that_it_was_cleared_from() {
    for (name, title, text, request) in [
        ("anthropic", "a context edit clears arguments, in a response of its own", "Ennor", 3),
        ("anthropic", "a context edit clears arguments, in a response of its own", "14:10", 3),
        ("responses", "reasoning is withheld", "Think of tides", 2),
    ] {
        let session = open(name, title);
        let item = session.ids().find(|&id| session.read(id, Part::Content).contains(text)).unwrap();
        assert_eq!(
            session.timeline().exits(session[item].thread, item).map(|exit| exit.request).collect::<Vec<_>>(),
            [request],
            "{text}"
        );
    }
}
