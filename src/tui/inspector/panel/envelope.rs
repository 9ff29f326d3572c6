//! A tool result's envelope (boundary, status, payload, completeness) at each hop from the tool to the model.

use ratatui::style::Style;
use ratatui::text::Line;

use crate::analysis::delivery::{Told, When, told};
use crate::analysis::{Failure, Then};
use crate::session::{Cut, Delivery, ItemId, Marks, Part, Status};
use crate::text::brief;
use crate::tui::inspector::scene::Scene;
use crate::tui::lines::fit;
use crate::tui::page::Page;
use crate::tui::rich::Rich;
use crate::tui::theme::Role;
use crate::view::summary::then_text;

const HOPS: [&str; 3] = ["tool", "→ harness", "→ provider → model"];
const PARTS: [&str; 4] = ["boundary", "status", "payload", "completeness"];

pub fn describe(page: &mut Page, scene: &Scene, id: ItemId) {
    page.heading("The envelope, hop by hop");
    let failure = scene.analysis().failure_behind(scene.session, id);
    let hops = [from_tool(scene, id, failure), from_harness(scene, id), to_model(scene, id)];
    let titles = HOPS.map(|hop| scene.styled(hop, Role::Tool));
    table_row(page, scene, "", titles.each_ref());
    for (index, part) in PARTS.iter().enumerate() {
        table_row(page, scene, part, hops.each_ref().map(|hop| &hop[index]));
    }
    if let Some(failure) = failure.filter(|_| scene.delivery(id) != Delivery::Pending) {
        page.space();
        page.prose(&delivery(scene, told(scene.session, failure, When::First)));
    }
    if let Some(failure) = failure {
        page.space();
        sequel(page, scene, failure);
    }
}

/// Whether the model was told of a failure.
pub fn delivery(scene: &Scene, told: Told) -> Rich {
    match told {
        Told::Text(by) => plain(&format!("The text at {} told the model of the failure.", scene.place(by))),
        Told::Flag(_) => plain("Only the error flag told the model of the failure."),
        Told::Lost(loss) => scene.styled(&format!("The failure was lost: {}.", loss.hop.words()), Role::Error),
        Told::Unknown => scene.styled("The inputs do not show that the model was told of the failure.", Role::Changed),
    }
}

/// What became of a failure, as far as a replay has come.
pub fn sequel(page: &mut Page, scene: &Scene, failure: &Failure) {
    let later = if let Then::Fixed(by) = failure.then() { Some(by) } else { failure.retried_by() };
    let text = plain(&then_text(scene.session, failure));
    let is_all_known = scene.session.ids().next_back().is_some_and(|last| scene.exists(last));
    match later.filter(|&id| scene.exists(id)) {
        Some(id) => page.link("afterwards", &text, id),
        None if is_all_known => page.rich_field("afterwards", &text),
        None => page.field("afterwards", "not put right so far"),
    }
}

fn table_row(page: &mut Page, scene: &Scene, label: &str, cells: [&Rich; 3]) {
    let label_width = 14.min(page.width() / 4);
    let width = ((page.width() - label_width) / 3).min(36);
    let mut columns = cells.map(|cell| cell.wrap(width.saturating_sub(2)).collect::<Vec<_>>().into_iter());
    let mut label = Some(scene.styled(label, Role::Muted).line(label_width));
    while columns.iter().any(|column| column.len() > 0) {
        let cells = columns.iter_mut().flat_map(|column| fit(column.next().unwrap_or_default(), width).spans);
        page.line(fit(label.take().unwrap_or_default(), label_width).spans.into_iter().chain(cells).collect::<Line>());
    }
}

fn plain(text: &str) -> Rich {
    Rich::new(text, Style::new())
}

fn size(scene: &Scene, id: ItemId, part: Part) -> String {
    format!("{} of text", brief::bytes(scene.session.text(id, part).len() as u64))
}

/// What the tool handed over, as far as the log holds it.
fn from_tool(scene: &Scene, id: ItemId, failure: Option<&Failure>) -> [Rich; 4] {
    let session = scene.session;
    let item = &scene.session[id];
    if item.status == Status::Missing || item.is(Marks::SYNTHETIC) {
        return ["no result", "none", "none", "none"].map(|text| scene.styled(text, Role::Changed));
    }
    let boundary = match session.call_of(id) {
        Some(call) => plain(&format!("answers the call at {}", scene.place(call))),
        None => scene.styled("no call is logged", Role::Changed),
    };
    let status = match (failure, session.exit_code(id)) {
        (Some(failure), _) => {
            scene.styled(&format!("failed: {}", brief::excerpt(&failure.what(session), 80)), Role::Error)
        }
        (None, Some(code)) => plain(&format!("exit code {code}")),
        (None, None) => plain("no sign of failure"),
    };
    let details = if session.has(id, Part::Details) { ", and details" } else { "" };
    let completeness = match item.status {
        Status::Running => plain("still running"),
        Status::Interrupted => plain("interrupted"),
        _ => scene.styled("as logged", Role::Muted),
    };
    [boundary, status, plain(&format!("{}{details}", size(scene, id, Part::Content))), completeness]
}

fn from_harness(scene: &Scene, id: ItemId) -> [Rich; 4] {
    let session = scene.session;
    let item = &scene.session[id];
    let boundary = match session.read_start(id, Part::CallId, 256) {
        call_id if call_id.is_empty() => scene.styled("no id; by its order", Role::Muted),
        call_id => plain(&format!("id {}", brief::excerpt(&call_id, 32))),
    };
    let label = if item.status == Status::None {
        "no label".to_owned()
    } else {
        format!("labelled {}", item.status.into_str())
    };
    let status = plain(&format!("{label}{}", if item.is(Marks::ERROR_FLAG) { ", error flag set" } else { "" }));
    let mut payload = plain(&size(scene, id, Part::Model));
    for (applies, loss) in
        [(session.has(id, Part::Details), "; details stripped"), (item.is(Marks::REWRITTEN), "; rewritten")]
    {
        if applies {
            payload.push(loss, scene[Role::Changed]);
        }
    }
    let completeness = match item.cut {
        Cut::Silent => scene.styled("cut, with no notice", Role::Error),
        Cut::Announced => scene.styled("cut, with a notice", Role::Changed),
        Cut::No => plain("no cut recorded"),
    };
    [boundary, status, payload, completeness]
}

fn to_model(scene: &Scene, id: ItemId) -> [Rich; 4] {
    let session = scene.session;
    let item = &scene.session[id];
    let (Delivery::Sent(number), Some(request)) = (scene.delivery(id), session.first_request(id)) else {
        return [scene.styled(&scene.delivery(id).phrase(), Role::Changed), plain(""), plain(""), plain("")];
    };
    let api = Some(&session[request.api]).filter(|api| !api.is_empty()).unwrap_or("the API");
    let status = match (item.is(Marks::ERROR_FLAG), request.carries_flag) {
        (true, Some(true)) => plain("error flag carried"),
        (true, Some(false)) => scene.styled(&format!("flag lost: {api} carries none"), Role::Error),
        (true, None) => scene.styled("not known if the flag is carried", Role::Changed),
        (false, _) => plain("not marked as an error; only the text tells"),
    };
    let text = brief::excerpt(&session.read_start(id, Part::Model, 512), 60);
    let completeness =
        if item.is_cut() { scene.styled("part of the output", Role::Changed) } else { plain("as handed on") };
    [plain(&format!("in request {number}")), status, plain(&format!("“{text}”")), completeness]
}
