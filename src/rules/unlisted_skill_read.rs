//! `unlisted-skill-read`

use super::{Level, Report, Rule, Scope};
use crate::analysis::quotes;
use crate::session::{ItemId, Kind, Marks, Part, Presence, Status, Tool};

pub static RULE: Rule = Rule {
    name: "unlisted-skill-read",
    level: Level::Note,
    summary: "the model opened a skill that the prompt did not list",
    meaning: "Leaving a skill out of the prompt only stops it from being advertised. Its file is still there, and a \
        model with a file tool can find it.",
    example: "A skill is marked as not for the model to invoke. The model lists the skills folder, and reads it.",
    fix: "To keep a skill from the model, move it out of reach or block the path with a hook.",
    subjects: &[Kind::ToolCall],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let item = &scope.session[id];
    let (Tool::Read | Tool::Shell, Some(number)) = (item.tool, item.request()) else { return };
    let thread = &session[item.thread];
    let is_list =
        |&&list: &&ItemId| session[list].is(Marks::SKILL_LIST) && session.presence(list, number) == Presence::In;
    let Some(result) =
        session.result_of(id).filter(|&result| session[result].status == Status::Ok && !thread.listings().is_empty())
    else {
        return;
    };
    let subject = session.read_start(id, Part::Subject, 1 << 10).replace('\\', "/");
    let Some(skill) = skill_in(&subject).filter(|_| quotes(session, id)) else { return };
    let lists: Vec<ItemId> = thread.listings().iter().filter(is_list).copied().collect();
    let names_it = |id: ItemId| session.read(id, Part::Model).contains(skill);
    let asked_for = thread.turn(id).first().is_some_and(|&prompt| names_it(prompt));
    if !lists.is_empty() && !asked_for && !lists.iter().copied().any(names_it) {
        report
            .add(id, || format!("The model opened the skill \"{skill}\", which its prompt does not list."))
            .citing([result])
            .alone();
    }
}

/// A skill is named after the folder that holds its SKILL.md.
fn skill_in(subject: &str) -> Option<&str> {
    let folder = subject.split_once("/SKILL.md")?.0.rsplit(['/', ' ']).next()?;
    (!folder.is_empty() && folder.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))).then_some(folder)
}
