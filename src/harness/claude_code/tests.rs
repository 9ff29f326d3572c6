//! Claude Code logs, read whole and as they grow.

use std::fs;
use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::testing::{context, find, follow, outline, read, read_file, source};
use crate::harness::{Environment, Feed, Log, Step, Target};
use crate::session::{
    Answer, Evidence, Fate, Kind, Marks, Part, Presence, Screen, Session, Status, ThreadId, Why, trace,
};

const JOURNAL: &str = include_str!("../../../tests/fixtures/claude-code/journal.jsonl");
const STREAM: &str = include_str!("../../../tests/fixtures/claude-code/stream.jsonl");

fn with(mut record: Value, more: Value) -> Value {
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    record
}

/// Gives each record its number, from 1, as its id and its second, and the one before as its parent.
fn chained(records: Vec<Value>) -> Vec<String> {
    let line = |(number, record): (usize, Value)| {
        let parent = (number > 1).then(|| (number - 1).to_string());
        let time = format!("2026-03-01T10:{:02}:{:02}Z", number / 60 % 60, number % 60);
        let stock = json!({"uuid": number.to_string(), "parentUuid": parent, "sessionId": "s", "timestamp": time});
        format!("{}\n", with(stock, record))
    };
    (1..).zip(records).map(line).collect()
}

fn session(records: Vec<Value>) -> Session {
    read(&chained(records).concat())
}

fn under(parent: usize, record: Value) -> Value {
    with(record, json!({"parentUuid": parent.to_string()}))
}

fn user(content: impl Into<Value>) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": content.into()}})
}

fn block(message: &str, block: Value) -> Value {
    json!({"type": "assistant", "message": {"id": message, "role": "assistant", "model": "m", "content": [block]}})
}

fn say(text: &str) -> Value {
    block(text, json!({"type": "text", "text": text}))
}

fn call(message: &str, id: &str, name: &str, input: Value) -> Value {
    block(message, json!({"type": "tool_use", "id": id, "name": name, "input": input}))
}

fn bash(message: &str, id: &str) -> Value {
    call(message, id, "Bash", json!({}))
}

fn result(id: &str, text: &str) -> Value {
    user(json!([{"type": "tool_result", "tool_use_id": id, "content": text}]))
}

fn error(id: &str, text: &str) -> Value {
    user(json!([{"type": "tool_result", "tool_use_id": id, "content": text, "is_error": true}]))
}

fn attachment(attachment: Value) -> Value {
    json!({"type": "attachment", "attachment": attachment})
}

fn last_context(session: &Session) -> Vec<String> {
    context(session, session[ThreadId::MAIN].last_request())
}

fn departure(session: &Session, text: &str) -> Option<Why> {
    match session.presence(find(session, text), session[ThreadId::MAIN].last_request()) {
        Presence::Left(exit) => Some(exit.why),
        _ => None,
    }
}

fn fates(session: &Session, text: &str) -> (Screen, Option<bool>) {
    let trace = trace(session, text, None);
    (trace.screen, trace.sent)
}

#[test]
fn the_journal_gives_every_request_exactly() {
    let session = read(JOURNAL);
    let requests = session[ThreadId::MAIN].requests();
    assert_eq!(requests.iter().map(|request| request.evidence).collect::<Vec<_>>(), [Evidence::Wire; 6]);
    assert_eq!((requests[0].answer, requests[1].answer), (Answer::Failed, Answer::Given));
    assert_eq!(
        context(&session, 3)[4..],
        [
            "WebFetch",
            "<system-reminder>\nOpened notes.txt\n</system-reminder>",
            "<system-reminder>\nShip on Friday\n</system-reminder>",
            "Check @notes.txt",
            "It is March.",
            "More tools: WebFetch",
            "Only the journal has this.",
            "Two checks — 한 번.",
            r#"Bash {"command":"make lint"}"#,
            r#"Bash {"command":"make test"}"#,
            "3 passed",
            "Exit code 2\nlint failed",
            "PreToolUse:Bash hook additional context: Use staging.",
        ]
    );
    assert_eq!(last_context(&session)[5..], ["The story so far", "Kept reply", "Last prompt"]);
    assert_eq!(fates(&session, "Only plan."), (Screen::Hidden, Some(false)));
    assert_eq!(departure(&session, "Abandoned"), Some(Why::Branch));
    assert_eq!(departure(&session, "lint failed"), Some(Why::Compacted));
    assert_eq!(session.about.title.as_deref(), Some("Shop checks"));
    assert!(session[ThreadId::MAIN].tools_known && session.about.caveats.is_empty());
}

