//! The words for how two requests differ, and for a compaction.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::item::title;
use super::sources::{name, short_path};
use crate::analysis::Analysis;
use crate::analysis::compactions::Compaction;
use crate::analysis::diff::{Change, Diff};
use crate::analysis::growth::estimate_tokens;
use crate::analysis::naming::label;
use crate::session::{Caller, ItemId, Kind, Part, Role, Session};
use crate::text::brief::{counted, thousands};

/// The `change` field of the output.
pub fn word(change: Change) -> &'static str {
    match change {
        Change::Added(_) => "added",
        Change::Removed(_) => "removed",
        Change::Changed { .. } | Change::Moved(_) => "changed",
    }
}

pub fn sign(change: Change) -> char {
    match change {
        Change::Added(_) => '+',
        Change::Removed(_) => '-',
        Change::Changed { .. } | Change::Moved(_) => '~',
    }
}

/// The `reason` field of the output: why the earlier form left.
pub fn reason(session: &Session, diff: &Diff, change: Change) -> Option<&'static str> {
    match change {
        Change::Moved(_) => Some("moved"),
        _ => diff.exit(session, change).map(|exit| exit.why.into_str()),
    }
}

/// The estimated size of the part: as it is now or, if it left, as it was.
pub fn tokens(session: &Session, change: Change) -> u64 {
    estimate_tokens(session[change.item()].size.into())
}

/// What the model got of a part, for a word diff.
pub fn text(session: &Session, id: ItemId) -> String {
    session.named(id, Part::Model).read(&session.store)
}

/// What a part is, in a few words: "prompt", "Bash result", "AGENTS.md".
pub fn part_name(session: &Session, id: ItemId) -> String {
    let item = &session[id];
    let tool = session.name(id);
    match item.kind {
        _ if item.role == Role::Definition => format!("{tool} definition"),
        Kind::ToolCall | Kind::ToolResult => format!("{tool} {}", item.kind.short()).trim_start().to_owned(),
        Kind::Prompt | Kind::Reply | Kind::Thinking | Kind::Summary => item.kind.into_str().to_owned(),
        _ if item.caller == Caller::User && !tool.is_empty() => tool.to_owned(),
        _ => name(session, session.source(id)),
    }
}

/// The changes, in runs of one kind and reason.
pub fn runs<'a>(session: &'a Session, diff: &'a Diff) -> impl Iterator<Item = &'a [Change]> {
    let key = |change| (word(change), reason(session, diff, change));
    diff.changes.chunk_by(move |&one, &other| key(one) == key(other))
}

/// One line for a long run of parts that left together: "212 parts, compacted: 101 calls, 101 results, 10 prompts".
pub fn folded(session: &Session, diff: &Diff, run: &[Change]) -> Option<String> {
    const MAX_LISTED: usize = 8;
    let first = *run.first().filter(|first| first.after().is_none() && run.len() > MAX_LISTED)?;
    let mut kinds: BTreeMap<Kind, usize> = BTreeMap::new();
    run.iter().for_each(|change| *kinds.entry(session[change.item()].kind).or_default() += 1);
    let kinds: Vec<String> = kinds.into_iter().map(|(kind, count)| format!("{} ×{count}", kind.short())).collect();
    let size: u64 = run.iter().map(|&change| tokens(session, change)).sum();
    let reason = reason(session, diff, first).unwrap_or("sent only later");
    Some(format!("{} parts, about {} tokens, {reason}: {}", run.len(), thousands(size), kinds.join(", ")))
}

/// "Request 5 against 4: 2 added (+1.2k tokens), 40 removed (-80.1k), 1 changed, 12 the same"
pub fn headline(session: &Session, diff: &Diff) -> String {
    let of = |wanted: char| diff.changes.iter().copied().filter(move |&change| sign(change) == wanted);
    let sized = |sign: char, word: &str| {
        let size: u64 = of(sign).map(|change| tokens(session, change)).sum();
        let count = of(sign).count();
        (count > 0).then(|| format!("{count} {word} (about {} tokens)", thousands(size)))
    };
    let changed = of('~').count();
    let parts = [
        sized('+', "added"),
        sized('-', "removed"),
        (changed > 0).then(|| format!("{changed} changed")),
        (diff.kept > 0).then(|| format!("{} the same", diff.kept)),
    ];
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    let counts = if diff.changes.is_empty() { "no difference".to_owned() } else { parts.join(", ") };
    match diff.from {
        0 => format!("Request {}, the first: {counts}", diff.to),
        from => format!("Request {} against {from}: {counts}", diff.to),
    }
}

