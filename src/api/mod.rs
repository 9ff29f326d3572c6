//! The providers' request formats, and what each can carry.

mod content;

pub use content::{block_text, content_text};
