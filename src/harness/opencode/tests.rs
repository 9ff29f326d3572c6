//! The reader, on exports and on databases that the tests build.

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::*;
use crate::harness::testing::{context, find, read, read_file};
use crate::harness::{Feed, Log, Step, Target};
use crate::session::{Delivery, Marks, Part, Presence, Screen, Session, Status, ThreadId, Why};

const EXPORT: &str = include_str!("../../../tests/fixtures/opencode/export.jsonl");
const SCHEMA: &str = include_str!("../../../tests/fixtures/opencode/schema.sql");
/// With characters that mean something in a URI.
const NAME: &str = "open code%3f#.db";

/// Writes as OpenCode does: rows in place, and each version to the journal if that is on.
struct Writer {
    folder: tempfile::TempDir,
    db: Connection,
    has_journal: bool,
    clock: i64,
}

impl Writer {
    fn new(has_journal: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let db = Connection::open(folder.path().join(NAME)).unwrap();
        db.execute_batch(SCHEMA).unwrap();
        let mut writer = Self { folder, db, has_journal, clock: 0 };
        writer.session("ses_fixture", None);
        writer
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join(NAME)
    }

    fn event(&mut self, session: &Value, kind: &str, data: Value) {
        self.clock += 1;
        if self.has_journal {
            let row = params![session.as_str(), self.clock, kind, data.to_string()];
            self.db.execute("INSERT INTO event VALUES (?, ?, ?, ?)", row).unwrap();
        }
    }

    fn session(&mut self, id: &str, parent: Option<&str>) {
        let sql = "INSERT INTO session VALUES (?1, ?2, '/w', 'On ' || ?1, '1.19.5', NULL, 1, ?3)";
        self.db.execute(sql, params![id, parent, self.clock]).unwrap();
        self.event(&id.into(), "session.created.1", json!({"info": {"id": id}}));
    }

    fn message(&mut self, info: &Value) {
        let created = info["time"]["created"].as_i64().unwrap_or(self.clock);
        let row = params![info["id"].as_str(), info["sessionID"].as_str(), created, self.clock, info.to_string()];
        self.db.execute("REPLACE INTO message VALUES (?, ?, ?, ?, ?)", row).unwrap();
        self.event(&info["sessionID"], "message.updated.1", json!({"info": info}));
    }

    fn part(&mut self, part: &Value) {
        let row = params![part["id"].as_str(), part["messageID"].as_str(), self.clock, part.to_string()];
        self.db.execute("REPLACE INTO part VALUES (?, ?, ?, ?)", row).unwrap();
        self.event(&part["sessionID"], "message.part.updated.1", json!({"part": part}));
    }

    /// A message with one part.
    fn say(&mut self, session: &str, id: &str, role: &str, mut part: Value) {
        self.message(&json!({"id": id, "sessionID": session, "role": role}));
        (part["id"], part["messageID"], part["sessionID"]) = (format!("prt_{id}").into(), id.into(), session.into());
        self.part(&part);
    }

    /// Writes the fixture in stages, as a running session would, and calls `each` after every one.
    fn play(&mut self, mut each: impl FnMut()) {
        let export = serde_json::from_str::<Value>(EXPORT).unwrap();
        let mut pruned = Vec::new();
        for message in export["messages"].as_array().unwrap() {
            if message["info"]["role"] == "user" {
                pruned.drain(..).for_each(|part| self.part(part));
            }
            let mut begun = message["info"].clone();
            (begun["finish"], begun["error"]) = (Value::Null, Value::Null);
            self.message(&begun);
            each();
            let parts = message["parts"].as_array().unwrap();
            for part in parts {
                let mut begun = part.clone();
                if part["type"] == "tool" {
                    begun["state"] = json!({"status": "running", "input": {}, "metadata": {"output": "so far"}});
                }
                self.part(&begun);
                each();
            }
            for part in parts.iter().rev() {
                let mut ended = part.clone();
                if ended.pointer_mut("/state/time/compacted").map(Value::take).is_some() {
                    pruned.push(part);
                }
                self.part(&ended);
                each();
            }
            self.message(&message["info"]);
            each();
        }
    }
}

struct Follower(Log, Session);

impl Follower {
    fn new(path: PathBuf) -> Self {
        let mut session = Session::default();
        Self(Log::open(&Target::file(path), &mut session, true).unwrap(), session)
    }

