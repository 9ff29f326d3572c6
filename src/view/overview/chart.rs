//! The size of the context, request by request, in block characters.

use crate::analysis::compactions::Compaction;
use crate::analysis::growth::growth;
use crate::session::{Session, ThreadId};
use crate::text::brief::{counted, thousands};
use crate::view::{Tone, Words};

const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const MAX_BAR_WIDTH: usize = 3;

pub struct Chart {
    /// For each request. 0 where the provider reported none, as for a failed one.
    pub tokens: Vec<u32>,
    pub peak: u32,
    /// Whether the provider reported no count at all, so that these come from text sizes.
    pub is_estimated: bool,
    /// The first request after each compaction.
    compactions: Vec<u32>,
}

impl Chart {
    pub fn of(session: &Session, thread: ThreadId, compactions: &[Compaction]) -> Self {
        let reported: Vec<u32> = session[thread].requests().iter().map(|request| request.usage.input).collect();
        let is_estimated = reported.iter().all(|&tokens| tokens == 0);
        let tokens: Vec<u32> =
            if is_estimated { growth(session, thread).iter().map(|size| size.total()).collect() } else { reported };
        let peak = tokens.iter().copied().max().unwrap_or(0);
        Self { tokens, peak, is_estimated, compactions: compactions.iter().map(|it| it.request).collect() }
    }

    /// "80.4k tokens now · peak 238.0k · 327 requests".
    pub fn caption(&self) -> Words {
        let Some(&now) = self.tokens.iter().rfind(|&&tokens| tokens > 0) else {
            return Words::new(Tone::Muted, "no request yet");
        };
        let estimated = if self.is_estimated { " · estimated" } else { "" };
        let rest = format!(" · peak {} · {}{estimated}", thousands(self.peak), counted(self.tokens.len(), "request"));
        Words::new(Tone::Plain, format!("{} tokens now", thousands(now))).with(Tone::Muted, rest)
    }

    /// From the top down. A column stands for the largest of its requests, and `│` for a compaction.
    pub fn rows(&self, width: usize, height: usize) -> Vec<Words> {
        let count = self.tokens.len();
        let columns = width.min(count * MAX_BAR_WIDTH);
        let columns = if columns > count { columns - columns % count } else { columns };
        let peak = u64::from(self.peak.max(1));
        let bar = |column: usize| {
            let first = column * count / columns;
            let end = ((column + 1) * count / columns).max(first + 1);
            let is_new = column == 0 || (column - 1) * count / columns != first;
            let is_compacted = is_new
                && self
                    .compactions
                    .get(self.compactions.partition_point(|&it| it as usize <= first))
                    .is_some_and(|&it| it as usize <= end);
            let tokens = self.tokens[first..end].iter().copied().max().unwrap_or(0);
            (!is_compacted).then(|| (u64::from(tokens) * 8 * height as u64).div_ceil(peak) as usize)
        };
        let bars: Vec<Option<usize>> = (0..columns).map(bar).collect();
        let row = |level: usize| {
            let part = |run: &[Option<usize>]| match run[0] {
                None => Words::new(Tone::Warning, "│".repeat(run.len())),
                Some(_) => {
                    let glyphs = run.iter().flatten().map(|eighths| EIGHTHS[eighths.saturating_sub(8 * level).min(8)]);
                    Words::new(Tone::Name, glyphs.collect::<String>())
                }
            };
            Words::join(bars.chunk_by(|a, b| a.is_some() == b.is_some()).map(part), "")
        };
        if bars.is_empty() { Vec::new() } else { (0..height).rev().map(row).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(tokens: &[u32], compactions: &[u32], width: usize, height: usize) -> Vec<String> {
        let chart = Chart {
            tokens: tokens.into(),
            peak: tokens.iter().copied().max().unwrap_or(0),
            is_estimated: false,
            compactions: compactions.into(),
        };
        chart.rows(width, height).iter().map(Words::to_string).collect()
    }

    #[test]
    fn few_requests_get_wide_bars_and_a_compaction_a_rule() {
        assert_eq!(drawn(&[40, 80, 10], &[3], 7, 2), ["  ██│ ", "████│▂"]);
    }

    #[test]
    fn many_requests_share_a_column_that_shows_the_largest() {
        assert_eq!(drawn(&[1, 8, 0, 2, 4, 4], &[], 3, 1), ["█▂▄"]);
        assert!(drawn(&[], &[], 9, 2).is_empty());
    }
}
