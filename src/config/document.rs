//! TOML whose every name and value remembers its line, for the configuration file, themes and lessons.

use std::path::Path;
use std::{fs, io};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::source;
use crate::text::visible::visible;

/// A fault in a file, as `FILE:LINE: cause`.
#[derive(Debug, thiserror::Error)]
#[error("{}", visible(.0))]
pub struct Error(String);

pub struct Document {
    name: String,
    text: String,
}

pub struct Value<'d> {
    document: &'d Document,
    offset: usize,
    value: DeValue<'d>,
}

/// A key or a string.
pub struct Word<'d> {
    document: &'d Document,
    offset: usize,
    text: String,
}

/// What was read from a path that need not exist.
pub fn unless_absent<T>(path: &Path, read: io::Result<T>) -> Result<Option<T>, Error> {
    source::unless_absent(read).map_err(|error| Error(format!("{}: {error}", path.display())))
}

impl Document {
    pub fn new(name: &str, text: &str) -> Self {
        Self { name: name.to_owned(), text: text.to_owned() }
    }

    /// `None` if there is no such file.
    pub fn read(path: &Path) -> Result<Option<Self>, Error> {
        let text = unless_absent(path, fs::read_to_string(path))?;
        Ok(text.map(|text| Self { name: path.display().to_string(), text }))
    }

    /// For a file that the user named, and so must be there.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        let text = fs::read_to_string(path).map_err(|error| Error(format!("{name}: {error}")))?;
        Ok(Self { name, text })
    }

    pub fn root(&self) -> Result<Value<'_>, Error> {
        let table = DeTable::parse(&self.text)
            .map_err(|error| self.error(error.span().map_or(0, |span| span.start), error.message()))?;
        Ok(Value { document: self, offset: 0, value: DeValue::Table(table.into_inner()) })
    }

    fn error(&self, offset: usize, cause: &str) -> Error {
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        Error(format!("{}:{line}: {cause}", self.name))
    }

    fn value<'d>(&'d self, value: &Spanned<DeValue<'d>>) -> Value<'d> {
        Value { document: self, offset: value.span().start, value: value.get_ref().clone() }
    }
}

impl<'d> Value<'d> {
    /// A table's entries, in the order of the file.
    pub fn entries(&self) -> Result<Vec<(Word<'d>, Value<'d>)>, Error> {
        let document = self.document;
        let table = self.value.as_table().ok_or_else(|| self.expected("a table"))?;
        let mut entries: Vec<_> = table
            .iter()
            .map(|(key, value)| {
                (Word { document, offset: key.span().start, text: key.get_ref().to_string() }, document.value(value))
            })
            .collect();
        entries.sort_by_key(|(key, _)| key.offset);
        Ok(entries)
    }

    pub fn elements(&self) -> Result<Vec<Value<'d>>, Error> {
        let values = self.value.as_array().ok_or_else(|| self.expected("a list"))?;
        Ok(values.iter().map(|value| self.document.value(value)).collect())
    }

    pub fn number(&self) -> Result<u32, Error> {
        let integer = self.value.as_integer().ok_or_else(|| self.expected("a whole number"))?;
        u32::from_str_radix(integer.as_str(), integer.radix()).map_err(|_| self.error("the number is out of range"))
    }

    pub fn boolean(&self) -> Result<bool, Error> {
        self.value.as_bool().ok_or_else(|| self.expected("true or false"))
    }

    pub fn word(&self) -> Result<Word<'d>, Error> {
        let text = self.value.as_str().ok_or_else(|| self.expected("a string in quotes"))?;
        Ok(Word { document: self.document, offset: self.offset, text: text.to_owned() })
    }

    /// One string, or a list of them.
    pub fn words(&self) -> Result<Vec<Word<'d>>, Error> {
        match self.value.as_array() {
            Some(values) => values.iter().map(|value| self.document.value(value).word()).collect(),
            None => Ok(vec![self.word()?]),
        }
    }

    pub fn error(&self, cause: &str) -> Error {
        self.document.error(self.offset, cause)
    }

    fn expected(&self, what: &str) -> Error {
        self.error(&format!("expected {what}, found {}", self.value.type_str()))
    }
}

impl Word<'_> {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The word's position among the choices.
    pub fn one_of(&self, what: &str, choices: &[&str]) -> Result<usize, Error> {
        let position = choices.iter().position(|choice| *choice == self.text);
        position.ok_or_else(|| self.error(unknown(what, &self.text, choices)))
    }

    pub fn error(&self, cause: String) -> Error {
        self.document.error(self.offset, &cause)
    }
}

/// Says that a name is unknown, and offers the nearest right one, or all of them if none is near.
pub fn unknown(what: &str, name: &str, choices: &[&str]) -> String {
    let lower = name.to_lowercase();
    let scored = choices.iter().rev().map(|choice| (strsim::jaro_winkler(&lower, choice), choice));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, choice)) if likeness > 0.7 => format!("unknown {what} \"{name}\"; did you mean \"{choice}\"?"),
        _ => format!("unknown {what} \"{name}\"; the choices are {}", choices.join(", ")),
    }
}
