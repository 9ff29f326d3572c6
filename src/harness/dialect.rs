//! What must be known of a harness to compare its requests with its log.

use std::ops::Range;

use super::HARNESSES;
use crate::api::{Exchange, Traffic};
use crate::session::{Kind, Marks, Origin};
use crate::source::Store;

/// How much of a text is read to see how it opens.
const PREFIX_BYTES: usize = 400;

pub struct Dialect {
    /// How the last text of a side request opens, for those that offer tools. One that offers none needs no entry.
    pub side_requests: &'static [&'static str],
    /// The marked stretches that the harness puts into requests. The first entry that fits a stretch names it.
    pub inserts: &'static [Insert],
    /// How many texts at the start of the system prompt are the harness's own, where the log does not have them.
    pub own_prompts: usize,
    /// Whether the text that was sent is only another encoding of the text in the log, which comes first.
    pub is_reencoding: fn(&str, &str) -> bool,
    /// The reader's caveats that no longer hold once every request is captured.
    pub answered: &'static [&'static str],
    /// Those that also need the events that a companion records.
    pub answered_by_events: &'static [&'static str],
}

pub struct Insert {
    pub opening: &'static str,
    /// Empty if it runs to the next insert or the end of the text.
    pub closing: &'static str,
    /// The entry fits only a stretch that holds this too.
    pub holding: &'static str,
    pub name: &'static str,
    /// `System` for the harness's own wording, else `Injection`.
    pub kind: Kind,
    pub marks: Marks,
    pub origin: Origin,
}

impl Insert {
    /// Text that a user would not expect.
    pub const fn new(name: &'static str, opening: &'static str, closing: &'static str) -> Self {
        Self {
            opening,
            closing,
            holding: "",
            name,
            kind: Kind::Injection,
            marks: Marks::empty(),
            origin: Origin::Harness,
        }
    }

    pub const fn hook(name: &'static str, opening: &'static str, closing: &'static str) -> Self {
        Self { origin: Origin::Hook, ..Self::new(name, opening, closing) }
    }

    pub const fn context_file(name: &'static str, opening: &'static str, closing: &'static str) -> Self {
        Self { origin: Origin::ContextFile, ..Self::routine(name, opening, closing) }
    }

    /// Stock reminders and the like.
    pub const fn routine(name: &'static str, opening: &'static str, closing: &'static str) -> Self {
        Self { marks: Marks::ROUTINE, ..Self::new(name, opening, closing) }
    }

    pub const fn skills(opening: &'static str, closing: &'static str) -> Self {
        Self { marks: Marks::ROUTINE.union(Marks::SKILL_LIST), ..Self::new("skills", opening, closing) }
    }

    /// Wording of the harness's own, which is no injection.
    pub const fn stock(name: &'static str, opening: &'static str, closing: &'static str) -> Self {
        Self { kind: Kind::System, ..Self::routine(name, opening, closing) }
    }

    pub const fn holding(self, holding: &'static str) -> Self {
        Self { holding, ..self }
    }

    /// Where it ends in the text after its opening. It may quote another of its kind.
    fn end(&self, rest: &str) -> Option<usize> {
        let mut openings = rest.match_indices(self.opening).map(|(at, _)| at);
        let mut closings = rest.match_indices(self.closing).map(|(at, _)| at).peekable();
        let first = closings.peek().copied();
        let own = closings.find(|&at| openings.next().is_none_or(|opening| opening > at));
        own.or(first).map(|at| at + self.closing.len())
    }
}

impl Dialect {
    /// For a program of which nothing is known.
    pub const PLAIN: Self = Self {
        side_requests: &[],
        inserts: &[],
        own_prompts: usize::MAX,
        is_reencoding: |_, _| false,
        answered: &[],
        answered_by_events: &[],
    };

    pub fn of(harness: &str) -> Option<&'static Self> {
        HARNESSES.iter().find(|known| known.name == harness).map(|known| known.dialect)
    }

    /// Whether a request looks like one for a title or a summary.
    pub fn is_side(&self, traffic: &Traffic, exchange: &Exchange, store: &Store) -> bool {
        let mut texts = traffic.latest_input(exchange).map(|block| &traffic.lists[block]);
        let mut opening = String::new();
        if let Some(last) = texts.find(|block| block.kind == Kind::Prompt) {
            last.text.read_range(store, 0..PREFIX_BYTES, &mut opening);
        }
        self.side_requests.iter().any(|words| opening.trim_start().starts_with(words))
            || !traffic.offers_tools(exchange)
    }

    /// The inserts in a text, in order.
    pub fn inserts_in(&self, text: &str) -> Vec<(Range<usize>, &'static Insert)> {
        let is_bounded = |&(at, _): &(usize, &str)| at == 0 || text[..at].ends_with(['\n', '>', ' ']);
        let openings = |insert: &'static Insert| {
            text.match_indices(insert.opening).filter(is_bounded).map(move |(start, _)| (start, insert))
        };
        let mut starts: Vec<_> = self.inserts.iter().flat_map(openings).collect();
        starts.sort_by_key(|&(start, _)| start);
        let mut found: Vec<(Range<usize>, &Insert)> = Vec::new();
        for (index, &(start, insert)) in starts.iter().enumerate() {
            if found.last().is_some_and(|(last, _)| start < last.end) {
                continue;
            }
            let inside = start + insert.opening.len();
            let end = match insert.closing {
                "" => starts[index..].iter().map(|&(next, _)| next).find(|&next| next >= inside).or(Some(text.len())),
                _ => insert.end(&text[inside..]).map(|length| inside + length),
            };
            found.extend(end.filter(|&end| text[start..end].contains(insert.holding)).map(|end| (start..end, insert)));
        }
        found
    }
}
