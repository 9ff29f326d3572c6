//! The requests that the journal gives, and a log that grows.

use super::*;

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
    assert_eq!(shown_and_sent(&session, "Only plan."), (Screen::Hidden, Some(false)));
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
    assert_eq!(session.delivery(find(&session, "4 passed")), Delivery::Sent(3));
}

#[test]
fn a_growing_log_gives_the_same_session() {
    for size in [97, 1500] {
        assert_eq!(outline(&follow(JOURNAL.as_bytes().chunks(size), |_| {})), outline(&read(JOURNAL)));
    }
}
