//! Short forms of text and numbers, for titles and messages.

use std::ops::Range;

/// The text on one line with runs of white space folded, cut to `most` characters with an ellipsis.
pub fn excerpt(text: &str, most: usize) -> String {
    let mut out = String::new();
    let mut count = 0;
    let mut gap = false;
    for c in text.trim().chars() {
        if c.is_whitespace() {
            gap = true;
            continue;
        }
        count += 1 + usize::from(gap);
        if count > most {
            out.push('…');
            break;
        }
        if std::mem::take(&mut gap) {
            out.push(' ');
        }
        out.push(c);
    }
    out
}

/// An error without its numbers, paths and quoted names, which differ from one time to the next.
pub fn without_names(error: &str) -> String {
    let is_name = |word: &&str| {
        let is_quoted =
            word.starts_with(['"', '\'', '`']) && word.trim_end_matches([':', ',', '.']).ends_with(['"', '\'', '`']);
        let inner = word.trim_matches(|c: char| !c.is_alphanumeric());
        is_quoted || inner.contains(|c: char| c.is_numeric() || "./\\_@".contains(c))
    };
    let words: Vec<&str> = error.split_whitespace().filter(|word| !is_name(word)).collect();
    words.join(" ")
}

/// A size as people say it: `912 B`, `14.2 kB`, `1.4 MB`.
pub fn bytes(count: u64) -> String {
    match count {
        0..1_000 => format!("{count} B"),
        1_000..1_000_000 => format!("{:.1} kB", count as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{:.1} MB", count as f64 / 1e6),
        _ => format!("{:.1} GB", count as f64 / 1e9),
    }
}

/// A time gone by in its largest unit: `now`, `5m`, `3h`, `12d`.
pub fn age(age: std::time::Duration) -> String {
    match age.as_secs() {
        0..60 => "now".into(),
        seconds @ 60..3_600 => format!("{}m", seconds / 60),
        seconds @ 3_600..86_400 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// `40 ms`, `12.0 s`, `41 min`, `3 h 5 min`, `4 days`.
pub fn duration(millis: u64) -> String {
    match (millis, millis / 60_000) {
        (0..1_000, _) => format!("{millis} ms"),
        (_, 0..2) => format!("{:.1} s", millis as f64 / 1e3),
        (_, minutes @ 2..60) => format!("{minutes} min"),
        (_, minutes @ 60..2_880) => format!("{} h {} min", minutes / 60, minutes % 60),
        (_, minutes) => format!("{} days", minutes / 1_440),
    }
}

/// `$4.20`, `$0.0031`.
pub fn dollars(cost: f64) -> String {
    format!("${cost:.*}", if cost < 0.1 { 4 } else { 2 })
}

/// `1 error`, `2 errors`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Ascending numbers with runs joined: `1-3, 7`.
pub fn ranges(numbers: &[u32]) -> String {
    let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run.iter().map(u32::to_string).collect(),
    });
    runs.collect::<Vec<_>>().join(", ")
}

/// A stretch of requests, as `1-3` or `7`.
pub fn span(stay: &Range<u32>) -> String {
    match stay.len() {
        0 | 1 => stay.start.to_string(),
        _ => format!("{}-{}", stay.start, stay.end - 1),
    }
}

/// The first few stretches of requests, as `1-3, 7`.
pub fn spans(stays: &[Range<u32>]) -> String {
    const MAX_SPANS: usize = 6;
    let more = (stays.len() > MAX_SPANS).then(|| "…".to_owned());
    stays.iter().take(MAX_SPANS).map(span).chain(more).collect::<Vec<_>>().join(", ")
}

/// A count of tokens: `912`, `12.4k`, `1.05M`.
pub fn thousands(count: impl Into<u64>) -> String {
    match count.into() {
        count @ 0..1_000 => count.to_string(),
        count @ 1_000..1_000_000 => format!("{:.1}k", count as f64 / 1e3),
        count @ 1_000_000..1_000_000_000 => format!("{:.2}M", count as f64 / 1e6),
        count => format!("{:.2}B", count as f64 / 1e9),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn excerpts_fold_space_and_cut_between_characters() {
        assert_eq!(excerpt("  a \n\n b ", 10), "a b");
        assert_eq!(excerpt("등록 완료했습니다", 4), "등록 완…");
    }

    #[test]
    fn numbers_read_naturally() {
        assert_eq!(bytes(1_400_000), "1.4 MB");
        assert_eq!(age(std::time::Duration::from_secs(7_300)), "2h");
        assert_eq!([40, 12_000, 2_460_000, 11_100_000].map(duration), ["40 ms", "12.0 s", "41 min", "3 h 5 min"]);
        assert_eq!([44.5, 0.00312].map(dollars), ["$44.50", "$0.0031"]);
        assert_eq!(counted(1, "error"), "1 error");
        assert_eq!(ranges(&[1, 2, 3, 7, 9, 10]), "1-3, 7, 9-10");
    }
}
