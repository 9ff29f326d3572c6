//! Joins small pi logs, written here message by message, with requests that differ from them.

use std::io::Write;

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::{Join, Outcome, ServerLog, Wire};
use crate::harness::testing::{context, find, outline};
use crate::harness::{Feed, Log, Step, Target};
use crate::session::{Delivery, Evidence, Kind, Marks, Part, Session, Status, ThreadId, trace};

fn time(second: usize) -> String {
    format!("2026-03-02T10:{:02}:{:02}Z", second / 60, second % 60)
}

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

fn said(text: &str) -> Value {
    json!({"role": "assistant", "content": [{"type": "text", "text": text}]})
}

/// The log's entries, a second apart.
fn log(messages: &[Value]) -> Vec<Value> {
    let entry = |(at, message): (usize, _)| {
        let parent = at.checked_sub(1).map(|parent| format!("e{parent}"));
        json!({"type": "message", "id": format!("e{at}"), "parentId": parent, "timestamp": time(at), "message": message})
    };
    let header = json!({"type": "session", "version": 3, "id": "s", "cwd": "/"});
    [header].into_iter().chain(messages.iter().enumerate().map(entry)).collect()
}

fn exchange(second: usize, messages: &[Value], reply: &Value) -> Value {
    let request = json!({"system": "Be brief.", "tools": [{"name": "bash"}], "messages": messages});
    json!({"timestamp": time(second), "request": request, "response": reply})
}

/// A log in which `bash` runs once with this result, and the call as the wire has it.
fn with_result(text: &str, failed: bool) -> (Vec<Value>, Value) {
    let call = json!({"role": "assistant", "content": [{"type": "toolCall", "id": "call_1", "name": "bash", "arguments": {"a": 1, "b": 2}}]});
    let result = json!({"role": "toolResult", "toolCallId": "call_1", "content": [{"type": "text", "text": text}], "isError": failed});
    let sent = json!({"role": "assistant", "content": [{"type": "tool_use", "id": "call_1", "name": "bash", "input": {"b": 2, "a": 1}}]});
    (log(&[user("Go"), call, result, said("Done")]), sent)
}

fn result(text: &str) -> Value {
    json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "call_1", "content": text}]})
}

/// A log, a file of requests and a server's log that grow, and their join.
struct Fixture {
    files: [NamedTempFile; 3],
    log: Log,
    wire: Wire,
    server: ServerLog,
    logged: Session,
    join: Join,
    joined: Session,
    follow: bool,
}

impl Fixture {
    fn new(follow: bool) -> Self {
        let files = [(); 3].map(|()| NamedTempFile::new().unwrap());
        let mut logged = Session::default();
        let mut wire = Wire::default();
        let log = Log::open(&Target::file(files[0].path()), &mut logged, follow).unwrap();
        wire.name(files[1].path(), &mut logged.store, follow).unwrap();
        let server = ServerLog::open(files[2].path(), &mut logged.store, true).unwrap();
        let mut joined = Session::default();
        std::mem::swap(&mut logged.store, &mut joined.store);
        Self { files, log, wire, server, logged, join: Join::default(), joined, follow }
    }

    fn grow(&mut self, log: &[Value], wire: &[Value], server: &str) -> Outcome {
        for (file, lines) in self.files.iter_mut().zip([log, wire]) {
            lines.iter().for_each(|line| writeln!(file, "{line}").unwrap());
        }
        write!(self.files[2], "{server}").unwrap();
        std::mem::swap(&mut self.logged.store, &mut self.joined.store);
        while self.log.advance(&mut self.logged, self.follow).unwrap() == Step::More {}
        std::mem::swap(&mut self.logged.store, &mut self.joined.store);
        while self.wire.advance(&mut self.joined.store, self.follow).unwrap() == Step::More {}
        while self.server.advance(self.follow).unwrap() == Step::More {}
        let mut step =
            || self.join.advance(&self.logged, &self.wire, Some(&self.server), &mut self.joined, self.follow);
        std::iter::repeat_with(&mut step).find(|&outcome| outcome != Outcome::More).unwrap()
    }
}

fn join(log: &[Value], wire: &[Value], server: &str) -> Session {
    let mut bench = Fixture::new(false);
    bench.grow(log, wire, server);
    bench.joined
}

