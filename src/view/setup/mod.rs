//! The words for how the set-ups of two sessions differ.

mod layout;
pub mod tool;

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

pub use layout::{LETTERS, Row, lay_out};

use super::sources::plain_name;
use super::{Tone, Words};
use crate::analysis::setup::{Category, Comparison, Component, Difference, Group, Hunk, Profile, State};
use crate::session::{ItemId, Origin, mcp_server};
use crate::text::brief::{counted, excerpt};
use crate::text::diff::words_within;
use layout::TONES;

/// How much is shown unless all is asked for: rows of a changed context file, of another changed text, of a text that
/// only one side has, components of one category, names in a list, and bytes of a line.
const FILE_ROWS: usize = 20;
const CHANGED_ROWS: usize = 6;
const LONE_ROWS: usize = 3;
const MAX_COMPONENTS: usize = 10;
const MAX_NAMES: usize = 12;
const LINE_BYTES: usize = 200;
/// More components than this, of which one log cannot tell, are only counted.
const MAX_UNVERIFIED_NAMES: usize = 5;
/// Two texts are unrelated if each has this many lines of its own for each that they share.
const REWRITE_RATIO: usize = 4;
const TITLE_CHARS: usize = 40;
const WORD_DIFF_TIMEOUT: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Brief,
    Full,
}

impl Detail {
    fn limit(self, brief: usize) -> usize {
        if self == Self::Full { usize::MAX } else { brief }
    }
}

/// The `category` field of the output, and a heading.
pub fn category_names(category: Category) -> (&'static str, &'static str) {
    match category {
        Category::ContextFile => ("context-file", "Context files"),
        Category::Hook => ("hook", "Hooks"),
        Category::Server => ("server", "MCP servers"),
        Category::Skill => ("skill", "Skills"),
        Category::Injection => ("injection", "Injections"),
        Category::Tool => ("tool", "Tools"),
        Category::SystemPrompt => ("system-prompt", "System prompt"),
    }
}

pub fn state(state: &State) -> String {
    match state {
        State::Offered => "offered".into(),
        State::Deferred => "deferred".into(),
        State::Withdrawn => "offered, then removed".into(),
        State::Up => "connected".into(),
        State::Down(outage) => outage.phrase(),
        State::Failing => "failed at every run".into(),
        State::Delivered => "its output reached the model".into(),
        State::Undelivered => "its output never reached the model".into(),
    }
}

/// The two sessions, a count for each category, and then what differs.
pub fn rows(comparison: &Comparison, groups: &[Group], detail: Detail) -> Vec<Row> {
    let mut rows = sessions(comparison);
    rows.push(Row::blank());
    for group in groups {
        let lead = Words::new(Tone::Strong, format!("{:15}", category_names(group.category).1));
        rows.push(Row::Text { lead, text: counts(group) });
    }
    rows.push(Row::blank());
    if groups.iter().all(|group| group.differences.is_empty()) {
        rows.extend([Row::text(Words::new(Tone::Plain, "No difference in what both logs record.")), Row::blank()]);
    } else {
        rows.push(Row::SideHeadings);
    }
    for group in groups.iter().filter(|group| !group.differences.is_empty()) {
        describe(comparison, group, detail, &mut rows);
        rows.push(Row::blank());
    }
    let notes = unknowns(groups).into_iter().chain(damage(comparison));
    let ignored = "Dates, ids, the working folder and git's state are not compared.".to_owned();
    rows.extend(notes.chain([ignored]).map(|note| Row::text(Words::new(Tone::Muted, note))));
    rows
}

fn sessions(comparison: &Comparison) -> Vec<Row> {
    let line = |side: usize| {
        let Profile { session, thread, .. } = comparison.sides[side].profile;
        let about = &session.about;
        let harness = format!("{} {}", about.harness, about.version.as_deref().unwrap_or_default());
        let model = session[thread].requests().first().map(|request| &session[request.model]);
        let file = session.store.name(Default::default());
        let title = about.title.as_deref().map(|title| excerpt(title, TITLE_CHARS));
        let facts = [about.cwd.as_deref(), Some(harness.trim_end()), model, title.as_deref(), Some(file)];
        let facts = facts.into_iter().flatten().map(|fact| Words::new(Tone::Plain, fact));
        Row::Line(Words::new(TONES[side], format!("{}  ", LETTERS[side])).then(Words::join(facts, " · ")))
    };
    vec![line(0), line(1)]
}

