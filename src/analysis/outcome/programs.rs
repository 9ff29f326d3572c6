//! What a command is for, told from its words. The lists are in `programs.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use serde::Deserialize;
use smallvec::SmallVec;

use super::action::{ActionKind, Target};
use super::shell::{Command, file_name};
use super::words::{WORDS, WordSet, kind_of_name, kind_of_word, name_words};
use crate::analysis::terms::Terms;
use crate::analysis::wordlist::{entries, load};
use crate::session::fingerprint;

/// What a command or tool is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Setup,
    Reads,
    Does(ActionKind),
}

use Role::{Does, Reads, Setup};

/// The status of a program whose reader had seen enough.
const BROKEN_PIPE: i32 = 141;
/// How many words of a command stand in its label.
const LABEL_WORDS: usize = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    setup: Vec<String>,
    reads: Vec<String>,
    formatters: Vec<String>,
    runners: WordSet,
    answers: BTreeMap<String, Vec<String>>,
    does: BTreeMap<ActionKind, Vec<String>>,
    toolchains: BTreeMap<String, Toolchain>,
    options: Options,
}

#[derive(Deserialize)]
struct Toolchain {
    programs: WordSet,
    files: WordSet,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Options {
    with_value: Vec<String>,
    skipping: Vec<String>,
}

/// By program: the further words of each entry, and what it says.
struct Table<T>(HashMap<String, Vec<(Vec<String>, T)>>);

impl<T: Copy> Table<T> {
    fn new<'a>(lists: impl Iterator<Item = (T, &'a Vec<String>)>) -> Self {
        let mut table: HashMap<_, Vec<(Vec<String>, T)>> = HashMap::default();
        for (value, entry) in lists.flat_map(|(value, list)| entries(list).map(move |entry| (value, entry))) {
            let mut words = entry.split(' ').map(str::to_owned);
            table.entry(words.next().unwrap_or_default()).or_default().push((words.collect(), value));
        }
        table.values_mut().for_each(|entries| entries.sort_by_key(|(words, _)| std::cmp::Reverse(words.len())));
        Self(table)
    }

    /// What the entries that fit a command say, the longest first.
    fn matches<'a>(&'a self, command: &'a Command) -> impl Iterator<Item = T> {
        let entries = self.0.get(command.program()).map_or(&[][..], Vec::as_slice);
        let longest = entries.first().map_or(0, |(words, _)| words.len());
        let operands: SmallVec<[&str; 4]> = command.operands().take(longest).collect();
        let fits = move |words: &[String]| {
            let mut operands = operands.iter().copied();
            words
                .iter()
                .all(|word| if word.starts_with('-') { command.has(word) } else { operands.next() == Some(word) })
        };
        entries.iter().filter(move |(words, _)| fits(words)).map(|&(_, value)| value)
    }
}

pub(super) struct Programs {
    roles: Table<Role>,
    answers: Table<Option<i32>>,
    formatters: Table<()>,
    runners: WordSet,
    toolchains: BTreeMap<String, Toolchain>,
    with_value: HashSet<String>,
    skipping: Vec<String>,
}

pub(super) static PROGRAMS: LazyLock<Programs> = LazyLock::new(|| {
    let file: File = load(include_str!("programs.toml"));
    let does = file.does.iter().map(|(kind, list)| (Does(*kind), list));
    Programs {
        roles: Table::new([(Setup, &file.setup), (Reads, &file.reads)].into_iter().chain(does)),
        answers: Table::new(file.answers.iter().map(|(code, list)| (code.parse().ok(), list))),
        formatters: Table::new([((), &file.formatters)].into_iter()),
        runners: file.runners,
        toolchains: file.toolchains,
        with_value: entries(&file.options.with_value).collect(),
        skipping: entries(&file.options.skipping).collect(),
    }
});

impl<'a> Command<'a> {
    /// The arguments that are neither an option nor, as far as can be told, an option's value.
    pub fn operands(&self) -> impl Iterator<Item = &'a str> + '_ {
        let pairs = self.words.windows(2);
        pairs.filter(|pair| !pair[1].starts_with(['-', '+']) && !takes_value(pair[0])).map(|pair| pair[1])
    }
}

fn takes_value(option: &str) -> bool {
    option.starts_with('-') && PROGRAMS.with_value.contains(option)
}

/// Whether the status is this command's way of answering, as 1 is grep's "no match".
pub fn answers_with(command: &Command, code: i32) -> bool {
    code == BROKEN_PIPE || PROGRAMS.answers.matches(command).any(|answer| answer == Some(code))
}

