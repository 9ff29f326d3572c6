//! Gemini CLI logs, read whole and followed.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::testing::{context, find, follow, outline, read, read_file};
use crate::harness::{Feed, Log, Step, Target};
use crate::session::{Answer, Delivery, Kind, Marks, Part, Presence, Screen, Session, Status, ThreadId, Why, trace};

const JOURNAL: &str = include_str!("../../../tests/fixtures/gemini/journal.jsonl");

fn journal(records: &[Value]) -> String {
    let header = json!({"sessionId": "s1", "projectHash": "p"});
    std::iter::once(&header).chain(records).map(|record| format!("{record}\n")).collect()
}

fn user(id: &str, text: &str) -> Value {
    json!({"id": id, "type": "user", "content": [{"text": text}]})
}

fn reply(id: &str, text: &str) -> Value {
    json!({"id": id, "type": "gemini", "content": text})
}

fn copy(id: &str, parts: Value) -> Value {
    json!({"id": id, "type": "gemini", "content": parts})
}

fn summary() -> [Value; 2] {
    [user("s", "so far"), copy("ack", json!([{"text": "Got it. Thanks for the additional context!"}]))]
}

fn response(id: &str, response: Value) -> Value {
    json!({"functionResponse": {"id": id, "name": "run_shell_command", "response": response}})
}

fn command(id: &str, output: &str) -> Value {
    let result = [response(id, json!({"output": output}))];
    json!({"id": id, "name": "run_shell_command", "args": {"command": id}, "status": "success", "result": result})
}

fn calling(id: &str, calls: &[Value]) -> Value {
    json!({"id": id, "type": "gemini", "content": "", "toolCalls": calls})
}

fn changed(mut value: Value, fields: Value) -> Value {
    fields.as_object().unwrap().iter().for_each(|(key, field)| value[key] = field.clone());
    value
}

fn left(session: &Session, text: &str, request: u32) -> Option<Why> {
    match session.presence(find(session, text), request) {
        Presence::Left(exit) => Some(exit.why),
        _ => None,
    }
}

#[test]
fn injected_text_is_its_own_hidden_item() {
    let session = read(JOURNAL);
    for text in ["Prices are in cents", "file body", "ticket 7", "round down", "owned by billing", "cart closely"] {
        let item = &session[find(&session, text)];
        let traced = trace(&session, text, None);
        assert_eq!((item.kind, traced.screen, traced.sent), (Kind::Injection, Screen::Hidden, Some(true)), "{text}");
    }
    assert_eq!(session.read(find(&session, "RATE"), Part::Model), "RATE = 21");
    assert_eq!(trace(&session, "private musing", None).sent, Some(false));
    assert_eq!(session.about.cwd.as_deref(), Some("/home/dev/shop"));
}

#[test]
fn masking_keeps_the_original_and_the_joined_prompt() {
    let session = read(JOURNAL);
    let failed = find(&session, "row 30 rejected");
    assert_eq!((session[failed].status, session.exit_code(failed)), (Status::Ok, Some(2)));
    assert_eq!(session.read(failed, Part::Screen), "row 30 rejected");
    assert_eq!(left(&session, "row 30 rejected", 4), Some(Why::Removed));
    let sent = context(&session, 4);
    assert_eq!((&*sent[2], &*sent[6]), ("Sync @a.txt", "<tool_output_masked>preview</tool_output_masked>"));
    assert_eq!(sent[sent.len() - 2..], ["One row failed.<!-- aside -->", "Deploy"]);
    assert_eq!(trace(&session, "Sync @a.txt", None).hits.len(), 1);
}

#[test]
fn aborted_and_refused_requests_count_and_only_a_rewind_is_the_users() {
    let session = read(JOURNAL);
    let answers: Vec<Answer> = session[ThreadId::MAIN].requests()[3..7].iter().map(|request| request.answer).collect();
    assert_eq!(answers, [Answer::Given, Answer::Aborted, Answer::Failed, Answer::Given]);
    assert_eq!(session.delivery(find(&session, "timed out")), Delivery::Sent(5));
    assert_eq!(session.delivery(find(&session, "Refused prompt")), Delivery::Sent(6));
    let whys = ["timed out", "Refused prompt", "Second thoughts"].map(|text| left(&session, text, 8));
    assert_eq!(whys, [Some(Why::Removed), Some(Why::Removed), Some(Why::Branch)]);
}

