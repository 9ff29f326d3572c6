//! Decodes messages and tools into blocks. What only one provider has is in the tables of [`formats`].

use super::block::Effect;
use super::content::known_text;
use super::formats::{self, Decode, FORMATS};
use super::{Block, content_text, qualified_name};
use crate::session::{Kind, Role, Text};
use crate::text::json::Json;

/// Keys that only qualify a part. One that has no other is empty.
const ANNOTATIONS: &[&str] = &["thought", "thoughtSignature", "thought_signature", "role", "cache_control"];
/// Built-in tools whose calls go by another name than their type: the start of the type, and that name.
const CALLED_AS: [(&str, &str); 3] =
    [("web_search", "web_search"), ("computer_use_preview", "computer"), ("programmatic_tool_calling", "program")];
/// The starts of the types of definitions that stand for tools which the client runs and the request does not name.
const TOOLSETS: [&str; 4] = ["computer_use", "computer_toolset", "browser_toolset", "mcp_servers"];

fn by_type(kind: &str) -> Option<Decode> {
    FORMATS.iter().flat_map(|format| format.types).find(|(known, _)| *known == kind).map(|&(_, decode)| decode)
}

/// Decodes a system prompt.
pub fn instructions(prompt: Json, out: &mut Vec<Block>) {
    content(prompt.get("parts").or(prompt), Role::Instructions, out);
}

/// Decodes a message, or an item or step that stands where one does. `role` is for one that names none.
pub fn message(message: Json, role: Role, out: &mut Vec<Block>) {
    let role = match message.get("role").word() {
        "system" | "developer" => Role::System,
        "assistant" | "model" => Role::Assistant,
        "tool" | "function" if !message.get("parts").exists() => Role::Tool,
        "" => role,
        _ => Role::User,
    };
    let body = message.first(&["content", "parts"]);
    let kind = message.get("type").word();
    let is_message = message.get("role").exists() || body.exists() && (kind.is_empty() || kind.ends_with("message"));
    let first = out.len();
    match by_type(kind) {
        Some(decode) => decode(message, role, out),
        None if role == Role::Tool => {
            let id = message.first(&["call_id", "tool_call_id", "id"]);
            out.push(Block::result(message.first(&["name", "tool_name"]), id, content_text(body), false));
        }
        None if is_message || message.get("tool_calls").exists() => formats::spoken(message, body, role, out),
        None => content(message, role, out),
    }
    if message.get("clear_at").word() == "next_user_message" {
        let texts = out[first..].iter_mut().filter(|block| block.effect == Effect::None);
        texts.for_each(|block| block.effect = Effect::Transient);
    }
}

/// Decodes a block, a string or a list of them.
pub fn content(content: Json, role: Role, out: &mut Vec<Block>) {
    if content.is_array() {
        content.elements().for_each(|each| block(each, role, out));
    } else {
        block(content, role, out);
    }
}

fn block(block: Json, role: Role, out: &mut Vec<Block>) {
    if let Some(decode) = by_type(block.get("type").word()) {
        return decode(block, role, out);
    }
    let mut keyed = FORMATS.iter().flat_map(|format| format.keys).map(|&(key, decode)| (block.get(key), decode));
    if let Some((value, decode)) = keyed.find(|(value, _)| value.is_object()) {
        return decode(value, role, out);
    }
    let is_blank = || block.members().all(|(key, value)| !value.exists() || ANNOTATIONS.contains(&&*key));
    match known_text(block) {
        _ if block.get("thought").is_true() => out.push(Block::thinking(block.get("text"))),
        Some(text) if text.is_empty() => {}
        Some(text) => out.push(Block::said(role, text)),
        None if block.is_object() && is_blank() => {}
        None => out.push(Block::unknown(block, role)),
    }
}

/// Decodes one entry of a list of tools, which can be a group of them.
pub fn tool(entry: Json, out: &mut Vec<Block>) {
    let kind = entry.get("type").word();
    let server = entry.first(&["server_label", "mcp_server_name"]);
    if server.exists() || kind == "mcp_server" {
        // The rest of the entry is how to reach the server, credentials included, and the model gets none of that.
        let server = server.or(entry.get("name"));
        let description = Block::said(Role::Instructions, Text::join([server, entry.get("server_description")], ": "));
        out.push(description.labelled(server, Json::ABSENT).of_server(server));
        listing(server, entry.get("tools"), out);
    } else if entry.get("tools").is_array() {
        if !entry.get("description").is_empty() {
            out.push(
                Block::said(Role::Instructions, entry.get("description")).labelled(entry.get("name"), Json::ABSENT),
            );
        }
        out.extend(entry.get("tools").elements().map(|each| definition(entry.get("name").word(), each)));
    } else if !entry.is_object() {
        // A Python function that an SDK turns into a tool is logged as its `repr`.
        out.push(Block::new(Kind::Unknown, Role::Instructions, entry));
    } else if entry.first(&["name", "type", "function", "custom", "toolSpec", "systemTool"]).exists() {
        out.push(definition("", entry));
    } else {
        entry.members().filter(|(_, value)| value.exists()).for_each(|(key, value)| keyed_tools(&key, value, out));
    }
}

/// Gemini names a built-in tool by its key, and may have several keys in one entry.
fn keyed_tools(key: &str, value: Json, out: &mut Vec<Block>) {
    let snake = |c: char| c.is_ascii_uppercase().then_some('_').into_iter().chain([c.to_ascii_lowercase()]);
    match &*key.chars().flat_map(snake).collect::<String>() {
        "function_declarations" => out.extend(value.elements().map(|each| definition("", each))),
        "cache_point" => {}
        name => {
            let text = Text::from(format!("{{\"{key}\":")) + value + "}";
            out.push(Block { name: name.into(), is_sealed: is_toolset(name), ..Block::said(Role::Definition, text) });
        }
    }
}

fn is_toolset(kind: &str) -> bool {
    TOOLSETS.iter().any(|start| kind.starts_with(start))
}

fn definition(namespace: &str, entry: Json) -> Block {
    let tool = entry.first(&["function", "custom", "toolSpec", "systemTool"]).or(entry);
    let kind = entry.get("type").word();
    let built_in = CALLED_AS.iter().find(|(start, _)| kind.starts_with(start)).map(|&(_, name)| name);
    let own = Some(tool.get("name").text()).filter(|name| !name.is_empty());
    let is_sealed = own.is_none() && built_in.is_none() && is_toolset(kind);
    let name = own.as_deref().or(built_in).unwrap_or(kind);
    Block { name: qualified_name(namespace, name).into(), is_sealed, ..Block::said(Role::Definition, tool) }
}

/// Decodes the tools that the provider found on an MCP server.
pub fn listing(server: Json, tools: Json, out: &mut Vec<Block>) {
    out.extend(tools.elements().map(|each| definition("", each).of_server(server)));
}

/// Decodes a tool that is added or removed in mid-conversation: its definition, or a reference to it or to its server.
pub fn tool_change(tool: Json, effect: Effect, out: &mut Vec<Block>) {
    let first = out.len();
    let kind = tool.get("type").word();
    if kind.is_empty() || kind.ends_with("reference") {
        let reference = Block::said(Role::Definition, Text::default()).labelled(tool.get("name"), Json::ABSENT);
        out.push(reference.of_server(tool.first(&["server_name", "serverName"])));
    } else {
        self::tool(tool.get("definition").or(tool), out);
    }
    out[first..].iter_mut().for_each(|block| block.effect = effect);
}
