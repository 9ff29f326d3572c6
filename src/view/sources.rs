//! The words for who fills the context, and for what each hook did.

use crate::analysis::hooks::HookUse;
use crate::analysis::outcome::file_name;
use crate::analysis::sources::{SourceUse, Sources};
use crate::session::{Origin, Session, Source};
use crate::text::brief::{self, counted, excerpt, spans, thousands};

const NAME_CHARS: usize = 48;
/// Over the cells of [`row`].
pub const HEADINGS: [&str; 8] = ["source", "kind", "tokens", "share", "in total", "items", "on screen", "in requests"];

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
fn short_command(command: &str) -> String {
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
        other => other.word(),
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

/// Its part of the request, if it has any.
pub fn share(sources: &Sources, used: &SourceUse) -> String {
    match (used.tokens * 100).checked_div(sources.tokens()) {
        _ if used.tokens == 0 => String::new(),
        Some(0) | None => "<1%".to_owned(),
        Some(percent) => format!("{percent}%"),
    }
}

/// The cells of one source, under [`HEADINGS`].
pub fn row(session: &Session, sources: &Sources, used: &SourceUse) -> [String; 8] {
    let is_there = used.tokens > 0;

    let failed = if used.failed > 0 { format!(", {} failed", used.failed) } else { String::new() };
    let screen = match (used.is_hidden, used.hidden_tokens) {
        (true, _) => "hidden",
        (false, 1..) => "partly hidden",
        (false, 0) => "",
    };
    [
        name(session, used.source),
        kind(used.source.origin).to_owned(),
        if is_there { thousands(used.tokens) } else { "-".to_owned() },
        share(sources, used),
        thousands(used.total_tokens),
        format!("{}{failed}", used.items.len()),
        screen.to_owned(),
        if used.requests.is_empty() { "none".to_owned() } else { spans(&used.requests) },
    ]
}

/// What the figures are, and how they compare with the provider's count.
pub fn caption(session: &Session, sources: &Sources) -> String {
    let estimated =
        format!("Request {}: about {} tokens, estimated from its text", sources.request, thousands(sources.tokens()));
    let reported = session[sources.thread].request(sources.request).map_or(0, |request| u64::from(request.usage.input));
    match reported {
        0 => format!("{estimated}."),
        _ if reported > sources.tokens() => {
            format!("{estimated}. The provider counted {}, with whatever the inputs do not hold.", thousands(reported))
        }
        _ => format!("{estimated}. The provider counted {}.", thousands(reported)),
    }
}

/// "9 sources, about 18k tokens a request: AGENTS.md 6.1k, skill listing 4.0k, …"
pub fn hidden_line(session: &Session, sources: &Sources) -> String {
    const MAX_NAMED: usize = 4;
    let hidden = sources.hidden();
    if hidden.is_empty() {
        return "none".into();
    }
    let named = hidden
        .iter()
        .take(MAX_NAMED)
        .map(|used| format!("{} {}", name(session, used.source), thousands(used.hidden_tokens)));
    let named: Vec<String> = named.chain((hidden.len() > MAX_NAMED).then(|| "…".to_owned())).collect();
    let tokens: u64 = hidden.iter().map(|used| used.hidden_tokens).sum();
    format!("{}, about {} tokens a request: {}", counted(hidden.len(), "source"), thousands(tokens), named.join(", "))
}

pub fn hook_name(session: &Session, hook: &HookUse) -> String {
    name(session, hook.source())
}

/// A hook's name, runs, failures, time, and who got its output.
pub fn hook_row(session: &Session, hook: &HookUse) -> [String; 5] {
    let code = |(code, &times): (&i32, &usize)| match hook.exit_codes.len() {
        1 if times == hook.failed => format!("exit {code}"),
        _ => format!("exit {code} ×{times}"),
    };
    let codes: Vec<String> = hook.exit_codes.iter().map(code).collect();
    let failed = match hook.failed {
        0 => String::new(),
        count if codes.is_empty() => count.to_string(),
        count => format!("{count}: {}", codes.join(", ")),
    };
    [
        hook_name(session, hook),
        hook.runs.to_string(),
        failed,
        hook.millis.map(brief::duration).unwrap_or_default(),
        reach(hook),
    ]
}

/// Who got a hook's output: "reached the model", "reached nobody ×3, reached the model ×1".
pub fn reach(hook: &HookUse) -> String {
    let reach = hook.reach;
    let mut fates = vec![
        (reach.nobody, "reached nobody"),
        (reach.model, "reached the model"),
        (reach.user_only, "reached only the user"),
        (reach.not_model, "never reached the model"),
        (reach.unknown, "may have reached the model"),
    ];
    fates.retain(|&(count, _)| count > 0);
    match fates[..] {
        [] => "none logged".into(),
        [(_, words)] => words.into(),
        _ => fates.iter().map(|(count, words)| format!("{words} ×{count}")).collect::<Vec<_>>().join(", "),
    }
}

/// "3 hooks, 142 runs in 12.0 s; 140 failed; the output of 1 reached nobody"
pub fn hooks_line(hooks: &[HookUse]) -> String {
    if hooks.is_empty() {
        return "none logged".into();
    }
    let runs = hooks.iter().map(|hook| hook.runs).sum();
    let millis = hooks.iter().filter_map(|hook| hook.millis).reduce(|sum, millis| sum + millis);
    let time = millis.map(|millis| format!(" in {}", brief::duration(millis))).unwrap_or_default();
    let failed: usize = hooks.iter().map(|hook| hook.failed).sum();
    let unheard = hooks.iter().filter(|hook| hook.reach.nobody > 0).count();
    let parts = [
        Some(format!("{}, {}{time}", counted(hooks.len(), "hook"), counted(runs, "run"))),
        (failed > 0).then(|| format!("{failed} failed")),
        (unheard > 0).then(|| format!("output of {} reached nobody", counted(unheard, "hook"))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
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
