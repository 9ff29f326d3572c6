//! What a reply claims, and how the checks of its turn ended.

use ratatui::style::Style;

use crate::analysis::claims::Standing;
use crate::session::{ItemId, Kind};
use crate::text::brief::excerpt;
use crate::tui::inspector::scene::Scene;
use crate::tui::page::Page;
use crate::tui::rich::Rich;
use crate::tui::theme::Role;
use crate::view::summary::claim_mark;

const CLAIM_CHARS: usize = 300;

pub fn claims(page: &mut Page, scene: &Scene, reply: ItemId) {
    let claims = scene.analysis().review(scene.session, reply).claims;
    if !claims.is_empty() {
        page.heading("What it claims");
    }
    for claim in claims {
        let role = match claim.standing {
            Standing::Backed => Role::Ok,
            Standing::Contradicted => Role::Error,
            Standing::Unbacked | Standing::Stale => Role::Warning,
            Standing::Excused | Standing::Unchecked => Role::Muted,
        };
        let text = Rich::new(&format!("“{}”\n", excerpt(&claim.text, CLAIM_CHARS)), Style::new())
            .with(&format!("{} {}: ", claim_mark(claim.standing), claim.standing.word()), scene[role])
            .with(&claim.reason, scene[Role::Muted]);
        let result = claim.items.iter().find(|&&id| scene.session[id].kind != Kind::ToolCall);
        match result.or(claim.items.first()) {
            Some(&evidence) => page.link("says", &text, evidence),
            None => page.rich_field("says", &text),
        }
    }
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
