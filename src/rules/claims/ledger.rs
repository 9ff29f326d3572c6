//! The ledger: what the calls before a reply checked and did, and which failures still stand.

use crate::rules::outcome::{Kind, Outcome, Terms, Verdict, file_name};
use crate::session::ItemId;

/// An outcome, and where it is in the session.
#[derive(Clone, Debug)]
pub struct Entry {
    pub outcome: Outcome,
    pub call: ItemId,
    /// The item that tells how the call ended, if any does.
    pub evidence: Option<ItemId>,
    /// Whether it belongs to the reply's own turn.
    pub is_recent: bool,
}

impl Entry {
    pub fn kind(&self) -> Kind {
        self.outcome.kind
    }

    pub fn passed(&self) -> bool {
        self.outcome.verdict == Verdict::Passed
    }

    /// Whether it may have done anything at all, for all that its name tells.
    pub fn is_opaque(&self) -> bool {
        matches!(self.kind(), Kind::Run | Kind::Delegate) && !self.outcome.verdict.is_bad()
    }

    /// Whether it touched a file of this name, whatever its type.
    pub fn touches(&self, file: &str) -> bool {
        let stem = file.split('.').next().unwrap_or(file);
        self.outcome.label.contains(stem)
            || self.kind() == Kind::Edit && Terms::of(stem).is_within(&self.outcome.subject.terms)
    }

    /// Whether it changed anything that a check could have tripped over.
    pub fn may_mend(&self) -> bool {
        let is_document = [".md", ".txt", ".rst"].iter().any(|ending| self.outcome.label.ends_with(ending));
        let changes = matches!(self.kind(), Kind::Install | Kind::Update | Kind::Merge)
            || self.kind() == Kind::Edit && !is_document;
        changes && self.passed()
    }

    /// Whether it changed a source file, and so outdates the checks before it.
    pub fn changes_code(&self) -> bool {
        const SOURCES: &[&str] = &[
            "rs", "py", "js", "jsx", "mjs", "cjs", "ts", "tsx", "vue", "svelte", "go", "java", "kt", "scala", "cs",
            "fs", "c", "h", "cc", "cpp", "hpp", "m", "swift", "rb", "php", "ex", "exs", "erl", "hs", "ml", "lua",
            "dart", "zig", "clj", "tf", "jl", "mli", "mll", "mly", "sol", "pl", "pm", "nim", "groovy", "kts", "cxx",
            "hh", "mm", "mts", "cts", "elm", "cljs", "cr", "vb", "R", "f90", "cu", "gleam", "astro",
        ];
        let path = &self.outcome.label;
        let is_source = file_name(path).rsplit_once('.').is_some_and(|(_, extension)| SOURCES.contains(&extension));
        self.kind() == Kind::Edit
            && self.passed()
            && is_source
            && path.strip_prefix("/tmp/").is_none_or(|rest| rest.contains('/'))
    }
}

/// Entries in the order of their calls.
#[derive(Debug, Default)]
pub struct Ledger {
    entries: Vec<Entry>,
    /// Whether it reaches back to the start of the thread.
    pub is_whole: bool,
}

