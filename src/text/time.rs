//! Timestamps as logs write them.

use super::json::Json;

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

/// Reads an RFC 3339 string, or a number of seconds or milliseconds since the epoch.
pub fn millis(value: Json) -> Option<Millis> {
    // As milliseconds this is 1973 and as seconds the year 5138, so neither reading is ever in doubt.
    const MIN_MILLIS: f64 = 1e11;
    match value.float() {
        Some(number) if number < MIN_MILLIS => Some((number * 1e3) as Millis),
        Some(number) => Some(number as Millis),
        None => usual(value.escaped()).or_else(|| parse(value.word())),
    }
}

/// The spelling of nearly every record, `2026-01-01T00:00:00.000Z`, read several times faster than any spelling.
fn usual(text: &[u8]) -> Option<Millis> {
    let [_, _, _, _, b'-', _, _, b'-', _, _, b'T', _, _, b':', _, _, b':', _, _, b'.', _, _, _, b'Z'] = text else {
        return None;
    };
    let number = |at: usize, digits: usize| {
        text[at..at + digits]
            .iter()
            .try_fold(0, |sum, digit| digit.is_ascii_digit().then(|| sum * 10 + i16::from(digit - b'0')))
    };
    let [month, day, hour, minute, second] = [5, 8, 11, 14, 17].map(|at| number(at, 2).map(|number| number as i8));
    let time = jiff::civil::DateTime::new(number(0, 4)?, month?, day?, hour?, minute?, second?, 0).ok()?;
    Some(jiff::tz::Offset::UTC.to_timestamp(time).ok()?.as_second() * 1000 + Millis::from(number(20, 3)?))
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
