//! What a row, a side and a summary say, in words, once for every medium.

pub mod summary;
