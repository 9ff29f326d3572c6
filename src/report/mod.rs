//! The post-mortem of one session, as a page or as Markdown.
//!
//! This module decides what a report holds, within bounds that do not grow with the session. Text from the log leaves
//! it only through [`Postmortem::redacted`], [`Postmortem::clean`] and [`Postmortem::passage`].

mod audit;
pub mod file;
mod findings;
pub mod html;
pub mod markdown;
mod outline;
mod overview;
mod summary;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use findings::Family;
use outline::Outline;
use overview::Digest;
use rayon::prelude::*;

use crate::analysis::Analysis;
use crate::rules::{Checker, Finding, Levels};
use crate::session::{ItemId, Kind, Part, Session, ThreadId};
use crate::source::FileId;
use crate::text::brief::excerpt;
use crate::text::redact::{Known, Redactor};
use crate::text::visible::visible;
use crate::view::findings::{Findings, count_and_source};
use crate::view::summary::{CheckLine, check_lines};
use audit::{Point, audit};

/// How many lines are named for one point of the audit, or for one finding's repeats.
const MAX_PLACES: usize = 6;
/// How far past a cut a text is read, to recognise a secret that the cut goes through.
const MARGIN: usize = 4 << 10;
const TEXTS: [Part; 5] = [Part::Content, Part::Screen, Part::Model, Part::Details, Part::Subject];

pub struct Options {
    /// The one thread to report on.
    pub only: Option<ThreadId>,
    pub levels: Levels,
    pub redact: bool,
}

pub struct Postmortem<'a> {
    session: &'a Session,
    options: Options,
    analysis: Arc<Analysis>,
    findings: Findings,
    families: Vec<Family>,
    /// The last result of each check, by the last item of each turn that ran any.
    endings: BTreeMap<ItemId, Vec<CheckLine>>,
    digest: Digest,
    audit: [Point; 5],
    outline: Outline,
    redactor: Option<Redactor>,
}

/// The start of one of an item's texts, redacted.
struct Passage {
    text: String,
    /// How many bytes follow it.
    unread: usize,
}

impl<'a> Postmortem<'a> {
    pub fn new(session: &'a Session, options: Options) -> Self {
        let mut checker = Checker::new(options.levels.clone());
        checker.update(session);
        let analysis = checker.analysis().clone();
        let findings = Findings::new(checker.findings_in(session, options.only).into());
        let families = findings::families(&findings.causes);
        let endings = endings(session, &analysis, options.only);
        let audit = audit(session, options.only);
        let audited = audit.iter().flat_map(|point| point.items.iter().copied().take(MAX_PLACES));
        let mut cited: Vec<ItemId> = findings::cited(&families).chain(audited).collect();
        let digest = Digest::new(session, &analysis, &findings, options.only);
        let outline = Outline::new(session, options.only, &findings, &cited, &digest.targets(session));
        cited.extend(digest.quoted(session, &analysis));
        cited.extend(endings.values().flatten().map(|check| check.call));
        let redactor = options.redact.then(|| Redactor::new(learn(session, &outline, &digest, &cited)));
        Self { session, options, analysis, findings, families, endings, digest, audit, outline, redactor }
    }

    fn threads(&self) -> impl Iterator<Item = ThreadId> {
        self.session.threads().map(|(id, _)| id).filter(|&id| self.options.only.is_none_or(|only| only == id))
    }

    fn redacted(&self, text: &str) -> String {
        self.redactor.as_ref().map_or_else(|| text.to_owned(), |redactor| redactor.redact(text))
    }

    /// Text from the log on one line: redacted, then cut to `most` characters, with invisible ones drawn.
    fn clean(&self, text: &str, most: usize) -> String {
        excerpt(&visible(&self.redacted(text)), most)
    }

    fn name(&self, text: &str) -> String {
        self.clean(text, 120)
    }

    fn passage(&self, id: ItemId, part: Part, most: usize) -> Passage {
        let stored = self.session.text(id, part).len();
        let mut text = self.session.read_start(id, part, most + MARGIN);
        let end = if stored <= most + MARGIN {
            text.len()
        } else {
            text.floor_char_boundary(text.len().saturating_sub(MARGIN))
        };
        let unread = text.len() - end + stored.saturating_sub(most + MARGIN);
        match &self.redactor {
            Some(redactor) => text = redactor.redact_start(&text, end),
            None => text.truncate(end),
        }
        Passage { text, unread }
    }

    /// "×140 hook map-index".
    fn count_and_source(&self, cause: &Finding) -> String {
        count_and_source(cause, cause.count(), &self.name(&self.session[cause.source.name]))
    }

    /// The name of the file that holds an item, unless that is the log itself.
    fn other_file(&self, id: ItemId) -> Option<String> {
        let name =
            (self.session[id].file != FileId::default()).then(|| self.session.store.name(self.session[id].file))?;
        Some(self.name(Path::new(name).file_name().and_then(|name| name.to_str()).unwrap_or(name)))
    }

    /// A sub-agent's purpose or id; `None` for the main thread.
    fn agent(&self, thread: ThreadId) -> Option<String> {
        let thread = &self.session[thread];
        thread.agent.as_ref().map(|id| self.name(thread.title.as_ref().unwrap_or(id)))
    }
}

fn endings(session: &Session, analysis: &Analysis, only: Option<ThreadId>) -> BTreeMap<ItemId, Vec<CheckLine>> {
    let threads = session.threads().filter(|&(id, _)| only.is_none_or(|only| only == id));
    let turns = threads.flat_map(|(_, thread)| thread.items().chunk_by(|_, &next| session[next].kind != Kind::Prompt));
    let endings = turns.filter_map(<[ItemId]>::last).map(|&last| (last, check_lines(session, analysis, last)));
    endings.filter(|(_, checks)| !checks.is_empty()).collect()
}

/// Findings, checks and the overview quote their items in excerpts, where a secret may be cut beyond recognition, so
/// those are read in depth.
fn learn(session: &Session, outline: &Outline, digest: &Digest, cited: &[ItemId]) -> Known {
    let mut known = Known::default();
    known.learn(session.about.cwd.as_deref().unwrap_or_default());
    session.store.files().for_each(|file| known.learn(session.store.name(file)));
    digest.names(session).for_each(|name| known.learn(name));
    let parts = |id| TEXTS.into_iter().filter(move |&part| session.has(id, part));
    for id in cited.iter().copied().collect::<BTreeSet<_>>() {
        parts(id).for_each(|part| known.learn(&session.read(id, part)));
    }
    // A title is cut from the first prompt.
    let titles = session.threads().filter_map(|(_, thread)| thread.prompts().first().copied());
    for id in outline.rows().map(|row| row.first).chain(titles) {
        parts(id).for_each(|part| known.learn(&session.read_start(id, part, 2 * MARGIN)));
    }
    // A secret may be named where the report leaves the log out, and repeated where it does not.
    let everywhere = (0..session.len()).into_par_iter().map(ItemId::at).fold(Known::default, |mut known, id| {
        parts(id).for_each(|part| known.learn_secrets(&session.read(id, part)));
        known
    });
    known.merge(everywhere.reduce(Known::default, Known::merge))
}
