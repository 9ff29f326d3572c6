//! What the picker shows of a session that has been checked.

use std::sync::Arc;

use crate::rules::{Checker, Finding, Level, Levels};
use crate::session::{Kind, Part, Session, ThreadId};
use crate::source::Unreadable;
use crate::text::brief::excerpt;

const MAX_PREVIEWED: usize = 12;
const SOURCE_CHARS: usize = 32;

/// What checking a whole session gave.
#[derive(Debug, Default)]
pub struct Verdict {
    pub errors: usize,
    pub warnings: usize,
    pub requests: u32,
    /// The gravest findings, each with the name of its source.
    pub findings: Vec<(Arc<Finding>, String)>,
    pub last_prompt: String,
    pub last_reply: String,
}

impl Verdict {
    pub(super) fn of(session: &Session, levels: &Levels) -> Result<Self, Unreadable> {
        let mut checker = Checker::new(levels.clone());
        checker.update(session);
        session.store.verify()?;
        let mut findings = checker.findings(session);
        let errors = findings.iter().filter(|finding| finding.level == Level::Error).count();
        let warnings = findings.len() - errors;
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.level));
        findings.truncate(MAX_PREVIEWED);
        let thread = &session[ThreadId::MAIN];
        let last = |kind: Kind| {
            let id = thread.items().iter().rev().find(|&&id| session[id].kind == kind);
            id.map(|&id| excerpt(&session.read_start(id, Part::Screen, 2_000), 400)).unwrap_or_default()
        };
        Ok(Self {
            errors,
            warnings,
            requests: thread.last_request(),
            findings: findings.iter().map(|it| (it.clone(), excerpt(&session[it.source.name], SOURCE_CHARS))).collect(),
            last_prompt: last(Kind::Prompt),
            last_reply: last(Kind::Reply),
        })
    }
}
