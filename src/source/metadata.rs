//! What a reader needs to know of every record, and can be found out without a session.
//!
//! A harness's reader runs on one core, so this work is left to the core that scans. Looking an id up misses the processor's
//! cache, so a batch's lookups are made in one loop, where the waits overlap.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use hashbrown::hash_table::{Entry, HashTable};

use crate::text::json::Json;
use crate::text::time::{self, Millis};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Metadata {
    pub time: Option<Millis>,
    /// Whether it is certain that no earlier record had its id.
    pub has_new_id: bool,
}

/// The keys under which a record has its time and its id, for those that are wanted.
#[derive(Clone, Copy, Default)]
pub struct MetadataKeys {
    pub time: Option<&'static str>,
    pub id: Option<&'static str>,
}

#[derive(Default)]
pub struct MetadataReader {
    keys: MetadataKeys,
    /// Short hashes are enough: a new id that is taken for an old one only costs the reader a lookup.
    ids: HashTable<u32>,
}

impl MetadataReader {
    pub fn new(keys: MetadataKeys) -> Self {
        Self { keys, ids: HashTable::new() }
    }

    /// One for each of the file's next records.
    pub fn read<'a>(&mut self, records: impl Iterator<Item = Json<'a>>) -> Vec<Metadata> {
        let read = |record: Json| {
            let id = self.keys.id.map(|key| FixedState::default().hash_one(record.get(key).escaped()) as u32);
            (self.keys.time.and_then(|key| time::millis(record.get(key))), id)
        };
        let read: Vec<_> = records.map(read).collect();
        read.into_iter().map(|(time, id)| Metadata { time, has_new_id: id.is_some_and(|id| self.add(id)) }).collect()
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

    fn new_ids(reader: &mut MetadataReader, batch: &str) -> Vec<bool> {
        reader.read(Document::parse(batch).unwrap().root().elements()).iter().map(|it| it.has_new_id).collect()
    }

    #[test]
    fn an_id_is_new_once_whichever_batch_repeats_it() {
        let mut reader = MetadataReader::new(MetadataKeys { time: None, id: Some("id") });
        assert_eq!(new_ids(&mut reader, r#"[{"id":"a"},{"id":"b"},{"id":"a"}]"#), [true, true, false]);
        assert_eq!(new_ids(&mut reader, r#"[{"id":"b"},{"parent":"a","id":"c"}]"#), [false, true]);
    }

    #[test]
    fn without_a_key_no_id_is_called_new() {
        assert_eq!(new_ids(&mut MetadataReader::default(), r#"[{"id":"a"}]"#), [false]);
    }
}
