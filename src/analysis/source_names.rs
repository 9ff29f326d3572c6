//! What a source is called. Views print these names, and an expectation may use them.

use super::outcome::file_name;
use crate::session::{Origin, Session, Source};
use crate::text::brief::excerpt;

const NAME_CHARS: usize = 48;

/// A source as a person would call it: paths are shortened, and a harness's own codes are spelt out.
pub fn name(session: &Session, source: Source) -> String {
    plain_name(source.origin, &session[source.name], session.about.cwd.as_deref())
}

/// The same apart from a session, whose folder `cwd` is.
pub fn plain_name(origin: Origin, name: &str, cwd: Option<&str>) -> String {
    let plain = match origin {
        Origin::Harness if name == "compaction" => "compaction summary".to_owned(),
        Origin::Harness => name.trim_end_matches("_delta").replace('_', " "),
        Origin::ContextFile => name.split(", ").map(|path| path_from(cwd, path)).collect::<Vec<_>>().join(", "),
        Origin::Hook | Origin::Extension => short_command(name),
        Origin::User => "your prompts".to_owned(),
        Origin::Model => "the model's replies".to_owned(),
        Origin::Skill | Origin::Server | Origin::Tool => name.to_owned(),
    };
    excerpt(&plain, NAME_CHARS)
}

/// A path from the project's folder on, or else its last two parts.
///
/// A user's name keeps the `home` before it, by which a report's redaction knows it.
pub fn short_path(session: &Session, path: &str) -> String {
    path_from(session.about.cwd.as_deref(), path)
}

fn path_from(cwd: Option<&str>, path: &str) -> String {
    let inside = cwd.and_then(|cwd| path.strip_prefix(cwd)?.strip_prefix(['/', '\\']));
    if let Some(inside) = inside {
        return inside.to_owned();
    }
    let is_absolute = path.starts_with(['/', '~']) || path.contains(":\\");
    match path.rmatch_indices(['/', '\\']).nth(1) {
        Some((at @ 1.., _)) if is_absolute && !path[..at].ends_with("home") && !path[..at].ends_with("Users") => {
            format!("…{}", &path[at..])
        }
        _ => path.to_owned(),
    }
}

/// The first word of a command line, and any other that is a script's path, go without their folders.
pub(super) fn short_command(command: &str) -> String {
    let shorten = |(index, word): (usize, &str)| {
        let path = word.trim_matches(['"', '\'']);
        let name = file_name(path);
        let is_path = path.starts_with(['/', '.', '~', '$']) || path.get(1..3) == Some(":\\");
        if is_path && (index == 0 || name.contains('.')) { name.to_owned() } else { word.to_owned() }
    };
    command.split_whitespace().enumerate().map(shorten).collect::<Vec<_>>().join(" ")
}

pub fn kind(origin: Origin) -> &'static str {
    match origin {
        Origin::ContextFile => "context file",
        Origin::Server => "MCP server",
        other => other.into_str(),
    }
}

/// A source with its kind: "hook lint.sh", "your prompts".
pub fn label(session: &Session, source: Source) -> String {
    match source.origin {
        Origin::User | Origin::Model => name(session, source),
        origin if name(session, source).ends_with(kind(origin)) => name(session, source),
        origin => format!("{} {}", kind(origin), name(session, source)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_their_folders_and_keep_what_redaction_needs() {
        assert_eq!(short_command("\"$PROJECT\"/hooks/lint.sh --fix"), "lint.sh --fix");
        assert_eq!(
            short_command("node ~/hooks/map.js /home/ann https://a:b@c.d"),
            "node map.js /home/ann https://a:b@c.d"
        );
        let mut session = Session::default();
        session.about.cwd = Some("/code".into());
        let paths = ["/code/a/RULES.md", "/home/ann/.agent/RULES.md", "/mnt/c/Users/ann/RULES.md"];
        let short = paths.map(|path| short_path(&session, path));
        assert_eq!(short, ["a/RULES.md", "…/.agent/RULES.md", paths[2]]);
    }
}
