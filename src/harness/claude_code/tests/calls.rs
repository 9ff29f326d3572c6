//! Calls and how they end.

use super::*;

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
