//! The system prompt and the tools on offer.

use foldhash::{HashMap, HashSet};

use crate::session::{Builder, Draft, ItemId, Kind, Marks, Name, Why, Zone, fingerprint};
use crate::text::json::Json;

/// Keeps deferred loading switched on, and is no tool.
const PLACEHOLDER: &str = "DeferredToolPlaceholder";

#[derive(Default)]
struct Shape {
    prompt: Vec<ItemId>,
    tools: Vec<ItemId>,
}

#[derive(Default)]
pub struct Offer {
    shapes: HashMap<u64, Shape>,
    /// By the fingerprint of their text, since each shape repeats most of the one before.
    parts: HashMap<u64, ItemId>,
    /// The tools of which only the name is known.
    named: Vec<(Name, ItemId)>,
    names: HashSet<Name>,
    /// The shape that the context has, unless the named tools have changed since.
    current: Option<u64>,
}

impl Offer {
    pub fn read_shape(&mut self, record: Json, out: &mut Builder) {
        let shape = record.get("shape");
        let mut parts = Shape::default();
        let system = shape.get("system");
        for text in system.elements().map(|block| block.get("text")).chain(system.is_string().then_some(system)) {
            let draft = Draft::new(Kind::System, text).because("Part of the system prompt, which is never drawn.");
            parts.prompt.push(self.add_once(text, draft, out));
        }
        for tool in shape.get("tools").elements().filter(|tool| tool.get("name").word() != PLACEHOLDER) {
            let draft = Draft::definition(tool.get("name").text(), tool).because("The request offers this tool.");
            let draft = draft.mark_if(tool.get("defer_loading").is_true(), Marks::SEARCHED);
            parts.tools.push(self.add_once(tool, draft, out));
        }
        self.shapes.insert(fingerprint(record.get("shapeHash").escaped()), parts);
    }

    fn add_once(&mut self, value: Json, draft: Draft, out: &mut Builder) -> ItemId {
        *self.parts.entry(fingerprint(value.raw())).or_insert_with(|| out.add(draft))
    }

    /// Tools that the model can load through ToolSearch.
    pub fn defer(&mut self, delta: Json, out: &mut Builder) {
        for tool in delta.get("addedNames").elements() {
            self.add_named(
                tool,
                Marks::DEFERRED,
                "The model has only this tool's name, until it searches for it.",
                out,
            );
        }
        for removed in delta.get("removedNames").elements() {
            let name = out.intern(&removed.text());
            self.names.remove(&name);
            for (_, id) in self.named.extract_if(.., |&mut (other, _)| other == name) {
                out.exclude(id, Why::Expired, None);
            }
        }
    }

    pub fn name_tools(&mut self, names: Json, out: &mut Builder) {
        for tool in names.elements() {
            self.add_named(tool, Marks::empty(), "This tool is on offer. Only its name is stored.", out);
        }
    }

    fn add_named(&mut self, tool: Json, marks: Marks, reason: &'static str, out: &mut Builder) {
        let name = out.intern(&tool.text());
        if self.names.insert(name) {
            self.named.push((name, out.push(Draft::definition(tool.text(), tool).mark(marks).because(reason))));
            self.current = None;
        }
    }

    /// Gives the context this shape, and says whether the log holds it.
    pub fn apply(&mut self, hash: u64, out: &mut Builder) -> bool {
        let Some(shape) = self.shapes.get(&hash) else { return false };
        if self.current.replace(hash) != Some(hash) {
            let is_defined = |name| shape.tools.iter().any(|&id| out.session()[id].name == name);
            let deferred = self.named.iter().filter(|&&(name, _)| !is_defined(name)).map(|&(_, id)| id);
            let tools: Vec<ItemId> = shape.tools.iter().copied().chain(deferred).collect();
            out.set(Zone::Instructions, &shape.prompt, Why::Expired, None);
            out.set(Zone::Tools, &tools, Why::Expired, None);
        }
        if !out.session()[out.thread].tools_known {
            out.thread_mut(out.thread).tools_known = true;
        }
        true
    }
}
