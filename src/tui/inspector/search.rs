//! Searching on a thread of its own. Matches stream in, and dropping the search cancels it.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::stretch;
use super::task::Runner;
use crate::engine::Live;
use crate::session::{ItemId, Part, Session};
use crate::text::brief;
use crate::text::search::{Query, fold};
use crate::tui::app::Waker;
use crate::tui::fuzzy::Fuzzy;
use crate::tui::rich::excerpt::excerpt;
use crate::view::item;

/// With more matches than this, the query needs narrowing, not more scrolling.
pub const MAX_HITS: usize = 10_000;
/// How long the log is held at a time, which is how long an appended line may have to wait.
const TIME_SLICE: Duration = Duration::from_millis(5);
const WAKE_INTERVAL: Duration = Duration::from_millis(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// A substring of any text.
    Text,
    /// A fuzzy match of a row's title.
    Titles,
}

#[derive(Clone)]
pub struct Hit {
    pub item: ItemId,
    /// The text around the match, or the title.
    pub snippet: String,
    stretch: usize,
    score: i64,
}

#[derive(Default)]
struct Progress {
    /// In the order of the log for text, best first for titles.
    hits: Mutex<Vec<Hit>>,
    searched: AtomicUsize,
    is_over: AtomicBool,
}

/// Where a search stands. It can stop inside an item, since one alone may take longer than a slice.
#[derive(Default)]
struct Cursor {
    item: usize,
    piece: usize,
}

enum Matcher {
    Text(Query),
    Titles(Fuzzy),
}

pub struct Search {
    pub query: String,
    pattern: Option<Query>,
    progress: Arc<Progress>,
}

impl Search {
    /// `None` for an empty query.
    pub fn start(runner: Runner, generation: u64, query: &str, scope: Scope) -> anyhow::Result<Option<Self>> {
        let (matcher, pattern) = match scope {
            _ if query.is_empty() => return Ok(None),
            Scope::Text => {
                let pattern = Query::new(query)?;
                (Matcher::Text(pattern.clone()), Some(pattern))
            }
            Scope::Titles => (Matcher::Titles(Fuzzy::new(&fold(query).text)), None),
        };
        let progress = Arc::new(Progress::default());
        let search = Self { query: query.to_owned(), pattern, progress: progress.clone() };
        let work = move || run(&runner.live, generation, &matcher, &progress, &runner.waker);
        thread::Builder::new().name("search".into()).spawn(work)?;
        Ok(Some(search))
    }

    pub fn pattern(&self) -> Option<&Query> {
        self.pattern.as_ref()
    }

    pub fn hits(&self) -> MutexGuard<'_, Vec<Hit>> {
        self.progress.hits()
    }

    /// The first stretch of the item's text that holds the query.
    pub fn match_in(&self, id: ItemId) -> Option<usize> {
        let hits = self.pattern.as_ref().map(|_| self.hits())?;
        hits.binary_search_by_key(&id, |hit| hit.item).ok().map(|at| hits[at].stretch)
    }

    /// How many items it has been through.
    pub fn progress(&self) -> usize {
        self.progress.searched.load(Ordering::Relaxed)
    }

    pub fn is_over(&self) -> bool {
        self.progress.is_over.load(Ordering::Acquire)
    }
}

impl Drop for Search {
    fn drop(&mut self) {
        self.progress.is_over.store(true, Ordering::Release);
    }
}

impl Progress {
    fn hits(&self) -> MutexGuard<'_, Vec<Hit>> {
        self.hits.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn run(live: &Live, generation: u64, matcher: &Matcher, progress: &Progress, waker: &Waker) {
    let mut cursor = Cursor::default();
    let mut woken = Instant::now();
    while !progress.is_over.load(Ordering::Acquire) {
        let state = live.read();
        let started = Instant::now();
        let session = &state.session;
        let mut found = Vec::new();
        let end = if state.generation == generation { session.len() } else { 0 };
        while cursor.item < end && started.elapsed() < TIME_SLICE {
            found.extend(matcher.step(session, &mut cursor));
        }
        drop(state);
        let mut hits = progress.hits();
        hits.extend(found);
        hits.sort_by_key(|hit| -hit.score);
        let is_full = hits.len() >= MAX_HITS && matches!(matcher, Matcher::Text(_));
        hits.truncate(MAX_HITS);
        progress.searched.store(cursor.item, Ordering::Relaxed);
        if cursor.item >= end || is_full {
            progress.is_over.store(true, Ordering::Release);
            waker.wake();
        } else if woken.elapsed() > WAKE_INTERVAL {
            woken = Instant::now();
            waker.wake();
        }
    }
}

impl Matcher {
    /// Does a bounded piece of work at the cursor, and moves it on.
    fn step(&self, session: &Session, cursor: &mut Cursor) -> Option<Hit> {
        let item = ItemId::at(cursor.item);
        let hit = match self {
            Self::Titles(fuzzy) => {
                let title = item::title(session, item);
                let score = fuzzy.score(&fold(&title).text);
                score.map(|score| Hit { item, snippet: title, stretch: 0, score })
            }
            Self::Text(pattern) => match nth_stretch(session, item, cursor.piece) {
                Some((stretch, text)) => {
                    cursor.piece += 1;
                    Some(Hit { item, snippet: snippet(pattern, &text)?, stretch, score: 0 })
                }
                None => snippet(pattern, session.name(item)).map(|snippet| Hit { item, snippet, stretch: 0, score: 0 }),
            },
        };
        *cursor = Cursor { item: cursor.item + 1, piece: 0 };
        hit
    }
}

/// Counts through the stretches of all of an item's texts. Returns one with its number in its own text.
fn nth_stretch(session: &Session, item: ItemId, mut nth: usize) -> Option<(usize, String)> {
    let parts = [Part::Content, Part::Screen, Part::Model, Part::Details].into_iter();
    for text in parts.filter(|&part| session.has(item, part)).map(|part| session.text(item, part)) {
        match nth.checked_sub(stretch::count(&text)) {
            Some(rest) => nth = rest,
            None => return Some((nth, stretch::read(session, &text, nth))),
        }
    }
    None
}

/// The text around the first match, on one line.
fn snippet(pattern: &Query, text: &str) -> Option<String> {
    let part = excerpt(text, pattern.find(text)?.start, 240);
    let is_inside_line = !part.before.is_empty() && !part.before.ends_with('\n');
    Some(format!("{}{}", if is_inside_line { "…" } else { "" }, brief::excerpt(&fold(part.text).text, 200)))
}
