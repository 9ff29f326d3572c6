//! Sub-agents. pi has none of its own; extensions run them, and store their messages in a result's details.

use super::Pi;
use crate::api::field_text;
use crate::session::{Builder, Draft, ItemId, Kind, Part, Screen, Text, ThreadId, Tool};
use crate::text::json::Json;

/// The runs that a result's details hold: several under `results`, or the details themselves as one.
fn runs(details: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    details.get("results").elements().chain([details]).filter(|run| is_run(*run))
}

/// Other tools keep lists called `messages` too, so one of these must be a reply as pi stores it.
fn is_run(run: Json) -> bool {
    run.get("messages").elements().any(|message| message.get("stopReason").is_string())
}

/// Reads each run in a result as a thread, and returns those threads.
pub fn read(result: Json, call: ItemId, out: &mut Builder) -> Vec<ThreadId> {
    let parent = out.thread;
    let mut threads = Vec::new();
    for (run, number) in runs(result.get("details")).zip(1..) {
        let id = result.get("toolCallId").text();
        let name = if number == 1 { id.into_owned() } else { format!("{id}/{number}") };
        // Some servers give every call the same id.
        let name = if out.session().has_agent(&name) { format!("{name}@{call}") } else { name };
        let thread = out.agent(&name);
        out.started_by(thread, call);
        out.thread_mut(thread).title = field_text(run.get("agent").or(run.get("task")));
        out.thread = thread;
        read_run(run, out);
        threads.push(thread);
    }
    out.thread = parent;
    if let Some(&first) = threads.first() {
        let title = out.session()[first].title.clone().unwrap_or_default();
        out.amend(call, |draft| draft.tool(Tool::Agent, title));
    }
    threads
}

fn read_run(run: Json, out: &mut Builder) {
    let messages = run.get("messages");
    let raw = std::mem::replace(&mut out.place.raw, Text::raw(run));
    let first = out.session().len();
    let has_prompt = messages.elements().any(|message| message.get("role").is("user"));
    if !has_prompt && run.get("task").is_string() {
        out.push(Draft::new(Kind::Prompt, run.get("task")).because("The task that the sub-agent was given."));
    }
    let mut agent = Pi::default();
    let mut start = first;
    for message in messages.elements() {
        out.place.raw = Text::raw(message);
        agent.message(message, agent.tree.last(), out);
        let node = agent.tree.add(Json::ABSENT, agent.tree.last(), start..out.session().len());
        agent.context.arrive(&agent.tree, node, out);
        start = out.session().len();
    }
    out.place.raw = raw;
    for id in (first..start).map(ItemId::at) {
        if out.session()[id].screen.is_seen() {
            let reason = "A sub-agent's own message. How much of it is drawn is up to the extension.";
            out.amend(id, |draft| draft.screen(Screen::Unknown).with(Part::Reason, reason));
        }
    }
}

/// Details without the messages that have become items of their own.
pub fn without_messages(details: Json) -> String {
    let member = |(key, value): (std::borrow::Cow<str>, Json)| {
        let value = match &*key {
            "messages" if is_run(details) => return None,
            "results" if value.is_array() => {
                format!("[{}]", value.elements().map(without_messages).collect::<Vec<_>>().join(","))
            }
            _ => value.compact(),
        };
        Some(format!("{}:{value}", serde_json::Value::from(key)))
    };
    if !details.is_object() {
        return details.compact();
    }
    format!("{{{}}}", details.members().filter_map(member).collect::<Vec<_>>().join(","))
}
