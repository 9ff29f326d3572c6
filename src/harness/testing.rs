//! Reads logs given as text, for the tests of readers and rules.

use std::io::Write;
use std::path::Path;

pub use super::pi::script::Script;
use super::{Feed, Log, Step, Target};
use crate::session::{ItemId, Session, ThreadId};
use crate::source::Unreadable;

fn catch_up(log: &mut Log, session: &mut Session, follow: bool) {
    while log.advance(session, follow).unwrap() == Step::More {}
}

pub fn read_file(path: impl AsRef<Path>) -> Session {
    let mut session = Session::default();
    let mut log = Log::open(&Target::file(path.as_ref()), &mut session, false).unwrap();
    catch_up(&mut log, &mut session, false);
    session
}

pub fn read(log: &str) -> Session {
    try_read(log).unwrap()
}

pub fn try_read(log: &str) -> Result<Session, Unreadable> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(log.as_bytes()).unwrap();
    let mut session = Session::default();
    let mut log = Log::open(&Target::file(file.path()), &mut session, false)?;
    while log.advance(&mut session, false)? == Step::More {}
    Ok(session)
}

/// Follows a log that grows by these chunks, and calls `each` after every one.
pub fn follow<'a>(chunks: impl IntoIterator<Item = &'a [u8]>, mut each: impl FnMut(&Session)) -> Session {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let mut session = Session::default();
    let mut log = Log::open(&Target::file(file.path()), &mut session, true).unwrap();
    for chunk in chunks {
        file.write_all(chunk).unwrap();
        catch_up(&mut log, &mut session, true);
        each(&session);
    }
    session
}

/// The first item that holds the text anywhere.
pub fn find(session: &Session, text: &str) -> ItemId {
    crate::session::trace(session, text, None).hits.first().unwrap_or_else(|| panic!("no item holds {text}")).item
}

/// The origin and the name of the source of the first item that holds the text.
pub fn source(session: &Session, text: &str) -> String {
    let source = session.source(find(session, text));
    format!("{}: {}", source.origin.into_str(), &session[source.name])
}

/// What the model got in a request of the main thread, one string a part.
pub fn context(session: &Session, request: u32) -> Vec<String> {
    session.context(ThreadId::MAIN, request).into_iter().filter_map(|id| session.model_text(id)).collect()
}

/// Every item on a line, for snapshots and comparisons.
pub fn outline(session: &Session) -> String {
    let line = |id| {
        let item = &session[id];
        let text = crate::text::brief::excerpt(&session.stored_text(id), 70);
        let marks: Vec<&str> = item.marks.iter_names().map(|(name, _)| name).collect();
        let kind = item.kind.into_str();
        let screen = item.screen.into_str();
        let status = item.status;
        let delivery = session.delivery(id);
        format!("{} {kind} {screen} {delivery:?} {status:?} {marks:?} {text}\n", item.line().unwrap_or(0))
    };
    session.ids().map(line).collect()
}
