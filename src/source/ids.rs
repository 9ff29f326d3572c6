//! Tells which records have an id that no earlier one had.
//!
//! A reader must know that of every record, and each lookup misses the cache. Here they are made on the core that
//! scans, one after another, so that the misses overlap.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use hashbrown::hash_table::{Entry, HashTable};

use crate::text::json::Json;

pub struct Ids {
    key: &'static str,
    /// Short hashes are enough: a new id that is taken for an old one only costs the reader a lookup.
    seen: HashTable<u32>,
}

impl Ids {
    pub fn under(key: &'static str) -> Self {
        Self { key, seen: HashTable::new() }
    }

    /// For each record, whether its id is certainly new.
    pub fn meet<'a>(&mut self, records: impl Iterator<Item = Json<'a>>) -> Vec<bool> {
        let hash = |record: Json| FixedState::default().hash_one(record.get(self.key).escaped()) as u32;
        let hashes: Vec<u32> = records.map(hash).collect();
        let widened = |&hash: &u32| u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let is_new = |hash: u32| match self.seen.entry(widened(&hash), |&other| other == hash, widened) {
            Entry::Occupied(_) => false,
            Entry::Vacant(place) => {
                place.insert(hash);
                true
            }
        };
        hashes.into_iter().map(is_new).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::json::Document;

    #[test]
    fn an_id_is_new_once_whichever_batch_repeats_it() {
        let mut ids = Ids::under("id");
        let mut meet = |batch: &str| ids.meet(Document::parse(batch).unwrap().root().elements());
        assert_eq!(meet(r#"[{"id":"a"},{"id":"b"},{"id":"a"}]"#), [true, true, false]);
        assert_eq!(meet(r#"[{"id":"b"},{"parent":"a","id":"c"}]"#), [false, true]);
    }
}