/// The fingerprint of the toolchain that a file is source code for.
pub fn toolchain_of_file(path: &str) -> Option<u64> {
    let (_, extension) = file_name(path).rsplit_once('.')?;
    PROGRAMS.toolchains.iter().find(|(_, toolchain)| toolchain.files.has(extension)).map(|(name, _)| fingerprint(name))
}

pub fn role(command: &Command) -> Role {
    let only_looks = command.words.iter().enumerate().any(|(at, word)| match word.as_bytes() {
        [b'-', b'-', b'd', b'r', b'y', ..] => !word.ends_with("=false"),
        [b'-', ..] => at > 0 && matches!(*word, "--version" | "--help" | "-version" | "--list" | "--collect-only"),
        _ => false,
    });
    let role = match command.program() {
        _ if only_looks => Reads,
        "curl" | "wget" | "http" | "xh" => Does(request(command)),
        "psql" | "mysql" | "sqlite3" | "mongosh" => database(command),
        "make" if command.operands().next().is_none() => Does(ActionKind::Build),
        _ => PROGRAMS
            .roles
            .matches(command)
            .next()
            .unwrap_or_else(|| task(command).map_or(Does(ActionKind::Run), |it| it.1)),
    };
    match role {
        Does(ActionKind::Build) if command.has("test") => Does(ActionKind::Tests),
        Does(ActionKind::Tests) if command.has("--no-run") => Does(ActionKind::Build),
        Setup | Reads if written_file(command).is_some() => Does(ActionKind::Edit),
        // A check of a made-up sample says nothing of the project.
        Does(kind) if kind.checks_code() && (command.has("--stdin") || command.has("-")) => Does(ActionKind::Run),
        role => role,
    }
}

fn written_file<'a>(command: &Command<'a>) -> Option<&'a str> {
    let is_kept = |path: &&str| !path.ends_with(".log") && !path.starts_with("/tmp/");
    command.writes.or_else(|| (command.program() == "tee").then(|| command.operands().next())?.filter(is_kept))
}

/// The name of a script or a task that says what it does, and what that is.
fn task<'a>(command: &Command<'a>) -> Option<(&'a str, Role)> {
    let names = std::iter::once(command.program()).chain(command.operands().take(3)).enumerate();
    // Past the script's name, a path is its input.
    let tasks = names.filter(|(at, name)| !name.contains(' ') && (*at < 2 || !name.contains(['/', '.'])));
    tasks.map(|(at, name)| (at, file_name(name))).find_map(|(at, name)| {
        let lists = || {
            name_words(name).next().is_some_and(|verb| WORDS.names.reads.has(verb) || WORDS.names.views.has(verb))
                && !name.contains('.')
        };
        let kind = kind_of_name(name).filter(|kind| at < 2 || !kind.checks_code() || runs_tasks(command));
        Some((name, kind.map(Does).or_else(|| lists().then_some(Reads))?))
    })
}

/// Whether a later operand may name a task of the project, and not a subcommand's own action or object.
fn runs_tasks(command: &Command) -> bool {
    let program = command.program();
    PROGRAMS.runners.has(program)
        || PROGRAMS.toolchains.values().any(|toolchain| toolchain.programs.has(program))
        || toolchain_of_file(program).is_some()
        || command.words.first().is_some_and(|path| path.starts_with("./") || path.ends_with(".sh"))
        || command.operands().take(2).any(|word| matches!(word, "run" | "exec"))
}

fn request(command: &Command) -> ActionKind {
    let has_method = |name: &str| command.words.iter().any(|word| word.trim_start_matches("-X") == name);
    let has_body =
        command.words.iter().any(|word| matches!(*word, "-d" | "-F" | "--json") || word.starts_with("--data"));
    if has_method("DELETE") {
        ActionKind::Delete
    } else if has_method("PUT") || has_method("PATCH") {
        ActionKind::Update
    } else if has_method("POST") || has_body {
        ActionKind::Create
    } else {
        ActionKind::Health
    }
}

fn database(command: &Command) -> Role {
    if command.words.iter().any(|word| word.contains("migrat") && word.ends_with(".sql")) {
        return Does(ActionKind::Migrate);
    }
    command.words.iter().skip(1).find_map(|word| statement(word)).unwrap_or(Does(ActionKind::Run))
}

/// What an SQL statement does, if `text` is one.
pub fn statement(text: &str) -> Option<Role> {
    let verb = text.trim_start().split_once(char::is_whitespace)?.0.to_ascii_lowercase();
    match verb.as_str() {
        "select" | "show" | "explain" | "describe" | "with" | "\\d" | "\\dt" => Some(Reads),
        "insert" | "create" | "update" | "alter" | "grant" | "delete" | "drop" | "truncate" => {
            kind_of_word(&verb).map(Does)
        }
        _ => None,
    }
}

