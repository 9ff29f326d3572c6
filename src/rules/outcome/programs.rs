//! What the common programs do, told from their command line.

use super::kind::Kind;
use super::shell::{Command, file_name};

/// What a command or tool is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Prints nothing of its own and changes nothing that a reply would claim: `cd`, `echo`, `git add`.
    Setup,
    /// Shows files or records, which may quote any failure.
    Reads,
    Does(Kind),
}

use Role::{Does, Reads, Setup};

pub fn role(command: &Command) -> Role {
    let role = program_role(command);
    match command.writes {
        Some(_) if matches!(role, Setup | Reads) => Does(Kind::Edit),
        // A check of a made-up sample says nothing of the project.
        _ if (command.has("--stdin") || command.words.last() == Some(&"-"))
            && matches!(role, Does(kind) if kind.is_check()) =>
        {
            Does(Kind::Run)
        }
        _ if command.words.iter().any(|word| word.starts_with("--dry") && !word.ends_with("=false")) => Reads,
        _ if ["--version", "--help", "-version", "--list", "--collect-only"].iter().any(|flag| command.has(flag)) => {
            Reads
        }
        _ => role,
    }
}

fn program_role(command: &Command) -> Role {
    let mut operands = command.operands();
    let (first, second) = (operands.next().unwrap_or(""), operands.next().unwrap_or(""));
    match command.program() {
        "gzip" | "xz" | "zstd" if !first.is_empty() => Does(Kind::Run),
        "cd" | "pushd" | "popd" | "echo" | "printf" | "export" | "set" | "unset" | "source" | "." | "sleep"
        | "true" | "false" | "exit" | "wait" | "for" | "test" | "[" | "[[" | "pwd" | "date" | "read" | "trap" | ":"
        | "gzip" | "xz" | "zstd" => Setup,
        "find" if command.has("-delete") => Does(Kind::Edit),
        "hg" | "svn" if first == "ci" => Does(Kind::Commit),
        "sed" | "perl" if command.words.iter().any(|word| is_in_place(word)) => Does(Kind::Edit),
        "tee" if first.ends_with(".log") || first.starts_with("/tmp") => Reads,
        "cat" | "head" | "tail" | "less" | "bat" | "nl" | "grep" | "egrep" | "fgrep" | "zgrep" | "zcat" | "rg"
        | "ag" | "find" | "fd" | "ls" | "tree" | "wc" | "sort" | "uniq" | "cut" | "tr" | "awk" | "sed" | "jq"
        | "yq" | "diff" | "cmp" | "stat" | "file" | "du" | "df" | "which" | "type" | "command" | "printenv"
        | "whoami" | "uname" | "ps" | "pgrep" | "lsof" | "ss" | "journalctl" | "dmesg" | "strings" | "xxd" | "od"
        | "column" | "man" | "realpath" | "basename" | "dirname" | "readlink" | "Get-Content" | "Get-ChildItem"
        | "Select-String" | "dig" | "nslookup" | "host" | "whois" | "traceroute" | "netstat" | "id" | "free"
        | "uptime" | "nvidia-smi" | "lscpu" | "hostname" | "sha256sum" | "md5sum" => Reads,
        "cp" if first.ends_with(".bak") || first.ends_with(".orig") => Does(Kind::Revert),
        "cp" | "mv" | "rm" | "mkdir" | "rmdir" | "touch" | "tee" | "ln" | "chmod" | "chown" | "patch"
        | "apply_patch" => Does(Kind::Edit),
        "pytest" | "py.test" | "unittest" | "jest" | "vitest" | "mocha" | "ava" | "rspec" | "phpunit" | "pest"
        | "prove" | "busted" | "ctest" | "bats" | "karma" | "gotestsum" | "behave" | "cucumber" => Does(Kind::Tests),
        "cypress" | "k6" | "newman" | "artillery" if first == "run" => Does(Kind::Tests),
        "tsc" | "tsgo" | "vue-tsc" | "mypy" | "pyright" | "basedpyright" | "ty" | "svelte-check" => Does(Kind::Types),
        "ruff" | "biome" if first == "format" => formatter(command),
        "eslint" | "ruff" | "flake8" | "pylint" | "rubocop" | "golangci-lint" | "shellcheck" | "stylelint"
        | "biome" | "oxlint" | "staticcheck" | "hadolint" | "yamllint" | "markdownlint" | "phpstan" | "phpcs"
        | "swiftlint" | "ktlint" | "tflint" | "actionlint" => Does(Kind::Lint),
        "prettier" | "black" | "isort" | "gofmt" | "rustfmt" | "clang-format" => formatter(command),
        "gcc" | "g++" | "cc" | "clang" | "clang++" | "javac" | "rustc" | "cmake" | "ninja" | "msbuild" | "webpack"
        | "esbuild" | "rollup" | "sphinx-build" | "pdflatex" | "latexmk" | "hugo" | "py_compile" | "compileall" => {
            Does(Kind::Build)
        }
        "tox" | "nox" | "valgrind" | "pre-commit" => Does(Kind::Checks),
        "nginx" if command.has("-t") => Does(Kind::Checks),
        "git" => git(command, first, second),
        "gh" | "glab" => forge(command, first, second),
        "curl" | "wget" | "http" | "xh" => request(command),
        "psql" | "mysql" | "sqlite3" | "mongosh" | "redis-cli" => database(command),
        "docker" | "podman" if first == "compose" => service(second),
        "docker" | "podman" | "docker-compose" | "systemctl" | "pm2" | "supervisorctl" => service(first),
        "kubectl" | "oc" | "helm" | "terraform" | "tofu" | "pulumi" => infrastructure(first, second),
        "ansible-playbook" => Does(Kind::Deploy),
        "vercel" if first.is_empty() => Does(Kind::Deploy),
        "alembic" | "flyway" | "liquibase" | "goose"
            if !matches!(first, "current" | "history" | "info" | "status" | "revision") =>
        {
            Does(Kind::Migrate)
        }
        "rsync" | "scp" => Does(Kind::Upload),
        "aws" | "gsutil" | "rclone" if ["cp", "sync", "copy"].iter().any(|verb| command.has(verb)) => {
            Does(Kind::Upload)
        }
        "twine" => Does(Kind::Publish),
        "mongodump" | "pg_dump" | "mysqldump" => Does(Kind::Backup),
        "createdb" => Does(Kind::Create),
        "dropdb" => Does(Kind::Delete),
        "pg_restore" | "mongorestore" => Does(Kind::Restore),
        "cargo" | "go" if first == "fmt" => formatter(command),
        "cargo" if first == "check" => Does(Kind::Build),
        "cargo" | "go" | "dotnet" if first == "run" => Does(Kind::Run),
        "npm" | "pnpm" | "yarn" if first == "start" => Does(Kind::Restart),
        "npm" if matches!(first, "ci" | "i") => Does(Kind::Install),
        "npm" | "pnpm" | "yarn" | "bun" | "pip" | "pip3" | "uv" | "poetry" | "cargo" | "go" | "bundle" | "composer"
        | "brew" | "apt" | "apt-get" | "gem" => match first {
            "add" | "get" | "sync" | "require" | "upgrade" | "update" => Does(Kind::Install),
            "ls" | "list" | "show" | "view" | "info" | "outdated" | "tree" | "doc" | "env" | "why" | "freeze" => Reads,
            _ => task(command),
        },
        "mvn" | "mvnw" | "gradle" | "gradlew"
            if command.has("install") || command.has("build") && !command.has("test") =>
        {
            Does(Kind::Build)
        }
        "make" | "xcodebuild" if first.is_empty() || first == "all" => Does(Kind::Build),
        "node" if command.has("--test") => Does(Kind::Tests),
        "python" | "python3" | "node" | "ruby" | "php" | "bash" | "sh" | "tsx" | "perl"
            if ["-c", "-e", "-"].iter().any(|inline| command.has(inline)) =>
        {
            Does(Kind::Run)
        }
        _ => task(command),
    }
}

