//! The words for who fills the context, and for what each hook did.

use crate::analysis::hooks::HookUse;
pub use crate::analysis::source_names::{kind, label, name, plain_name, short_path};
use crate::analysis::sources::{SourceUse, Sources};
use crate::session::Session;
use crate::text::brief::{self, counted, spans, thousands};

/// Over the cells of [`row`].
pub const HEADINGS: [&str; 8] = ["source", "kind", "tokens", "share", "in total", "items", "on screen", "in requests"];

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
    let mut deliveries = vec![
        (reach.nobody, "reached nobody"),
        (reach.model, "reached the model"),
        (reach.user_only, "reached only the user"),
        (reach.not_model, "never reached the model"),
        (reach.unknown, "may have reached the model"),
    ];
    deliveries.retain(|&(count, _)| count > 0);
    match deliveries[..] {
        [] => "none logged".into(),
        [(_, words)] => words.into(),
        _ => deliveries.iter().map(|(count, words)| format!("{words} ×{count}")).collect::<Vec<_>>().join(", "),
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