/// Whether the cached prefix holds, and what the provider reported of that. `None` if there is no earlier request.
pub fn cache_line(session: &Session, diff: &Diff) -> Option<String> {
    let thread = &session[diff.thread];
    let earlier = thread.request(diff.from)?;
    let later = thread.request(diff.to);
    let verdict = match (diff.cache_break, later) {
        (_, Some(later)) if later.model != earlier.model && !session[earlier.model].is_empty() => {
            format!(
                "The model changed from {} to {}, and a cache serves one model.",
                &session[earlier.model], &session[later.model]
            )
        }
        (Some(at), _) => {
            let part = diff.breaking_change().map_or(at.after, Change::item);
            let what = match session[part].kind {
                Kind::System | Kind::Injection => part_name(session, part),
                _ => label(session, part),
            };
            let place = session.place(part, ItemId::at(0));
            let position = match at.kept_tokens {
                0 => "the first part that the inputs hold".to_owned(),
                tokens => format!("after about {} tokens", thousands(tokens)),
            };
            format!("The cached prefix breaks at {what} ({place}), {position}.")
        }
        (None, _) => "The cached prefix holds, as far as the inputs show.".to_owned(),
    };
    let reports_cache = thread.requests().iter().any(|request| request.usage.cached > 0);
    let usage = later.map(|later| later.usage).filter(|usage| reports_cache && usage.input > 0);
    let reported = usage.map(|usage| {
        format!(
            " The provider read {} of {} input tokens from its cache.",
            thousands(usage.cached),
            thousands(usage.input)
        )
    });
    Some(verdict + &reported.unwrap_or_default())
}

/// One kind of thing that a compaction took.
pub struct GoneList {
    /// "prompt".
    pub kind: &'static str,
    /// "3 prompts".
    pub heading: String,
    /// Each with the item that it leads to.
    pub lines: Vec<(ItemId, String)>,
}

/// Prompts, instructions, files read and open failures, without the kinds of which nothing is gone.
pub fn gone(session: &Session, analysis: &Analysis, diff: &Diff) -> Vec<GoneList> {
    let Some(gone) = &diff.gone else { return Vec::new() };
    let failure = |&id: &ItemId| {
        let failure = analysis.failure_behind(session, id)?;
        Some((id, format!("{}: {}", failure.name(session), failure.what(session))))
    };
    let lists: [(_, _, Vec<_>); 4] = [
        ("prompt", "", gone.prompts.iter().map(|&id| (id, title(session, id))).collect()),
        (
            "source",
            " of instructions",
            gone.instructions.iter().map(|&id| (id, name(session, session.source(id)))).collect(),
        ),
        ("file", " read", gone.files.iter().map(|(path, id)| (*id, short_path(session, path))).collect()),
        ("open failure", "", gone.failures.iter().filter_map(failure).collect()),
    ];
    let lists = lists.into_iter().filter(|(_, _, lines)| !lines.is_empty());
    lists
        .map(|(noun, rest, lines)| GoneList {
            kind: if noun == "source" { "instructions" } else { noun },
            heading: counted(lines.len(), noun) + rest,
            lines,
        })
        .collect()
}

/// The `gone` field of the output, by item.
pub fn gone_kinds(diff: &Diff) -> HashMap<ItemId, &'static str> {
    let Some(gone) = &diff.gone else { return HashMap::default() };
    let prompts = gone.prompts.iter().map(|&id| (id, "prompt"));
    let instructions = gone.instructions.iter().map(|&id| (id, "instructions"));
    let files = gone.files.iter().map(|&(_, id)| (id, "file"));
    prompts.chain(instructions).chain(files).chain(gone.failures.iter().map(|&id| (id, "failure"))).collect()
}

/// "before request 41: 238.0k → 31.2k tokens"
pub fn compaction_figures(compaction: &Compaction) -> String {
    let about = if compaction.is_estimated { "about " } else { "" };
    let sizes = match (compaction.before, compaction.after) {
        (Some(before), Some(after)) => format!(": {about}{} → {} tokens", thousands(before), thousands(after)),
        (Some(before), None) => format!(": from {about}{} tokens", thousands(before)),
        (None, Some(after)) => format!(": to {about}{} tokens", thousands(after)),
        (None, None) => String::new(),
    };
    format!("before request {}{sizes}", compaction.request)
}
