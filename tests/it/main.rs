//! Tests of the real binary. They are one crate, so that it is linked once.
#![cfg(test)]

mod commands;
mod generate;
#[cfg(unix)]
mod inspector;
#[cfg(unix)]
mod pty;
mod record;
mod scratch;