#[test]
fn a_message_that_the_journal_does_not_match_falls_back_on_the_tree() {
    let session = read(&JOURNAL.replace("3 passed", "4 passed"));
    let evidence: Vec<_> = session[ThreadId::MAIN].requests().iter().map(|request| request.evidence).collect();
    assert_eq!(evidence[1..], [Evidence::Wire, Evidence::Log, Evidence::Log, Evidence::Log, Evidence::Wire]);
    assert_eq!(session.fate(find(&session, "4 passed")), Fate::Sent(3));
}

#[test]
fn a_growing_log_gives_the_same_session() {
    for size in [97, 1500] {
        assert_eq!(outline(&follow(JOURNAL.as_bytes().chunks(size), |_| {})), outline(&read(JOURNAL)));
    }
}

#[test]
fn results_and_hook_context_on_dead_ends_are_sent() {
    let hook = json!({"type": "hook_additional_context", "hookName": "PreToolUse", "content": ["careful"]});
    let session = session(vec![
        user("go"),
        bash("m", "a"),
        bash("m", "b"),
        under(2, attachment(hook)),
        under(3, result("b", "second")),
        under(2, result("a", "first")),
        under(2, json!({"type": "progress", "data": {}})),
        say("done"),
    ]);
    let hook = "<system-reminder>\nPreToolUse hook additional context: careful\n</system-reminder>";
    assert_eq!(context(&session, 2), ["go", "Bash {}", "Bash {}", hook, "second", "first"]);
}

#[test]
fn a_rewind_leaves_a_branch_and_a_return_restores_its_side_branches() {
    let session = session(vec![
        user("one"),
        say("reply"),
        user("two"),
        bash("m", "a"),
        bash("m", "b"),
        under(4, result("a", "twig")),
        under(5, result("b", "stem")),
        under(2, user("other")),
        say("other reply"),
        under(7, user("back")),
        say("end"),
    ]);
    assert_eq!(context(&session, 3), ["one", "reply", "other"]);
    assert_eq!(context(&session, 4), ["one", "reply", "two", "Bash {}", "Bash {}", "twig", "stem", "back"]);
    assert_eq!(departure(&session, "other reply"), Some(Why::Branch));
}

#[test]
fn a_command_under_an_old_caveat_is_no_rewind() {
    let caveat = with(user("Caveat: local"), json!({"isMeta": true}));
    let session =
        session(vec![caveat, user("go"), say("reply"), under(1, user("<bash-input>ls</bash-input>")), say("x")]);
    assert!(last_context(&session).contains(&"reply".to_owned()));
}

#[test]
fn records_written_before_their_parents_wait_for_them() {
    let lines = chained(vec![user("go"), bash("m", "a"), result("a", "out"), say("done")]);
    let session = read(&[2, 1, 0, 3].map(|index| lines[index].as_str()).concat());
    assert_eq!(context(&session, 2), ["go", "Bash {}", "out"]);
    assert!(session.ids().all(|id| !session[id].is(Marks::BROKEN_CHAIN)));
}

#[test]
fn a_missing_parent_breaks_the_chain_only_on_the_live_path() {
    let mut records = vec![user("one"), say("reply"), under(99, user("orphan")), say("end")];
    let broken = session(records.clone());
    assert!(broken[find(&broken, "orphan")].is(Marks::BROKEN_CHAIN));
    assert_eq!(last_context(&broken), ["one", "reply", "orphan"]);
    records.push(under(2, user("again")));
    let mended = session(records);
    assert!(!mended[find(&mended, "orphan")].is(Marks::BROKEN_CHAIN));
    assert_eq!(session(vec![under(2, user("a")), under(1, user("b"))]).len(), 2);
}

#[test]
fn history_that_is_written_again_counts_once() {
    let lines = chained(vec![user("one"), say("reply"), user("two"), say("end")]);
    let session = read(&[0, 1, 0, 1, 2, 3].map(|index| lines[index].as_str()).concat());
    assert_eq!(context(&session, 2), ["one", "reply", "two"]);
}

