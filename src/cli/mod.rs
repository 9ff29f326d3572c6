//! The command line: arguments in, text or JSON out.

mod batch;
mod captures;
mod check;
mod compare;
mod context;
mod diff;
mod explain;
mod generate;
mod hook;
mod inputs;
mod inspect;
mod levels;
mod ls;
mod output;
mod preferences;
mod progress;
mod record;
mod report;
mod show;
mod summary;
mod tools;
mod tour;
mod trace;

use std::io;
use std::process::ExitCode;

use anyhow::anyhow;
use clap::{CommandFactory, Parser, Subcommand};

use crate::config::document::unknown;
use crate::debug_log;
use crate::text::visible::visible;

/// See what the user saw against what reached the model, in a coding agent's session.
#[derive(Parser)]
#[command(name = "sightline", version, max_term_width = 100)]
#[command(after_help = "Examples:\n  \
    sightline                       choose a session\n  \
    sightline session.jsonl         open a log, and follow it\n  \
    sightline --latest              follow this folder's newest session\n  \
    sightline check session.jsonl   find dropped failures and false reports of success\n  \
    sightline tour                  learn it in twelve short lessons")]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    inspect: inspect::Inspect,
    #[command(flatten)]
    appearance: preferences::Appearance,
}

#[derive(Subcommand)]
enum Command {
    Tour(tour::Tour),
    Ls(ls::Ls),
    Summary(summary::Summary),
    Show(show::Show),
    Context(context::Context),
    Diff(diff::Diff),
    Trace(trace::Trace),
    Check(check::Check),
    Tools(tools::Tools),
    Explain(explain::Explain),
    Report(report::Report),
    Record(record::Record),
    Captures(captures::Captures),
    Hook(hook::Hook),
    Completions(generate::Completions),
    Man(generate::Man),
}

/// Exit status when `check` finds an error, `trace` finds nothing or `diff` finds a difference.
const EXIT_FOUND: u8 = 1;
/// Exit status when a command could not run.
const EXIT_ERROR: u8 = 2;

/// Runs the `sightline` command with this process's arguments.
pub fn run() -> ExitCode {
    debug_log::init();
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => {
            print_error(misspelt_command(&error).unwrap_or_else(|| error.exit()));
            return ExitCode::from(EXIT_ERROR);
        }
    };
    // A recorded program would inherit the changed limit.
    if !matches!(arguments.command, Some(Command::Record(_))) {
        allow_many_files();
    }
    arguments.appearance.set_colour();
    let outcome = match arguments.command {
        None => arguments.inspect.run(&arguments.appearance),
        Some(_) if arguments.inspect != Default::default() => {
            Err(anyhow!("a log and its options go after the command"))
        }
        Some(command) => dispatch(command, &arguments.appearance),
    };
    outcome.unwrap_or_else(|error| {
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        print_error(format_args!("{error:#}"));
        ExitCode::from(EXIT_ERROR)
    })
}

/// A first word that is no command is taken for a log, and clap then finds fault with the second.
fn misspelt_command(error: &clap::Error) -> Option<String> {
    let words: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let [first, second, ..] = &words[..] else { return None };
    let command = Arguments::command();
    let names: Vec<&str> = command.get_subcommands().map(clap::Command::get_name).chain(["help"]).collect();
    let is_name = |word: &String| word.starts_with('-') || names.contains(&word.as_str());
    if !error.use_stderr() || is_name(first) || is_name(second) {
        None
    } else if std::path::Path::new(first).exists() {
        Some("the inspector opens one log; give a folder to choose among several".into())
    } else {
        Some(unknown("command", first, &names))
    }
}

fn dispatch(command: Command, appearance: &preferences::Appearance) -> anyhow::Result<ExitCode> {
    match command {
        Command::Tour(command) => command.run(appearance),
        Command::Summary(command) => command.run(),
        Command::Show(command) => command.run(),
        Command::Context(command) => command.run(),
        Command::Diff(command) => command.run(),
        Command::Trace(command) => command.run(),
        Command::Check(command) => command.run(),
        Command::Ls(command) => command.run(),
        Command::Tools(command) => command.run(),
        Command::Explain(command) => command.run(),
        Command::Hook(command) => Ok(command.run()),
        Command::Report(command) => command.run(),
        Command::Record(command) => command.run(),
        Command::Captures(command) => command.run(),
        Command::Completions(command) => command.run(),
        Command::Man(command) => command.run(),
    }
}

/// Writes a message to stderr. It may quote a log or a file's name, so it is made safe first.
fn print_error(message: impl std::fmt::Display) {
    _ = io::Write::write_all(&mut io::stderr(), format!("sightline: {}\n", visible(&message.to_string())).as_bytes());
}

/// A session keeps a handle on each sub-agent's log, and the default limit on macOS is 256.
fn allow_many_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        const MAX_OPEN_FILES: u64 = 10_240;
        let limit = getrlimit(Resource::Nofile);
        if limit.current.is_some_and(|current| current < MAX_OPEN_FILES) {
            let current = Some(limit.maximum.map_or(MAX_OPEN_FILES, |maximum| maximum.min(MAX_OPEN_FILES)));
            if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current, ..limit }) {
                log::debug!("cannot raise the limit on open files: {error}");
            }
        }
    }
}
