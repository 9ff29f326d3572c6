//! An entry of a list: where it leads, its line, and its preview.

use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::Line;

use super::branches::{self, Branch};
use super::{Listing, Target, diff, failures, filters, finding, requests, sources, tools, turn};
use crate::analysis::compactions::Compaction;
use crate::analysis::diff::Change;
use crate::rules::Finding;
use crate::session::{ItemId, Source, ThreadId};
use crate::tui::fuzzy::Fuzzy;
use crate::tui::inspector::agents;
use crate::tui::inspector::filter::Only;
use crate::tui::inspector::scene::Scene;
use crate::tui::inspector::search::Hit;
use crate::tui::page::Page;
use crate::tui::rich::Rich;
use crate::tui::theme::Role;
use crate::view::diff::compaction_figures;
use crate::view::findings::Occurrence;
use crate::view::overview::{Failed, hook_detail};

/// An index is into the study that the list was filled from. A new result fills the list anew.
pub enum Entry {
    Cause(Occurrence),
    Repeat(Occurrence),
    Failure(Failed),
    Turn(usize, ItemId),
    Request(u32),
    Compaction(Compaction),
    Change(Change),
    /// Something that a compaction took, with its line.
    Gone(ItemId, Box<Rich>),
    Source(usize, Source),
    Hook(usize, Source),
    Choice(Option<Only>, usize),
    Branch(Box<Branch>),
    Tool(Box<tools::ToolRow>),
    Agent(ThreadId),
    Match(Hit),
}

/// `cause` is the finding whose repeats are wanted.
pub fn entries(listing: Listing, scene: &Scene, cause: Option<&Arc<Finding>>) -> Vec<Entry> {
    let overview = scene.overview().into_iter();
    match listing {
        Listing::Findings => finding::listed(scene).into_iter().map(Entry::Cause).collect(),
        Listing::Repeats => {
            cause.into_iter().flat_map(Occurrence::all).filter(|it| scene.knows(it)).map(Entry::Repeat).collect()
        }
        Listing::Failures => overview.flat_map(|it| &it.failures).copied().map(Entry::Failure).collect(),
        Listing::Turns => {
            overview.flat_map(|it| &it.turns).map(|turn| Entry::Turn(turn.number - 1, turn.prompt)).collect()
        }
        Listing::Requests => overview.flat_map(|it| 1..=it.chart.tokens.len() as u32).map(Entry::Request).collect(),
        Listing::Compactions => overview.flat_map(|it| &it.compactions).copied().map(Entry::Compaction).collect(),
        Listing::Diff => diff::entries(scene),
        Listing::Sources | Listing::Hidden => sources::entries(scene, listing == Listing::Hidden),
        Listing::Hooks => overview
            .flat_map(|it| it.hooks.iter().enumerate())
            .map(|(at, hook)| Entry::Hook(at, hook.source()))
            .collect(),
        Listing::Filters => filters::entries(scene),
        Listing::Branches => branches::of(scene.thread()).into_iter().map(|it| Entry::Branch(it.into())).collect(),
        Listing::Tools => tools::entries(scene).into_iter().map(|it| Entry::Tool(it.into())).collect(),
        Listing::Agents => scene.session.threads().skip(1).map(|(thread, _)| Entry::Agent(thread)).collect(),
        Listing::Matches(_) => scene.search.iter().flat_map(|search| search.hits().clone()).map(Entry::Match).collect(),
    }
}

/// What stands above a list's entries.
pub fn heading(listing: Listing, scene: &Scene, width: usize) -> Vec<Line<'static>> {
    let mut page = Page::new(scene.theme, width);
    match listing {
        Listing::Tools => page.line(tools::heading(scene, width).line(width)),
        Listing::Requests => requests::heading(&mut page, scene),
        Listing::Sources | Listing::Hidden => sources::heading(&mut page, scene),
        Listing::Diff => diff::heading(&mut page, scene),
        _ => {}
    }
    page.content.lines.into_iter().map(|(line, _)| line).collect()
}

