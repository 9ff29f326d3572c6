//! The lines between rows: the head of a turn, a compaction, and the place where the chosen request was sent.

use ratatui::text::{Line, Span};

use super::Layout;
use crate::session::ItemId;
use crate::text::time::date_and_clock;
use crate::tui::lines::{banner, fit, join};
use crate::tui::rich::Rich;
use crate::tui::theme::Role;
use crate::view::diff::compaction_figures;

impl Layout<'_> {
    /// What stands between the row that ends with `above` and this one.
    pub(super) fn dividers(&self, above: Option<ItemId>) -> Vec<Line<'static>> {
        let is_crossed =
            |position: usize| self.row.last.index() >= position && above.is_none_or(|above| above.index() < position);
        let lines = [self.turn_head(above), self.compaction(is_crossed), self.chosen_request(is_crossed)];
        lines.into_iter().flatten().collect()
    }

    /// Under a filter, it stands before whichever row of the turn comes first.
    fn turn_head(&self, above: Option<ItemId>) -> Option<Line<'static>> {
        let scene = self.scene;
        let prompts = scene.thread().prompts();
        let number = prompts.partition_point(|&prompt| prompt <= self.row.first);
        let prompt = *prompts.get(number.checked_sub(1)?).filter(|&&prompt| Some(prompt) > above)?;
        let time = scene.session.time(prompt).and_then(|time| date_and_clock(time, scene.zone));
        let time = time.map(|time| format!(" · {time}")).unwrap_or_default();
        let title = scene.styled(&format!("Turn {number}"), Role::Title).with(&time, scene[Role::Muted]);
        Some(self.ruled(&title, "─", Role::Border))
    }

    fn compaction(&self, is_crossed: impl Fn(usize) -> bool) -> Option<Line<'static>> {
        let scene = self.scene;
        let compactions = scene.log.compactions(scene.view.thread);
        let compaction =
            compactions.iter().rfind(|it| is_crossed(it.position(scene.thread())) && !scene.view.masked)?;
        let figures = format!(" · {}", compaction_figures(compaction));
        let title =
            Rich::new(scene.term("Compaction"), scene[Role::Changed].bold()).with(&figures, scene[Role::Changed]);
        Some(self.ruled(&title, "━", Role::Changed))
    }

    fn chosen_request(&self, is_crossed: impl Fn(usize) -> bool) -> Option<Line<'static>> {
        let scene = self.scene;
        let number = scene.view.request?;
        scene.thread().request(number).filter(|request| is_crossed(request.position as usize))?;
        let caption = Span::styled(format!("↑ request {number} is sent here"), scene[Role::Accent]);
        Some(banner(caption.into(), "─", scene[Role::Accent].not_bold(), self.columns.whole))
    }

    fn ruled(&self, title: &Rich, glyph: &str, role: Role) -> Line<'static> {
        let width = self.columns.whole;
        let rule = |length: usize| Line::from(Span::styled(glyph.repeat(length), self.scene[role]));
        let title = title.line(width.saturating_sub(4));
        let rest = width.saturating_sub(title.width() + 4);
        fit(join([rule(2), " ".into(), title, " ".into(), rule(rest)]), width)
    }
}