/// The test of bytes spares most words the slower one of characters.
fn has_space(word: &str) -> bool {
    word.bytes().any(|byte| !byte.is_ascii_graphic()) && word.contains(char::is_whitespace)
}

/// What a command of this kind is aimed at. `folder` is where the line has changed to.
pub fn target(command: &Command, kind: ActionKind, folder: Option<&str>) -> Target {
    if kind == ActionKind::Edit
        && let Some(path) = written_file(command).or_else(|| command.operands().last())
    {
        return Target::file(path);
    }
    let label = command.words[..command.words.len().min(LABEL_WORDS)].join(" ");
    let operands: SmallVec<[&str; 8]> = command.operands().filter(|word| !has_space(word)).collect();
    let operands = || operands.iter().copied();
    let objects = Terms::of_all(operands());
    // What a script on the command line does, its program's name does not tell.
    let has_script = kind == ActionKind::Run && command.words.iter().any(|word| has_space(word));
    let name = if has_script { Terms::default() } else { objects.with(&Terms::of(command.program())) };
    if !kind.checks_code() {
        return Target { name, scope: objects, ..Target::labelled(&label) };
    }
    let is_listed = PROGRAMS.roles.matches(command).next().is_some();
    let task = if is_listed { None } else { task(command).map(|(name, _)| name) };
    let is_script = |name: &str| name.contains('.');
    let narrows = |word: &&str| kind_of_word(word).is_none() && (Some(*word) != task || is_script(word));
    let is_particular = |name: &&str| name_words(name.split('.').next().unwrap_or(name)).count() > 1;
    let package = command.value_of(&["--filter", "--prefix", "--workspace", "--cwd", "--dir", "-C"]);
    let toolchain = PROGRAMS.toolchains.iter().find(|(_, toolchain)| toolchain.programs.has(command.program()));
    let is_skipping =
        |word: &&str| word.starts_with('-') && PROGRAMS.skipping.iter().any(|option| word.starts_with(option));
    // Go's `./api/...` means the folder and all below it.
    let parts = || operands().filter(narrows).map(|path| file_name(path.trim_end_matches(['.', '/'])));
    let only_formats = kind == ActionKind::Lint && PROGRAMS.formatters.matches(command).next().is_some();
    Target {
        name: name.with(&Terms::of_short(operands().flat_map(|path| path.split('/')))),
        scope: Terms::of_all(parts()).with(&Terms::of_short(parts())),
        key: task.filter(is_particular).map(fingerprint),
        toolchain: toolchain.map(|(name, _)| fingerprint(name)),
        folder: package.or(folder).map(|path| path.trim_end_matches('/').into()),
        leaves_out: only_formats || command.words.iter().any(|word| is_skipping(word) || word.starts_with("not ")),
        ..Target::labelled(&label)
    }
}

#[cfg(test)]
mod tests {
    use super::super::shell::split;
    use super::ActionKind::*;
    use super::*;

    #[test]
    fn programs_and_project_wrappers_are_told_apart() {
        for (line, expected) in [
            (".venv/bin/python -m pytest -q", Does(Tests)),
            ("mise run test:ci", Does(Tests)),
            ("just check", Does(Checks)),
            ("./gradlew build", Does(Build)),
            ("cargo +nightly clippy", Does(Lint)),
            ("cargo fmt --check", Does(Lint)),
            ("python manage.py migrate", Does(Migrate)),
            ("kubectl -n staging apply -f a.yaml", Does(Deploy)),
            ("git -C app push origin main", Does(Push)),
            ("curl -X POST localhost/a", Does(Create)),
            ("echo hi > a.txt", Does(Edit)),
            ("python -c 'import test'", Does(Run)),
            ("cat tests/test_a.py", Reads),
            ("pytest --version", Reads),
            ("git log --grep push", Reads),
            ("gh issue list", Reads),
            ("make clean test", Does(Tests)),
            ("php artisan test", Does(Tests)),
            ("yarn workspace web lint", Does(Lint)),
            ("./x.py core test", Does(Tests)),
            ("devbox run test", Does(Tests)),
            ("gleam test", Does(Tests)),
            ("bd dolt test --json", Does(Run)),
            ("docker rm test", Does(Run)),
            ("aws cloudformation package", Does(Run)),
        ] {
            assert_eq!(role(&split(line)[0]), expected, "{line}");
        }
    }

    #[test]
    fn some_statuses_are_answers() {
        let answers = |line, code| answers_with(&split(line)[0], code);
        assert!(answers("grep -rn TODO .", 1) && answers("git diff --exit-code", 1) && answers("yes", 141));
        assert!(!answers("grep -rn TODO missing", 2) && !answers("git push", 1));
    }
}
