//! The picker and `--latest`, in a terminal.

use crate::pty::Pty;
use crate::scratch::{Scratch, sample_text};

fn add(scratch: &Scratch, sample: &str, cwd: Option<&str>) {
    let mut text = sample_text(sample);
    if let Some(old) = cwd {
        text = text.replace(old, scratch.home().to_str().unwrap());
    }
    scratch.write(&format!(".pi/agent/sessions/project/{sample}.jsonl"), text);
}

#[test]
fn sessions_appear_are_counted_filtered_and_opened() {
    let scratch = Scratch::new();
    add(&scratch, "pi-clean", None);
    let mut pty = Pty::start(&scratch, "$SIGHTLINE", 100, 30);
    pty.wait_for("Fix trailing dashes").wait_for("✓");
    add(&scratch, "pi-dropped-failure", None);
    pty.wait_for("✗ 2").wait_for("2 sessions");
    pty.send("hnbit pi").wait_for("1 of 2").wait_for("dropped-failure");
    pty.send("\r").wait_for("FALSE SUCCESS");
    pty.send("q").wait_for("1 of 2").send("\x15").wait_for("2 sessions");
    pty.send("\x1b").wait_for("exit=0.").assert_restored();
}

#[test]
fn with_no_sessions_the_samples_are_offered() {
    let scratch = Scratch::new();
    let mut pty = Pty::start(&scratch, "$SIGHTLINE", 80, 24);
    pty.wait_for("No sessions were found").wait_for("~/.pi/agent/sessions");
    pty.wait_for("▌ pi           crm-sync")
        .send("trailing dashes")
        .wait_for("Fix trailing dashes")
        .send("\r")
        .wait_for("You saw");
}

#[test]
fn a_folder_offers_the_logs_in_it() {
    let scratch = Scratch::new();
    scratch.write("saved/one.jsonl", sample_text("pi-three-axes"));
    add(&scratch, "pi-clean", None);
    Pty::start(&scratch, "$SIGHTLINE saved", 160, 50).wait_for("Which database").wait_for("1 session");
}

#[test]
fn latest_waits_for_this_folder_and_moves_on_to_the_next_session() {
    let scratch = Scratch::new();
    add(&scratch, "pi-three-axes", None);
    let mut pty = Pty::start(&scratch, "$SIGHTLINE --latest", 100, 30);
    pty.wait_for("Waiting for a session");
    add(&scratch, "pi-clean", Some("/home/dev/slugify"));
    pty.wait_for("You're welcome.");
    add(&scratch, "pi-dropped-failure", Some("/home/dev/crm-sync"));
    pty.wait_for("FALSE SUCCESS").send("q").wait_for("exit=0.");
}

#[test]
fn the_view_across_sessions_leads_from_a_line_to_its_sessions() {
    let scratch = Scratch::new();
    for sample in ["claude-code-silent-hook", "pi-unused-tool", "pi-clean"] {
        scratch.write(&format!("logs/{sample}.jsonl"), crate::scratch::sample_text(sample));
    }
    let mut pty = Pty::start(&scratch, "$SIGHTLINE logs", 120, 70);
    pty.wait_for("3 sessions").wait_for("across sessions").send("\t").wait_for("Offered and never used");
    let row = pty.screen().rows(0, 120).position(|row| row.contains("✗ dropped-failure")).unwrap();
    pty.send(&format!("\x1b[<0;10;{}M", row + 1)).wait_for("Sessions: dropped-failure").wait_for("1 of 3");
    pty.send("\r")
        .wait_for("Round tax to whole cents")
        .wait_for("? help")
        .send("q")
        .wait_for("Sessions: dropped-failure");
    pty.send("\t").wait_for("Sources by tokens").send("\x03").wait_for("exit=0.");
}
