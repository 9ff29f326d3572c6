//! `sightline record`: runs a harness and captures its requests.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::print_error;
use crate::record::{self, Harness, Options, Recording, Source, Upstream, Warnings, companion, otlp};
use crate::text::brief::counted;

const EXAMPLES: &str = "\
Examples:
  sightline record -- claude
  sightline record -o run.jsonl -- pi --continue
  sightline record --otlp -- python agent.py
  sightline record --upstream https://api.openai.com/v1 -- python agent.py
  sightline record --upstream http://localhost:11434 --port 8080";

/// Run a harness and capture its requests, or an agent and capture its traces
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Record {
    /// Write the capture to this new file, not to the capture folder
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Forward to this server, not to the one that the harness is set to use
    // A plain string, since clap would quote a bad value, and with it any key.
    #[arg(long, value_name = "URL")]
    upstream: Option<String>,

    /// Receive OpenTelemetry traces and logs over OTLP/HTTP, and forward nothing
    #[arg(long, conflicts_with_all = ["upstream", "harness", "install_pi", "uninstall_pi"])]
    otlp: bool,

    /// Listen on this loopback port [default: any free one]
    #[arg(long)]
    port: Option<u16>,

    /// Which harness the command starts, if its name does not tell
    #[arg(long, value_name = "NAME")]
    harness: Option<Harness>,

    /// Install the companion extension, so that every run of pi is recorded
    #[arg(long, conflicts_with_all = ["output", "upstream", "port", "harness", "command", "uninstall_pi"])]
    install_pi: bool,

    /// Remove the installed companion extension
    #[arg(long, conflicts_with_all = ["output", "upstream", "port", "harness", "command"])]
    uninstall_pi: bool,

    /// Write a capture from what the companion extension sends on stdin
    #[arg(long, hide = true)]
    feed: Option<Source>,

    /// pi, claude, codex, gemini, copilot or, with --upstream or --otlp, any program. With none, serve until interrupted
    #[arg(trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

impl Record {
    pub fn run(self) -> Result<ExitCode> {
        let warnings = Warnings::new(|message| print_error(message));
        if let Some(source) = self.feed {
            companion::receive(source, io::stdin().lock(), io::stdout(), warnings)?;
        } else if self.install_pi {
            print_error(format_args!("installed {}; every run of pi is now recorded", companion::install()?.display()));
        } else if self.uninstall_pi {
            match companion::uninstall()? {
                Some(path) => print_error(format_args!("removed {}", path.display())),
                None => print_error("the companion is not installed"),
            }
        } else {
            let shares_screen = !self.command.is_empty() && io::stderr().is_terminal();
            let is_otlp = self.otlp;
            let recording = self.record(warnings.clone())?;
            if shares_screen {
                warnings.repeat();
            }
            summarise(&recording, is_otlp);
            return Ok(recording.exit.pass_on());
        }
        Ok(ExitCode::SUCCESS)
    }

    fn record(self, warnings: Warnings) -> Result<Recording> {
        let upstream = self.upstream.map(|url| url.parse::<Upstream>()).transpose().context("--upstream")?;
        let options =
            Options { output: self.output, upstream, port: self.port.unwrap_or(0), harness: self.harness, warnings };
        match self.command.split_first() {
            Some((program, args)) if self.otlp => otlp::run(&options, program, args, announce),
            None if self.otlp => otlp::serve(&options, |path, variables| {
                announce(path);
                print_error("set these variables for the program, and press Ctrl-C to stop");
                variables.iter().try_for_each(|(name, value)| writeln!(io::stdout(), "{}", assignment(name, value)))
            }),
            Some((program, args)) => record::run(&options, program, args),
            None => record::serve(&options, |url| {
                print_error("recording; use this as the program's base URL, and press Ctrl-C to stop");
                writeln!(io::stdout(), "{url}")
            }),
        }
    }
}

/// A line for the system's usual shell, which on Windows is PowerShell.
fn assignment(name: &str, value: &str) -> String {
    if cfg!(windows) { format!("$env:{name} = '{value}'") } else { format!("export {name}={value}") }
}

fn announce(capture: &Path) {
    print_error(format_args!("receiving traces in {}; open that with sightline to follow them", capture.display()));
}

fn summarise(recording: &Recording, is_otlp: bool) {
    for loss in &recording.losses {
        print_error(format_args!("the capture is incomplete: {loss}"));
    }
    let count = if is_otlp { counted(recording.exports, "export") } else { counted(recording.requests, "request") };
    match &recording.path {
        Some(path) => print_error(format_args!("recorded {count} in {}", path.display())),
        None if is_otlp => {
            print_error("no traces came, so there is no capture; the program must export over OTLP/HTTP")
        }
        None => print_error("no request to a model was seen, so there is no capture"),
    }
}
