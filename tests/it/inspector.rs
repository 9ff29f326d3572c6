//! The inspector in a real terminal: it starts, follows, obeys, and always gives the terminal back.

use std::io::Write;

use rustix::process::{Pid, Signal, kill_process};
use vt100::Color;

use crate::pty::Pty;
use crate::scratch::Scratch;

const STORY: &str = include_str!("../fixtures/inspector/story.jsonl");
const LAST_WORDS: &str = "every 15 minutes";

fn home() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("log", STORY);
    scratch
}

fn inspect(scratch: &Scratch, script: &str) -> Pty {
    let mut pty = Pty::start(scratch, script, 120, 30);
    pty.wait_for(LAST_WORDS).wait_for("2 errors").wait_for("? help");
    pty
}

fn prompt(text: &str) -> String {
    let message = serde_json::json!({"role": "user", "content": text});
    format!("{}\n", serde_json::json!({"type": "message", "id": "new", "parentId": "e20", "message": message}))
}

fn has_colour(pty: &Pty) -> bool {
    let mut cells = (0..30).flat_map(|row| (0..120).filter_map(move |column| pty.screen().cell(row, column)));
    cells.any(|cell| (cell.fgcolor(), cell.bgcolor()) != (Color::Default, Color::Default))
}

#[test]
fn it_follows_a_log_through_a_resize_and_quits_cleanly() {
    let scratch = home();
    let mut pty = inspect(&scratch, "$SIGHTLINE log");
    let mut log = std::fs::OpenOptions::new().append(true).open(scratch.home().join("log")).unwrap();
    log.write_all(prompt("Apricot").as_bytes()).unwrap();
    pty.wait_for("Apricot").wait_for("● live").resize(60, 20);
    let is_redrawn = |pty: &Pty| pty.screen().rows(0, 60).last().is_some_and(|row| row.contains("? help"));
    pty.wait_for("You saw · the model got").wait("the hints on the new last line", is_redrawn);
    pty.send("q").wait_for("exit=0.").assert_restored();
}

#[test]
fn the_overview_leads_to_a_diff_and_stays_current() {
    let scratch = home();
    let mut pty = inspect(&scratch, "$SIGHTLINE log");
    pty.send("o").wait_for("1 open · 1 never told to the model").send("8").wait_for("The compaction took 2 prompts");
    pty.send("q").wait_for("9 Turns        4");
    let mut log = std::fs::OpenOptions::new().append(true).open(scratch.home().join("log")).unwrap();
    log.write_all(prompt("Apricot").as_bytes()).unwrap();
    pty.wait_for("9 Turns        5").send("9").wait_for("Turns 1 of 5").send("G\r").wait_for("❯ Apricot");
    pty.send("q").wait_for("exit=0.").assert_restored();
}

#[test]
fn keys_work_while_the_log_comes_on_stdin() {
    let scratch = home();
    let mut pty = inspect(&scratch, "cat log | $SIGHTLINE -");
    pty.send("n").wait_for("! line 6").send("\x03").wait_for("exit=0.").assert_restored();
}

#[test]
fn a_fatal_signal_restores_the_terminal_and_still_kills() {
    for signal in [Signal::TERM, Signal::HUP, Signal::INT] {
        let scratch = home();
        let mut pty = inspect(&scratch, "sh -c 'echo $$ > pid; exec $SIGHTLINE log'");
        let pid = std::fs::read_to_string(scratch.home().join("pid")).unwrap().trim().parse().unwrap();
        kill_process(Pid::from_raw(pid).unwrap(), signal).unwrap();
        pty.wait_for(&format!("exit={}.", 128 + signal.as_raw())).assert_restored();
    }
}

#[test]
fn ctrl_z_gives_the_terminal_back_until_it_is_resumed() {
    let scratch = home();
    let mut pty = inspect(&scratch, "set -m; $SIGHTLINE log; echo at the shell; read _; fg");
    pty.send("\x1a").wait_for("at the shell").assert_restored();
    pty.send("\n").wait_for(LAST_WORDS).send("n").wait_for("! line 6").send("q").wait_for("exit=0.").assert_restored();
}

#[test]
fn a_log_cannot_command_the_terminal_but_the_user_can_copy() {
    let scratch = Scratch::new();
    scratch.write("log", STORY.to_owned() + &prompt("\x1b]0;owned\x07\x1b]52;c;b3duZWQ=\x07"));
    let mut pty = inspect(&scratch, "$SIGHTLINE log");
    pty.wait_for("␛]0;owned␇");
    assert!(!pty.has_received("\x1b]"));
    // "It syncs", in Base64.
    pty.send("ky").wait("the copy", |pty| pty.has_received("\x1b]52;c;SXQgc3luY3M"));
}

#[test]
fn a_click_chooses_a_row() {
    let scratch = home();
    let mut pty = inspect(&scratch, "$SIGHTLINE log");
    let row = pty.screen().rows(0, 120).position(|row| row.contains("What is in the config?")).unwrap();
    pty.send(&format!("\x1b[<0;10;{}M", row + 1)).wait_for("line 17: prompt");
}

#[test]
fn no_color_holds_unless_the_flag_says_otherwise() {
    let scratch = home();
    assert!(!has_colour(&inspect(&scratch, "NO_COLOR=1 $SIGHTLINE log --theme dark")));
    assert!(!has_colour(&inspect(&scratch, "$SIGHTLINE log --color never")));
    assert!(has_colour(&inspect(&scratch, "NO_COLOR=1 $SIGHTLINE log --color always")));
}

#[test]
fn the_configuration_sets_theme_keys_and_rules() {
    let scratch = home();
    scratch.write(".config/sightline/themes/mine.toml", "text = 'on 17'");
    let config =
        "theme = 'mine'\nascii = true\n[keys]\nquit = 'x'\n[rules]\nevicted = 'off'\nhidden-but-sent = 'error'";
    scratch.write(".config/sightline/config.toml", config);
    let mut pty = Pty::start(&scratch, "$SIGHTLINE log", 120, 30);
    pty.wait_for("x 3 errors").wait_for("+ You saw -");
    assert!(!pty.screen().contents().contains("warning"));
    assert_eq!(pty.screen().cell(0, 0).unwrap().bgcolor(), Color::Idx(17));
    pty.send("T").wait_for("Theme: terminal").send("x").wait_for("exit=0.");
}

#[test]
fn what_stops_it_is_said_without_taking_the_terminal() {
    let scratch = home();
    scratch.write("bad/config.toml", "\n[rules]\nevictd = 'off'");
    for (script, complaint) in [
        ("$SIGHTLINE ./missing", "missing: no such file"),
        ("$SIGHTLINE log --theme drak", "did you mean \"dark\"?"),
        (
            "SIGHTLINE_CONFIG_DIR=bad $SIGHTLINE log",
            "bad/config.toml:3: unknown rule \"evictd\"; did you mean \"evicted\"?",
        ),
    ] {
        let mut pty = Pty::start(&scratch, script, 120, 30);
        pty.wait_for(complaint).wait_for("exit=2.");
        assert!(!pty.has_received("\x1b"));
    }
}

#[test]
fn without_a_terminal_it_prints_what_show_prints() {
    let scratch = home();
    let inspector = scratch.run(["log"]);
    let show = scratch.run(["show", "log"]);
    assert!(inspector.stdout.contains(LAST_WORDS));
    assert_eq!((inspector.code, inspector.stdout), (show.code, show.stdout));
}
