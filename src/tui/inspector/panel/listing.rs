//! The kinds of list: what each is called, how it shares the screen, and what it says when it is empty.

use crate::tui::inspector::scene::Scene;
use crate::tui::inspector::search::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    Findings,
    /// The occurrences of the cause that was chosen among the findings.
    Repeats,
    Failures,
    Turns,
    Requests,
    Compactions,
    /// The request in view against the one before.
    Diff,
    Sources,
    /// The sources of text that the screen did not show.
    Hidden,
    Hooks,
    Filters,
    Branches,
    Tools,
    Agents,
    Matches(Scope),
}

impl Listing {
    pub fn title(self) -> &'static str {
        match self {
            Self::Findings => "Findings",
            Self::Repeats => "Repeats",
            Self::Failures => "Failures",
            Self::Turns => "Turns",
            Self::Requests => "Requests",
            Self::Compactions => "Compactions",
            Self::Diff => "Diff",
            Self::Sources => "Sources",
            Self::Hidden => "Hidden sources",
            Self::Hooks => "Hooks",
            Self::Filters => "Show only",
            Self::Branches => "Branches",
            Self::Tools => "Tools",
            Self::Agents => "Sub-agents",
            Self::Matches(_) => "Matches",
        }
    }

    /// What choosing an entry does.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Requests | Self::Compactions => "what changed",
            Self::Sources | Self::Hidden | Self::Hooks | Self::Filters => "its rows",
            _ => "go there",
        }
    }

    pub fn takes_the_screen(self) -> bool {
        matches!(self, Self::Tools | Self::Sources | Self::Hidden | Self::Diff)
    }

    pub fn is_from_overview(self) -> bool {
        matches!(self, Self::Failures | Self::Turns | Self::Requests | Self::Compactions | Self::Hooks)
    }

    /// How many of these lines go to the entries. The preview gets the rest.
    pub fn room(self, height: usize) -> usize {
        match self {
            Self::Matches(_) | Self::Filters | Self::Requests | Self::Compactions => height,
            Self::Findings | Self::Repeats | Self::Agents => height.div_ceil(3),
            Self::Failures | Self::Hooks => height.div_ceil(2),
            Self::Branches | Self::Tools | Self::Turns | Self::Sources | Self::Hidden | Self::Diff => {
                (height * 3).div_ceil(5)
            }
        }
    }

    pub fn absence(self, scene: &Scene) -> &'static str {
        match (self, scene.search) {
            _ if self.is_awaited(scene) => "Working…",
            (Self::Findings | Self::Repeats, _) => "No findings.",
            (Self::Failures, _) => "No call or hook failed.",
            (Self::Turns, _) => "No prompt yet.",
            (Self::Compactions, _) => "The context was never compacted.",
            (Self::Diff, _) if scene.request() > 0 => "The two requests hold the same.",
            (Self::Branches | Self::Requests | Self::Diff | Self::Sources, _) => "No request has been made yet.",
            (Self::Hidden, _) => "This request holds no added text that is known to have been hidden.",
            (Self::Hooks, _) => {
                "The log records no hook. Most harnesses record nothing of one that succeeds in silence."
            }
            (Self::Filters, _) => "There are no rows yet.",
            (Self::Tools, _) => "The log shows no tool being offered or called.",
            (Self::Agents, _) if scene.session.has_called_agents() => {
                "It called on sub-agents, but their logs were not found beside this one."
            }
            (Self::Agents, _) => "This session has no sub-agents.",
            (Self::Matches(Scope::Text), None) => {
                "Finds exact text: shown, sent or only stored. A capital makes case matter."
            }
            (Self::Matches(Scope::Titles), None) => "Finds rows by a few letters of their first line.",
            (Self::Matches(_), Some(search)) if search.is_over() => "No match.",
            (Self::Matches(_), Some(_)) => "Searching…",
        }
    }

    /// Whether the work that it rests on has no result yet.
    fn is_awaited(self, scene: &Scene) -> bool {
        match self {
            Self::Findings | Self::Repeats => !scene.log.is_judged(),
            Self::Sources | Self::Hidden => scene.sources().is_none(),
            Self::Diff => scene.diff().is_none(),
            Self::Tools => scene.inventory().is_none(),
            Self::Filters => scene.choices().is_none(),
            _ => self.is_from_overview() && scene.overview().is_none(),
        }
    }
}
