//! The system prompt and the tools on offer. Codex logs both again and again; an unchanged one stays the same item.

use foldhash::HashMap;

use super::call::tool_of;
use crate::api::qualified_name;
use crate::session::{Builder, Draft, ItemId, Kind, Marks, Part, Text, Why, Zone, fingerprint};
use crate::text::json::Json;

#[derive(Default)]
pub struct Definitions {
    /// By tool name, with the empty name for the system prompt: a fingerprint of the text, and the item.
    known: HashMap<String, (u64, ItemId)>,
    /// Tools that a search made known. They last as long as its result.
    searched: Vec<ItemId>,
}

impl Definitions {
    pub fn instruct(&mut self, text: Json, out: &mut Builder) {
        if !text.is_empty() {
            let draft = Draft::new(Kind::System, text).name("base instructions");
            self.put("", text.escaped(), draft.because("Codex sends its system prompt, and never shows it."), out);
        }
    }

    pub fn offer(&mut self, tools: Json, out: &mut Builder) {
        let first = out.session().len();
        for (name, tool) in flatten(tools) {
            let draft = definition(&name, tool).because("A tool on offer: sent with every request, and never shown.");
            self.put(&name, tool.raw(), draft, out);
            if name == "exec" {
                inner_tools(&tool.get("description").text())
                    .for_each(|inner| _ = self.mention(inner, Marks::empty(), out));
            }
        }
        if out.session().len() == first {
            out.add(Draft::bookkeeping("additional_tools", ""));
        }
    }

    pub fn load(&mut self, tools: Json, out: &mut Builder) {
        for (name, _) in flatten(tools) {
            let id = self.mention(&name, Marks::SEARCHED, out);
            if out.session()[id].is(Marks::SEARCHED) {
                self.searched.push(id);
            }
        }
    }

    /// A tool, or a namespace of tools, that is offered within the text of another item.
    pub fn mention(&mut self, name: &str, marks: Marks, out: &mut Builder) -> ItemId {
        let draft = definition(name, "").with(Part::Model, "").mark(Marks::SYNTHETIC | marks);
        let draft = draft.because("On offer through another item's text: the script tool, a list or a search result.");
        let listed = self.known.get(name).map(|&(_, id)| id).filter(|&id| out.holds(id));
        listed.unwrap_or_else(|| self.put(name, b"", draft, out))
    }

    pub fn forget_searches(&mut self, by: ItemId, out: &mut Builder) {
        self.searched.drain(..).for_each(|id| out.exclude(id, Why::Expired, Some(by)));
    }

    fn put(&mut self, name: &str, text: &[u8], draft: Draft, out: &mut Builder) -> ItemId {
        let key = fingerprint(text);
        let before = self.known.get(name).copied();
        let id = before.filter(|&(other, _)| other == key).map_or_else(|| out.add(draft), |(_, id)| id);
        if name.is_empty() {
            out.set(Zone::Instructions, &[id], Why::Expired, Some(id));
        } else if let Some((_, old)) = before.filter(|&(_, old)| old != id) {
            out.exclude(old, Why::Expired, Some(id));
        }
        out.include(id);
        self.known.insert(name.to_owned(), (key, id));
        id
    }
}

fn definition(name: &str, text: impl Into<Text>) -> Draft<'_> {
    Draft::definition(name, text).tool(tool_of(name), "").mark_if(name.starts_with("mcp__"), Marks::EXTERNAL)
}

/// Each tool of a list that may hold namespaces, under the name that its calls get.
fn flatten(tools: Json<'_>) -> impl Iterator<Item = (String, Json<'_>)> {
    tools.elements().flat_map(|entry| {
        let is_namespace = entry.get("type").word() == "namespace";
        let namespace = if is_namespace { entry.get("name").word() } else { "" };
        let members = entry.get("tools").elements().chain((!is_namespace).then_some(entry));
        let name =
            move |tool: Json| qualified_name(namespace, tool.get("name").or(tool.get("type")).word()).into_owned();
        members.map(move |tool| (name(tool), tool)).filter(|(name, _)| !name.is_empty())
    })
}

/// The tools that a script can call are headings in the description of `exec`.
fn inner_tools(description: &str) -> impl Iterator<Item = &str> {
    let headings = description.lines().filter_map(|line| line.strip_prefix("### `")?.split('`').next());
    headings.filter(|name| !name.is_empty())
}
