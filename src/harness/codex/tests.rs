//! Rollouts written for the purpose.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::cut::Budget;
use super::files::is_session;
use crate::harness::testing::{context, find, follow, outline, read, read_file};
use crate::harness::{Feed, Log, Step, Target};
use crate::session::{
    Answer, Caller, Cut, Delivery, ItemId, Kind, Marks, Part, Screen, Session, Status, ThreadId, trace,
};
use crate::text::json::Document;

const PAGINATED: &str = include_str!("../../../tests/fixtures/codex/paginated.jsonl");
const LEGACY: &str = include_str!("../../../tests/fixtures/codex/legacy.jsonl");
const BARE: &str = include_str!("../../../tests/fixtures/codex/bare.jsonl");
const STREAM: &str = include_str!("../../../tests/fixtures/codex/stream.jsonl");

/// UUIDs of version 7, oldest first.
const IDS: [&str; 3] = [
    "01a1a11c-5e40-7c52-9d0e-3b7f41c8a2d6",
    "01a1a11c-6e40-7c52-9d0e-3b7f41c8a2d7",
    "01a1a11c-7e40-7c52-9d0e-3b7f41c8a2d8",
];

fn holders(session: &Session, text: &str) -> Vec<ItemId> {
    trace(session, text, None).hits.iter().map(|hit| hit.item).collect()
}

fn subject(session: &Session, result: ItemId) -> String {
    session.read(session.call_of(result).unwrap(), Part::Subject)
}

fn last_context(session: &Session) -> Vec<String> {
    context(session, session[ThreadId::MAIN].last_request())
}

fn item(payload: Value) -> Value {
    json!({"type": "response_item", "payload": payload})
}

fn event(item: Value) -> Value {
    json!({"type": "event_msg", "payload": {"type": "item_completed", "item": item}})
}

fn header(mut payload: Value) -> Value {
    payload["history_mode"] = "paginated".into();
    json!({"type": "session_meta", "payload": payload})
}

/// Four records: a prompt and its answer, each on both tracks.
fn turn(prompt: &str) -> Vec<Value> {
    let content = |text: &str| json!([{"type": "text", "text": text}]);
    let answer = content(&prompt.to_uppercase());
    vec![
        item(json!({"type": "message", "role": "user", "content": content(prompt)})),
        event(json!({"type": "UserMessage", "content": content(prompt)})),
        event(json!({"type": "AgentMessage", "content": answer})),
        item(json!({"type": "message", "role": "assistant", "content": answer})),
    ]
}

fn lines(first: usize, records: Vec<Value>) -> String {
    let numbered = records.into_iter().zip(first..).map(|(mut record, ordinal)| {
        record["ordinal"] = ordinal.into();
        format!("{record}\n")
    });
    numbered.collect()
}

fn save(home: &Path, folder: &str, name: &str, log: impl AsRef<[u8]>) -> PathBuf {
    fs::create_dir_all(home.join(folder)).unwrap();
    let path = home.join(folder).join(format!("rollout-2026-11-03T14-00-00-{name}"));
    fs::write(&path, log).unwrap();
    path
}

/// The folder of the day on which the ids were made.
fn day() -> String {
    let born = jiff::Timestamp::from_millisecond(super::files::creation_time(IDS[0]).unwrap()).unwrap();
    born.strftime("sessions/%Y/%m/%d").to_string()
}

