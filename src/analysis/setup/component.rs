//! The parts that a session's set-up is made of.

use std::mem::discriminant;

use super::volatile::Author;
use crate::analysis::loss::server::Outage;
use crate::session::{ItemId, Origin};

/// What users write themselves comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Category {
    ContextFile,
    Hook,
    Server,
    Skill,
    Injection,
    Tool,
    SystemPrompt,
}

impl Category {
    pub const ALL: [Self; 7] =
        [Self::ContextFile, Self::Hook, Self::Server, Self::Skill, Self::Injection, Self::Tool, Self::SystemPrompt];

    pub(super) fn author(self) -> Author {
        match self {
            Self::ContextFile | Self::Skill => Author::Person,
            _ => Author::Program,
        }
    }
}

#[derive(Clone, Debug)]
pub enum State {
    Offered,
    Deferred,
    /// A tool that was on offer, and is not at the end.
    Withdrawn,
    Up,
    Down(Outage),
    /// A hook whose every run failed.
    Failing,
    /// A hook whose output reached the model.
    Delivered,
    Undelivered,
}

impl PartialEq for State {
    /// The words of two errors may differ.
    fn eq(&self, other: &Self) -> bool {
        discriminant(self) == discriminant(other)
    }
}

/// One file, tool, server, skill, hook, source of injections, or section of the system prompt.
#[derive(Clone, Debug)]
pub struct Component {
    pub category: Category,
    /// A file's is its path from the project's folder on.
    pub name: String,
    pub origin: Origin,
    pub source: String,
    /// The first item that shows it.
    pub item: ItemId,
    /// As the inputs have it; its name if they have nothing else.
    pub text: String,
    /// What is compared. `None` if the inputs do not have it.
    pub body: Option<String>,
    pub state: Option<State>,
}

impl Component {
    /// The MCP server of a tool.
    pub fn server(&self) -> Option<&str> {
        (self.origin == Origin::Server).then_some(&self.source)
    }
}

/// A name as every harness would spell it: `mcp__crm__get_deal` and `crm-get_deal` are `crm_get_deal`.
pub fn canonical(name: &str) -> String {
    let lower = name.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let words: Vec<&str> = words.skip_while(|&word| word == "mcp").collect();
    if words.is_empty() { lower } else { words.join("_") }
}