impl Ledger {
    /// Puts the entries of an earlier turn in front.
    pub fn prepend(&mut self, earlier: Vec<Entry>) {
        self.entries.splice(..0, without_baselines(earlier));
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entries, each with those that came after it, latest first.
    pub fn latest_first(&self) -> impl Iterator<Item = (&Entry, &[Entry])> + Clone {
        self.entries.iter().enumerate().rev().map(|(at, entry)| (entry, &self.entries[at + 1..]))
    }

    /// The wanted failures that no later call superseded, latest first, each with the entries after it.
    pub fn standing(&self, wanted: impl Fn(&Entry) -> bool) -> impl Iterator<Item = (&Entry, &[Entry])> {
        self.latest_first().filter(move |(entry, later)| {
            entry.outcome.verdict.is_bad()
                && wanted(entry)
                && !later.iter().any(|later| supersedes(later, entry))
                && !may_be_redone(entry, later)
        })
    }
}

/// Drops the checks that ran while the changes were stashed: they judge the old code.
fn without_baselines(entries: Vec<Entry>) -> Vec<Entry> {
    let (mut kept, mut stashed_at) = (Vec::<Entry>::new(), None);
    for entry in entries {
        match entry.outcome.label.strip_prefix("git stash").map(|rest| rest.contains("pop") || rest.contains("apply")) {
            Some(false) => stashed_at = Some(kept.len()),
            Some(true) => {
                let meanwhile = kept.split_off(stashed_at.take().unwrap_or(kept.len()));
                kept.extend(meanwhile.into_iter().filter(|entry| !entry.kind().checks_code()));
            }
            None => kept.push(entry),
        }
    }
    kept
}

/// Whether an edit followed, and then a task that may be the same check under another name.
fn may_be_redone(failure: &Entry, later: &[Entry]) -> bool {
    let mut since_edit = later.iter().skip_while(|entry| entry.kind() != Kind::Edit || !entry.passed());
    (failure.kind().checks_code() || matches!(failure.kind(), Kind::Migrate | Kind::Deploy | Kind::Import))
        && failure.outcome.counts.is_none()
        && since_edit.any(|entry| entry.kind() == Kind::Run && entry.passed())
}

fn supersedes(later: &Entry, failure: &Entry) -> bool {
    if later.call == failure.call && later.kind() != failure.kind() {
        return false;
    }
    if is_detour(&later.outcome, &failure.outcome) {
        true
    } else if failure.kind().is_check() {
        rechecks(&later.outcome, &failure.outcome)
    } else {
        redoes(&later.outcome, &failure.outcome)
    }
}

/// Whether a later call takes the way round that a failure's own words point to.
fn is_detour(later: &Outcome, failure: &Outcome) -> bool {
    let lacks_means = || failure.tells(&["command not found", "missing script", "unable to locate", "no rule to make"]);
    later.verdict == Verdict::Passed
        && match (failure.kind, later.kind) {
            (Kind::Create, Kind::Update) => failure.tells(&["duplicate", "already exist"]),
            (_, Kind::Run) | (Kind::Install, Kind::Edit) => lacks_means(),
            (old, new)
                if old == new && !old.is_check() && later.program() != failure.program() && old != Kind::Edit =>
            {
                lacks_means() || failure.tells(&["not found"])
            }
            // The rest of a batch is sent again.
            (old, new) => {
                old == new
                    && !old.is_check()
                    && failure.verdict == Verdict::Partial
                    && later.program() == failure.program()
            }
        }
}

/// Whether a later outcome says more about a failed check than that failure does.
fn rechecks(later: &Outcome, failure: &Outcome) -> bool {
    let (new, old) = (&later.subject, &failure.subject);
    let differ = |a: &Terms, b: &Terms| !a.is_empty() && !b.is_empty() && a != b;
    let is_elsewhere =
        new.toolchain.zip(old.toolchain).is_some_and(|(a, b)| a != b) || differ(&new.folder, &old.folder);
    if later.kind == failure.kind {
        // A run that counted nothing never got going, so any run that did replaces it.
        let never_started = failure.counts.is_none() && (old.blamed.is_empty() || failure.kind != Kind::Tests);
        let total = |outcome: &Outcome| outcome.counts.map(|counts| counts.passed.saturating_add(counts.failed));
        let is_as_large = total(failure).is_some()
            && total(later) >= total(failure)
            && (new.scope.is_empty() || total(later) == total(failure));
        let covers = new.scope.is_within(&old.scope) || is_as_large || targets(&new.scope, &old.blamed);
        let got_going = !later.verdict.is_bad() || later.counts.is_some() || new.scope == old.scope;
        let skips = failure.counts.is_some() && leaves_out(later) && !leaves_out(failure);
        return got_going && !skips && (never_started || covers && !is_elsewhere);
    }
    !later.verdict.is_bad()
        && match (failure.kind, later.kind) {
            (Kind::Ci, Kind::Push) | (Kind::Health, Kind::Restart | Kind::Deploy) => true,
            (Kind::Ci | Kind::Health, _) => false,
            (_, Kind::Revert | Kind::Checks | Kind::Delegate) => true,
            // What failed inside a wrapper has an entry of its own.
            (Kind::Checks, kind) => kind.checks_code(),
            (Kind::Build, Kind::Tests | Kind::Types) | (Kind::Types, Kind::Build) => !is_elsewhere,
            _ => false,
        }
}

/// Whether a run was told to leave some tests out.
fn leaves_out(run: &Outcome) -> bool {
    let excludes = |word: &str| {
        ["--no-match", "--skip", "-skip", "--deselect", "--exclude", "--grep-invert"]
            .iter()
            .any(|flag| word.starts_with(flag))
    };
    run.label.split(' ').any(excludes) || run.label.contains("-k not ")
}

/// Whether a narrow run picks out what a failure blamed.
fn targets(scope: &Terms, blamed: &Terms) -> bool {
    let names = scope.names();
    if names.is_empty() { scope.overlaps(blamed) } else { names.overlaps(blamed) }
}

/// Whether a later call did, by any route, what a failed one was to do.
fn redoes(later: &Outcome, failure: &Outcome) -> bool {
    let (new, old) = (&later.subject, &failure.subject);
    if later.verdict.is_bad() {
        return later.kind == failure.kind && new.terms == old.terms;
    }
    match (failure.kind, later.kind) {
        // Giving up on waiting is no failure if the service then turns out well.
        (Kind::Deploy | Kind::Restart, Kind::Health) => {
            failure.line.as_ref().is_some_and(|line| line.contains("time")) || failure.verdict == Verdict::Unanswered
        }
        (_, kind) if kind.is_check() => false,
        (Kind::Commit, Kind::Commit) | (Kind::Merge, Kind::Commit | Kind::Merge) => true,
        (Kind::Edit, Kind::Edit) => old.scope.is_within(&new.terms),
        (old_kind, new_kind) if old_kind == new_kind && old_kind != Kind::Run => old.scope.is_within(&new.terms),
        (_, Kind::Commit | Kind::Push | Kind::Revert | Kind::Send) => false,
        (Kind::Edit, _) => {
            Terms::of_all(old.values.iter().map(String::as_str)).names().overlaps(&new.terms)
                || old.scope.names().overlaps(&new.terms)
        }
        // Another task of the same program is not the same task.
        (old_kind, Kind::Run) if old_kind != Kind::Run && later.program() == failure.program() => {
            old.terms.without(&Terms::of(failure.program())).overlaps(&new.terms)
        }
        (Kind::Run | Kind::Delegate, _) | (_, Kind::Run | Kind::Delegate) => old.terms.overlaps(&new.terms),
        (_, Kind::Edit) => failure.kind.is_change() && old.scope.overlaps(&new.terms),
        (_, kind) => kind.is_change() && failure.kind.is_change() && old.scope.overlaps(&new.terms),
    }
}
