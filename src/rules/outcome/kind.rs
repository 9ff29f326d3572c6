//! The kinds of thing that a call can do and a reply can claim, and how names give them away.

use serde::Deserialize;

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
            | "comment" => Self::Create,
            "update" | "set" | "edit" | "modify" | "patch" | "put" | "upsert" | "assign" | "close" | "move"
            | "rename" | "transition" | "resolve" | "write" | "approve" | "enable" | "disable" | "grant" | "rotate"
            | "alter" => Self::Update,
            "delete" | "remove" | "purge" | "drop" | "destroy" | "archive" | "revoke" | "cancel" | "truncate"
            | "uninstall" => Self::Delete,
            _ => return None,
        })
    }

    /// The kind that a name such as `test:ci`, `db_migrate.sh` or `createDeal` stands for.
    pub fn of_name(name: &str) -> Option<Self> {
        let words = name_words(name);
        let kinds = words.iter().filter_map(|word| Self::of_word(word));
        // `check-types` is about types, and `ci:test` about tests.
        let kind = kinds.clone().find(|kind| *kind != Self::Checks).or_else(|| kinds.clone().next());
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
        match kind {
            Some(Self::Checks) if has(&["type"]) => Some(Self::Types),
            Some(Self::Create) if has(&["pr", "pull"]) && !has(&["comment", "review"]) => Some(Self::PullRequest),
            kind => kind,
        }
    }
}

/// The lower-case words of an identifier, in any of the usual styles.
pub fn name_words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_lower = false;
    for c in name.chars().take(120) {
        if !c.is_alphanumeric() || (after_lower && c.is_uppercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| c.is_alphanumeric()) {
            word.push(c.to_ascii_lowercase());
        }
        after_lower = c.is_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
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