#[test]
fn the_wire_decides_what_was_dropped_added_and_changed() {
    let log = log(&[user("Private note"), said("Noted"), user("The key is 1234 for now"), said("Fine")]);
    let second = [user("Be upbeat"), said("Noted"), user("The key is [removed] for now")];
    let session = join(&log, &[exchange(0, &second[..1], &said("Noted")), exchange(2, &second, &said("Fine"))], "");
    assert_eq!(
        context(&session, 2),
        ["Be brief.", r#"{"name":"bash"}"#, "Be upbeat", "Noted", "The key is [removed] for now"]
    );
    let [dropped, added, changed, reply] = ["Private", "upbeat", "1234", "Noted"].map(|text| find(&session, text));
    assert_eq!((session.delivery(dropped), session.evidence(dropped)), (Delivery::Never, Some(Evidence::Wire)));
    assert!(session[added].kind == Kind::Injection && session[added].is(Marks::CAPTURED) && added < reply);
    assert!(session[changed].is(Marks::REWRITTEN));
    let [secret, absent] = ["1234", "in no input"].map(|text| trace(&session, text, None));
    assert_eq!((secret.stored, secret.sent, absent.sent), (true, Some(false), Some(false)));
}

#[test]
fn joined_texts_spacing_and_key_order_are_no_differences() {
    let (log, call) = with_result("a\nb\n", false);
    let session = join(
        &log,
        &[
            exchange(0, &[user("Go\n")], &call),
            exchange(2, &[user("Go\n"), call.clone(), result("a\nb")], &said("Done")),
        ],
        "",
    );
    assert!(
        session.ids().all(|id| session[id].kind == Kind::System || !session[id].is(Marks::CAPTURED | Marks::REWRITTEN))
    );
    let session = join(
        &self::log(&[user("One"), user("Two"), said("Both")]),
        &[exchange(1, &[user("One\n\nTwo\nThree")], &said("Both"))],
        "",
    );
    assert_eq!(context(&session, 1)[2..], ["One", "Two", "Three"]);
}

#[test]
fn a_result_that_lost_its_flag_and_later_its_text_has_a_stand_in() {
    let (mut log, call) = with_result("Batch 7", true);
    log.extend(self::log(&[(); 6].map(|()| said("Still"))).split_off(6).into_iter().map(|mut entry| {
        entry["parentId"] = "e3".into();
        entry
    }));
    let history = |text| vec![user("Go"), call.clone(), result(text), said("Done")];
    let wire = [
        exchange(0, &[user("Go")], &call),
        exchange(2, &history("Batch 7")[..3], &said("Done")),
        exchange(4, &history("[pruned]"), &said("Still")),
    ];
    let session = join(&log, &wire, "");
    let original = find(&session, "Batch 7");
    let stand_in = find(&session, "[pruned]");
    assert_eq!(session.first_request(original).unwrap().carries_flag, Some(false));
    assert_eq!((session.original_of(stand_in), session.delivery(stand_in)), (Some(original), Delivery::Sent(3)));
    assert_eq!(context(&session, 3)[4..], ["[pruned]", "Done"]);
}

#[test]
fn a_result_that_only_the_capture_has_answers_the_logs_call() {
    let (mut log, call) = with_result("", false);
    log.remove(3);
    log[3]["parentId"] = "e1".into();
    let history = [user("Go"), call.clone(), result("Batch 7")];
    let session = join(&log, &[exchange(0, &history[..1], &call), exchange(2, &history, &said("Done"))], "");
    let call = session.ids().find(|&id| session[id].kind == Kind::ToolCall).unwrap();
    assert_eq!(session.result_of(call), Some(find(&session, "Batch 7")));
    let result = session[find(&session, "Batch 7")];
    assert!(result.status == Status::None && !result.is(Marks::SYNTHETIC | Marks::ERROR_FLAG));
}

#[test]
fn what_the_provider_cleared_was_not_rewritten_on_the_way() {
    let (log, call) = with_result("Batch 7", false);
    let history = [user("Go"), call.clone(), result("Batch 7")];
    let mut cleared = exchange(3, &history, &said("Done"));
    cleared["response"]["context_management"] = json!({"applied_edits": [{"cleared_tool_uses": 1}]});
    let session = join(&log, &[exchange(0, &history[..1], &call), cleared], "");
    let result = find(&session, "Batch 7");
    assert_eq!(session.read(result, Part::Model), "[cleared by the provider]");
    assert!(!session[result].is(Marks::REWRITTEN));
}

#[test]
fn unlogged_requests_count_and_side_requests_do_not() {
    let log = log(&[user("Hi"), said("Hello"), user("Again"), said("Sure")]);
    let title =
        json!({"timestamp": time(0), "request": {"messages": [user("Name this talk")]}, "response": said("Title")});
    let again = [user("Hi"), said("Hello"), user("Again")];
    let mut refused = exchange(2, &again, &json!({"error": {"message": "Overloaded"}}));
    refused["status"] = 529.into();
    let session =
        join(&log, &[title, exchange(0, &again[..1], &said("Hello")), refused, exchange(3, &again, &said("Sure"))], "");
    assert_eq!(trace(&session, "Again", None).requests, [(ThreadId::MAIN, vec![2, 3])]);
    assert_eq!(session[find(&session, "Sure")].request(), Some(3));
    assert_eq!(trace(&session, "Name this", None).sent, Some(false));
}

#[test]
fn requests_from_before_a_capture_began_go_by_the_log() {
    let messages = [user("Hi"), said("Hello"), user("Again"), said("Sure")];
    let session = join(&log(&messages), &[exchange(2, &messages[..3], &said("Sure"))], "");
    let evidence: Vec<_> = session[ThreadId::MAIN].requests().iter().map(|request| request.evidence).collect();
    assert_eq!((evidence, session.about.fully_captured), (vec![Evidence::Log, Evidence::Wire], false));
    assert_eq!(context(&session, 2)[2..], ["Hi", "Hello", "Again"]);
}

#[test]
fn a_gap_in_a_capture_leaves_open_what_was_sent() {
    let log = log(&[user("Hi"), said("Hello")]);
    let capture = [
        json!({"type": "capture", "version": 1, "notes": ["codex-http"]}),
        json!({"type": "request", "id": 1, "time": time(0), "body": {"tools": [{"name": "bash"}], "messages": [user("Hi")]}}),
        json!({"type": "response", "request": 1, "end": "complete", "body": said("Hello")}),
        json!({"type": "gap", "requests": 1}),
    ];
    let whole = join(&log, &capture[..3], "");
    assert_eq!(trace(&whole, "in no input", None).sent, Some(false));
    assert!(whole.about.caveats.contains(crate::api::Note::CodexHttp.text()));
    let broken = join(&log, &capture, "");
    assert_eq!(trace(&broken, "in no input", None).sent, None);
    assert!(broken.about.caveats.iter().any(|caveat| caveat.contains("gap")));
}

#[test]
fn following_gives_the_same_session_as_one_reading() {
    let (log, call) = with_result("Accepted", false);
    let wire = [
        exchange(0, &[user("Go")], &call),
        exchange(2, &[user("Go"), call.clone(), result("Other"), user("Hurry")], &said("Done")),
    ];
    let server = format!("{} WARN tool failed tool=bash status=500\n", time(1));
    let mut bench = Fixture::new(true);
    // The log's last reply comes before its capture, and waits for it.
    for (log, wire, server) in [
        (&log[..2], &wire[..0], ""),
        (&log[2..3], &wire[..1], ""),
        (&log[3..], &wire[..0], &server),
        (&log[..0], &wire[1..], ""),
    ] {
        assert_eq!(bench.grow(log, wire, server), Outcome::CaughtUp);
    }
    assert_eq!(outline(&bench.joined), outline(&join(&log, &wire, &server)));
}

#[test]
fn a_server_line_joins_by_id_or_by_name_and_time_in_any_zone() {
    let (log, _) = with_result("Accepted", false);
    for (line, joins) in [
        (r#"{"level":"error","msg":"It broke","tool_call_id":"call_1"}"#, true),
        ("2026-03-02T10:00:01.500Z WARN tool bash failed: It broke", true),
        ("2026-03-02 19:00:01,500 ERROR It broke tool=bash", true),
        ("2026-03-02T10:00:01.500Z ERROR It broke tool=bash call_id=call_2", false),
        ("2026-03-02T09:00:00.000Z ERROR It broke tool=bash", false),
        ("2026-03-02T10:00:01.500Z ERROR It broke", false),
    ] {
        let session = join(&log, &[], &format!("{line}\n    at main\n"));
        let [entry, frame] = ["It broke", "at main"].map(|text| find(&session, text));
        assert_eq!(
            (session.call_of(entry).is_some(), session[entry].status == Status::Failed, session.call_of(frame)),
            (joins, joins, session.call_of(entry)),
            "{line}"
        );
        assert_eq!(session.read(find(&session, "It broke"), Part::Raw), line);
    }
}

#[test]
fn a_record_that_grows_while_it_is_followed_is_read_anew() {
    let mut bench = Fixture::new(true);
    let opening = format!("{} ERROR It broke\n", time(1));
    assert_eq!(bench.grow(&with_result("Accepted", false).0, &[], &opening), Outcome::CaughtUp);
    assert_eq!(bench.grow(&[], &[], "INFO idle\nERROR Again\n"), Outcome::CaughtUp);
    assert_eq!(bench.grow(&[], &[], "    tool: \"bash\"\n"), Outcome::Outdated);
}

#[test]
fn a_failure_that_the_server_put_right_is_withdrawn() {
    let session = join(&with_result("Saved", false).0, &[], "ERROR It broke tool=bash\nINFO tool ok tool=bash\n");
    assert_eq!(session[find(&session, "It broke")].status, Status::None);
}

#[test]
fn a_first_message_that_keeps_changing_moves_no_other() {
    let talk = [user("Hi"), said("Hello"), user("Again"), said("Sure"), user("More"), said("Done")];
    let request = |at: usize| {
        let messages = [&[user(&format!("The time is {at}"))], &talk[..=at]].concat();
        exchange(at, &messages, &talk[at + 1])
    };
    let session = join(&log(&talk), &[0, 2, 4].map(request), "");
    assert_eq!(context(&session, 3)[2..4], ["The time is 4", "Hi"]);
    let stays: Vec<_> = session.timeline().requests(ThreadId::MAIN, find(&session, "Hi")).collect();
    assert_eq!((stays.len(), stays[0].clone()), (1, 1..4));
}
