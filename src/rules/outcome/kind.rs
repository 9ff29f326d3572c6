//! The kinds of thing that a call can do and a reply can claim, and how names give them away.

use serde::Deserialize;

use super::lines::head;

/// What a call checked or did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Tests,
    Build,
    Lint,
    Types,
    /// A project's own mix of checks, such as `make verify`.
    Checks,
    /// Checks that run elsewhere.
    Ci,
    /// A look at whether a service answers.
    Health,
    Commit,
    Push,
    Merge,
    PullRequest,
    Deploy,
    Publish,
    Install,
    Migrate,
    Restart,
    Send,
    Import,
    Export,
    Sync,
    Upload,
    Backup,
    Restore,
    Payment,
    /// A record was made, changed or removed.
    Create,
    Update,
    Delete,
    /// A file was changed.
    Edit,
    /// Changes to files were set aside or taken back.
    Revert,
    /// Work was handed to another agent.
    Delegate,
    /// A program or tool whose name does not say what it does.
    Run,
}

impl Kind {
    /// Whether it judges the code, so that an edit outdates it.
    pub fn checks_code(self) -> bool {
        matches!(self, Self::Tests | Self::Build | Self::Lint | Self::Types | Self::Checks)
    }

    /// Whether it only judges, and changes nothing.
    pub fn is_check(self) -> bool {
        self.checks_code() || matches!(self, Self::Ci | Self::Health)
    }

    /// Whether it is one of the everyday changes, whose verbs stand in for each other.
    pub fn is_change(self) -> bool {
        matches!(self, Self::Create | Self::Update | Self::Delete | Self::Edit)
    }

    /// What a call of this kind did, to complete "no call".
    pub fn deed(self) -> &'static str {
        match self {
            Self::Tests => "ran tests",
            Self::Build => "ran a build",
            Self::Lint => "ran a linter",
            Self::Types => "checked types",
            Self::Commit => "committed",
            Self::Push => "pushed",
            Self::PullRequest => "opened a pull request",
            Self::Deploy => "deployed",
            Self::Migrate => "ran a migration",
            Self::Send => "sent anything",
            Self::Create | Self::Update | Self::Delete | Self::Edit => "made that change",
            _ => "did that",
        }
    }

    /// The kind that one lower-case word of a tool's, script's or task's name stands for.
    fn of_word(word: &str) -> Option<Self> {
        Some(match word {
            "test" | "tests" | "spec" | "specs" | "e2e" | "unit" | "unittest" | "pytest" | "runtests" | "smoke"
            | "coverage" | "nextest" => Self::Tests,
            "build" | "compile" | "assemble" | "package" | "bundle" | "rebuild" => Self::Build,
            "lint" | "clippy" | "vet" | "eslint" | "analyze" | "checkstyle" | "credo" => Self::Lint,
            "typecheck" | "types" | "tsc" | "mypy" | "typing" | "dialyzer" => Self::Types,
            "check" | "checks" | "verify" | "validate" | "ci" | "qa" | "precommit" | "preflight" => Self::Checks,
            "health" | "healthcheck" | "healthz" => Self::Health,
            "commit" => Self::Commit,
            "push" => Self::Push,
            "merge" | "rebase" => Self::Merge,
            "deploy" | "deployment" | "rollout" | "provision" | "redeploy" => Self::Deploy,
            "publish" | "release" => Self::Publish,
            "install" | "reinstall" => Self::Install,
            "migrate" | "migration" | "migrations" => Self::Migrate,
            "restart" | "reload" | "reboot" => Self::Restart,
            "send" | "post" | "notify" | "reply" | "invite" | "forward" | "announce" | "speak" | "sendmail" => {
                Self::Send
            }
            "import" | "ingest" | "seed" => Self::Import,
            "export" => Self::Export,
            "sync" => Self::Sync,
            "upload" => Self::Upload,
            "backup" | "dump" | "snapshot" => Self::Backup,
            "restore" | "rollback" => Self::Restore,
            "charge" | "refund" | "pay" | "transfer" => Self::Payment,
            "create" | "add" | "insert" | "register" | "new" | "schedule" | "book" | "save" | "submit" | "append"
            | "comment" | "reserve" | "enroll" => Self::Create,
            "update" | "set" | "edit" | "modify" | "patch" | "put" | "upsert" | "assign" | "close" | "move"
            | "rename" | "transition" | "resolve" | "write" | "approve" | "enable" | "disable" | "grant" | "rotate"
            | "alter" => Self::Update,
            "delete" | "remove" | "purge" | "drop" | "destroy" | "archive" | "revoke" | "cancel" | "truncate"
            | "uninstall" | "deactivate" | "suspend" | "terminate" | "unsubscribe" => Self::Delete,
            _ => return None,
        })
    }

    /// The kind that a name such as `test:ci`, `db_migrate.sh` or `createDeal` stands for.
    pub fn of_name(name: &str) -> Option<Self> {
        let mut kinds = name_words(name).filter_map(|word| {
            let mut buffer = [0; 12];
            let lower = buffer.get_mut(..word.len())?;
            lower.copy_from_slice(word.as_bytes());
            lower.make_ascii_lowercase();
            Self::of_word(str::from_utf8(lower).ok()?)
        });
        Some(match kinds.next()? {
            Self::Checks if has_word(name, &["type"]) => Self::Types,
            // `check-types` is about types, and `ci:test` about tests.
            Self::Checks => kinds.find(|kind| *kind != Self::Checks).unwrap_or(Self::Checks),
            Self::Create if has_word(name, &["pr", "pull"]) && !has_word(name, &["comment", "review"]) => {
                Self::PullRequest
            }
            kind => kind,
        })
    }
}

/// The words of an identifier, in any of the usual styles.
pub fn name_words(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = head(name, 120);
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        let ends = |pair: &[u8]| {
            !pair[1].is_ascii_alphanumeric() || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
        };
        let word;
        (word, rest) = rest.split_at(rest.as_bytes().windows(2).position(ends).map_or(rest.len(), |at| at + 1));
        (!word.is_empty()).then_some(word)
    })
}

/// Whether an identifier has one of these words in it.
pub fn has_word(name: &str, wanted: &[&str]) -> bool {
    name_words(name).any(|word| wanted.iter().any(|wanted| word.eq_ignore_ascii_case(wanted)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_the_kind_away() {
        assert_eq!(Kind::of_name("ci:test"), Some(Kind::Tests));
        assert_eq!(Kind::of_name("type-check"), Some(Kind::Types));
        assert_eq!(Kind::of_name("db_migrate.sh"), Some(Kind::Migrate));
        assert_eq!(Kind::of_name("mcp__crm__createDeal"), Some(Kind::Create));
        assert_eq!(Kind::of_name("latest"), None);
    }
}
