//! The report as one page. It has no script and loads nothing, and its policy tells the browser to allow neither.

mod chart;
mod overview;
mod panes;
mod text;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::text::marked;
use super::audit::Standing;
use super::findings::{Family, MAX_OF_A_RULE, subjects};
use super::summary::{TOOL_COLUMNS, ToolRow, basis};
use super::{MAX_PLACES, Postmortem};
use crate::analysis::tools::Server;
use crate::rules::{Finding, Level, Rule};
use crate::session::{ItemId, ThreadId};
use crate::text::brief::counted;
use crate::view::item;
use crate::view::overview::Topic;
use crate::view::tools::unused;

const STYLE: &str = include_str!("style.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
const MAX_AGENTS: usize = 30;
const MAX_TOOLS: usize = 60;
const MAX_MESSAGE: usize = 600;

pub fn render(report: &Postmortem) -> String {
    let title = report.name(report.session.title());
    let thread = report.threads().next().unwrap_or_default();
    let (chains, others): (Vec<_>, Vec<_>) = report.families.iter().partition(|family| family.has_chains());
    let listed = |topic| (overview::anchor(topic), topic.title(), overview::list(report, topic));
    let sections = [
        ("cause", "Chain of cause", families(report, &chains)),
        ("findings", if chains.is_empty() { "Findings" } else { "Other findings" }, families(report, &others)),
        listed(Topic::Failures),
        listed(Topic::Sources),
        listed(Topic::Hidden),
        listed(Topic::Hooks),
        listed(Topic::Compactions),
        listed(Topic::LastReply),
        listed(Topic::Turns),
        ("tools", "Tools", tools(report, thread)),
        ("session", "Transcript", Some(panes::render(report, thread))),
        ("agents", "Sub-agents", agents(report)),
        ("basis", "What this rests on", Some(caveats(report))),
        ("audit", "Pipeline audit", Some(audit(report))),
    ];
    let mut sections: Vec<_> = sections.into_iter().filter_map(|(id, name, body)| Some((id, name, body?))).collect();
    let target = |topic| match topic {
        Topic::Findings if !chains.is_empty() => Some("cause"),
        _ => sections.iter().map(|&(id, _, _)| id).find(|&id| id == overview::anchor(topic)),
    };
    let opening = overview::render(report, target);
    sections.insert(0, ("overview", "Overview", opening));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="generator" content={ "sightline " (env!("CARGO_PKG_VERSION")) };
                title { (title) " · sightline report" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                (verdict(report, &title))
                nav { @for (id, name, _) in &sections { a href={ "#" (id) } { (name) } } }
                main { @for (id, name, body) in &sections { section id=(id) { h2 { (name) } (body) } } }
            }
        }
    };
    page.into_string() + "\n"
}

fn verdict(report: &Postmortem, title: &str) -> Markup {
    let verdict = report.verdict();
    html! {
        header.(verdict.level.map_or("sound", <&str>::from)) {
            p.eyebrow { b { "sightline" } " post-mortem of " bdi { (marked(title)) } }
            h1 { (verdict.headline) }
            @if !verdict.reason.is_empty() { p.reason { (verdict.reason) } }
            p.counts { @for (level, count) in report.counts() { span.badge.(level.into_str()) { (level.mark()) " " (count) } } }
            p.totals { (report.totals()) }
            dl { @for (label, value) in report.facts() { div { dt { (label) } dd { (marked(&value)) } } } }
        }
    }
}

fn families(report: &Postmortem, families: &[&Family]) -> Option<Markup> {
    (!families.is_empty()).then(|| html! {
        @for family in families {
            @let (causes, untold) = family.first(MAX_OF_A_RULE);
            article.card.(family.level.into_str()) id=(family_anchor(family.rule, family.level)) {
                h3 {
                    span.badge { (family.level.mark()) " " (family.level.into_str()) }
                    (family.rule.name)
                    @if family.causes.len() > 1 { span.muted { (counted(family.causes.len(), "finding")) } }
                }
                @for cause in causes { (finding(report, cause)) }
                @if untold > 0 { p.finding.muted { "Left out: " (untold) " more. " code { "sightline check" } " lists all." } }
                details.advice {
                    summary { "What this means, and how to fix it" }
                    p { (text::ticked(family.rule.meaning)) }
                    p { (text::ticked(family.rule.fix)) }
                }
            }
        }
    })
}

fn family_anchor(rule: &Rule, level: Level) -> String {
    format!("{}-{}", level.into_str(), rule.name)
}

fn finding(report: &Postmortem, finding: &Finding) -> Markup {
    html! {
        div.finding {
            p { (marked(&report.clean(&finding.message, MAX_MESSAGE))) }
            p.where {
                b { bdi { (marked(&report.count_and_source(finding))) } } " · "
                (places(report, &subjects(finding)))
                @if let Some(agent) = report.agent(report.session[finding.subject()].thread) { " · in " bdi { (agent) } }
                " · " (basis(finding.evidence))
                @if let Some(cause) = finding.cause.map(<&str>::from) { " · cause: " b { (cause) } }
            }
            @if !finding.chain.is_empty() {
                ol.chain {
                    @for step in &finding.chain {
                        li {
                            b { (step.label) }
                            span { (marked(&report.clean(&step.text, MAX_MESSAGE))) }
                            span.where { (place(report, step.item)) }
                        }
                    }
                }
            }
        }
    }
}

