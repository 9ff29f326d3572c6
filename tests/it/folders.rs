//! `check FOLDER` and `ls FOLDER` account for all that lies there.

use crate::scratch::{Scratch, sample_text};

#[test]
fn a_log_is_found_under_any_name_and_at_any_depth() {
    let deep = format!("{}log.jsonl", "d/".repeat(30));
    for name in ["requests.jsonl.1", "requests.jsonl-20260102", "saved", "notes.out", "target/log.jsonl", &deep] {
        let scratch = Scratch::new();
        scratch.write(&format!("logs/{name}"), sample_text("pi-dropped-failure"));
        assert_eq!(scratch.run(["check", "logs"]).code, Some(1), "{name}");
    }
}

#[test]
fn what_is_passed_over_is_said() {
    let scratch = Scratch::new();
    scratch.write("logs/a.jsonl", sample_text("pi-clean"));
    for name in ["node_modules/b.jsonl", "package.json", "README", "c.jsonl.xz"] {
        scratch.write(&format!("logs/{name}"), "{}");
    }
    let run = scratch.run(["check", "logs"]);
    assert!(run.code == Some(0) && run.stdout.contains("Not session logs: 3 files."), "{}", run.stdout);
    assert!(run.stderr.contains("node_modules") && run.stderr.contains("c.jsonl.xz"), "{}", run.stderr);
}

/// Permissions do not stop root, so the folder is one whose path is too long to open.
#[test]
#[cfg(unix)]
fn a_folder_or_a_link_that_cannot_be_read_fails_the_command() {
    let scratch = Scratch::new();
    scratch.write("logs/a.jsonl", sample_text("pi-clean"));
    std::os::unix::fs::symlink("gone", scratch.home().join("logs/link.jsonl")).unwrap();
    let [tree, parent] = ["tree", "parent"].map(|name| scratch.home().join(name));
    std::fs::create_dir(&tree).unwrap();
    for _ in 0..20 {
        std::fs::create_dir(&parent).unwrap();
        std::fs::rename(&tree, parent.join("d".repeat(250))).unwrap();
        std::fs::rename(&parent, &tree).unwrap();
    }
    std::fs::rename(&tree, scratch.home().join("logs/tree")).unwrap();
    for command in ["check", "ls"] {
        let run = scratch.run([command, "logs"]);
        assert_eq!(run.code, Some(2), "{command}");
        assert!(
            run.stderr.contains("link.jsonl: no such file") && run.stderr.contains("logs/tree/d"),
            "{}",
            run.stderr
        );
    }
    assert!(scratch.run(["check", "logs"]).stdout.contains("Could not be read: 2 paths."));
}
