//! `sightline tour`, on a terminal and off one.

use crate::scratch::{Scratch, sample_text};

/// The right key for each question of each lesson.
#[cfg(unix)]
const ANSWERS: [&str; 12] = ["ynn", "yn", "nn", "nyny", "y", "n", "n", "yyn", "yyn", "y", "nyn", "nnn"];

#[cfg(unix)]
fn walk(command: &str, (columns, rows): (u16, u16), [welcome, reveal, right, score]: [&str; 4]) {
    let scratch = Scratch::new();
    let script = format!("mkdir tmp; TMPDIR=$HOME/tmp {command}");
    let mut pty = crate::pty::Pty::start(&scratch, &script, columns, rows);
    pty.wait_for(welcome).send("\r");
    for (lesson, answers) in (1..).zip(ANSWERS) {
        for key in answers.chars() {
            pty.wait_for(reveal).wait_for(&format!("{lesson}/12")).wait_for("covered").send(&key.to_string());
            pty.wait_for(right).wait("the model's side", |pty| !pty.screen().contents().contains("covered"));
            pty.wait("the next hints", |pty| !pty.screen().contents().contains(reveal)).send(" ");
        }
    }
    pty.wait_for(score).send("q").wait_for("exit=0.").assert_restored();
    assert_eq!(std::fs::read_dir(scratch.home().join("tmp")).unwrap().count(), 0);
}

#[cfg(unix)]
#[test]
fn the_whole_tour_in_english() {
    walk("$SIGHTLINE tour", (80, 24), ["Guess, then look", "→ reveal", "You were right", "27/27 guesses right"]);
}

#[cfg(unix)]
#[test]
fn the_whole_tour_in_the_korean_of_the_locale() {
    walk("LANG=ko_KR.UTF-8 $SIGHTLINE tour", (160, 50), ["받았을까요", "정답 보기", "맞혔습니다", "27/27 정답"]);
}

#[test]
fn without_a_terminal_the_lessons_are_printed() {
    let scratch = Scratch::new();
    let run = scratch.run(["tour", "7", "--lang", "ko"]);
    assert!(run.stdout.starts_with("7. 압축이") && run.stdout.contains("10. "), "{}{}", run.stdout, run.stderr);
    let run = scratch.run(["tour", "13"]);
    assert_eq!((run.code, &*run.stderr), (Some(2), "sightline: there is no lesson 13; they run from 1 to 12\n"));
}

#[test]
fn a_team_runs_its_own_lesson_on_its_own_log() {
    let scratch = Scratch::new();
    scratch.write("ours/monday.jsonl", sample_text("pi-dropped-failure"));
    let lesson = "title = 'Monday'\nlog = 'monday.jsonl'\n[[question]]\nask = 'Sent?'\nexplain = 'So.'\n";
    scratch.write("ours/1.toml", format!("{lesson}sent = 'staging CRM'"));
    let run = scratch.run(["tour", "--lessons", "ours"]);
    assert!(
        run.stdout.contains("Yes. So.") && run.stdout.contains("monday.jsonl: line 5 · in requests 1"),
        "{}",
        run.stdout
    );
    scratch.write("ours/2.toml", format!("{lesson}sent = 'live CRM'"));
    let run = scratch.run(["tour", "--lessons", "ours"]);
    assert!(run.code == Some(2) && run.stderr.contains("2.toml:6: the text \"live CRM\" is nowhere"), "{}", run.stderr);
}
