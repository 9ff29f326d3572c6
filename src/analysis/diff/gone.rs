//! What a compaction took that the model may still need. Its summary may retell some of it.

use foldhash::HashSet;

use crate::analysis::outcome::CommandLine;
use crate::analysis::{Analysis, Moment, Then};
use crate::session::{ItemId, Kind, Marks, Origin, Part, Session, Source, ThreadId, Tool};

/// Each list is in the order of the earlier request.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Gone {
    pub prompts: Vec<ItemId>,
    /// The first text of each context file, skill, server, hook or extension of which nothing is left.
    pub instructions: Vec<ItemId>,
    /// Each file that was read and is no longer there, with the first call that read it.
    pub files: Vec<(String, ItemId)>,
    /// What shows each failure that was still open.
    pub failures: Vec<ItemId>,
}

impl Gone {
    pub(super) fn of(
        session: &Session,
        analysis: &Analysis,
        left: &[ItemId],
        kept: &[ItemId],
        (thread, request): (ThreadId, u32),
    ) -> Self {
        let position = session[thread].request(request).map_or(usize::MAX, |request| request.position as usize);
        let moment = Moment { thread, position };
        let mut sources: HashSet<Source> = kept.iter().filter_map(|&id| instructor(session, id)).collect();
        let mut files: HashSet<String> = kept.iter().flat_map(|&id| files_in(session, id)).collect();
        let injections = kept.iter().filter(|&&id| session[id].kind == Kind::Injection);
        let put_back: HashSet<String> = injections.map(|&id| opening(session, id)).collect();
        let mut gone = Self::default();
        for &id in left {
            if session[id].kind == Kind::Prompt && !put_back.contains(&opening(session, id)) {
                gone.prompts.push(id);
            }
            if instructor(session, id).is_some_and(|source| sources.insert(source)) {
                gone.instructions.push(id);
            }
            let failure = (session[id].kind == Kind::ToolCall).then(|| analysis.failure_of_call(session, id)).flatten();
            match failure {
                Some(failure) if failure.then() != Then::Harmless && failure.stands_at(session, moment) => {
                    gone.failures.push(failure.witness);
                }
                Some(_) => {}
                None => {
                    let unseen = files_in(session, id).into_iter().filter(|file| files.insert(file.clone()));
                    gone.files.extend(unseen.map(|file| (file, id)));
                }
            }
        }
        gone
    }
}

/// The source of a text that tells the model how to work.
fn instructor(session: &Session, id: ItemId) -> Option<Source> {
    let item = &session[id];
    if matches!(item.kind, Kind::ToolCall | Kind::Reply | Kind::Thinking) {
        return None;
    }
    let source = session.source(id);
    let instructs = match source.origin {
        Origin::ContextFile | Origin::Skill => true,
        Origin::Hook | Origin::Extension | Origin::Server => item.kind == Kind::Injection,
        _ => item.is(Marks::SKILL_LIST),
    };
    instructs.then_some(source)
}

/// The files whose content a call read, or that the harness attached.
fn files_in(session: &Session, id: ItemId) -> Vec<String> {
    let item = &session[id];
    let subject = || session.read(id, Part::Subject);
    match (item.kind, item.tool) {
        (Kind::ToolCall | Kind::Injection, Tool::Read) => subject().lines().map(str::to_owned).collect(),
        (Kind::ToolCall, Tool::Shell) => {
            CommandLine::parse(&subject()).files_printed().into_iter().map(str::to_owned).collect()
        }
        (Kind::ToolCall, Tool::Script) => {
            let Some(result) = session.result_of(id) else { return Vec::new() };
            let during = session[item.thread].after(id).iter().copied().take_while(|&other| other < result);
            let is_step = |&step: &ItemId| session.script_of(step) == Some(id) && session[step].tool != Tool::Script;
            during.filter(is_step).flat_map(|step| files_in(session, step)).collect()
        }
        _ => Vec::new(),
    }
}

/// A harness may put a prompt back as text of its own, without its pictures. How it opens tells it.
fn opening(session: &Session, id: ItemId) -> String {
    const OPENING_BYTES: usize = 128;
    session.read_start(id, Part::Model, OPENING_BYTES)
}
