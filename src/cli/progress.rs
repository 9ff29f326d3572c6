//! A bar on standard error while many logs are read.

use std::sync::atomic::AtomicBool;

use indicatif::{ProgressBar, ProgressStyle};

use crate::engine::Control;

/// Shows the bar, on a terminal, while `work` reads so many logs.
pub fn with_progress<T>(logs: usize, work: impl FnOnce(&Control) -> T) -> T {
    let style =
        ProgressStyle::with_template("{bar:30} {pos}/{len} logs").unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(logs as u64).with_style(style);
    let outcome = work(&Control { is_cancelled: &AtomicBool::new(false), on_step: &|| bar.inc(1) });
    bar.finish_and_clear();
    outcome
}
