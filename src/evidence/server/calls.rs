//! Finds the call that a line of a server's log is about: by its id, else by the tool's name, the time and the order.

use foldhash::HashMap;

use super::line::{Line, Report};
use crate::evidence::call_ids;
use crate::session::{ItemId, Kind, Part, Session};
use crate::source::Store;
use crate::text::time::Millis;

/// How many calls of one tool can be under way at once.
const MAX_OPEN: usize = 64;
/// How far two clocks may differ, or a time be off that has only whole seconds.
const CLOCK_TOLERANCE: Millis = 1_000;
/// How long after the talk has gone on a call's outcome may still be logged.
const MAX_OUTCOME_DELAY: Millis = 60_000;
/// How long a call may take that no request has followed.
const MAX_CALL: Millis = 3_600_000;
/// Time zones differ by multiples of this.
const ZONE_STEP: Millis = 15 * 60_000;

struct Call {
    id: ItemId,
    /// When the request was made that it answers.
    start: Option<Millis>,
    /// The last of the stages that a line has reported.
    stage: u8,
}

#[derive(Default)]
pub struct Calls {
    taken: usize,
    calls: Vec<Call>,
    by_id: HashMap<String, usize>,
    /// For each tool, its calls, and the first of them that a line without a time can still be about.
    by_tool: HashMap<String, (Vec<usize>, usize)>,
    /// The tools and ids that lines named and no call had, each with the time of the last such line.
    unmatched: HashMap<String, Option<Millis>>,
    /// What times without a zone are ahead of UTC, judged by the first line about a call.
    zone: Option<Millis>,
}

/// A call passes a gate, starts and ends. Other reports are at no stage.
fn stage(report: Report) -> u8 {
    match report {
        Report::Other => 0,
        Report::Approved | Report::Ungated => 1,
        Report::Started => 2,
        Report::Refused | Report::Worked | Report::Failed => 3,
    }
}

impl Calls {
    /// Takes up the log's new calls. Returns whether a line that matched none may have been about one of them.
    pub fn update(&mut self, log: &Session, store: &Store) -> bool {
        let mut is_late = false;
        for id in
            log.ids().skip(std::mem::replace(&mut self.taken, log.len())).filter(|&id| log[id].kind == Kind::ToolCall)
        {
            let request = log[id].request().and_then(|number| log[log[id].thread].request(number));
            let start = request.map(|request| request.time).filter(|&time| time != 0).or_else(|| log.time(id));
            let call_id = log.text(id, Part::CallId).read(store);
            let index = self.calls.len();
            let mut lines = call_ids(&call_id).chain([log.name(id)]).filter_map(|name| self.unmatched.get(name));
            is_late |= lines.any(|&time| time.is_none() || time >= start);
            self.by_id.extend(call_ids(&call_id).map(|call_id| (call_id.to_owned(), index)));
            self.by_tool.entry(log.name(id).to_owned()).or_default().0.push(index);
            self.calls.push(Call { id, start, stage: 0 });
        }
        is_late
    }

    /// Also puts the line's time into UTC.
    pub fn find(&mut self, line: &mut Line, text: &str, log: &Session) -> Option<ItemId> {
        let words =
            || text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').filter(|word| !word.is_empty());
        let by_id = match &line.call_id {
            Some(id) => self.by_id.get(id).copied(),
            None => words().filter(|word| word.len() >= 6).find_map(|word| self.by_id.get(word).copied()),
        };
        // In free text, a name such as `search` is just a word unless it is called a tool.
        let named = std::iter::once("").chain(words()).zip(words()).find(|(before, word)| {
            self.by_tool.contains_key(*word)
                && (word.contains(['_', '-'])
                    || word.chars().skip(1).any(char::is_uppercase)
                    || before.eq_ignore_ascii_case("tool"))
        });
        let tool = line.tool.clone().or(named.map(|(_, word)| word.to_owned()));
        let first = by_id.or_else(|| self.by_tool.get(tool.as_ref()?)?.0.first().copied());
        if !line.has_zone {
            let ahead =
                line.time.zip(first.and_then(|first| self.calls[first].start)).map(|(time, start)| time - start);
            let zone = ahead
                .map(|ahead| (ahead + 2 * CLOCK_TOLERANCE).div_euclid(ZONE_STEP) * ZONE_STEP)
                .filter(|zone| zone.abs() <= 56 * ZONE_STEP);
            self.zone =
                self.zone.or(zone.filter(|zone| ahead.is_some_and(|ahead| ahead - zone < 5 * MAX_OUTCOME_DELAY)));
            line.time = line.time.map(|time| time - self.zone.unwrap_or(0));
        }
        let found = by_id.or_else(|| self.by_order(tool.as_ref().filter(|_| line.call_id.is_none())?, line, log));
        let Some(call) = found.map(|index| &mut self.calls[index]) else {
            self.unmatched.extend(line.call_id.clone().or(tool).map(|name| (name, line.time)));
            return None;
        };
        call.stage = call.stage.max(stage(line.report));
        Some(call.id)
    }

    /// Of the tool's calls that were under way at the line's time, the first that has not come as far as it reports.
    fn by_order(&mut self, tool: &str, line: &Line, log: &Session) -> Option<usize> {
        let ((own, first), calls) = (self.by_tool.get_mut(tool)?, &self.calls);
        let is_behind =
            |&index: &usize| calls[index].stage < if line.report == Report::Other { 3 } else { stage(line.report) };
        let Some(time) = line.time.filter(|_| calls[own[0]].start.is_some()) else {
            *first += own[*first..own.len() - 1].iter().take_while(|&&index| calls[index].stage == 3).count();
            return own[*first..].iter().copied().take(MAX_OPEN).find(is_behind).or(own.last().copied());
        };
        let begun =
            |slack: Millis| own.partition_point(|&index| calls[index].start <= Some(time.saturating_add(slack)));
        let end = |index: usize| {
            let item = &log[calls[index].id];
            let next = log[item.thread]
                .request(log[item.thread].request_after(calls[index].id).max(item.request().unwrap_or(0) + 1));
            let end = next
                .map(|next| next.time)
                .filter(|&time| time != 0)
                .map(|time| time + if time % 1000 == 0 { CLOCK_TOLERANCE } else { 0 });
            let with_call = log.time(calls[index].id).filter(|&time| Some(time) > calls[index].start);
            end.or(calls[index].start.map(|start| start.saturating_add(MAX_CALL))).max(with_call).unwrap_or(Millis::MAX)
        };
        let open = |count: usize| {
            own[count.saturating_sub(MAX_OPEN)..count].iter().copied().filter(|&index| end(index) >= time)
        };
        let exact = begun(if time % 1000 == 0 { CLOCK_TOLERANCE - 1 } else { 0 });
        let late = own[..exact]
            .last()
            .copied()
            .filter(|&index| is_behind(&index) && time.saturating_sub(end(index)) <= MAX_OUTCOME_DELAY);
        open(exact)
            .find(is_behind)
            .or(open(exact).next_back())
            .or(late)
            .or_else(|| open(begun(CLOCK_TOLERANCE)).find(is_behind))
    }
}
