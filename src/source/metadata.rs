//! What a reader needs to know of every record, and can be found out without a session.
//!
//! A reader has one core, so this is done on the one that scans. A lookup of an id misses the cache, and here they come
//! one after another, so that the misses overlap.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use hashbrown::hash_table::{Entry, HashTable};

use crate::text::json::Json;
use crate::text::time::{self, Millis};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Heading {
    pub time: Option<Millis>,
    /// Whether it is certain that no earlier record had its id.
    pub has_new_id: bool,
}

pub struct Headings {
    id_key: Option<&'static str>,
    /// Short hashes are enough: a new id that is taken for an old one only costs the reader a lookup.
    ids: HashTable<u32>,
}

impl Headings {
    pub fn new(id_key: Option<&'static str>) -> Self {
        Self { id_key, ids: HashTable::new() }
    }

    /// One for each of the file's next records.
    pub fn of<'a>(&mut self, records: impl Iterator<Item = Json<'a>>) -> Vec<Heading> {
        let read = |record: Json| {
            let id = self.id_key.map(|key| FixedState::default().hash_one(record.get(key).escaped()) as u32);
            (time::millis(record.get("timestamp")), id)
        };
        let read: Vec<_> = records.map(read).collect();
        read.into_iter().map(|(time, id)| Heading { time, has_new_id: id.is_some_and(|id| self.add(id)) }).collect()
    }

    /// Returns whether the id is new.
    fn add(&mut self, id: u32) -> bool {
        let widened = |&id: &u32| u64::from(id).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let entry = self.ids.entry(widened(&id), |&other| other == id, widened);
        let is_new = matches!(entry, Entry::Vacant(_));
        entry.or_insert(id);
        is_new
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::json::Document;

    fn new_ids(headings: &mut Headings, batch: &str) -> Vec<bool> {
        headings.of(Document::parse(batch).unwrap().root().elements()).iter().map(|it| it.has_new_id).collect()
    }

    #[test]
    fn an_id_is_new_once_whichever_batch_repeats_it() {
        let mut headings = Headings::new(Some("id"));
        assert_eq!(new_ids(&mut headings, r#"[{"id":"a"},{"id":"b"},{"id":"a"}]"#), [true, true, false]);
        assert_eq!(new_ids(&mut headings, r#"[{"id":"b"},{"parent":"a","id":"c"}]"#), [false, true]);
    }

    #[test]
    fn without_a_key_no_id_is_called_new() {
        assert_eq!(new_ids(&mut Headings::new(None), r#"[{"id":"a"}]"#), [false]);
    }
}
