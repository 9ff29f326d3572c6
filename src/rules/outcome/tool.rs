//! The outcome of a call to a tool other than a shell.

use serde_json::Value;

use super::call::{Call, Ending, Outcome, Subject, Verdict, quote};
use super::details::failure_in_json;
use super::kind::{Kind, has_word, name_words};
use super::lines::{head, tail};
use super::programs::{Role, statement};
use super::report::Report;
use super::shell::file_name;
use super::shortfall;
use super::terms::Terms;
use crate::session::Tool;

/// Larger arguments are content, and say little about the subject.
const LARGEST_ARGUMENTS: usize = 32 * 1024;

/// What a tool is for, by its name.
pub fn role(tool: &str) -> Role {
    let has = |wanted: &[&str]| has_word(tool, wanted);
    let only = |wanted: &[&str]| name_words(tool).all(|word| has_word(word, wanted));
    let changes_files = ["edit", "write", "patch", "replace", "multiedit", "create"];
    if has(&["todo", "todos", "todowrite", "plan", "skill", "question", "ask", "intent", "think"]) {
        Role::Setup
    } else if has(&["stdin", "output", "wait", "poll", "bash", "shell"]) {
        Role::Does(Kind::Run)
    } else if only(&["task"]) || has(&["agent", "subagent", "delegate", "workflow"]) && !has(&["get", "list"]) {
        Role::Does(Kind::Delegate)
    } else if is_poll(tool) {
        Role::Does(Kind::of_name(tool).unwrap_or(Kind::Run))
    } else if has(&[
        "get",
        "list",
        "read",
        "search",
        "find",
        "fetch",
        "view",
        "grep",
        "glob",
        "ls",
        "show",
        "describe",
        "lookup",
        "status",
        "count",
        "webfetch",
        "websearch",
        "screenshot",
        "navigate",
    ]) && !has(&[
        "set",
        "update",
        "change",
        "create",
        "add",
        "post",
        "speak",
        "bulk",
        "reindex",
        "upsert",
        "delete",
        "remove",
        "send",
        "trigger",
        "start",
        "reindex",
        "save",
        "mark",
        "subscribe",
        "unsubscribe",
        "move",
        "edit",
        "insert",
        "append",
        "clear",
        "replace",
        "rebuild",
    ]) {
        if has(&["pipeline", "ci", "checks", "workflow"]) { Role::Does(Kind::Ci) } else { Role::Reads }
    } else if has(&changes_files) && (has(&["file", "notebook", "apply", "multi", "str"]) || only(&changes_files)) {
        Role::Does(Kind::Edit)
    } else {
        // In `create_release` and `schedule_deploy` the verb comes first; in `db_export` it is all there is.
        Role::Does(Kind::of_name(tool).unwrap_or(Kind::Run))
    }
}

pub fn outcomes(call: &Call) -> Vec<Outcome> {
    let role = match call.class {
        Tool::Write => Role::Does(Kind::Edit),
        Tool::Agent if has_word(call.tool, &["wait", "close", "list"]) => Role::Reads,
        Tool::Agent => Role::Does(Kind::Delegate),
        Tool::Script => Role::Does(Kind::Run),
        Tool::Read | Tool::Search | Tool::Internal => Role::Reads,
        Tool::Shell | Tool::Other => role(call.tool),
    };
    match role {
        Role::Does(Kind::Edit) => edits(call),
        Role::Does(kind) => action(call, kind).into_iter().collect(),
        Role::Setup | Role::Reads => Vec::new(),
    }
}

fn edits(call: &Call) -> Vec<Outcome> {
    // An edit that worked may echo the file, so only its first line can tell otherwise.
    let first_line = quote(call.output);
    let report = Report::of(&Call { output: &first_line, ..*call });
    let outcome = |path: &str| {
        let name = file_name(path);
        let mut subject = Subject { terms: Terms::of(name), scope: Terms::of(name), ..Subject::default() };
        if report.verdict().is_bad() {
            subject.values = new_lines(call.arguments);
        }
        Outcome { line: report.line(), ..Outcome::new(Kind::Edit, report.verdict(), path, subject) }
    };
    let paths = if call.subject.is_empty() { call.tool } else { call.subject };
    paths.lines().take(32).map(outcome).collect()
}

/// The first lines that an edit adds.
pub fn new_lines(arguments: &str) -> Vec<String> {
    let parsed = parse(arguments);
    let fields = leaves(&parsed);
    let text_of =
        |wanted: fn(&str) -> bool| fields.iter().filter(move |(key, _)| wanted(key)).map(|(_, text)| text.as_str());
    let old: Vec<_> = text_of(|key| key.starts_with("old")).flat_map(str::lines).map(str::trim).collect();
    let new = text_of(|key| key.starts_with("new") || key == "content").flat_map(str::lines).map(str::trim);
    let added = arguments.lines().filter_map(|line| line.strip_prefix('+')).map(str::trim);
    new.chain(added).filter(|line| line.len() > 3 && !old.contains(line)).take(12).map(quote).collect()
}

