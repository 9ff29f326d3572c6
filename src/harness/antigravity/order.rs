//! Puts steps in order. They are written as they end, and some numbers never come.

use std::collections::BTreeMap;

use crate::session::{Builder, Place};
use crate::text::json::{Document, Json};

/// How many later steps wait for a missing one before it is given up.
const MAX_WAITING: usize = 64;

type Read<'a> = dyn FnMut(i64, Json, &mut Builder) + 'a;

#[derive(Default)]
pub struct Order {
    next: i64,
    waiting: BTreeMap<i64, (Document, Place)>,
}

impl Order {
    /// Hands on this step and those that waited for it, or keeps it. One that comes too late is handed on at once.
    pub fn take(&mut self, index: i64, step: Json, out: &mut Builder, read: &mut Read) {
        while self.waiting.contains_key(&index) {
            self.release(out, read);
        }
        if index > self.next {
            self.waiting.insert(index, (step.to_document(), out.place.clone()));
        } else {
            self.next = self.next.max(index.saturating_add(1));
            read(index, step, out);
        }
        while self.waiting.len() > MAX_WAITING || self.waiting.contains_key(&self.next) {
            self.release(out, read);
        }
    }

    pub fn flush(&mut self, out: &mut Builder, read: &mut Read) {
        while !self.waiting.is_empty() {
            self.release(out, read);
        }
    }

    fn release(&mut self, out: &mut Builder, read: &mut Read) {
        if let Some((index, (step, place))) = self.waiting.pop_first() {
            self.next = index.saturating_add(1);
            let current = std::mem::replace(&mut out.place, place);
            read(index, step.root(), out);
            out.place = current;
        }
    }
}
