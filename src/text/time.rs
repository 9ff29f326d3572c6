//! Timestamps as logs write them.

use super::json::Json;

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

/// Reads an RFC 3339 string, or a number of seconds or milliseconds since the epoch.
pub fn millis(value: Json) -> Option<Millis> {
    // As milliseconds this is 1973 and as seconds the year 5138, so neither reading is ever in doubt.
    const LEAST_MILLIS: f64 = 1e11;
    match value.float() {
        Some(number) if number < LEAST_MILLIS => Some((number * 1e3) as Millis),
        Some(number) => Some(number as Millis),
        None => parse(value.word()),
    }
}

/// Reads an RFC 3339 timestamp. One without a zone is taken as UTC.
pub fn parse(text: &str) -> Option<Millis> {
    if text.is_empty() {
        return None;
    }
    let zoned = text.parse::<jiff::Timestamp>();
    let stamp = zoned.or_else(|_| jiff::tz::Offset::UTC.to_timestamp(text.parse()?));
    stamp.ok().map(jiff::Timestamp::as_millisecond)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::json::Document;

    #[test]
    fn every_spelling_gives_the_same_instant() {
        for text in ["\"2026-01-01T00:00:00.500Z\"", "\"2026-01-01 00:00:00.5\"", "1767225600.5", "1767225600500"] {
            assert_eq!(millis(Document::parse(text).unwrap().root()), Some(1_767_225_600_500), "{text}");
        }
        assert_eq!(parse("soon"), None);
    }
}
