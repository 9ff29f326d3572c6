//! Standard output. Log text passes through here, and never reaches a terminal as a control sequence.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;
use textwrap::WordSplitter;
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

use crate::rules::Level;
use crate::session::Session;
use crate::text::brief::counted;
use crate::text::visible::visible;
use crate::view::{Tone, Words};

const DEFAULT_WIDTH: usize = 120;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const HIDDEN: Style = AnsiColor::Magenta.on_default();
pub const UNSENT: Style = AnsiColor::Cyan.on_default();

/// By `--color`, or else by the terminal and the usual variables.
pub fn wants_colour() -> bool {
    // A Windows console prints escape sequences as text until it is told to obey them, which asking does.
    #[cfg(windows)]
    if io::stdout().is_terminal() && !crossterm::ansi_support::supports_ansi() {
        return false;
    }
    AutoStream::choice(&io::stdout()) != ColorChoice::Never
}

pub fn level_style(level: Level) -> Style {
    match level {
        Level::Error => AnsiColor::Red.on_default().bold(),
        Level::Warning => AnsiColor::Yellow.on_default().bold(),
        Level::Note => BOLD,
    }
}

fn tone_style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => PLAIN,
        Tone::Muted => DIM,
        Tone::Strong => BOLD,
        Tone::Name => AnsiColor::Blue.on_default(),
        Tone::Hidden => HIDDEN,
        Tone::Ok => AnsiColor::Green.on_default(),
        Tone::Warning => AnsiColor::Yellow.on_default(),
        Tone::Error => AnsiColor::Red.on_default(),
    }
}

/// Drops what is written once the reader has gone.
struct IgnoreBrokenPipe(Stdout);

fn unless_closed<T>(result: io::Result<T>, instead: T) -> io::Result<T> {
    result.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(instead) } else { Err(error) })
}

impl Write for IgnoreBrokenPipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(self.0.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(self.0.flush(), ())
    }
}

pub struct Output {
    stdout: BufWriter<Box<dyn Write>>,
    colour: bool,
    is_terminal: bool,
    width: usize,
}

impl Output {
    pub fn new() -> Self {
        Self::to(Box::new(io::stdout()))
    }

    /// For a command whose exit status is its answer, which a closed pipe must not turn into success.
    pub fn ignoring_broken_pipe() -> Self {
        Self::to(Box::new(IgnoreBrokenPipe(io::stdout())))
    }

    fn to(stdout: Box<dyn Write>) -> Self {
        let is_terminal = io::stdout().is_terminal();
        let size = is_terminal.then(crossterm::terminal::size).and_then(Result::ok);
        let width = size.map_or(DEFAULT_WIDTH, |(columns, _)| usize::from(columns).max(40));
        Self { stdout: BufWriter::with_capacity(1 << 16, stdout), colour: wants_colour(), is_terminal, width }
    }

    /// Writes part of a line.
    pub fn put(&mut self, style: Style, text: impl Display) -> io::Result<&mut Self> {
        let style = if self.colour { style } else { PLAIN };
        write!(self.stdout, "{style}{}{style:#}", visible(&text.to_string()).replace('\n', "␊"))?;
        Ok(self)
    }

