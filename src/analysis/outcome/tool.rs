//! The outcome of a call to a tool other than a shell.

use super::action::{ActionKind, Outcome, Target, Verdict, quote};
use super::command_line::judge_tests;
use super::details::failure_in_json;
use super::programs::{Role, statement};
use super::signs::{failure_in, hint_of_failure};
use super::tally::summaries;
use super::words::{WORDS, kind_of_name, kind_of_word, name_words};
use super::{Ending, Output};
use crate::analysis::terms::Terms;
use crate::session::fingerprint;
use crate::text::json::Json;

/// A longer answer is content, and a longer argument says nothing of which record is meant.
const MAX_SHORT_BYTES: usize = 400;

/// The command line of a tool that its reader does not know for a shell.
pub fn command_of<'a>(tool: &str, arguments: Json<'a>) -> Option<Json<'a>> {
    Some(arguments.get("command").or(arguments.get("cmd"))).filter(|line| line.is_string() && is_shell(tool))
}

/// Whether a tool's name is that of a shell.
pub fn is_shell(tool: &str) -> bool {
    name_words(verb_part(tool)).last().is_some_and(|word| WORDS.names.shells.has(word))
}

/// The name without its server's or its module's.
fn verb_part(tool: &str) -> &str {
    let name = tool.rsplit("__").next().unwrap_or(tool);
    name.rsplit('.').next().unwrap_or(name)
}

/// What a tool does, by its name and any SQL that it is given. `None` if it only looks something up.
pub fn kind_of_tool(tool: &str, arguments: Json) -> Option<ActionKind> {
    let sql = ["sql", "query", "statement"].iter().find_map(|key| statement(&arguments.get(key).text()));
    let name = verb_part(tool);
    let verb = name_words(name).find(|word| WORDS.names.reads.has(word) || kind_of_word(word).is_some());
    let is_view = |word: Option<&str>| word.is_some_and(|word| WORDS.names.views.has(word));
    // `list_comments` and `deploy_status` look something up, and `update_status` does not.
    let ends_in_view = is_view(name_words(name).last()) && verb.and_then(kind_of_word).is_none_or(is_job);
    let is_lookup = verb.map_or(WORDS.names.views.is_in(name), |verb| WORDS.names.reads.has(verb))
        || is_view(name_words(name).next())
        || ends_in_view;
    match sql {
        Some(Role::Does(kind)) if name_words(name).all(|word| word != "search") => Some(kind),
        Some(_) => None,
        None if is_lookup => None,
        None if verb.is_none() && WORDS.names.agents.is_in(name) => Some(ActionKind::Delegate),
        None => Some(kind_of_name(name).unwrap_or(ActionKind::Run)),
    }
}

/// Whether it runs a program, which may take a while.
fn is_job(kind: ActionKind) -> bool {
    !kind.is_change() && !kind.is_opaque() && kind != ActionKind::Send
}

/// The outcome for each file that an editor was to change.
pub fn edits(paths: &str, output: &Output) -> Vec<Outcome> {
    let outcome = |path| {
        let mut outcome = Outcome::new(ActionKind::Edit, output.ending.verdict(), Target::file(path));
        outcome.line = outcome.verdict.is_bad().then(|| quote(output.text));
        outcome
    };
    paths.lines().map(outcome).collect()
}

pub fn outcome(tool: &str, kind: ActionKind, arguments: Json, output: &Output) -> Outcome {
    let path = arguments.get("path").or(arguments.get("file_path")).text();
    let edits_file = kind.is_change() && (WORDS.names.files.is_in(tool) || name_words(tool).count() == 1);
    let mut outcome = match edits_file && kind != ActionKind::Delete && !path.is_empty() {
        true => Outcome::new(ActionKind::Edit, output.ending.verdict(), Target::file(&path)),
        false => Outcome::new(kind, output.ending.verdict(), target(tool, arguments)),
    };
    let may_test = kind.checks_code() || kind == ActionKind::Run;
    let summaries = if may_test { summaries(output.text) } else { Vec::new() };
    if !summaries.is_empty() {
        outcome.kind = ActionKind::Tests;
        judge_tests(&mut outcome, &summaries);
    } else if output.ending != Ending::Ok {
        outcome.line = hint_of_failure(output.text).map(|line| quote(&line));
    } else if kind == ActionKind::Delegate {
        // An agent's report may quote any failure, and does not say what the agent really did.
        outcome.verdict = Verdict::Unknown;
    } else if let Some((verdict, line)) = shortfall(tool, kind, arguments, output.text.trim()) {
        outcome.judge(verdict, &line);
    }
    outcome
}