    fn catch_up(&mut self) -> Step {
        std::iter::repeat_with(|| self.0.advance(&mut self.1, true).unwrap()).find(|&step| step != Step::More).unwrap()
    }
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

/// Those of every request, and of the next.
fn contexts(session: &Session) -> Vec<Vec<String>> {
    (1..=session[ThreadId::MAIN].last_request() + 1).map(|request| context(session, request)).collect()
}

#[test]
fn synthetic_and_ignored_parts_split_the_screen_from_the_model() {
    let session = read(EXPORT);
    let deliveries = ["ticket 12", "budget low", "trace 41", "use cents"].map(|text| find(&session, text));
    assert_eq!(
        deliveries.map(|id| (session[id].screen, session.delivery(id))),
        [
            (Screen::Hidden, Delivery::Sent(1)),
            (Screen::Shown, Delivery::Never),
            (Screen::Hidden, Delivery::Never),
            (Screen::Hidden, Delivery::Sent(2))
        ]
    );
    assert_eq!(session.unknown(), 0);
}

#[test]
fn results_follow_the_whole_reply_and_lack_the_exit_code() {
    let session = read(EXPORT);
    assert_eq!(context(&session, 2)[5..8], ["Both started", "(no output)", "1: select"]);
    let result = find(&session, "(no output)");
    assert_eq!((session[result].status, session.exit_code(result)), (Status::Ok, Some(3)));
    assert!(!session[result].is(Marks::REWRITTEN));
}

#[test]
fn pruning_counts_from_its_own_time() {
    let session = read(EXPORT);
    let result = find(&session, "(no output)");
    assert_eq!(session.presence(result, 2), Presence::In);
    assert!(matches!(session.presence(result, 3), Presence::Left(exit) if exit.why == Why::Removed));
    assert_eq!(context(&session, 3)[6], "[Old tool result content cleared]");
}

#[test]
fn each_kind_of_outcome_has_its_status() {
    let session = read(EXPORT);
    let rewritten = find(&session, "card declined");
    assert!(session[rewritten].is(Marks::REWRITTEN));
    assert_eq!(session.model_text(rewritten).unwrap(), "all fine");
    let unknown = session.result_of(find(&session, "unavailable tool")).unwrap();
    assert_eq!((session.name(unknown), session[unknown].status), ("refund", Status::NoSuchTool));
    assert_eq!(session[find(&session, "rejected permission")].status, Status::Refused);
    let abandoned = find(&session, "3 of 9");
    assert_eq!(session[abandoned].status, Status::Missing);
    assert_eq!(session.model_text(abandoned).unwrap(), "[Tool execution was interrupted]");
}

#[test]
fn a_failed_reply_is_dropped_and_an_aborted_one_is_kept() {
    let session = read(EXPORT);
    let deliveries = ["half a thought", "overloaded", "It is a tr"].map(|text| session.delivery(find(&session, text)));
    assert_eq!(deliveries, [Delivery::Never, Delivery::Never, Delivery::Sent(6)]);
}

#[test]
fn a_summary_comes_before_the_turns_that_it_keeps() {
    let session = read(EXPORT);
    assert_eq!(session[ThreadId::MAIN].last_request(), 6, "neither a summary nor a user's command is a request");
    assert_eq!(context(&session, 6), ["What did we do so far?", "Work so far", "Explain", "It is a tr", "Go on"]);
    let presence = session.presence(find(&session, "up 2 days"), 6);
    assert!(matches!(presence, Presence::Left(exit) if exit.why == Why::Compacted));
}

#[test]
fn an_export_s_items_have_their_own_lines() {
    let pretty = serde_json::to_string_pretty(&serde_json::from_str::<Value>(EXPORT).unwrap()).unwrap();
    let session = read(&pretty);
    let line = session[find(&session, "Going")].line().unwrap() as usize;
    assert!(pretty.lines().skip(line).take(5).any(|line| line.contains("Going")));
}

#[test]
fn events_and_rows_give_the_requests_of_an_export_whether_followed_or_not() {
    for has_journal in [true, false] {
        let mut writer = Writer::new(has_journal);
        let mut follower = Follower::new(writer.path());
        writer.play(|| assert_eq!(follower.catch_up(), Step::CaughtUp));
        let whole = read_file(writer.path());
        assert_eq!(contexts(&whole), contexts(&read(EXPORT)));
        assert_eq!(contexts(&follower.1), contexts(&whole));
        assert_eq!(follower.1.len(), whole.len());
        assert_eq!(whole.about.caveats.contains(NO_HISTORY), !has_journal);
        let revision = follower.1.revision();
        follower.catch_up();
        assert_eq!(follower.1.revision(), revision);
    }
}

#[test]
fn the_journal_keeps_an_undone_turn_and_rows_do_not() {
    for has_journal in [true, false] {
        let mut writer = Writer::new(has_journal);
        writer.say("ses_fixture", "m1", "user", text("mistake"));
        writer.say("ses_fixture", "m2", "assistant", text("oops"));
        writer.db.execute_batch(r#"UPDATE session SET revert = '{"messageID":"m1"}'"#).unwrap();
        let mut follower = Follower::new(writer.path());
        follower.catch_up();
        assert_eq!(contexts(&follower.1), [vec!["mistake"], vec![]]);
        writer.db.execute_batch("DELETE FROM message; UPDATE session SET revert = NULL").unwrap();
        for id in ["m1", "m2"] {
            writer.event(&"ses_fixture".into(), "message.removed.1", json!({"messageID": id}));
        }
        writer.say("ses_fixture", "m3", "user", text("better"));
        if has_journal {
            follower.catch_up();
            assert_eq!(contexts(&follower.1), [["mistake"], ["better"]]);
        } else {
            assert_eq!(follower.catch_up(), Step::Stale);
        }
    }
}

#[test]
fn a_sub_agent_is_a_thread_and_no_session_of_its_own() {
    let mut writer = Writer::new(true);
    let state = json!({"status": "completed", "input": {}, "output": "report", "metadata": {"sessionId": "ses_sub"}});
    writer.say("ses_fixture", "m1", "assistant", json!({"type": "tool", "tool": "task", "state": state}));
    writer.session("ses_sub", Some("ses_fixture"));
    writer.say("ses_sub", "m2", "user", text("errand"));
    let session = read_file(writer.path());
    let task = session[find(&session, "errand")];
    let thread = &session[task.thread];
    assert_eq!((task.screen, task.line(), thread.title.as_deref()), (Screen::Collapsed, None, Some("On ses_sub")));
    assert_eq!(thread.report, Some(find(&session, "report")));
    assert_eq!(session.name(thread.call.unwrap()), "task");
    assert_eq!(database::list(&writer.path()).unwrap().len(), 1);
}

#[test]
fn the_newest_session_is_the_default_and_a_prefix_chooses_another() {
    let mut writer = Writer::new(true);
    writer.session("ses_later", None);
    let chosen = |wanted: Option<&str>| {
        let target = Target { path: writer.path(), session: wanted.map(Into::into) };
        let mut session = Session::default();
        let mut log = Log::open(&target, &mut session, false).map_err(|error| error.cause)?;
        log.advance(&mut session, false).unwrap();
        Ok::<_, String>(session.about.id.unwrap())
    };
    assert_eq!(chosen(None).unwrap(), "ses_later");
    assert_eq!(chosen(Some("ses_f")).unwrap(), "ses_fixture");
    assert_eq!(chosen(Some("ses_")).unwrap_err(), "2 sessions match \"ses_\"");
    assert_eq!(chosen(Some("%")).unwrap_err(), "no session matches \"%\"");
}

#[test]
fn a_damaged_row_costs_that_row_alone() {
    let mut writer = Writer::new(false);
    writer.say("ses_fixture", "m1", "user", text("lost"));
    writer.say("ses_fixture", "m2", "user", text("whole"));
    writer.db.execute_batch("UPDATE part SET data = '{torn' WHERE id = 'prt_m1'").unwrap();
    let session = read_file(writer.path());
    assert_eq!(session.read(find(&session, "{torn"), Part::Reason), "a part's data is not JSON");
    assert_eq!(context(&session, 1), ["whole"]);
}

#[test]
fn a_view_cannot_stand_in_for_a_table() {
    let writer = Writer::new(false);
    writer.db.execute_batch("DROP TABLE part; CREATE VIEW part AS SELECT * FROM account").unwrap();
    assert!(database::list(&writer.path()).unwrap_err().cause.starts_with("not a session log"));
}

#[test]
fn the_environment_moves_the_database() {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("data/opencode");
    std::fs::create_dir_all(&folder).unwrap();
    ["opencode-dev.db", "opencode-dev.db-wal"].iter().for_each(|name| std::fs::write(folder.join(name), "").unwrap());
    let variables =
        [("XDG_DATA_HOME", "~/data"), ("OPENCODE_DB", "own.db")].map(|(key, value)| (key.into(), value.into()));
    let environment = Environment { home: home.path().to_owned(), variables: variables.into(), captures: None };
    assert_eq!(databases(&environment), ["opencode-dev.db", "opencode.db", "own.db"].map(|name| folder.join(name)));
}
