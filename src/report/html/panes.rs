//! What the user saw beside what the model got, row by row.

use std::collections::BTreeSet;
use std::time::Duration;

use maud::{Markup, html};

use super::text::{Excerpt, marked};
use super::{MAX_MESSAGE, family_anchor, link};
use crate::analysis::turns::CheckResult;
use crate::report::Postmortem;
use crate::report::outline::{Row, Weight};
use crate::session::{Delivery, ItemId, Kind, Marks, Part, Presence, Screen, Status, ThreadId};
use crate::text::brief::counted;
use crate::text::diff;
use crate::text::preview::{after_header, gist};
use crate::view::findings::badges;
use crate::view::item as words;
use crate::view::summary::{CheckLine, check_mark};
use crate::view::{Run, Sides, is_bookkeeping};

/// The bytes of text that all rows share, and the most that one side of one row takes of them.
const MAX_TOTAL_BYTES: usize = 1 << 20;
const MAX_SIDE_BYTES: usize = 6_000;
/// How far into two texts their first difference is looked for.
const COMPARED_BYTES: usize = 64 << 10;
/// How much of a content is enough to find it behind a header.
const PROBE_BYTES: usize = 256;
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);
/// So many quiet rows running are folded away.
const MIN_FOLDED: usize = 3;
const MAX_NAMES: usize = 60;
const MAX_FOLDED_TOOLS: usize = 4;

