//! A terminal inspector for coding-agent sessions: what the user saw against what reached the model.
//!
//! The command is the product, and [`run`] is the whole public API.

mod analysis;
mod api;
mod cli;
mod config;
mod debug_log;
mod discovery;
mod engine;
mod evidence;
mod harness;
mod record;
mod report;
mod rules;
mod session;
mod source;
mod survey;
mod text;
mod tui;
mod view;

pub use cli::run;
