//! The clock of a replay. Rows come at an even pace, since real pauses last anything from an instant to days.

use std::time::{Duration, Instant};

const SPEEDS: [(&str, u64); 7] =
    [("0.5", 1600), ("1", 800), ("2", 400), ("4", 200), ("8", 100), ("16", 50), ("32", 25)];

pub struct Replay {
    speed: usize,
    /// When the next row is due; `None` while paused.
    due: Option<Instant>,
}

impl Replay {
    pub fn playing() -> Self {
        let mut replay = Self { speed: 1, due: None };
        replay.play();
        replay
    }

    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    pub fn play(&mut self) {
        self.due = Some(Instant::now() + Duration::from_millis(SPEEDS[self.speed].1));
    }

    pub fn pause(&mut self) {
        self.due = None;
    }

    pub fn change_speed(&mut self, steps: isize) {
        self.speed = self.speed.saturating_add_signed(steps).min(SPEEDS.len() - 1);
        if self.due.is_some() {
            self.play();
        }
    }

    /// Whether a row is due. If so, the wait for the next one begins.
    pub fn tick(&mut self) -> bool {
        let is_due = self.due.is_some_and(|due| due <= Instant::now());
        if is_due {
            self.play();
        }
        is_due
    }

    pub fn label(&self) -> String {
        format!("{} replay {}×", if self.due.is_some() { "▶" } else { "‖" }, SPEEDS[self.speed].0)
    }
}
