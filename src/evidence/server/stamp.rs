//! Times as loggers write them, which may lack the zone, the year or the whole date.

use std::sync::LazyLock;

use jiff::civil::{Date, Time};
use jiff::fmt::strtime;
use jiff::tz::Offset;
use regex::{Captures, Regex};

use super::pattern;
use crate::text::time::{self, Millis};

pub const SECOND: Millis = 1_000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;
const DAY: Millis = 24 * HOUR;
/// A time with no date is put into the day that starts this long before the session.
const DAY_LEAD: Millis = HOUR;
/// A time further into a line than this is part of its message.
const MAX_HEADER_BYTES: usize = 96;

/// The order of a date's figures is a local custom, unless it opens with the whole year.
const DATE_ORDERS: [&str; 5] = ["%m-%d-%y", "%d-%m-%y", "%y-%m-%d", "%m-%d-%Y", "%d-%m-%Y"];

/// A count of seconds to nanoseconds since 1970, or ISO 8601's basic form, that opens a line.
static FIGURES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^\[? ( [12]\d{9} (?: \.\d+ | (?:\d{3}){0,3} ) | \d{8}T\d{6}(?:\.\d+)?(?:Z|[+-]\d{4}) ) \]?\s+")
});

static STAMP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?: (?<date> \d{4}[-/.]\d\d[-/.]\d\d | \d\d[-/\ ][A-Z][a-z]{2}[-/\ ]\d{4} ) (?: [T:_] | ,?\ + )
            | (?<day> [A-Z][a-z]{2}\ +\d\d? ) \ | \b[IWEF](?<glog> \d{4} ) \ | (?<local> \d\d?[-./]\d\d?[-./]\d{2,4} ) ,?\ | \b )
        (?<clock> \d\d?:\d\d:\d\d ) (?: [.,](?<fraction> \d{1,9} ) )? (?: \ (?<half> [AP]M ) \b )?
        (?: \ ?(?<zone> Z | UTC | GMT | [+-]\d\d:?\d\d ) \b )? \]? \s*",
    )
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Day {
    Known(Date),
    /// The date in a leap year, standing for that of any year.
    AnyYear(Date),
    /// Its readings in each of the [`DATE_ORDERS`].
    AnyOrder([Option<Date>; DATE_ORDERS.len()]),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    day: Day,
    /// Since midnight.
    clock: Millis,
    /// How far the clock is ahead of UTC.
    zone: Option<Millis>,
    has_fraction: bool,
}

/// The stretch in which something happened, both ends included. A time in whole seconds stands for all of that second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub from: Millis,
    pub to: Millis,
}

impl Interval {
    pub fn widened(self, by: Millis) -> Self {
        Self { from: self.from.saturating_sub(by), to: self.to.saturating_add(by) }
    }
}

impl Stamp {
    /// The time in a line's header, and where it stands.
    pub fn find(line: &str) -> Option<(Self, std::ops::Range<usize>)> {
        if let Some(found) = FIGURES.captures(line) {
            let instant = found[1].parse().ok().map(jiff::Timestamp::as_millisecond);
            let stamp = Self::at(instant.or_else(|| found[1].parse().ok().map(time::from_epoch))?)?;
            return Some((stamp, found.get_match().range()));
        }
        let found = STAMP.captures(&line[..line.floor_char_boundary(MAX_HEADER_BYTES)])?;
        let mut range = found.get_match().range();
        // glog's date follows its level with no space between.
        range.start = found.name("glog").map_or(range.start, |day| day.end());
        let before = &line[..range.start];
        let words = before.split(' ').filter(|word| word.starts_with(char::is_lowercase)).count();
        let is_in_message = words > 1 || before.contains(['=', '"', '\'', '{']);
        Some((Self::of(&found).filter(|_| !is_in_message)?, range))
    }

    /// A field's value: a time in words, or a count since the epoch.
    pub fn of_value(value: &str) -> Option<Self> {
        /// 2001 in seconds. A smaller number is a duration.
        const MIN_COUNT: f64 = 1e9;
        let Ok(count) = value.parse::<f64>() else { return Some(Self::find(value)?.0) };
        Self::at(time::from_epoch(count)).filter(|_| count >= MIN_COUNT)
    }

    fn at(time: Millis) -> Option<Self> {
        let instant = jiff::Timestamp::from_millisecond(time).ok()?;
        let clock = instant.as_millisecond().rem_euclid(DAY);
        let day = Day::Known(Offset::UTC.to_datetime(instant).date());
        Some(Self { day, clock, zone: Some(0), has_fraction: clock % SECOND != 0 })
    }

