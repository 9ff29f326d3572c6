//! `SIGHTLINE_LOG`.

use crate::pty::Pty;
use crate::scratch::{Run, Scratch, sample_text};

#[test]
fn it_is_off_until_asked_for_and_draws_control_characters() {
    let scratch = Scratch::new();
    let name = "a\x1b[2J\nb.jsonl";
    scratch.write(name, sample_text("pi-clean"));
    assert!(!scratch.run(["check", name]).stderr.contains("opening"));
    let run = Run::from(scratch.command().env("SIGHTLINE_LOG", "debug").args(["check", name]).output().unwrap());
    assert!(run.stderr.contains("opening a␛[2J␊b.jsonl\n"), "{}", run.stderr);
}

#[test]
fn it_waits_until_the_inspector_has_left_the_screen() {
    let scratch = Scratch::new();
    scratch.write("log", sample_text("pi-clean"));
    let mut pty = Pty::start(&scratch, "SIGHTLINE_LOG=debug $SIGHTLINE log", 120, 30);
    pty.wait_for("? help");
    let replacement = scratch.write("new", sample_text("pi-dropped-failure"));
    std::fs::rename(replacement, scratch.home().join("log")).unwrap();
    pty.wait_for("errors").send("q").wait_for("exit=0.");
    let received = String::from_utf8_lossy(&pty.received);
    let (_, after_entering) = received.split_once("\x1b[?1049h").unwrap();
    let (on_screen, after_leaving) = after_entering.split_once("\x1b[?1049l").unwrap();
    assert!(!on_screen.contains("DEBUG") && after_leaving.contains("opening log"), "{after_leaving}");
}