/// "1 changed, 2 only in A, 14 the same"
fn counts(group: &Group) -> Words {
    let having = |wanted: [bool; 2]| {
        group.differences.iter().filter(|it| it.sides.each_ref().map(Option::is_some) == wanted).count()
    };
    let counts = [
        (having([true, true]), "changed", Tone::Warning),
        (having([true, false]), "only in A", TONES[0]),
        (having([false, true]), "only in B", TONES[1]),
        (group.same, "the same", Tone::Muted),
    ];
    let counts = counts.into_iter().filter(|&(count, ..)| count > 0);
    let mut parts: Vec<Words> =
        counts.map(|(count, words, tone)| Words::new(tone, format!("{count} {words}"))).collect();
    if group.category == Category::SystemPrompt && !parts.is_empty() {
        parts = vec![if group.same > 0 {
            Words::new(Tone::Muted, "the same")
        } else {
            Words::new(Tone::Warning, "changed")
        }];
    }
    if let Some(who) = who(group.is_unknown) {
        let others = if parts.is_empty() { "" } else { "others " };
        parts.push(Words::new(Tone::Plain, format!("{others}not known for {who}")));
    }
    if parts.is_empty() { Words::new(Tone::Muted, "none logged") } else { Words::join(parts, ", ") }
}

fn who(sides: [bool; 2]) -> Option<&'static str> {
    match sides {
        [true, true] => Some("A and B"),
        [true, false] => Some("A"),
        [false, true] => Some("B"),
        [false, false] => None,
    }
}

/// What could not be compared, one sentence each.
pub fn unknowns(groups: &[Group]) -> Vec<String> {
    let mut notes = Vec::new();
    for sides in [[true, false], [false, true], [true, true]] {
        let lacking = groups.iter().filter(|group| group.is_unknown == sides).map(|group| {
            let title = noun(group.category);
            let side = usize::from(sides[0]);
            match &group.unverified[side][..] {
                _ if sides == [true, true] || group.category == Category::SystemPrompt => title,
                [] => title,
                some if some.len() <= MAX_UNVERIFIED_NAMES => {
                    let names: Vec<String> = some.iter().map(name).collect();
                    format!("{title} ({} has {})", LETTERS[side], names.join(", "))
                }
                many => format!("{title} ({} has {})", LETTERS[side], many.len()),
            }
        });
        let lacking: Vec<String> = lacking.collect();
        if let Some(who) = who(sides).filter(|_| !lacking.is_empty()) {
            notes.push(format!("Not known for {who}, since a log may not record them: {}.", lacking.join(", ")));
        }
    }
    if !notes.is_empty() {
        notes.push("`sightline record` captures what a log leaves out.".into());
    }

    if groups.iter().any(|group| group.category == Category::Hook && group.differences.iter().any(Difference::is_lone))
    {
        notes.push("A hook that never fired, or that printed nothing, may leave no record.".into());
    }
    notes
}

fn noun(category: Category) -> String {
    category_names(category).1.to_lowercase().replace("mcp", "MCP")
}

/// What could not be read of each log.
pub fn damage(comparison: &Comparison) -> Vec<String> {
    let sides = comparison.sides.iter().zip(LETTERS);
    sides.filter_map(|(side, letter)| Some(format!("{letter}: {}", side.profile.session.unknown_caveat()?))).collect()
}

fn name(component: &Component) -> String {
    match component.category {
        Category::Hook => plain_name(Origin::Hook, &component.name, None),
        Category::Injection if component.origin == Origin::Harness && component.name == "harness" => {
            "unnamed text".into()
        }
        Category::Injection => plain_name(component.origin, &component.name, None),
        _ => component.name.clone(),
    }
}

fn place(profile: &Profile, id: ItemId) -> String {
    profile.session.place(id, ItemId::at(0))
}

