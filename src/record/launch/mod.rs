//! Starts each harness so that its requests go through the proxy, and finds where they would have gone.

mod claude_code;
mod codex;
mod copilot;
mod gemini;
mod network;
mod otlp;
mod program;
mod setting;
mod version;

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempPath;

use super::Warnings;
use super::proxy::{Network, Upstream};
use crate::api::Note;
use network::Conventions;
use setting::Variables;

/// The folder that the harness sees as `/`, for one that a wrapper starts in another root.
const SYSTEM_ROOT: &str = "SIGHTLINE_SYSTEM_ROOT";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Harness {
    Pi,
    #[value(alias = "claude")]
    ClaudeCode,
    Codex,
    Gemini,
    Copilot,
}

impl Harness {
    pub fn of_program(program: &OsStr) -> Option<Self> {
        clap::ValueEnum::from_str(Path::new(program).file_stem()?.to_str()?, true).ok()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Pi => "pi",
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Copilot => "copilot",
        }
    }
}

/// How one kind of program reaches its endpoint. Each method fails where that cannot be told or kept.
pub trait Route {
    /// Where its requests go when it is not recorded.
    fn upstream(&self) -> Result<Upstream>;

    /// How it would connect to that server.
    fn network(&self, upstream: &Upstream) -> Result<Network>;

    /// Sends its requests to the proxy at `url` instead. Returns the ways in which that changes them.
    fn redirect(&self, launch: &mut Launch, upstream: &Upstream, url: &str) -> Result<Vec<Note>>;
}

pub fn route(harness: Option<Harness>, launch: &Launch) -> Result<Box<dyn Route>> {
    Ok(match harness {
        Some(Harness::ClaudeCode) => Box::new(claude_code::ClaudeCode::new(launch, version::of)?),
        Some(Harness::Codex) => Box::new(codex::Codex::new(launch, version::of(launch))?),
        Some(Harness::Gemini) => Box::new(gemini::Gemini::new(launch)?),
        Some(Harness::Copilot) => Box::new(copilot::Copilot(Variables::of_environment(launch))),
        Some(Harness::Pi) | None => Box::new(program::Program(Variables::of_environment(launch))),
    })
}

/// A command and the surroundings that it will run in.
pub struct Launch {
    program: OsString,
    pub args: Vec<OsString>,
    inherited: Vec<(OsString, OsString)>,
    changed: Vec<(&'static str, String)>,
    home: PathBuf,
    cwd: PathBuf,
    /// Files that the command needs; they are deleted when this is dropped.
    scratch: Vec<TempPath>,
    warnings: Warnings,
}

impl Launch {
    pub fn new(program: &OsStr, args: &[OsString], warnings: Warnings) -> Result<Self> {
        Ok(Self {
            program: program.to_owned(),
            args: args.to_vec(),
            inherited: std::env::vars_os().collect(),
            changed: Vec::new(),
            home: std::env::home_dir().unwrap_or_default(),
            cwd: std::env::current_dir().context("cannot find the working folder")?,
            scratch: Vec::new(),
            warnings,
        })
    }

    pub fn command(&self) -> Command {
        let mut command = self.bare_command();
        command.args(&self.args).envs(self.changed.iter().cloned());
        command
    }

    #[cfg(not(windows))]
    fn bare_command(&self) -> Command {
        Command::new(&self.program)
    }

    /// `Command` looks only for an `.exe`, and npm installs a `.cmd`. Given that file, it quotes the arguments for it.
    #[cfg(windows)]
    fn bare_command(&self) -> Command {
        Command::new(which::which(&self.program).map_or_else(|_| self.program.clone(), Into::into))
    }

    /// A private file that lasts as long as the command.
    pub fn scratch_file(&mut self, suffix: &str, text: &str) -> Result<OsString> {
        let file = tempfile::Builder::new().prefix("sightline-").suffix(suffix).tempfile();
        let mut file = file.context("cannot create a temporary file")?;
        file.write_all(text.as_bytes()).context("cannot write a temporary file")?;
        let path = file.path().into();
        self.scratch.push(file.into_temp_path());
        Ok(path)
    }

    /// Where a harness's machine-wide settings are, given the path that it sees them at.
    fn system_path(&self, path: &str) -> PathBuf {
        let Some(root) = self.var(SYSTEM_ROOT) else { return path.into() };
        let within = Path::new(path).components().filter(|part| matches!(part, Component::Normal(_)));
        Path::new(&root).components().chain(within).collect()
    }

