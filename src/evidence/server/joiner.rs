//! Takes the log's new lines through the steps: records, their facts, the zone, and the call that each is about.

use foldhash::HashMap;

use super::calls::{Basis, Calls, Mention};
use super::file::{ServerLog, Span};
use super::matching::{Clue, Match, Matcher, Sources};
use super::record::{Record, Records};
use super::report::Report;
use super::stamp::{Interval, Stamp};
use super::zone::{Votes, Zone};
use crate::session::{ItemId, Session, Text, fingerprint};
use crate::source::Store;
use crate::text::time::Millis;

/// How much of a line is searched. The rest is kept.
const MAX_SEARCHED: usize = 64 << 10;

/// A record, and what became of it.
pub struct Entry {
    pub spans: Vec<Span>,
    /// A JSON record's message and error.
    pub message: Option<String>,
    pub report: Report,
    pub attempt: Option<u32>,
    pub time: Option<Interval>,
    pub found: Match,
    mention: Mention,
    /// The id or the tool that it names.
    name: Option<String>,
    stamp: Option<Stamp>,
    user: Option<u64>,
    statement: u64,
}

#[derive(Default)]
pub struct Joiner {
    taken: usize,
    records: Records,
    calls: Calls,
    matcher: Matcher,
    votes: Votes,
    pub zone: Zone,
    /// A record with no time of its own was written after the one before it.
    last_stamp: Option<Stamp>,
    /// The ids and tools that records named, each with the latest time that one of those may have.
    named: HashMap<String, Millis>,
    /// Whether a record has been matched by the zone as it stood.
    has_used_zone: bool,
    /// Whether something has come that earlier records should have been matched with.
    pub is_outdated: bool,
}

impl Joiner {
    /// Returns the new records, in order of time.
    pub fn update(&mut self, server: &ServerLog, log: &Session, store: &Store) -> Vec<Entry> {
        self.calls.update(log, store, |name, start| {
            self.is_outdated |= self.named.get(name).is_some_and(|&time| Some(time) > start);
        });
        let read =
            |span: &Span| Text::stored(server.file.address(span.offset), span.length.min(MAX_SEARCHED)).read(store);
        let mut entries = Vec::new();
        for span in &server.spans[std::mem::replace(&mut self.taken, server.spans.len())..] {
            entries.extend(self.records.push(*span, &read(span)).map(|record| Entry::of(&record, &self.calls)));
        }
        entries.extend(self.records.flush().map(|record| Entry::of(record, &self.calls)));
        entries.sort_by_key(|entry| entry.spans[0].offset);
        self.date(&mut entries, log);
        // Log services export the newest first.
        entries.sort_by_key(|entry| entry.time.map(|time| time.from));

        let sources = Sources { calls: &self.calls, log, store };
        self.is_outdated |= self.records.is_outdated | self.matcher.update(&sources);
        for entry in &entries {
            if let Some(clue) = entry.clue().filter(|clue| entry.time_for(*clue, self.zone, &self.calls).is_none()) {
                self.is_outdated |= self.matcher.count_untimed(clue, &self.calls);
            }
        }
        for entry in &mut entries {
            let text = || entry.spans.iter().map(read).collect();
            let is_in_doubt = self.zone == Zone::Ambiguous && entry.lacks_zone();
            entry.found = match (entry.mention, entry.clue()) {
                (Mention::Foreign, _) => Match::Foreign,
                (_, None) => Match::Unrelated,
                (Mention::One(group), Some(clue)) => self.matcher.accept(self.calls.members(group)[0], clue),
                (_, Some(clue)) => match entry.time_for(clue, self.zone, &self.calls) {
                    Some(_) if is_in_doubt => Match::Ambiguous,
                    Some(time) => self.matcher.by_time(clue, time, text, &sources),
                    None => self.matcher.by_order(clue, text, &sources),
                },
            };
            if let Some(name) = entry.name.take().filter(|_| !matches!(entry.mention, Mention::One(_))) {
                let is_dated = !entry.lacks_zone() || matches!(self.zone, Zone::Found(_));
                let time = entry.time.filter(|_| is_dated).map_or(Millis::MAX, |time| time.to);
                self.named.entry(name).and_modify(|latest| *latest = time.max(*latest)).or_insert(time);
            }
        }
        entries
    }

    /// Settles the zone, and gives each record its time.
    fn date(&mut self, entries: &mut [Entry], log: &Session) {
        let had_used_zone = self.has_used_zone;
        for entry in entries.iter_mut() {
            if let Some((stamp, clue)) = entry.stamp.zip(entry.clue()).filter(|_| entry.lacks_zone()) {
                self.votes.add(stamp, clue.group, clue.basis, &self.calls, log);
                self.has_used_zone = true;
            }
            self.last_stamp = entry.stamp.or(self.last_stamp);
            entry.stamp = self.last_stamp;
        }
        let before = std::mem::replace(&mut self.zone, self.votes.zone());
        self.is_outdated |= had_used_zone && before != self.zone;
        for entry in entries {
            entry.time = entry.stamp.and_then(|stamp| stamp.resolve(self.zone.offset(), self.calls.span));
        }
    }

    pub fn call(&self, index: usize) -> ItemId {
        self.calls.calls[index].id
    }
}

impl Entry {
    fn of(record: &Record, calls: &Calls) -> Self {
        let facts = record.facts();
        let (mention, name) = calls.mention(&facts);
        // An id that cannot be held against the session's still tells two users' records apart.
        let conversation = facts.conversations.first().filter(|_| !calls.has_conversations());
        Self {
            spans: record.spans.clone(),
            report: facts.report,
            attempt: facts.attempt,
            time: None,
            found: Match::Unrelated,
            mention,
            name,
            stamp: facts.stamp,
            user: conversation.map(fingerprint).or(facts.user),
            statement: facts.statement,
            message: facts.message,
        }
    }

    fn clue(&self) -> Option<Clue> {
        let (group, basis) = match self.mention {
            Mention::One(group) => (group, Basis::Id),
            Mention::Some(group, basis) => (group, basis),
            Mention::Foreign | Mention::Nothing => return None,
        };
        Some(Clue { group, basis, report: self.report, user: self.user, statement: self.statement })
    }

    fn lacks_zone(&self) -> bool {
        self.stamp.is_some_and(|stamp| !stamp.has_zone())
    }

    /// The time to match it by. One in an unknown zone is of no use, and a record with an id does without.
    fn time_for(&self, clue: Clue, zone: Zone, calls: &Calls) -> Option<Interval> {
        let are_calls_dated = calls.members(clue.group).last().is_some_and(|&call| calls.calls[call].start.is_some());
        let is_useless = self.lacks_zone() && !matches!(zone, Zone::Found(_)) && clue.basis > Basis::Tool;
        self.time.filter(|_| are_calls_dated && !is_useless)
    }
}
