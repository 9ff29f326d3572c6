//! Whether a log is still being written, and so which page it opens on.

use std::time::Duration;

use crate::engine::{Phase, State};
use crate::session::{Kind, Session, ThreadId};
use crate::view::is_bookkeeping;

/// About three screens.
const MAX_SHORT_ROWS: usize = 60;
/// A file that has rested for longer has no writer at work.
const MAX_FILE_AGE: Duration = Duration::from_secs(10);
/// A session whose last record is older than this is over, however new its file: that was copied or piped.
const MAX_RECORD_AGE: Duration = Duration::from_secs(300);

/// A reader may hand over its last items a moment after the rest, so new items alone do not show a writer.
pub fn is_being_written(session: &Session) -> bool {
    let Some(last) = session.ids().next_back().map(|id| &session[id]).filter(|last| last.line().is_some()) else {
        return true;
    };
    let age = session.store.path(last.file).metadata().and_then(|file| file.modified()).map(|time| time.elapsed());
    !matches!(age, Ok(Ok(age)) if age > MAX_FILE_AGE)
}

/// Whether it is a long session that is over. `None` until enough has been read to tell.
pub fn opens_on_overview(state: &State) -> Option<bool> {
    let session = &state.session;
    let items = session[ThreadId::MAIN].items();
    let is_row = |&&id: &&_| !is_bookkeeping(session, id) && session[id].kind != Kind::System;
    let is_long = items.iter().filter(is_row).nth(MAX_SHORT_ROWS).is_some();
    if matches!(state.phase, Phase::Reading(_)) {
        return (is_long && !is_being_written(session)).then_some(true);
    }

    let now = jiff::Timestamp::now().as_millisecond();
    let is_over = match session.last_time() {
        Some(time) => now.saturating_sub(time) > MAX_RECORD_AGE.as_millis() as i64,
        None => state.phase == Phase::Ended || !is_being_written(session),
    };
    Some(is_long && is_over)
}
