//! Opens a log of any harness. The format is told by content, never by name.

use super::feed::Files;
use super::{Feed, Format, HARNESSES, Harness, Reader, Step, Target};
use crate::session::Session;
use crate::source::{Entry, Input, Progress, Records, Unreadable};
use crate::text::json::{Document, Json};

/// How much of a file may go by without a format accepting it.
pub(super) const MAX_HEAD_RECORDS: usize = 100;
const MAX_HEAD_JUNK: u64 = 1 << 20;
/// How much of a file tells whether it is a database.
pub(super) const DATABASE_HEAD: usize = 128;

pub struct Log {
    target: Target,
    /// Until a format accepts the first records. A followed file may be empty for a while.
    probe: Option<Probe>,
    feed: Option<Box<dyn Feed>>,
}

struct Probe {
    records: Records,
    head: Vec<Document>,
    has_content: bool,
    /// The first line that could not be read, and why.
    damage: Option<(u32, String)>,
}

impl Probe {
    fn take(&mut self) -> Result<bool, Unreadable> {
        let room = MAX_HEAD_RECORDS - self.head.len();
        let Some(batch) = self.records.peek()? else { return Ok(false) };
        self.head.extend(batch.records().take(room).map(Json::to_document));
        let damaged = |(line, entry)| if let Entry::Damaged { cause, .. } = entry { Some((line, cause)) } else { None };
        self.damage = self.damage.take().or_else(|| batch.entries().find_map(damaged));
        self.has_content = true;
        Ok(true)
    }

    /// Why no format accepted the file. A log that is one document is lost to a single fault, so that is named.
    fn refusal(&self) -> String {
        let known = HARNESSES.iter().map(|harness| harness.name).collect::<Vec<_>>().join(", ");
        let opens_object = self.records.input().read(0, 64).trim_ascii_start().starts_with(b"{");
        match &self.damage {
            // Objects from inside a broken document can pass for records.
            Some((line, cause)) if opens_object && (*line == 1 || self.head.is_empty()) => {
                format!("the JSON that starts at line {line} is damaged: {cause}")
            }
            // Not a byte of it could be decoded.
            Some((_, cause)) if self.records.input().length() == 0 => cause.clone(),
            _ if !self.head.is_empty() => {
                format!("not a session log: its records are of no known format (known: {known})")
            }
            _ => format!("not a session log: it holds no JSON records (known: {known})"),
        }
    }
}

pub(super) fn formats() -> impl Iterator<Item = (&'static Harness, &'static Format)> {
    HARNESSES.iter().flat_map(|&harness| harness.formats.iter().map(move |format| (harness, format)))
}

/// The harness whose format accepts these first records, and a reader for them.
pub(super) fn recognise(head: &[Json], target: &Target) -> Option<(&'static Harness, Box<dyn Reader>)> {
    formats().find_map(|(harness, format)| match format {
        Format::Records { detect, reader } if !head.is_empty() && detect(head) => Some((harness, reader(target))),
        _ => None,
    })
}

impl Log {
    /// `session` must be new, and be the one that is passed to every step.
    pub fn open(target: &Target, session: &mut Session, follow: bool) -> Result<Self, Unreadable> {
        let input = Input::open(&target.path)?;
        let head = if input.is_pipe() { Vec::new() } else { input.read(0, DATABASE_HEAD) };
        for (harness, format) in formats() {
            if let Format::Database { detect, open, .. } = format
                && detect(&head)
            {
                session.about.harness = harness.name;
                return Ok(Self { target: target.clone(), probe: None, feed: Some(open(target, session)?) });
            }
        }
        let records = Records::new(input, &mut session.store, follow);
        Ok(Self {
            target: target.clone(),
            probe: Some(Probe { records, head: Vec::new(), has_content: false, damage: None }),
            feed: None,
        })
    }

    /// Whether a format has accepted the file.
    pub fn is_recognised(&self) -> bool {
        self.feed.is_some()
    }

    fn detect(&mut self, mut probe: Probe, session: &mut Session, follow: bool) -> Result<Step, Unreadable> {
        if follow && probe.records.is_stale() {
            return Ok(Step::Stale);
        }
        let is_at_start = !probe.has_content;
        let read = probe.take()?;
        let head: Vec<Json> = probe.head.iter().map(Document::root).collect();
        if let Some((harness, reader)) = read.then(|| recognise(&head, &self.target)).flatten() {
            session.about.harness = harness.name;
            if !is_at_start {
                probe.records.rewind();
            }
            self.feed = Some(Box::new(Files::new(probe.records, reader)));
            return Ok(Step::More);
        }
        probe.records.skip();
        let input = probe.records.input();
        let seen = probe.records.progress().done;
        let enough = head.len() == MAX_HEAD_RECORDS || (head.is_empty() && probe.has_content && seen > MAX_HEAD_JUNK);
        let no_json = !input.read(0, 64).iter().all(u8::is_ascii_whitespace) && !input.read(0, 64).contains(&b'{');
        let at_rest = !read && !input.is_streaming() && (probe.has_content || no_json);
        if enough || at_rest {
            return Err(Unreadable::foreign(input.name(), probe.refusal()));
        }
        if !read && probe.records.has_ended() {
            return Err(Unreadable::foreign(input.name(), "it is empty"));
        }
        self.probe = Some(probe);
        Ok(if read { Step::More } else { Step::CaughtUp })
    }
}

impl Feed for Log {
    fn advance(&mut self, session: &mut Session, follow: bool) -> Result<Step, Unreadable> {
        match (self.probe.take(), &mut self.feed) {
            (Some(probe), _) => self.detect(probe, session, follow),
            (None, Some(feed)) => feed.advance(session, follow),
            (None, None) => Ok(Step::Stale),
        }
    }

    fn progress(&self) -> Progress {
        self.feed.as_ref().map(|feed| feed.progress()).unwrap_or_default()
    }

    fn is_streaming(&self) -> bool {
        let probing = self.probe.as_ref().is_some_and(|probe| probe.records.input().is_streaming());
        probing || self.feed.as_ref().is_some_and(|feed| feed.is_streaming())
    }
}
