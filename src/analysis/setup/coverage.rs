//! What a log would have recorded. Only of such a thing does its silence mean that the session lacked it.

use super::{Category, Component, Profile};
use crate::session::{Evidence, ItemId, Kind, Marks, Origin, Role, Thread};

pub struct Coverage {
    pub has_prompt: bool,
    pub lists_tools: bool,
    /// It names each tool that the model has to search for.
    pub lists_deferred: bool,
    /// A capture, or the log's own journal, has the requests as they were sent.
    is_observed: bool,
    /// The categories of which it has a component, each with whether that was in the first request.
    recorded: Vec<(Category, bool)>,
    version: Vec<u64>,
}

impl Coverage {
    pub fn of(profile: &Profile) -> Self {
        let session = profile.session;
        let thread = &session[profile.thread];
        let is_text = |component: &&Component| !is_tool(profile, component.item);
        let texts = profile.components.iter().filter(is_text);
        let mut recorded: Vec<_> = texts.map(|it| (it.category, profile.arrival(it.item) == 1)).collect();
        recorded.sort();
        recorded.dedup();
        let numbers = session.about.version.as_deref().unwrap_or_default().split(|c: char| !c.is_ascii_digit());
        Self {
            has_prompt: profile.all(Category::SystemPrompt).next().is_some(),
            lists_tools: thread.tools_known,
            lists_deferred: thread.definitions().iter().any(|&id| session[id].is(Marks::DEFERRED)),
            is_observed: is_observed(thread),
            recorded,
            version: numbers.filter_map(|number| number.parse().ok()).collect(),
        }
    }

    /// Whether finding nothing of a category in this log says anything, where the other log has nothing either.
    pub fn covers(&self, category: Category) -> bool {
        match category {
            Category::Tool => self.lists_tools,
            Category::Server if self.lists_tools || self.lists_deferred => true,
            Category::Hook | Category::Injection => true,
            _ => self.has_prompt || self.recorded.iter().any(|&(recorded, _)| recorded == category),
        }
    }
}

pub(super) fn is_observed(thread: &Thread) -> bool {
    thread.requests().iter().any(|request| request.evidence == Evidence::Wire)
}

fn is_tool(profile: &Profile, id: ItemId) -> bool {
    profile.session[id].role == Role::Definition || profile.session[id].kind == Kind::ToolCall
}

/// One of the two sessions.
pub struct Side<'s> {
    pub profile: Profile<'s>,
    pub coverage: Coverage,
}

impl Side<'_> {
    /// Whether this log would have had an item of the other one, if its session had had the same.
    pub fn would_record(&self, other: &Side, category: Category, id: ItemId) -> bool {
        let theirs = other.profile.session;
        let item = &theirs[id];
        let own = &self.coverage;
        if is_tool(&other.profile, id) {
            return self.would_list(other, category, id);
        }
        let is_same_harness = self.profile.session.about.harness == theirs.about.harness;
        let has_such = own.recorded.contains(&(category, other.profile.arrival(id) == 1));
        // Harnesses log more with each version, and hardly ever less.
        let is_as_recent = is_same_harness && own.version >= other.coverage.version;
        match category {
            Category::SystemPrompt => own.has_prompt,
            _ if item.is(Marks::CAPTURED) && is_same_harness => own.is_observed,
            _ if own.has_prompt => true,
            _ if item.role == Role::Instructions && is_same_harness => false,
            Category::Injection => is_as_recent,
            _ => has_such || is_as_recent,
        }
    }

    fn would_list(&self, other: &Side, category: Category, id: ItemId) -> bool {
        let theirs = other.profile.session;
        let source = theirs.source(id);
        let own = &self.coverage;
        if theirs[id].is(Marks::SEARCHED) && category == Category::Tool && !own.lists_deferred {
            // Only a search would have brought it up, unless its whole server is missing.
            let is_missing = self.profile.find(Category::Server, &theirs[source.name]).is_none();
            return own.lists_tools && source.origin == Origin::Server && is_missing;
        }
        own.lists_tools || (own.lists_deferred && theirs[id].is(Marks::DEFERRED))
    }
}
