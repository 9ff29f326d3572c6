//! Pure text work. Nothing here does I/O or knows what a session is.

pub mod brief;
pub mod bytes;
pub mod diff;
pub mod hex;
pub mod json;
pub mod mapped;
pub mod preview;
pub mod redact;
pub mod search;
pub mod time;
pub mod visible;
