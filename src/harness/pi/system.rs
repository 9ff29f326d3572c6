//! System messages, which patch the prompt's sections and the list of tools.

use crate::api::content_text;
use crate::session::{Builder, Draft, ItemId, Kind, Marks, Name, Origin, Part, Role, Text, Why, Zone};
use crate::text::json::Json;

#[derive(Clone, Copy)]
pub enum Change {
    /// Free text, which goes before the sections.
    Content(ItemId),
    Section(Name, Option<ItemId>),
    Tool(Name, Option<ItemId>),
}

/// The prompt and tools after some changes.
#[derive(Default)]
pub struct System {
    contents: Vec<ItemId>,
    sections: Vec<(Name, ItemId)>,
    tools: Vec<(Name, ItemId)>,
}

impl System {
    pub fn apply(&mut self, changes: &[Change]) {
        for change in changes {
            let (list, name, item) = match *change {
                Change::Content(item) => {
                    self.contents.push(item);
                    continue;
                }
                Change::Section(name, item) => (&mut self.sections, name, item),
                Change::Tool(name, item) => (&mut self.tools, name, item),
            };
            match (list.iter().position(|&(known, _)| known == name), item) {
                (Some(at), Some(item)) => list[at].1 = item,
                (Some(at), None) => _ = list.remove(at),
                (None, item) => list.extend(item.map(|item| (name, item))),
            }
        }
    }

    pub fn publish(&self, out: &mut Builder) {
        let prompt: Vec<ItemId> =
            self.contents.iter().copied().chain(self.sections.iter().map(|&(_, id)| id)).collect();
        out.set(Zone::Instructions, &prompt, Why::Expired, None);
        out.set(Zone::Tools, &self.tools.iter().map(|&(_, id)| id).collect::<Vec<_>>(), Why::Expired, None);
    }
}

/// Adds the items of a system message, and says what they change.
pub fn changes(message: Json, out: &mut Builder) -> Vec<Change> {
    let mut changes = Vec::new();
    let first = out.session().len();
    let content = content_text(message.get("content"));
    if !content.is_empty() {
        changes.push(Change::Content(out.add(Draft::new(Kind::System, content).because(PROMPT))));
    }
    for (key, text) in message.get("sections").members() {
        let item =
            text.exists().then(|| add_unless_held(section(&key, text), &key, Zone::Instructions, text.into(), out));
        changes.push(Change::Section(out.intern(&key), item));
    }
    for tool in message.get("toolsRemoved").elements() {
        changes.push(Change::Tool(out.intern(&tool.get("name").or(tool).text()), None));
    }
    for tool in message.get("toolsAdded").elements() {
        let name = tool.get("name").text();
        let draft = Draft::definition(name.clone(), tool).because("A system message offers this tool.");
        changes
            .push(Change::Tool(out.intern(&name), Some(add_unless_held(draft, &name, Zone::Tools, tool.into(), out))));
    }
    if out.session().len() == first {
        out.add(Draft::bookkeeping("system", message));
    }
    if !out.session()[out.thread].tools_known {
        out.thread_mut(out.thread).tools_known = true;
    }
    changes
}

/// A compaction repeats the whole prompt, and what has not changed is the same item as before.
fn add_unless_held(draft: Draft, name: &str, zone: Zone, text: Text, out: &mut Builder) -> ItemId {
    let session = out.session();
    let same = |&id: &ItemId| session.name(id) == name && session.read(id, Part::Content) == text.read(&session.store);
    let held = out.current(zone).find(same);
    held.unwrap_or_else(|| out.add(draft))
}

const PROMPT: &str = "Part of the system prompt, which pi never shows.";

/// The files that a section is made of, if it names them.
fn file_paths(section: Json) -> Option<String> {
    let text = section.text();
    let paths = text.lines().filter_map(|line| line.strip_prefix("<project_instructions path=\"")?.strip_suffix("\">"));
    Some(paths.collect::<Vec<_>>().join(", ")).filter(|paths| !paths.is_empty())
}

fn section<'a>(key: &'a str, text: Json) -> Draft<'a> {
    let injected = || Draft::new(Kind::Injection, text).role(Role::Instructions);
    let draft = match key {
        "preamble" | "tools" | "rules" | "docs" | "model" | "cwd" => Draft::new(Kind::System, text),
        "project_context" | "addendum" => {
            injected().source(Origin::ContextFile, file_paths(text).unwrap_or_else(|| key.into())).mark(Marks::ROUTINE)
        }
        "skills" => injected().mark(Marks::ROUTINE | Marks::SKILL_LIST),
        "codemode" | "mcp_servers" => {
            let listed = text.text();
            let servers = listed.lines().filter_map(|line| Some(line.strip_prefix("- mcp__")?.split_once(": ")?.0));
            let servers = servers.collect::<Vec<_>>().join("\n");
            injected()
                .source(Origin::Server, servers.replace('\n', ", "))
                .mark(Marks::ROUTINE)
                .mark_if(!servers.is_empty(), Marks::SERVER_INSTRUCTIONS)
                .with(Part::Subject, servers)
        }
        _ => injected().source(Origin::Extension, key),
    };
    draft.name(key).because(PROMPT)
}
