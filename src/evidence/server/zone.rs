//! Finds the zone of times that name none, from the calls that the records then fall into.

use foldhash::HashSet;

use super::calls::{Basis, Calls, Group};
use super::stamp::{HOUR, MINUTE, SECOND, Stamp};
use crate::session::Session;
use crate::text::time::Millis;

/// The zones in use that are no whole number of hours from UTC, in minutes.
const PART_HOURS: [Millis; 12] = [-570, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 765];
/// How far two clocks may differ.
pub const CLOCK_TOLERANCE: Millis = SECOND;
/// How long a call that no request has followed counts as under way. Zones are at least this far apart.
const MAX_UNFINISHED: Millis = 15 * MINUTE;
/// A zone that fits this many calls, and twice as many as any other or all the records, is no coincidence.
const MIN_MAJORITY: usize = 3;
/// The greatest chance, in a zone that alone fits, that other users' records made it fit.
const MAX_CHANCE: f64 = 0.05;

fn zones() -> impl Iterator<Item = Millis> {
    (-12..=14).map(|hours| hours * HOUR).chain(PART_HOURS.map(|minutes| minutes * MINUTE))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Zone {
    /// No record falls into a call in any zone.
    #[default]
    Untested,
    /// This far ahead of UTC.
    Found(Millis),
    Ambiguous,
}

impl Zone {
    pub fn offset(self) -> Millis {
        if let Self::Found(offset) = self { offset } else { 0 }
    }
}

/// The calls that records of one rank fall into, in each of the [`zones`].
#[derive(Default)]
struct Fits {
    /// With how many records fall into any.
    calls: Vec<(HashSet<usize>, usize)>,
    records: usize,
    /// How many of those fit in some zone.
    fitting: usize,
}

#[derive(Default)]
pub struct Votes {
    /// In order of rank: records with an id, records with a tool alone, and those again allowing for the clocks.
    ranks: [Fits; 3],
    /// The longest call that any fell into.
    longest: Millis,
}

impl Votes {
    pub fn add(&mut self, stamp: Stamp, group: Group, basis: Basis, calls: &Calls, log: &Session) {
        let tries: &[_] = if basis == Basis::Tool { &[(1, 0), (2, CLOCK_TOLERANCE)] } else { &[(0, CLOCK_TOLERANCE)] };
        for &(rank, slack) in tries {
            let fits = &mut self.ranks[rank];
            fits.calls.resize_with(zones().count(), Default::default);
            let mut is_fitting = false;
            // Without a date, zones that are a day apart are the same.
            let is_distinct = |zone: Millis| stamp.has_date() || (-10 * HOUR..14 * HOUR).contains(&zone);
            for (zone, (found, count)) in zones().zip(&mut fits.calls).filter(|(zone, _)| is_distinct(*zone)) {
                let Some(time) = stamp.resolve(zone, calls.span) else { continue };
                let Some(call) = calls.last_open(group, time.widened(slack), MAX_UNFINISHED, log) else { continue };
                let length =
                    calls.end(call, log).zip(calls.calls[call].start).map(|(end, start)| end.saturating_sub(start));
                self.longest = self.longest.max(length.unwrap_or(MAX_UNFINISHED));
                found.insert(call);
                *count += 1;
                is_fitting = true;
            }
            fits.records += 1;
            fits.fitting += usize::from(is_fitting);
        }
    }

    pub fn zone(&self) -> Zone {
        let Some((rank, fits)) = self.ranks.iter().enumerate().find(|(_, fits)| fits.fitting > 0) else {
            return Zone::Untested;
        };
        let mut scores: Vec<_> = fits.calls.iter().map(|(calls, _)| calls.len()).zip(zones()).collect();
        scores.sort_unstable_by(|one, other| other.cmp(one));
        let [(best, zone), (second, _), ..] = scores[..] else { return Zone::Untested };
        // A record at a random time falls into a call in some zone as often as the call fills an hour.
        let chance = fits.records as f64 * self.longest as f64 / HOUR as f64;
        let is_no_chance = rank == 0 || zone == 0 || fits.fitting == fits.records || chance <= MAX_CHANCE;
        let is_alone = second == 0 && is_no_chance;
        let has_majority = best >= MIN_MAJORITY && best >= 2 * second;
        // Calls that follow each other for hours catch most records in any zone, and all of them in one.
        let mut complete = fits.calls.iter().zip(zones()).filter(|((_, count), _)| *count == fits.records);
        let alone_fits_all = complete.next().is_some_and(|(_, own)| own == zone) && complete.next().is_none();
        if is_alone || has_majority || best >= MIN_MAJORITY && alone_fits_all {
            Zone::Found(zone)
        } else {
            Zone::Ambiguous
        }
    }
}
