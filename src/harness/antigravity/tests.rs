//! The reader, on a transcript of our own writing.

use std::path::{Path, PathBuf};

use super::*;
use crate::harness::testing::{context, find, outline, read, read_file};
use crate::session::{Delivery, Kind, Part, Screen, Status};

const LOG: &str = include_str!("../../../tests/fixtures/antigravity/transcript.jsonl");

fn write(path: PathBuf, text: &str) -> PathBuf {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, text).unwrap();
    path
}

fn transcript(root: &Path, id: &str, name: &str) -> PathBuf {
    root.join("brain").join(id).join(".system_generated/logs").join(name)
}

#[test]
fn a_prompt_is_shown_without_what_is_sent_around_it() {
    for log in [LOG.to_owned(), LOG.replace('<', "\\u003c").replace('>', "\\u003e")] {
        let session = read(&log);
        assert_eq!(session.screen_text(find(&session, "Build it")).unwrap(), "Build it");
        assert_eq!(context(&session, 1)[0], "<USER_REQUEST>\nBuild it\n</USER_REQUEST>");
        let metadata = find(&session, "Local time");
        assert_eq!((session[metadata].screen, session.delivery(metadata)), (Screen::Hidden, Delivery::Sent(1)));
        assert_eq!(&session[session[ThreadId::MAIN].requests()[0].model], "Coder 2.5 (Low)");
    }
}

#[test]
fn a_reminder_lasts_for_one_request() {
    let session = read(LOG);
    let reminders = |request| context(&session, request).into_iter().filter(|text| text.ends_with("reminder"));
    assert_eq!(
        [1, 2, 3].map(|request| reminders(request).collect::<String>()),
        ["first reminder", "second reminder", ""]
    );
}

#[test]
fn a_result_is_paired_by_its_step_and_not_by_arrival() {
    let session = read(LOG);
    let result = find(&session, "no compiler");
    assert_eq!(session.read(session.call_of(result).unwrap(), Part::Subject), "make");
    assert_eq!((session[result].status, session.exit_code(result)), (Status::Ok, Some(2)));
    assert!(session[result].is_cut());
    let absent = find(&session, "result not in the log");
    assert_eq!(
        (session.call_of(absent), session.delivery(absent)),
        (Some(find(&session, "/absent")), Delivery::Unknown)
    );
    let invalid = find(&session, "no name");
    assert_eq!((session.name(invalid), session[invalid].status), ("mcp_crm_add", Status::Failed));
}

#[test]
fn only_a_later_checkpoint_may_be_a_compaction() {
    let session = read(LOG);
    assert_eq!(session.delivery(find(&session, "early summary")), Delivery::Never);
    assert_eq!(session.delivery(find(&session, "late summary")), Delivery::Unknown);
    assert!([UNVERIFIED, COMPACTED, SHORTENED].iter().all(|caveat| session.about.caveats.contains(caveat)));
    assert_eq!(session.unknown(), 0);
}

#[test]
fn the_full_transcript_gives_the_same_arguments() {
    let full = LOG.replace(r#""\"make\"""#, r#""make""#).replace(r#""500""#, "500");
    assert_ne!(full, LOG);
    assert_eq!(outline(&read(&full)), outline(&read(LOG)));
}

#[test]
fn a_sub_agent_is_found_beside_its_parent() {
    let root = tempfile::tempdir().unwrap();
    let child = r#"{"step_index":0,"source":"SYSTEM","type":"USER_INPUT","status":"DONE","content":"Tally up"}"#;
    write(transcript(root.path(), "child-1", "transcript.jsonl"), child);
    let session = read_file(write(transcript(root.path(), "parent", "transcript.jsonl"), LOG));
    let task = session[find(&session, "Tally up")];
    assert_eq!((task.kind, task.screen), (Kind::Prompt, Screen::Collapsed));
    let thread = &session[task.thread];
    assert_eq!((thread.title.as_deref(), thread.report), (Some("Counter"), Some(find(&session, "Five files"))));
    assert_eq!(session.name(thread.call.unwrap()), "invoke_subagent");
    assert_eq!(session.about.id.as_deref(), Some("parent"));
}

#[test]
fn a_server_s_instructions_are_sent_only_when_read() {
    let root = tempfile::tempdir().unwrap();
    write(root.path().join("mcp/crm/instructions.md"), "Ask before adding");
    write(root.path().join("mcp/mail/instructions.md"), "Never send at night");
    let session = read_file(write(transcript(root.path(), "parent", "transcript.jsonl"), LOG));
    let listings = session[ThreadId::MAIN].listings().iter();
    let listings: Vec<_> = listings.map(|&id| (session.read(id, Part::Subject), session.delivery(id))).collect();
    assert_eq!(
        listings,
        [("crm".into(), Delivery::Never), ("mail".into(), Delivery::Never), ("crm".into(), Delivery::Sent(3))]
    );
}

#[test]
fn one_transcript_stands_for_a_conversation() {
    let home = tempfile::tempdir().unwrap();
    let root = home.path().join("antigravity-cli");
    let short = write(transcript(&root, "a", "transcript.jsonl"), LOG);
    assert!(places::is_session(&short));
    let full = write(transcript(&root, "a", "transcript_full.jsonl"), LOG);
    assert!(places::is_session(&full) && !places::is_session(&short));
    let older = write(transcript(&home.path().join("antigravity"), "a", "transcript.jsonl"), LOG);
    std::fs::File::options().write(true).open(&older).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert!(places::is_session(&full) && !places::is_session(&older));
}
