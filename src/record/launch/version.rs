//! Asks a harness for its version, since where it sends requests can depend on that.

use std::io::Read;
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Harness, Launch};

const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_OUTPUT: u64 = 4096;

pub type Version = [u32; 3];

/// `None` for a wrapper, which might do its real work if it were asked, and for a program that does not say.
pub fn of(launch: &Launch) -> Option<Version> {
    Harness::of_program(&launch.program)?;
    ask(launch).inspect_err(|error| log::debug!("the harness's version is unknown: {error:#}")).ok()
}

fn ask(launch: &Launch) -> Result<Version> {
    let mut command = launch.bare_command();
    let mut child =
        command.arg("--version").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let output = child.stdout.take().context("it has no output")?;
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(std::io::read_to_string(output.take(MAX_OUTPUT))));
    let text = receiver.recv_timeout(TIMEOUT);
    child.kill()?;
    child.wait()?;
    parse(&text??).context("it printed none")
}

fn parse(text: &str) -> Option<Version> {
    text.split(|c: char| c != '.' && !c.is_ascii_digit()).find_map(|word| {
        let numbers: Option<Vec<u32>> = word.split('.').map(|number| number.parse().ok()).collect();
        // A build from source calls itself 0.0.0.
        numbers?.try_into().ok().filter(|version| *version != [0; 3])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_three_numbers() {
        assert_eq!(parse("codex-cli 0.140.0-alpha.2\n"), Some([0, 140, 0]));
        assert_eq!(parse("2.1.358 (Claude Code)"), Some([2, 1, 358]));
        assert_eq!(parse("codex-cli 0.0.0 at 127.0.0.1"), None);
    }
}