    fn of(found: &Captures) -> Option<Self> {
        let part = |name| found.name(name).map(|part| part.as_str());
        let dashed = |date: &str| date.replace(['/', '.', ' '], "-");
        let day = match (part("date"), part("day").or(part("glog")), part("local")) {
            (Some(date), ..) => {
                let date = dashed(date);
                Day::Known(date.parse().or_else(|_| Date::strptime("%d-%b-%Y", &date)).ok()?)
            }
            (_, Some(day), _) => {
                let date = |form| Date::strptime(form, format!("2000 {day}"));
                date("%Y %b %e").or_else(|_| date("%Y %m%d")).map_or(Day::Unknown, Day::AnyYear)
            }
            (.., Some(date)) => Day::AnyOrder(DATE_ORDERS.map(|order| Date::strptime(order, dashed(date)).ok())),
            _ => Day::Unknown,
        };
        let clock = format!("{}.{}{}", part("clock")?, part("fraction").unwrap_or("0"), part("half").unwrap_or(""));
        let clock = Time::strptime(if part("half").is_some() { "%I:%M:%S%.f%p" } else { "%H:%M:%S%.f" }, clock).ok()?;
        let zone = match part("zone") {
            Some("Z" | "UTC" | "GMT") => Some(0),
            Some(zone) => Some(strtime::parse("%z", zone.replace(':', "")).ok()?.offset()?.seconds()),
            None => None,
        };
        Some(Self {
            day,
            clock: clock.duration_since(Time::midnight()).as_millis() as Millis,
            zone: zone.map(|seconds| Millis::from(seconds) * SECOND),
            has_fraction: part("fraction").is_some(),
        })
    }

    pub fn has_zone(self) -> bool {
        self.zone.is_some()
    }

    pub fn has_date(self) -> bool {
        self.day != Day::Unknown
    }

    /// Of two times for one record, the one that leaves less open. The first wins a tie.
    pub fn better(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        let rank = |stamp: &Self| (stamp.has_zone(), stamp.has_fraction, stamp.has_date());
        [second, first].into_iter().flatten().max_by_key(rank)
    }

    /// When it was, with `zone` for a time that names none, and the session's span for one that lacks its year or date.
    pub fn resolve(self, zone: Millis, session: Option<Interval>) -> Option<Interval> {
        let clock = self.clock - self.zone.unwrap_or(zone);
        let on = |date: Date| Some(Offset::UTC.to_timestamp(date.into()).ok()?.as_millisecond() + clock);
        let from = match self.day {
            Day::Known(date) => on(date)?,
            Day::AnyYear(date) => {
                let start = session?.from;
                let year = Offset::UTC.to_datetime(jiff::Timestamp::from_millisecond(start).ok()?).year();
                let times = (year - 1..=year + 1).filter_map(|year| on(date.with().year(year).build().ok()?));
                times.min_by_key(|time| time.abs_diff(start))?
            }
            Day::AnyOrder(dates) => {
                let start = session?.from;
                dates.into_iter().flatten().filter_map(on).min_by_key(|time| time.abs_diff(start))?
            }
            Day::Unknown => {
                let within_a_day = session.filter(|session| session.to.saturating_sub(session.from) < DAY - DAY_LEAD);
                let first = within_a_day?.from.checked_sub(DAY_LEAD)?;
                first + clock.checked_sub(first)?.rem_euclid(DAY)
            }
        };
        Some(Interval { from, to: if self.has_fraction { from } else { from + SECOND - 1 } })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_loggers_time_gives_the_same_second() {
        let second = time::parse("2026-05-04T15:00:02Z").unwrap();
        let session = Some(Interval { from: second - MINUTE, to: second + MINUTE });
        for line in [
            "2026-05-04T15:00:02.123456789Z INFO",
            "2026-05-04 15:00:02,123 - app",
            "2026-05-05 00:00:02.123 +09:00 | INFO",
            "2026-05-04T08:00:02-0700 host",
            "2026/05/04 15:00:02 started",
            "E, [2026-05-04T15:00:02.123 #7] ERROR",
            r#"10.0.0.1 - - [04/May/2026:17:00:02 +0200] "POST /""#,
            "04-May-2026 15:00:02.123 SEVERE",
            "May  4 15:00:02 host app[7]:",
            "[Nest] 7  - 05/04/2026, 3:00:02 PM   ERROR",
            "E0504 15:00:02.123456 7 main.go:1]",
            "[15:00:02 ERR]",
            "04.05.2026 15:00:02 ERROR",
            "26/05/04 15:00:02 ERROR",
            "20260504T150002Z ERROR",
            "1777906802.123456 host app[7]:",
            "1777906802123456789 ERROR",
        ] {
            let time = Stamp::find(line).and_then(|(stamp, _)| stamp.resolve(0, session));
            assert_eq!(time.map(|time| time.from / SECOND), Some(second / SECOND), "{line}");
        }
    }

    #[test]
    fn a_time_in_a_message_and_a_duration_are_not_the_records() {
        assert_eq!(Stamp::find("ERROR could not book 2026-05-06 09:00:00"), None);
        assert_eq!(Stamp::find("ERROR slot=09:00:00"), None);
        assert_eq!(Stamp::of_value("31.5"), None);
    }
}