#[test]
fn a_compaction_keeps_its_segment_after_the_summary() {
    let metadata = json!({"preservedSegment": {"headUuid": "3", "tailUuid": "4"}});
    let session = session(vec![
        user("old"),
        say("gone"),
        user("kept"),
        say("also"),
        json!({"type": "system", "subtype": "compact_boundary", "parentUuid": null, "compactMetadata": metadata}),
        with(user("summary"), json!({"isCompactSummary": true})),
        under(4, user("next")),
        say("end"),
    ]);
    assert_eq!(last_context(&session), ["summary", "kept", "also", "next"]);
    assert_eq!(departure(&session, "gone"), Some(Why::Compacted));
}

#[test]
fn a_compaction_after_a_rewind_continues_the_talk() {
    let session = session(vec![
        user("first"),
        say("kept"),
        user("second"),
        say("undone"),
        under(2, user("instead")),
        json!({"type": "system", "subtype": "compact_boundary", "parentUuid": null}),
        with(user("summary"), json!({"isCompactSummary": true})),
        say("end"),
    ]);
    let parents: Vec<u32> =
        session[crate::session::ThreadId::MAIN].requests().iter().map(|request| request.parent).collect();
    assert_eq!(parents, [0, 1, 1]);
}

#[test]
fn a_call_without_a_result_is_left_out() {
    let session = session(vec![user("go"), bash("m", "a"), user("well?"), say("end")]);
    assert_eq!(last_context(&session), ["go", "well?"]);
}

#[test]
fn errors_are_told_apart() {
    for (text, status) in [
        ("Exit code 3\nboom", Status::Failed),
        ("The user doesn't want to do that", Status::Refused),
        ("<tool_use_error>Error: No such tool available: x</tool_use_error>", Status::NoSuchTool),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", Status::Cancelled),
        ("PreToolUse:Bash hook error: no", Status::Blocked),
        ("[Request interrupted by user for tool use]", Status::Missing),
    ] {
        let session = session(vec![user("go"), bash("m", "a"), error("a", text)]);
        let id = find(&session, text);
        assert_eq!((session[id].status, session.exit_code(id)), (status, (status == Status::Failed).then_some(3)));
    }
}

#[test]
fn an_interrupt_aborts_only_the_reply_that_it_cut() {
    let stop = || user("[Request interrupted by user]");
    let session = session(vec![user("go"), say("whole"), user("more"), stop(), user("again"), say("half"), stop()]);
    assert_eq!(["whole", "half"].map(|text| session[find(&session, text)].is(Marks::ABORTED)), [false, true]);
}

#[test]
fn injected_text_is_split_from_prompts_and_results() {
    let blocks =
        json!([{"type": "text", "text": "<ide_selection>line 4</ide_selection>"}, {"type": "text", "text": "go"}]);
    let output = result("a", "output\n<system-reminder>\nbe wary\n</system-reminder>\n");
    let session = session(vec![user(blocks), bash("m", "a"), output, say("end")]);
    for text in ["line 4", "be wary"] {
        assert_eq!(session[find(&session, text)].kind, Kind::Injection);
        assert_eq!(fates(&session, text), (Screen::Hidden, Some(true)));
    }
    assert_eq!(session.read(find(&session, "output"), Part::Model), "output");
}

#[test]
fn a_failed_stop_hook_is_one_failure_and_a_blocking_one_is_none() {
    let failure = "Failed with non-blocking status code: lint";
    let summary =
        |run, errors| json!({"type": "system", "subtype": "stop_hook_summary", "toolUseID": run, "hookErrors": errors});
    let session = session(vec![
        user("go"),
        attachment(json!({"type": "hook_non_blocking_error", "toolUseID": "r1", "stderr": failure})),
        summary("r1", json!([failure])),
        summary("r2", json!(["run the tests", failure])),
    ]);
    let failed = session.ids().filter(|&id| session[id].status == Status::Failed);
    assert_eq!(failed.map(|id| session[id].line()).collect::<Vec<_>>(), [Some(2), Some(4)]);
}