fn script(id: &str, name: &str, source: &str) -> Value {
    item(json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": source}))
}

fn printed(id: &str, outcome: &str, text: &str) -> Value {
    let output =
        [format!("Script {outcome}\nWall time 1.0 seconds\nOutput:\n"), text.into()].map(|text| json!({"text": text}));
    item(json!({"type": "custom_tool_call_output", "call_id": id, "output": output}))
}

fn step(output: &str, code: i32) -> Value {
    event(json!({"type": "CommandExecution", "id": "exec-1", "command": ["make"], "process_id": "812",
        "aggregated_output": output, "exit_code": code}))
}

#[test]
fn the_two_tracks_are_one_item() {
    let session = read(PAGINATED);
    assert_eq!(session.unknown(), 0);
    for (text, kind, screen) in [
        ("Clean up", Kind::Prompt, Screen::Shown),
        ("Tests come first.", Kind::Thinking, Screen::Collapsed),
        ("2 specs are red", Kind::ToolResult, Screen::Collapsed),
        ("Nothing is shipped yet.", Kind::Reply, Screen::Shown),
        ("disk is full", Kind::Injection, Screen::Shown),
        ("Quote prices in euros.", Kind::Injection, Screen::Hidden),
    ] {
        let [id] = holders(&session, text)[..] else { panic!("{text} is not in one item") };
        assert_eq!(
            (session[id].kind, session[id].screen, session.delivery(id).sent()),
            (kind, screen, Some(true)),
            "{text}"
        );
    }
    let result = find(&session, "2 specs are red");
    assert_eq!((session[result].status, session.exit_code(result)), (Status::Failed, Some(2)));
    assert_eq!(subject(&session, result), "make test");
    assert_eq!(session.read(find(&session, "euros"), Part::Subject), "shop");
}

#[test]
fn what_the_model_missed_is_unsent() {
    let session = read(PAGINATED);
    for text in ["unused import", "the middle row", "mail is down", "quota is used up"] {
        let found = trace(&session, text, None);
        assert!(found.stored && found.screen.is_seen() && found.sent == Some(false), "{text}");
    }
    assert!(session[find(&session, "unused import")].is(Marks::REWRITTEN));
    assert!(session[find(&session, "the middle row")].is_cut());
    assert!(session[find(&session, "mail is down")].caller == Caller::Script);
    let flagged = find(&session, "Price is pending");
    assert!(session[flagged].is(Marks::ERROR_FLAG));
    assert_eq!(session.first_request(flagged).unwrap().carries_flag, Some(false));
}

#[test]
fn a_poll_takes_over_the_outcome() {
    let session = read(PAGINATED);
    let [end, poll] = holders(&session, "no space left")[..] else { panic!() };
    assert_eq!((session[end].status, session[poll].status), (Status::None, Status::Failed));
    assert_eq!(subject(&session, poll), "make image");
    let unpolled: Vec<&str> = PAGINATED.lines().filter(|line| !line.contains(r#""c6""#)).collect();
    let session = read(&unpolled.join("\n"));
    let end = find(&session, "no space left");
    assert_eq!((session[end].status, session.delivery(end)), (Status::Failed, Delivery::Never));
}

#[test]
fn a_rejected_request_counts_and_holds_the_stock_output() {
    let session = read(PAGINATED);
    let requests = session[ThreadId::MAIN].requests();
    assert_eq!((requests.len(), requests[9].answer, requests[0].usage.input), (11, Answer::Failed, 9240));
    assert!(context(&session, 10).ends_with(&["aborted".into(), "Still there?".into()]));
}

#[test]
fn a_compaction_keeps_its_survivors_as_the_same_items() {
    let session = read(PAGINATED);
    let tail = ["Ship the release", "So far: A release is under way.", "Go on"].map(String::from);
    assert!(last_context(&session).ends_with(&tail));
    assert_eq!(holders(&session, "Ship the release").len(), 1);
    assert_eq!(trace(&session, "2 specs are red", None).requests[0].1.last(), Some(&10));
}

#[test]
fn a_legacy_rollout_is_told_by_its_events() {
    let session = read(LEGACY);
    assert_eq!(session[find(&session, "nobody typed")].kind, Kind::Injection);
    assert_eq!(session[find(&session, "<skill> is a tag")].kind, Kind::Prompt);
    assert_eq!(session.exit_code(find(&session, "no rule for all")), Some(2));
    assert!(context(&session, 4).ends_with(&["It has no rule.".into(), "<skill> is a tag".into()]));
    assert_eq!(session[ThreadId::MAIN].last_request(), 5, "the summary answers a side request");
    assert_eq!(last_context(&session)[2..], ["Fix the build", "<skill> is a tag", "So far: We talked.", "Thanks"]);
}

#[test]
fn the_oldest_rollouts_have_no_envelope() {
    let session = read(BARE);
    let result = find(&session, "FAIL cart");
    assert_eq!((session.unknown(), session.about.cwd.as_deref()), (0, Some("/home/dev/storefront")));
    assert_eq!((session.read(result, Part::Content).as_str(), session.exit_code(result)), ("FAIL cart\n", Some(1)));
    assert_eq!(subject(&session, result), r#"go test "./...""#);
}

#[test]
fn a_stream_cannot_tell_what_was_sent() {
    let session = read(STREAM);
    let result = find(&session, "1 failed");
    assert_eq!((session[result].status, session.delivery(result)), (Status::Failed, Delivery::Unknown));
    assert_eq!(subject(&session, result), "make test");
    assert_eq!((session.about.harness, session.about.caveats.len()), ("codex", 1));
}

#[test]
fn any_chunking_gives_the_same_session() {
    for (log, size) in [PAGINATED, LEGACY, BARE, STREAM].into_iter().zip([211, 97, 13, 1]) {
        assert_eq!(outline(&follow(log.as_bytes().chunks(size), |_| {})), outline(&read(log)));
    }
}

#[test]
fn a_damaged_output_is_not_a_missing_one() {
    let damaged = LEGACY.replace(r#"{"type":"function_call_output""#, r#"{"type:"function_call_output""#);
    let session = read(&damaged);
    assert!(session.unknown() > 0 && session.ids().all(|id| session[id].status != Status::Missing));
}

#[test]
fn the_texts_of_a_list_share_the_limit() {
    let list = Document::parse(r#"[{"text":"12345"},{"text":"aéb-------cd"},{"text":"x"},{"text":"y"}]"#).unwrap();
    let sent = Budget::Tokens(3).apply(list.root()).unwrap().read(&Default::default());
    assert_eq!(sent, "12345\na…3 tokens truncated…cd\n[omitted 2 text items ...]");
    assert!(Budget::Tokens(8).apply(list.root()).is_none());
}

#[test]
fn a_failed_step_moves_to_the_script_that_collects_it() {
    for (outcome, name, source) in [("running with cell ID 1", "wait", ""), ("completed", "exec", "write_stdin(812)")] {
        let first = vec![script("a", "exec", "start"), printed("a", outcome, ""), step("broke", 2)];
        let session =
            read(&lines(0, [first, vec![script("b", name, source), printed("b", "completed", "2")]].concat()));
        let statuses: Vec<Status> = holders(&session, "broke").into_iter().map(|id| session[id].status).collect();
        assert_eq!(statuses, [Status::Running, Status::Failed]);
    }
}

#[test]
fn a_script_that_prints_one_end_cuts_silently() {
    let output = format!("the very start\n{}the very end\n", "row\n".repeat(100));
    for (text, is_cut) in [(&output[..30], true), (&output[400..], true), (&output[..], false), ("done", false)] {
        let session = read(&lines(0, vec![script("a", "exec", ""), step(&output, 0), printed("a", "completed", text)]));
        assert_eq!(session[find(&session, "Script completed")].cut == Cut::Silent, is_cut, "{text}");
    }
}

#[test]
fn a_scripts_error_tells_an_unknown_tool_from_a_hook() {
    let failing = |error: &str| {
        let output = printed("a", "failed", &format!("Script error:\n{error}"));
        read(&lines(0, vec![script("a", "exec", ""), step("fine", 0), output]))
    };
    let session = failing("TypeError: tools.fly is not a function\n    at main:1");
    let step = find(&session, "TypeError");
    assert_eq!((session.name(step), session[step].status), ("fly", Status::NoSuchTool));
    assert_eq!(trace(&session, "TypeError", None).screen, Screen::Hidden);
    assert_eq!(trace(&failing("Not on Fridays"), "Not on Fridays", None).screen, Screen::Shown);
}

#[test]
fn backtracks_keep_the_turns_taken_back() {
    let home = tempfile::tempdir().unwrap();
    let start = |end: usize| {
        vec![header(json!({"id": IDS[0], "history_base": {"thread_id": IDS[0], "end_ordinal_exclusive": end}}))]
    };
    let first = [vec![header(json!({"id": IDS[0]}))], turn("one"), turn("two"), turn("three")].concat();
    save(home.path(), &day(), &format!("{}.jsonl", IDS[0]), lines(0, first));
    save(home.path(), &day(), &format!("{}_{}.jsonl", IDS[0], IDS[1]), lines(9, [start(9), turn("four")].concat()));
    let last = lines(5, [start(5), turn("five")].concat());
    let session = read_file(save(home.path(), "sessions/2030/01/01", &format!("{}_{}.jsonl", IDS[0], IDS[2]), last));
    assert_eq!(context(&session, 4), ["one", "ONE", "two", "TWO", "four"]);
    assert_eq!(context(&session, 5), ["one", "ONE", "five"]);
    assert!(session.ids().all(|id| !session[id].is(Marks::INHERITED | Marks::BROKEN_CHAIN)));
}

#[test]
fn a_fork_inherits_from_an_archive_up_to_the_fork() {
    let home = tempfile::tempdir().unwrap();
    let start = header(json!({"id": IDS[1], "history_base": {"thread_id": IDS[0], "end_ordinal_exclusive": 5}}));
    let fork = save(home.path(), &day(), &format!("{}.jsonl", IDS[1]), lines(5, [vec![start], turn("own")].concat()));
    assert!(read_file(&fork)[ItemId::at(0)].is(Marks::BROKEN_CHAIN), "the parent is not there yet");
    let parent = lines(0, [vec![header(json!({"id": IDS[0]}))], turn("old"), turn("future")].concat());
    let packed = zstd::encode_all(parent.as_bytes(), 1).unwrap();
    save(home.path(), "archived_sessions", &format!("{}.jsonl.zst", IDS[0]), packed);
    let session = read_file(&fork);
    assert_eq!(last_context(&session), ["old", "OLD", "own"]);
    assert_eq!(["OLD", "OWN"].map(|text| session[find(&session, text)].is(Marks::INHERITED)), [true, false]);
    assert!(holders(&session, "future").is_empty());
    assert_eq!(session.about.id.as_deref(), Some(IDS[1]));
}

#[test]
fn a_spawned_agent_runs_until_its_report_is_collected() {
    let exchange = |name: &str, answer: Value| {
        let call = item(json!({"type": "function_call", "name": name, "arguments": "{}", "call_id": name}));
        [call, item(json!({"type": "function_call_output", "call_id": name, "output": answer.to_string()}))]
    };
    let spawn = exchange("spawn_agent", json!({"agent_id": "kid", "nickname": "Ada"}));
    let wait = exchange("wait_agent", json!({"status": {"kid": {"completed": "All done"}}}));
    let session = read(&lines(0, [spawn, wait].concat()));
    let (_, agent) = session.threads().nth(1).unwrap();
    assert_eq!(session[find(&session, "Ada")].status, Status::Running);
    assert_eq!(agent.report, Some(find(&session, "All done")));
}

#[test]
fn a_file_that_continues_itself_ends() {
    let home = tempfile::tempdir().unwrap();
    let start = header(json!({"id": IDS[0], "history_base": {"thread_id": IDS[0], "end_ordinal_exclusive": 1}}));
    let session = read_file(save(home.path(), &day(), &format!("{}.jsonl", IDS[0]), lines(0, vec![start])));
    assert!(session.ids().any(|id| session[id].is(Marks::BROKEN_CHAIN)));
}

#[test]
fn a_sub_agent_is_found_when_its_file_appears() {
    let home = tempfile::tempdir().unwrap();
    let spawn = item(json!({"type": "function_call", "name": "spawn_agent", "arguments": "{}", "call_id": "s"}));
    let message = |text: &str| item(json!({"type": "agent_message", "author": "/root/a", "content": [{"text": text}]}));
    let started = json!({"type": "SubAgentActivity", "id": "s", "kind": "started", "agent_thread_id": IDS[1], "agent_path": "/root/a"});
    let parent =
        vec![header(json!({"id": IDS[0]})), spawn.clone(), event(started), message("Message Type: FINAL_ANSWER")];
    let parent = save(home.path(), "sessions/2020/01/01", &format!("{}.jsonl", IDS[0]), lines(0, parent));
    let mut session = Session::default();
    let mut log = Log::open(&Target::file(&parent), &mut session, true).unwrap();
    while log.advance(&mut session, true).unwrap() == Step::More {}
    let caveats = session.about.caveats.len();

    let start = header(json!({"id": IDS[1], "source": {"subagent": {}}, "subagent_history_start_ordinal": 3}));
    let child = vec![start, header(json!({"id": IDS[0]})), spawn, message("Message Type: NEW_TASK")];
    let child = lines(0, [child, turn("done").split_off(2)].concat());
    let child = save(home.path(), &day(), &format!("{}.jsonl", IDS[1]), child);
    while log.advance(&mut session, true).unwrap() == Step::More {}
    let reply = session[find(&session, "DONE")];
    let agent = &session[reply.thread];
    assert_eq!((agent.title.as_deref(), reply.screen, reply.request()), (Some("/root/a"), Screen::Collapsed, Some(1)));
    assert_eq!((session.name(agent.call.unwrap()), agent.report), ("spawn_agent", Some(find(&session, "FINAL"))));
    assert_eq!(agent.prompts(), [find(&session, "NEW_TASK")]);
    assert!(agent.items().iter().all(|&id| session[id].status != Status::Missing));
    assert_eq!(session.about.caveats.len(), caveats - 1);
    assert!(is_session(&parent) && !is_session(&child));
}

#[test]
fn a_fork_with_no_dated_turns_inherits_what_was_written_with_its_header() {
    let at = |second: u8, records: Vec<Value>| {
        let dated = records.into_iter().map(|mut record| {
            record["timestamp"] = format!("2026-01-10T10:00:{second}Z").into();
            record
        });
        lines(0, dated.collect())
    };
    let copied = [vec![header(json!({"id": "fork"})), header(json!({"id": "parent"}))], turn("older")].concat();
    let session = read(&(at(10, copied) + &at(30, turn("newer"))));
    assert_eq!(["older", "newer"].map(|text| session[find(&session, text)].is(Marks::INHERITED)), [true, false]);
}

#[test]
fn a_call_that_the_user_interrupted_says_so() {
    let call = item(json!({"type": "function_call", "name": "shell", "call_id": "c", "arguments": "{}"}));
    let output = |text| item(json!({"type": "function_call_output", "call_id": "c", "output": text}));
    let abort = json!({"type": "event_msg", "payload": {"type": "turn_aborted", "reason": "interrupted"}});
    for (after, expected) in [(output("aborted by user after 2s"), true), (abort, true), (output("aborted"), false)] {
        let session = read(&lines(0, vec![call.clone(), after]));
        assert_eq!(session[ItemId::at(0)].is(Marks::USER_INTERRUPT), expected);
    }
}
