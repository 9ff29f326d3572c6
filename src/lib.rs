//! A terminal inspector for coding-agent sessions: what the user saw against what reached the model.

mod config;
mod evidence;
mod rules;
mod text;
mod tui;
