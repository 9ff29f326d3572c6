//! The hook's request for the calls that each turn must make, and this one did not.

use std::ffi::OsString;
use std::path::Path;

use super::feedback::OPENING;
use crate::analysis::expectations::{Breach, Expectation, Fault, Frequency, callable_name, judge};
use crate::cli::print_error;
use crate::config::{self, Config};
use crate::rules::{self, Level, Levels};
use crate::session::{Session, ThreadId};
use crate::text::visible::visible;

/// Whether the user left a skipped call an error.
pub fn is_enforced(levels: &Levels) -> bool {
    rules::find("unmet-expectation").and_then(|rule| levels.of(rule)) == Some(Level::Error)
}

/// `None` if the last turn skipped no call that the model can make.
pub fn request(session: &Session, files: &[OsString]) -> Option<String> {
    let last_prompt = session[ThreadId::MAIN].prompts().last().copied();
    let is_due = |breach: &Breach| {
        matches!(breach.fault, Fault::Skipped { .. }) && breach.doubt.is_none() && Some(breach.item) > last_prompt
    };
    let mut names: Vec<String> = Vec::new();
    for outcome in judge(session, &required(files)).iter().filter(|outcome| outcome.breaches.iter().any(is_due)) {
        let Expectation::Called(tool, _) = &outcome.expectation else { continue };
        match callable_name(session, tool).map(|name| format!("`{}`", visible(name))) {
            Some(name) if names.contains(&name) => {}
            Some(name) => names.push(name),
            None => print_error(format_args!("hook: {tool} must be called in each turn, and is not on offer")),
        }
    }
    let pronoun = if names.len() == 1 { "it" } else { "each" };
    (!names.is_empty()).then(|| {
        format!(
            "{OPENING} and found no call of {}, which the user requires in each turn. Call {pronoun} now, then end \
             your turn. If you cannot, tell the user so.",
            names.join(" or ")
        )
    })
}

/// A file that cannot be read is reported, and does not keep the hook from its other work.
fn required(files: &[OsString]) -> Vec<Expectation> {
    let configured = config::folder().map(|folder| Config::load_expectations(&folder));
    let named = files.iter().map(|file| config::expectations::load(Path::new(file)));
    let mut expectations = Vec::new();
    for loaded in configured.into_iter().chain(named) {
        match loaded {
            Ok(loaded) => expectations.extend(loaded),
            Err(error) => print_error(format_args!("hook: {error}")),
        }
    }
    expectations.retain(|expectation| matches!(expectation, Expectation::Called(_, Frequency::Always)));
    expectations
}
