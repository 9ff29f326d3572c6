//! MCP servers' instructions. Antigravity writes them to files, and the model gets them only by reading those.

use super::places::Conversation;
use crate::harness::feed::{attach, entries_in};
use crate::session::{Builder, Draft, Kind, Marks, Origin, Part};

const FILE: &str = "instructions.md";

/// Adds the instructions that are on disk, none of which is sent as such.
pub fn offer(conversation: &Conversation, out: &mut Builder) {
    let folder = conversation.root.join("mcp");
    let entries = entries_in(&folder, 1, out).into_iter();
    let mut servers: Vec<String> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    servers.sort();
    for server in servers {
        let Some(text) = attach(&folder, &folder.join(&server).join(FILE), out) else { continue };
        let draft = Draft::new(Kind::Note, text.clone())
            .name("mcp instructions")
            .source(Origin::Server, server.clone())
            .with(Part::Raw, text)
            .with(Part::Subject, server)
            .mark(Marks::ROUTINE | Marks::SERVER_INSTRUCTIONS)
            .because("The model gets this file only by reading it. This is today's copy, which may have changed.");
        out.add(draft);
    }
}

/// The servers whose instructions a path or a command line names, one a line.
pub fn servers_named(subject: &str) -> String {
    let parts: Vec<&str> = subject.split(['/', '\\']).collect();
    let named = parts.windows(3).filter(|path| path[0].ends_with("mcp") && path[2].starts_with(FILE));
    named.map(|path| path[1]).collect::<Vec<_>>().join("\n")
}
