//! The system prompt, and the instruction files, skill list and MCP instructions inside it.

use std::ops::Range;

use foldhash::HashMap;
use memchr::memmem;

use crate::session::{Builder, Draft, ItemId, Kind, Marks, Origin, Part, Role, Text, Why, Zone, fingerprint};
use crate::text::json::Json;

/// The prompt is logged whole, again and again. A section that has not changed is the same item as before.
#[derive(Default)]
pub struct System {
    whole: u64,
    sections: HashMap<u64, ItemId>,
}

#[derive(Clone, Copy)]
enum Section<'a> {
    Base,
    InstructionFile,
    Skills,
    Server(&'a str),
}

impl System {
    pub fn read(&mut self, data: Json, out: &mut Builder) {
        let prompt = data.get("content");
        let mut known = HashMap::default();
        let whole = fingerprint(prompt.escaped());
        if std::mem::replace(&mut self.whole, whole) == whole {
            return;
        }
        let item = |(range, section): (Range<usize>, Section)| {
            let print = fingerprint(&prompt.escaped()[range.clone()]);
            let item =
                self.sections.remove(&print).unwrap_or_else(|| out.add(draft(section, Text::part(prompt, range))));
            known.insert(print, item);
            item
        };
        let items: Vec<ItemId> = sections(prompt).into_iter().map(item).collect();
        self.sections = known;
        out.set(Zone::Instructions, &items, Why::Expired, None);
    }
}

/// Divides all of the prompt, in order.
fn sections(prompt: Json) -> Vec<(Range<usize>, Section)> {
    let bytes = prompt.escaped();
    let files =
        prompt.enclosed("<custom_instruction>\\n", "</custom_instruction>").map(|at| (at, Section::InstructionFile));
    let skills = prompt.enclosed("<available_skills>\\n", "</available_skills>").map(|at| (at, Section::Skills));
    let mut blocks: Vec<_> = files.chain(skills).chain(servers(bytes)).collect();
    blocks.sort_by_key(|(range, _)| range.start);
    let mut sections = Vec::new();
    let mut end = 0;
    for (range, section) in blocks {
        if range.start >= end {
            sections.push((end..range.start, Section::Base));
            end = range.end + 2 * bytes[range.end..].chunks(2).take_while(|pair| pair == b"\\n").count();
            sections.push((range.start..end, section));
        }
    }
    sections.push((end..bytes.len(), Section::Base));
    sections.retain(|(range, _)| !range.is_empty());
    sections
}

/// Each block from `<NAME-*>` to `</NAME-*>`.
fn servers(bytes: &[u8]) -> impl Iterator<Item = (Range<usize>, Section<'_>)> {
    let ends: Vec<usize> = memmem::find_iter(bytes, "-*>").collect();
    let tag = |from: usize, end: usize| {
        let open = from + memchr::memrchr(b'<', &bytes[from..end])?;
        Some((open, std::str::from_utf8(&bytes[open + 1..end]).ok()?))
    };
    let tags: Vec<_> = std::iter::once(&0).chain(&ends).zip(&ends).filter_map(|(&from, &end)| tag(from, end)).collect();
    let mut opened = HashMap::default();
    tags.into_iter().filter_map(move |(at, name)| match name.strip_prefix('/') {
        Some(server) => Some((opened.remove(server)?..at + name.len() + "<-*>".len(), Section::Server(server))),
        None => opened.insert(name, at).and(None),
    })
}

fn draft<'a>(section: Section, text: Text) -> Draft<'a> {
    let kind = if matches!(section, Section::Base) { Kind::System } else { Kind::Injection };
    let draft =
        Draft::new(kind, text).role(Role::Instructions).because("Part of the system prompt, which is never shown.");
    match section {
        Section::Base => draft,
        Section::InstructionFile => {
            draft.name("instruction file").source(Origin::ContextFile, "instruction file").mark(Marks::ROUTINE)
        }
        Section::Skills => draft.name("skills").mark(Marks::ROUTINE | Marks::SKILL_LIST),
        Section::Server(name) => draft
            .name("MCP instructions")
            .source(Origin::Server, name.to_owned())
            .with(Part::Subject, name.to_owned())
            .mark(Marks::SERVER_INSTRUCTIONS)
            .mark_if(name == "github-mcp-server", Marks::ROUTINE),
    }
}
