//! Hashes the messages that records spell out, as the journal does, so that those need no blob.

use std::collections::VecDeque;
use std::ops::Range;

use foldhash::HashMap;
use ring::digest::{Context, SHA256};

use crate::session::{ItemId, Kind, Part, Role, Session, fingerprint};
use crate::text::hex;
use crate::text::json::{Document, Json};

/// The messages that some items may form: a whole reply, a user record, or a run of user records.
#[derive(Default)]
pub struct Candidate {
    items: Vec<ItemId>,
    by_hash: HashMap<u64, VecDeque<Range<usize>>>,
}

/// A message being hashed, block by block.
#[derive(Clone)]
struct Run {
    hasher: Context,
    /// Where its items start.
    start: usize,
    role: &'static str,
    is_empty: bool,
}

impl Run {
    fn new(role: &'static str, start: usize) -> Self {
        let mut hasher = Context::new(&SHA256);
        hasher.update(br#"{"content":["#);
        Self { hasher, start, role, is_empty: true }
    }

    fn add(&mut self, blocks: &[u8]) {
        if !self.is_empty && !blocks.is_empty() {
            self.hasher.update(b",");
        }
        self.hasher.update(blocks);
        self.is_empty &= blocks.is_empty();
    }

    fn hash(&self) -> u64 {
        let mut hasher = self.hasher.clone();
        for text in [r#"],"role":""#, self.role, r#""}"#] {
            hasher.update(text.as_bytes());
        }
        fingerprint(hex::encode(hasher.finish().as_ref()).into_bytes())
    }
}

impl Candidate {
    pub fn new(items: impl Iterator<Item = ItemId>, session: &Session) -> Self {
        let mut items: Vec<ItemId> = items.filter(|&id| session[id].role != Role::System).collect();
        // Results can be written between the blocks of their reply, which go first.
        let mut reply = None;
        items.sort_unstable();
        let mut keyed: Vec<_> = items.iter().map(|&id| (group(id, &mut reply, session), id)).collect();
        keyed.sort_unstable();
        let mut spelt = Self::default();
        for group in keyed.chunk_by(|a, b| a.0 == b.0) {
            spelt.add_group(&group.iter().map(|&(_, id)| id).collect::<Vec<_>>(), session);
        }
        spelt
    }

    fn add_group(&mut self, items: &[ItemId], session: &Session) {
        let mut run: Option<Run> = None;
        for record in items.chunk_by(|&a, &b| session.text(a, Part::Raw) == session.text(b, Part::Raw)) {
            let Some(document) = Document::parse(session.read(record[0], Part::Raw)) else { continue };
            let message = document.root().get("message");
            let start = self.items.len();
            let role = match message.get("role").word() {
                "assistant" => "assistant",
                "user" => "user",
                _ => continue,
            };
            let blocks = canonical_blocks(message.get("content"));
            self.items.extend(record);
            let alone = (role == "user" && run.is_some()).then(|| Run::new(role, start));
            for run in
                [Some(run.get_or_insert_with(|| Run::new(role, start))), alone.clone().as_mut()].into_iter().flatten()
            {
                run.add(&blocks);
                self.by_hash.entry(run.hash()).or_default().push_back(run.start..self.items.len());
            }
        }
    }

    /// The items of the first message with this hash that can be claimed.
    pub fn take(&mut self, hash: u64, mut claim: impl FnMut(&[ItemId]) -> bool) -> Option<Vec<ItemId>> {
        let ranges = self.by_hash.get_mut(&hash)?;
        std::iter::from_fn(|| ranges.pop_front())
            .map(|range| &self.items[range])
            .find(|items| claim(items))
            .map(Vec::from)
    }
}

/// Orders items by message: the first item of the latest reply, and whether this one comes after that reply.
fn group(id: ItemId, reply: &mut Option<ItemId>, session: &Session) -> (Option<ItemId>, bool) {
    let request = session[id].request();
    let is_written = request.is_some() || session[id].kind == Kind::Reply;
    if is_written && (request.is_none() || reply.is_none_or(|first| session[first].request() != request)) {
        *reply = Some(id);
    }
    (*reply, !is_written)
}

/// The blocks of a content, with commas between them. A string is one text block.
fn canonical_blocks(content: Json) -> Vec<u8> {
    let mut out = Vec::with_capacity(content.raw().len() + 32);
    if content.is_string() {
        out.extend(br#"{"text":"#);
        canonical(content, &mut out);
        out.extend(br#","type":"text"}"#);
    }
    canonical_elements(content, &mut out);
    out
}

fn canonical_elements(array: Json, out: &mut Vec<u8>) {
    for (index, element) in array.elements().enumerate() {
        out.extend((index > 0).then_some(b','));
        canonical(element, out);
    }
}

/// Compact JSON with sorted keys and no cache marks.
fn canonical(value: Json, out: &mut Vec<u8>) {
    if value.is_array() {
        out.push(b'[');
        canonical_elements(value, out);
        out.push(b']');
    } else if value.is_object() {
        let mut members: Vec<_> = value.members().filter(|(key, _)| key != "cache_control").collect();
        members.sort_by(|a, b| a.0.cmp(&b.0));
        out.push(b'{');
        for (index, (key, member)) in members.into_iter().enumerate() {
            out.extend((index > 0).then_some(b','));
            // Writing a string to memory cannot fail.
            _ = serde_json::to_writer(&mut *out, &key);
            out.push(b':');
            canonical(member, out);
        }
        out.push(b'}');
    } else if value.mentions("\\u") {
        out.extend(value.compact().as_bytes());
    } else {
        out.extend(value.raw());
    }
}
