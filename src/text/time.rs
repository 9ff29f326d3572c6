//! Timestamps as logs write them.

use jiff::tz::TimeZone;

use super::json::Json;

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

/// Reads an RFC 3339 string, or a number as [`from_epoch`] does.
pub fn millis(value: Json) -> Option<Millis> {
    value.float().map(from_epoch).or_else(|| usual(value.escaped())).or_else(|| parse(value.word()))
}

/// Reads a count of seconds, milliseconds, microseconds or nanoseconds since the epoch.
pub fn from_epoch(count: f64) -> Millis {
    // Each bound is the year 5138 in one unit and 1973 in the next, so no reading is ever in doubt.
    match count {
        ..1e11 => (count * 1e3) as Millis,
        1e11..1e14 => count as Millis,
        1e14..1e17 => count as Millis / 1_000,
        _ => (count / 1e6).round() as Millis,
    }
}

/// The spelling of nearly every record, `2026-01-01T00:00:00.000Z`, read several times faster than any spelling.
fn usual(text: &[u8]) -> Option<Millis> {
    let [_, _, _, _, b'-', _, _, b'-', _, _, b'T', _, _, b':', _, _, b':', _, _, b'.', _, _, _, b'Z'] = text else {
        return None;
    };
    let digits: [u8; 24] = std::array::from_fn(|at| text[at].wrapping_sub(b'0'));
    // Each of the seven marks is no digit.
    if digits.iter().map(|&digit| u8::from(digit > 9)).sum::<u8>() != 7 {
        return None;
    }
    let pair = |at: usize| (digits[at] * 10 + digits[at + 1]) as i8;
    let year = i16::from(pair(0)) * 100 + i16::from(pair(2));
    let date = jiff::civil::Date::new(year, pair(5), pair(8)).ok()?;
    let time = date.to_datetime(jiff::civil::Time::new(pair(11), pair(14), pair(17), 0).ok()?);
    let millis = Millis::from(pair(20)) * 10 + Millis::from(digits[22]);
    Some(jiff::tz::Offset::UTC.to_timestamp(time).ok()?.as_second() * 1000 + millis)
}

/// `2026-04-10 14:07`.
pub fn date_and_clock(time: Millis, zone: &TimeZone) -> Option<String> {
    format(time, zone, "%Y-%m-%d %H:%M")
}

/// `2026-04-10 14:07:31 CEST`.
pub fn in_full(time: Millis, zone: &TimeZone) -> Option<String> {
    format(time, zone, "%Y-%m-%d %H:%M:%S %Z")
}

/// `14:07`.
pub fn clock(time: Millis, zone: &TimeZone) -> Option<String> {
    format(time, zone, "%H:%M")
}

fn format(time: Millis, zone: &TimeZone, pattern: &str) -> Option<String> {
    Some(jiff::Timestamp::from_millisecond(time).ok()?.to_zoned_datetime(zone.clone()).strftime(pattern).to_string())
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
        for text in [
            "\"2026-01-01T00:00:00.500Z\"",
            "\"2026-01-01 00:00:00.5\"",
            "1767225600.5",
            "1767225600500",
            "1767225600500000",
            "1767225600500000000",
        ] {
            assert_eq!(millis(Document::parse(text).unwrap().root()), Some(1_767_225_600_500), "{text}");
        }
        assert_eq!(parse("soon"), None);
    }

    #[test]
    fn the_usual_spelling_is_read_as_any_other_is() {
        let usual = "2024-02-29T23:59:58.987Z";
        for (at, other) in (0..usual.len()).flat_map(|at| ["0", "3", "9", ":", "/", "x"].map(|other| (at, other))) {
            let text = [&usual[..at], other, &usual[at + 1..]].concat();
            assert_eq!(millis(Document::parse(format!("\"{text}\"")).unwrap().root()), parse(&text), "{text}");
        }
    }
}
