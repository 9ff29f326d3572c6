//! The key that shows how to expect a source.

use super::rig::{Rig, Script};
use crate::tui::app::{Flow, Input};

#[test]
fn the_lines_for_the_source_under_the_cursor_are_shown_and_copied() {
    let log = Script::new().prompt("one").memo("team \"rules\"", "Never push.").reply("Yes").take();
    let mut rig = Rig::new(&log, 80, 24);
    let source = r#"source = "team \"rules\"""#;
    assert!(rig.press("g n E").contains(source), "{}", rig.text());
    let Flow::Copy(copied) = rig.input(Input::Key("y".parse().unwrap())) else { panic!("nothing was copied") };
    assert_eq!(copied, format!("[[expect]]\n{source}\nsent = \"always\"  # or \"once\", \"never\"\n"));
    assert!(!rig.press("E").contains("[[expect]]"));
    assert!(rig.press("G c E").contains("[[expect]]"), "{}", rig.text());
}
