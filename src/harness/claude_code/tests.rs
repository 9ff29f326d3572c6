//! Tests of the Claude Code reader.
