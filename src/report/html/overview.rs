//! The overview at the top of the page, and the list behind each of its lines.

use maud::{Markup, html};

use super::text::marked;
use super::{chart, link, place};
use crate::analysis::compactions::Compaction;
use crate::analysis::sources::SourceUse;
use crate::report::Postmortem;
use crate::report::overview::{MAX_GONE, MAX_LINES};
use crate::text::brief::counted;
use crate::view::diff::{GoneList, compaction_figures};
use crate::view::overview::{Detail, Link, Section, Topic};
use crate::view::{Tone, Words, sources};

/// So many lines of a list show without being opened.
const OPEN_LINES: usize = 8;
const LINE_CHARS: usize = 200;

/// The id of a topic's part of the page.
pub fn anchor(topic: Topic) -> &'static str {
    match topic {
        Topic::Context => "context",
        Topic::Findings => "findings",
        Topic::Failures => "failures",
        Topic::LastReply => "reply",
        Topic::Sources => "sources",
        Topic::Hidden => "hidden",
        Topic::Hooks => "hooks",
        Topic::Compactions => "compactions",
        Topic::Turns => "turns",
    }
}

/// The chart, and each topic's headline. `target` gives the id that a topic leads to, if the page has its list.
pub fn render(report: &Postmortem, target: impl Fn(Topic) -> Option<&'static str>) -> Markup {
    html! {
        @if let Some(chart) = chart::render(report, report.digest.overview.sources.thread) { (chart) }
        div.card.topics {
            @for section in &report.digest.sections {
                @let title = section.topic.title();
                div {
                    b { @match target(section.topic) { Some(id) => a href={ "#" (id) } { (title) }, None => (title) } }
                    div {
                        p { (words(report, &section.headline)) }
                        @if let (Topic::LastReply, Some(verdict)) = (section.topic, section.details.first()) {
                            p { (words(report, &verdict.words)) }
                        }
                    }
                }
            }
        }
    }
}

/// The list of a topic, if there is anything in it. Findings and the context are drawn elsewhere.
pub fn list(report: &Postmortem, topic: Topic) -> Option<Markup> {
    let section = report.digest.section(topic)?;
    match topic {
        Topic::Context | Topic::Findings => None,
        Topic::Sources => source_table(report),
        Topic::Compactions => compactions(report),
        Topic::LastReply => last_reply(report, section),
        Topic::Turns => details(report, section).map(|turns| html! { (turns) p.muted { "Times are in UTC." } }),
        _ => details(report, section),
    }
}

pub fn words(report: &Postmortem, words: &Words) -> Markup {
    html! { @for (tone, text) in words.parts() { span class=[class(tone)] { (marked(&report.redacted(text))) } } }
}

fn class(tone: Tone) -> Option<&'static str> {
    match tone {
        Tone::Plain => None,
        Tone::Muted => Some("muted"),
        Tone::Strong | Tone::Name => Some("name"),
        Tone::Hidden => Some("toned model-only"),
        Tone::Ok => Some("toned sound"),
        Tone::Warning => Some("toned warning"),
        Tone::Error => Some("toned error"),
    }
}

fn leading_to(report: &Postmortem, to: Link, body: Markup) -> Markup {
    match report.digest.target(report.session, to) {
        Some(id) => link(report, id, body),
        None => body,
    }
}

fn line(report: &Postmortem, detail: &Detail) -> Markup {
    html! {
        div.detail {
            p { (leading_to(report, detail.link, words(report, &detail.words))) }
            p.aside { (words(report, &detail.aside)) }
        }
    }
}

/// The best lines are open: the first of a ranked list, and the last of one in order.
fn details(report: &Postmortem, section: &Section) -> Option<Markup> {
    let open = section.best(OPEN_LINES.max(section.urgent.min(2 * OPEN_LINES)));
    let is_in_order = section.topic == Topic::Turns;
    let rest = match is_in_order {
        true => &section.details[..section.details.len() - open.len()],
        false => &section.details[open.len()..],
    };
    let folded = html! {
        @if !rest.is_empty() {
            details.more {
                summary { (rest.len()) @if is_in_order { " earlier" } @else { " more" } }
                @for detail in rest { (line(report, detail)) }
            }
        }
    };
    (!open.is_empty()).then(|| {
        html! {
            div.card.list {
                @if is_in_order { (folded) }
                @for detail in open { (line(report, detail)) }
                @if !is_in_order { (folded) }
            }
            (left_out(section.count - section.details.len()))
        }
    })
}

fn left_out(count: usize) -> Markup {
    html! { @if count > 0 { p.muted { "Left out: " (count) " more. " code { "sightline summary --all" } " lists all." } } }
}

/// The reply's opening, then its claims and its turn's checks. The first detail is the verdict, which the overview has.
fn last_reply(report: &Postmortem, section: &Section) -> Option<Markup> {
    let (verdict, rest) = section.details.split_first()?;
    Some(html! {
        div.card.list {
            (line(report, &Detail { words: section.headline.clone(), ..verdict.clone() }))
            @for detail in rest { (line(report, detail)) }
        }
    })
}

fn source_table(report: &Postmortem) -> Option<Markup> {
    let all = &report.digest.overview.sources;
    let row = |used: &SourceUse| {
        let [name, cells @ ..] = sources::row(report.session, all, used);
        let name = html! { bdi { (marked(&report.name(&name))) } };
        html! { tr { td { (leading_to(report, Link::Source(used.source), name)) } @for cell in cells { td { (cell) } } } }
    };
    let table = |listed: &[SourceUse]| {
        html! {
            table.sources {
                thead { tr { @for heading in sources::HEADINGS { th { (heading) } } } }
                tbody { @for used in listed { (row(used)) } }
            }
        }
    };
    let listed = &all.list[..all.list.len().min(MAX_LINES)];
    let (open, rest) = listed.split_at(listed.len().min(OPEN_LINES));
    (all.request > 0 && !open.is_empty()).then(|| {
        html! {
            p.muted { (sources::caption(report.session, all)) " A name leads to its largest item." }
            div.card.scroll {
                (table(open))
                @if !rest.is_empty() { details.more { summary { (rest.len()) " more" } (table(rest)) } }
            }
            (left_out(all.list.len() - listed.len()))
        }
    })
}

fn compactions(report: &Postmortem) -> Option<Markup> {
    let all = &report.digest.overview.compactions;
    let skipped = all.len().saturating_sub(MAX_LINES);
    (!all.is_empty()).then(|| {
        html! {
            div.card.list { @for it in &all[skipped..] { (compaction(report, it)) } }
            (left_out(skipped))
        }
    })
}

fn compaction(report: &Postmortem, compaction: &Compaction) -> Markup {
    let figures = html! { "Compacted " (compaction_figures(compaction)) };
    html! {
        div.detail {
            div {
                p { (leading_to(report, Link::Diff(compaction.request), figures)) }
                @for list in report.digest.gone.get(&compaction.request).into_iter().flatten() { (gone(report, list)) }
            }
        }
    }
}

fn gone(report: &Postmortem, list: &GoneList) -> Markup {
    html! {
        details.gone {
            summary { "Gone: " (list.heading) }
            @for (id, text) in list.lines.iter().take(MAX_GONE) {
                p { span.where { (place(report, *id)) } "  " (marked(&report.clean(text, LINE_CHARS))) }
            }
            @if list.lines.len() > MAX_GONE { p.muted { "Left out: " (counted(list.lines.len() - MAX_GONE, "more line")) "." } }
        }
    }
}
