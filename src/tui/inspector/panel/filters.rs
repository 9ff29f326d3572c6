//! The list of what the rows can be filtered by: each status, tool and source that the thread has.

use std::cmp::Reverse;

use foldhash::HashMap;
use ratatui::style::Style;

use super::entry::Entry;
use crate::analysis::Then;
use crate::analysis::sources::group_of;
use crate::session::{Kind, Origin, Status, ThreadId};
use crate::tui::inspector::filter::Only;
use crate::tui::inspector::log::Log;
use crate::tui::inspector::scene::Scene;
use crate::tui::rich::Rich;
use crate::tui::theme::Role;
use crate::view::is_bookkeeping;

/// Each with how many failures, calls or items it has. Takes time linear in the thread.
pub fn choices(log: &Log, thread: ThreadId) -> Vec<(Only, usize)> {
    let session = log.session();
    let mut counts: HashMap<Only, usize> = HashMap::default();
    let mut count = |only| *counts.entry(only).or_default() += 1;
    for failure in log.state.analysis.failures().filter(|it| session[it.witness].thread == thread) {
        count(Only::Failures);
        if failure.then() == Then::Open {
            count(Only::OpenFailures);
        }
    }
    for &id in session[thread].items() {
        let item = &session[id];
        if !matches!(item.status, Status::None | Status::Ok | Status::Failed) {
            count(Only::Status(item.status));
        }
        if item.kind == Kind::ToolCall {
            count(Only::Tool(item.name));
        }
        let source = group_of(session, id);
        if source.origin != Origin::Tool && !is_bookkeeping(session, id) {
            count(Only::Source(source));
        }
    }
    let mut choices: Vec<_> = counts.into_iter().collect();
    choices.sort_by_cached_key(|&(only, count)| (group(only), Reverse(count), only.label(session)));
    choices
}

fn group(only: Only) -> usize {
    match only {
        Only::Failures => 0,
        Only::OpenFailures => 1,
        Only::Status(_) => 2,
        Only::Tool(_) => 3,
        Only::Source(_) => 4,
    }
}

pub fn entries(scene: &Scene) -> Vec<Entry> {
    let Some(choices) = scene.choices().filter(|choices| !choices.is_empty()) else { return Vec::new() };
    let choices = choices.iter().map(|&(only, count)| Entry::Choice(Some(only), count));
    [Entry::Choice(None, 0)].into_iter().chain(choices).collect()
}

pub fn line(scene: &Scene, only: Option<Only>, count: usize) -> Rich {
    match only {
        Some(only) => {
            scene.styled(&format!("{count:>7}  "), Role::Muted).with(&only.label(scene.session), Style::new())
        }
        None => Rich::new(&format!("{:9}all rows", ""), Style::new()),
    }
}
