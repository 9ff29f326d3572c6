//! Starts each harness so that its requests go through the proxy, and finds where they would have gone.

mod claude_code;
mod codex;
mod copilot;
mod gemini;
mod program;

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempPath;

use super::proxy::Upstream;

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

/// How one kind of program chooses its endpoint.
pub trait Route {
    /// Where its requests go when it is not recorded.
    fn upstream(&self) -> Result<Upstream>;

    /// Sends them to the proxy at `url` instead.
    fn redirect(&self, launch: &mut Launch, upstream: &Upstream, url: &str) -> Result<()>;
}

pub fn route(harness: Option<Harness>, launch: &Launch) -> Result<Box<dyn Route>> {
    Ok(match harness {
        Some(Harness::ClaudeCode) => Box::new(claude_code::ClaudeCode::new(launch)?),
        Some(Harness::Codex) => Box::new(codex::Codex::new(launch)?),
        Some(Harness::Gemini) => Box::new(gemini::Gemini::new(launch)),
        Some(Harness::Copilot) => Box::new(copilot::Copilot::new(launch)),
        Some(Harness::Pi) | None => Box::new(program::Program),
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
}

impl Launch {
    pub fn new(program: &OsStr, args: &[OsString]) -> Self {
        Self {
            program: program.to_owned(),
            args: args.to_vec(),
            inherited: std::env::vars_os().collect(),
            changed: Vec::new(),
            home: std::env::home_dir().unwrap_or_default(),
            cwd: std::env::current_dir().unwrap_or_default(),
            scratch: Vec::new(),
        }
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).envs(self.changed.iter().cloned());
        command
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

    /// A company's HTTP proxy could not reach our loopback port.
    pub fn bypass_http_proxies(&mut self) {
        let proxies = ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];
        if proxies.iter().any(|name| self.var(name).is_some()) {
            let hosts = match self.var("no_proxy").or_else(|| self.var("NO_PROXY")) {
                Some(all) if all == "*" => all,
                Some(hosts) => format!("{hosts},127.0.0.1"),
                None => "127.0.0.1".to_owned(),
            };
            self.set("NO_PROXY", &hosts);
            self.set("no_proxy", &hosts);
        }
    }

    /// A variable that is set and not empty.
    fn var(&self, name: &str) -> Option<String> {
        let (_, value) = self.inherited.iter().find(|(key, value)| key == name && !value.is_empty())?;
        Some(value.to_string_lossy().into_owned())
    }

    pub fn set(&mut self, name: &'static str, value: &str) {
        self.changed.push((name, value.to_owned()));
    }

    /// Each value of an option, however it is spelled: `--name v`, `--name=v`, `-n v` or `-nv`.
    fn option(&self, names: &[&str]) -> Vec<String> {
        let args: Vec<_> = self.options().iter().map(|arg| arg.to_string_lossy()).collect();
        let value = |at: usize, name: &str| match args[at].strip_prefix(name)? {
            "" => args.get(at + 1).map(ToString::to_string),
            rest => rest.strip_prefix('=').or((name.len() == 2).then_some(rest)).map(str::to_owned),
        };
        (0..args.len()).filter_map(|at| names.iter().find_map(|name| value(at, name))).collect()
    }

    /// The arguments before any `--`.
    fn options(&self) -> &[OsString] {
        self.args.split(|arg| arg == "--").next().unwrap_or_default()
    }

    /// Removes a long option with its value.
    fn remove_option(&mut self, name: &str) {
        let is_it = |arg: &OsString| arg.to_string_lossy().split('=').next() == Some(name);
        while let Some(at) = self.options().iter().position(is_it) {
            let end = at + if self.args[at] == name { 2 } else { 1 };
            self.args.drain(at..end.min(self.args.len()));
        }
    }

    /// Adds an option after the user's own, where it wins over them.
    fn add_option(&mut self, name: &str, value: impl Into<OsString>) {
        let end = self.options().len();
        self.args.splice(end..end, [name.into(), value.into()]);
    }
}

/// A value, and where the user set it.
#[derive(Clone)]
struct Setting {
    value: String,
    place: Place,
}

#[derive(Clone, PartialEq)]
enum Place {
    Environment,
    CommandLine,
    UserFile(PathBuf),
    /// A file that came with the project, and so perhaps from a stranger.
    ProjectFile(PathBuf),
}

impl Setting {
    fn from_environment(launch: &Launch, name: &str) -> Option<Self> {
        launch.var(name).map(|value| Self { value, place: Place::Environment })
    }

    /// The setting, which is called `name`, as an upstream.
    fn upstream(&self, name: &str) -> Result<Upstream> {
        let place = match &self.place {
            Place::Environment => "the environment".to_owned(),
            Place::CommandLine => "the command's arguments".to_owned(),
            Place::UserFile(path) | Place::ProjectFile(path) => path.display().to_string(),
        };
        let upstream: Upstream = self.value.parse().with_context(|| format!("{name} in {place}"))?;
        // The harness would first ask whether the folder is trusted. Following the file here would skip that question.
        ensure!(
            upstream.is_local() || !matches!(self.place, Place::ProjectFile(_)),
            "{name} in {place} sends requests, with your key, to {}; if you trust it, name that URL with --upstream",
            upstream.origin()
        );
        Ok(upstream)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A launch in a scratch home, with `files` in it and `project` as the current folder. It is never run.
    pub fn launch(args: &[&str], vars: &[(&str, &str)], files: &[(&str, &str)]) -> (Launch, tempfile::TempDir) {
        let home = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = home.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let launch = Launch {
            program: "harness".into(),
            args: args.iter().map(Into::into).collect(),
            inherited: vars.iter().map(|(name, value)| (name.into(), value.into())).collect(),
            changed: Vec::new(),
            home: home.path().to_owned(),
            cwd: home.path().join("project"),
            scratch: Vec::new(),
        };
        (launch, home)
    }

    /// The upstream that a harness would get, or the error.
    pub fn upstream(harness: Harness, args: &[&str], vars: &[(&str, &str)], files: &[(&str, &str)]) -> String {
        let (launch, _home) = launch(args, vars, files);
        match route(Some(harness), &launch).and_then(|route| route.upstream()) {
            Ok(upstream) => upstream.origin() + upstream.path(),
            Err(error) => format!("{error:#}"),
        }
    }

    #[test]
    fn a_harness_is_known_by_its_file_name() {
        assert_eq!(Harness::of_program("/opt/bin/claude".as_ref()), Some(Harness::ClaudeCode));
        assert_eq!(Harness::of_program("codex.exe".as_ref()), Some(Harness::Codex));
        assert_eq!(Harness::of_program("pip".as_ref()), None);
    }

    #[test]
    fn options_end_at_two_dashes() {
        let (mut launch, _home) = launch(&["-c", "a", "-cb", "--config=c", "--configure", "--", "-c", "d"], &[], &[]);
        launch.add_option("-c", "z");
        assert_eq!(launch.option(&["-c", "--config"]), ["a", "b", "c", "z"]);
    }

    #[test]
    fn loopback_is_kept_away_from_an_http_proxy() {
        let (mut launch, _home) = launch(&[], &[("HTTPS_PROXY", "http://proxy.test"), ("NO_PROXY", "a.test")], &[]);
        launch.bypass_http_proxies();
        assert!(launch.changed.contains(&("no_proxy", "a.test,127.0.0.1".to_owned())));
    }
}
