//! `sightline [LOG]`: the inspector or the picker. Without a terminal, what `show` or `ls` prints.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Args;

use super::inputs::{self, Extras, OneLog};
use super::levels::ExpectFlag;
use super::ls::Ls;
use super::preferences::{self, Appearance};
use super::show::Show;
use crate::discovery;
use crate::harness::Target;
use crate::tui::app::App;
use crate::tui::inspector::Inspector;
use crate::tui::picker::{Mode, Picker};

#[derive(Args, Default, PartialEq)]
pub struct Inspect {
    /// A log to open and follow, a session's id, a folder, or - for stdin [default: choose from all sessions]
    #[arg(value_name = "LOG")]
    log: Option<PathBuf>,
    #[command(flatten)]
    extras: Extras,
    /// Start in this sub-agent: its id or a prefix of it
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// Open this folder's newest session, waiting for one if need be, and move on to each new one
    #[arg(long)]
    latest: bool,
    #[command(flatten)]
    expect: ExpectFlag,
}

impl Inspect {
    pub fn run(self, appearance: &Appearance) -> Result<ExitCode> {
        match self.log.clone() {
            Some(log) if !log.is_dir() && self.latest => bail!("--latest takes a folder, or nothing"),
            Some(log) if !log.is_dir() => self.open(log, appearance),
            _ if self.extras.is_given() || self.agent.is_some() => {
                bail!("--wire, --app-log, --session and --agent go with a log")
            }
            folder => self.pick(folder, appearance),
        }
    }

    fn open(self, log: PathBuf, appearance: &Appearance) -> Result<ExitCode> {
        if !preferences::has_terminal() {
            return Show { log: OneLog { log, extras: self.extras, agent: self.agent }, full: false, json: false }
                .run();
        }
        let mut app = App::new(appearance.settings()?);
        let mut inspector = Inspector::open(self.extras.inputs(log)?, self.expect.levels()?, app.waker())?;
        self.agent.into_iter().for_each(|agent| inspector.start_in(agent));
        app.run(&mut inspector)?;
        Ok(ExitCode::SUCCESS)
    }

    fn pick(self, folder: Option<PathBuf>, appearance: &Appearance) -> Result<ExitCode> {
        let search = folder.iter().fold(inputs::search()?, |search, folder| search.of_project(folder));
        if preferences::has_terminal() {
            let mut app = App::new(appearance.settings()?);
            let mode = if self.latest { Mode::Latest } else { Mode::Choose };
            app.run(&mut Picker::start(search, mode, self.expect.levels()?, app.waker())?)?;
            return Ok(ExitCode::SUCCESS);
        }
        if !self.latest {
            return Ls { folder, window: Default::default(), json: false }.run();
        }
        let session = discovery::latest(&search);
        search.failures().iter().for_each(super::print_error);
        let session = session.with_context(|| format!("no session has run in {}", search.here.display()))?;
        let Target { path, session } = session.file.target;
        Self { extras: Extras::of_session(session), ..self }.open(path, appearance)
    }
}
