//! Sub-agents: which belong to a row, and what each met beside what it reported.

use ratatui::style::Style;

use super::scene::Scene;
use crate::analysis::Failure;
use crate::rules::Level;
use crate::session::{ItemId, Kind, Marks, Part, Session, Status, Thread, ThreadId};
use crate::text::brief::{self, counted};
use crate::tui::page::Page;
use crate::tui::rich::{Rich, markdown};
use crate::tui::theme::{Role, look_of};
use crate::view::findings::Occurrence;
use crate::view::item::TITLE_CHARS;

const MAX_LISTED: usize = 30;
const REPORT_BYTES: usize = 8 << 10;

/// The sub-agents that an item started, or whose report it is.
pub fn children(session: &Session, id: ItemId) -> impl Iterator<Item = ThreadId> {
    let is_its = move |(_, thread): &(ThreadId, &Thread)| thread.call == Some(id) || thread.report == Some(id);
    session.threads().filter(is_its).map(|(thread, _)| thread)
}

pub fn title(session: &Session, thread: ThreadId) -> String {
    let thread = &session[thread];
    brief::excerpt(thread.title.as_deref().or(thread.agent.as_deref()).unwrap_or("main thread"), TITLE_CHARS)
}

fn failures<'a>(scene: &Scene<'a>, thread: ThreadId) -> impl Iterator<Item = &'a Failure> + use<'a> {
    let scene = *scene;
    let items = scene.session[thread].items().iter().take_while(move |&&id| scene.exists(id));
    items.filter_map(move |&id| scene.analysis().failure(scene.session, id))
}

/// For each cause, its first known occurrence in the thread, and how many it has there.
fn alarms<'a>(scene: &Scene<'a>, thread: ThreadId) -> impl Iterator<Item = (&'a Occurrence, usize)> + use<'a> {
    let scene = *scene;
    scene.log.alarms_in(thread).filter_map(move |occurrences| {
        let mut known = occurrences.iter().filter(|found| scene.knows(found));
        Some((known.next()?, 1 + known.count()))
    })
}

/// How much a thread did, and how much of it went wrong.
pub fn tally(scene: &Scene, thread: ThreadId) -> Rich {
    if scene.view.masked {
        return Rich::default();
    }
    let mut tally = scene.styled(&counted(scene.session[thread].requests().len(), "request"), Role::Muted);
    if let failed @ 1.. = failures(scene, thread).count() {
        tally.push(&format!(" · {}", counted(failed, "failure")), scene[Role::Muted]);
    }
    for level in [Level::Error, Level::Warning] {
        if let count @ 1.. = alarms(scene, thread).filter(|(finding, _)| finding.level == level).count() {
            let (mark, role) = look_of(level);
            tally.append_apart(&scene.styled(&format!("{mark} {}", counted(count, level.into_str())), role));
        }
    }
    tally
}

pub fn describe(page: &mut Page, scene: &Scene, thread: ThreadId) {
    page.heading(&title(scene.session, thread));
    page.prose(&tally(scene, thread));
    page.columns(36, |page| met(page, scene, thread), |page| reported(page, scene, thread));
}

fn met(page: &mut Page, scene: &Scene, thread: ThreadId) {
    page.heading("What it met");
    let found = alarms(scene, thread).map(|(finding, count)| {
        let text = scene.styled(finding.rule.name, look_of(finding.level).1);
        let text = text.with(&format!("  {}", scene.count_and_source(finding, count)), scene[Role::Muted]);
        (finding.subject(), text.with(&format!("  {}", brief::excerpt(&finding.message, 200)), Style::new()))
    });
    let is_counted = |failure: &&Failure| scene.alarms(failure.witness).any(|found| found.group.count() > 1);
    let failed = failures(scene, thread).filter(|failure| !is_counted(failure)).map(|failure| {
        let text = format!("  {}: {}", failure.name(scene.session), failure.what(scene.session));
        (failure.witness, scene.styled("failed", Role::Error).with(&text, Style::new()))
    });
    let mut met: Vec<(ItemId, Rich)> = found.chain(failed).take(MAX_LISTED).collect();
    met.sort_by_key(|(id, _)| *id);
    for (id, text) in &met {
        page.link(&scene.place(*id), text, *id);
    }
    match met.len() {
        0 => page.note("No failed call, and no error or warning."),
        MAX_LISTED => page.note("Open the sub-agent for the rest."),
        _ => {}
    }
}

/// A child may start with a copy of its parent's replies, which are not its own.
fn last_reply(session: &Session, thread: &Thread) -> Option<ItemId> {
    thread.items().iter().copied().rfind(|&id| session[id].kind == Kind::Reply && !session[id].is(Marks::INHERITED))
}

fn reported(page: &mut Page, scene: &Scene, thread: ThreadId) {
    let session = scene.session;
    let thread = &scene.session[thread];
    page.heading(if thread.report.is_some() { "What it reported" } else { "Its last reply" });
    let Some(id) = thread.report.or_else(|| last_reply(session, thread)).filter(|&id| scene.exists(id)) else {
        return page.note("Nothing so far.");
    };
    let label = match session[id].status {
        Status::None => String::new(),
        status => format!("labelled {}, ", status.into_str()),
    };
    page.link(&scene.place(id), &scene.styled(&format!("{label}{}", scene.delivery(id).phrase()), Role::Muted), id);
    let mut text = markdown::render(&session.read_start(id, Part::Model, REPORT_BYTES), Style::new(), scene.theme);
    if session.text(id, Part::Model).len() > REPORT_BYTES {
        text.push(" …", scene[Role::Muted]);
    }
    scene.highlight(&mut text);
    page.prose(&text);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::{Builder, Draft};

    #[test]
    fn an_inherited_reply_is_not_the_agents_own() {
        let mut session = Session::default();
        let reply = || Draft::new(Kind::Reply, "Hello.".to_owned());
        Builder::new(&mut session, ThreadId::MAIN).push(reply().mark(Marks::INHERITED));
        assert_eq!(last_reply(&session, &session[ThreadId::MAIN]), None);
        let own = Builder::new(&mut session, ThreadId::MAIN).push(reply());
        assert_eq!(last_reply(&session, &session[ThreadId::MAIN]), Some(own));
    }
}
