//! Server logs as real loggers write them, each held against a small file of requests.

use std::io::Write;

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::engine::{self, Inputs};
use crate::harness::Target;
use crate::rules::{Checker, Levels};
use crate::session::{Gate, Kind, Marks, Part, Session, Status};

/// A conversation whose first reply, at 10:00:00, calls `create_order` for each customer. The talk goes on at `end`.
fn conversation(id: &str, customers: &[&str], end: &str) -> String {
    let tool = |name| json!({"type": "function", "function": {"name": name}});
    let call = |customer: &&str| {
        let function = json!({"name": "create_order", "arguments": json!({"customer": customer}).to_string()});
        json!({"id": format!("call_{customer}7"), "type": "function", "function": function})
    };
    let result =
        |customer: &&str| json!({"role": "tool", "tool_call_id": call(customer)["id"], "content": "Submitted"});
    let asked = json!({"role": "assistant", "tool_calls": customers.iter().map(call).collect::<Vec<_>>()});
    let line = |time: &str, messages: &[Value], reply: &Value| {
        let request = json!({"messages": messages, "tools": [tool("create_order"), tool("send_invoice")]});
        let response = json!({"choices": [{"message": reply}]});
        let time = format!("2026-05-04T{time}.100Z");
        format!("{}\n", json!({"timestamp": time, "conversation_id": id, "request": request, "response": response}))
    };
    let mut messages = vec![json!({"role": "user", "content": "Order"}), asked.clone()];
    messages.extend(customers.iter().map(result));
    line("10:00:00", &messages[..1], &asked) + &line(end, &messages, &json!({"role": "assistant", "content": "Done"}))
}

fn join_with(requests: &str, server: &str) -> Session {
    let files = [requests, server].map(|text| {
        let mut file = NamedTempFile::new().unwrap();
        file.write_all(text.as_bytes()).unwrap();
        file
    });
    engine::load(&Inputs { log: Target::file(files[0].path()), wire: None, app_log: Some(files[1].path().into()) })
        .unwrap()
}

fn join(server: &str) -> Session {
    join_with(&conversation("c-1", &["Maple"], "10:00:04"), server)
}

/// The ids of the calls that the log says have failed.
fn failed(session: &Session) -> Vec<String> {
    let lines = session.ids().filter(|&id| session[id].is(Marks::SERVER_LOG) && session[id].status == Status::Failed);
    lines.map(|id| session.read(session.call_of(id).unwrap(), Part::CallId)).collect()
}

fn caveat(session: &Session) -> &str {
    session.about.caveats.iter().find(|caveat| caveat.starts_with("The server's log")).unwrap()
}

/// Runs every log of a fixture, where each follows a line `## title`, and returns the titles of those that fail the test.
fn failing(fixture: &str, test: impl Fn(&Session) -> bool) -> Vec<&str> {
    let logs = fixture.split("## ").skip(1).map(|log| log.split_once('\n').unwrap());
    logs.filter(|(_, log)| !test(&join(&log.replace('␛', "\x1b")))).map(|(title, _)| title).collect()
}

#[test]
fn a_failure_is_read_from_every_logger() {
    let fixture = include_str!("../../../tests/fixtures/server-logs/failures.txt");
    assert_eq!(failing(fixture, |session| failed(session) == ["call_Maple7"]), [""; 0]);
}

#[test]
fn look_alikes_join_and_are_no_failure() {
    let fixture = include_str!("../../../tests/fixtures/server-logs/look-alikes.txt");
    let is_quiet = |session: &Session| failed(session).is_empty() && session.about.server_lines.unwrap().joined > 0;
    assert_eq!(failing(fixture, is_quiet), [""; 0]);
}

#[test]
fn another_users_failure_accuses_no_call() {
    let fixture = include_str!("../../../tests/fixtures/server-logs/others.txt");
    assert_eq!(failing(fixture, |session| failed(session).is_empty()), [""; 0]);
}

#[test]
fn the_caveat_counts_the_lines_and_gives_the_reasons() {
    let session = join(
        "2026-05-04 19:00:01,000 INFO tool ok tool=create_order\n2026-05-04 19:00:02,000 ERROR boom tool=create_order\n\
        2026-05-04 19:00:02,000 ERROR boom call_id=call_Other9\n2026-05-04 19:00:03,000 INFO idle\n",
    );
    assert_eq!(
        caveat(&session),
        "The server's log: 1 of 4 lines joined a call. Of other conversations: 1 line. Ambiguous, and so not joined: \
        1 line. Log each call's id to settle those. Its times name no zone, and fit the calls as UTC+09:00."
    );
    assert!(caveat(&join("INFO idle\n")).contains("no line joined a call (0 of 1 line)"));
}

#[test]
fn two_zones_that_fit_are_not_guessed_between_unless_an_id_decides() {
    let log = "2026-05-04 10:00:02,000 INFO tool ok tool=create_order\n2026-05-04 19:00:02,000 ERROR boom tool=create_order\n";
    let session = join(log);
    assert!(failed(&session).is_empty() && caveat(&session).contains("do not settle it"));
    assert_eq!(failed(&join(&format!("{log}2026-05-04 19:00:01,000 INFO executing call_id=call_Maple7\n"))).len(), 1);
}

