//! A finding: in one line for the list, and in full with its chain of cause and its rule.

use std::cmp::Reverse;

use ratatui::style::Style;

use crate::rules::{Cause, Finding, Level};
use crate::session::ItemId;
use crate::text::brief;
use crate::tui::inspector::scene::Scene;
use crate::tui::keys::Action;
use crate::tui::page::Page;
use crate::tui::rich::{Rich, markdown};
use crate::tui::theme::{Role, look_of};
use crate::view::findings::{Occurrence, gist};
use crate::view::item;

const MAX_CITED: usize = 9;
const MAX_REPEATS: usize = 5;

/// Each cause once: gravest first, then in the order of the log.
pub fn listed(scene: &Scene) -> Vec<Occurrence> {
    let mut listed: Vec<_> = scene.causes().collect();
    listed.sort_by_key(|finding| Reverse(finding.level));
    listed
}

/// `count` is how many occurrences the line stands for.
pub fn line(scene: &Scene, finding: &Occurrence, count: usize) -> Rich {
    let (mark, role) = look_of(finding.level);
    let style = if finding.level == Level::Note { scene[Role::Muted] } else { Style::new() };
    let line = scene.styled(&format!("{mark} {:18} ", finding.rule.name), role);
    let line = line.with(&format!("{}  ", scene.count_and_source(finding, count)), scene[Role::Tool].not_bold());
    let line = line.with(&format!("{}  ", scene.place(finding.subject())), scene[Role::Muted]);
    line.with(&gist(scene.session, finding), style)
}

/// One occurrence among others of its cause, whose message they share.
pub fn repeat_line(scene: &Scene, finding: &Occurrence) -> Rich {
    let id = finding.subject();
    let lead = format!("{:11} {:>13}  ", scene.place(id), item::size(scene.session, [id]));
    scene.styled(&lead, Role::Muted).with(&item::title(scene.session, id), Style::new())
}

pub fn explain(page: &mut Page, scene: &Scene, finding: &Occurrence) {
    let (mark, role) = look_of(finding.level);
    let basis = finding.evidence.map(|evidence| format!(" · {}", evidence.phrase())).unwrap_or_default();
    let count = scene.count(&finding.group);
    let source = scene.count_and_source(finding, count);
    let facts = format!("  {} · {} · {source}{basis}", finding.level.into_str(), scene.place(finding.subject()));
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
            &scene
                .styled(&format!("The cause lies with the {}: ", cause.into_str()), Role::Title)
                .with(why, Style::new()),
        );
    }
    if count > 1 {
        repeats(page, scene, finding, count);
    }
    let rule = finding.rule;
    for (heading, text) in
        [("What it means", rule.meaning), ("How to fix the cause", rule.fix), ("An example", rule.example)]
    {
        page.heading(heading);
        page.prose(&markdown::render(text, Style::new(), scene.theme));
    }
}

/// The next few occurrences of the same cause. After the last comes the first.
fn repeats(page: &mut Page, scene: &Scene, finding: &Occurrence, count: usize) {
    page.heading(&format!("The same cause, {}", brief::counted(count - 1, "more time")));
    let later = scene.occurrences(&finding.group).filter(|other| other.number > finding.number);
    let earlier = scene.occurrences(&finding.group).take_while(|other| other.number < finding.number);
    for id in later.chain(earlier).take(MAX_REPEATS).map(|other| other.subject()) {
        let title = brief::excerpt(&item::title(scene.session, id), page.width() / 2);
        page.link(&scene.place(id), &Rich::new(&title, Style::new()), id);
    }
    if count - 1 > MAX_REPEATS {
        let [list, right] = [Action::Findings, Action::Right].map(|action| scene.keymap.label(action));
        page.note(&format!("In the list of findings ({list}), {right} lists all {count}."));
    }
}

/// The chain of cause, or for want of one the records that the finding rests on.
fn steps(page: &mut Page, scene: &Scene, finding: &Finding) {
    let titled = |&id: &ItemId| (scene.session[id].kind.short(), item::title(scene.session, id), id);
    let steps: Vec<_> = match finding.chain.is_empty() {
        true => finding.own_items().iter().take(MAX_CITED).map(titled).collect(),
        false => finding.chain.iter().map(|step| (step.label, step.text.clone(), step.item)).collect(),
    };
    let width = steps.iter().map(|(label, ..)| label.len()).max().unwrap_or(0);
    for (label, text, id) in steps {
        let text = Rich::new(&text, Style::new()).with(&format!("  {}", scene.place(id)), scene[Role::Muted]);
        page.link(&format!("{label:width$}"), &text, id);
    }
}