fn is_in_place(word: &str) -> bool {
    word.starts_with("-i") || word == "-pi" || word == "-0pi" || word == "--in-place"
}

fn formatter(command: &Command) -> Role {
    if command.has("--check") {
        Does(Kind::Lint)
    } else if command.has("-l") && !command.has("-w") {
        Reads
    } else {
        Does(Kind::Update)
    }
}

/// A script or a task runner: its own name, or that of its task, says what it does.
fn task(command: &Command) -> Role {
    let names =
        || std::iter::once(command.program()).chain(command.operands().take(3)).filter(|name| !name.contains(' '));
    // Past the script's name, a path is its input.
    let mut tasks =
        names().enumerate().filter(|(at, name)| *at < 2 || !name.contains(['/', '.'])).map(|(_, name)| file_name(name));
    let runner = matches!(command.program(), "bundle" | "package");
    if let Some(kind) = tasks.by_ref().skip(usize::from(runner)).find_map(Kind::of_name) {
        return Does(kind);
    }
    let lists = |name: &str| {
        ["list", "get", "describe", "show", "logs", "status", "ls", "head"]
            .contains(&name.split('-').next().unwrap_or(name))
    };
    if names().any(lists) { Reads } else { Does(Kind::Run) }
}

fn git(command: &Command, verb: &str, object: &str) -> Role {
    match verb {
        "commit" => Does(Kind::Commit),
        "push" => Does(Kind::Push),
        "merge" | "rebase" | "cherry-pick" | "pull" if !command.has("--abort") => Does(Kind::Merge),
        "mv" | "rm" | "apply" => Does(Kind::Edit),
        "stash" if matches!(object, "list" | "show") => Reads,
        "stash" | "restore" | "reset" | "revert" => Does(Kind::Revert),
        "checkout" if command.has("--") || object.contains('.') => Does(Kind::Revert),
        "branch" if command.has("-d") || command.has("-D") => Does(Kind::Delete),
        "branch" if command.has("-m") || command.has("-M") => Does(Kind::Update),
        "branch"
            if command.words.len() < 5
                && command.words.iter().all(|word| !word.starts_with('-'))
                && !object.is_empty() =>
        {
            Does(Kind::Create)
        }
        "config" if command.operands().count() > 2 || command.has("--unset") => Does(Kind::Update),
        "tag" if !object.is_empty() && !command.has("-l") => Does(Kind::Create),
        "clone" | "am" | "clean" | "gc" | "subtree" | "filter-repo" => Does(Kind::Run),
        "submodule" | "lfs" | "remote" if !matches!(object, "" | "status" | "show" | "get-url" | "ls-files") => {
            Does(Kind::Run)
        }
        "checkout" | "switch" | "worktree" if command.has("-b") || command.has("-c") || object == "add" => {
            Does(Kind::Create)
        }
        "add" | "checkout" | "switch" | "fetch" | "init" | "worktree" => Setup,
        _ => Reads,
    }
}