#[test]
fn of_zones_that_fit_many_records_the_one_that_fits_all_is_taken() {
    let hours = 10..14;
    let talk = |hour: u32| {
        let lines = conversation(&format!("c-{hour}"), &[&format!("At{hour}")], "10:00:04");
        lines.replace("T10:", &format!("T{hour}:"))
    };
    let log: String =
        hours.clone().map(|hour| format!("2026-05-04 {}:00:02,000 ERROR boom tool=create_order\n", hour + 2)).collect();
    let session = join_with(&hours.map(talk).collect::<String>(), &log);
    assert!(failed(&session).len() == 4 && caveat(&session).contains("UTC+02:00"));
}

#[test]
fn a_zone_that_fits_one_of_many_records_may_be_chance() {
    let others =
        (0..100).map(|at| format!("2026-05-04 12:{:02}:{:02},000 ERROR boom tool=create_order\n", 1 + at / 4, at % 4));
    let session = join(&(others.collect::<String>() + "2026-05-04 19:00:02,000 ERROR boom tool=create_order\n"));
    assert!(failed(&session).is_empty() && caveat(&session).contains("do not settle it"));
}

#[test]
fn calls_under_way_together_are_told_apart_or_left_alone() {
    let parallel = conversation("c-1", &["Maple", "Birch"], "10:00:04");
    let two_users = conversation("c-1", &["Maple"], "10:00:04") + &conversation("c-2", &["Birch"], "10:00:05");
    let one_by_one = "INFO executing tool=create_order\nINFO ok tool=create_order\nINFO executing tool=create_order\n";
    for (requests, lines, is_settled) in [
        (&parallel, "ERROR boom tool=create_order\n", false),
        (&parallel, "INFO ok tool=create_order\nERROR boom tool=create_order\n", false),
        (&parallel, "ERROR no owner for Birch tool=create_order\n", true),
        (&parallel, &format!("{one_by_one}ERROR boom tool=create_order\n"), true),
        (&two_users, "ERROR boom tool=create_order\n", false),
        (&two_users, "ERROR boom tool=create_order conversation_id=c-2\n", true),
        (&two_users, "ERROR [c-2] tool failed\n", true),
    ] {
        for time in ["2026-05-04T10:00:02.000Z ", ""] {
            let log: String = lines.lines().map(|line| format!("{time}{line}\n")).collect();
            let session = join_with(requests, &log);
            assert_eq!(failed(&session), ["call_Birch7"][..usize::from(is_settled)], "{log}");
            assert_eq!(caveat(&session).contains("Ambiguous"), !is_settled, "{log}");
        }
    }
}

#[test]
fn a_result_that_repeats_the_servers_error_told_the_model_even_if_it_is_trimmed_later() {
    let told =
        conversation("c-1", &["Maple Leaf Cafe"], "10:00:04").replace("Submitted", "Maple Leaf Cafe has no owner yet");
    let trimmed = json!({"conversation_id": "c-1", "request": {"messages": [{"role": "user", "content": "Well?"}]}});
    for (error, is_dropped) in [("has no owner yet", false), ("Maple Leaf Cafe", true)] {
        let line = format!("2026-05-04T10:00:02.000Z ERROR tool=create_order cause=\"{error}\"\n");
        let session = join_with(&format!("{told}{trimmed}\n"), &line);
        let mut checker = Checker::new(Levels::default());
        checker.update(&session);
        let findings = checker.findings(&session);
        assert_eq!(findings.iter().any(|finding| finding.rule.name == "dropped-failure"), is_dropped, "{error}");
    }
}

#[test]
fn the_gate_is_read_from_words_and_fields() {
    for (line, gate) in [
        ("INFO approved by user", Gate::Approved),
        ("INFO gate approved=true", Gate::Approved),
        ("INFO auto-approved", Gate::Ungated),
        ("WARN unknown tool, running without approval", Gate::Ungated),
        ("INFO executing", Gate::Ungated),
        ("INFO waiting for approval", Gate::Unknown),
    ] {
        let session = join(&format!("{line} tool=create_order\n"));
        let call = session.ids().find(|&id| session[id].kind == Kind::ToolCall).unwrap();
        assert_eq!((session[call].gate(), failed(&session).len()), (gate, 0), "{line}");
    }
}

#[test]
fn an_exported_record_keeps_its_line_and_shows_its_message() {
    let session = join(
        "[\n  {\n    \"message\": \"up\"\n  },\n  {\n    \"message\": \"boom\",\n    \"error\": \"no owner\"\n  }\n]\n",
    );
    let lines = session.ids().filter(|&id| session[id].is(Marks::SERVER_LOG));
    let lines: Vec<_> = lines.map(|id| (session[id].line().unwrap(), session.read(id, Part::Content))).collect();
    assert_eq!(lines, [(2, "up".into()), (5, "boom: no owner".into())]);
}
