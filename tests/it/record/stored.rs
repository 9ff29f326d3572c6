//! `sightline captures`

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::BODY;
use super::bench::{Bench, eventually};
use crate::scratch::CAPTURES;

const HEADER: &str = "{\"type\":\"capture\",\"version\":1,\"harness\":\"codex\",\"cwd\":\"/demo\"}\n";

fn write(bench: &Bench, name: &str, text: &str, days_old: u64) {
    let path = bench.home.write(&format!("{CAPTURES}/{name}"), text);
    let file = File::options().write(true).open(path).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(days_old * 86_400)).unwrap();
}

#[test]
fn only_old_captures_are_removed_and_only_when_asked() {
    let bench = Bench::new();
    let exists = |name: &str| bench.path(CAPTURES).join(name).exists();
    write(&bench, "1-old.jsonl", HEADER, 40);
    write(&bench, "2-new.jsonl", HEADER, 2);
    write(&bench, "notes.jsonl", "{\"mine\":1}\n", 40);
    write(&bench, "sessions/old", &format!("{}\n", bench.path(CAPTURES).join("1-old.jsonl").display()), 0);

    let listed = bench.home.run(["captures", "--json"]);
    assert_eq!(listed.column("bytes"), [HEADER.len(), HEADER.len()]);
    assert_eq!(listed.column("harness"), ["codex", "codex"]);
    assert!(
        bench
            .home
            .run(["captures", "--older-than", "4w"])
            .stdout
            .contains(&format!("1 capture, {} B, in", HEADER.len()))
    );
    for bad in [&["--remove"][..], &["--remove", "--older-than", "30"], &["--remove", "--older-than=-1d"]] {
        assert_eq!(bench.home.run([&["captures"], bad].concat()).code, Some(2), "{bad:?}");
    }
    assert!(exists("1-old.jsonl"));

    assert_eq!(bench.home.run(["captures", "--older-than", "30d", "--remove", "--json"]).column("removed"), [true]);
    assert_eq!(["1-old.jsonl", "sessions/old", "2-new.jsonl", "notes.jsonl"].map(exists), [false, false, true, true]);
}

#[test]
fn a_capture_that_is_being_written_stays() {
    let bench = Bench::new();
    let proxy = bench.proxy(&["--upstream", &bench.url()]);
    bench.exchange(&proxy, "/v1/messages", BODY, 200, "{}");
    let remove = || bench.home.run(["captures", "--older-than", "0s", "--remove", "--json"]).rows().pop();
    let row = eventually(remove);
    assert_eq!((&row["recording"], &row["removed"]), (&json!(true), &json!(false)));
    proxy.kill();
    assert_eq!(remove().unwrap()["removed"], true);
    assert_eq!(remove(), None);
}
