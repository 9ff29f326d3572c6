//! Branches, rewinds, compactions and breaks in the chain of records.

use super::*;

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
fn newer_kinds_are_unknown_and_forked_history_is_inherited() {
    let forked = with(user("copied"), json!({"forkedFrom": {"sessionId": "t"}}));
    let session = session(vec![forked, attachment(json!({"type": "novel"})), json!({"type": "novel"}), say("own")]);
    assert_eq!(session.unknown(), 2);
    assert_eq!(["copied", "own"].map(|text| session[find(&session, text)].is(Marks::INHERITED)), [true, false]);
}

#[test]
fn only_the_break_at_which_a_resume_stops_is_marked() {
    let session = session(vec![user("go"), under(90, say("one")), user("on"), under(91, say("two"))]);
    let broken: Vec<_> = session.ids().filter(|&id| session[id].is(Marks::BROKEN_CHAIN)).collect();
    assert_eq!(broken, [find(&session, "two")]);
}

#[test]
fn a_prompt_in_the_middle_of_an_earlier_turn_is_a_break_and_a_copied_reply_is_none() {
    let is_broken = |astray: Value| {
        let earlier = vec![user("go"), bash("m", "c"), result("c", "ok"), say("one"), user("on"), say("two")];
        let session = session([earlier, vec![under(3, astray)]].concat());
        session.ids().any(|id| session[id].is(Marks::BROKEN_CHAIN))
    };
    assert_eq!([is_broken(user("resumed")), is_broken(say("one"))], [true, false]);
}
