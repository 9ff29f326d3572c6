//! How rules get from a call to its result and back, and read either within bounds.

use super::outcome::only_reads;
use crate::session::{ItemId, Part, Session, Tool};
use crate::text::brief::excerpt;
use crate::text::json::Document;

/// How much of each end of an output is searched. Tools say what went wrong at the start or, mostly, the end.
const START_BYTES: usize = 32 << 10;
const END_BYTES: usize = 96 << 10;

/// A part of an item, bounded for searching.
pub fn searched(session: &Session, id: ItemId, part: Part) -> String {
    session.read_ends(id, part, START_BYTES, END_BYTES)
}

/// The command line of a shell call.
pub fn command(session: &Session, call: ItemId) -> Option<String> {
    (session[call].tool == Tool::Shell).then(|| session.read_start(call, Part::Subject, START_BYTES))
}

/// Whether a call only shows files or records, so that a failure in its output is a quotation.
pub fn quotes(session: &Session, call: ItemId) -> bool {
    match session[call].tool {
        Tool::Read | Tool::Search | Tool::Agent | Tool::Internal | Tool::Write => true,
        Tool::Script => false,
        Tool::Shell | Tool::Other => only_reads(session.name(call), command(session, call).as_deref()),
    }
}

/// The call that an item is about.
pub fn call_of(session: &Session, id: ItemId) -> Option<ItemId> {
    session.call_of(id)
}

/// The result of a call; for a step, which links to its script until it has one, only its own.
pub fn result_of(session: &Session, call: ItemId) -> Option<ItemId> {
    session.result_of(call)
}

/// The script that a step belongs to.
pub fn script_of(session: &Session, step: ItemId) -> Option<ItemId> {
    session.script_of(session.call_of(step).unwrap_or(step))
}

/// All that is stored of an item beside what the model got, with the strings of JSON details decoded.
pub fn unsent_text(session: &Session, id: ItemId) -> String {
    let own = [Part::Content, Part::Screen].into_iter().filter(|&part| session.has(id, part));
    let mut texts: Vec<String> = own.map(|part| searched(session, id, part)).collect();
    let details = session.read_ends(id, Part::Details, 4 << 20, 4 << 20);
    match Document::parse(details.as_str()) {
        Some(document) => texts.extend(document.root().strings().map(|string| string.text().into_owned())),
        None => texts.push(details),
    }
    texts.join("\n")
}

/// A call as messages name it: its command line, or else its tool.
pub fn call_name(session: &Session, call: ItemId) -> String {
    match command(session, call).filter(|line| !line.trim().is_empty()) {
        Some(line) => format!("`{}`", excerpt(without_cd(&line), 60)),
        None => session.name(call).to_owned(),
    }
}

/// Models open most commands by changing folder, which would fill the whole of a short name.
fn without_cd(line: &str) -> &str {
    let rest = line.strip_prefix("cd ").and_then(|rest| rest.trim_start().split_once([' ', '\n', ';']));
    rest.map(|(_, rest)| rest.trim_start_matches([' ', '&', '\n'])).filter(|rest| !rest.is_empty()).unwrap_or(line)
}
