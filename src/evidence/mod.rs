//! Evidence from outside a log: captured requests, companion events and server logs.

pub mod folder;
