//! Tests of the real binary. They are one crate, so that it is linked once.
#![cfg(test)]

mod across;
mod check;
mod ci;
mod commands;
#[cfg(unix)]
mod debug_log;
mod diff;
mod discovery;
mod docs;
mod evidence;
mod expectations;
mod folders;
mod generate;
mod hook;
#[cfg(unix)]
mod inspector;
mod opencode;
#[cfg(unix)]
mod picker;
#[cfg(unix)]
mod pty;
mod record;
mod report;
mod saved_forms;
mod scratch;
mod setup;
mod summary;
mod tour;
