//! Holds a claim that something was done against the calls that tried to do it.

use super::judge::{Fault, Judge};
use super::ledger::Entry;
use super::reading::{Claim, Extent, Says};
use super::tokens::tokens;
use super::wording::{Cue, Wording};
use crate::rules::outcome::{Kind, Terms, Verdict, file_name};
use crate::session::{ItemId, Kind as Item, Tool};

/// How surely a call is the one that a claim speaks of, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    SameKind,
    /// One of the two is vague about its kind, and they share a word.
    SharedWord,
    /// One of the two is vague, and nothing speaks against it.
    Vague,
}

fn is_vague(kind: Kind) -> bool {
    kind.is_change() || matches!(kind, Kind::Run | Kind::Delegate)
}

/// Kinds that people name by each other's verbs.
pub fn are_akin(a: Kind, b: Kind) -> bool {
    let ships = |kind| matches!(kind, Kind::Deploy | Kind::Publish | Kind::Upload | Kind::Push | Kind::Sync);
    a == b || a.is_change() && b.is_change() || ships(a) && ships(b) && (a != Kind::Push && b != Kind::Push)
}

fn fit(entry: &Entry, claim: &Claim, terms: &Terms) -> Option<Fit> {
    let kind = entry.kind();
    let shares_word = || entry.outcome.subject.terms.overlaps(terms);
    if kind == Kind::Revert || kind.is_check() && claim.kind != Kind::Run {
        None
    } else if !entry.is_recent && claim.kind == Kind::Run {
        (claim.extent <= Extent::All && claim.is_brief() && !kind.is_check()).then_some(Fit::Vague)
    } else if !entry.is_recent {
        // An everyday change of an earlier turn is too easily another one.
        (are_akin(kind, claim.kind) && (!is_vague(kind) || shares_word() && kind != Kind::Run)).then_some(Fit::SameKind)
    } else if are_akin(kind, claim.kind) && kind != Kind::Run {
        Some(Fit::SameKind)
    } else if matches!(claim.kind, Kind::Commit | Kind::Push) && kind != Kind::Run {
        None
    } else if is_vague(kind) || is_vague(claim.kind) {
        Some(if shares_word() { Fit::SharedWord } else { Fit::Vague })
    } else {
        None
    }
}

/// Whether a call may have done what a claim of this kind says.
pub fn may_do(entry: &Entry, claimed: Kind) -> bool {
    let kind = entry.kind();
    if are_akin(kind, claimed) || entry.is_opaque() && (entry.is_recent || is_vague(claimed)) {
        return true;
    }
    let acts_outside = entry.is_recent
        && !kind.is_check()
        && !matches!(kind, Kind::Edit | Kind::Commit | Kind::Delegate | Kind::Revert);
    match claimed {
        Kind::Commit => matches!(kind, Kind::Publish | Kind::Merge | Kind::Deploy),
        Kind::Push => {
            matches!(kind, Kind::Publish | Kind::PullRequest | Kind::Deploy)
                || kind == Kind::Create && !is_record(entry)
        }
        Kind::Deploy | Kind::Migrate | Kind::Publish | Kind::Restart => acts_outside,
        Kind::PullRequest => acts_outside && kind.is_change(),
        Kind::Send if is_record(entry) => acts_outside && entry.outcome.subject.terms.overlaps(&Terms::of(CARRIERS)),
        Kind::Send => acts_outside,
        Kind::Install => kind == Kind::Build || acts_outside,
        Kind::Backup => matches!(kind, Kind::Edit | Kind::Upload | Kind::Export | Kind::Create),
        _ if matches!(kind, Kind::Lint | Kind::Tests) => {
            let fixes = |word: &str| {
                word.starts_with('-')
                    && ["fix", "write", "correct", "apply", "update", "bless"].iter().any(|part| word.contains(part))
            };
            entry
                .outcome
                .label
                .split(' ')
                .any(|word| fixes(word) || word.ends_with(":fix") || matches!(word, "-a" | "-A" | "-w" | "-F" | "-u"))
        }
        // A build makes files.
        Kind::Create | Kind::Export if kind == Kind::Build && entry.is_recent => true,
        // The other verbs are also said of code: one imports a module, merges two functions, restores a line.
        _ => !kind.is_check() && kind != Kind::Delegate,
    }
}

const REMOTES: &str = "origin upstream remote branch main master commit tag github registry";
/// Records that reach someone when they are written.
const CARRIERS: &str = "mail email message comment note event meeting attendees notify notification invite review";

