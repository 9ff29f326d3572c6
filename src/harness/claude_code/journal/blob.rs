//! Finds the items in a message that the journal spells out. Text that no item accounts for becomes one.

use std::collections::VecDeque;
use std::ops::Range;

use foldhash::HashMap;
use memchr::memmem;

use super::super::markup::{REMINDER_CLOSE, REMINDER_OPEN, TOOL_LOADED};
use crate::api::{block_text, content_blocks, content_text};
use crate::session::{Axis, Builder, Delivery, Draft, ItemId, Kind, Marks, Part, Place, Role, Session, Why};
use crate::text::json::{Document, Json};

/// Items stand in about the order of the messages, so after this many that a message lacks, the rest are later ones.
const MAX_MISSES: usize = 48;

pub struct Matcher {
    /// Calls and results, by their id.
    paired: HashMap<(Kind, String), ItemId>,
    /// The other items, with the text that the model is expected to get.
    texts: VecDeque<(ItemId, String)>,
}

/// The text of one message. What an item accounts for is blanked out.
#[derive(Default)]
struct Pool {
    text: String,
    rest: Vec<u8>,
    blocks: Vec<Range<usize>>,
    /// Where the last match ended.
    cursor: usize,
}

impl Pool {
    fn add_block(&mut self, text: &str) {
        self.blocks.push(self.text.len()..self.text.len() + text.len());
        self.text.extend([text, "\n"]);
        self.rest.extend(text.bytes().chain([b'\n']));
    }

    /// Takes an item's text, with or without its reminder tags, and returns where it stood.
    fn take(&mut self, text: &str) -> Option<Range<usize>> {
        let found: Vec<Range<usize>> = pieces(text).map(|piece| self.find(piece)).collect::<Option<_>>()?;
        found.iter().for_each(|range| self.rest[range.clone()].fill(b'\n'));
        let span = found.iter().map(|range| range.start).min()?..found.iter().map(|range| range.end).max()?;
        self.cursor = span.end;
        Some(span)
    }

    /// Only whole lines count, so that a short prompt is not found inside another text.
    fn find(&self, piece: &str) -> Option<Range<usize>> {
        let is_edge = |byte: Option<&u8>, tag| byte.is_none_or(|&byte| matches!(byte, b'\n' | b'\r') || byte == tag);
        let is_text = |byte: &&u8| !matches!(byte, b' ' | b'\t');
        [self.cursor, 0].into_iter().find_map(|from| {
            let mut found = memmem::find_iter(&self.rest[from..], piece).map(|at| from + at..from + at + piece.len());
            found.find(|range| {
                is_edge(self.rest[..range.start].iter().rfind(is_text), b'>')
                    && is_edge(self.rest[range.end..].iter().find(is_text), b'<')
            })
        })
    }
}

/// A text, cut at its reminder tags.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let cut = text.split(REMINDER_OPEN).flat_map(|part| part.split(REMINDER_CLOSE));
    cut.map(str::trim_ascii).filter(|piece| !piece.is_empty())
}

impl Matcher {
    pub fn new(items: impl Iterator<Item = ItemId>, session: &Session) -> Self {
        let mut paired = HashMap::default();
        let mut texts = VecDeque::new();
        for id in items.filter(|&id| session[id].axis == Axis::Message) {
            match session[id].kind {
                kind @ (Kind::ToolCall | Kind::ToolResult) => {
                    _ = paired.insert((kind, session.read(id, Part::CallId)), id)
                }
                _ => texts.push_back((id, session.read(id, Part::Model))),
            }
        }
        Self { paired, texts }
    }

    /// The items of the message in a blob's record, in order.
    pub fn items_of(&mut self, blob: ItemId, out: &mut Builder) -> Option<Vec<ItemId>> {
        let item = out.session()[blob];
        let raw = out.session().text(blob, Part::Raw);
        let document = Document::parse(raw.read(&out.session().store))?;
        let place = Place { file: item.file, line: item.line().unwrap_or(0), raw, time: out.session().time(blob) };
        let outer = std::mem::replace(&mut out.place, place);
        let items = self.message(document.root().get("message"), out);
        out.place = outer;
        Some(items)
    }

    fn message(&mut self, message: Json, out: &mut Builder) -> Vec<ItemId> {
        let role = match message.get("role").word() {
            "assistant" => Role::Assistant,
            "system" => Role::System,
            _ => Role::User,
        };
        let content = message.get("content");
        let mut pool = Pool::default();
        let mut found = Vec::new();
        for block in content_blocks(content) {
            let at = pool.text.len();
            let (id, text) = self.block(block, out);
            found.extend(id.map(|id| (at, id)));
            pool.add_block(&text);
        }
        let matches = self.take_texts(&mut pool, role, out.session());
        for block in &pool.blocks {
            let inside = &matches[matches.partition_point(|(span, _)| span.start < block.start)..];
            let inside = &inside[..inside.partition_point(|(span, _)| span.start < block.end)];
            found.extend(inside.iter().map(|(span, id)| (span.start, *id)));
            found.extend(split_block(&pool, block.clone(), inside, role, out).map(|id| (block.end, id)));
        }
        found.sort_by_key(|&(at, _)| at);
        found.into_iter().map(|(_, id)| id).collect()
    }

