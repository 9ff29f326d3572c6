//! Tests of the real binary. They are one crate, so that it is linked once.
#![cfg(test)]

mod commands;
mod generate;
mod record;
mod scratch;
