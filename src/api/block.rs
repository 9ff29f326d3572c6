//! Decodes the messages and tools of any API into one neutral form.
//!
//! This goes by shape and not by the API's name, since gateways and home-made agents mix the shapes freely.

use std::borrow::Cow;

use super::{block_text, content_text};
use crate::session::{Draft, Kind, Part, Role, Text, Tool};
use crate::text::json::{Document, Json};

/// One piece of a request or a response.
#[derive(Clone, Debug)]
pub struct Block {
    /// `Prompt` is any text in the user's role: a request does not say who wrote it.
    pub kind: Kind,
    pub role: Role,
    /// For a call, its arguments. Empty for thinking that the provider keeps sealed.
    pub text: Text,
    /// The tool that is called, answered or defined, or the group of tools that is described.
    pub name: Box<str>,
    pub call_id: Box<str>,
    /// Whether a result has an error flag.
    pub error: bool,
}

impl Block {
    fn new(kind: Kind, role: Role, text: impl Into<Text>) -> Self {
        Self { kind, role, text: text.into(), name: "".into(), call_id: "".into(), error: false }
    }

    fn said(role: Role, text: impl Into<Text>) -> Self {
        let kind = match role {
            Role::Assistant => Kind::Reply,
            Role::User | Role::Tool => Kind::Prompt,
            Role::Instructions | Role::Definition | Role::System => Kind::System,
        };
        Self::new(kind, role, text)
    }

    fn call(name: Json, id: Json, arguments: Json) -> Self {
        // Arguments come as JSON inside a string, where many encoders escape all but ASCII a second time.
        let inner = arguments.mentions("\\\\u").then(|| Document::parse(arguments.text().as_bytes())).flatten();
        let text = inner.map_or_else(|| arguments.into(), |inner| Text::from(inner.root().compact()));
        Self::new(Kind::ToolCall, Role::Assistant, text).labelled(name, id)
    }

    fn result(name: Json, id: Json, text: Text, error: bool) -> Self {
        Self { error, ..Self::new(Kind::ToolResult, Role::Tool, text).labelled(name, id) }
    }

    fn labelled(self, name: Json, id: Json) -> Self {
        Self { name: name.text().into(), call_id: id.text().into(), ..self }
    }

    /// An item of the same kind, role, name, text and call id.
    pub fn draft(&self) -> Draft<'_> {
        let draft = Draft::new(self.kind, self.text.clone()).role(self.role).name(&*self.name);
        let draft = if self.role == Role::Definition { draft.tool(self.tool(), "") } else { draft };
        draft.with(Part::CallId, self.call_id.to_string())
    }

    /// What the tool does, if its name is nothing but the usual words for a shell or for work on files.
    pub fn tool(&self) -> Tool {
        let name = self.name.to_lowercase();
        let is_filler = |word: &&str| ["file", "files", "text", "run", "tool", "apply", "local", "str"].contains(word);
        let mut kinds = name.split(['_', '-']).filter(|word| !is_filler(word)).map(|word| match word {
            "bash" | "shell" | "sh" | "powershell" | "terminal" | "exec" | "execute" | "command" => Tool::Shell,
            "read" | "view" | "cat" => Tool::Read,
            "write" | "edit" | "editor" | "replace" | "patch" => Tool::Write,
            "grep" | "glob" | "rg" | "search" => Tool::Search,
            _ => Tool::Other,
        });
        let first = kinds.next().unwrap_or(Tool::Other);
        if kinds.all(|kind| kind == first) { first } else { Tool::Other }
    }
}

/// An MCP tool goes by its server's name and its own, as it does where there are no namespaces.
pub fn qualified_name<'a>(namespace: &str, name: &'a str) -> Cow<'a, str> {
    match namespace.starts_with("mcp__") {
        true => format!("{}__{}", namespace.trim_end_matches('_'), name.trim_start_matches('_')).into(),
        false => name.into(),
    }
}

/// Decodes a system prompt.
pub fn instructions(prompt: Json, out: &mut Vec<Block>) {
    content(prompt.get("parts").or(prompt), Role::Instructions, out);
}

