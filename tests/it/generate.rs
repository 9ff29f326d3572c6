//! Completion scripts and manual pages.

use crate::scratch::Scratch;

#[test]
fn each_shell_gets_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let run = Scratch::new().run(["completions", shell]);
        assert_eq!(run.code, Some(0), "{}", run.stderr);
        assert!(run.stdout.contains("record") && run.stdout.contains("upstream"), "{shell}");
    }
    assert_eq!(Scratch::new().run(["completions", "no-such-shell"]).code, Some(2));
}

#[test]
fn a_page_is_printed_for_the_program_or_one_command() {
    let scratch = Scratch::new();
    let main = scratch.run(["man"]).stdout;
    assert!(main.contains(".TH sightline 1") && main.contains(r"sightline\-record(1)"), "{main}");
    let page = scratch.run(["man", "record"]).stdout;
    assert!(page.contains(r"\-\-upstream") && !page.contains(r"\-\-feed"), "{page}");
    let unknown = scratch.run(["man", "nothing"]);
    assert_eq!((unknown.code, &*unknown.stderr), (Some(2), "sightline: there is no command \"nothing\"\n"));
}

#[test]
fn every_page_can_be_written_to_a_folder() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run(["man", "--into", "man/man1"]).code, Some(0));
    for page in ["sightline.1", "sightline-check.1", "sightline-record.1"] {
        assert!(scratch.home().join("man/man1").join(page).is_file(), "{page}");
    }
}
