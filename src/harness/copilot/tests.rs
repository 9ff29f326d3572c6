//! Copilot CLI logs, read whole and followed.

use serde_json::{Value, json};

use crate::harness::testing::{context, find, follow, outline, read};
use crate::harness::{Feed, Log, Step, Target};
use crate::session::{Answer, Delivery, Kind, Marks, Part, Screen, Session, Status, ThreadId, trace};

const EVENTS: &str = include_str!("../../../tests/fixtures/copilot/events.jsonl");

fn event(kind: &str, data: Value) -> String {
    format!("{}\n", json!({"type": kind, "data": data}))
}

fn start(version: &str) -> String {
    event("session.start", json!({"sessionId": "s", "copilotVersion": version}))
}

fn user(text: &str) -> String {
    event("user.message", json!({"content": text}))
}

/// A whole turn: a reply, and the events during its calls.
fn turn(reply: Value, during: &str) -> String {
    let bracket = |kind| event(kind, json!({}));
    bracket("assistant.turn_start") + &event("assistant.message", reply) + during + &bracket("assistant.turn_end")
}

fn reply(text: &str) -> String {
    turn(json!({"content": text}), "")
}

fn call(name: &str, arguments: Value) -> Value {
    json!({"toolRequests": [{"toolCallId": name, "name": name, "arguments": arguments}]})
}

fn result(id: &str, text: &str) -> String {
    event("tool.execution_complete", json!({"toolCallId": id, "success": true, "result": {"content": text}}))
}

fn hook(kind: &str, input: Value, output: Value) -> String {
    event("hook.start", json!({"hookInvocationId": kind, "hookType": kind, "input": input}))
        + &event("hook.end", json!({"hookInvocationId": kind, "hookType": kind, "success": true, "output": output}))
}

#[test]
fn the_system_prompt_is_divided_and_loses_nothing() {
    let session = read(EVENTS);
    let sent = context(&session, 1);
    assert_eq!(sent[..2].concat(), "Be useful.\n<available_skills>\nrelease\n</available_skills>\n");
    assert_eq!(sent[2], "<crm-*>\nlog every call\n</crm-*>\n");
    let server = find(&session, "log every call");
    assert!(session[server].is(Marks::SERVER_INSTRUCTIONS) && session.read(server, Part::Subject) == "crm");
    assert_eq!((&*sent[4], &*sent[6]), ("freeze today", "<system_reminder>\nticket 7\n</system_reminder>"));
    assert!(!session[find(&session, "Ship it")].is(Marks::REWRITTEN));
}

#[test]
fn results_are_sent_in_the_order_of_their_calls_and_injections_after_them() {
    let guidance = "Tool \"view\" failed. Additional guidance from postToolUseFailure hooks:\nsee the wiki";
    let expected = ["all green", "Path does not exist", "skill loaded", "<skill>tag from main</skill>", guidance];
    assert_eq!(context(&read(EVENTS), 2)[10..], expected);
}

#[test]
fn hooks_rewrite_a_call_and_its_result() {
    let session = read(EVENTS);
    let result = find(&session, "all green");
    let real = trace(&session, "2 failed", None);
    assert_eq!((session[result].is(Marks::REWRITTEN), session.exit_code(result)), (true, Some(1)));
    assert_eq!((real.screen, real.sent), (Screen::Hidden, Some(false)));
    let arguments = trace(&session, "--quick", None);
    assert_eq!((arguments.screen, arguments.requests), (Screen::Hidden, vec![(ThreadId::MAIN, vec![2, 3])]));
}

#[test]
fn interleaved_sub_agents_keep_their_own_threads() {
    let session = read(EVENTS);
    let threads: Vec<_> = session.threads().skip(1).collect();
    let reports = threads.iter().map(|(_, thread)| session.read(thread.report.unwrap(), Part::Content));
    assert_eq!(reports.collect::<Vec<_>>(), ["lint read", "docs read"]);
    assert!(threads.iter().all(|&(id, thread)| thread.call.is_some() && session.context(id, 1).len() == 1));
    assert_eq!(trace(&session, "secret task one", None).screen, Screen::Hidden);
}