/// Decodes a message, or an input or output item of the Responses API. `role` is for one that names none.
pub fn message(message: Json, role: Role, out: &mut Vec<Block>) {
    let role = match message.get("role").word() {
        "system" | "developer" => Role::System,
        "assistant" | "model" => Role::Assistant,
        "tool" | "function" if !message.get("parts").exists() => Role::Tool,
        "" => role,
        _ => Role::User,
    };
    let body = message.get("content").or(message.get("parts"));
    let name = message.get("name");
    let id = message.get("call_id").or(message.get("tool_call_id")).or(message.get("id"));
    match message.get("type").word() {
        "additional_tools" => message.get("tools").elements().for_each(|each| tool(each, out)),
        "reasoning" => {
            let text = Text::join([content_text(message.get("summary")), content_text(body)], "\n");
            out.push(Block::new(Kind::Thinking, Role::Assistant, text));
        }
        kind if kind.ends_with("_call") => {
            let arguments = message.get("arguments").or(message.get("input")).or(message.get("action"));
            let call = Block::call(name, id, arguments);
            let name = if name.exists() { &call.name } else { kind.trim_end_matches("_call") };
            out.push(Block { name: qualified_name(message.get("namespace").word(), name).into(), ..call });
        }
        kind if kind.ends_with("_output") => {
            let text = content_text(message.get("output")) + message.get("tools");
            out.push(Block::result(name, id, text, false));
        }
        _ if role == Role::Tool => out.push(Block::result(name, id, content_text(body), false)),
        _ if !body.exists() && !message.get("role").exists() => block(message, role, out),
        _ => spoken(message, body, role, out),
    }
}

/// A message with content, and the thinking and the calls that Chat Completions keeps beside that.
fn spoken(message: Json, body: Json, role: Role, out: &mut Vec<Block>) {
    let thinking = message.get("reasoning_content").or(message.get("reasoning"));
    if thinking.is_string() && !thinking.is_empty() {
        out.push(Block::new(Kind::Thinking, Role::Assistant, thinking));
    }
    content(body.or(message.get("refusal")), role, out);
    let legacy = Some(message.get("function_call")).filter(|call| call.exists());
    for call in message.get("tool_calls").elements().chain(legacy) {
        let function = call.get("function").or(call.get("custom")).or(call);
        let arguments = function.get("arguments").or(function.get("input")).or(function.get("args"));
        out.push(Block::call(function.get("name"), call.get("id"), arguments));
    }
}

fn content(content: Json, role: Role, out: &mut Vec<Block>) {
    if content.is_array() {
        content.elements().for_each(|each| block(each, role, out));
    } else {
        block(content, role, out);
    }
}

fn block(block: Json, role: Role, out: &mut Vec<Block>) {
    let call = block.get("functionCall").or(block.get("function_call"));
    let response = block.get("functionResponse").or(block.get("function_response"));
    let thinking = |text: Json| Block::new(Kind::Thinking, Role::Assistant, text);
    let decoded = match block.get("type").word() {
        "thinking" | "redacted_thinking" => thinking(block.get("thinking")),
        "refusal" => Block::said(role, block.get("refusal")),
        "encrypted_content" => Block::said(role, block.get("encrypted_content")),
        kind if kind.ends_with("tool_use") => Block::call(block.get("name"), block.get("id"), block.get("input")),
        kind if kind.ends_with("tool_result") => {
            let text = content_text(block.get("content"));
            Block::result(Json::ABSENT, block.get("tool_use_id"), text, block.get("is_error").is_true())
        }
        _ if call.exists() => Block::call(call.get("name"), call.get("id"), call.get("args")),
        _ if response.exists() => function_response(response),
        _ if block.get("thought").is_true() => thinking(block.get("text")),
        _ => Block::said(role, block_text(block)),
    };
    if !decoded.text.is_empty() || matches!(decoded.kind, Kind::Thinking | Kind::ToolCall | Kind::ToolResult) {
        out.push(decoded);
    }
}

/// Gemini's only error flag is the key `error` in place of `output`.
fn function_response(part: Json) -> Block {
    let response = part.get("response");
    let error = part.get("response").get("error");
    let sole = response.members().count() == 1;
    let text = if sole { error.or(response.get("output")).or(response) } else { response };
    Block::result(part.get("name"), part.get("id"), text.into(), !error.is_empty() && !error.is_false())
}

/// Decodes one entry of a list of tools, which can be a group of them.
pub fn tool(entry: Json, out: &mut Vec<Block>) {
    let group = entry.get("tools").or(entry.get("functionDeclarations")).or(entry.get("function_declarations"));
    if group.is_array() {
        if !entry.get("description").is_empty() {
            let description = Block::said(Role::Instructions, entry.get("description"));
            out.push(description.labelled(entry.get("name"), Json::ABSENT));
        }
        out.extend(group.elements().map(|each| definition(entry.get("name").word(), each)));
    } else {
        out.push(definition("", entry));
    }
}

fn definition(namespace: &str, entry: Json) -> Block {
    let tool = entry.get("function").or(entry.get("custom")).or(entry);
    let named = tool.get("name").or(entry.get("type"));
    let name =
        if named.exists() { named.text() } else { entry.members().next().map(|(key, _)| key).unwrap_or_default() };
    Block { name: qualified_name(namespace, &name).into(), ..Block::said(Role::Definition, tool) }
}
