//! Tells the texts of a user or developer message apart: by their logged kind, or in old rollouts by their wrapping.

use crate::api::{block_text, content_blocks};
use crate::harness::escaped::between;
use crate::session::{Draft, Kind, Marks, Origin, Part, Role, Text};
use crate::text::json::Json;

/// Where a text comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Typed,
    SystemPrompt,
    /// What Codex adds to every session.
    Stock,
    ContextFile,
    Environment,
    SkillList,
    Skill,
    ToolList,
    Interruption,
    UserCommand,
    HookPrompt,
    AgentReport,
    Summary,
    HookContext,
    /// A plugin's or the configuration's own words.
    Other,
}

/// The start of a logged kind, the opening of the text where no kind is logged, and the source.
const SOURCES: &[(&str, &str, Source)] = &[
    ("user.", "<image", Source::Typed),
    ("user.", "</image>", Source::Typed),
    ("model.base_instructions", "", Source::SystemPrompt),
    ("agents_md.", "# AGENTS.md instructions", Source::ContextFile),
    ("agents_md.", "<user_instructions>", Source::ContextFile),
    ("environments.", "<environment_context>", Source::Environment),
    ("host_skills.", "<skills_instructions>", Source::SkillList),
    ("skills.selected", "<skill>", Source::Skill),
    ("tools.deferred", "<tools>", Source::ToolList),
    ("generic.turn_aborted", "<turn_aborted>", Source::Interruption),
    ("shell.user_command", "<user_shell_command>", Source::UserCommand),
    ("", "<hook_prompt", Source::HookPrompt),
    ("multi_agent.subagent_notification", "<subagent_notification>", Source::AgentReport),
    ("compaction.summary", "", Source::Summary),
    ("hooks.", "", Source::HookContext),
    ("generic.developer_instructions", "", Source::Other),
    ("permissions.", "<permissions instructions>", Source::Stock),
    ("multi_agent.", "<multi_agent_", Source::Stock),
    ("exec.", "<command_sessions>", Source::Stock),
    ("collaboration_mode.", "<collaboration_mode>", Source::Stock),
    ("apps.", "<apps_instructions>", Source::Stock),
    ("plugins.", "<plugins_instructions>", Source::Stock),
    ("tools.", "<model_switch>", Source::Stock),
    ("model.", "<personality_spec>", Source::Stock),
    ("", "<app-context>", Source::Stock),
    ("", "<user_action>", Source::Stock),
    ("", "<recommended_plugins>", Source::Stock),
    ("", "You are `/root`", Source::Stock),
    ("", "Approved command prefix saved", Source::Stock),
    ("", "Warning: apply_patch was requested via", Source::Stock),
    ("", "Warning: The maximum number of unified exec", Source::Stock),
];

/// One text of a message.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub source: Source,
    pub text: Json<'a>,
    /// Whether the log names its kind, so that the source is no guess.
    pub is_labelled: bool,
    whole: Json<'a>,
    kind: &'a str,
    role: Role,
}

