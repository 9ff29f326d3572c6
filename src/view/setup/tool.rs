//! The words for one tool in two sessions.

use super::layout::{LETTERS, Row, TONES, lay_out};
use super::{Detail, LINE_BYTES, LONE_ROWS, changed_lines, damage, listing, marked, place, sessions, state, who};
use crate::analysis::setup::mentions::{Mention, Place, Rank};
use crate::analysis::setup::tool::{Facts, Inquiry, Instructions, NoTool, Offer};
use crate::analysis::setup::{Comparison, Profile, Side, State};
use crate::session::{Kind, Origin};
use crate::text::brief::{counted, excerpt};
use crate::view::diff::part_name;
use crate::view::sources::label;
use crate::view::{Tone, Words, tools};

/// The screen that the answer should fit, less a line for the shell's prompt.
const SCREEN_COLUMNS: usize = 80;
const SCREEN_ROWS: usize = 23;
/// So many lines that a user wrote and only one side has are shown, even if they overflow that screen.
const MIN_USER_LINES: usize = 12;
const MAX_CALLS: usize = 3;
/// Of a line that is not what sets the two apart.
const SHORT_LINE_BYTES: usize = 120;

pub fn refusal(wanted: &str, cause: &NoTool) -> String {
    let wanted = excerpt(wanted, 80);
    let list = |names: &[String]| listing(names, Detail::Brief);
    match cause {
        NoTool::Unknown(names) if names.is_empty() => format!("neither log has a tool \"{wanted}\", or mentions it"),
        NoTool::Unknown(names) => format!("neither log has a tool \"{wanted}\"; the nearest: {}", list(names)),
        NoTool::Ambiguous(names) => format!("\"{wanted}\" fits more than one tool: {}", list(names)),
        NoTool::Server(names) => format!("\"{wanted}\" is a server; name one of its tools: {}", list(names)),
    }
}

/// The `offer` field of the output.
pub fn offer_word(offer: Offer) -> Option<&'static str> {
    match offer {
        Offer::Offered => Some("offered"),
        Offer::Deferred | Offer::ServerListed => Some("deferred"),
        Offer::Never => Some("never"),
        Offer::NotDeferred | Offer::Unknown => None,
    }
}

/// `expander` is the flag or key that shows what does not fit.
pub fn rows(comparison: &Comparison, inquiry: &Inquiry, detail: Detail, expander: &str) -> Vec<Row> {
    let mut rows = sessions(comparison);
    let of_server = inquiry.server.as_ref().map(|server| format!(", of the MCP server {server}"));
    rows.push(Row::text(Words::new(Tone::Strong, &inquiry.name).with(Tone::Muted, of_server.unwrap_or_default())));
    rows.push(Row::FactHeadings);
    let both =
        |cell: fn(&Side, &Facts) -> Words| [0, 1].map(|side| cell(&comparison.sides[side], &inquiry.facts[side]));
    rows.push(Row::Fact("Offered", both(offer)));
    if inquiry.server.is_some() {
        rows.push(Row::Fact("Server", both(server)));
        rows.push(Row::Fact("Instructions", both(instructions)));
    }
    rows.push(Row::Fact("Calls", both(calls)));
    for (title, difference) in
        [("Its definition differs", &inquiry.definition), ("Its server's instructions differ", &inquiry.instructions)]
    {
        if let Some(difference) = difference {
            rows.push(Row::Line(Words::new(Tone::Strong, title)));
            changed_lines(&difference.hunks, detail.limit(LONE_ROWS), detail, &mut rows);
        }
    }
    rows.push(Row::blank());
    let notes: Vec<Row> = limits(comparison).into_iter().map(|note| Row::text(Words::new(Tone::Muted, note))).collect();
    let room = detail.limit(SCREEN_ROWS).saturating_sub(height(&rows) + height(&notes));
    rows.extend(mentions(comparison, inquiry, room, detail, expander));
    rows.extend(notes);
    rows
}