impl Entry {
    pub fn target(&self) -> Option<Target> {
        Some(match self {
            Self::Cause(found) | Self::Repeat(found) => Target::Item(found.subject()),
            Self::Failure(failed) => Target::Item(failed.witness),
            Self::Turn(_, id) | Self::Gone(id, _) => Target::Item(*id),
            Self::Request(number) => Target::Diff(*number),
            Self::Compaction(compaction) => Target::Diff(compaction.request),
            Self::Change(change) => Target::Item(change.item()),
            Self::Source(_, source) | Self::Hook(_, source) => Target::Only(Some(Only::Source(*source))),
            Self::Choice(only, _) => Target::Only(*only),
            Self::Branch(branch) => Target::Request(branch.last),
            Self::Tool(tool) => Target::Item(tool.item()?),
            Self::Agent(thread) => Target::Thread(*thread),
            Self::Match(hit) => Target::Item(hit.item),
        })
    }

    pub fn line(&self, scene: &Scene, width: usize) -> Line<'static> {
        let overview = scene.overview();
        let detail = |detail: Option<_>| detail.map(|it| scene.detail_line(&it, width)).unwrap_or_default();
        let text = match self {
            Self::Failure(failed) => return detail(failed.detail(scene.session, scene.analysis(), 1)),
            Self::Turn(at, _) => return detail(overview.map(|it| it.turns[*at].detail(scene.session, scene.zone))),
            Self::Hook(at, _) => return detail(overview.map(|it| hook_detail(scene.session, &it.hooks[*at]))),
            Self::Change(change) => return diff::line(scene, *change, width),
            Self::Source(at, _) => return sources::line(scene, *at, width),
            Self::Cause(found) => finding::line(scene, found, scene.count(&found.group)),
            Self::Repeat(found) => finding::repeat_line(scene, found),
            Self::Request(number) => requests::line(scene, *number, width),
            Self::Compaction(compaction) => Rich::new(&compaction_figures(compaction), Style::new()),
            Self::Gone(_, line) => return line.line(width),
            Self::Choice(only, count) => filters::line(scene, *only, *count),
            Self::Branch(branch) => branch.line(scene),
            Self::Tool(tool) => tool.line(scene, width),
            Self::Agent(thread) => {
                let mut line = Rich::new(&agents::title(scene.session, *thread), Style::new());
                line.append_apart(&agents::tally(scene, *thread));
                line
            }
            Self::Match(hit) => match_line(scene, hit),
        };
        text.line(width)
    }

    pub fn describe(&self, page: &mut Page, scene: &Scene) {
        match self {
            Self::Cause(found) | Self::Repeat(found) => finding::explain(page, scene, found),
            Self::Failure(failed) => failures::describe(page, scene, failed),
            Self::Turn(_, prompt) => turn::describe(page, scene, *prompt),
            Self::Change(change) => diff::describe(page, scene, *change),
            Self::Gone(id, _) => diff::describe(page, scene, Change::Removed(*id)),
            Self::Source(at, _) => sources::describe(page, scene, *at),
            Self::Hook(at, _) => sources::describe_hook(page, scene, *at),
            Self::Branch(branch) => branch.describe(page, scene),
            Self::Tool(tool) => tool.describe(page, scene),
            Self::Agent(thread) => agents::describe(page, scene, *thread),
            Self::Request(_) | Self::Compaction(_) | Self::Choice(..) | Self::Match(_) => {}
        }
    }
}

fn match_line(scene: &Scene, hit: &Hit) -> Rich {
    let mut text = Rich::new(&hit.snippet, Style::new());
    scene.highlight(&mut text);
    if let Some(search) = scene.search.filter(|search| search.pattern().is_none()) {
        text.overlay(&Fuzzy::new(&search.query).ranges(text.text()), scene[Role::Match]);
    }
    let kind = scene.session[hit.item].kind.short();
    let mut line = scene.styled(&format!("{:11} {kind:9} ", scene.place(hit.item)), Role::Muted);
    line.append(&text);
    line
}
