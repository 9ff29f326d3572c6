//! The terminal views. Only this folder uses ratatui.
//!
//! `app` runs a `Screen`: input becomes an action, the action updates state, `prepare` reads and lays out what is
//! visible, and `draw` paints it without I/O.

pub mod app;
mod fuzzy;
pub mod inspector;
pub mod keys;
mod lines;
mod page;
pub mod picker;
mod rich;
pub mod settings;
mod terminal;
mod text_input;
pub mod theme;
pub mod tour;
