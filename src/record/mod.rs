//! Records what a program sends to its model: through a proxy, or for pi from inside. The only async code is here.

mod capture;
mod child;
pub mod companion;
mod exchange;
mod launch;
mod proxy;

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use capture::Capture;
pub use capture::Source;
use child::{Exit, Interrupt};
pub use launch::Harness;
use launch::Launch;
use proxy::Proxy;
pub use proxy::Upstream;

pub struct Options {
    /// The capture; by default a new file in the capture folder.
    pub output: Option<PathBuf>,
    pub upstream: Option<Upstream>,
    /// 0 for any free port.
    pub port: u16,
    /// By default the command's name tells.
    pub harness: Option<Harness>,
}

/// A recording that has ended.
pub struct Recording {
    /// `None` if nothing was recorded and so no file was kept.
    pub path: Option<PathBuf>,
    pub requests: usize,
    /// Why the capture ends early, if it does.
    pub trouble: Option<anyhow::Error>,
    pub exit: Exit,
}

/// Runs a program to its end and records it. Nothing is printed, since the screen is the program's.
pub fn run(options: &Options, program: &OsString, args: &[OsString]) -> Result<Recording> {
    let harness = options.harness.or_else(|| Harness::of_program(program));
    let mut launch = Launch::new(program, args);
    let target = Target::new(options, harness)?;
    let proxy = if harness == Some(Harness::Pi) {
        ensure!(
            options.upstream.is_none() && options.port == 0,
            "pi is recorded from inside, with no upstream or port"
        );
        companion::load(&mut launch, &target.path)?;
        capture::create(&target.path)?;
        None
    } else {
        let route = launch::route(harness, &launch)?;
        let upstream = options.upstream.clone().map_or_else(|| route.upstream(), Ok)?;
        let capture = Capture::new(target.path.clone(), Source::Proxy, harness.map(Harness::name))?;
        let proxy = Proxy::start(upstream.clone(), options.port, capture)?;
        launch.bypass_http_proxies();
        route.redirect(&mut launch, &upstream, proxy.url())?;
        Some(proxy)
    };
    let exit = child::run(&mut launch.command());
    let trouble = proxy.and_then(|proxy| proxy.stop().err());
    match exit {
        Ok(exit) => Ok(target.close(exit, trouble)),
        Err(error) => {
            let _ = fs::remove_file(&target.path);
            let hint = if error.kind() == ErrorKind::NotFound { "; is it installed and on PATH?" } else { "" };
            anyhow::bail!("cannot run {}: {error}{hint}", program.display())
        }
    }
}

/// Serves as a proxy until interrupted. `ready` gets the URL for clients to use.
pub fn serve(options: &Options, ready: impl FnOnce(&str) -> std::io::Result<()>) -> Result<Recording> {
    let upstream = options.upstream.clone().context("name a command to record, or a server with --upstream")?;
    let target = Target::new(options, options.harness)?;
    let interrupt = Interrupt::catch()?;
    let capture = Capture::new(target.path.clone(), Source::Proxy, options.harness.map(Harness::name))?;
    let proxy = Proxy::start(upstream, options.port, capture)?;
    ready(proxy.url())?;
    interrupt.wait();
    let trouble = proxy.stop().err();
    Ok(target.close(Exit::Code(0), trouble))
}

/// Where a capture goes.
struct Target {
    path: PathBuf,
    /// A file that the user named stays, even with nothing in it.
    named: bool,
}

impl Target {
    fn new(options: &Options, harness: Option<Harness>) -> Result<Self> {
        let path = match &options.output {
            Some(path) => std::path::absolute(path)?,
            None => capture::default_path(harness.map(Harness::name))?,
        };
        Ok(Self { path, named: options.output.is_some() })
    }

    fn close(self, exit: Exit, trouble: Option<anyhow::Error>) -> Recording {
        let tally = capture::tally(&self.path);
        let unused = !self.named && tally.as_ref().is_ok_and(|tally| tally.lines <= 1);
        if unused {
            let _ = fs::remove_file(&self.path);
        }
        let requests = tally.map_or(0, |tally| tally.requests);
        Recording { path: (!unused).then_some(self.path), requests, trouble, exit }
    }
}