    /// The call or result that a block is, and the text in it that is still to be accounted for.
    fn block(&mut self, block: Json, out: &mut Builder) -> (Option<ItemId>, String) {
        let mut paired = |kind, key| self.paired.remove(&(kind, block.get(key).text().into_owned()));
        match block.get("type").word() {
            "tool_use" => match paired(Kind::ToolCall, "id") {
                Some(call) => (Some(call), String::new()),
                None => (None, block.compact()),
            },
            "tool_result" => {
                let sent = content_text(block.get("content")).read(&out.session().store);
                match paired(Kind::ToolResult, "tool_use_id") {
                    Some(result) => as_sent(result, sent, out),
                    None => (None, sent),
                }
            }
            "thinking" => (None, block.get("thinking").text().into_owned()),
            "redacted_thinking" => (None, String::new()),
            _ => (None, block_text(block).read(&out.session().store)),
        }
    }

    /// The items whose text the message holds, in its order.
    fn take_texts(&mut self, pool: &mut Pool, role: Role, session: &Session) -> Vec<(Range<usize>, ItemId)> {
        let mut matches = Vec::new();
        let mut missed = Vec::new();
        let mut misses = 0;
        while misses < MAX_MISSES
            && let Some((id, text)) = self.texts.pop_front()
        {
            let is_same_side = (session[id].role == Role::Assistant) == (role == Role::Assistant);
            match is_same_side.then(|| pool.take(&text)).flatten() {
                Some(span) => {
                    matches.push((span, id));
                    misses = 0;
                }
                None => {
                    missed.push((id, text));
                    misses += 1;
                }
            }
        }
        missed.into_iter().rev().for_each(|item| self.texts.push_front(item));
        matches.sort_by_key(|(span, _)| span.start);
        matches
    }
}

/// The item that stands for a result in this request, and any text that was added to it.
fn as_sent(result: ItemId, sent: String, out: &mut Builder) -> (Option<ItemId>, String) {
    let logged = out.session().read(result, Part::Model);
    if let Some(added) = sent.trim_ascii_start().strip_prefix(logged.trim_ascii()) {
        return (Some(result), added.to_owned());
    }
    if !matches!(out.session().delivery(result), Delivery::Sent(_)) {
        let reason = "The journal shows that the model got other text than the result's record holds.";
        out.amend(result, |draft| draft.with(Part::Model, sent).mark(Marks::REWRITTEN).because(reason));
        return (Some(result), String::new());
    }
    let draft = Draft::new(Kind::Injection, sent).name("cleared result").role(Role::Tool).about(result);
    let draft = draft.mark(Marks::STAND_IN | Marks::ROUTINE);
    let stand_in = out.add(draft.because("The journal shows that later requests held this in place of a result."));
    out.exclude(result, Why::Compacted, Some(stand_in));
    (Some(stand_in), String::new())
}

/// Gives the items in a block the form in which they were sent, and adds an item for the rest of its text.
fn split_block(
    pool: &Pool,
    block: Range<usize>,
    inside: &[(Range<usize>, ItemId)],
    role: Role,
    out: &mut Builder,
) -> Option<ItemId> {
    let whole = pool.text[block.clone()].trim_ascii();
    let is_reminder = whole.starts_with(REMINDER_OPEN);
    if let [(span, id)] = inside
        && span.end <= block.end
        && whole.rfind(REMINDER_OPEN) == Some(0)
        && whole.ends_with(REMINDER_CLOSE)
    {
        delivered(*id, Some(whole), role, out);
        return None;
    }
    for (span, id) in inside {
        delivered(*id, (!is_reminder).then(|| &pool.text[span.clone()]), role, out);
    }
    let rest = String::from_utf8_lossy(&pool.rest[block]);
    pieces(&rest).next()?;
    let text = if inside.is_empty() { rest.trim().to_owned() } else { pieces(&rest).collect::<Vec<_>>().join("\n") };
    let draft = Draft::new(Kind::Injection, text).role(role);
    let is_stock = is_reminder || role != Role::User || whole == TOOL_LOADED;
    let draft = if is_stock { draft.name("request reminder").mark(Marks::ROUTINE) } else { draft.name("request text") };
    Some(out.add(draft.because("The journal shows that this was sent. No other record holds it.")))
}

/// An item keeps the form of its first delivery.
fn delivered(id: ItemId, text: Option<&str>, role: Role, out: &mut Builder) {
    let session = out.session();
    if matches!(session.delivery(id), Delivery::Sent(_)) {
        return;
    }
    let text = text.filter(|&text| text != session.read(id, Part::Model).trim_ascii());
    if text.is_some() || session[id].role != role {
        out.amend(id, |draft| {
            text.into_iter().fold(draft.role(role), |draft, text| draft.with(Part::Model, text.to_owned()))
        });
    }
}
