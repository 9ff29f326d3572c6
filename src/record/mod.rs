//! Records what a program sends to its model: through a proxy, for pi from inside, or as its traces.
//! The only async code is here.

mod capture;
mod child;
pub mod companion;
mod exchange;
mod launch;
pub mod otlp;
mod proxy;
mod server;
pub mod stored;
mod warnings;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::api::Note;
use crate::debug_log;
use crate::text::brief::counted;
use capture::Capture;
pub use capture::Source;
use child::{Exit, Interrupt};
pub use launch::Harness;
use launch::Launch;
pub use proxy::Upstream;
use proxy::{Port, Proxy};
pub use warnings::Warnings;

pub struct Options {
    /// The capture; by default a new file in the capture folder.
    pub output: Option<PathBuf>,
    pub upstream: Option<Upstream>,
    /// 0 for any free port.
    pub port: u16,
    /// By default the command's name tells.
    pub harness: Option<Harness>,
    pub warnings: Warnings,
}

/// A recording that has ended.
pub struct Recording {
    /// `None` if nothing was recorded and so no file was kept.
    pub path: Option<PathBuf>,
    pub requests: usize,
    /// Of traces and logs.
    pub exports: usize,
    /// Each way in which the capture is incomplete.
    pub losses: Vec<String>,
    pub exit: Exit,
}

/// Runs a program to its end and records it. Only warnings are printed, since the screen is the program's.
pub fn run(options: &Options, program: &OsString, args: &[OsString]) -> Result<Recording> {
    let harness = options.harness.or_else(|| Harness::of_program(program));
    let mut launch = Launch::new(program, args, options.warnings.clone())?;
    let target = Target::new(options, harness.map(Harness::name))?;
    // Another process writes pi's capture. Until it starts, this keeps the file from being removed.
    let mut reserved = None;
    let proxy = if harness == Some(Harness::Pi) {
        ensure!(
            options.upstream.is_none() && options.port == 0,
            "pi is recorded from inside, with no upstream or port"
        );
        companion::load(&mut launch, &target.path)?;
        reserved = Some(capture::create(&target.path)?);
        None
    } else {
        let route = launch::route(harness, &launch)?;
        let upstream = options.upstream.clone().map_or_else(|| route.upstream(), Ok)?;
        let network = route.network(&upstream)?;
        let port = Port::bind(options.port, upstream.clone())?;
        let notes = route.redirect(&mut launch, &upstream, &port.url)?;
        let proxy = Proxy::start(port, &network, target.capture(harness, &notes)?)?;
        notes.iter().for_each(|note| options.warnings.say(note.text()));
        Some(proxy)
    };
    let exit = run_child(&launch);
    let failure = proxy.and_then(|proxy| proxy.stop().err());
    drop(reserved);
    target.finish(program, exit, failure)
}

fn run_child(launch: &Launch) -> io::Result<Exit> {
    debug_log::hold();
    let exit = child::run(&mut launch.command());
    debug_log::release();
    exit
}

/// Serves as a proxy until interrupted. `ready` gets the URL for clients to use.
pub fn serve(options: &Options, ready: impl FnOnce(&str) -> io::Result<()>) -> Result<Recording> {
    let upstream = options.upstream.clone().context("name a command to record, or a server with --upstream")?;
    let target = Target::new(options, options.harness.map(Harness::name))?;
    let interrupt = Interrupt::catch()?;
    let client = Launch::new("".as_ref(), &[], options.warnings.clone())?;
    let network = launch::route(None, &client)?.network(&upstream)?;
    let port = Port::bind(options.port, upstream)?;
    let url = port.url.clone();
    let proxy = Proxy::start(port, &network, target.capture(options.harness, &[])?)?;
    ready(&url)?;
    interrupt.wait();
    let failure = proxy.stop().err();
    Ok(target.close(Exit::Code(0), failure))
}

/// Where a capture goes.
struct Target {
    path: PathBuf,
    /// A file that the user named stays, even with nothing in it.
    named: bool,
    warnings: Warnings,
}

impl Target {
    /// `label` goes into the name of a new file in the capture folder.
    fn new(options: &Options, label: Option<&str>) -> Result<Self> {
        let path = match &options.output {
            Some(path) => std::path::absolute(path)?,
            None => capture::default_path(label)?,
        };
        Ok(Self { path, named: options.output.is_some(), warnings: options.warnings.clone() })
    }

    fn capture(&self, harness: Option<Harness>, notes: &[Note]) -> Result<Capture> {
        child::survive_file_size_limit()?;
        Ok(Capture::new(self.path.clone(), Source::Proxy, harness.map(Harness::name), notes, self.warnings.clone()))
    }

    fn remove(&self) {
        if let Err(error) = fs::remove_file(&self.path) {
            self.warnings.say(format!("cannot remove the unused {}: {error}", self.path.display()));
        }
    }

    /// Closes the capture of a program, or removes it if the program could not be started.
    fn finish(self, program: &OsStr, exit: io::Result<Exit>, failure: Option<anyhow::Error>) -> Result<Recording> {
        match exit {
            Ok(exit) => Ok(self.close(exit, failure)),
            Err(error) => {
                self.remove();
                let hint = if error.kind() == ErrorKind::NotFound { "; is it installed and on PATH?" } else { "" };
                anyhow::bail!("cannot run {}: {error}{hint}", program.display())
            }
        }
    }

    fn close(self, exit: Exit, failure: Option<anyhow::Error>) -> Recording {
        let mut losses = Vec::from_iter(failure.map(|error| format!("{error:#}")));
        let tally = capture::tally(&self.path).unwrap_or_else(|error| {
            losses.push(format!("cannot read {}: {error}", self.path.display()));
            Default::default()
        });
        if tally.gaps > 0 {
            losses.push(format!("it has {}", counted(tally.gaps, "marked gap")));
        }
        let unused = !self.named && losses.is_empty() && tally.lines <= 1;
        if unused {
            self.remove();
        }
        Recording {
            path: (!unused).then_some(self.path),
            requests: tally.requests,
            exports: tally.exports,
            losses,
            exit,
        }
    }
}
