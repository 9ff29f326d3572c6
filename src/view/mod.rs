//! What a row, a side, a finding, a tool and a summary say, in words, once for every medium.
//!
//! Words that quote the log are untrusted text: each medium makes them safe, and a report redacts them.

pub mod diff;
pub mod expectation;
pub mod findings;
pub mod item;
pub mod overview;
pub mod setup;
mod sides;
pub mod sources;
pub mod summary;
pub mod survey;
pub mod tools;
mod words;

pub use sides::{Run, Sides, is_bookkeeping, is_news, is_quiet, is_routine, is_screen_known};
pub use words::{Tone, Words};