    /// Writes the rest of a line.
    pub fn line(&mut self, style: Style, text: impl Display) -> io::Result<()> {
        self.put(style, text)?.stdout.write_all(b"\n")
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// `None` in a pipe or a file.
    pub fn terminal_width(&self) -> Option<usize> {
        self.is_terminal.then_some(self.width)
    }

    /// Writes a line whole.
    pub fn words(&mut self, words: &Words) -> io::Result<()> {
        words.parts().try_for_each(|(tone, text)| self.put(tone_style(tone), text).map(drop))?;
        self.line(PLAIN, "")
    }

    /// Writes a line with figures after it. On a terminal they stand at the right edge, and the words give way.
    pub fn spread(&mut self, words: &Words, aside: &Words) -> io::Result<()> {
        if !self.is_terminal {
            return self.words(&Words::join([words.clone(), aside.clone()], "  "));
        }
        let taken = if aside.is_empty() { 0 } else { aside.to_string().width() + 2 };
        let left = self.put_words(words, self.width.saturating_sub(taken).max(self.width / 3))?;
        if !aside.is_empty() {
            self.put(PLAIN, " ".repeat(left + 2))?;
        }
        self.words(aside)
    }

    /// Returns how much of the room is left.
    fn put_words(&mut self, words: &Words, mut room: usize) -> io::Result<usize> {
        let is_cut = visible(&words.to_string()).width() > room;
        room -= usize::from(is_cut);
        for (tone, text) in words.parts() {
            let text = visible(text);
            let (kept, width) = text.unicode_truncate(room);
            room -= width;
            self.put(tone_style(tone), kept)?;
            if kept.len() < text.len() {
                self.put(tone_style(tone), '…')?;
                break;
            }
        }
        Ok(room)
    }

    /// Writes text of many lines, with `first` before the first of them and as much space before the others.
    pub fn block(&mut self, first: &str, text: &str, most_lines: usize) -> io::Result<()> {
        let mut lines = text.trim_end().lines();
        for (index, line) in lines.by_ref().take(most_lines).enumerate() {
            self.put(DIM, format_args!("{:1$}", if index == 0 { first } else { "" }, first.len()))?
                .line(PLAIN, line)?;
        }
        match lines.count() {
            0 => Ok(()),
            more => self.line(DIM, format_args!("{:1$}… {2}", "", first.len(), counted(more, "more line"))),
        }
    }

    /// Writes prose, wrapped and indented.
    pub fn paragraph(&mut self, style: Style, indent: usize, text: &str) -> io::Result<()> {
        let text = visible(&text.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned();
        let margin = " ".repeat(indent);
        // A path or an option stays whole, so that it can be copied.
        let options = textwrap::Options::new(self.width)
            .initial_indent(&margin)
            .subsequent_indent(&margin)
            .word_splitter(WordSplitter::NoHyphenation)
            .break_words(false);
        textwrap::wrap(&text, options).iter().try_for_each(|line| self.line(style, line))
    }

    /// Writes aligned columns under a heading row. On a terminal the last column is cut to fit.
    pub fn table<const N: usize>(&mut self, heading: [&str; N], rows: &[[String; N]]) -> io::Result<()> {
        let safe = |row: &[String; N]| row.each_ref().map(|cell| visible(cell).into_owned());
        let rows: Vec<[String; N]> = [heading.map(str::to_owned)].iter().chain(rows).map(safe).collect();
        let widths: [usize; N] =
            std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
        for (index, row) in rows.iter().enumerate() {
            let padded =
                row.iter().zip(widths).map(|(cell, width)| format!("{cell}{:1$}", "", width - cell.width() + 2));
            let mut line = padded.collect::<String>().trim_end().to_owned();
            if self.is_terminal && line.width() > self.width {
                line = format!("{}…", line.unicode_truncate(self.width - 1).0);
            }
            self.line(if index == 0 { DIM } else { PLAIN }, line)?;
        }
        Ok(())
    }

    /// Writes one line of JSON. serde_json leaves DEL and the C1 controls as they are, and some terminals obey those.
    pub fn json(&mut self, value: &impl Serialize) -> io::Result<()> {
        let line = serde_json::to_string(value)?;
        if memchr::memchr2(0x7F, 0xC2, line.as_bytes()).is_none() {
            return writeln!(self.stdout, "{line}");
        }
        for c in line.chars() {
            match c.is_control() {
                true => write!(self.stdout, "\\u{:04x}", c as u32)?,
                false => write!(self.stdout, "{c}")?,
            }
        }
        writeln!(self.stdout)
    }

    /// Says what the log cannot tell.
    pub fn caveats(&mut self, session: &Session) -> io::Result<()> {
        if let Some(caveat) = session.unknown_caveat() {
            self.line(DIM, caveat)?;
        }
        session.about.caveats.iter().try_for_each(|caveat| self.paragraph(DIM, 0, caveat))
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.stdout.flush()
    }
}
