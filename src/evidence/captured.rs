//! Items for what only the wire has.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};

use super::align::Side;
use crate::api::Block;
use crate::harness::Insert;
use crate::session::{Builder, Draft, ItemId, Kind, Marks, Origin, Part, Role, Screen, Text, fingerprint};

pub const UNLOGGED: &str = "Only the capture has this, so whether it was shown is unknown.";

/// What is known of the request that holds a text.
#[derive(Clone, Copy)]
pub struct Setting {
    /// The log has no such request, so it would not have the request's prompt either.
    pub is_unlogged: bool,
    /// The text is where the harness's own prompt stands, and the log does not have that.
    pub is_base_prompt: bool,
}

/// One thread's captured items. Text that comes again in a later request is the same item.
#[derive(Default)]
pub struct Captured {
    by_text: HashMap<u64, Vec<ItemId>>,
    calls: HashMap<String, ItemId>,
}

impl Captured {
    /// Takes note of one of the log's calls, whose result only the wire may have.
    pub fn await_result(&mut self, call_id: &str, call: ItemId) {
        self.calls.insert(call_id.to_owned(), call);
    }

    /// The item for a text of a block. It is none of those in `taken`, which the request holds elsewhere.
    pub fn item(
        &mut self,
        (block, side): (&Block, &Side),
        (text, insert): (&str, Option<&'static Insert>),
        setting: Setting,
        taken: &HashSet<ItemId>,
        out: &mut Builder,
    ) -> ItemId {
        let key =
            fingerprint(text) ^ fingerprint(format!("{:?} {} {}", side.role, side.name, side.call_id)).rotate_left(1);
        let known = self.by_text.entry(key).or_default();
        // One that the context still holds and that is not up for reuse stands earlier in the request.
        if let Some(&id) = known.iter().rev().take(64).find(|id| !taken.contains(id) && !out.holds(**id)) {
            return id;
        }
        let content = if text.len() == side.text.len() { block.text.clone() } else { Text::from(text.to_owned()) };
        let mut draft = describe(block.draft().role(side.role), side, insert, setting).with(Part::Content, content);
        if side.kind == Kind::ToolResult && insert.is_none() {
            let call = self.calls.remove(&side.call_id);
            draft = draft.about(call.filter(|&call| out.session().result_of(call).is_none()));
            draft = block.outcome(draft);
        }
        let id = out.add(draft.mark(Marks::CAPTURED));
        if let (Kind::ToolCall, Entry::Vacant(call)) = (side.kind, self.calls.entry(side.call_id.clone())) {
            call.insert(id);
        }
        known.push(id);
        id
    }
}

fn describe<'a>(draft: Draft<'a>, side: &Side, insert: Option<&'static Insert>, setting: Setting) -> Draft<'a> {
    const ADDED: &str = "The request holds this text, and the log does not: something added it on the way.";
    let draft = draft.screen(Screen::Hidden).because(ADDED);
    match (side.kind, insert) {
        (_, Some(insert)) => draft
            .kind(insert.kind)
            .name(insert.name)
            .source(insert.origin, insert.name)
            .mark(insert.marks)
            .with(Part::CallId, ""),
        (Kind::Unknown, _) => draft.screen(Screen::Unknown).because(UNLOGGED),
        _ if side.role == Role::Definition => {
            let draft = draft.mark_if(side.text.contains(r#""defer_loading":true"#), Marks::SEARCHED);
            draft.mark_if(side.name.starts_with("mcp__"), Marks::EXTERNAL).because("The request offers this tool.")
        }
        (Kind::System, _) if !side.name.is_empty() => match side.name.strip_prefix("mcp__") {
            Some(server) => (draft.kind(Kind::Injection).mark(Marks::SERVER_INSTRUCTIONS))
                .source(Origin::Server, server.trim_end_matches('_').to_owned())
                .with(Part::Subject, server.trim_end_matches('_').to_owned())
                .because("An MCP server's instructions, sent as the description of its tools."),
            None => draft.because("The description of a group of tools."),
        },
        (Kind::System, _) if setting.is_base_prompt => draft.because("The system prompt, which the log does not have."),
        (Kind::Prompt, _) if setting.is_unlogged => draft.screen(Screen::Unknown).because(UNLOGGED),
        (Kind::System, _) if setting.is_unlogged => {
            draft.kind(Kind::Injection).screen(Screen::Unknown).because(UNLOGGED)
        }
        (Kind::System | Kind::Prompt, _) => draft.kind(Kind::Injection),
        // Nothing says that the model wrote it, or that a call's result would be on record.
        _ => draft.screen(Screen::Unknown).mark(Marks::SYNTHETIC | Marks::RESULT_UNLOGGED).because(UNLOGGED),
    }
}
