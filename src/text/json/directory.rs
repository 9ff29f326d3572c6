//! Where in a record to start looking for a key.
//!
//! A record has some twenty members, and a reader asks for as many, half of which are absent. The reader has one core,
//! so this is made on those that scan.

use super::scan::Token;

const SLOTS: usize = 64;

/// By slot: the token of the first key whose tag falls there or of an earlier key, or 0 if there is none.
pub struct Directory([u16; SLOTS]);

#[inline(always)]
fn slot(tag: u16) -> usize {
    let [length, first] = tag.to_le_bytes().map(usize::from);
    (length * 11 + first) % SLOTS
}

impl Directory {
    /// Of an object: its token and those of its members.
    pub fn of(object: &[Token]) -> Self {
        let mut slots = [0; SLOTS];
        let mut at = 1;
        while let Some([key, value, ..]) = object.get(at..) {
            let slot = &mut slots[slot(key.tag)];
            if *slot == 0 {
                *slot = u16::try_from(at).unwrap_or(1);
            }
            at += 1 + value.extent as usize;
        }
        Self(slots)
    }

    #[inline(always)]
    pub(super) fn first_with(&self, tag: u16) -> Option<usize> {
        Some(usize::from(self.0[slot(tag)])).filter(|&at| at > 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::json::{Tape, scan};

    #[test]
    fn every_key_is_found_whatever_shares_its_slot_and_however_far_in_it_is() {
        let keys = || (0..300).map(|number| format!("{}{number}", "k".repeat(number % 7)));
        let members: Vec<_> = (0..).zip(keys()).map(|(value, key)| format!(r#""{key}":{value}"#)).collect();
        let (early, late) = members.split_at(3);
        let text = format!(r#"{{{},"long":[{}0],{},"0":-1}}"#, early.join(","), "0,".repeat(70_000), late.join(","));
        let mut tokens = Vec::new();
        scan(text.as_bytes(), 0, &mut tokens).unwrap();
        let directory = Directory::of(&tokens);
        let record = Tape { bytes: text.as_bytes(), tokens: &tokens, address: None }.record(0, &directory);
        assert!(keys().map(|key| record.get(&key).int()).eq((0..300).map(Some)));
        assert!(!record.get("k0").exists() && !record.get("long").get("0").exists());
    }
}
