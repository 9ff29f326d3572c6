//! A record's named values, from JSON, logfmt or the `key: value` form of pretty-printers.
//!
//! What a tool was given or gave back is left out wherever it can be told: a `status` in there is data.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{logfmt, pattern};
use crate::text::json::Json;

pub const TOOL: &[&str] = &["tool", "toolname", "functionname"];
pub const CALL: &[&str] = &["callid", "toolcallid", "tooluseid"];
/// Keys whose members are data, or say where the logger was called.
const DATA: &[&str] = &[
    "args",
    "arguments",
    "input",
    "params",
    "parameters",
    "kwargs",
    "body",
    "query",
    "filter",
    "headers",
    "result",
    "output",
    "content",
    "toolargs",
    "toolinput",
    "toolresult",
    "tooloutput",
    "thread",
    "process",
    "sourcelocation",
];
const UNSET: &[&str] = &["", "null", "none", "nil", "<nil>", "undefined", "-", "{}", "[]"];
/// In quotation marks, these are a value that the line cites. Other quoted words may be names, and stay in its prose.
const OUTCOMES: &[&str] = &["failed", "failure", "error", "ok", "success"];
const MAX_DEPTH: usize = 4;

const QUOTED: &str = r#""(?:[^"\\\n]|\\.)*"|\B'(?:[^'\\\n]|\\.)*'"#;
/// A `key: value`, a key that opens a group, a bracket, or a string to pass over.
static MEMBER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r#"["']?(?<key>[\w.@-]+)["']?:\ *(?: (?<open>[{{\[]) | (?<value> {QUOTED} | [^\s,{{}}\[\]]+ ) )
        | (?<bare>[{{\[]) | (?<close>[}}\]]) | {QUOTED}"#
    ))
});
/// A bracket that opens or closes a value, or a string to pass over.
static BRACKET: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"[{{}}()\[\]] | {QUOTED}")));
/// Values that logfmt lacks: Python's strings, and nothing at all.
static ODD_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?<double>"(?:[^"\\]|\\.)+") | =(?:""|'')?(?:\ |$) | \B'(?<single>(?:[^'\\]|\\.)+)'\B"#)
});

/// Keys are in lower case, without punctuation.
#[derive(Clone, Debug)]
pub struct Field {
    /// The key of the group that it is in.
    pub parent: String,
    pub key: String,
    pub value: String,
    depth: usize,
}

#[derive(Default)]
pub struct Fields(Vec<Field>);

/// A line of text, taken apart.
#[derive(Default)]
pub struct Sentence {
    /// Its own words, without fields, bracketed values and quoted phrases.
    pub prose: String,
    pub quotes: Vec<String>,
    /// A group in braces that no key introduces. Loggers append their fields so, and programs their arguments.
    pub trailer: Fields,
}

pub fn normal(key: &str) -> String {
    key.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '@').map(|c| c.to_ascii_lowercase()).collect()
}

impl Fields {
    fn add(&mut self, groups: &[String], key: &str, value: &str) {
        let path: Vec<String> =
            groups.iter().map(String::as_str).chain([key]).flat_map(|key| key.split('.')).map(normal).collect();
        let Some((key, groups)) = path.split_last() else { return };
        let is_data = groups.iter().any(|group| DATA.contains(&group.as_str()));
        if !is_data && !UNSET.iter().any(|unset| value.eq_ignore_ascii_case(unset)) {
            let parent = groups.last().cloned().unwrap_or_default();
            self.0.push(Field { parent, key: key.clone(), value: value.to_owned(), depth: groups.len() });
        }
    }

    pub fn add_json(&mut self, object: Json, groups: &mut Vec<String>) {
        for (key, value) in object.members() {
            if value.is_string() {
                self.add(groups, &key, &value.text());
            } else if !value.is_object() {
                self.add(groups, &key, &value.compact());
            } else if groups.len() < MAX_DEPTH {
                groups.push(key.into_owned());
                self.add_json(value, groups);
                groups.pop();
            }
        }
    }

    /// Reads `key: value` members, as pino-pretty, Node and Python print them.
    pub fn add_pretty(&mut self, text: &str) {
        let mut groups = Vec::new();
        for found in MEMBER.captures_iter(text) {
            let key = found.name("key").map_or("", |key| key.as_str());
            if let Some(value) = found.name("value").filter(|_| groups.len() <= MAX_DEPTH) {
                self.add(&groups, key, value.as_str().trim_matches(['"', '\'']));
            } else if found.name("open").or(found.name("bare")).is_some() {
                groups.push(key.to_owned());
            } else if found.name("close").is_some() {
                groups.pop();
            }
        }
    }

