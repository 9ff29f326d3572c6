//! Finding sessions: `ls`, and ids in place of paths.

use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::scratch::{CONFIG, Run, Scratch, native};

fn session(scratch: &Scratch, path: &str, id: &str, cwd: &str, hours_old: u64) {
    let header = json!({"type": "session", "version": 3, "id": id, "cwd": cwd});
    let prompt = json!({"type": "message", "id": "1", "parentId": null, "message": {"role": "user", "content": format!("About {id}")}});
    let file = std::fs::File::options().write(true).open(scratch.write(path, format!("{header}\n{prompt}\n"))).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(3600 * hours_old)).unwrap();
}

fn three_sessions() -> Scratch {
    let scratch = Scratch::new();
    session(&scratch, ".pi/agent/sessions/a/1.jsonl", "aaaa-1111", scratch.home().to_str().unwrap(), 9);
    session(&scratch, ".pi/agent/sessions/b/2.jsonl", "aaaa-2222", "/code/shop", 5);
    session(&scratch, ".pi/agent/sessions/b/3.jsonl", "bbbb-3333", "/code/shop", 0);
    session(&scratch, ".pi/agent/sessions/b/superseded.jsonl", "bbbb-3333", "/code/shop", 7);
    scratch.write(".pi/agent/sessions/b/empty.jsonl", "");
    scratch
}

#[test]
fn this_folder_comes_first_and_then_the_newest() {
    let run = three_sessions().run(["ls", "--json"]);
    assert_eq!(run.column("id"), ["aaaa-1111", "bbbb-3333", "aaaa-2222"]);
    assert_eq!(run.column("live"), [false, true, false]);
    assert_eq!(run.rows()[1]["title"], "About bbbb-3333");
}

#[test]
fn age_order_and_since_all_go_by_the_last_record() {
    let scratch = Scratch::new();
    let prompt = |days: i64, text: &str| {
        let time = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days);
        json!({"type": "message", "timestamp": time.to_string(), "message": {"role": "user", "content": text}})
    };
    let header = |id: &str| json!({"type": "session", "version": 3, "id": id, "cwd": "/code"});
    session(&scratch, "logs/untimed.jsonl", "untimed", "/code", 5);
    scratch.write("logs/copy.jsonl", format!("{}\n{}\n", header("copy"), prompt(3, "Old")));
    let long_end = prompt(0, &"word ".repeat(50_000));
    scratch.write("logs/resumed.jsonl", format!("{}\n{}\n{long_end}\n", header("resumed"), prompt(9, "Older")));

    let all = scratch.run(["ls", "logs", "--json"]);
    assert_eq!(all.column("id"), ["resumed", "untimed", "copy"]);
    assert_eq!(all.column("live"), [true, false, false]);
    assert_eq!(scratch.run(["ls", "logs", "--since", "2d", "--json"]).column("id"), ["resumed", "untimed"]);
    let table = scratch.run(["ls", "logs"]).stdout;
    assert!(table.lines().any(|row| row.contains("copy.jsonl") && row.contains(" 3d ")), "{table}");
}

#[test]
fn an_id_or_its_start_opens_a_session() {
    let scratch = three_sessions();
    assert!(scratch.run(["show", "bbbb"]).stdout.contains("About bbbb-3333"));
    let several = scratch.run(["show", "aaaa"]);
    let none = scratch.run(["show", "cccc"]);
    assert!(several.code == Some(2) && several.stderr.contains("2 sessions"));
    assert!(none.code == Some(2) && none.stderr.contains("no session has such an id"));
}

#[test]
fn variables_and_the_configuration_name_other_folders() {
    let scratch = three_sessions();
    session(&scratch, "moved/sessions/4.jsonl", "moved", "/code", 1);
    session(&scratch, "saved/5.jsonl", "saved", "/code", 2);
    scratch.write(CONFIG, "folders = [\"~/saved\"]\n");
    let run: Run =
        scratch.command().env("PI_CODING_AGENT_DIR", "~/moved").args(["ls", "--json"]).output().unwrap().into();
    assert_eq!(run.column("id"), ["moved", "saved"]);
}

#[test]
fn a_title_at_the_end_of_a_long_log_is_found() {
    let scratch = Scratch::new();
    session(&scratch, "logs/long.jsonl", "long", "/code", 0);
    let filler = format!("{}\n", json!({"type": "custom", "data": "x".repeat(1000)})).repeat(3000);
    let start = std::fs::read_to_string(scratch.home().join("logs/long.jsonl")).unwrap();
    scratch
        .write("logs/long.jsonl", format!("{start}{filler}{}\n", json!({"type": "session_info", "name": "Renamed"})));
    assert_eq!(scratch.run(["ls", "logs", "--json"]).column("title"), ["Renamed"]);
}

#[test]
fn with_no_sessions_it_says_where_it_looked() {
    let run = Scratch::new().run(["ls"]);
    assert!(
        run.code == Some(0) && run.stdout.is_empty() && run.stderr.contains(&native(".pi/agent/sessions")),
        "{}",
        run.stderr
    );
}

#[test]
fn a_damaged_database_is_named_and_the_rest_is_listed() {
    let scratch = three_sessions();
    scratch.write(".local/share/opencode/opencode.db", format!("SQLite format 3\0{}", "x".repeat(5000)));
    let run = scratch.run(["ls", "--json"]);
    assert_eq!((run.code, run.rows().len()), (Some(2), 3));
    assert!(run.stderr.contains("opencode.db: "), "{}", run.stderr);
}