fn forge(command: &Command, object: &str, verb: &str) -> Role {
    match (object, verb) {
        ("pr", "checks") | ("run", "watch" | "view" | "list") | ("ci", _) => Does(Kind::Ci),
        ("api", _) => match request(command) {
            Does(Kind::Health) => Reads,
            role => role,
        },
        ("pr" | "mr", "create") => Does(Kind::PullRequest),
        ("release", "create") => Does(Kind::Publish),
        (_, "run" | "rerun" | "ready" | "reopen" | "review" | "pin" | "lock" | "fork" | "clone" | "download") => {
            Does(Kind::Run)
        }
        _ => Kind::of_name(verb).map_or(Reads, Does),
    }
}

fn request(command: &Command) -> Role {
    let method = |name: &str| command.words.iter().any(|word| word.trim_start_matches("-X") == name);
    let has_body =
        command.words.iter().any(|word| matches!(*word, "-d" | "-F" | "--json") || word.starts_with("--data"));
    let saves = |word: &&str| word.starts_with('-') && !word.starts_with("--") && word.ends_with(['o', 'O']);
    let downloads = (command.words.iter().any(saves) || command.program() == "wget" && !command.has("--spider"))
        && !command.words.iter().any(|word| word.ends_with('-') || *word == "/dev/null");
    Does(if method("DELETE") {
        Kind::Delete
    } else if method("PUT") || method("PATCH") {
        Kind::Update
    } else if method("POST") || has_body {
        Kind::Create
    } else if downloads {
        Kind::Run
    } else {
        Kind::Health
    })
}