    /// Reads the `key=value` pairs of a line, and returns the rest.
    pub fn add_logfmt(&mut self, line: &str) -> Sentence {
        let mut sentence = Sentence::default();
        let mut flat = flatten(line, &mut sentence.trailer);
        // A stray quotation mark would take the rest of the line for a quotation.
        let escaped = flat.replace(r"\\", "").matches("\\\"").count();
        if (flat.matches('"').count() - escaped) % 2 == 1 {
            flat = flat.replacen('"', "", 1);
        }
        let regular =
            ODD_VALUE.replace_all(&flat, |found: &Captures| match (found.name("double"), found.name("single")) {
                (Some(double), _) => double.as_str().to_owned(),
                (None, Some(single)) => format!("\"{}\"", single.as_str().replace('"', "'")),
                (None, None) => "=- ".to_owned(),
            });
        let quoted: Vec<_> = OUTCOMES.iter().filter(|word| regular.contains(&format!(" \"{word}\""))).collect();
        let mut follows_word = false;
        for logfmt::Pair { key, value } in logfmt::parse(&regular) {
            // A field may open a bracket, as in `[call_id=7]`.
            let name = key.rsplit(['[', '(']).next().unwrap_or_default();
            match value {
                Some(value) if !name.contains(['/', ' ']) => {
                    let value =
                        if value.contains(' ') { &value } else { value.trim_end_matches([',', ';', ':', ')', ']']) };
                    self.add(&[], name, &value.replace("\\n", "\n"));
                    follows_word = value.chars().all(char::is_alphabetic);
                }
                _ if key.contains(' ') || quoted.contains(&&&*key) => {
                    sentence.quotes.push(key + " " + &value.unwrap_or_default())
                }
                _ => {
                    // A value without quotation marks may go on, so what follows it is kept from the words before it.
                    let mark = if std::mem::take(&mut follows_word) { "= " } else { "" };
                    sentence.prose.extend([mark, &key, " "]);
                }
            }
        }
        sentence
    }

    /// The values that may be ids, whatever their keys: one word with a separator and a digit.
    pub fn serials(&self) -> impl Iterator<Item = &str> {
        let is_serial = |value: &&str| {
            let is_word = value.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
            is_word && value.contains(['_', '-']) && value.contains(|c: char| c.is_ascii_digit())
        };
        self.0.iter().map(|field| &*field.value).filter(is_serial)
    }

    pub fn names_a_call(&self) -> bool {
        self.get(TOOL).or(self.get(CALL)).is_some()
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// The fields that have one of these keys, by themselves or after their group's: `toolname` finds `tool.name`.
    pub fn all<'a>(&'a self, keys: &'a [&str]) -> impl Iterator<Item = &'a Field> {
        keys.iter().flat_map(|key| {
            let mut found: Vec<_> = self
                .0
                .iter()
                .filter(|field| {
                    key.strip_suffix(&field.key).is_some_and(|rest| rest.is_empty() || rest == field.parent)
                })
                .collect();
            found.sort_by_key(|field| field.depth);
            found
        })
    }

    pub fn get<'a>(&'a self, keys: &'a [&str]) -> Option<&'a str> {
        self.all(keys).next().map(|field| &*field.value)
    }
}

/// A line without the values in brackets that follow a key or a function's name, and without groups in braces.
fn flatten(line: &str, trailer: &mut Fields) -> String {
    let mut flat = String::with_capacity(line.len());
    let mut kept_from = 0;
    let mut depth = 0;
    for token in BRACKET.find_iter(line) {
        let before = &line[..token.start()];
        let follows_name = before.ends_with(|c: char| c.is_alphanumeric() || c == '_');
        let opens_value = match token.as_str() {
            "{" => true,
            "(" => follows_name || before.ends_with('='),
            "[" => before.ends_with('='),
            _ => false,
        };
        match token.as_str() {
            _ if depth == 0 && opens_value => {
                flat.extend([&line[kept_from..token.start()], " "]);
                kept_from = token.start();
                depth = 1;
            }
            "{" | "(" | "[" if depth > 0 => depth += 1,
            "}" | ")" | "]" if depth > 1 => depth -= 1,
            "}" | ")" | "]" if depth == 1 => {
                read_group(&line[..kept_from], &line[kept_from..token.end()], trailer);
                kept_from = token.end();
                depth = 0;
            }
            _ => {}
        }
    }
    if depth == 0 {
        flat.push_str(&line[kept_from..]);
    }
    flat
}

fn read_group(before: &str, group: &str, trailer: &mut Fields) {
    let members = &group[1..group.len() - 1];
    if before.ends_with('=') {
        return;
    }
    let mut own = Fields::default();
    own.add_pretty(members);
    // The spans of Rust's tracing hold logfmt, as does a function's list of arguments.
    if own.0.is_empty() && !members.contains(['{', '(']) {
        own.add_logfmt(members);
    }
    let introduction = before.trim_end_matches([' ', ':']).rsplit(' ').next().unwrap_or_default();
    let is_data = !group.starts_with('{') || DATA.contains(&normal(introduction).as_str());
    if own.names_a_call() || !is_data {
        trailer.append(own);
    }
}
