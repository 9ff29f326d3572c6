//! Hooks: what they add for the model, and what they change behind the screen.

use memchr::memmem;

use super::conversation::{Conversation, Slot};
use super::hook_runs::AfterCall;
use super::{Version, calls};
use crate::harness::escaped::number_after;
use crate::session::{Builder, Draft, ItemId, Kind, Marks, Origin, Part, Screen, Status, Text, fingerprint};
use crate::text::json::{Document, Json};

/// The first versions that send each hook's context, and the first that puts a postToolUse hook's into the result.
const SESSION_START_SENT: Version = Version([1, 0, 11]);
const POST_TOOL_SENT: Version = Version([1, 0, 49]);
const POST_TOOL_INSIDE: Version = Version([1, 0, 51]);

/// The log names a hook's event, and never its command.
pub fn from_hook<'a>(draft: Draft<'a>, event: &str) -> Draft<'a> {
    draft.source(Origin::Hook, format!("{event} hook"))
}

pub fn context<'a>(hook: &'a str, text: impl Into<Text>) -> Draft<'a> {
    from_hook(Draft::new(Kind::Injection, text), hook)
        .name(hook)
        .mark(Marks::FOR_MODEL)
        .because("A hook's context is sent, and never shown.")
}

/// Turns the record of a hook's end into the context that it meant for the model, which never got it.
pub fn undelivered(end: ItemId, text: Text, out: &mut Builder) {
    out.amend(end, |draft| {
        let draft = draft
            .kind(Kind::Injection)
            .with(Part::Content, text)
            .unmark(Marks::ROUTINE | Marks::NO_OUTPUT)
            .mark(Marks::FOR_MODEL);
        draft.because("The hook meant this for the model, and this version of Copilot CLI does not pass it on.")
    });
}

pub fn end(data: Json, talk: &mut Conversation, version: Version, out: &mut Builder) {
    let kind = data.get("hookType").word();
    let output = data.get("output");
    let added = Some(output.get("additionalContext")).filter(|added| !added.is_empty());
    let invocation = fingerprint(data.get("hookInvocationId").escaped());
    let started = talk.hooks.started.take().filter(|&(started, _)| started == invocation);
    let millis = started.zip(out.place.time).map(|((_, start), end)| end.saturating_sub(start));
    let record = out.add(from_hook(record_of(kind, data), kind).mark(Marks::HOOK_RUN).duration(millis));
    let print = |text: Json| text.is_string().then(|| fingerprint(text.escaped()));
    if let Some(hook) = talk.hooks.after_calls.iter_mut().rfind(|hook| hook.invocation == invocation) {
        hook.replaced = output.get("modifiedResult").exists() && !output.get("modifiedResult").is_false();
        hook.context = added.map(|added| (record, added.into()));
        return;
    }
    match (kind, added) {
        ("sessionStart", Some(added)) if version < SESSION_START_SENT => undelivered(record, added.into(), out),
        ("sessionStart", Some(added)) => talk.open_with(out.add(context(kind, added)), out),
        ("userPromptSubmitted", _) => {
            talk.hooks.prompt_contexts.extend(added.map(|added| (record, added.to_document())));
            talk.hooks.new_prompt = print(output.get("modifiedPrompt"));
        }
        ("agentStop" | "subagentStop", _) if output.get("decision").word() == "block" => {
            talk.hooks.stop_reason = print(output.get("reason"));
        }
        (_, Some(added)) => {
            let reason = "Whether Copilot CLI sends this hook's context is not known.";
            out.add(context(kind, added).mark(Marks::UNSURE).because(reason));
        }
        _ => {}
    }
}

fn record_of<'a>(kind: &'a str, data: Json) -> Draft<'a> {
    if !data.get("success").is_false() {
        return Draft::bookkeeping(kind, data.get("output"))
            .mark(Marks::NO_OUTPUT)
            .because("The end of a hook, which is not shown.");
    }
    let error = data.get("error").get("message").or(data.get("error"));
    let draft = Draft::new(Kind::Note, error).name(kind).exit_code(number_after(error.escaped(), "failed with code "));
    // Only these hooks run to give the model context, so only their failure leaves it short of any.
    let status = if matches!(kind, "sessionStart" | "userPromptSubmitted") { Status::Failed } else { Status::None };
    draft.status(status).because("A hook's failure is neither shown nor sent.")
}

/// Finds the hooks that ran after a call, and notes if they saw other arguments than the model gave.
pub fn after_call(call: ItemId, succeeded: bool, talk: &mut Conversation, out: &mut Builder) -> Option<AfterCall> {
    let session = out.session();
    let waiting = &mut talk.hooks.after_calls;
    let mut fitting =
        (0..waiting.len()).filter(|&at| waiting[at].succeeded == succeeded && waiting[at].tool == session.name(call));
    let first = fitting.clone().next()?;
    let unchanged = |&at: &usize| {
        let differs = |ran: &Document| differ(&ran.root().compact(), &session.read(call, Part::Content));
        !waiting[at].arguments.as_ref().is_some_and(differs)
    };
    if let Some(at) = fitting.find(unchanged) {
        return Some(waiting.remove(at));
    }
    let hook = waiting.remove(first);
    let ran = hook.arguments.as_ref()?.root();
    let (tool, subject) = calls::purpose(&hook.tool, ran);
    out.amend(call, |draft| {
        let draft = draft.with(Part::Model, ran).with(Part::Details, ran).tool(tool, subject).mark(Marks::REWRITTEN);
        draft.because(
            "A hook changed the arguments. The screen keeps the old ones, and the model gets the new as its own.",
        )
    });
    talk.rewritten.push(call);
    Some(hook)
}

/// Whether two texts are JSON, and say different things.
fn differ(one: &str, other: &str) -> bool {
    let parse = |text| serde_json::from_str::<serde_json::Value>(text).ok();
    one != other && parse(one).zip(parse(other)).is_some_and(|(one, other)| one != other)
}

impl AfterCall {
    /// What the tool really returned, if a hook put something else in its place.
    pub fn replaced_result(&self) -> Option<Text> {
        self.replaced.then(|| self.result.clone())
    }

    /// Where this hook's context starts in the result's content.
    pub fn guidance_in(&self, content: Json) -> Option<usize> {
        let lead = self
            .context
            .as_ref()
            .map(|_| format!("\\n\\nTool \\\"{}\\\" succeeded. Additional guidance", self.tool))?;
        memmem::rfind(content.escaped(), lead.as_bytes())
    }

    /// `inside` is the end of the result's content, from [`guidance_in`](Self::guidance_in) on.
    pub fn deliver(self, inside: Text, result: Slot, version: Version, talk: &mut Conversation, out: &mut Builder) {
        let Some((end, text)) = self.context else { return };
        if !self.succeeded {
            let lead = format!("Tool \"{}\" failed. Additional guidance from postToolUseFailure hooks:\n", self.tool);
            let draft = context("postToolUseFailure", text.clone()).with(Part::Model, Text::from(lead) + text);
            let item = talk.say(Slot::Hook, draft, out);
            talk.fleeting.push(item);
        } else if !inside.is_empty() {
            let draft = context("postToolUse", inside).screen(Screen::Collapsed);
            talk.say(result, draft.because("A hook's context ends the result, and shows when that is opened."), out);
        } else if version < POST_TOOL_SENT {
            undelivered(end, text, out);
        } else {
            let draft = context("postToolUse", text).mark_if(version >= POST_TOOL_INSIDE, Marks::UNSURE);
            talk.say(Slot::Hook, draft, out);
        }
    }
}