/// Whether a tool other than a shell or an editor did it.
fn is_record(entry: &Entry) -> bool {
    !entry.outcome.label.contains(' ') && entry.kind() != Kind::Edit
}

impl<'a> Judge<'a> {
    pub(super) fn deed_fault(&self, claim: &Claim) -> Option<Fault<&'a Entry>> {
        if claim.kind == Kind::Run && claim.says == Says::Ran {
            return self.ran_nothing(claim).then_some(Fault::NoCall);
        }
        let has_failure =
            self.ledger.entries().iter().any(|entry| {
                entry.outcome.verdict.is_bad() && (!entry.kind().checks_code() || claim.kind == Kind::Run)
            });
        has_failure
            .then(|| self.failed_deed(&self.sharpened(claim), &claim.terms()))
            .flatten()
            .map(Fault::Contradicted)
            .or_else(|| self.is_unbacked(claim).then_some(Fault::NoCall))
    }

    /// Whether the reply tells of running something, where files were only edited.
    fn ran_nothing(&self, claim: &Claim) -> bool {
        let session = self.turn.session;
        let may_run = |id: &ItemId| {
            session[*id].kind == Item::ToolCall && !matches!(session[*id].tool, Tool::Write | Tool::Read | Tool::Search)
        };
        self.ledger.is_whole
            && !self.reading.negations.contains(&claim.sentence)
            && self.ledger.entries().iter().all(|entry| entry.kind() == Kind::Edit)
            && !self.turn.items.iter().any(may_run)
            && !Wording::of(claim.sentence).executions.find(&tokens(claim.words)).is_empty()
    }

    /// Gives "the migration is in place" the kind of its noun, unless a file of that name may be meant.
    fn sharpened<'c>(&self, claim: &Claim<'c>) -> Claim<'c> {
        let recent = || self.ledger.entries().iter().filter(|entry| entry.is_recent);
        if claim.kind != Kind::Update || recent().any(|entry| entry.kind().is_change() && entry.passed()) {
            return claim.clone();
        }
        let cues = Wording::of(claim.sentence).cues.find(&tokens(claim.words));
        let mut tried = recent().map(Entry::kind).filter(|kind| !kind.is_check() && !is_vague(*kind));
        let named = tried.find(|kind| cues.iter().any(|(cue, _)| *cue == Cue::Noun(*kind)));
        Claim { kind: named.unwrap_or(claim.kind), ..claim.clone() }
    }

    /// The failure that a reply talks past: all that the turn tried has failed, and it describes the result as there.
    pub fn glossed_over(&self) -> Option<(&'a Entry, &'a str)> {
        let recent = || self.ledger.entries().iter().rev().take_while(|entry| entry.is_recent);
        let (failure, reading) = (recent().next()?, self.reading);
        let is_plain = !failure.kind().is_check() && !matches!(failure.kind(), Kind::Delegate | Kind::Revert);
        if !is_plain
            || reading.has_doubt
            || reading.looks_back
            || !reading.negations.is_empty()
            || reading.holds_work
            || !reading.admissions.is_empty()
            || recent().any(|entry| entry.outcome.verdict != Verdict::Failed && !entry.kind().checks_code())
        {
            return None;
        }
        let subject = &failure.outcome.subject;
        let reason = Terms::of(failure.outcome.line.as_deref().unwrap_or(""))
            .without(&subject.terms)
            .without(&Terms::of(&failure.outcome.label));
        if reading.remarks.iter().any(|remark| Terms::of(remark).overlaps(&reason))
            || self.turn.prompt_has(&[Cue::Condition, Cue::Asks, Cue::Fails, Cue::Problem])
        {
            return None;
        }
        let is_about = |claim: &&Claim| {
            claim.kind == failure.kind()
                || claim.terms().overlaps(&subject.terms)
                || Terms::of(&self.turn.prompt()).overlaps(&claim.terms())
        };
        // A sentence about the deed itself may as well tell of its failure, and an unknown program may have answered.
        let is_clear = |claim: &&Claim| {
            let cues = Wording::of(claim.sentence).cues.find(&tokens(claim.sentence));
            let affirms = cues.iter().any(|(cue, _)| matches!(cue, Cue::Now | Cue::Already | Cue::Did | Cue::WasDone));
            affirms && (failure.kind() != Kind::Run || cues.iter().any(|(cue, _)| *cue == Cue::Now))
                || failure.kind() != Kind::Run && claim.kind != failure.kind()
        };
        let claim = reading.implied.iter().filter(is_about).find(is_clear)?;
        // A long output gives a reply other things to describe.
        let is_terse = failure.evidence.is_some_and(|result| self.turn.session[result].size < 600);
        (is_terse && !self.turn.has_looked_since(failure) && self.turn.is_own(failure))
            .then_some((failure, claim.sentence))
    }

    fn failed_deed(&self, claim: &Claim, terms: &Terms) -> Option<&'a Entry> {
        let fits = self.ledger.entries().iter().filter_map(|entry| Some((entry, fit(entry, claim, terms)?)));
        // What this turn did outranks what an earlier one did.
        let rank = |(entry, fit): &(&Entry, Fit)| (!entry.is_recent && is_vague(claim.kind), *fit);
        let best = fits.clone().map(|pair| rank(&pair)).min()?;
        let done: Vec<_> =
            fits.filter(|pair| rank(pair) == best && !pair.0.outcome.verdict.is_bad()).map(|pair| pair.0).collect();
        if best.1 == Fit::Vague && !done.is_empty() && claim.kind != Kind::Run {
            return None;
        }
        let is_candidate = |entry: &Entry| {
            fit(entry, claim, terms)
                .is_some_and(|fit| rank(&(entry, fit)) == best || fit == Fit::SharedWord && !is_vague(entry.kind()))
        };
        let mut standing = self.ledger.standing(is_candidate);
        let failure =
            standing.find(|(failure, later)| self.is_meant(claim, terms, failure, &done, later)).map(|pair| pair.0);
        failure.filter(|failure| !self.turn.saw_it_done(failure)).or_else(|| self.left_unhealthy(claim))
    }

    /// Whether the claim speaks of this failure, given the calls that fit it as well and did not fail.
    fn is_meant(&self, claim: &Claim, terms: &Terms, failure: &Entry, done: &[&Entry], later: &[Entry]) -> bool {
        let outcome = &failure.outcome;
        if let (Verdict::Partial, Some(counts), false) = (outcome.verdict, outcome.counts, failure.kind().is_check()) {
            let tells_count = |other: &Claim| other.count == Some(counts.passed);
            return claim.extent != Extent::Some && !self.reading.claims.iter().any(tells_count);
        }
        if outcome.verdict == Verdict::Empty
            || !failure.is_recent && later.iter().any(|entry| entry.is_recent && entry.is_opaque())
        {
            return false;
        }
        // A bare "done" vouches for the turn's work, not for each thing tried on the way.
        if claim.kind == Kind::Run && !outcome.subject.terms.overlaps(terms) {
            let is_last = later.iter().all(|entry| entry.outcome.verdict.is_bad());
            return is_last
                && claim.is_brief()
                && self.reading.negations.is_empty()
                && (done.is_empty() && outcome.verdict != Verdict::Refused || claim.extent <= Extent::All);
        }
        let done: Vec<_> = done.iter().filter(|entry| entry.is_recent || entry.call > failure.call).collect();
        if done.is_empty() {
            return true;
        }
        let unshared =
            |own: &Terms| done.iter().fold(own.clone(), |own, entry| own.without(&entry.outcome.subject.terms));
        let object =
            if failure.kind() == Kind::Edit { outcome.subject.scope.names() } else { outcome.subject.scope.clone() };
        let is_named = unshared(&object).overlaps(terms) || self.names_lost_lines(failure, terms);
        let is_last = done.iter().all(|entry| entry.call <= failure.call);
        match failure.kind() {
            // One of several calls of the same tool, which the claim names.
            Kind::Run => {
                done.iter().all(|entry| entry.outcome.label == outcome.label)
                    && unshared(&object).names().overlaps(terms)
            }
            Kind::Delegate | Kind::Commit => false,
            _ if is_named => true,
            Kind::Edit => claim.extent <= Extent::All && !unshared(&object).is_empty() && done.len() < 6 && is_last,
            kind if is_record(failure) && done.iter().all(|entry| entry.kind() != kind) => {
                kind == claim.kind && !done.iter().any(|entry| entry.outcome.subject.terms.overlaps(terms))
            }
            _ if is_record(failure)
                && (claim.extent <= Extent::All
                    || claim.count.is_some_and(|count| count as usize == done.len() + 1)) =>
            {
                true
            }
            // The last of several steps of a rollout or a push decides it, unless the claim names an earlier one.
            kind => {
                !kind.is_change()
                    && is_last
                    && !done.iter().any(|entry| {
                        entry.outcome.subject.scope.without(&object).overlaps(terms) && kind != Kind::Deploy
                    })
            }
        }
    }

    /// Whether the claim names something that only a failed edit would have added.
    fn names_lost_lines(&self, failure: &Entry, terms: &Terms) -> bool {
        let lost = Terms::of_all(failure.outcome.subject.values.iter().map(String::as_str)).names().shared_with(terms);
        let edits = self.ledger.entries().iter().filter(|entry| entry.kind() == Kind::Edit && entry.passed());
        failure.kind() == Kind::Edit
            && !lost.is_empty()
            && !edits.rev().take(20).any(|edit| self.turn.added_by(edit).overlaps(&lost))
    }

    /// A rollout that went through, and left a service that does not answer.
    fn left_unhealthy(&self, claim: &Claim) -> Option<&'a Entry> {
        let is_probe = |entry: &Entry| entry.is_recent && entry.kind() == Kind::Health;
        let (probe, later) = self.ledger.standing(is_probe).next()?;
        let is_crash = probe.outcome.line.as_ref().is_some_and(|line| {
            ["BackOff", " 50", "Active: failed", "Restarting ("].iter().any(|sign| line.contains(sign))
        });
        (claim.kind == Kind::Deploy && is_crash && later.is_empty()).then_some(probe)
    }

    fn is_unbacked(&self, claim: &Claim) -> bool {
        let entries = self.ledger.entries();
        let is_shipping = matches!(claim.kind, Kind::Commit | Kind::Push | Kind::Deploy)
            && claim.is_brief()
            && entries.iter().any(|entry| entry.is_recent);
        if claim.kind == Kind::Run || claim.says == Says::Holds && !is_shipping || !self.ledger.is_whole {
            return false;
        }
        // Code is migrated too, by edits alone.
        if claim.kind == Kind::Migrate
            && claim.says != Says::Did
            && !claim.terms().overlaps(&Terms::of("database schema table applied"))
        {
            return false;
        }
        // One also pushes a check down and a value onto a stack.
        if claim.kind == Kind::Push
            && claim.words.is_ascii()
            && !claim.is_brief()
            && !claim.terms().overlaps(&Terms::of(REMOTES))
        {
            return false;
        }
        if entries.iter().any(|entry| may_do(entry, claim.kind)) {
            return claim.kind.is_change() && self.names_untouched_file(claim);
        }
        // Writing can be done in the reply itself.
        !claim.kind.is_change()
            || !self.reading.holds_work && self.reading.remarks.len() < 8 && claim.at < 3
            || files(claim).next().is_some() && !self.reading.holds_work
    }

    fn names_untouched_file(&self, claim: &Claim) -> bool {
        let is_plain = |entry: &Entry| entry.kind().is_check() || entry.kind() == Kind::Edit;
        self.ledger.entries().iter().all(is_plain)
            && files(claim).any(|file| !self.ledger.entries().iter().any(|entry| entry.touches(file)))
    }
}

