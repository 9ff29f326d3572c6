//! The rules: each reads the session model and reports findings.

mod outcome;
