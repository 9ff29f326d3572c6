//! Takes request bodies apart, so that what repeats from one request to the next is stored once.

use std::collections::{BTreeMap, HashMap, VecDeque};

use anyhow::{Context, Result};
use ring::digest::{SHA256, digest};
use serde_json::value::RawValue;

use super::RequestId;
use super::line::{Line, List, ListElement, PartId, Stored};
use crate::text::json::{Document, Json};

const LIST_KEYS: [&str; 5] = ["messages", "input", "contents", "system", "tools"];
/// A shorter value costs less in place than as a line of its own.
const MIN_PART: usize = 128;
/// How many conversations can take turns before one of them loses the list that it would build on.
const MAX_RECENT_LISTS: usize = 64;

#[derive(Default)]
pub struct Parts {
    by_digest: HashMap<[u8; 32], PartId>,
    /// For each pointer, the lists that a later one can build on, oldest first.
    recent: HashMap<String, VecDeque<(RequestId, Vec<PartId>)>>,
}

impl Parts {
    /// Appends a line to `out` for each part that is new.
    pub fn store(&mut self, request: RequestId, body: &Document, out: &mut Vec<u8>) -> Result<Stored> {
        let root = body.root();
        let mut parts = BTreeMap::new();
        let mut lists = BTreeMap::new();
        let mut skeleton = Vec::new();
        let mut copied = 0;
        for (pointer, key, value) in fields(root) {
            // A pointer can name only one of two equal keys, so the second stays in place.
            if parts.contains_key(&pointer) || lists.contains_key(&pointer) {
                continue;
            } else if LIST_KEYS.contains(&key.as_str()) && value.is_array() && !value.is_empty() {
                let ids = value.elements().map(|element| self.intern(element, out)).collect::<Result<_>>()?;
                lists.insert(pointer.clone(), self.list(pointer, request, ids));
            } else if value.raw().len() >= MIN_PART {
                parts.insert(pointer, self.intern(value, out)?);
            } else {
                continue;
            }
            let start = value.raw().as_ptr().addr() - root.raw().as_ptr().addr();
            skeleton.extend_from_slice(&root.raw()[copied..start]);
            skeleton.extend_from_slice(b"null");
            copied = start + value.raw().len();
        }
        skeleton.extend_from_slice(&root.raw()[copied..]);
        Ok(Stored { body: on_one_line(&skeleton)?, parts, lists })
    }

    /// After a request that was stored only in part, no later one may build on its lists.
    pub fn forget_lists(&mut self) {
        self.recent.clear();
    }

    fn intern(&mut self, value: Json, out: &mut Vec<u8>) -> Result<PartId> {
        let digest = digest(&SHA256, value.raw()).as_ref().try_into()?;
        if let Some(&id) = self.by_digest.get(&digest) {
            return Ok(id);
        }
        let id = PartId::try_from(self.by_digest.len() + 1)?;
        Line::Part { id, value: &on_one_line(value.raw())? }.push(out);
        self.by_digest.insert(digest, id);
        Ok(id)
    }

    /// Describes a list by whichever recent one makes that shortest.
    fn list(&mut self, pointer: String, request: RequestId, ids: Vec<PartId>) -> List {
        let recent = self.recent.entry(pointer).or_default();
        let mut best = List { base: None, keep: None, add: ids.iter().copied().map(ListElement::Part).collect() };
        let mut best_at = None;
        for (at, (base, earlier)) in recent.iter().enumerate().rev() {
            let list = List::against(*base, earlier, &ids);
            if list.add.len() < best.add.len() {
                best = list;
                best_at = Some(at);
            }
        }
        // A list that this one carries on, but for a moved cache mark, has no further use. Dropping it keeps
        // one busy conversation from pushing the others out.
        if let Some(at) = best_at.filter(|&at| best.keep.unwrap_or(0) * 2 > recent[at].1.len()) {
            recent.remove(at);
        } else if recent.len() == MAX_RECENT_LISTS {
            recent.pop_front();
        }
        recent.push_back((request, ids));
        best
    }
}