#[test]
fn what_was_meant_for_the_model_and_never_delivered_is_marked() {
    let queue = |operation, content: Option<&str>, second: u8| {
        let time = format!("2026-03-01T09:59:{second}Z");
        json!({"type": "queue-operation", "operation": operation, "content": content, "timestamp": time})
    };
    let session = session(vec![
        attachment(json!({"type": "hook_success", "stdout": r#"{"additionalContext":"misplaced"}"#})),
        queue("enqueue", Some("arrives"), 10),
        queue("dequeue", None, 11),
        under(1, user("arrives")),
        queue("enqueue", Some("vanishes"), 12),
        queue("dequeue", None, 13),
        under(4, say("end")),
    ]);
    let lost = session.ids().filter(|&id| session[id].is(Marks::FOR_MODEL) && session.fate(id) == Fate::Never);
    assert_eq!(lost.collect::<Vec<_>>(), ["misplaced", "vanishes"].map(|text| find(&session, text)));
}

#[test]
fn a_background_command_ends_in_its_notification() {
    let notice = "<task-notification><task-id>j1</task-id><status>failed</status>\
        <summary>Build failed with exit code 2</summary></task-notification>";
    let started = with(result("a", "started"), json!({"toolUseResult": {"backgroundTaskId": "j1"}}));
    let session = session(vec![user("go"), bash("m", "a"), started, user(notice)]);
    let start = session[find(&session, "started")];
    let end = find(&session, "Build failed");
    assert_eq!((start.status, session[end].status, session.exit_code(end)), (Status::Running, Status::Failed, Some(2)));
    assert_eq!(session.call_of(end), session.call_of(find(&session, "started")));
}

#[test]
fn newer_kinds_are_unknown_and_forked_history_is_inherited() {
    let forked = with(user("copied"), json!({"forkedFrom": {"sessionId": "t"}}));
    let session = session(vec![forked, attachment(json!({"type": "novel"})), json!({"type": "novel"}), say("own")]);
    assert_eq!(session.unknown(), 2);
    assert_eq!(["copied", "own"].map(|text| session[find(&session, text)].is(Marks::INHERITED)), [true, false]);
}

#[test]
fn a_file_of_summaries_opens() {
    let session = read(r#"{"type":"summary","summary":"Fix the build","leafUuid":"x"}"#);
    assert_eq!((session.about.harness, session.about.title.as_deref()), ("claude-code", Some("Fix the build")));
}

fn write(path: &Path, lines: &[String]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::File::options().create(true).append(true).open(path).unwrap().write_all(lines.concat().as_bytes()).unwrap();
}

#[test]
fn a_spilled_output_is_read_only_from_beside_the_log() {
    let folder = tempfile::tempdir().unwrap();
    let spilled = |id, name| result(id, &format!("<persisted-output>\nin /elsewhere/s/tool-results/{name}\n"));
    let records = vec![user("go"), bash("m", "a"), bash("m", "b"), spilled("a", "a.txt"), spilled("b", "../../b.txt")];
    write(&folder.path().join("s.jsonl"), &chained(records));
    write(&folder.path().join("s/tool-results/a.txt"), &["the middle".into()]);
    write(&folder.path().join("b.txt"), &["outside".into()]);
    let session = read_file(folder.path().join("s.jsonl"));
    assert!(session[find(&session, "the middle")].is_cut());
    assert!(!trace(&session, "outside", None).stored);
}

fn delegation(version: &str) -> Vec<Value> {
    let outcome = json!({"toolUseResult": {"agentId": "a1"}});
    let task = call("m", "t", "Task", json!({"description": "Chore", "prompt": "do it"}));
    vec![with(user("go"), json!({"version": version})), task, with(result("t", "report"), outcome), say("end")]
}

fn worker() -> Vec<Value> {
    let records = [user("do it"), bash("w", "x"), error("x", "Exit code 1\ndeadlock"), say("fine")];
    records.map(|record| with(record, json!({"isSidechain": true}))).into()
}

fn assert_tied(session: &Session) {
    let (worker, thread) = session.threads().nth(1).unwrap();
    assert_eq!((thread.call, thread.report), (Some(find(session, "Chore")), Some(find(session, "report"))));
    assert_eq!((session[find(session, "deadlock")].thread, thread.last_request()), (worker, 2));
    assert_eq!((session.threads().count(), thread.title.as_deref()), (2, Some("Chore")));
    assert_eq!(last_context(session).len(), 3);
}

#[test]
fn a_sub_agent_is_found_while_it_runs_in_either_layout() {
    for (version, place) in [("2.1.358", "s/subagents/agent-a1.jsonl"), ("2.0.76", "agent-a1.jsonl")] {
        let folder = tempfile::tempdir().unwrap();
        let lines = chained(delegation(version));
        let path = folder.path().join("s.jsonl");
        let mut session = Session::default();
        write(&path, &lines[..2]);
        write(&folder.path().join("agent-idle.jsonl"), &chained(vec![user("Warmup")]));
        let mut log = Log::open(&Target::file(&path), &mut session, true).unwrap();
        let mut catch_up = |session: &mut Session| while log.advance(session, true).unwrap() == Step::More {};
        catch_up(&mut session);
        write(&folder.path().join(place), &chained(worker()));
        catch_up(&mut session);
        assert_eq!(session.threads().count(), 2, "{version}");
        write(&path, &lines[2..]);
        catch_up(&mut session);
        assert_tied(&session);
        assert_eq!(last_context(&read_file(folder.path().join(place))).len(), 3);
    }
}

#[test]
fn a_sub_agent_in_its_parents_file_gets_a_thread() {
    let mut records = delegation("1.0.40");
    records.splice(2..2, worker());
    records[2]["parentUuid"] = Value::Null;
    records[6]["parentUuid"] = "2".into();
    assert_tied(&session(records));
}

#[test]
fn a_stream_has_threads_and_admits_what_it_lacks() {
    let session = read(STREAM);
    assert_eq!(fates(&session, "On call"), (Screen::Unknown, None));
    assert_eq!(fates(&session, "All good"), (Screen::Unknown, Some(true)));
    let worker = &session[session[find(&session, "1 failed")].thread];
    assert_eq!(worker.report, Some(find(&session, "All good")));
    assert_eq!((session.unknown(), session.about.caveats.len()), (0, 1));
}

#[test]
fn sessions_are_told_from_side_files() {
    let paths = ["p/s.jsonl", "p/agent-a1.jsonl", "p/s/subagents/workflows/w/journal.jsonl", "p/memory/MEMORY.md"];
    assert_eq!(paths.map(|path| super::is_session(Path::new(path))), [true, false, false, false]);
    let variables = [("CLAUDE_CONFIG_DIR".into(), "~/elsewhere".into())].into();
    assert_eq!(super::folders(&Environment { home: "/h".into(), variables }), [Path::new("/h/elsewhere/projects")]);
}

fn hook(kind: &str, event: &str, fields: Value) -> Value {
    attachment(with(json!({"type": kind, "hookEvent": event, "hookName": event, "toolUseID": "run"}), fields))
}

#[test]
fn all_that_a_hook_says_has_its_command_as_the_source() {
    let printed = json!({"hookSpecificOutput": {"additionalContext": "rota"}}).to_string();
    let session = session(vec![
        hook(
            "hook_success",
            "SessionStart",
            json!({"command": "./a.sh", "stdout": printed.replace("rota", "r\\u006fta")}),
        ),
        hook(
            "hook_non_blocking_error",
            "SessionStart",
            json!({"command": "./b.sh", "stderr": "absent", "exitCode": 127}),
        ),
        hook("hook_additional_context", "SessionStart", json!({"content": ["rota"]})),
        hook("hook_system_message", "SessionStart", json!({"content": "from either"})),
        user("go"),
        call("m", "a", "mcp__crm__find", json!({"query": "deals"})),
        error("a", "PreToolUse:Bash hook error: [./guard.sh]: not today"),
        with(user("Stop hook feedback:\n[./tests.sh]: run them"), json!({"isMeta": true})),
        with(user("Base directory for this skill: /skills/release\n\nTag it"), json!({"isMeta": true})),
        attachment(json!({"type": "nested_memory", "path": "/app/CLAUDE.md", "content": {"content": "Use cents"}})),
    ]);
    let context = session.ids().find(|&id| session[id].kind == Kind::Injection).unwrap();
    assert_eq!(&session[session.source(context).name], "./a.sh");
    assert_eq!(session.exit_code(find(&session, "absent")), Some(127));
    for (text, expected) in [
        ("absent", "hook: ./b.sh"),
        ("from either", "hook: SessionStart hook"),
        ("deals", "server: crm"),
        ("not today", "hook: ./guard.sh"),
        ("run them", "hook: ./tests.sh"),
        ("Tag it", "skill: release"),
        ("Use cents", "context-file: /app/CLAUDE.md"),
    ] {
        assert_eq!(source(&session, text), expected);
    }
}

#[test]
fn the_queue_is_read_by_content() {
    let lost = |steps: &[(&str, &str)]| {
        let mut parent = 1;
        let records = steps.iter().zip(2..).map(|(&(step, text), number)| {
            let time = json!({"timestamp": format!("2026-03-01T11:{number:02}:00Z")});
            let record = match step {
                "user" => under(std::mem::replace(&mut parent, number), user(text)),
                "say" => under(std::mem::replace(&mut parent, number), say(text)),
                _ => json!({"type": "queue-operation", "operation": step, "content": text}),
            };
            with(record, time)
        });
        let session = session([user("go")].into_iter().chain(records).collect());
        session.ids().filter(|&id| session[id].is(Marks::FOR_MODEL)).count()
    };
    let put_back =
        [("enqueue", "later"), ("dequeue", ""), ("say", "1"), ("enqueue", "later"), ("dequeue", ""), ("say", "2")];
    assert_eq!(lost(&put_back), 1);
    assert_eq!(lost(&[&put_back[..], &[("user", "later")]].concat()), 0);
    assert_eq!(lost(&[("enqueue", "one"), ("enqueue", "two"), ("dequeue", ""), ("user", "two"), ("say", "1")]), 0);
    assert_eq!(lost(&[("enqueue", "one"), ("user", "one"), ("enqueue", "two"), ("dequeue", ""), ("say", "1")]), 1);
}

#[test]
fn a_call_says_why_it_has_no_real_result() {
    let marks = |after: Value| {
        let session =
            session(vec![user("go"), call("m", "a", "Bash", json!({"command": "deploy"})), after, say("end")]);
        session[find(&session, "deploy")].marks
    };
    assert_eq!(marks(error("a", "Interrupted by user")), Marks::USER_INTERRUPT);
    assert_eq!(marks(user("[Request interrupted by user for tool use]")), Marks::USER_INTERRUPT);
    assert_eq!(marks(json!({"type": "system", "subtype": "api_error"})), Marks::ABORTED);
    let retried = json!({"type": "assistant", "message": {"id": "n", "content": "Again", "stop_reason": "end_turn"}});
    assert_eq!(marks(retried), Marks::ABORTED);
    assert_eq!(marks(result("other", "stray")), Marks::RESULT_UNLOGGED);
    assert_eq!(marks(user("go on")), Marks::empty());
}

#[test]
fn calls_of_one_reply_that_share_an_id_get_their_results_in_order() {
    let session =
        session(vec![user("go"), bash("m", "a"), bash("m", "a"), result("a", "first"), result("a", "second")]);
    let calls = session.ids().filter(|&id| session[id].kind == Kind::ToolCall);
    let results: Vec<_> = calls.filter_map(|call| session.result_of(call)).collect();
    assert_eq!(results, ["first", "second"].map(|text| find(&session, text)));
}

#[test]
fn only_the_break_at_which_a_resume_stops_is_marked() {
    let session = session(vec![user("go"), under(90, say("one")), user("on"), under(91, say("two"))]);
    let broken: Vec<_> = session.ids().filter(|&id| session[id].is(Marks::BROKEN_CHAIN)).collect();
    assert_eq!(broken, [find(&session, "two")]);
}

#[cfg(unix)]
#[test]
fn a_folder_of_sub_agents_that_cannot_be_listed_is_damage() {
    let home = tempfile::tempdir().unwrap();
    let log = home.path().join("s.jsonl");
    fs::write(&log, chained(vec![user("go")]).concat()).unwrap();
    fs::create_dir(home.path().join("s")).unwrap();
    // A link to itself fails for every user, as a folder without permissions does not.
    std::os::unix::fs::symlink("subagents", home.path().join("s/subagents")).unwrap();
    let session = read_file(&log);
    let damage: Vec<_> = session.ids().filter(|&id| session[id].is(Marks::DAMAGED)).collect();
    assert_eq!(damage.len(), 1);
    assert!(session.location(damage[0]).contains("subagents"));
}
