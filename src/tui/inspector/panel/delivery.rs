//! What became of an item, and why sightline believes so.

use ratatui::style::Style;

use super::{envelope, turn};
use crate::analysis::growth::estimate_tokens;
use crate::session::{Caller, Evidence, Exit, ItemId, Kind, Marks, Part, Presence};
use crate::text::{brief, time};
use crate::tui::inspector::scene::Scene;
use crate::tui::page::Page;
use crate::tui::rich::Rich;
use crate::tui::theme::Role;
use crate::view::Sides;
use crate::view::item::{size, title};
use crate::view::sources::label;

const MAX_LISTED: usize = 6;

const REMARKS: &[(Marks, &str)] = &[
    (Marks::ROUTINE, "The harness does this routinely."),
    (Marks::SYNTHETIC, "The harness made it up."),
    (Marks::INHERITED, "It was copied from the session that this one was forked from."),
    (Marks::ABORTED, "Its reply was aborted or ended in an error."),
    (Marks::REWRITTEN, "The model got other text than the screen or the log holds."),
    (Marks::SHOWS_MORE, "The screen showed text that the model never got."),
    (Marks::FOR_MODEL, "Its author meant it for the model."),
    (Marks::BROKEN_CHAIN, "Its place in the chain of records is broken."),
    (Marks::STAND_IN, "It took another item's place in the context."),
    (Marks::CAPTURED, "It is known from a captured request, and is in no log."),
];

pub fn describe(page: &mut Page, scene: &Scene, id: ItemId) {
    let session = scene.session;
    let item = &scene.session[id];
    let sides = Sides::on_reading(session, id);
    let mut what = scene.styled(format!("{} {}", item.kind.short(), session.name(id)).trim_end(), Role::Title);
    what.append_apart(&scene.styled(&format!("{} {}", sides.mark(), sides.meaning()), sides.role()));
    page.prose(&what);
    page.space();
    page.field("source", &label(session, session.source(id)));
    page.field("axis", &format!("{}: {}", item.axis.into_str(), item.axis.meaning()));
    page.field("screen", item.screen.phrase());
    page.field("model", &requests(scene, id));
    departures(page, scene, id);
    cost(page, scene, id);
    page.rich_field("because", &reason(scene, id));
    let time = session.time(id).and_then(|time| time::in_full(time, scene.zone));
    let time = time.map(|time| format!(" · {time}")).unwrap_or_default();
    page.rich_field("record", &scene.styled(&format!("{}{time}", session.location(id)), Role::Muted));
    if let Some(other) = session.result_of(id).or(session.belongs_to(id)).filter(|&other| scene.exists(other)) {
        let label = if item.is(Marks::STAND_IN) { "original" } else { session[other].kind.short() };
        page.link(label, &Rich::new(&title(session, other), Style::new()), other);
    }
    let result = match item.kind {
        Kind::ToolCall => session.result_of(id),
        kind => (kind == Kind::ToolResult).then_some(id),
    };
    result
        .into_iter()
        .filter(|&result| scene.exists(result))
        .for_each(|result| envelope::describe(page, scene, result));
    turn::checks(page, scene, id);
}

fn requests(scene: &Scene, id: ItemId) -> String {
    let item = &scene.session[id];
    let delivery = scene.delivery(id);
    let mut stays: Vec<_> = scene.session.timeline().requests(item.thread, id).collect();
    stays.reverse();
    let origin = item.request().map(|number| format!("written in answer to request {number}; ")).unwrap_or_default();
    match stays.iter().map(ExactSizeIterator::len).sum() {
        count @ 2.. if delivery.sent() == Some(true) => {
            format!("{origin}sent in {}: {}", brief::counted(count, "request"), brief::spans(&stays))
        }
        _ => format!("{origin}{}", delivery.phrase()),
    }
}

/// Its size, and what that came to over all the requests that held it.
fn cost(page: &mut Page, scene: &Scene, id: ItemId) {
    let session = scene.session;
    let held: usize = session.timeline().requests(session[id].thread, id).map(|stay| stay.len()).sum();
    let once = size(session, [id]);
    let total = brief::thousands(estimate_tokens(u64::from(session[id].size) * held as u64));
    match held {
        0 => {}
        1 => page.field("size", &once),
        _ => page.field("size", &format!("{once} in each, ~{total} in all")),
    }
}

fn departures(page: &mut Page, scene: &Scene, id: ItemId) {
    // An item that only moved within the context left it and came back before any request.
    let is_real = |exit: &Exit| scene.session.presence(id, exit.request) != Presence::In;
    for exit in scene.session.timeline().exits(scene.session[id].thread, id).filter(is_real).take(MAX_LISTED) {
        let text = scene.styled(&exit.to_string(), Role::Changed);
        match exit.by {
            Some(by) => page.link("then", &text.with(&format!(", at {}", scene.place(by)), Style::new()), by),
            None => page.rich_field("then", &text),
        }
    }
}

fn reason(scene: &Scene, id: ItemId) -> Rich {
    let session = scene.session;
    let item = &scene.session[id];
    let own = session.read(id, Part::Reason);
    let own = if item.is(Marks::DAMAGED) { format!("It could not be read: {own}.") } else { own };
    let remarks = REMARKS.iter().filter(|(marks, _)| item.is(*marks)).map(|(_, remark)| *remark);
    let caller = match item.caller {
        Caller::Model | Caller::Provider => "",
        Caller::Script => "It is a step of a script, not a call by the model.",
        Caller::User => "The user ran it, not the model.",
    };
    let sentences: Vec<&str> =
        [own.as_str()].into_iter().chain(remarks).chain([caller]).filter(|text| !text.is_empty()).collect();
    let basis = match session.evidence(id) {
        Some(Evidence::Wire) => "The model's side was seen in the request itself, so it is exact.",
        Some(Evidence::Log) => {
            "This is by the log and the harness's known rules. An extension can change a request and leave no trace; \
             `sightline record` captures what is really sent."
        }
        None => "The inputs cannot tell whether it was sent. `sightline record` captures what is really sent.",
    };
    let gap = if sentences.is_empty() { "" } else { "\n" };
    Rich::new(&sentences.join(" "), Style::new()).with(&format!("{gap}{basis}"), scene[Role::Muted])
}
