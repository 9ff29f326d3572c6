//! A finding: in one line for the list, and in full with its chain of cause and its rule.

use std::cmp::Reverse;
use std::sync::Arc;

use ratatui::style::Style;

use crate::rules::{Cause, Finding, Level};
use crate::session::ItemId;
use crate::text::brief;
use crate::tui::inspector::scene::Scene;
use crate::tui::inspector::wording;
use crate::tui::page::Page;
use crate::tui::rich::{Rich, markdown};
use crate::tui::theme::{Role, look_of};

const MAX_CITED: usize = 9;

/// Gravest first, then in the order of the log.
pub fn listed(scene: &Scene) -> Vec<Arc<Finding>> {
    let mut listed: Vec<_> = scene.log.findings().iter().filter(|finding| scene.knows(finding)).cloned().collect();
    listed.sort_by_key(|finding| Reverse(finding.level));
    listed
}

pub fn line(scene: &Scene, finding: &Finding) -> Rich {
    let (mark, role) = look_of(finding.level);
    let style = if finding.level == Level::Note { scene[Role::Muted] } else { Style::new() };
    let line = scene.styled(&format!("{mark} {:17} ", finding.rule.name), role);
    let line = line.with(&format!("{:9} ", scene.place(finding.subject())), scene[Role::Muted]);
    line.with(&brief::excerpt(&finding.message, 300), style)
}

pub fn explain(page: &mut Page, scene: &Scene, finding: &Finding) {
    let (mark, role) = look_of(finding.level);
    let basis = finding.evidence.map(|evidence| format!(" · {}", evidence.phrase())).unwrap_or_default();
    let facts = format!("  {} · {}{basis}", finding.level.word(), scene.place(finding.subject()));
    page.space();
    page.prose(
        &Rich::new(&format!("{mark} {}", finding.rule.name), scene[role].bold()).with(&facts, scene[Role::Muted]),
    );
    page.prose(&Rich::new(&finding.message, Style::new()));
    page.space();
    steps(page, scene, finding);
    if let Some(cause) = finding.cause {
        let why = match cause {
            Cause::Model => "it had the evidence in its context when it wrote this",
            Cause::Harness => "the model did not have the evidence when it wrote this",
        };
        page.space();
        page.prose(
            &scene.styled(&format!("The cause lies with the {}: ", cause.word()), Role::Title).with(why, Style::new()),
        );
    }
    let rule = finding.rule;
    for (heading, text) in
        [("What it means", rule.meaning), ("How to fix the cause", rule.fix), ("An example", rule.example)]
    {
        page.heading(heading);
        page.prose(&markdown::render(text, Style::new(), scene.theme));
    }
}

/// The chain of cause, or for want of one the records that the finding rests on.
fn steps(page: &mut Page, scene: &Scene, finding: &Finding) {
    let titled = |&id: &ItemId| (scene.session[id].kind.short(), wording::title(scene.session, id), id);
    let steps: Vec<_> = match finding.chain.is_empty() {
        true => finding.items.iter().take(MAX_CITED).map(titled).collect(),
        false => finding.chain.iter().map(|step| (step.label, step.text.clone(), step.item)).collect(),
    };
    let width = steps.iter().map(|(label, ..)| label.len()).max().unwrap_or(0);
    for (label, text, id) in steps {
        let text = Rich::new(&text, Style::new()).with(&format!("  {}", scene.place(id)), scene[Role::Muted]);
        page.link(&format!("{label:width$}"), &text, id);
    }
}
