//! The report as Markdown, short enough for an issue.
//!
//! Text from the log stands only in code spans. Escapes would not do: trackers make links and mentions of plain text.

use super::findings::{Family, subjects};
use super::summary::{TOOL_COLUMNS, ToolRow, basis};
use super::{MAX_PLACES, Postmortem};
use crate::analysis::growth::growth;
use crate::rules::Finding;
use crate::session::{ItemId, ThreadId};
use crate::text::brief::{counted, thousands};
use crate::view::item;
use crate::view::summary::check_mark;

const MAX_OF_A_RULE: usize = 3;
const MAX_TURNS: usize = 10;
const MAX_TOOLS: usize = 12;
const MESSAGE: usize = 400;

pub fn render(report: &Postmortem) -> String {
    let thread = report.threads().next().unwrap_or_default();
    let mut blocks = verdict(report, thread);
    if !report.families.is_empty() {
        blocks.push("### Findings".into());
        blocks.extend(report.families.iter().flat_map(|family| findings(report, family)));
    }
    blocks.extend(endings(report, thread));
    blocks.extend(tools(report, thread));
    blocks.extend(["### What this rests on".into(), list(report.caveats().iter().map(|caveat| prose(caveat)))]);
    blocks.extend(["### Pipeline audit".into(), audit(report)]);
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn verdict(report: &Postmortem, thread: ThreadId) -> Vec<String> {
    let verdict = report.verdict();
    let counts: Vec<String> = report.counts().map(|(_, count)| count).collect();
    let counts = if counts.is_empty() { String::new() } else { format!("**{}.** ", counts.join(", ")) };
    let facts = report.facts().into_iter().map(|(label, value)| format!("{label}: {}", code(&value)));
    vec![
        format!("## {}", verdict.headline),
        format!("{counts}{}", verdict.reason).trim().into(),
        format!(
            "A post-mortem of {}, by sightline {}.",
            code(&report.name(report.session.title())),
            env!("CARGO_PKG_VERSION")
        ),
        list(facts.chain(context(report, thread))),
    ]
}

fn context(report: &Postmortem, thread: ThreadId) -> Option<String> {
    let sizes = growth(report.session, thread);
    let mut counted = sizes.iter().filter(|size| size.reported > 0);
    let first = counted.next()?;
    let peak = counted.max_by_key(|size| size.reported)?;
    let [from, to] = [first, peak].map(|size| thousands(size.reported));
    (peak.reported > first.reported).then(|| {
        format!("Context: {from} tokens in request {}, at most {to} in request {}", first.request, peak.request)
    })
}

fn findings(report: &Postmortem, family: &Family) -> Vec<String> {
    let (causes, untold) = family.first(MAX_OF_A_RULE);
    let more = (untold > 0).then(|| format!("Left out: {untold} more. `sightline check` lists all."));
    vec![
        format!("**{} {}**: {}", family.level.word(), family.rule.name, prose(family.rule.summary)),
        list(causes.iter().map(|cause| finding(report, cause)).chain(more)),
    ]
}

fn finding(report: &Postmortem, finding: &Finding) -> String {
    let cause = finding.cause.map(|cause| format!(", cause: **{}**", cause.word())).unwrap_or_default();
    let message = code(&report.clean(&finding.message, MESSAGE));
    let source = code(&report.count_and_source(finding));
    let lines = places(report, &subjects(finding));
    let mut text = format!("{source}, {lines} ({}{cause}): {message}", basis(finding.evidence));
    for (number, step) in (1..).zip(&finding.chain) {
        let place = places(report, &[step.item]);
        let said = code(&report.clean(&step.text, MESSAGE));
        text.push_str(&format!("\n  {number}. **{}**, {place}: {said}", step.label));
    }
    text
}

/// The last turns that ran a check.
fn endings(report: &Postmortem, thread: ThreadId) -> Vec<String> {
    let session = report.session;
    let turns: Vec<_> = report.endings.iter().filter(|&(&last, _)| session[last].thread == thread).collect();
    if turns.is_empty() {
        return Vec::new();
    }
    let left_out = turns.len().saturating_sub(MAX_TURNS);
    let told = turns[left_out..].iter().map(|&(&last, checks)| {
        let mut text = format!("The turn from {}", places(report, &session[thread].turn(last)[..1]));
        for check in checks {
            text.push_str(&format!("\n  - {} {}", check_mark(check.result), code(&report.clean(&check.text, MESSAGE))));
        }
        text
    });
    let more = (left_out > 0)
        .then(|| format!("Left out: {}. `sightline summary` lists all.", counted(left_out, "earlier turn")));
    vec!["### How the turns ended".into(), list(told), more.unwrap_or_default()]
}

fn tools(report: &Postmortem, thread: ThreadId) -> Vec<String> {
    let (rows, _) = report.tools(thread);
    if rows.is_empty() {
        return Vec::new();
    }
    let line = |tool: &ToolRow| {
        let [called, failed, blocked] = tool.counts;
        // A bar ends a cell even in a code span.
        let name = code(&tool.name.replace('|', "¦"));
        format!("\n| {name} | {} | {called} | {failed} | {blocked} | {} |", tool.offered, tool.control)
    };
    let lines: String = rows.iter().take(MAX_TOOLS).map(line).collect();
    let more = (rows.len() > MAX_TOOLS).then(|| format!("Left out: {}.", counted(rows.len() - MAX_TOOLS, "more tool")));
    let table = format!("| {} |\n|---|---|--:|--:|--:|---|{lines}", TOOL_COLUMNS.join(" | "));
    vec!["### Tools".into(), table, more.unwrap_or_default()]
}

fn audit(report: &Postmortem) -> String {
    list(report.audit.iter().map(|point| {
        let evidence =
            if point.items.is_empty() { String::new() } else { format!(" See {}.", places(report, &point.items)) };
        format!("{} **{}.** {}{evidence}", point.question, point.answer, point.reason)
    }))
}

fn places(report: &Postmortem, items: &[ItemId]) -> String {
    let place = |&id: &ItemId| match report.other_file(id) {
        Some(file) => format!("{} of {}", item::line(report.session, id), code(&file)),
        None => item::line(report.session, id),
    };
    let listed = items.iter().take(MAX_PLACES).map(place).collect::<Vec<_>>().join(", ");
    if items.len() > MAX_PLACES { format!("{listed} and {} more", items.len() - MAX_PLACES) } else { listed }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
}

/// Our own sentences can name a tag, which a tracker would drop.
fn prose(text: &str) -> String {
    if text.contains('`') { text.to_owned() } else { text.replace('<', "\\<") }
}

/// A code span around one line, with more backticks than any run inside.
fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest + 1);
    let space = if longest > 0 || text.is_empty() { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use pulldown_cmark::{Event, Options, Parser};

    use super::code;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn no_text_gets_out_of_its_code_span(text in r"[`\\<>*|!\[\]()a]([`\\<>*|!\[\]()a ]{0,12}[`\\<a])?") {
            let line = format!("said {} so", code(&text));
            let events: Vec<Event> = Parser::new_ext(&line, Options::all()).collect();
            prop_assert_eq!(&events[1..4], [Event::Text("said ".into()), Event::Code(text.into()), Event::Text(" so".into())]);
        }
    }
}