fn height(rows: &[Row]) -> usize {
    lay_out(rows, Some(SCREEN_COLUMNS)).len().max(lay_out(rows, None).len())
}

fn offer(side: &Side, facts: &Facts) -> Words {
    let when = facts.used.map(|tool| tools::offer(tool, Some(true)));
    let was_loaded = facts.used.is_some_and(|tool| !tool.offered.is_empty() || tool.called > 0);
    let words = match (facts.offer, when) {
        (Offer::Offered, Some(when)) if when != "yes" => Words::new(Tone::Plain, format!("yes, in {when}")),
        (Offer::Offered, _) => Words::new(Tone::Plain, "yes"),
        (Offer::Deferred, _) if was_loaded => Words::new(Tone::Plain, "deferred, then loaded"),
        (Offer::Deferred, _) => Words::new(Tone::Warning, "deferred, and never loaded"),
        (Offer::ServerListed, _) => Words::new(Tone::Warning, "deferred: only its server is listed"),
        (Offer::NotDeferred, _) => Words::new(Tone::Warning, "not among the deferred tools; else not known"),
        (Offer::Never, _) => Words::new(Tone::Warning, "no, never offered"),
        (Offer::Unknown, _) => Words::new(Tone::Muted, "not known"),
    };
    match facts.used.map(tools::control).filter(|(how, _)| !how.is_empty() && facts.offer != Offer::Never) {
        Some((how, item)) => {
            let at = item.map(|id| format!(" ({})", place(&side.profile, id))).unwrap_or_default();
            words.with(Tone::Warning, format!("; held back {how}{at}"))
        }
        None => words,
    }
}

fn server(side: &Side, facts: &Facts) -> Words {
    match facts.server.and_then(|server| server.state.as_ref()) {
        Some(down @ State::Down(outage)) => {
            Words::new(Tone::Warning, state(down)).with(Tone::Muted, format!(", {}", place(&side.profile, outage.item)))
        }
        Some(up) => Words::new(Tone::Plain, state(up)),
        None if matches!(facts.offer, Offer::Never | Offer::NotDeferred) => Words::new(Tone::Warning, "no sign of it"),
        None => Words::new(Tone::Muted, "not known"),
    }
}

fn instructions(side: &Side, facts: &Facts) -> Words {
    match facts.instructions {
        Instructions::Arrived(id) => {
            let at = format!("arrived in request {}, {}", side.profile.arrival(id), place(&side.profile, id));
            Words::new(Tone::Plain, at)
        }
        Instructions::Absent => Words::new(Tone::Plain, "none arrived"),
        Instructions::Unknown => Words::new(Tone::Muted, "not known"),
    }
}

fn calls(side: &Side, facts: &Facts) -> Words {
    let outcomes = facts.used.map_or([0; 3], |tool| [tool.failed, tool.blocked, tool.refused]);
    let outcomes =
        outcomes.into_iter().zip(["failed", "blocked", "refused"]).chain([(facts.other_calls, "by other agents")]);
    let outcomes: String =
        outcomes.filter(|&(count, _)| count > 0).map(|(count, how)| format!(", {count} {how}")).collect();
    if facts.calls.is_empty() {
        let requests = counted(side.profile.session[side.profile.thread].requests().len(), "request");
        return Words::new(Tone::Warning, format!("none in {requests}{outcomes}"));
    }
    let places = facts.calls.iter().take(MAX_CALLS).map(|&id| place(&side.profile, id));
    let more = (facts.calls.len() > MAX_CALLS).then(|| "…".to_owned());
    let places = places.chain(more).collect::<Vec<_>>().join(", ").replace(", line ", ", ");
    Words::new(Tone::Plain, counted(facts.calls.len(), "call") + &outcomes).with(Tone::Muted, format!(": {places}"))
}

