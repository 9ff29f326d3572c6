//! A thread's branches: the runs of requests that continue one another, and where each forks from an earlier one.

use ratatui::style::Style;

use crate::session::{ItemId, Thread, Why};
use crate::text::brief::counted;
use crate::tui::inspector::scene::Scene;
use crate::tui::page::Page;
use crate::tui::rich::Rich;
use crate::tui::theme::Role;
use crate::view::item;

const MAX_DEPTH: usize = 8;
const MAX_LISTED: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch {
    first: u32,
    pub last: u32,
    /// The request that it continues, or 0.
    fork: u32,
    /// The lines of the tree that lead to it.
    prefix: String,
    /// Whether the latest request descends from it.
    is_current: bool,
}

/// Depth first. A run ends where the conversation went two ways, so that every branch is whole or not at all in a context.
pub fn of(thread: &Thread) -> Vec<Branch> {
    let count = thread.requests().len();
    let mut children: Vec<Vec<u32>> = vec![Vec::new(); count + 1];
    let parent = |number: u32| thread.request(number).map_or(0, |request| request.parent.min(number - 1));
    (1..=count as u32).for_each(|number| children[parent(number) as usize].push(number));
    let current: Vec<u32> =
        std::iter::successors(Some(count as u32), |&number| Some(parent(number)).filter(|&up| up > 0)).collect();
    let mut branches = Vec::new();
    let mut waiting = forks(&children[0], "");
    while let Some((first, prefix, below)) = waiting.pop() {
        let mut last = first;
        while children[last as usize] == [last + 1] {
            last += 1;
        }
        waiting.extend(forks(&children[last as usize], &below));
        let is_current = current.binary_search_by(|number| first.cmp(number)).is_ok();
        branches.push(Branch { first, last, fork: parent(first), prefix, is_current });
    }
    branches
}

/// For each child, last first: its number, the tree's lines before it, and those before its own children.
fn forks(children: &[u32], indent: &str) -> Vec<(u32, String, String)> {
    let fork = |(from_end, &child): (usize, &u32)| {
        let (connector, below) = match from_end {
            _ if children.len() == 1 => ("", ""),
            0 => ("╰ ", "  "),
            _ => ("├ ", "│ "),
        };
        let below = if indent.chars().count() < 2 * MAX_DEPTH { below } else { "" };
        (child, format!("{indent}{connector}"), format!("{indent}{below}"))
    };
    children.iter().rev().enumerate().map(fork).collect()
}

impl Branch {
    /// The prompts that led to its requests.
    fn prompts<'a>(&self, thread: &'a Thread) -> &'a [ItemId] {
        let before = |number| {
            let position = thread.request(number).map_or(0, |request| request.position as usize);
            thread.prompts().partition_point(|id| id.index() < position)
        };
        &thread.prompts()[before(self.first).saturating_sub(1)..before(self.last)]
    }

    fn span(&self) -> String {
        match self.first == self.last {
            true => format!("request {}", self.first),
            false => format!("requests {}-{}", self.first, self.last),
        }
    }

    pub fn line(&self, scene: &Scene) -> Rich {
        let (mark, style) = if self.is_current { ("● ", scene[Role::Ok]) } else { ("○ ", scene[Role::Muted]) };
        let title = self.prompts(scene.thread()).first().map(|&id| item::title(scene.session, id)).unwrap_or_default();
        let line = scene
            .styled(&self.prefix, Role::Muted)
            .with(mark, style)
            .with(&format!("{}  ", self.span()), scene[Role::Tool]);
        line.with(&title, if self.is_current { Style::new() } else { style })
    }

    pub fn describe(&self, page: &mut Page, scene: &Scene) {
        let origin = if self.fork == 0 {
            "Starts the conversation".to_owned()
        } else {
            format!("Continues request {}", self.fork)
        };
        let standing = if self.is_current { "The latest request descends from it" } else { "It was left behind" };
        let departures = scene.session.timeline().departures(scene.view.thread).iter();
        let compactions: Vec<_> = departures
            .filter(|exit| exit.why == Why::Compacted && (self.first..=self.last).contains(&exit.request))
            .collect();
        let prompts = self.prompts(scene.thread());
        page.note(&format!("{origin}. {standing}. {}.", counted(prompts.len(), "prompt")));
        for exit in compactions.iter().rev().take(3) {
            let text = scene.styled(&exit.to_string(), Role::Changed);
            match exit.by {
                Some(by) => page.link(&scene.place(by), &text, by),
                None => page.rich_field("", &text),
            }
        }
        for &id in prompts.iter().take(MAX_LISTED) {
            page.link(&scene.place(id), &Rich::new(&item::title(scene.session, id), Style::new()), id);
        }
    }
}