fn database(command: &Command) -> Role {
    if command.words.iter().any(|word| word.contains("migrat") && word.ends_with(".sql")) {
        return Does(Kind::Migrate);
    }
    let writes_key =
        command.program() == "redis-cli" && ["SET", "set", "HSET", "DEL", "del"].iter().any(|verb| command.has(verb));
    command.words.iter().skip(1).find_map(|word| statement(word)).unwrap_or(Does(if writes_key {
        Kind::Update
    } else {
        Kind::Run
    }))
}

/// What an SQL statement does, if `text` is one.
pub fn statement(text: &str) -> Option<Role> {
    let verb = text.trim_start().split_once(' ')?.0.to_ascii_lowercase();
    match verb.as_str() {
        "select" | "show" | "explain" | "describe" | "with" => Some(Reads),
        "insert" | "create" | "update" | "alter" | "grant" | "delete" | "drop" | "truncate" => {
            Kind::of_name(&verb).map(Does)
        }
        _ => None,
    }
}

fn service(verb: &str) -> Role {
    match verb {
        "build" | "buildx" => Does(Kind::Build),
        "push" => Does(Kind::Push),
        "up" | "start" | "restart" | "reload" => Does(Kind::Restart),
        "ps" | "status" | "is-active" => Does(Kind::Health),
        "logs" | "images" | "inspect" | "info" | "version" | "config" | "list" => Reads,
        _ => Does(Kind::Run),
    }
}

fn infrastructure(verb: &str, object: &str) -> Role {
    match verb {
        "apply" | "rollout" | "upgrade" | "install" | "up" | "set" | "scale" => Does(Kind::Deploy),
        "validate" => Does(Kind::Checks),
        "get" if object.starts_with("po") || object.starts_with("deploy") => Does(Kind::Health),
        "fmt" | "init" => Setup,
        "get" | "describe" | "logs" | "show" | "output" | "list" | "status" | "top" | "diff" | "template" | "plan"
        | "preview" => Reads,
        _ => Does(Kind::of_name(verb).unwrap_or(Kind::Run)),
    }
}

#[cfg(test)]
mod tests {
    use super::super::shell::split;
    use super::*;

    #[test]
    fn programs_and_project_wrappers_are_told_apart() {
        for (line, expected) in [
            (".venv/bin/python -m pytest -q", Does(Kind::Tests)),
            ("mise run test:ci", Does(Kind::Tests)),
            ("just check", Does(Kind::Checks)),
            ("./gradlew build", Does(Kind::Build)),
            ("cargo +nightly clippy", Does(Kind::Lint)),
            ("python manage.py migrate", Does(Kind::Migrate)),
            ("kubectl -n staging apply -f a.yaml", Does(Kind::Deploy)),
            ("git -C app push origin main", Does(Kind::Push)),
            ("curl -X POST localhost/a", Does(Kind::Create)),
            ("echo hi > a.txt", Does(Kind::Edit)),
            ("python -c 'import test'", Does(Kind::Run)),
            ("cat tests/test_a.py", Reads),
            ("pytest --version", Reads),
            ("git log --grep push", Reads),
        ] {
            assert_eq!(role(&split(line)[0]), expected, "{line}");
        }
    }
}
