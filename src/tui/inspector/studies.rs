//! What the overview and the lists need of the whole session. Each is worked out only while something shows it.

use super::filter::Only;
use super::task::Task;
use crate::analysis::diff::Diff;
use crate::analysis::sources::Sources;
use crate::analysis::tools::Inventory;
use crate::session::ThreadId;
use crate::view::diff::GoneList;
use crate::view::overview::Overview;

/// A request of a thread.
type At = (ThreadId, u32);

pub struct DiffStudy {
    pub diff: Diff,
    pub gone: Vec<GoneList>,
}

#[derive(Default)]
pub struct Studies {
    pub overview: Task<ThreadId, Overview>,
    pub sources: Task<At, Sources>,
    pub diff: Task<At, DiffStudy>,
    pub tools: Task<ThreadId, Inventory>,
    pub choices: Task<ThreadId, Vec<(Only, usize)>>,
}
