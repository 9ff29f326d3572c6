//! Each failure with what became of it, and whether the model was told.

use foldhash::HashMap;

use super::{Detail, Link};
use crate::analysis::delivery::{Told, When, told};
use crate::analysis::{Analysis, Failure, Then};
use crate::session::{ItemId, Session, ThreadId, fingerprint};
use crate::view::summary::{then_text, then_word};
use crate::view::{Tone, Words};

#[derive(Clone, Copy, Debug)]
pub struct Failed {
    pub witness: ItemId,
    pub then: Then,
    pub told: Told,
}

/// Those that the model never heard of and that stand come first, and harmless ones last.
pub fn all(session: &Session, analysis: &Analysis, only: Option<ThreadId>) -> Vec<Failed> {
    let in_scope = analysis.failures().filter(|it| only.is_none_or(|only| session[it.witness].thread == only));
    let mut all: Vec<Failed> = in_scope.map(|failure| Failed::of(session, failure)).collect();
    all.sort_by_key(|failed| (rank(failed.then), !failed.is_untold(), failed.witness));
    all
}

/// The first of each set that failed alike and ended alike, with the size of the set. They keep their order.
pub fn distinct(session: &Session, analysis: &Analysis, all: &[Failed]) -> Vec<(Failed, usize)> {
    let mut places: HashMap<(u64, Option<ItemId>, usize, bool), usize> = HashMap::default();
    let mut distinct: Vec<(Failed, usize)> = Vec::new();
    for (failed, failure) in all.iter().filter_map(|it| Some((it, analysis.failure(session, it.witness)?))) {
        let words = fingerprint(format!("{} {}", failure.name(session), failure.what(session)));
        let fixed_by = if let Then::Fixed(by) = failed.then { Some(by) } else { None };
        let place = *places.entry((words, fixed_by, rank(failed.then), failed.is_untold())).or_insert(distinct.len());
        match distinct.get_mut(place) {
            Some((_, count)) => *count += 1,
            None => distinct.push((*failed, 1)),
        }
    }
    distinct
}

fn rank(then: Then) -> usize {
    match then {
        Then::Open => 0,
        Then::Unknown => 1,
        Then::Fixed(_) => 2,
        Then::Harmless => 3,
    }
}

fn tone(then: Then) -> Tone {
    match then {
        Then::Open => Tone::Error,
        Then::Unknown => Tone::Warning,
        Then::Fixed(_) => Tone::Ok,
        Then::Harmless => Tone::Muted,
    }
}

/// "23: 3 open · 19 fixed · 1 harmless · 1 never told to the model". They must be in the order of [`all`].
pub fn headline(all: &[Failed]) -> Words {
    if all.is_empty() {
        return Words::new(Tone::Muted, "none");
    }
    let groups = all.chunk_by(|a, b| rank(a.then) == rank(b.then));
    let outcomes =
        groups.map(|group| Words::new(tone(group[0].then), format!("{} {}", group.len(), then_word(group[0].then))));
    let untold = all.iter().filter(|failed| failed.is_untold()).count();
    let untold = (untold > 0).then(|| Words::new(Tone::Warning, format!("{untold} never told to the model")));
    let is_mixed = all.iter().any(|failed| rank(failed.then) != rank(all[0].then));
    Words::new(Tone::Plain, if is_mixed { format!("{}: ", all.len()) } else { String::new() })
        .then(Words::join(outcomes.chain(untold), " · "))
}

impl Failed {
    pub fn of(session: &Session, failure: &Failure) -> Self {
        Self { witness: failure.witness, then: failure.then(), told: told(session, failure, When::First) }
    }

    fn is_untold(&self) -> bool {
        self.told.as_bool() == Some(false)
    }

    /// "fixed at line 314", "open · never told to the model".
    pub fn outcome(&self, session: &Session, failure: &Failure) -> Words {
        let untold = Words::new(Tone::Warning, if self.is_untold() { "never told" } else { "" });
        Words::join([Words::new(tone(self.then), then_text(session, failure)), untold], " · ")
    }

    /// `count` is how many it stands for. `None` if the analysis has since withdrawn it.
    pub fn detail(&self, session: &Session, analysis: &Analysis, count: usize) -> Option<Detail> {
        let failure = analysis.failure(session, self.witness)?;
        let place = format!("{}  ", session.place(self.witness, ItemId::at(0)));
        let tone = if self.then == Then::Harmless { Tone::Muted } else { Tone::Plain };
        let words = Words::new(Tone::Muted, place)
            .with(Tone::Strong, if count > 1 { format!("×{count} ") } else { String::new() })
            .with(tone, failure.name(session))
            .with(Tone::Muted, format!("  {}", failure.what(session)));
        Some(Detail { words, aside: self.outcome(session, failure), link: Link::Item(self.witness) })
    }
}
