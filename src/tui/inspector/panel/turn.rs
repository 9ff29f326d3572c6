//! What a reply claims, and how the checks of its turn ended.

use ratatui::style::Style;

use crate::session::{ItemId, Kind, Part};
use crate::text::brief::excerpt;
use crate::tui::inspector::scene::Scene;
use crate::tui::page::Page;
use crate::tui::rich::{Rich, markdown};
use crate::tui::theme::Role;
use crate::view::Words;
use crate::view::item::opening;
use crate::view::summary::{claim_evidence, claim_mark, claim_tone};

const CLAIM_CHARS: usize = 300;
const REPLY_BYTES: usize = 16 << 10;
/// How far from its end a turn's last reply is looked for.
const MAX_TRAILING_ITEMS: usize = 200;

/// A reply at which the model stopped, under what backs it.
pub fn report(page: &mut Page, scene: &Scene, reply: ItemId) {
    page.heading("What it claims");
    if claims(page, scene, reply) == 0 {
        page.note("Nothing that the calls could confirm or contradict, such as tests that pass or a push.");
    }
    checks(page, scene, reply);
    page.heading("The reply");
    page.prose(&markdown::render(
        &scene.session.read_start(reply, Part::Content, REPLY_BYTES),
        Style::new(),
        scene.theme,
    ));
}

/// The preview of a turn in a list.
pub fn describe(page: &mut Page, scene: &Scene, prompt: ItemId) {
    let session = scene.session;
    page.short_link("prompt", &Rich::new(&opening(session, prompt), Style::new()), prompt);
    let mut latest = scene.thread().turn(prompt).iter().rev().take(MAX_TRAILING_ITEMS);
    if let Some(&reply) = latest.find(|&&id| session[id].kind == Kind::Reply) {
        page.short_link("last reply", &Rich::new(&opening(session, reply), Style::new()), reply);
        claims(page, scene, reply);
    }
    for (text, run) in scene.checks(prompt) {
        page.link("check", &text, run);
    }
}

/// Returns how many there are.
fn claims(page: &mut Page, scene: &Scene, reply: ItemId) -> usize {
    let claims = scene.analysis().review(scene.session, reply).claims;
    for claim in &claims {
        let verdict = format!("{} {}: ", claim_mark(claim.standing), claim.standing.into_str());
        let mut text = Rich::new(&format!("“{}”\n", excerpt(&claim.text, CLAIM_CHARS)), Style::new());
        text.append(&scene.rich(&Words::new(claim_tone(claim.standing), verdict)));
        text.push(&claim.reason, scene[Role::Muted]);
        match claim_evidence(scene.session, claim) {
            Some(evidence) => page.link("says", &text, evidence),
            None => page.rich_field("says", &text),
        }
    }
    claims.len()
}

pub fn checks(page: &mut Page, scene: &Scene, id: ItemId) {
    let checks = scene.checks(id);
    if !checks.is_empty() {
        page.heading("How the turn ends");
    }
    for (text, run) in checks {
        page.link("check", &text, run);
    }
}
