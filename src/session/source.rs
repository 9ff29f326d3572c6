//! Who put an item into the session. Findings, costs and expectations are grouped by that.

use strum::VariantArray;

use super::{Caller, ItemId, Kind, Name, Origin, Role, Session};

/// The names that every session starts with. The constants below are positions in this list.
pub(super) const BUILT_IN_NAMES: [&str; 6] = ["", "user", "model", "system prompt", "harness", "tool definitions"];
const USER: Source = Source { origin: Origin::User, name: Name::at(1) };
const MODEL: Source = Source { origin: Origin::Model, name: Name::at(2) };
const HARNESS: Source = Source { origin: Origin::Harness, name: Name::at(4) };

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Source {
    pub origin: Origin,
    /// A hook's command, a file's path, or the name of a tool, skill, server or kind of stock text.
    pub name: Name,
}

impl Source {
    pub const SYSTEM_PROMPT: Self = Self { origin: Origin::Harness, name: Name::at(3) };
    /// The definitions of all tools but those of MCP servers, where they are counted together.
    pub const TOOL_DEFINITIONS: Self = Self { origin: Origin::Harness, name: Name::at(5) };

    /// As one number, for a packed body.
    pub(super) fn pack(self) -> u64 {
        (self.name.index() * Origin::VARIANTS.len() + self.origin as usize) as u64
    }

    pub(super) fn unpack(number: u64) -> Self {
        let number = number as usize;
        Self {
            origin: Origin::VARIANTS[number % Origin::VARIANTS.len()],
            name: Name::at(number / Origin::VARIANTS.len()),
        }
    }
}

/// The server in a tool's name of the usual form, `mcp__server__tool`.
pub fn mcp_server(tool: &str) -> Option<&str> {
    tool.strip_prefix("mcp__")?.split("__").next().filter(|server| !server.is_empty())
}

impl Session {
    /// The source that the item's reader named, or else the usual one for its kind.
    pub fn source(&self, id: ItemId) -> Source {
        let item = &self[id];
        if let Some(named) = self.bodies.source(item.body) {
            return named;
        }
        let is_named = item.name != Name::default();
        match item.kind {
            Kind::ToolResult if let Some(call) = self.call_of(id) => self.source(call),
            Kind::ToolCall | Kind::ToolResult if is_named => Source { origin: Origin::Tool, name: item.name },
            Kind::System if is_named && item.role == Role::Definition => {
                Source { origin: Origin::Tool, name: item.name }
            }
            Kind::Prompt => USER,
            Kind::Reply | Kind::Thinking => MODEL,
            _ if item.caller == Caller::User => USER,
            _ if is_named => Source { origin: Origin::Harness, name: item.name },
            Kind::System => Source::SYSTEM_PROMPT,
            _ => HARNESS,
        }
    }
}
