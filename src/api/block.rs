//! The one neutral form of a piece of a request or a response.

use std::borrow::Cow;

use crate::session::{Axis, Caller, Draft, Kind, Marks, Origin, Part, Role, Status, Text, Tool, fingerprint};
use crate::text::json::{Document, Json};

/// Words of a tool's name that say nothing of what it does.
const FILLER: &[&str] =
    &["file", "files", "text", "run", "tool", "apply", "local", "str", "based", "code", "execution"];
/// Stands for an output that the model read and the response does not have.
const SEALED: &str = "[kept by the provider]";
/// LiteLLM logs this in place of a text when it is told to keep none.
const REDACTED: &str = "redacted-by-litellm";

#[derive(Clone, Debug)]
pub struct Block {
    /// `Prompt` is any text in the user's role: a request does not say who wrote it. `Note` is an MCP server's failure.
    pub kind: Kind,
    pub role: Role,
    /// For a call, its arguments. Empty for thinking that the provider keeps sealed.
    pub text: Text,
    /// The tool that is called, answered or defined, the group of tools that is described, or an unknown block's type.
    pub name: Box<str>,
    pub call_id: Box<str>,
    /// The MCP server that the provider reaches the tool on.
    pub server: Box<str>,
    /// Whether a result has an error flag.
    pub error: bool,
    /// How a result's call ended, if neither well nor in a failure.
    pub status: Status,
    pub exit_code: Option<i64>,
    /// Whether the model reads the result's status or exit code as it reads its text.
    pub is_stated: bool,
    /// Whether the provider runs the call, so that the model reads the result within the same response.
    pub is_hosted: bool,
    /// Whether the model got more of it than its text: encrypted content, or the tools that a definition stands for.
    pub is_sealed: bool,
    pub effect: Effect,
}

/// What a block makes the provider do to the rest of the request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    /// The model gets it only until the next user message.
    Transient,
    /// The model gets nothing that stands before it.
    Compacts,
    /// The tool or server that it names is on offer from here on. With a text, it defines the tool too.
    Offers,
    Withdraws,
    /// It is what the provider left of a call or a result that it cleared.
    Cleared,
}

impl Block {
    pub(super) fn new(kind: Kind, role: Role, text: impl Into<Text>) -> Self {
        Self {
            kind,
            role,
            text: text.into(),
            name: "".into(),
            call_id: "".into(),
            server: "".into(),
            error: false,
            status: Status::None,
            exit_code: None,
            is_stated: false,
            is_hosted: false,
            is_sealed: false,
            effect: Effect::None,
        }
    }

    pub(super) fn said(role: Role, text: impl Into<Text>) -> Self {
        let kind = match role {
            Role::Assistant => Kind::Reply,
            Role::User | Role::Tool => Kind::Prompt,
            Role::Instructions | Role::Definition | Role::System => Kind::System,
        };
        Self::new(kind, role, text)
    }

    pub(super) fn thinking(text: impl Into<Text>) -> Self {
        Self::new(Kind::Thinking, Role::Assistant, text)
    }

    pub(super) fn call(name: Json, id: Json, arguments: Json) -> Self {
        // Arguments come as JSON inside a string, where many encoders escape all but ASCII a second time.
        let inner = arguments.mentions("\\\\u").then(|| Document::parse(arguments.text().as_bytes())).flatten();
        let text = inner.map_or_else(|| arguments.into(), |inner| Text::from(inner.root().compact()));
        Self::new(Kind::ToolCall, Role::Assistant, text).labelled(name, id)
    }

    pub(super) fn result(name: Json, id: Json, text: Text, error: bool) -> Self {
        Self { error, ..Self::new(Kind::ToolResult, Role::Tool, text).labelled(name, id) }
    }

    /// Its id tells it from other summaries, since its text is only a label.
    pub(super) fn sealed_summary(encrypted: Json) -> Self {
        let call_id = fingerprint(encrypted.raw()).to_string().into();
        Self { call_id, is_sealed: true, ..Self::new(Kind::Summary, Role::User, "[encrypted summary]") }
    }

