//! The `[[expect]]` tables, in the configuration or in a file that the user names.

use std::path::Path;

use super::document::{Document, Error, Value, Word};
use crate::analysis::expectations::{Content, Expectation, Frequency};

const KEYS: &[&str] = &["text", "source", "tool", "sent", "called", "offered"];
const SUBJECTS: &[&str] = &["text", "source", "tool"];
const FREQUENCIES: [Frequency; 3] = [Frequency::Always, Frequency::Once, Frequency::Never];
/// The words for those, by key.
const SENT: &[&str] = &["always", "once", "never"];
const CALLED: &[&str] = &["each-turn", "once", "never"];

/// Reads a file of expectations. It can hold nothing else, so that it cannot switch a rule off.
pub fn load(path: &Path) -> Result<Vec<Expectation>, Error> {
    parse_file(&Document::open(path)?)
}

fn parse_file(document: &Document) -> Result<Vec<Expectation>, Error> {
    let root = document.root()?;
    let mut expectations = Vec::new();
    for (name, tables) in root.entries()? {
        if KEYS.contains(&name.text()) {
            return Err(name.error(format!("\"{}\" belongs under a line with [[expect]]", name.text())));
        }
        name.one_of("table", &["expect"])?;
        expectations = parse(&tables)?;
    }
    if expectations.is_empty() { Err(root.error("there is no [[expect]] table")) } else { Ok(expectations) }
}

pub(super) fn parse(tables: &Value) -> Result<Vec<Expectation>, Error> {
    let tables = tables.elements().map_err(|_| tables.error("write [[expect]], with two brackets, above each one"))?;
    let mut expectations = Vec::new();
    for table in &tables {
        expectations.extend(parse_table(table)?);
    }
    Ok(expectations)
}

/// A tool can have both `called` and `offered`, which makes two expectations.
fn parse_table(table: &Value) -> Result<Vec<Expectation>, Error> {
    let entries = table.entries()?;
    for (key, _) in &entries {
        key.one_of("key", KEYS)?;
    }
    let (subjects, demands): (Vec<_>, Vec<_>) = entries.iter().partition(|(key, _)| SUBJECTS.contains(&key.text()));
    let (subject, name) = match subjects[..] {
        [] => return Err(table.error("an expectation needs one of text, source and tool")),
        [(subject, name)] => (subject.text(), name.word()?),
        [(first, _), (second, _), ..] => {
            let cause =
                format!("\"{}\" does not go with \"{}\"; give each its own [[expect]]", second.text(), first.text());
            return Err(second.error(cause));
        }
    };
    if name.text().trim().is_empty() {
        return Err(name.error(format!("the {subject} is empty")));
    }
    if demands.is_empty() {
        return Err(name.error(format!("a {subject} needs {}", demands_of(subject))));
    }
    demands.into_iter().map(|(key, value)| parse_demand(subject, name.text().to_owned(), key, value)).collect()
}

fn parse_demand(subject: &str, name: String, key: &Word, value: &Value) -> Result<Expectation, Error> {
    let frequency = |words: &[&str]| {
        let word = value.word().map_err(|_| value.error(&format!("expected one of \"{}\"", words.join("\", \""))))?;
        Ok(FREQUENCIES[word.one_of("value", words)?])
    };
    match (subject, key.text()) {
        ("text", "sent") => Ok(Expectation::Sent(Content::Text(name), frequency(SENT)?)),
        ("source", "sent") => Ok(Expectation::Sent(Content::Source(name), frequency(SENT)?)),
        ("tool", "called") => Ok(Expectation::Called(name, frequency(CALLED)?)),
        ("tool", "offered") => Ok(Expectation::Offered(name, value.boolean()?)),
        (_, other) => {
            Err(key.error(format!("\"{other}\" does not go with a {subject}, which takes {}", demands_of(subject))))
        }
    }
}

fn demands_of(subject: &str) -> &'static str {
    if subject == "tool" { "\"called\" or \"offered\"" } else { "\"sent\"" }
}

#[cfg(test)]
pub fn from_text(text: &str) -> Result<Vec<Expectation>, String> {
    parse_file(&Document::new("e.toml", text)).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_read() {
        let text = "[[expect]]\nsent = 'always'\ntext = 'a'\n[[expect]]\nsource = 'b'\nsent = 'never'\n\
                    [[expect]]\ntool = 'c'\ncalled = 'each-turn'\noffered = true";
        let expected = [
            Expectation::Sent(Content::Text("a".into()), Frequency::Always),
            Expectation::Sent(Content::Source("b".into()), Frequency::Never),
            Expectation::Called("c".into(), Frequency::Always),
            Expectation::Offered("c".into(), true),
        ];
        assert_eq!(from_text(text).unwrap(), expected);
    }

    #[test]
    fn a_slip_is_refused_with_its_line_and_the_way_to_mend_it() {
        for (text, expected) in [
            ("[[expect]]\ntool = 'a'\ncaled = 'once'", "3: unknown key \"caled\"; did you mean \"called\"?"),
            (
                "[[expect]]\ntool = 'a'\ncalled = 'each_turn'",
                "3: unknown value \"each_turn\"; did you mean \"each-turn\"?",
            ),
            ("[[expect]]\ntext = 'a'\nsent = true", "3: expected one of \"always\", \"once\", \"never\""),
            ("[[expect]]\ntool = 'a'\noffered = 'no'", "3: expected true or false, found string"),
            (
                "[[expect]]\ntool = 'a'\nsent = 'once'",
                "3: \"sent\" does not go with a tool, which takes \"called\" or \"offered\"",
            ),
            (
                "[[expect]]\ntext = 'a'\ntool = 'b'",
                "3: \"tool\" does not go with \"text\"; give each its own [[expect]]",
            ),
            ("[[expect]]\nsource = 'a'", "2: a source needs \"sent\""),
            ("[[expect]]\ntext = ' '\nsent = 'once'", "2: the text is empty"),
            ("\n[[expect]]\nsent = 'once'", "2: an expectation needs one of text, source and tool"),
            ("\n[expect]\ntext = 'a'", "2: write [[expect]], with two brackets, above each one"),
            ("[[expects]]\ntext = 'a'", "1: unknown table \"expects\"; did you mean \"expect\"?"),
            ("text = 'a'", "1: \"text\" belongs under a line with [[expect]]"),
            ("[rules]\nflag-lost = 'off'", "1: unknown table \"rules\"; the choices are expect"),
            ("# none", "1: there is no [[expect]] table"),
        ] {
            assert_eq!(from_text(text), Err(format!("e.toml:{expected}")));
        }
    }
}
