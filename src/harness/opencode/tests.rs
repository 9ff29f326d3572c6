//! Tests of the OpenCode reader.