/// A link to an item's row, or the words alone if that row was left out.
fn link(report: &Postmortem, id: ItemId, words: Markup) -> Markup {
    match report.outline.row_of(report.session, id) {
        Some(row) => html! { a href={ "#item-" (row.first) } { (words) } },
        None => words,
    }
}

fn place(report: &Postmortem, id: ItemId) -> Markup {
    link(
        report,
        id,
        html! { (item::line(report.session, id)) @if let Some(file) = report.other_file(id) { " of " bdi { (file) } } },
    )
}

fn places(report: &Postmortem, items: &[ItemId]) -> Markup {
    html! {
        @for (at, &id) in items.iter().take(MAX_PLACES).enumerate() { @if at > 0 { ", " } (place(report, id)) }
        @if items.len() > MAX_PLACES { " and " (items.len() - MAX_PLACES) " more" }
    }
}

fn agents(report: &Postmortem) -> Option<Markup> {
    let all: Vec<ThreadId> = report.threads().skip(1).collect();
    let shown: Vec<ThreadId> = all.iter().copied().filter(|&id| !report.outline.rows_of(id).is_empty()).collect();
    (!all.is_empty()).then(|| {
        html! {
            @for (at, &id) in shown.iter().enumerate() {
                @let thread = &report.session[id];
                div.agent id={ "agent-" (id.index()) } {
                    h3 { (marked(&report.agent(id).unwrap_or_default())) }
                    p.where {
                        (counted(thread.requests().len(), "request"))
                        @if let Some(call) = thread.call { " · started at " (place(report, call)) }
                        @if let Some(item) = thread.report { " · reported back at " (place(report, item)) }
                    }
                    (panes::table(report, id))
                    @if at < MAX_AGENTS {
                        details.advice {
                            summary { "Its context and tools" }
                            @for part in [chart::render(report, id), tools(report, id)].into_iter().flatten() { (part) }
                        }
                    }
                }
            }
            @if all.len() > shown.len() {
                p.muted {
                    "Left out: " (counted(all.len() - shown.len(), "sub-agent")) ". "
                    code { "--agent ID" } " reports on one alone."
                }
            }
        }
    })
}

fn tools(report: &Postmortem, thread: ThreadId) -> Option<Markup> {
    let (rows, inventory) = report.tools(thread);
    (!inventory.tools.is_empty() || !inventory.servers.is_empty()).then(|| html! {
        @if !rows.is_empty() {
            div.card.scroll { table {
                thead { tr { @for column in TOOL_COLUMNS { th { (column) } } } }
                tbody { @for tool in rows.iter().take(MAX_TOOLS) { (tool_row(report, tool)) } }
            } }
        }
        @if rows.len() > MAX_TOOLS { p.muted { "Left out: " (counted(rows.len() - MAX_TOOLS, "more tool")) "." } }
        @for (heading, names) in unused(&inventory) { p.muted { (heading) ": " (marked(&report.listed(&names, MAX_TOOLS))) "." } }
        @for server in inventory.servers.iter().take(MAX_TOOLS) { (server_line(report, server)) }
        @if !inventory.complete { p.muted { "The inputs do not list every tool on offer. A capture does." } }
    })
}

fn tool_row(report: &Postmortem, tool: &ToolRow) -> Markup {
    let name = html! { code { (marked(&tool.name)) } };
    html! {
        tr {
            td { @match tool.first { Some(id) => (link(report, id, name)), None => (name) } }
            td { (tool.offered) }
            @for (count, tone) in tool.counts.into_iter().zip(["plain", "error", "warning"]) {
                @if count == 0 { td.muted { "·" } } @else { td.toned.(tone) { (count) } }
            }
            td { (tool.control) @if let Some(id) = tool.witness { ", " (place(report, id)) } }
        }
    }
}

fn server_line(report: &Postmortem, server: &Server) -> Markup {
    html! {
        p.muted {
            "MCP server " code { (marked(&report.name(&server.name))) } ": "
            @match (&server.outage, server.instructions) {
                (Some(outage), _) => { "it was not available: see " (place(report, outage.item)) "." },
                (None, Some(id)) => { "its instructions reached the model at " (place(report, id)) "." },
                (None, None) => "the inputs show no instructions of it reaching the model.",
            }
        }
    }
}

fn caveats(report: &Postmortem) -> Markup {
    html! { ul.caveats { @for caveat in report.caveats() { li { (text::ticked(&caveat)) } } } }
}

fn audit(report: &Postmortem) -> Markup {
    html! {
        p.muted { "A point counts as sound only if this session put it to the test." }
        ol.card.audit {
            @for point in &report.audit {
                @let (tone, mark) = match point.standing {
                    Standing::Sound => ("sound", "✓"),
                    Standing::Faulty => ("error", "✗"),
                    Standing::Unknown => ("quiet", "?"),
                };
                li {
                    span.badge.(tone) { (mark) " " (point.answer) }
                    div {
                        h3 { (point.question) }
                        p { (point.reason) }
                        @if !point.items.is_empty() { p.where { (places(report, &point.items)) } }
                    }
                }
            }
        }
    }
}
