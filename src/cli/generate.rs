//! `sightline completions` and `sightline man`, made from the same definitions as `--help`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::Arguments;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  sightline completions bash > ~/.local/share/bash-completion/completions/sightline
  sightline completions zsh > ~/.zfunc/_sightline
  sightline completions fish > ~/.config/fish/completions/sightline.fish")]
pub struct Completions {
    /// The shell that will load the script
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<ExitCode> {
        // The generator panics if a write fails, as one to a closed pipe does.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "sightline", &mut script);
        io::stdout().write_all(&script)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Print a manual page
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  sightline man check | man -l -
  sightline man --into ~/.local/share/man/man1")]
pub struct Man {
    /// The command whose page to print [default: the main page]
    command: Option<String>,

    /// Write every page into this folder instead
    #[arg(long, value_name = "FOLDER", conflicts_with = "command")]
    into: Option<PathBuf>,
}

impl Man {
    pub fn run(self) -> Result<ExitCode> {
        let mut root = Arguments::command().disable_help_subcommand(true);
        root.build();
        if let Some(folder) = self.into {
            let written = std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(root, &folder));
            written.with_context(|| format!("cannot write to {}", folder.display()))?;
            return Ok(ExitCode::SUCCESS);
        }
        let page = match self.command {
            Some(name) => root.find_subcommand(&name).with_context(|| format!("there is no command {name:?}"))?.clone(),
            None => root,
        };
        clap_mangen::Man::new(page).render(&mut io::stdout().lock())?;
        Ok(ExitCode::SUCCESS)
    }
}
