//! Reads lesson files, and holds each question against its log, so that a fault shows before anyone is watching.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::fact::{Fact, Truth, row_of};
use super::language::Prose;
use crate::config::document::{Document, Error, Value, Word};
use crate::engine::{self, Inputs};
use crate::harness::Target;
use crate::rules::RULES;
use crate::session::{ItemId, Session};
use crate::tui::inspector::Opening;

const SOURCE_KEYS: [&str; 4] = ["log", "wire", "app-log", "session"];
const LESSON_KEYS: [&str; 3] = ["title", "takeaway", "question"];
const QUESTION_KEYS: [&str; 9] = ["story", "ask", "explain", "at", "about", "then", "until", "request", "open"];
const FACT_KEYS: [&str; 8] = ["sent", "shown", "flag", "fixed", "offered", "called", "finding", "answer"];
const OPENINGS: [(&str, Opening); 8] = [
    ("row", Opening::Row),
    ("delivery", Opening::Delivery),
    // Its name in the lessons written for 0.1.
    ("fate", Opening::Delivery),
    ("finding", Opening::Finding),
    ("tools", Opening::Tools),
    ("overview", Opening::Overview),
    ("diff", Opening::Diff),
    ("sources", Opening::Sources),
];

pub struct Lesson {
    pub title: Prose,
    pub takeaway: Prose,
    /// Never empty.
    pub questions: Vec<Question>,
}

pub struct Question {
    pub story: Prose,
    pub ask: Prose,
    pub explain: Prose,
    pub inputs: Inputs,
    /// Text of the row that the session stops at while the question stands.
    pub at: String,
    /// Text of the row that is highlighted meanwhile. It is that one, or one before it.
    pub about: String,
    /// Text of the row that the answer is shown on.
    pub then: String,
    /// Text of the last row that is shown with the answer, so that it does not give the next one away.
    pub until: Option<String>,
    pub request: Option<u32>,
    pub open: Option<Opening>,
    pub fact: Fact,
    pub truth: Truth,
}

/// One lesson from a file, or one from each TOML file of a folder, in the order of their names.
pub fn load(path: &Path) -> Result<Vec<Lesson>> {
    let mut files = vec![path.to_owned()];
    if path.is_dir() {
        let entries = fs::read_dir(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let entries = entries.with_context(|| path.display().to_string())?;
        let is_lesson = |file: &PathBuf| file.extension().is_some_and(|extension| extension == "toml");
        files = entries.iter().map(|entry| entry.path()).filter(is_lesson).collect();
        files.sort();
        ensure!(!files.is_empty(), "{}: no lessons here; a lesson is a .toml file", path.display());
    }
    let read = |file: &PathBuf| {
        let document = Document::read(file)?.with_context(|| format!("{}: no such file or folder", file.display()))?;
        Ok(Lesson::read(document.root()?, file.parent().unwrap_or(file))?)
    };
    files.iter().map(read).collect()
}

/// A table whose keys are all known.
struct Table<'d> {
    whole: Value<'d>,
    entries: Vec<(Word<'d>, Value<'d>)>,
}

impl<'d> Table<'d> {
    fn of(whole: Value<'d>, keys: &[&[&str]]) -> Result<Self, Error> {
        let entries = whole.entries()?;
        let keys = keys.concat();
        entries.iter().try_for_each(|(key, _)| key.one_of("key", &keys).map(drop))?;
        Ok(Self { whole, entries })
    }

    fn get(&self, name: &str) -> Option<&Value<'d>> {
        self.entries.iter().find(|(key, _)| key.text() == name).map(|(_, value)| value)
    }

    fn word(&self, name: &str) -> Result<Option<Word<'d>>, Error> {
        self.get(name).map(Value::word).transpose()
    }

    fn prose(&self, name: &str) -> Result<Prose, Error> {
        self.get(name).map_or(Ok(Prose::default()), Prose::read)
    }

    fn needed_prose(&self, name: &str) -> Result<Prose, Error> {
        Some(self.prose(name)?).filter(|prose| !prose.is_empty()).ok_or_else(|| self.missing(name))
    }

    fn missing(&self, name: &str) -> Error {
        self.whole.error(&format!("\"{name}\" is missing"))
    }
}

/// A log, and what was read from it.
struct Source {
    inputs: Inputs,
    session: Session,
}

impl Source {
    /// `None` if the table names no log. Paths start from `folder`.
    fn read(table: &Table, folder: &Path) -> Result<Option<Self>, Error> {
        let Some(log) = table.word("log")? else {
            let stray = SOURCE_KEYS.iter().find_map(|key| table.get(key));
            return stray.map_or(Ok(None), |value| Err(value.error("this needs a \"log\" beside it")));
        };
        let file = |word: &Word| {
            dunce::canonicalize(folder.join(word.text()))
                .map_err(|error| word.error(format!("{}: {error}", word.text())))
        };
        let extra = |key| table.word(key)?.as_ref().map(file).transpose();
        let session = table.word("session")?.map(|word| word.text().to_owned());
        let inputs =
            Inputs { log: Target { path: file(&log)?, session }, wire: extra("wire")?, app_log: extra("app-log")? };
        let session = engine::load(&inputs).map_err(|error| log.error(format!("{:#}", anyhow::Error::from(error))))?;
        Ok(Some(Self { inputs, session }))
    }

