//! OpenCode's database while another process writes it. Locks only mean something between processes.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;

use crate::scratch::Scratch;

fn writer(scratch: &Scratch) -> Connection {
    let db = Connection::open(scratch.write("live/opencode.db", "")).unwrap();
    // With no patience, a write that a reader holds up is an error.
    db.busy_timeout(Duration::ZERO).unwrap();
    db.pragma_update(None, "journal_mode", "WAL").unwrap();
    db.execute_batch(include_str!("../fixtures/opencode/schema.sql")).unwrap();
    db.execute_batch("INSERT INTO session VALUES ('ses_1', NULL, '/w', 'Live', '1.19.5', NULL, 1, 1)").unwrap();
    prompt(&db, 1);
    db
}

fn prompt(db: &Connection, number: u32) {
    let sql = format!(
        r#"SAVEPOINT one;
        INSERT INTO message VALUES ('m{number}', 'ses_1', {number}, {number}, '{{"role":"user"}}');
        INSERT INTO part VALUES ('p{number}', 'm{number}', {number}, '{{"type":"text","text":"{number}"}}');
        RELEASE one"#
    );
    db.execute_batch(&sql).unwrap();
}

fn prompts(scratch: &Scratch, folder: &str) -> Vec<u32> {
    let run = scratch.run(["show", "--json", &format!("{folder}/opencode.db")]);
    assert_eq!(run.code, Some(0), "{}", run.stderr);
    assert!(!run.stdout.contains("made-up-token"));
    run.rows().iter().map(|row| row["text"].as_str().unwrap().parse().unwrap()).collect()
}

/// Opens no file, since closing one would drop the writer's locks on it.
fn listing(folder: &Path) -> BTreeMap<std::ffi::OsString, (u64, std::time::SystemTime)> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap());
    let stamp = |file: std::fs::Metadata| (file.len(), file.modified().unwrap());
    entries.map(|entry| (entry.file_name(), stamp(entry.metadata().unwrap()))).collect()
}

#[test]
fn commits_are_read_and_an_open_transaction_is_not() {
    let scratch = Scratch::new();
    let db = writer(&scratch);
    db.execute_batch("BEGIN IMMEDIATE").unwrap();
    prompt(&db, 2);
    assert_eq!(prompts(&scratch, "live"), [1]);
    db.execute_batch("COMMIT").unwrap();
    assert_eq!(prompts(&scratch, "live"), [1, 2]);
}

#[test]
fn a_busy_writer_is_never_held_up() {
    let scratch = Scratch::new();
    let db = writer(&scratch);
    db.pragma_update(None, "wal_autocheckpoint", 20).unwrap();
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| [(); 5].map(|()| prompts(&scratch, "live")));
        for number in (2..2_000).take_while(|_| !reader.is_finished()) {
            prompt(&db, number);
            std::thread::sleep(Duration::from_millis(1));
        }
        for seen in reader.join().unwrap() {
            assert!(!seen.is_empty() && seen.iter().copied().eq(1..=seen.len() as u32));
        }
    });
}

#[test]
fn no_file_is_made_or_changed_whichever_side_files_exist() {
    let scratch = Scratch::new();
    let db = writer(&scratch);
    let read_untouched = |folder: &str| {
        let before = listing(&scratch.home().join(folder));
        assert_eq!(prompts(&scratch, folder), [1], "{folder}");
        assert_eq!(listing(&scratch.home().join(folder)), before, "{folder}");
        before.len()
    };
    assert_eq!(read_untouched("live"), 3);
    // Windows does not let the writer's locked index be copied.
    let copies: &[(&str, &[&str])] = &[("copied", &["", "-wal"]), ("crashed", &["", "-wal", "-shm"])];
    for (folder, suffixes) in copies.iter().take(if cfg!(windows) { 1 } else { 2 }) {
        for suffix in *suffixes {
            let bytes = std::fs::read(scratch.home().join(format!("live/opencode.db{suffix}"))).unwrap();
            scratch.write(&format!("{folder}/opencode.db{suffix}"), bytes);
        }
        assert_eq!(read_untouched(folder), suffixes.len());
    }
    drop(db);
    assert_eq!(read_untouched("live"), 1);
}
