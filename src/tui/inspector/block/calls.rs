//! The one line that stands for a run of calls on which both sides agree.

use ratatui::text::Line;

use super::Layout;
use crate::session::{ItemId, Kind};
use crate::text::brief::{counted, excerpt};
use crate::tui::lines::spread;
use crate::tui::theme::Role;
use crate::view::Sides;
use crate::view::item::{size, subject};

/// No line has room for more.
const MAX_SUBJECTS: usize = 6;
const MIN_SUBJECT_CHARS: usize = 28;

/// Some models begin every command by going to the project's folder.
fn after_cd(command: &str) -> &str {
    command.split_once(" && ").filter(|(first, _)| first.starts_with("cd ")).map_or(command, |(_, rest)| rest)
}

impl Layout<'_> {
    pub(super) fn folded_calls(&self) -> Line<'static> {
        let scene = self.scene;
        let session = scene.session;
        let members: Vec<ItemId> = self.rows.members(scene.log, self.row).filter(|&id| scene.exists(id)).collect();
        let calls: Vec<ItemId> = members.iter().copied().filter(|&id| session[id].kind == Kind::ToolCall).collect();
        let mut tools: Vec<(&str, usize)> = Vec::new();
        for name in calls.iter().map(|&call| session.name(call)) {
            match tools.iter_mut().find(|(known, _)| *known == name) {
                Some((_, count)) => *count += 1,
                None => tools.push((name, 1)),
            }
        }
        let tool =
            |&(name, count): &(&str, usize)| if count > 1 { format!("{name} ×{count}") } else { name.to_owned() };
        let tools: Vec<String> = tools.iter().map(tool).collect();
        let mut subjects: Vec<String> =
            calls.iter().take(MAX_SUBJECTS).filter_map(|&call| subject(session, call)).collect();
        subjects.dedup();
        let width = self.columns.whole;
        let room = (width * 2 / 3 / subjects.len().max(1)).max(MIN_SUBJECT_CHARS);
        let subjects: Vec<String> = subjects.iter().map(|subject| excerpt(after_cd(subject), room)).collect();
        let indent = if self.columns.is_single { "  " } else { "" };
        let text = scene
            .styled(&format!("{indent}⋯ {}  ", counted(calls.len(), "call")), Role::Muted)
            .with(&tools.join(", "), scene[Role::Tool])
            .with(&format!("  {}", subjects.join(" · ")), scene[Role::Muted]);
        let is_reminder =
            |&&id: &&ItemId| session[id].kind == Kind::Injection && Sides::of(session, id) == Sides::ModelOnly;
        let reminders = match members.iter().filter(is_reminder).count() {
            0 => String::new(),
            count => format!(" {} {count} hidden ", Sides::ModelOnly.mark()),
        };
        let figures = scene.styled(&format!("{reminders} {}", size(session, members)), Role::Muted);
        spread(text.line(width), figures.line(width / 2), width)
    }
}
