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
use serde_json::{Value, json};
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

pub fn record(number: usize, mut fields: Value) -> String {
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

/// Writes a pi session step by step, with a minute between records and a context that grows by each request.
pub struct Script {
    text: String,
    records: usize,
    pub time: i64,
    tokens: usize,
}

impl Script {
    pub fn new() -> Self {
        let text = format!("{}\n", json!({"type": "session", "version": 3, "id": "s", "cwd": "/code/shop"}));
        Self { text, records: 0, time: 1_772_442_000_000, tokens: 0 }
    }

    /// The lines that were added since the last call.
    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.text)
    }

    fn add(&mut self, mut fields: Value) -> &mut Self {
        fields["timestamp"] = jiff::Timestamp::from_millisecond(self.time).unwrap().to_string().into();
        self.text += &record(self.records, fields);
        self.records += 1;
        self.time += 60_000;
        self
    }

    fn answer(&mut self, part: Value, stop: &str) -> &mut Self {
        let usage = json!({"input": 500, "cacheRead": self.tokens, "output": 20, "cost": {"total": 0.01}});
        self.tokens += 500;
        let message = json!({"role": "assistant", "content": [part], "stopReason": stop, "usage": usage});
        self.add(json!({"type": "message", "message": message}))
    }

    pub fn prompt(&mut self, text: &str) -> &mut Self {
        self.add(json!({"type": "message", "message": {"role": "user", "content": text}}))
    }

    pub fn reply(&mut self, text: &str) -> &mut Self {
        self.answer(json!({"type": "text", "text": text}), "stop")
    }

    /// Hidden text from an extension.
    pub fn memo(&mut self, extension: &str, text: &str) -> &mut Self {
        self.add(json!({"type": "custom_message", "customType": extension, "content": text, "display": false}))
    }

    pub fn call(&mut self, tool: &str, arguments: Value, output: &str, failed: bool) -> &mut Self {
        let id = format!("c{}", self.records);
        self.answer(json!({"type": "toolCall", "id": id, "name": tool, "arguments": arguments}), "toolUse");
        let content = json!([{"type": "text", "text": output}]);
        let result =
            json!({"role": "toolResult", "toolCallId": id, "toolName": tool, "content": content, "isError": failed});
        self.add(json!({"type": "message", "message": result}))
    }

    pub fn shell(&mut self, command: &str, output: &str, failed: bool) -> &mut Self {
        self.call("bash", json!({"command": command}), output, failed)
    }

    pub fn read(&mut self, path: &str) -> &mut Self {
        self.call("read", json!({"path": path}), &format!("text of {path}"), false)
    }

    /// Keeps nothing but the summary.
    pub fn compact(&mut self, summary: &str) -> &mut Self {
        self.tokens = 0;
        self.add(json!({"type": "compaction", "summary": summary, "firstKeptEntryId": format!("r{}", self.records)}))
    }
}