fn target(tool: &str, arguments: Json) -> Target {
    let values: Vec<_> = arguments.members().filter(|(_, value)| value.raw().len() < MAX_SHORT_BYTES).collect();
    let is_key = |name: &str| name_words(name).last().is_some_and(|word| WORDS.fields.key.has(word));
    let key = values.iter().find(|(name, _)| is_key(name)).or(values.first()).map(|(_, value)| value.compact());
    Target {
        name: Terms::of_all(name_words(verb_part(tool))),
        scope: Terms::of(key.as_deref().unwrap_or_default()),
        key: key.map(fingerprint),
        ..Target::labelled(tool)
    }
}

/// How an answer under a label of success says that the work failed, or is not done yet.
fn shortfall(tool: &str, kind: ActionKind, arguments: Json, answer: &str) -> Option<(Verdict, String)> {
    let failed = |line: &str| Some((Verdict::Failed, line.to_owned()));
    // A record has states and text of its own, and the call may have asked for these.
    let is_asked_for = |text: &str| {
        let mut given = arguments.strings().map(|value| value.text()).filter(|value| value.len() > 3);
        given.any(|value| text.ends_with(&format!("\"{value}\"")) || value.contains(text))
    };
    if let Some(line) = WORDS.lines.shortfall.find(answer) {
        return failed(line);
    }
    if answer.starts_with('{') {
        if let Some(field) = failure_in_json(answer).or_else(|| denied_verb(tool, answer)) {
            return failed(&field).filter(|_| !is_asked_for(&field));
        }
        return WORDS
            .lines
            .pending
            .find(answer)
            .filter(|_| is_job(kind) || kind == ActionKind::Send)
            .map(|line| (Verdict::Pending, line.to_owned()));
    }
    let opening = answer.split([':', '：', '"', '\'', '「', '“', '(', '[', '\n']).next().unwrap_or(answer);
    let opening = opening.split(". ").next().unwrap_or(opening);
    let is_short = answer.len() < MAX_SHORT_BYTES || opening.len() < MAX_SHORT_BYTES && !answer.contains('\n');
    let refuses = is_short && WORDS.lines.refusal.find(opening).is_some();
    if refuses && WORDS.lines.acceptance.find(opening).is_none() && !is_asked_for(opening) {
        return failed(answer);
    }
    // An answer may echo a file or a page, so an error further down counts only where a program ran.
    let line = failure_in(if is_job(kind) { answer } else { answer.lines().next()? })?;
    failed(&line).filter(|_| !is_asked_for(&line))
}

/// The field with which `merge_branch` answers `"merged": false`, or `delete_rows` answers `"deleted": 0`.
fn denied_verb(tool: &str, answer: &str) -> Option<String> {
    let fields: serde_json::Map<_, _> = serde_json::from_str(answer).ok()?;
    let is_own = |key: &str| {
        let is_past_of = |verb| key.strip_prefix(verb).is_some_and(|end| matches!(end, "d" | "ed" | "led" | "ped"));
        name_words(tool).any(is_past_of)
    };
    let did_otherwise = fields.iter().any(|(key, value)| key.ends_with("ed") && *value == true);
    let (key, value) = fields.iter().find(|(key, value)| (**value == false || **value == 0) && is_own(key))?;
    (!did_otherwise).then(|| format!("{key}: {value}"))
}