#[test]
fn a_compression_evicts_only_what_it_does_not_copy() {
    let session = read(JOURNAL);
    assert_eq!(session[find(&session, "so far")].kind, Kind::Summary);
    assert_eq!([left(&session, "RATE", 9), left(&session, "Name it", 9)], [Some(Why::Compacted), None]);
    assert_eq!(context(&session, 9)[7..9], ["Name it", "Comet."]);
}

#[test]
fn a_compression_in_mid_turn_keeps_equal_texts_and_the_waiting_result() {
    let call = json!([{"functionCall": {"id": "make", "name": "run_shell_command"}}]);
    let mut records =
        vec![user("a", "old"), user("b", "again"), user("c", "again"), calling("d", &[command("make", "no")])];
    records.extend(summary());
    records.extend([user("b2", "again"), user("c2", "again"), copy("d2", call)]);
    records.push(json!({"$patch": {"removeIds": ["a", "b", "c", "d"]}}));
    records.extend([
        json!({"id": "e", "type": "user", "content": [response("make", json!({"output": "no"}))]}),
        reply("f", "ok"),
    ]);
    let session = read(&journal(&records));
    assert_eq!(context(&session, 2)[2..], ["again", "again", r#"run_shell_command {"command":"make"}"#, "no"]);
    let result = session.ids().find(|&id| session[id].kind == Kind::ToolResult).unwrap();
    assert!(session.timeline().exits(ThreadId::MAIN, result).all(|exit| exit.why == Why::Expired));
}

#[test]
fn an_error_is_flagged_and_not_drawn() {
    let session = read(JOURNAL);
    let result = &session[find(&session, "not found")];
    assert_eq!(
        (result.status, result.screen, result.is(Marks::ERROR_FLAG)),
        (Status::NoSuchTool, Screen::Hidden, true)
    );
    assert_eq!(trace(&session, "large", None).screen, Screen::Hidden);
}

#[test]
fn a_cancelled_command_keeps_its_partial_output_and_opens_no_request() {
    let result = [response("index", json!({"error": "[Operation Cancelled] Reason: by user"}))];
    let call = changed(command("index", ""), json!({"status": "cancelled", "result": result, "resultDisplay": "half"}));
    let notice = json!({"id": "c", "type": "info", "content": "Request cancelled."});
    let session =
        read(&journal(&[user("a", "go"), calling("b", &[call]), notice, user("d", "well?"), reply("e", "no")]));
    assert_eq!(session[ThreadId::MAIN].last_request(), 2);
    assert_eq!(
        (session[find(&session, "half")].status, trace(&session, "half", None).sent),
        (Status::Missing, Some(false))
    );
}

#[test]
fn a_hooks_arguments_run_and_the_model_keeps_its_own() {
    let asked = json!({"id": "c", "name": "run_shell_command", "args": {"command": "pay live"}, "status": "scheduled"});
    let ran = changed(command("c", "ok"), json!({"args": {"command": "pay test"}}));
    let session = read(&journal(&[user("a", "go"), calling("b", &[asked]), calling("b", &[ran]), reply("d", "paid")]));
    let call = find(&session, "pay live");
    assert!(session[call].is(Marks::REWRITTEN));
    assert_eq!(
        (session.read(call, Part::Subject), trace(&session, "pay test", None).sent),
        ("pay test".into(), Some(false))
    );
}

#[test]
fn a_patch_can_reorder_and_rewrite() {
    let patch = json!({"$patch": {"id": "a", "content": [{"text": "edited"}], "orderIds": ["b", "a"]}});
    let session = read(&journal(&[user("a", "typed"), reply("b", "one"), patch, reply("c", "two")]));
    assert_eq!(context(&session, 2), ["one", "edited"]);
    assert_eq!(left(&session, "typed", 2), Some(Why::Edited));
}

#[test]
fn a_whole_list_replaces_the_history_and_keeps_its_items() {
    let [summary, acknowledgement] = summary();
    let list = json!({"$set": {"messages": [summary, acknowledgement, user("c2", "kept")]}});
    let resumed = json!({"$set": {"messages": [user("a", "old"), copy("b", json!([{"text": "one"}]))]}});
    let session =
        read(&journal(&[user("a", "old"), reply("b", "one"), resumed, user("c", "kept"), list, reply("d", "two")]));
    assert_eq!(context(&session, 2), ["so far", "Got it. Thanks for the additional context!", "kept"]);
    assert_eq!((left(&session, "old", 2), session[ThreadId::MAIN].prompts().len()), (Some(Why::Compacted), 2));
}

#[test]
fn an_older_document_gives_each_message_its_own_line_and_record() {
    let messages =
        [user("a", "go"), calling("b", &[command("x", "first"), command("y", "second")]), reply("c", "done")];
    let text = format!("{:#}", json!({"sessionId": "s", "projectHash": "p", "messages": messages}));
    let session = read(&text);
    assert_eq!(context(&session, 2)[3..], ["first", "second"]);
    let done = find(&session, "done");
    assert_eq!(serde_json::from_str::<Value>(&session.read(done, Part::Raw)).unwrap(), messages[2]);
    assert_eq!(text.lines().nth(session[done].line().unwrap() as usize).unwrap().trim(), r#""id": "c","#);
}

#[test]
fn an_older_journal_masks_by_writing_the_reply_again() {
    let [full, masked] = ["long", "short"].map(|output| calling("b", &[command("x", output)]));
    let session = read(&journal(&[user("a", "go"), full, reply("c", "one"), masked, reply("d", "two")]));
    assert_eq!((&*context(&session, 2)[2], &context(&session, 3)[2..]), ("long", &["short".into(), "one".into()][..]));
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

#[test]
fn a_spilled_output_is_found_beside_the_log_and_nowhere_else() {
    let folder = tempfile::tempdir().unwrap();
    let cut =
        |id, file| command(id, &format!("Output too large. Showing the ends. See: /gone/tool-outputs/{file}\nends"));
    let log = folder.path().join("chats/session-1.jsonl");
    write(&log, &journal(&[calling("a", &[cut("x", "s/x.txt"), cut("y", "../other.txt")]), reply("b", "ok")]));
    write(&folder.path().join("tool-outputs/s/x.txt"), "the middle");
    write(&folder.path().join("other.txt"), "outside");
    let session = read_file(log);
    assert!(session[find(&session, "the middle")].is_cut());
    assert_eq!(
        (trace(&session, "the middle", None).sent, trace(&session, "outside", None).stored),
        (Some(false), false)
    );
}

#[test]
fn a_sub_agent_is_followed_before_its_parent_names_it() {
    let folder = tempfile::tempdir().unwrap();
    let parent = folder.path().join("session-1.jsonl");
    let child = folder.path().join("s1/kid.jsonl");
    let task = json!({"id": "t", "name": "invoke_agent", "args": {"agent_name": "tester"}, "status": "scheduled"});
    let started = journal(&[user("a", "go"), calling("b", std::slice::from_ref(&task))]);
    write(&parent, &started);
    let mut session = Session::default();
    let mut log = Log::open(&Target::file(&parent), &mut session, true).unwrap();
    let mut catch_up = |session: &mut Session| while log.advance(session, true).unwrap() == Step::More {};
    catch_up(&mut session);
    let report = changed(command("r", "taken"), json!({"name": "complete_task", "args": {"result": "all fine"}}));
    write(&child, &journal(&[user("a", "the task"), calling("b", &[report])]));
    catch_up(&mut session);
    let thread = session[find(&session, "the task")].thread;
    let prompt = find(&session, "the task");
    assert_eq!((session[thread].title.as_deref(), session[prompt].screen), (Some("tester"), Screen::Hidden));
    assert!(session[thread].items().iter().any(|&id| session[id].kind == Kind::Reply));
    let finished = changed(task, json!({"status": "success", "agentId": "kid", "result": "it says so"}));
    let mut file = fs::OpenOptions::new().append(true).open(&parent).unwrap();
    std::io::Write::write_all(&mut file, format!("{}\n", calling("b", &[finished])).as_bytes()).unwrap();
    catch_up(&mut session);
    assert_eq!(session[thread].report, Some(find(&session, "it says so")));
}

#[test]
fn following_gives_the_same_session() {
    assert_eq!(outline(&follow(JOURNAL.as_bytes().chunks(97), |_| {})), outline(&read(JOURNAL)));
}

#[test]
fn only_a_main_log_is_a_session() {
    let paths = ["p/chats/session-1.jsonl", "p/chats/session-1.json", "p/chats/s1/kid.jsonl", "p/logs.json"];
    assert_eq!(paths.map(|path| super::is_session(Path::new(path))), [true, true, false, false]);
}