    fn row(&self, text: &Word) -> Result<ItemId, Error> {
        let log = self.inputs.log.path.file_name().unwrap_or_default().display();
        let row = Some(text.text()).filter(|text| !text.is_empty()).and_then(|text| row_of(&self.session, text));
        row.ok_or_else(|| text.error(format!("the text \"{}\" is nowhere in {log}", text.text())))
    }

    fn request(&self, value: &Value, row: ItemId) -> Result<u32, Error> {
        let number = value.number()?;
        let last = self.session[self.session[row].thread].last_request();
        match (1..=last).contains(&number) {
            true => Ok(number),
            false => Err(value.error(&format!("there is no request {number}; the log has {last}"))),
        }
    }
}

impl Lesson {
    fn read(root: Value, folder: &Path) -> Result<Self, Error> {
        let table = Table::of(root, &[&LESSON_KEYS, &SOURCE_KEYS])?;
        let title = table.needed_prose("title")?;
        let takeaway = table.prose("takeaway")?;
        let shared = Source::read(&table, folder)?;
        let mut questions = Vec::new();
        for value in table.get("question").map_or(Ok(Vec::new()), Value::elements)? {
            let table = Table::of(value, &[&QUESTION_KEYS, &FACT_KEYS, &SOURCE_KEYS])?;
            let own = Source::read(&table, folder)?;
            let source = own.as_ref().or(shared.as_ref()).ok_or_else(|| table.missing("log"))?;
            questions.push(Question::read(&table, source)?);
        }
        if questions.is_empty() {
            return Err(table.whole.error("a lesson needs at least one [[question]]"));
        }
        Ok(Self { title, takeaway, questions })
    }
}

impl Question {
    fn read(table: &Table, source: &Source) -> Result<Self, Error> {
        let (fact, value) = fact(table)?;
        let subject = fact.text().map(|_| value.word()).transpose()?;
        let at = table.word("at")?;
        let about = table.word("about")?;
        let then = table.word("then")?;
        let until = table.word("until")?;
        let mut named = [&subject, &at, &about, &then, &until].into_iter().flatten();
        named.try_for_each(|text| source.row(text).map(drop))?;
        let at = at.as_ref().or(subject.as_ref()).ok_or_else(|| table.missing("at"))?;
        let row = source.row(at)?;
        let request = table.get("request").map(|value| source.request(value, row)).transpose()?;
        let has_come = |id: ItemId| id <= row && source.session[id].thread == source.session[row].thread;
        let about = match (&about, &subject) {
            (Some(about), _) if has_come(source.row(about)?) => about,
            (Some(about), _) => return Err(about.error("this row must be that of \"at\", or one before it".to_owned())),
            (None, Some(subject)) if has_come(source.row(subject)?) => subject,
            (None, _) => at,
        };
        let open = table.word("open")?.map(|name| name.one_of("view", &OPENINGS.map(|(name, _)| name))).transpose()?;
        Ok(Self {
            story: table.prose("story")?,
            ask: table.needed_prose("ask")?,
            explain: table.needed_prose("explain")?,
            inputs: source.inputs.clone(),
            at: at.text().to_owned(),
            about: about.text().to_owned(),
            then: then.as_ref().or(subject.as_ref()).unwrap_or(at).text().to_owned(),
            until: until.as_ref().map(|text| text.text().to_owned()),
            request,
            open: open.map(|index| OPENINGS[index].1),
            truth: fact.judge(&source.session, row, request),
            fact,
        })
    }
}

/// The one fact that a question asks for, and where the file states it.
fn fact<'t, 'd>(table: &'t Table<'d>) -> Result<(Fact, &'t Value<'d>), Error> {
    let mut stated = table.entries.iter().filter(|(key, _)| FACT_KEYS.contains(&key.text()));
    let rule = format!("a question takes exactly one of {}", FACT_KEYS.join(", "));
    let (key, value) = stated.next().ok_or_else(|| table.whole.error(&rule))?;
    if let Some((second, _)) = stated.next() {
        return Err(second.error(rule));
    }
    let text = || value.word().map(|word| word.text().to_owned());
    let fact = match key.text() {
        "sent" => Fact::Sent(text()?),
        "shown" => Fact::Shown(text()?),
        "flag" => Fact::Flag(text()?),
        "fixed" => Fact::Fixed(text()?),
        "offered" => Fact::Offered(text()?),
        "called" => Fact::Called(text()?),
        "finding" => {
            let names: Vec<&str> = RULES.iter().map(|rule| rule.name).collect();
            Fact::Finding(RULES[value.word()?.one_of("rule", &names)?])
        }
        _ => Fact::Given(value.boolean()?),
    };
    Ok((fact, value))
}