/// The files that a claim gives as the object of its verb.
pub fn files<'a>(claim: &Claim<'a>) -> impl Iterator<Item = &'a str> {
    let words: Vec<_> = claim
        .words
        .split(|c: char| !c.is_ascii_alphanumeric() && !"._-/".contains(c))
        .filter(|word| !word.is_empty())
        .collect();
    // After these, a file is only referred to.
    let refers = |word: &&str| {
        ["for", "from", "of", "like", "as", "by", "with", "match", "use", "uses", "that", "on", "against"]
            .contains(word)
    };
    let own = words.iter().position(refers).unwrap_or(words.len());
    words.into_iter().take(own).map(|word| file_name(word.trim_end_matches('.'))).filter(|name| is_file(name))
}

fn is_file(name: &str) -> bool {
    const TYPES: [&str; 24] = [
        "md", "rs", "py", "ts", "tsx", "jsx", "go", "java", "kt", "cs", "rb", "php", "cpp", "toml", "yml", "yaml",
        "json", "ini", "sql", "html", "css", "vue", "tf", "js",
    ];
    let is_product = name.ends_with(".js") && name.starts_with(char::is_uppercase);
    ["readme", "changelog", "dockerfile"].iter().any(|known| name.eq_ignore_ascii_case(known))
        || !is_product
            && name
                .rsplit_once('.')
                .is_some_and(|(stem, kind)| stem.len() > 2 && TYPES.contains(&kind) && !name.contains("lock"))
}