fn describe(comparison: &Comparison, group: &Group, detail: Detail, rows: &mut Vec<Row>) {
    rows.push(Row::Line(Words::new(Tone::Strong, category_names(group.category).1)));
    let [a, b] = comparison.sides.each_ref().map(|side| side.profile.session.about.harness);
    let is_listed = |it: &&Difference| {
        let is_lone = it.is_lone();
        // Two harnesses' own tools share no more than their names.
        let is_namesake =
            a != b && detail == Detail::Brief && it.sides.iter().flatten().all(|tool| tool.server().is_none());
        match group.category {
            Category::Tool => it.hunks.is_empty() || is_lone || is_namesake,
            Category::Skill => is_lone && detail == Detail::Brief && group.differences.len() > MAX_COMPONENTS / 2,
            _ => false,
        }
    };
    let (listed, others): (Vec<_>, Vec<_>) = group.differences.iter().partition(is_listed);
    if !listed.is_empty() {
        rows.push(Row::Sides([0, 1].map(|side| name_lists(&listed, side, detail))));
    }
    for difference in others.iter().take(detail.limit(MAX_COMPONENTS)) {
        rows.push(Row::indented(heading(comparison, difference)));
        rows.push(Row::Sides(states(difference)));
        let is_lone = difference.is_lone();
        let most = match group.category {
            Category::ContextFile if !is_lone && !is_rewritten(difference) => FILE_ROWS,
            Category::ContextFile => CHANGED_ROWS,
            _ if is_lone || is_rewritten(difference) => LONE_ROWS,
            _ => CHANGED_ROWS,
        };
        changed_lines(&difference.hunks, detail.limit(most), detail, rows);
    }
    let rest: Vec<&Difference> = others.into_iter().skip(detail.limit(MAX_COMPONENTS)).collect();
    let names: Vec<String> = rest.iter().filter_map(|it| it.sides.iter().flatten().next().map(name)).collect();
    if !names.is_empty() {
        rows.push(Row::indented(Words::new(Tone::Muted, format!("… and {}", listing(&names, detail)))));
    }
}

/// The two states, if they differ. That something works goes without saying where only one side has it.
fn states(difference: &Difference) -> [Vec<Words>; 2] {
    let states = difference.sides.each_ref().map(|side| side.as_ref().and_then(|it| it.state.as_ref()));
    let is_news = |it: &&State| match states {
        [Some(a), Some(b)] => a != b,
        _ => matches!(it, State::Down(_) | State::Failing | State::Undelivered),
    };
    states.map(|it| {
        it.filter(is_news).map(|it| Words::new(Tone::Warning, format!("({})", state(it)))).into_iter().collect()
    })
}

/// Whether the two have so little in common that their first lines are all that is worth showing.
fn is_rewritten(difference: &Difference) -> bool {
    let count = |side: usize| difference.hunks.iter().map(|hunk| hunk[side].len()).sum::<usize>();
    count(0).min(count(1)) > CHANGED_ROWS.max(difference.same_lines * REWRITE_RATIO)
}

/// "CLAUDE.md  changed · A line 4, B line 5"
fn heading(comparison: &Comparison, difference: &Difference) -> Words {
    let present = || difference.sides.iter().enumerate().filter_map(|(side, it)| Some((side, it.as_ref()?)));
    let mut names: Vec<String> = present().map(|(_, it)| name(it)).collect();
    names.dedup();
    let places = present().map(|(side, it)| {
        let profile = &comparison.sides[side].profile;
        let late = Some(profile.arrival(it.item)).filter(|&request| request > 1);
        let late = late.map(|request| format!(" (request {request})")).unwrap_or_default();
        format!("{} {}{late}", LETTERS[side], place(profile, it.item))
    });
    let places = places.collect::<Vec<_>>().join(", ");
    let summary = match &difference.sides {
        [Some(_), Some(_)] if is_rewritten(difference) => {
            format!("another text, {} in common · {places}", counted(difference.same_lines, "line"))
        }
        [Some(_), Some(_)] => format!("changed · {places}"),
        _ => format!("only in {}", places.replacen(' ', " · ", 1)),
    };
    Words::new(Tone::Name, names.join(" ↔ ")).with(Tone::Muted, format!("  {summary}"))
}