#[test]
fn a_resume_forgets_what_was_not_logged() {
    let session = read(EVENTS);
    let sent = context(&session, 4).join("\n");
    assert!(!sent.contains("freeze today") && !sent.contains("see the wiki"));
    assert!(sent.contains("tag from main") && sent.contains(r#"bash {"command":"./test.sh"}"#));
    let stock = find(&session, "was interrupted");
    assert_eq!((session[stock].status, trace(&session, "was interrupted", None).stored), (Status::Missing, false));
}

#[test]
fn a_compaction_keeps_prompts_the_skill_and_what_came_after_its_start() {
    let sent = context(&read(EVENTS), 5);
    assert_eq!((sent.len(), &*sent[5]), (7, "Carrying on."));
    for kept in ["<user_message>\nShip it\n</user_message>\n<user_message>\nCarry on\n", "so far", "tag from main"] {
        assert!(sent[4].contains(kept), "{kept}");
    }
}

#[test]
fn a_turn_without_a_reply_is_a_request_and_steering_joins_it() {
    let [begin, end] = ["assistant.turn_start", "assistant.turn_end"].map(|kind| event(kind, json!({})));
    let refused = begin.clone() + &end + &event("session.error", json!({"message": "quota"}));
    let session = read(&(start("1.0.90") + &user("a") + &refused + &begin + &user("b") + &end + &begin));
    let answers: Vec<Answer> = session[ThreadId::MAIN].requests().iter().map(|request| request.answer).collect();
    assert_eq!(answers, [Answer::Failed, Answer::Aborted, Answer::Given]);
    assert_eq!(context(&session, 2), ["a", "b"]);
}

#[test]
fn a_background_command_ends_in_a_notification_and_a_made_up_call() {
    let started = result("bash", "<command started in background with shellId: e2e>");
    let kind = json!({"type": "shell_completed", "shellId": "e2e", "exitCode": 2});
    let log = start("1.0.102")
        + &turn(call("bash", json!({"command": "./e2e.sh"})), &started)
        + &event("system.notification", json!({"content": "it has exited", "kind": kind}))
        + &event("assistant.message", call("read_bash", json!({"shellId": "e2e"})))
        + &result("read_bash", "checkout broke\n<shellId: e2e completed with exit code 2>")
        + &reply("ok");
    let session = read(&log);
    assert_eq!(
        (session[find(&session, "in background")].status, session[ThreadId::MAIN].last_request()),
        (Status::Running, 2)
    );
    assert_eq!(session.call_of(find(&session, "has exited")), Some(find(&session, "./e2e.sh")));
    let output = find(&session, "checkout broke");
    let reading = session.call_of(output).unwrap();
    assert_eq!((session.exit_code(output), session.read(reading, Part::Subject)), (Some(2), "./e2e.sh".into()));
    assert!(session[reading].is(Marks::SYNTHETIC));
}

#[test]
fn only_an_mcp_error_goes_untold() {
    let failed = |name, message| {
        let data = json!({"toolCallId": name, "success": false, "error": {"message": message, "code": "failure"}});
        turn(call(name, json!({})), &event("tool.execution_complete", data))
    };
    let session =
        read(&(start("1.0.102") + &failed("edit", "No match") + &failed("crm-save", "locked") + &reply("ok")));
    let [own, external] = ["No match", "locked"].map(|text| find(&session, text));
    assert_eq!([own, external].map(|id| session[id].is(Marks::TOLD)), [true, false]);
    assert_eq!(session.first_request(external).unwrap().carries_flag, Some(false));
}

#[test]
fn a_hook_can_replace_the_prompt_or_speak_as_the_user() {
    let log = start("1.0.102")
        + &hook("userPromptSubmitted", json!({}), json!({"modifiedPrompt": "test and deploy"}))
        + &event("user.message", json!({"content": "test", "transformedContent": "test and deploy"}))
        + &reply("ok")
        + &hook("agentStop", json!({}), json!({"decision": "block", "reason": "go on"}))
        + &user("go on");
    let session = read(&log);
    let [prompt] = session[ThreadId::MAIN].prompts()[..] else { panic!("one prompt is the user's") };
    assert!(session[prompt].is(Marks::REWRITTEN));
    assert_eq!(trace(&session, "go on", None).screen, Screen::Shown);
}

#[test]
fn an_old_version_drops_a_hooks_context() {
    let context = hook("postToolUse", json!({"toolName": "view"}), json!({"additionalContext": "mind this"}));
    let session =
        read(&(start("1.0.40-2") + &turn(call("view", json!({})), &(context + &result("view", "x"))) + &reply("ok")));
    let lost = find(&session, "mind this");
    assert_eq!((session[lost].kind, session[lost].is(Marks::FOR_MODEL)), (Kind::Injection, true));
    assert_eq!(session.delivery(lost), Delivery::Never);
}

#[test]
fn a_rewind_that_deletes_lines_makes_a_follower_read_anew() {
    let kept = start("1.0.102") + &user("first") + &reply("one");
    let notice = event("session.info", json!({"infoType": "rewind", "message": "Rewound."}));
    let before = kept.clone() + &user("undone") + &reply("two");
    // By the time that it is looked at, the file may have grown past its old length.
    for after in [kept.clone() + &notice, kept + &notice + &user("other") + &reply("three") + &reply("four")] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let run = |log: &mut Log, session: &mut Session| {
            std::iter::repeat_with(|| log.advance(session, true).unwrap()).find(|&step| step != Step::More)
        };
        let open = |session: &mut Session| Log::open(&Target::file(file.path()), session, true).unwrap();
        std::fs::write(&file, &before).unwrap();
        let mut old = Session::default();
        let mut new = Session::default();
        let mut log = open(&mut old);
        assert_eq!(run(&mut log, &mut old), Some(Step::CaughtUp));
        std::fs::write(&file, &after).unwrap();
        assert_eq!(run(&mut log, &mut old), Some(Step::Stale));
        run(&mut open(&mut new), &mut new);
        assert_eq!(outline(&new), outline(&read(&after)));
        assert!(!trace(&new, "undone", None).stored && new.about.caveats.len() == 2);
    }
}

#[test]
fn following_gives_the_same_session() {
    assert_eq!(outline(&follow(EVENTS.as_bytes().chunks(97), |_| {})), outline(&read(EVENTS)));
}
