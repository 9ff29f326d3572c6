//! `show`, `context`, `trace` and `check`.

use crate::scratch::Scratch;

#[test]
fn a_file_that_cannot_be_read_gets_one_line_and_status_2() {
    let scratch = Scratch::new();
    scratch.write("table.csv", "a,b\n1,2\n");
    scratch.write("other.jsonl", "{\"name\":\"x\"}\n");
    scratch.write("empty.jsonl", "");
    for (file, cause) in [
        ("absent.jsonl", "no such file"),
        ("table.csv", "it holds no JSON records"),
        ("other.jsonl", "of no known format"),
        ("empty.jsonl", "it is empty"),
    ] {
        let run = scratch.run(["show", file]);
        assert_eq!((run.code, run.stdout.as_str(), run.stderr.lines().count()), (Some(2), "", 1), "{file}");
        assert!(
            run.stderr.starts_with(&format!("sightline: {file}: ")) && run.stderr.contains(cause),
            "{}",
            run.stderr
        );
    }
}
