//! pi logs, read whole.
