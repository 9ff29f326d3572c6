//! pi logs, read whole.

use serde_json::json;

use super::script::Script;
use crate::harness::testing::{context, find, read};
use crate::session::{Axis, Delivery, Kind, Marks, Part, Presence, Screen, Status, ThreadId, Why, trace};

#[test]
fn the_three_axes_have_their_own_deliveries() {
    let session = Script::new()
        .entry(json!({"type": "custom_message", "content": "drawn", "display": true}))
        .entry(json!({"type": "custom_message", "content": "secret", "display": false}))
        .entry(json!({"type": "custom", "data": {"note": "filed"}}))
        .message(json!({"role": "bashExecution", "command": "ls", "output": "private", "excludeFromContext": true}))
        .user("go")
        .reply("done")
        .read();
    let deliveries = ["drawn", "secret", "filed", "private", "done"].map(|text| {
        let id = find(&session, text);
        (session[id].axis, session[id].screen, session.delivery(id))
    });
    assert_eq!(
        deliveries,
        [
            (Axis::Message, Screen::Shown, Delivery::Sent(1)),
            (Axis::Message, Screen::Hidden, Delivery::Sent(1)),
            (Axis::Entry, Screen::Hidden, Delivery::Never),
            (Axis::Entry, Screen::Shown, Delivery::Never),
            (Axis::Message, Screen::Shown, Delivery::Pending),
        ]
    );
}

#[test]
fn details_are_stored_and_neither_shown_nor_sent() {
    let script =
        Script::new().user("go").call("save", json!({})).result("fine", json!({"details": {"why": "say \"no\""}}));
    let session = script.reply("done").read();
    let [details, content, absent] = ["say \"no\"", "fine", "elsewhere"].map(|text| trace(&session, text, None));
    assert_eq!((details.stored, details.screen, details.sent), (true, Screen::Hidden, Some(false)));
    assert_eq!((content.sent, content.requests), (Some(true), vec![(ThreadId::MAIN, vec![2])]));
    assert_eq!((absent.stored, absent.sent), (false, None));
}

#[test]
fn a_branch_leaves_the_old_path_and_can_return_to_it() {
    let script = Script::new().user("a").reply("b").user("c").reply("d");
    let session = script.from("e2").user("x").reply("y").from("e4").user("e").reply("f").read();
    assert_eq!(context(&session, 3), ["a", "b", "x"]);
    assert_eq!(context(&session, 4), ["a", "b", "c", "d", "e"]);
    assert!(
        matches!(session.presence(session[ThreadId::MAIN].prompts()[1], 3), Presence::Left(exit) if exit.why == Why::Branch)
    );
    assert_eq!(
        session[ThreadId::MAIN].requests().iter().map(|request| request.parent).collect::<Vec<_>>(),
        [0, 1, 1, 2]
    );
}

#[test]
fn a_compaction_keeps_what_it_names_and_only_its_own_summary() {
    let script = Script::new().user("a").reply("b").user("c").reply("d").compact("first", "e3").user("e").reply("f");
    let session = script.compact("second", "e4").user("g").reply("h").read();
    let third = context(&session, 3);
    let fourth = context(&session, 4);
    assert!(third[0].ends_with("<summary>\nfirst\n</summary>") && fourth[0].contains("second"));
    assert_eq!(third[1..], ["c", "d", "e"]);
    assert_eq!(fourth[1..], ["d", "e", "f", "g"]);
}

#[test]
fn the_last_edit_of_a_message_wins() {
    let edit = |target, replacement| json!({"type": "context_edit", "targetId": target, "replacement": replacement});
    let script = Script::new().user("a").reply("b").entry(edit("e1", json!({"content": "one"})));
    let script = script.entry(edit("e1", json!({"content": "two"}))).entry(edit("e2", json!(null)));
    assert_eq!(context(&script.user("c").reply("d").read(), 2), ["two", "c"]);
}