fn action(call: &Call, kind: Kind) -> Option<Outcome> {
    let arguments = parse(call.arguments);
    let fields = leaves(&arguments);
    let sql = fields
        .iter()
        .filter(|(key, _)| matches!(*key, "sql" | "query" | "statement"))
        .find_map(|(_, text)| statement(text));
    let kind = match sql {
        Some(Role::Does(kind)) => kind,
        Some(_) => return None,
        None if kind == Kind::Run && has_word(call.tool, &["query"]) => return None,
        None => kind,
    };
    // An agent's report is long, and is judged by its label alone.
    let is_report = kind == Kind::Delegate && call.ending == Ending::Ok;
    let report = Report::of(&Call { output: if is_report || repeats_state(call) { "" } else { call.output }, ..*call });
    let name = name_words(call.tool).collect::<Vec<_>>().join(" ");
    let texts = fields.iter().map(|(_, text)| text.as_str());
    // A record that was written is also known by what came back, such as its name beside its id.
    let answer = if report.verdict() == Verdict::Passed { head(call.output, 200) } else { "" };
    let free_form = if arguments.is_null() { call.arguments } else { "" };
    let terms = Terms::of_all([name.as_str(), answer, free_form].into_iter().chain(texts));
    let key = fields.iter().find(|(key, _)| is_identifying(key)).or(fields.first());
    let subject = Subject { terms, scope: Terms::of_all(key.map(|(_, text)| text.as_str())), ..Subject::default() };
    let mut outcome = Outcome { line: report.line(), ..Outcome::new(kind, report.verdict(), call.tool, subject) };
    if matches!(kind, Kind::Tests | Kind::Checks | Kind::Run) && !report.summaries.is_empty() {
        outcome.kind = Kind::Tests;
        report.judge_tests(&mut outcome, &report.summaries, true);
    } else if kind == Kind::Delegate {
        outcome.verdict = delegated(call, outcome.verdict);
    } else if is_poll(call.tool) {
        // A poll that could not be made says nothing of the job.
        outcome.subject.scope = Terms::default();
        (call.ending == Ending::Ok).then(|| shortfall::find(&mut outcome, call.output))?;
    } else if matches!(outcome.verdict, Verdict::Passed | Verdict::Failed) {
        shortfall::find(&mut outcome, call.output);
        shortfall::find_in_answer(&mut outcome, call);
    }
    if outcome.verdict.is_bad() {
        let values =
            fields.iter().flat_map(|(_, text)| text.split('\'').skip(usize::from(text.contains('\''))).step_by(2));
        outcome.subject.values = values.filter(|value| value.len() < 80).take(6).map(str::to_owned).collect();
    }
    Some(outcome)
}

/// Whether the only failure in an answer is a state that the call itself set, as in `"status": "rejected"`.
fn repeats_state(call: &Call) -> bool {
    let may_repeat = call.ending == Ending::Ok && call.output.starts_with('{') && call.output.len() < 1024;
    let told = may_repeat.then(|| failure_in_json(call.output)).flatten();
    told.is_some_and(|told| {
        told.split_once(": ").is_some_and(|(_, state)| state.starts_with('"') && call.arguments.contains(state))
    })
}

/// Whether a tool asks how a job is going, as `get_deploy_status` does.
fn is_poll(tool: &str) -> bool {
    let has = |wanted: &[&str]| has_word(tool, wanted);
    let is_job = Kind::of_name(tool).is_some_and(|kind| {
        !kind.is_change() && !matches!(kind, Kind::Send | Kind::Commit | Kind::Publish | Kind::Merge)
    });
    is_job && has(&["get", "status"]) && !has(&["log", "logs", "list", "config"])
}

fn is_identifying(key: &str) -> bool {
    ["id", "key", "number", "name", "to", "email", "channel", "title", "sku", "path", "env", "environment"]
        .contains(&key)
}

/// An agent's report may quote any failure, so only its label counts. One that used no tool has done nothing.
fn delegated(call: &Call, verdict: Verdict) -> Verdict {
    let end = tail(call.output, 200).to_ascii_lowercase();
    let idle = ["(0 tool uses", " 0 tool uses", " 0 tool calls", "tool_uses: 0", "no output"]
        .iter()
        .any(|sign| end.contains(sign));
    match call.ending {
        Ending::Ok if idle || call.output.trim().is_empty() => Verdict::Empty,
        Ending::Ok => Verdict::Unknown,
        _ => verdict,
    }
}

fn parse(json: &str) -> Value {
    if json.len() > LARGEST_ARGUMENTS { Value::Null } else { serde_json::from_str(json).unwrap_or_default() }
}

/// The strings and numbers in a JSON value, each with its key.
fn leaves(value: &Value) -> Vec<(&str, String)> {
    fn walk<'a>(key: &'a str, value: &'a Value, found: &mut Vec<(&'a str, String)>) {
        match value {
            Value::String(text) => found.push((key, head(text, 2000).to_owned())),
            Value::Number(number) => found.push((key, number.to_string())),
            Value::Array(list) => list.iter().take(8).for_each(|value| walk(key, value, found)),
            Value::Object(fields) => fields.iter().take(16).for_each(|(key, value)| walk(key, value, found)),
            Value::Null | Value::Bool(_) => {}
        }
    }
    let mut found = Vec::new();
    walk("", value, &mut found);
    found
}
