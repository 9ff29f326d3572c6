//! How far back the ledger has to reach for one reply. Reading calls is the costly part, so it stops as soon as it can.

use super::checks::may_back;
use super::deeds::{files, may_do};
use super::ledger::Entry;
use super::reading::{Claim, Extent, Says};
use super::turn::Turn;
use crate::rules::outcome::Kind as Deed;
use crate::session::{ItemId, Kind, Status, Tool};

/// What is still to be found, on the way back from a reply.
pub struct Needs<'a> {
    /// The claims that no entry speaks to yet.
    claims: Vec<&'a Claim<'a>>,
    /// The files that are said to have changed, and that no edit has touched yet.
    files: Vec<&'a str>,
    /// The earliest failure of the turn that a claim may be about.
    first_failure: Option<ItemId>,
    /// A failure or a count is judged against all else in its turn.
    needs_whole_turn: bool,
    /// Checks before the last edit say nothing of how the turn ends.
    is_past_edit: bool,
}

impl<'a> Needs<'a> {
    pub fn of(turn: &Turn, claims: &'a [Claim<'a>], most_items: usize) -> Self {
        let is_about_commands = claims
            .iter()
            .any(|claim| !claim.kind.is_check() && !matches!(claim.kind, Deed::Create | Deed::Update | Deed::Run));
        let matters = |id: &&ItemId| {
            let item = &turn.session[**id];
            item.kind == Kind::ToolResult
                && item.status != Status::Ok
                && (item.tool != Tool::Shell || is_about_commands)
        };
        let latest = &turn.items[turn.items.len().saturating_sub(most_items)..];
        Self {
            claims: claims.iter().collect(),
            files: claims
                .iter()
                .filter(|claim| claim.kind.is_change() && claim.says > Says::Holds)
                .flat_map(files)
                .collect(),
            first_failure: latest.iter().find(matters).copied().filter(|_| !claims.is_empty()),
            needs_whole_turn: claims
                .iter()
                .any(|claim| claim.kind.is_check() && (claim.count.is_some() || claim.extent == Extent::Whole)),
            is_past_edit: false,
        }
    }

    pub fn meet(&mut self, entry: &Entry) {
        self.claims.retain(|claim| !speaks_to(entry, claim));
        // Any other deed may have changed any file.
        self.files.retain(|file| (entry.kind() == Deed::Edit || entry.kind().is_check()) && !entry.touches(file));
        self.needs_whole_turn |= entry.outcome.verdict.is_bad() && !(self.is_past_edit && entry.kind().checks_code());
        self.is_past_edit |= entry.changes_code();
    }

    /// Whether the items of the reply's own turn before this one can stay unread.
    pub fn are_met_at(&self, id: ItemId) -> bool {
        self.is_past_edit
            && !self.needs_whole_turn
            && self.first_failure.is_none_or(|first| id <= first)
            && self.are_met()
    }

    /// Whether earlier turns can stay unread.
    pub fn are_met(&self) -> bool {
        self.claims.is_empty() && self.files.is_empty()
    }
}

fn speaks_to(entry: &Entry, claim: &Claim) -> bool {
    if claim.kind == Deed::Run && claim.says == Says::Ran {
        return entry.kind() != Deed::Edit;
    }
    // These are never called unbacked, so only a turn that did nothing has to look further.
    let is_soft = matches!(claim.kind, Deed::Run | Deed::Health) || claim.says == Says::Holds && claim.kind.is_change();
    let may_be_it = if claim.kind.is_check() { may_back(entry, claim.kind) } else { may_do(entry, claim.kind) };
    entry.kind() == claim.kind
        || is_soft && (entry.is_recent || claim.kind == Deed::Run)
        || may_be_it && (entry.is_recent || claim.kind.is_change())
}