/// One side's names, in one line for each state and server.
fn name_lists(differences: &[&Difference], side: usize, detail: Detail) -> Vec<Words> {
    let mut lists: BTreeMap<(String, Option<&str>), Vec<String>> = BTreeMap::new();
    for difference in differences {
        let Some(component) = &difference.sides[side] else { continue };
        let state = component.state.as_ref().map(state);
        let label = match (&difference.sides[1 - side], state) {
            (Some(_), _) if !difference.hunks.is_empty() => "defined differently".to_owned(),
            (Some(_), state) => state.unwrap_or_default(),
            (None, Some(state)) if component.state != Some(State::Offered) => {
                format!("only in {}, {state}", LETTERS[side])
            }
            (None, _) => format!("only in {}", LETTERS[side]),
        };
        lists.entry((label, mcp_server(&component.name))).or_default().push(component.name.clone());
    }
    let line = |((label, server), mut names): ((String, Option<&str>), Vec<String>)| {
        if let Some(prefix) = server.filter(|_| names.len() > 1).map(|server| format!("mcp__{server}__")) {
            names.iter_mut().skip(1).for_each(|name| *name = name.replacen(&prefix, "…", 1));
        }
        Words::new(Tone::Muted, format!("{label}: ")).with(Tone::Name, listing(&names, detail))
    };
    lists.into_iter().map(line).collect()
}

fn listing(names: &[String], detail: Detail) -> String {
    let shown = names.len().min(detail.limit(MAX_NAMES));
    let more = if shown < names.len() { format!(" and {} more", names.len() - shown) } else { String::new() };
    names[..shown].join(", ") + &more
}

/// Up to `most` rows of lines, and a count of the rest.
fn changed_lines(hunks: &[Hunk], mut most: usize, detail: Detail, rows: &mut Vec<Row>) {
    let mut omitted = [0, 0];
    for hunk in hunks {
        let height = hunk[0].len().max(hunk[1].len()).min(most);
        most -= height;
        let mut sides = [Vec::new(), Vec::new()];
        for at in 0..height {
            let pair = hunk.each_ref().map(|lines| lines.get(at).map(String::as_str));
            let marks = changed_words(pair);
            for (side, line) in pair.iter().enumerate() {
                sides[side].extend(line.map(|line| marked(line, &marks[side], TONES[side], detail.limit(LINE_BYTES))));
            }
        }
        (0..2).for_each(|side| omitted[side] += hunk[side].len() - sides[side].len());
        rows.push(Row::Sides(sides));
    }
    let more =
        |count: usize| (count > 0).then(|| Words::new(Tone::Muted, format!("… {}", counted(count, "more line"))));
    rows.push(Row::Sides(omitted.map(|count| more(count).into_iter().collect())));
}

/// The words to mark in two versions of a line. Unrelated lines get no marks.
fn changed_words(pair: [Option<&str>; 2]) -> [Vec<Range<usize>>; 2] {
    let [Some(a), Some(b)] = pair else { return Default::default() };
    let marks = words_within(a, b, WORD_DIFF_TIMEOUT);
    let kept = a.len() - marks[0].iter().map(Range::len).sum::<usize>();
    if kept * 2 >= a.len().min(b.len()) { marks } else { Default::default() }
}

/// About `most` bytes of a line, with the first mark among them.
fn marked(line: &str, marks: &[Range<usize>], tone: Tone, most: usize) -> Words {
    let first = marks.first().map_or(0..0, Range::clone);
    let is_in_reach = line.len() <= most || first.start < most / 2;
    let start = if is_in_reach { 0 } else { line.ceil_char_boundary((first.start - most / 3).min(line.len() - most)) };
    let start =
        line[start..first.start.max(start)].find(' ').filter(|_| start > 0).map_or(start, |space| start + space + 1);
    let end = line.floor_char_boundary(start.saturating_add(most));
    let mut words = Words::new(Tone::Muted, if start > 0 { "…" } else { "" });
    let mut at = start;
    for mark in marks.iter().map(|mark| mark.start.clamp(start, end)..mark.end.clamp(start, end)) {
        words = words.with(Tone::Plain, &line[at..mark.start]).with(tone, &line[mark.clone()]);
        at = mark.end;
    }
    words.with(Tone::Plain, &line[at..end]).with(Tone::Muted, if end < line.len() { "…" } else { "" })
}
