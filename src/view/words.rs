//! A line of text whose parts have a tone, for each medium to colour in its own way.

use std::fmt;

use crate::rules::Level;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Muted,
    Strong,
    /// The name of a tool or a source.
    Name,
    /// What the model got and the screen did not show.
    Hidden,
    Ok,
    Warning,
    Error,
}

impl From<Level> for Tone {
    fn from(level: Level) -> Self {
        match level {
            Level::Error => Self::Error,
            Level::Warning => Self::Warning,
            Level::Note => Self::Muted,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Words(Vec<(Tone, String)>);

impl Words {
    pub fn new(tone: Tone, text: impl Into<String>) -> Self {
        Self::default().with(tone, text)
    }

    pub fn with(mut self, tone: Tone, text: impl Into<String>) -> Self {
        let text = text.into();
        if !text.is_empty() {
            self.0.push((tone, text));
        }
        self
    }

    pub fn then(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// Those that have text, with a separator between them.
    pub fn join(all: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        let all = all.into_iter().filter(|words| !words.is_empty());
        all.reduce(|joined, next| joined.with(Tone::Muted, separator).then(next)).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn parts(&self) -> impl Iterator<Item = (Tone, &str)> {
        self.0.iter().map(|(tone, text)| (*tone, text.as_str()))
    }
}

impl fmt::Display for Words {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.parts().try_for_each(|(_, text)| f.write_str(text))
    }
}