    /// A variable that is set and not empty.
    fn var(&self, name: &str) -> Option<String> {
        let is_it = |key: &OsString| key.to_str().is_some_and(|key| setting::is_same_variable(key, name));
        let (_, value) = self.inherited.iter().find(|(key, value)| is_it(key) && !value.is_empty())?;
        Some(value.to_string_lossy().into_owned())
    }

    pub fn set(&mut self, name: &'static str, value: &str) {
        self.changed.push((name, value.to_owned()));
    }

    /// Each value of an option, however it is spelled: `--name v`, `--name=v`, `-n v` or `-nv`.
    fn option(&self, names: &[&str]) -> Vec<String> {
        self.occurrences(names).into_iter().map(|(_, value)| value).collect()
    }

    /// The same, each with the arguments that it takes up.
    fn occurrences(&self, names: &[&str]) -> Vec<(Range<usize>, String)> {
        let args: Vec<_> = self.options().iter().map(|arg| arg.to_string_lossy()).collect();
        let value = |at: usize, name: &str| match args[at].strip_prefix(name)? {
            "" => Some((at..at + 2, args.get(at + 1)?.to_string())),
            rest => Some((at..at + 1, rest.strip_prefix('=').or((name.len() == 2).then_some(rest))?.to_owned())),
        };
        (0..args.len()).filter_map(|at| names.iter().find_map(|name| value(at, name))).collect()
    }

    fn has_flag(&self, names: &[&str]) -> bool {
        self.options().iter().any(|arg| names.iter().any(|name| arg == name))
    }

    /// The arguments before any `--`.
    fn options(&self) -> &[OsString] {
        self.args.split(|arg| arg == "--").next().unwrap_or_default()
    }

    /// Removes an option with its value.
    fn remove_option(&mut self, name: &str) {
        while let Some((at, _)) = self.occurrences(&[name]).pop() {
            self.args.drain(at);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    pub type Pairs<'a> = &'a [(&'a str, &'a str)];
    pub type Files<'a> = Pairs<'a>;

    /// Tests name a machine-wide file as Linux has it. Each row is a system, that name, and the system's own.
    const SYSTEM_FILES: [[&str; 3]; 4] = [
        ["macos", "etc/claude-code", "Library/Application Support/ClaudeCode"],
        ["windows", "etc/claude-code", "Program Files/ClaudeCode"],
        ["windows", "etc/codex/managed_config.toml", ".codex/managed_config.toml"],
        ["windows", "etc/codex", "ProgramData/OpenAI/Codex"],
    ];

    fn on_this_system(name: &str) -> String {
        let row =
            SYSTEM_FILES.iter().find(|[system, linux, _]| *system == std::env::consts::OS && name.starts_with(linux));
        row.map_or_else(|| name.to_owned(), |[_, linux, own]| name.replacen(linux, own, 1))
    }

    /// A launch in a scratch home, which is the root of its machine too, with `files` in it and `project` as the
    /// current folder. It is never run.
    pub fn launch(args: &[&str], vars: Pairs, files: Files) -> (Launch, tempfile::TempDir) {
        let home = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = home.path().join(on_this_system(name));
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let vars = vars.iter().map(|(name, value)| (name.into(), value.into()));
        let launch = Launch {
            program: "harness".into(),
            args: args.iter().map(Into::into).collect(),
            inherited: vars.chain([(SYSTEM_ROOT.into(), home.path().into())]).collect(),
            changed: Vec::new(),
            home: home.path().to_owned(),
            cwd: home.path().join("project"),
            scratch: Vec::new(),
            warnings: Warnings::new(|_| {}),
        };
        (launch, home)
    }

    /// The upstream that a harness would get, or the error.
    pub fn upstream(harness: Harness, args: &[&str], vars: Pairs, files: Files) -> String {
        let (launch, _home) = launch(args, vars, files);
        describe(route(Some(harness), &launch).and_then(|route| route.upstream()))
    }

    pub fn describe(upstream: Result<Upstream>) -> String {
        upstream.map_or_else(|error| format!("{error:#}"), |upstream| upstream.origin() + upstream.path())
    }

    #[test]
    fn a_harness_is_known_by_its_file_name() {
        assert_eq!(Harness::of_program("/opt/bin/claude".as_ref()), Some(Harness::ClaudeCode));
        assert_eq!(Harness::of_program("codex.exe".as_ref()), Some(Harness::Codex));
        assert_eq!(Harness::of_program("pip".as_ref()), None);
    }

    #[test]
    fn options_end_at_two_dashes() {
        let (launch, _home) = launch(&["-c", "a", "-cb", "--config=c", "--configure", "--", "-c", "d"], &[], &[]);
        assert_eq!(launch.option(&["-c", "--config"]), ["a", "b", "c"]);
    }
}