#[test]
fn system_messages_patch_sections_in_place_and_change_the_tools() {
    let patch =
        json!({"role": "system", "sections": {"rules": "new", "extra": null}, "toolsRemoved": [{"name": "bash"}]});
    let script = Script::new().system(json!({"rules": "old", "extra": "x", "cwd": "here"}), &["bash", "read"]);
    let session = script.user("a").reply("b").message(patch).user("c").reply("d").read();
    assert_eq!(context(&session, 2), ["new", "here", r#"{"name":"read"}"#, "a", "b", "c"]);
    assert_eq!(session.offered(ThreadId::MAIN, 1).count(), 2);
}

#[test]
fn an_aborted_reply_is_a_request_and_is_never_sent_back() {
    let session = Script::new()
        .user("a")
        .assistant(json!([{"type": "text", "text": "half"}]), "aborted")
        .user("b")
        .reply("c")
        .read();
    assert_eq!(context(&session, 2), ["a", "b"]);
    assert_eq!(session.delivery(find(&session, "half")), Delivery::Never);
}

#[test]
fn escape_during_a_tool_makes_no_request() {
    let script = Script::new().user("a").call("bash", json!({})).result("Command aborted", json!({"isError": true}));
    let session = script.assistant(json!([]), "aborted").read();
    assert_eq!(session[ThreadId::MAIN].last_request(), 1);
    assert_eq!(session[find(&session, "Command aborted")].status, Status::Interrupted);
}

#[test]
fn a_call_without_a_result_gets_a_made_up_one_that_is_not_stored() {
    let session = Script::new().user("a").call("bash", json!({})).user("b").reply("c").read();
    assert_eq!(context(&session, 2), ["a", "bash {}", "No result provided", "b"]);
    assert!(!trace(&session, "No result provided", None).stored);
}

#[test]
fn thinking_goes_only_to_the_model_that_wrote_it_if_the_log_is_recent() {
    let rest = |script: Script| {
        let script = script.user("a").assistant(json!([{"type": "thinking", "thinking": "hm"}]), "stop");
        script.api("openai-responses").user("b").reply("c").api("anthropic-messages").user("d").reply("e").read()
    };
    let recent = rest(Script::new().system(json!({}), &[]));
    let old = rest(Script::new());
    assert_eq!(context(&recent, 2), ["a", "b"]);
    assert_eq!(context(&recent, 3), ["a", "hm", "b", "c", "d"]);
    assert_eq!(context(&old, 2), ["a", "hm", "b"]);
}

#[test]
fn format_1_is_a_straight_line_that_compacts_by_index() {
    let say =
        |role, text| json!({"type": "message", "message": {"role": role, "content": [{"type": "text", "text": text}]}});
    let lines = [
        json!({"type": "session", "id": "old", "cwd": "/code"}),
        say("user", "a"),
        say("assistant", "b"),
        say("hookMessage", "c"),
        json!({"type": "compaction", "summary": "s", "firstKeptEntryIndex": 3}),
        say("assistant", "d"),
    ];
    let session = read(&lines.map(|line| format!("{line}\n")).concat());
    assert_eq!(context(&session, 2)[1..], ["c"]);
    assert!(session.ids().all(|id| !session[id].is(Marks::BROKEN_CHAIN)));
}

#[test]
fn a_lost_line_a_cycle_or_a_repeat_loses_no_other_history() {
    let whole = Script::new().user("a").reply("b").user("c").reply("d").text();
    let lines: Vec<&str> = whole.lines().collect();
    let lost = read(&[lines[0], lines[1], "Killed", lines[3], lines[4]].join("\n"));
    assert_eq!(context(&lost, 1), ["a", "c"]);
    assert!(lost[find(&lost, "\"e3\"")].is(Marks::BROKEN_CHAIN));
    let cycle = read(&whole.replace(r#""parentId":null"#, r#""parentId":"e4""#));
    assert_eq!(context(&cycle, 2), ["a", "b", "c"]);
    let repeated = read(&[lines[0], lines[1], lines[2], lines[2], lines[3], lines[4]].join("\n"));
    assert_eq!((context(&repeated, 2), repeated.unknown()), (vec!["a".into(), "b".into(), "c".to_owned()], 1));
}

#[test]
fn a_record_from_a_newer_version_has_no_verdict() {
    let session = Script::new().user("a").entry(json!({"type": "hologram", "text": "new"})).reply("b").read();
    let id = find(&session, "new");
    assert_eq!(
        (session[id].kind, session[id].screen, session.delivery(id)),
        (Kind::Unknown, Screen::Unknown, Delivery::Unknown)
    );
    assert_eq!(context(&session, 1), ["a"]);
}

#[test]
fn a_sub_agent_in_the_details_is_a_thread() {
    let reply = json!({"role": "assistant", "content": [{"type": "text", "text": "Planned."}], "stopReason": "stop"});
    let details = json!({"results": [{"agent": "planner", "task": "Plan it", "exitCode": 0, "messages": [reply]}]});
    let script = Script::new().user("Go").call("subagent", json!({})).result("Done", json!({"details": details}));
    let session = script.reply("First").from("e3").reply("Second").read();
    let (reply, result) = (find(&session, "Planned."), find(&session, "Done"));
    let thread = session.agent_of(session.call_of(result).unwrap()).unwrap();
    assert_eq!((session[reply].thread, session[thread].report), (thread, Some(result)));
    assert_eq!(session.read(session[thread].prompts()[0], Part::Content), "Plan it");
    assert_eq!(
        session.read(result, Part::Details),
        r#"{"results":[{"agent":"planner","task":"Plan it","exitCode":0}]}"#
    );
    assert_eq!(context(&session, 3), ["Go", "subagent {}", "Done"]);
}

#[test]
fn an_extension_is_the_source_of_its_messages() {
    let session =
        Script::new().entry(json!({"type": "custom_message", "customType": "rules", "content": "Be brief"})).read();
    assert_eq!(crate::harness::testing::source(&session, "Be brief"), "extension: rules");
}
