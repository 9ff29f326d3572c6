//! What fills a request's context. The shares are estimated from text sizes; only the token count is the provider's.

use ratatui::text::{Line, Span};

use super::scene::Scene;
use crate::session::{Answer, Session, Share, ThreadId};
use crate::text::brief::thousands;
use crate::tui::lines::spread;
use crate::tui::rich::Rich;
use crate::tui::theme::Role;

/// Each has its own glyph, so that the bar reads without colour.
const PARTS: [(Share, &str, Role); 5] = [
    (Share::System, "█", Role::BarSystem),
    (Share::Tools, "▓", Role::BarTools),
    (Share::Messages, "▒", Role::BarTalk),
    (Share::Results, "░", Role::BarResults),
    (Share::Hidden, "▚", Role::BarHidden),
];

#[derive(Default)]
pub struct Shares {
    bytes: [u64; PARTS.len()],
    tokens: u32,
    /// The most tokens in any request of the thread. A full bar stands for this many.
    peak: u32,
}

impl Shares {
    pub fn of(session: &Session, thread: ThreadId, request: u32) -> Self {
        let mut bytes = [0; PARTS.len()];
        for item in session.timeline().context(thread, request).into_iter().map(|id| &session[id]) {
            bytes[item.share() as usize] += u64::from(item.size);
        }
        let requests = session[thread].requests();
        let peak = requests.iter().map(|request| request.usage.input).max().unwrap_or(0);
        // A request that failed or was aborted has no count, and was about as large as the one before.
        let answered = requests.iter().take(request as usize).rfind(|request| request.answer == Answer::Given);
        let own = session[thread].request(request).filter(|request| request.usage.input > 0);
        Self { bytes, tokens: own.or(answered).map_or(0, |request| request.usage.input), peak }
    }

    pub fn line(&self, scene: &Scene, width: usize) -> Line<'static> {
        let total: u64 = self.bytes.iter().sum();
        let mut line = Line::from(Span::styled("context ", scene[Role::Muted]));
        if total == 0 || scene.view.masked {
            line.push_span(Span::styled(
                if scene.view.masked { "covered" } else { "no request yet" },
                scene[Role::Muted],
            ));
            return line;
        }
        let count = match self.tokens {
            0 => scene.styled(" no token count", Role::Muted),
            tokens => scene.styled(&format!(" {}", thousands(tokens)), Role::Title).with(" tokens", scene[Role::Muted]),
        };
        let length = if width < 100 { width / 6 } else { width / 4 }.clamp(PARTS.len(), 48);
        line.spans.extend(self.bar(scene, length, total));
        line.spans.extend(count.line(width).spans);
        let room = width.saturating_sub(line.width() + 2);
        spread(line, self.legend(scene, total, room).line(room), width)
    }

    fn bar(&self, scene: &Scene, length: usize, total: u64) -> Vec<Span<'static>> {
        let present = self.bytes.iter().filter(|&&bytes| bytes > 0).count();
        let filled = match self.tokens {
            0 => length,
            tokens => (length as u64 * u64::from(tokens)).div_ceil(self.peak.into()) as usize,
        };
        // Every part that is there at all gets a cell, since a little hidden text can matter most.
        let spare = filled.saturating_sub(present) as u64;
        let mut spans = Vec::new();
        let mut sum = 0;
        let mut drawn = 0;
        for (bytes, (_, glyph, role)) in self.bytes.into_iter().zip(PARTS).filter(|(bytes, _)| *bytes > 0) {
            sum += bytes;
            let end = spans.len() + 1 + ((spare * sum + total / 2) / total) as usize;
            spans.push(Span::styled(glyph.repeat(end - drawn), scene[role]));
            drawn = end;
        }
        spans.push(Span::styled("·".repeat(length.saturating_sub(drawn)), scene[Role::Border]));
        spans
    }

    /// The smallest shares give way when room is short, but never the hidden one.
    fn legend(&self, scene: &Scene, total: u64, room: usize) -> Rich {
        let mut parts: Vec<usize> = (0..PARTS.len()).filter(|&part| self.bytes[part] > 0).collect();
        loop {
            let mut legend = scene.styled(if room >= 80 { "estimated" } else { "est." }, Role::Muted);
            for &part in &parts {
                let ((kind, glyph, role), share) = (PARTS[part], (self.bytes[part] * 100 + total / 2) / total);
                let share = if share == 0 { "<1".to_owned() } else { share.to_string() };
                legend.push(&format!("  {glyph}"), scene[role]);
                legend.push(&format!(" {} {share}%", kind.into_str()), scene[Role::Muted]);
            }
            let least = parts.iter().copied().min_by_key(|&part| (PARTS[part].2 == Role::BarHidden, self.bytes[part]));
            match least {
                None => return Rich::default(),
                Some(_) if legend.width() <= room => return legend,
                Some(least) => parts.retain(|&part| part != least),
            }
        }
    }
}