/// As many as fit in `room` lines, the most telling first.
fn mentions(comparison: &Comparison, inquiry: &Inquiry, mut room: usize, detail: Detail, expander: &str) -> Vec<Row> {
    let subject = if inquiry.server.is_some() { "it or its server" } else { "it" };
    if inquiry.mentions.is_empty() {
        return vec![Row::text(Words::new(
            Tone::Plain,
            format!("Nothing else in either log's context mentions {subject}."),
        ))];
    }
    let count = |side: usize| inquiry.mentions.iter().filter(|mention| mention.places[side].is_some()).count();
    let title = Words::new(Tone::Strong, format!("Lines that mention {subject}"));
    let mut rows = vec![Row::Line(title.with(Tone::Muted, format!(": {} in A, {} in B", count(0), count(1))))];
    for (at, mention) in inquiry.mentions.iter().enumerate() {
        let entry = entry(comparison, mention, detail);
        let left = inquiry.mentions.len() - at;
        let kept_free = 1 + usize::from(left > 1);
        let is_telling = mention.rank == Rank::OneSide && !mention.is_stock() && at < MIN_USER_LINES;
        if height(&entry) + kept_free > room && at > 0 && !is_telling {
            rows.push(Row::indented(Words::new(Tone::Muted, format!("… {left} more, which {expander} shows"))));
            break;
        }
        room = room.saturating_sub(height(&entry));
        rows.extend(entry);
    }
    rows
}

/// Who has the line, where, and the line.
fn entry(comparison: &Comparison, mention: &Mention, detail: Detail) -> Vec<Row> {
    let side = usize::from(mention.places[0].is_none());
    let Some(first) = &mention.places[side] else { return Vec::new() };
    let profile = &comparison.sides[side].profile;
    let mut at = place(profile, first.item);
    if let [Some(_), Some(second)] = &mention.places {
        at = format!("A {at}, B {}", place(&comparison.sides[1].profile, second.item));
    }
    let lead = match mention.rank {
        Rank::Both => Words::new(Tone::Muted, "both    "),
        Rank::OneSide => Words::new(TONES[side], format!("only {}  ", LETTERS[side])),
        Rank::Unverified | Rank::Conversation => Words::new(Tone::Plain, format!("in {}    ", LETTERS[side])),
    };
    let doubt = if mention.rank == Rank::Unverified {
        format!(" (not known for {})", LETTERS[1 - side])
    } else {
        String::new()
    };
    let most = detail.limit(if mention.rank <= Rank::Unverified { LINE_BYTES } else { SHORT_LINE_BYTES });
    let text = marked(&first.text, std::slice::from_ref(&first.found), Tone::Strong, most);
    let text = Words::new(Tone::Name, source(profile, first)).with(Tone::Muted, format!(", {at}{doubt}: ")).then(text);
    vec![Row::Text { lead, text }]
}

/// Who put a line into the context.
pub fn source(profile: &Profile, place: &Place) -> String {
    let session = profile.session;
    let source = session.source(place.item);
    match &place.file {
        Some(file) => file.clone(),
        None if session[place.item].kind == Kind::Injection && source.origin != Origin::Harness => {
            label(session, source)
        }
        None => part_name(session, place.item),
    }
}

/// What the logs cannot tell, one sentence each.
pub fn limits(comparison: &Comparison) -> Vec<String> {
    let lacking = |has: fn(&Side) -> bool| who(comparison.sides.each_ref().map(|side| !has(side)));
    let prompt = lacking(|side| side.coverage.has_prompt);
    let list = lacking(|side| side.coverage.lists_tools);
    let gaps = match (prompt, list) {
        (Some(who), _) if prompt == list => vec![format!("the system prompt and the tool list of {who}")],
        _ => {
            [prompt.map(|who| format!("the system prompt of {who}")), list.map(|who| format!("the tool list of {who}"))]
                .into_iter()
                .flatten()
                .collect()
        }
    };
    let gaps = (!gaps.is_empty()).then(|| format!("Not known, since not logged: {}.", gaps.join("; ")));
    let motive = "A log cannot tell why a model chose as it did, only what it was given.".to_owned();
    gaps.into_iter().chain(damage(comparison)).chain([motive]).collect()
}
