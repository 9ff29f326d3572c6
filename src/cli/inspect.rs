//! `sightline LOG`: the inspector, or what `show` prints if there is no terminal.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;

use super::inputs::{Extras, OneLog};
use super::preferences::{self, Appearance};
use super::show::Show;
use crate::tui::app::App;
use crate::tui::inspector::Inspector;

#[derive(Args, Default, PartialEq)]
pub struct Inspect {
    /// A session log to open in the inspector and follow, or - for stdin
    #[arg(value_name = "LOG")]
    log: Option<PathBuf>,
    #[command(flatten)]
    extras: Extras,
    /// Start in this sub-agent: its id or a prefix of it
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
}

impl Inspect {
    pub fn run(self, appearance: &Appearance) -> Result<ExitCode> {
        let log = self.log.context("name a session log, or see sightline --help")?;
        if !preferences::has_terminal() {
            return Show { log: OneLog { log, extras: self.extras, agent: self.agent }, full: false, json: false }
                .run();
        }
        let mut app = App::new(appearance.settings()?);
        let mut inspector = Inspector::open(self.extras.inputs(log)?, preferences::levels()?, app.waker())?;
        self.agent.into_iter().for_each(|agent| inspector.start_in(agent));
        app.run(&mut inspector)?;
        Ok(ExitCode::SUCCESS)
    }
}
