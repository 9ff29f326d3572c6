//! Runs the inspector for tests without a terminal, and writes small logs for it.

use super::Inspector;
use crate::config::Config;
use crate::engine::Inputs;
use crate::harness::Target;
use crate::rules::Levels;
use crate::tui::app::{Flow, Input, Screen, Waker, render};
use crate::tui::settings::{Colours, Settings};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use serde_json::json;
use std::io::Write;
use std::time::{Duration, Instant};
use tempfile::TempDir;
use unicode_width::UnicodeWidthStr;

pub struct Rig {
    pub inspector: Inspector,
    pub settings: Settings,
    pub area: Rect,
    pub folder: TempDir,
}

impl Rig {
    pub fn new(log: &str, width: u16, height: u16) -> Self {
        Self::with(log, Rect::new(0, 0, width, height), &Config::default())
    }

    pub fn with(log: &str, area: Rect, config: &Config) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("session.jsonl");
        std::fs::write(&path, log).unwrap();
        Self::open(Inputs::log(Target::file(&path)), folder, area, config)
    }

    pub fn open(inputs: Inputs, folder: TempDir, area: Rect, config: &Config) -> Self {
        let inspector = Inspector::open(inputs, Levels::default(), Waker::detached()).unwrap();
        let mut settings = Settings::new(config, None, Colours::True).unwrap();
        settings.zone = jiff::tz::TimeZone::UTC;
        let mut rig = Self { inspector, settings, area, folder };
        rig.wait(|rig| rig.inspector.seen.has_settled);
        rig
    }

    pub fn wait(&mut self, mut condition: impl FnMut(&mut Self) -> bool) {
        let started = Instant::now();
        while {
            self.frame();
            !condition(self)
        } {
            assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting at\n{}", self.text());
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    pub fn wait_for(&mut self, text: &str) {
        self.wait(|rig| rig.text().contains(text));
    }

    pub fn append(&self, text: &str) {
        let mut file = std::fs::OpenOptions::new().append(true).open(self.folder.path().join("session.jsonl")).unwrap();
        file.write_all(text.as_bytes()).unwrap();
    }

    pub fn replace(&self, log: &str) {
        std::fs::write(self.folder.path().join("new"), log).unwrap();
        std::fs::rename(self.folder.path().join("new"), self.folder.path().join("session.jsonl")).unwrap();
    }

    pub fn frame(&mut self) -> Buffer {
        render(&mut self.inspector, self.area, &self.settings).unwrap()
    }

    pub fn input(&mut self, input: Input) -> Flow {
        let flow = self.inspector.update(input, &mut self.settings);
        self.frame();
        flow
    }

    /// Presses keys, and returns the screen after them.
    pub fn press(&mut self, keys: &str) -> String {
        keys.split(' ').for_each(|key| _ = self.input(Input::Key(key.parse().unwrap())));
        self.text()
    }

    pub fn search(&mut self, key: &str, query: &str) -> String {
        self.press(key);
        self.input(Input::Paste(query.into()));
        self.wait(|rig| rig.inspector.lens.search.as_ref().unwrap().is_over());
        self.text()
    }

    pub fn text(&mut self) -> String {
        rows(&self.frame())
            .map(|cells| format!("{}\n", cells.map(|cell| cell.0).collect::<String>().trim_end()))
            .collect()
    }

    /// The lines of the row under the cursor.
    pub fn chosen(&mut self) -> String {
        self.text().lines().filter(|line| line.starts_with('▌')).collect()
    }
}

/// The cells of each line, without those that a wide character covers.
pub fn rows(frame: &Buffer) -> impl Iterator<Item = impl Iterator<Item = (&str, Style)>> {
    frame.content.chunks(usize::from(frame.area.width.max(1))).map(|cells| {
        let mut covered = 0;
        cells.iter().filter_map(move |cell| match covered {
            0 => {
                covered = cell.symbol().width().saturating_sub(1);
                Some((cell.symbol(), cell.style()))
            }
            _ => {
                covered -= 1;
                None
            }
        })
    })
}

/// The screen's text, then a letter for each cell's style, then what the letters stand for.
pub fn picture(rig: &mut Rig) -> String {
    let mut out = rig.text();
    let mut styles = Vec::new();
    let letter = |index: usize| if index == 0 { '.' } else { char::from(b'@' + index as u8) };
    for cells in rows(&rig.frame()) {
        for (_, style) in cells {
            let index = styles.iter().position(|known| *known == style).unwrap_or_else(|| {
                styles.push(style);
                styles.len() - 1
            });
            out.push(letter(index));
        }
        out.truncate(out.trim_end_matches('.').len());
        out.push('\n');
    }
    for (index, style) in styles.iter().enumerate() {
        let [fg, bg] = [style.fg, style.bg].map(Option::unwrap_or_default);
        out += &format!("{} {fg} on {bg} {:?}\n", letter(index), style.add_modifier);
    }
    out
}

pub fn record(number: usize, mut fields: serde_json::Value) -> String {
    fields["id"] = format!("r{number}").into();
    fields["parentId"] = number.checked_sub(1).map(|parent| format!("r{parent}")).into();
    format!("{fields}\n")
}

pub fn said(number: usize, role: &str, text: &str) -> String {
    let message = json!({"role": role, "content": [{"type": "text", "text": text}], "stopReason": "stop"});
    record(number, json!({"type": "message", "message": message}))
}

/// A log of prompts and replies in turn.
pub fn talk(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let records =
        texts.into_iter().enumerate().map(|(at, text)| said(at, ["user", "assistant"][at % 2], text.as_ref()));
    format!("{}\n{}", json!({"type": "session", "version": 3, "id": "s"}), records.collect::<String>())
}
