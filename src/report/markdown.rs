//! The report as Markdown, short enough for an issue.
//!
//! Text from the log stands only in code spans. Escapes would not do: trackers make links and mentions of plain text.

use super::findings::{Family, subjects};
use super::summary::{TOOL_COLUMNS, ToolRow, basis};
use super::{MAX_PLACES, Postmortem};
use crate::analysis::compactions::Compaction;
use crate::rules::Finding;
use crate::session::{ItemId, ThreadId};
use crate::text::brief::counted;
use crate::view::diff::compaction_figures;
use crate::view::overview::{Detail, Link, Section, Topic};
use crate::view::summary::check_mark;
use crate::view::{Words, item, sources};

const MAX_OF_A_RULE: usize = 3;
/// Of each list of the overview.
const MAX_LINES: usize = 10;
const CHART_WIDTH: usize = 60;
const MAX_TOOLS: usize = 12;
const MAX_MESSAGE: usize = 400;

pub fn render(report: &Postmortem) -> String {
    let thread = report.threads().next().unwrap_or_default();
    let mut blocks = verdict(report);
    blocks.extend(overview(report));
    if !report.families.is_empty() {
        blocks.push("### Findings".into());
        blocks.extend(report.families.iter().flat_map(|family| findings(report, family)));
    }
    blocks.extend(details(report, Topic::Failures));
    blocks.extend(source_table(report));
    for topic in [Topic::Hooks, Topic::Compactions, Topic::LastReply, Topic::Turns] {
        blocks.extend(details(report, topic));
    }
    blocks.extend(tools(report, thread));
    blocks.extend(["### What this rests on".into(), list(report.caveats().iter().map(|caveat| prose(caveat)))]);
    blocks.extend(["### Pipeline audit".into(), audit(report)]);
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn verdict(report: &Postmortem) -> Vec<String> {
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
        list(facts),
    ]
}

fn overview(report: &Postmortem) -> Vec<String> {
    let line = |section: &Section| {
        let quotes_log =
            matches!(section.topic, Topic::LastReply | Topic::Sources | Topic::Hidden) && section.count > 0;
        let headline = if quotes_log { quoted(report, &section.headline) } else { section.headline.to_string() };
        let more = match section.topic {
            Topic::Context => {
                report.digest.overview.chart.rows(CHART_WIDTH, 1).first().map(|row| code(&row.to_string()))
            }
            Topic::LastReply => section.details.first().map(|verdict| verdict.words.to_string()),
            _ => None,
        };
        let more = more.map(|more| format!("\n  - {more}")).unwrap_or_default();
        format!("**{}**: {headline}{more}", section.topic.title())
    };
    vec!["### Overview".into(), report.totals(), list(report.digest.sections.iter().map(line))]
}

fn quoted(report: &Postmortem, words: &Words) -> String {
    code(&report.clean(&words.to_string(), MAX_MESSAGE))
}

/// The list of a topic. The first detail of the last reply is its verdict, which the overview has.
fn details(report: &Postmortem, topic: Topic) -> Vec<String> {
    let Some(section) = report.digest.section(topic) else { return Vec::new() };
    let best = section.best(MAX_LINES);
    let lines = match topic {
        Topic::Compactions => compactions(report),
        Topic::LastReply => best.iter().skip(1).map(|it| detail(report, topic, it)).collect(),
        _ => best.iter().map(|it| detail(report, topic, it)).collect(),
    };
    if lines.is_empty() {
        return Vec::new();
    }
    vec![format!("### {}", topic.title()), list(lines.into_iter()), left_out(section.count - best.len())]
}

/// A turn has its line, and the last result of each of its checks.
fn detail(report: &Postmortem, topic: Topic, detail: &Detail) -> String {
    let session = report.session;
    let mut text = quoted(report, &detail.words);
    if !detail.aside.is_empty() {
        text.push_str(&format!(" {}", quoted(report, &detail.aside)));
    }
    if let (Topic::Turns, Link::Item(prompt)) = (topic, detail.link) {
        text.push_str(&format!(", from {}", places(report, &[prompt])));
        let last = session[session[prompt].thread].turn(prompt).last();
        for check in last.and_then(|last| report.endings.get(last)).into_iter().flatten() {
            text.push_str(&format!(
                "\n  - {} {}",
                check_mark(check.result),
                code(&report.clean(&check.text, MAX_MESSAGE))
            ));
        }
    }
    text
}

fn compactions(report: &Postmortem) -> Vec<String> {
    let all = &report.digest.overview.compactions;
    let line = |compaction: &Compaction| {
        let gone = report.digest.gone.get(&compaction.request).into_iter().flatten();
        let gone: Vec<&str> = gone.map(|list| list.heading.as_str()).collect();
        let gone = if gone.is_empty() { String::new() } else { format!(" Gone: {}.", gone.join(", ")) };
        format!("Compacted {}.{gone}", compaction_figures(compaction))
    };
    all[all.len().saturating_sub(MAX_LINES)..].iter().map(line).collect()
}

fn source_table(report: &Postmortem) -> Vec<String> {
    let all = &report.digest.overview.sources;
    if all.request == 0 || all.list.is_empty() {
        return Vec::new();
    }
    let line = |used| {
        let [name, cells @ ..] = sources::row(report.session, all, used);
        format!("\n| {} | {} |", cell(&report.name(&name)), prose(&cells.join(" | ")))
    };
    let lines: String = all.list.iter().take(MAX_LINES).map(line).collect();
    let table = format!("| {} |\n|---|---|--:|--:|--:|--:|---|---|{lines}", sources::HEADINGS.join(" | "));
    let caption = sources::caption(report.session, all);
    vec!["### Sources".into(), caption, table, left_out(all.list.len().saturating_sub(MAX_LINES))]
}

fn left_out(count: usize) -> String {
    if count == 0 { String::new() } else { format!("Left out: {count} more. `sightline summary --all` lists all.") }
}

/// A bar ends a table's cell even in a code span.
fn cell(text: &str) -> String {
    code(&text.replace('|', "¦"))
}

fn findings(report: &Postmortem, family: &Family) -> Vec<String> {
    let (causes, untold) = family.first(MAX_OF_A_RULE);
    let more = (untold > 0).then(|| format!("Left out: {untold} more. `sightline check` lists all."));
    vec![
        format!("**{} {}**: {}", family.level.into_str(), family.rule.name, prose(family.rule.summary)),
        list(causes.iter().map(|cause| finding(report, cause)).chain(more)),
    ]
}

fn finding(report: &Postmortem, finding: &Finding) -> String {
    let cause = finding.cause.map(|cause| format!(", cause: **{}**", cause.into_str())).unwrap_or_default();
    let message = code(&report.clean(&finding.message, MAX_MESSAGE));
    let source = code(&report.count_and_source(finding));
    let lines = places(report, &subjects(finding));
    let mut text = format!("{source}, {lines} ({}{cause}): {message}", basis(finding.evidence));
    for (number, step) in (1..).zip(&finding.chain) {
        let place = places(report, &[step.item]);
        let said = code(&report.clean(&step.text, MAX_MESSAGE));
        text.push_str(&format!("\n  {number}. **{}**, {place}: {said}", step.label));
    }
    text
}

fn tools(report: &Postmortem, thread: ThreadId) -> Vec<String> {
    let (rows, _) = report.tools(thread);
    if rows.is_empty() {
        return Vec::new();
    }
    let line = |tool: &ToolRow| {
        let [called, failed, blocked] = tool.counts;
        let name = cell(&tool.name);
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