pub fn blocks(message: Json<'_>) -> impl Iterator<Item = Block<'_>> {
    let role = if message.get("role").word() == "user" { Role::User } else { Role::System };
    let content = message.get("content");
    let labels = message.get("internal_chat_message_metadata_passthrough");
    let mut kinds = labels.get("content_item_kinds").elements();
    let mut details = labels.get("content_item_metadata").elements();
    content_blocks(content).map(move |whole| {
        let kind = kinds.next().map(Json::word).filter(|&kind| kind != "unknown").unwrap_or_default();
        let provenance = details.next().unwrap_or(Json::ABSENT).get("provenance");
        let text = if whole.is_string() { whole } else { whole.get("text") };
        let is_stock = provenance.get("type").word() == "harness" && provenance.get("hook").is_false();
        let source = known_source(kind, text).unwrap_or(match role {
            _ if is_stock => Source::Stock,
            _ if provenance.get("hook").is_true() => Source::HookContext,
            Role::User if kind.is_empty() => Source::Typed,
            _ => Source::Other,
        });
        Block { source, text, is_labelled: !kind.is_empty(), whole, kind, role }
    })
}

fn known_source(kind: &str, text: Json) -> Option<Source> {
    let by_kind = SOURCES.iter().find(|(start, ..)| !start.is_empty() && kind.starts_with(start));
    let by_text = || SOURCES.iter().find(|(_, opening, _)| !opening.is_empty() && text.starts_with(opening));
    by_kind.or_else(by_text).map(|&(.., source)| source)
}

impl<'a> Block<'a> {
    pub fn content(self) -> Text {
        block_text(self.whole)
    }

    /// The text as one that the model gets and the screen does not draw.
    pub fn hidden(self) -> Draft<'a> {
        let draft = Draft::new(Kind::Injection, self.content()).role(self.role).name(self.name());
        let draft = draft.because("Codex adds this message for the model, and draws nothing for it.");
        match self.source {
            Source::Other => draft,
            // Codex logs no hook's command, and of its context not even the event.
            Source::HookContext => draft.source(Origin::Hook, "hook").cut_if(super::cut::has_marker(self.text)),
            Source::HookPrompt => {
                draft.source(Origin::Hook, self.quoted(r#"hook_run_id=\""#, r#"\""#).unwrap_or("hook"))
            }
            Source::Skill => {
                draft.source(Origin::Skill, self.quoted("<name>", "</name>").unwrap_or("skill")).mark(Marks::ROUTINE)
            }
            Source::SkillList => draft.mark(Marks::ROUTINE | Marks::SKILL_LIST),
            Source::ContextFile => {
                let lists_skills = self.text.mentions("### Available skills");
                let draft = draft.source(Origin::ContextFile, "AGENTS.md").with(Part::Subject, "AGENTS.md");
                draft.mark(Marks::ROUTINE).mark_if(lists_skills, Marks::SKILL_LIST)
            }
            Source::ToolList => {
                let list = self.text.text();
                let names: Vec<&str> = servers(&list).filter(|&(_, speaks)| speaks).map(|(name, _)| name).collect();
                let marks = if names.is_empty() { Marks::ROUTINE } else { Marks::SERVER_INSTRUCTIONS | Marks::ROUTINE };
                draft.source(Origin::Server, names.join(", ")).with(Part::Subject, names.join("\n")).mark(marks)
            }
            _ => draft.mark(Marks::ROUTINE),
        }
    }

    fn quoted(self, open: &str, close: &str) -> Option<&'a str> {
        std::str::from_utf8(&self.text.escaped()[between(self.text, open, close)?]).ok()
    }

    fn name(self) -> &'a str {
        match self.source {
            Source::ContextFile => "AGENTS.md",
            Source::Environment => "environment",
            Source::SkillList => "skill list",
            Source::Skill => "skill",
            Source::ToolList => "deferred tools",
            Source::Interruption => "interruption",
            Source::UserCommand => "shell",
            Source::HookPrompt => "hook",
            Source::AgentReport => "agent report",
            Source::Typed => "kept prompt",
            _ if self.is_labelled => self.kind,
            _ => tag(self.text).unwrap_or("developer message"),
        }
    }
}

fn tag(text: Json<'_>) -> Option<&str> {
    let rest = text.escaped().strip_prefix(b"<")?;
    std::str::from_utf8(&rest[..rest.iter().take(40).position(|&byte| byte == b'>')?]).ok()
}

/// The MCP servers in a list of deferred tools, and whether each comes with instructions.
pub fn servers(list: &str) -> impl Iterator<Item = (&str, bool)> {
    let entries = list.lines().filter_map(|line| line.strip_prefix("- mcp__"));
    entries.map(|entry| entry.split_once(':').map_or((entry, false), |(name, _)| (name, true)))
}
