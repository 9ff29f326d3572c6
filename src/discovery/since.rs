//! `--since`: the time from which sessions count.

use std::str::FromStr;
use std::time::SystemTime;

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, civil};

use crate::text::time::Millis;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Since(Timestamp);

impl Since {
    /// A length of time before `now`, a time with an offset, or a date or time in `zone`.
    fn parse(text: &str, now: Timestamp, zone: TimeZone) -> Option<Self> {
        let ago = |span: Span| Some(now.to_zoned_datetime(zone.clone()).checked_sub(span.abs()).ok()?.timestamp());
        let local = || zone.to_timestamp(text.parse::<civil::DateTime>().ok()?).ok();
        text.parse().ok().and_then(ago).or_else(|| text.parse().ok()).or_else(local).map(Self)
    }

    /// A file that was last written before then holds nothing newer, and need not be read.
    pub fn admits_file(self, modified: SystemTime) -> bool {
        Timestamp::try_from(modified).is_ok_and(|modified| modified >= self.0)
    }

    /// By its last record, since a copy of an old log is a new file.
    pub fn admits(self, last_record: Option<Millis>) -> bool {
        last_record.is_none_or(|time| time >= self.0.as_millisecond())
    }
}

impl FromStr for Since {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text, Timestamp::now(), TimeZone::system())
            .ok_or("give a length of time such as 12h, 30d or 2w, or a date such as 2026-03-01")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_count_back_and_dates_are_local() {
        let now = "2026-03-31T12:00:00Z".parse().unwrap();
        let seoul = TimeZone::fixed(jiff::tz::offset(9));
        let parsed = |text| Since::parse(text, now, seoul.clone()).map(|since| since.0.to_string());
        assert_eq!(parsed("30d").unwrap(), "2026-03-01T12:00:00Z");
        assert_eq!(parsed("2 weeks ago").unwrap(), "2026-03-17T12:00:00Z");
        assert_eq!(parsed("2026-03-01").unwrap(), "2026-02-28T15:00:00Z");
        assert_eq!(parsed("2026-03-01T08:00Z").unwrap(), "2026-03-01T08:00:00Z");
        assert_eq!([parsed("30"), parsed("soon"), parsed("2026-13-01")], [None, None, None]);
    }
}