impl List {
    fn against(base: RequestId, earlier: &[PartId], ids: &[PartId]) -> Self {
        let keep = shared_start(earlier, ids);
        let places: HashMap<_, _> =
            earlier.iter().copied().enumerate().skip(keep).rev().map(|(at, id)| (id, at)).collect();
        let mut add = Vec::new();
        let mut rest = &ids[keep..];
        while let Some(id) = rest.first() {
            let (start, count) = places.get(id).map_or((0, 1), |&at| (at, shared_start(&earlier[at..], rest)));
            add.push(if count > 1 { ListElement::Run(start, count) } else { ListElement::Part(*id) });
            rest = &rest[count..];
        }
        Self { base: Some(base), keep: (keep > 0).then_some(keep), add }
    }
}

fn shared_start(a: &[PartId], b: &[PartId]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// The body's values in order, each with its JSON Pointer and key. A `request` wrapper is looked into.
fn fields(root: Json<'_>) -> Vec<(String, String, Json<'_>)> {
    let pointer = |parent: &str, key: &str| format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"));
    let mut fields = Vec::new();
    for (key, value) in root.members() {
        if key == "request" && value.is_object() {
            fields.extend(value.members().map(|(key, value)| (pointer("/request", &key), key.into_owned(), value)));
        } else {
            fields.push((pointer("", &key), key.into_owned(), value));
        }
    }
    fields
}

/// JSON has no raw line break inside a string, so dropping them changes no value.
fn on_one_line(json: &[u8]) -> Result<Box<RawValue>> {
    let text = String::from_utf8_lossy(json).replace(['\n', '\r'], "");
    RawValue::from_string(text).context("it is not valid JSON")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn store(parts: &mut Parts, request: RequestId, body: &str) -> (String, String) {
        let mut out = Vec::new();
        let stored = parts.store(request, &Document::parse(body).unwrap(), &mut out).unwrap();
        (String::from_utf8(out).unwrap(), serde_json::to_string(&stored).unwrap())
    }

    fn list(parts: &mut Parts, request: RequestId, messages: &[&str]) -> Value {
        let (_, stored) = store(parts, request, &json!({ "messages": messages }).to_string());
        serde_json::from_str::<Value>(&stored).unwrap()["lists"]["/messages"].take()
    }

    #[test]
    fn values_keep_their_spelling() {
        let (lines, stored) =
            store(&mut Parts::default(), 1, "{\"t\":1.10,\n\"messages\":[{\"z\":\n\"\\ud83d\"}],\"a\":[]}");
        assert_eq!(lines, "{\"type\":\"part\",\"id\":1,\"value\":{\"z\":\"\\ud83d\"}}\n");
        assert_eq!(stored, r#"{"body":{"t":1.10,"messages":null,"a":[]},"lists":{"/messages":{"add":[1]}}}"#);
    }

    #[test]
    fn a_wrapped_request_is_taken_apart_too() {
        let body = json!({"model": "m", "request": {"contents": ["a"], "x/y": "s".repeat(200)}}).to_string();
        let (_, stored) = store(&mut Parts::default(), 1, &body);
        let expected = json!({"body": {"model": "m", "request": {"contents": null, "x/y": null}},
            "parts": {"/request/x~1y": 2}, "lists": {"/request/contents": {"add": [1]}}});
        assert_eq!(stored, expected.to_string());
    }

    #[test]
    fn a_list_builds_on_its_own_conversation() {
        let parts = &mut Parts::default();
        list(parts, 1, &["a", "b"]);
        let mut other = vec!["x"];
        for request in 2..200 {
            other.push("y");
            list(parts, request, &other);
        }
        assert_eq!(list(parts, 200, &["a", "b", "c"]), json!({"base": 1, "keep": 2, "add": [5]}));
    }

    #[test]
    fn a_change_at_the_start_does_not_repeat_the_rest() {
        let parts = &mut Parts::default();
        list(parts, 1, &["10:00", "a", "b", "c"]);
        assert_eq!(list(parts, 2, &["10:01", "a", "b", "c", "d"]), json!({"base": 1, "add": [5, [1, 3], 6]}));
    }
}