/// The first thread, with the key to the marks.
pub fn render(report: &Postmortem, thread: ThreadId) -> Markup {
    html! {
        p.key {
            @for sides in Sides::ALL { span { b.toned.(tone(sides)) { (glyph(sides)) } " " (sides.meaning()) } }
            label { input #books type="checkbox"; " Bookkeeping" }
            label { input #differences type="checkbox"; " Differences only" }
        }
        @if report.outline.left_out > 0 {
            p.muted {
                "This session is long. Left out: " (counted(report.outline.left_out, "item"))
                ". Kept first: what the findings and the lists above cite, the end, and the latest differences and prompts."
            }
        }
        (table(report, thread))
    }
}

pub fn table(report: &Postmortem, thread: ThreadId) -> Markup {
    let session = report.session;
    let rows = report.outline.rows_of(thread);
    let items = session[thread].items();
    let index = |id| session[thread].before(id).len();
    let is_minor = |row: &Row| {
        let item = &session[row.first];
        row.weight == Weight::Quiet
            && !matches!(item.kind, Kind::Prompt | Kind::Reply)
            && started(report, row.first).is_none()
    };
    let mut runs = rows.chunk_by(|a, b| is_minor(a) && is_minor(b) && index(a.last) + 1 == index(b.first)).peekable();
    let mut shown = 0;
    let has_screen =
        rows.iter().any(|row| session[row.first].screen.is_seen() || Sides::of(session, row.first) == Sides::ModelOnly);
    html! {
        div.card.panes {
            @if has_screen { div.row.heads { span {} b { "You saw" } span {} b { "The model got" } } }
            @while let Some(run) = runs.next() {
                @let last = run[run.len() - 1].last;
                (omission(report, &items[std::mem::replace(&mut shown, index(last) + 1)..index(run[0].first)]))
                @let body = html! { @for &row in run { (Pair::new(report, row).render()) } };
                @if run.iter().filter(|row| !is_bookkeeping(session, row.first)).count() < MIN_FOLDED { (body) } @else {
                    details.run { summary { (digest(report, run)) } (body) }
                }
                @let end = session[thread].turn(last).last().copied().unwrap_or(last);
                @if let Some(checks) = report.endings.get(&end).filter(|_| runs.peek().is_none_or(|next| next[0].first > end)) {
                    (omission(report, &items[std::mem::replace(&mut shown, index(end) + 1)..=index(end)]))
                    (ending(report, checks))
                }
            }
            (omission(report, &items[shown..]))
        }
    }
}

/// The last result of each check of a turn.
fn ending(report: &Postmortem, checks: &[CheckLine]) -> Markup {
    html! {
        div.ending {
            @for check in checks {
                @let tone = match check.result {
                    CheckResult::Passed => "sound",
                    CheckResult::Failed => "error",
                    CheckResult::Unknown => "changed",
                };
                @let text = html! { (marked(&report.clean(&check.text, MAX_MESSAGE))) };
                p.(tone) { b.toned { (check_mark(check.result)) } " " (link(report, check.witness, text)) }
            }
        }
    }
}

fn omission(report: &Postmortem, items: &[ItemId]) -> Markup {
    html! {
        @if let Some(&first) = items.first() { p.omitted { (counted(items.len(), "item")) " left out, from " (words::line(report.session, first)) } }
    }
}

/// What a folded run holds.
fn digest(report: &Postmortem, run: &[Row]) -> String {
    let is_call = |row: &&Row| report.session[row.first].kind == Kind::ToolCall;
    let calls = run.iter().filter(is_call).count();
    let failed = run.iter().filter(|row| report.session[row.first].status == Status::Failed).count();
    let tools: BTreeSet<&str> = run.iter().filter(is_call).map(|row| report.session.name(row.first)).collect();
    let tools = Vec::from_iter(tools);
    let parts = [
        Some(counted(run.iter().filter(|row| !is_bookkeeping(report.session, row.first)).count(), "routine row")),
        (calls > 0).then(|| format!("{}: {}", counted(calls, "call"), report.listed(&tools, MAX_FOLDED_TOOLS))),
        (failed > 0).then(|| format!("{failed} failed")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// The sub-agent that a call started, if the page has it.
fn started(report: &Postmortem, call: ItemId) -> Option<ThreadId> {
    let mut threads = (report.session[call].kind == Kind::ToolCall).then(|| report.threads())?;
    threads.find(|&thread| report.session[thread].call == Some(call) && !report.outline.rows_of(thread).is_empty())
}

fn tone(sides: Sides) -> &'static str {
    match sides {
        Sides::Same | Sides::Rendered | Sides::Neither => "quiet",
        Sides::Changed | Sides::Unknown => "changed",
        Sides::ModelOnly => "model-only",
        Sides::ScreenOnly => "screen-only",
    }
}

/// The selector keeps a phone from drawing the triangles as emoji.
fn glyph(sides: Sides) -> Markup {
    html! { (sides.mark()) @if matches!(sides, Sides::ModelOnly | Sides::ScreenOnly) { (maud::PreEscaped("&#xFE0E;")) } }
}

struct Pair<'a> {
    report: &'a Postmortem<'a>,
    row: Row,
    id: ItemId,
    sides: Sides,
    /// The bytes that one of its texts may take.
    budget: usize,
    /// The lines of a text that show without being opened.
    lines: usize,
}

impl<'a> Pair<'a> {
    fn new(report: &'a Postmortem, row: Row) -> Self {
        let id = row.first;
        let lines = match (row.weight, report.session[id].kind) {
            (Weight::Cited, _) | (_, Kind::Prompt | Kind::Reply) => 6,
            (Weight::Differs, _) => 4,
            (Weight::Quiet, Kind::Note | Kind::Unknown) => 1,
            (Weight::Quiet, _) => 2,
        };
        let share = MAX_TOTAL_BYTES / report.outline.rows().len().max(1);
        let budget = (if row.weight == Weight::Cited { 2 * share } else { share }).min(MAX_SIDE_BYTES);
        Self { report, row, id, sides: Sides::on_reading(report.session, id), budget, lines }
    }

    fn render(&self) -> Markup {
        let report = self.report;
        let item = &self.report.session[self.id];
        let is_quiet = self.row.weight == Weight::Quiet;
        let level = report.findings.about(self.id).first().map(|finding| finding.level);
        let class = level.map_or(if is_quiet { "quiet" } else { tone(self.sides) }, |level| level.into_str());
        let is_books = is_quiet && is_bookkeeping(report.session, self.id);
        let is_turn = item.kind == Kind::Prompt;
        html! {
            div.row.(class).routine[is_quiet].books[is_books].turn[is_turn] id={ "item-" (self.id) } {
                a.line href={ "#item-" (self.id) } title=[report.other_file(self.id)] {
                    @match item.line() { Some(line) => (line), None => { "#" (self.id) } }
                }
                @if self.sides == Sides::Neither || item.kind == Kind::Unknown { (self.entry()) }
                @else if self.is_one_column() { (self.one_column()) (self.details()) }
                @else {
                    @let [shown, sent] = self.excerpts();
                    (self.screen_side(&shown))
                    b.sign title=(self.sides.meaning()) {
                        @match level.filter(|_| !self.sides.differ()) {
                            Some(level) => (level.mark()),
                            None => (glyph(self.sides)),
                        }
                    }
                    (self.model_side(&sent))
                    (self.details())
                }
                (self.links())
            }
        }
    }

    /// The links under a row: to the sub-agent that it started, and to its findings.
    fn links(&self) -> Markup {
        let report = self.report;
        let agent = started(report, self.id);
        let findings = badges(report.findings.about(self.id));
        html! {
            @if !findings.is_empty() || agent.is_some() {
                div.below {
                    @if let Some(agent) = agent {
                        @let name = report.agent(agent).unwrap_or_default();
                        a href={ "#agent-" (agent.index()) } { "↳ sub-agent " bdi { (name) } }
                    }
                    @for (finding, name) in findings {
                        a.badge.(finding.level.into_str()) href={ "#" (family_anchor(finding.rule, finding.level)) } {
                            (finding.level.mark()) " " (name)
                        }
                    }
                }
            }
        }
    }

    /// A text from its own first words on.
    fn excerpt(&self, part: Part) -> Excerpt {
        let passage = self.report.passage(self.id, part, self.budget);
        let (header, text) = self.split_header(&passage.text);
        Excerpt::new(text, passage.unread, 0, self.budget).after(header)
    }

    fn split_header<'t>(&self, text: &'t str) -> (String, &'t str) {
        let content = self.report.passage(self.id, Part::Content, PROBE_BYTES).text;
        let unwrapped = after_header(text, &content).unwrap_or(text);
        // A call's arguments and other JSON read best as they are.
        let is_prose = !matches!(self.report.session[self.id].kind, Kind::ToolCall)
            && !unwrapped.trim_start().starts_with(['{', '[']);
        let own = if is_prose { gist(unwrapped) } else { unwrapped };
        (text[..text.len() - own.len()].trim().to_owned(), own)
    }

    /// Texts that differ open where they part, or the row could show two equal beginnings.
    fn excerpts(&self) -> [Excerpt; 2] {
        let session = self.report.session;
        if self.sides != Sides::Changed {
            let is_brief = session[self.id].kind == Kind::ToolCall
                && session.has(self.id, Part::Subject)
                && !session.has(self.id, Part::Screen);
            return [if is_brief { Part::Subject } else { Part::Screen }, Part::Model].map(|part| self.excerpt(part));
        }
        let [shown, sent] = [Part::Screen, Part::Model].map(|part| self.report.passage(self.id, part, COMPARED_BYTES));
        let [shown, sent] = [&shown, &sent].map(|side| (self.split_header(&side.text), side.unread));
        let texts = [&shown, &sent].map(|((_, text), _)| *text);
        let parting = if texts[0] == texts[1] { 0 } else { diff::first_difference(texts[0], texts[1]) };
        let [mut shown, mut sent] = [shown, sent]
            .map(|((header, text), unread)| Excerpt::new(text, unread, parting, self.budget).after(header));
        [shown.changes, sent.changes] = diff::words_within(&shown.text, &sent.text, DIFF_TIMEOUT);
        [shown, sent]
    }

    /// The label above a text, with the facts that belong to it.
    fn label(&self, words: &str, facts: Markup) -> Markup {
        let session = self.report.session;
        let item = &self.report.session[self.id];
        let is_named =
            !matches!(item.kind, Kind::Prompt | Kind::Reply | Kind::Thinking | Kind::ToolResult) && !self.is_mixed();
        html! {
            span.label {
                b { (words) }
                @if is_named && !session.name(self.id).is_empty() { bdi { (marked(&self.report.name(session.name(self.id)))) } }
                @if self.row.count > 1 { b { "×" (self.row.count) } }
                @if item.is(Marks::ABORTED) { i { "aborted" } }
                (facts)
            }
        }
    }

    fn status(&self) -> Markup {
        let status = words::status(self.report.session[self.id].status);
        html! { @if let Some((level, text)) = status { b.toned.(level.into_str()) { (text) } } }
    }

    /// Whether the row stands for items that differ from each other.
    fn is_mixed(&self) -> bool {
        self.row.count > 1 && Run::of(self.report.session, self.id) != Run::Repeats
    }

    /// The text, or for a mixed run the names of its items.
    fn body(&self, excerpt: &Excerpt) -> Markup {
        let session = self.report.session;
        if !self.is_mixed() {
            return html! { @if excerpt.text.is_empty() { i.muted { "no text" } } @else { (excerpt.folded(self.lines)) } };
        }
        let thread = &session[session[self.id].thread];
        let members = thread.items()[thread.before(self.id).len()..].iter().take(self.row.count);
        let mut names: Vec<&str> = members.map(|&id| session.name(id)).filter(|name| !name.is_empty()).collect();
        names.sort_unstable();
        names.dedup();
        Excerpt::new(&self.report.listed(&names, MAX_NAMES), 0, 0, self.budget).folded(self.lines)
    }

    fn screen_side(&self, excerpt: &Excerpt) -> Markup {
        let item = &self.report.session[self.id];
        if !item.screen.is_seen() {
            return html! { div.saw.gap { span { (item.screen.phrase()) } } };
        }
        let words = if item.kind == Kind::Note { item.axis.into_str() } else { item.kind.short() };
        let facts = html! { (self.status()) @if item.screen != Screen::Shown { i { (item.screen.phrase()) } } };
        html! { div.saw { (self.label(words, facts)) div.text { (self.body(excerpt)) } } }
    }

    fn model_side(&self, excerpt: &Excerpt) -> Markup {
        let item = &self.report.session[self.id];
        if let Some(caption) = words::model_gap(self.report.session.delivery(self.id), self.presence()) {
            return html! { div.got.gap { span { (caption) } } };
        }
        let is_echo = self.sides == Sides::Same && item.kind != Kind::ToolCall && !excerpt.text.is_empty();
        html! {
            div.got.echo[self.row.weight == Weight::Quiet && matches!(self.sides, Sides::Same | Sides::Rendered)] {
                (self.label(words::model_label(item), self.delivery()))
                div.text { @if is_echo { (excerpt.echo(self.lines)) } @else { (self.body(excerpt)) } }
            }
        }
    }

    /// Where it stands in the last request.
    fn presence(&self) -> Presence {
        let session = self.report.session;
        session.presence(self.id, session[session[self.id].thread].last_request())
    }

    /// What became of the error flag, and of the item's place in the context.
    fn delivery(&self) -> Markup {
        let session = self.report.session;
        let item = &self.report.session[self.id];
        html! {
            @if let Some((is_carried, flag)) = words::error_flag(session, self.id) {
                b.toned.(if is_carried { "error" } else { "changed" }) { (flag) }
            }
            @if let Some(request) = item.request() { i { "answers request " (request) } }
            @else if session.delivery(self.id) == Delivery::Pending { i { (Delivery::Pending.phrase()) } }
            @if let Presence::Left(exit) = self.presence() {
                @if self.row.weight == Weight::Cited || !words::leaves_with_turn(item, exit) {
                    i { @match exit.by { Some(by) => (link(self.report, by, html! { (exit) })), None => (exit) } }
                }
            }
        }
    }

    /// An item that neither side has runs across both.
    fn entry(&self) -> Markup {
        let label = self.label(&words::entry_label(&self.report.session[self.id]), self.status());
        let part = if self.report.session[self.id].size == 0 { Part::Details } else { Part::Content };
        html! { div.across { (label) div.text { (self.body(&self.excerpt(part))) } } }
    }

    /// Whether the screen is unknown, or neither side is known to have it, so that two columns would have no text.
    fn is_one_column(&self) -> bool {
        let screen = self.report.session[self.id].screen;
        screen == Screen::Unknown
            || (screen == Screen::Hidden && self.report.session.delivery(self.id) == Delivery::Unknown)
    }

    /// What the model got or else what is stored, and what is known of the two sides.
    fn one_column(&self) -> Markup {
        let item = &self.report.session[self.id];
        let gap = words::model_gap(self.report.session.delivery(self.id), self.presence());
        let part = match &gap {
            None => Part::Model,
            Some(_) if self.report.session.text(self.id, Part::Content).is_empty() => Part::Details,
            Some(_) => Part::Content,
        };
        let facts = html! { (self.status()) (self.delivery()) @if let Some(gap) = gap { i { (gap) } } i { (item.screen.phrase()) } };
        html! { div.across.whole { (self.label(words::stored_label(item), facts)) div.text { (self.body(&self.excerpt(part))) } } }
    }

    /// What is stored beside a message matters where a finding or the audit rests on that message.
    fn details(&self) -> Markup {
        let excerpt = (self.row.weight == Weight::Cited).then(|| self.excerpt(Part::Details));
        html! {
            @if let Some(excerpt) = excerpt.filter(|excerpt| !matches!(excerpt.text.as_str(), "" | "{}")) {
                div.across.stored { span.label { b { "stored beside it" } } div.text { (excerpt.folded(2)) } }
            }
        }
    }
}