    pub(super) fn unknown(block: Json, role: Role) -> Self {
        let key = || block.members().find(|(_, value)| value.exists()).map(|(key, _)| key);
        let name =
            Some(block.get("type").text()).filter(|kind| !kind.is_empty()).or_else(key).unwrap_or("block".into());
        Self { name: name.into(), ..Self::new(Kind::Unknown, role, block) }
    }

    pub(super) fn labelled(self, name: Json, id: Json) -> Self {
        Self { name: name.text().into(), call_id: id.text().into(), ..self }
    }

    pub(super) fn of_server(self, server: Json) -> Self {
        Self { server: server.text().into(), ..self }
    }

    pub(super) fn hosted(self) -> Self {
        Self { is_hosted: true, ..self.stated() }
    }

    pub(super) fn stated(self) -> Self {
        Self { is_stated: true, ..self }
    }

    pub(super) fn ended(self, status: Status) -> Self {
        Self { status, ..self }
    }

    pub(super) fn exited(self, exit_code: Option<i64>) -> Self {
        Self { exit_code, ..self }
    }

    pub(super) fn sealed_if(self, is_sealed: bool) -> Self {
        if is_sealed {
            Self { is_sealed, text: Text::join([self.text.clone(), SEALED.into()], "\n"), ..self }
        } else {
            self
        }
    }

    /// Makes it unknown if its text is only a logger's mark for one that was left out.
    pub(super) fn checked(self, text: &str) -> Self {
        match text == REDACTED && self.kind != Kind::ToolCall {
            true => Self { name: "redacted".into(), ..Self::new(Kind::Unknown, self.role, self.text) },
            false => self,
        }
    }

    /// Whether it only changes which tools are on offer.
    pub fn changes_tools(&self) -> bool {
        matches!(self.effect, Effect::Offers | Effect::Withdraws)
    }

    pub fn is_cleared(&self) -> bool {
        self.effect == Effect::Cleared
    }

    /// An item of the same kind, role, name, text and call id.
    pub fn draft(&self) -> Draft<'_> {
        let draft = Draft::new(self.kind, self.text.clone()).role(self.role).name(&*self.name);
        let draft = draft.source(Origin::Server, &*self.server).caller(if self.is_hosted {
            Caller::Provider
        } else {
            Caller::Model
        });
        let draft = draft.mark_if(self.is_sealed && self.role != Role::Definition, Marks::UNWORDED);
        let draft = draft.mark_if(self.is_cleared(), Marks::ROUTINE);
        match self.kind {
            Kind::Unknown => {
                draft.axis(Axis::Message).because("No reader knows what the provider makes of this block.")
            }
            Kind::Note => Draft::server_state(&*self.server, Status::Failed, self.text.clone()),
            Kind::System if self.role == Role::Definition => draft.tool(self.tool(), ""),
            Kind::ToolCall | Kind::ToolResult => draft.with(Part::CallId, self.call_id.to_string()),
            _ => draft,
        }
    }

    /// Gives a result's item what the block says of how its call ended.
    pub fn outcome<'a>(&self, draft: Draft<'a>) -> Draft<'a> {
        let has_failed = self.error || self.exit_code.is_some_and(|code| code != 0);
        let draft = draft.status(if self.error { Status::Failed } else { self.status }).exit_code(self.exit_code);
        draft.mark_if(self.error, Marks::ERROR_FLAG).mark_if(has_failed && self.is_stated, Marks::TOLD)
    }

    /// What the tool does, if its name is nothing but the usual words for a shell, for work on files or for waiting.
    pub fn tool(&self) -> Tool {
        let name = self.name.to_lowercase();
        let is_filler = |word: &&str| FILLER.contains(word);
        let mut kinds = name.split(['_', '-']).filter(|word| !is_filler(word)).map(|word| match word {
            "bash" | "shell" | "sh" | "powershell" | "terminal" | "exec" | "execute" | "command" => Tool::Shell,
            "read" | "view" | "cat" => Tool::Read,
            "write" | "edit" | "editor" | "replace" | "patch" => Tool::Write,
            "grep" | "glob" | "rg" | "search" => Tool::Search,
            "wait" | "clock" => Tool::Internal,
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
