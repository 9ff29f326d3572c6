//! Hooks that have run, while they wait for the call or the prompt that they concern.

use crate::session::{ItemId, Text, fingerprint};
use crate::text::json::{Document, Json};
use crate::text::time::Millis;

/// More hooks than this never wait for their calls' results at once, unless those have been lost.
const MAX_WAITING: usize = 256;

#[derive(Default)]
pub struct HookRuns {
    /// Whether a hook has had the chance to change the arguments of the open calls.
    saw_calls: bool,
    /// The hook that began last, and when.
    pub started: Option<(u64, Millis)>,
    /// These come before their call's result, and do not name the call.
    pub after_calls: Vec<AfterCall>,
    /// For the next user message: what hooks added to it or made of it, and the reason why a hook blocked the stop.
    pub prompt_contexts: Vec<(ItemId, Document)>,
    pub new_prompt: Option<u64>,
    pub stop_reason: Option<u64>,
}

/// One run of the postToolUse or postToolUseFailure hooks.
pub struct AfterCall {
    pub invocation: u64,
    pub tool: String,
    pub succeeded: bool,
    pub arguments: Option<Document>,
    pub result: Text,
    pub replaced: bool,
    /// The item of the hook's end, and the context that it adds.
    pub context: Option<(ItemId, Text)>,
}

impl HookRuns {
    pub fn start(&mut self, data: Json, time: Option<Millis>) {
        self.started = time.map(|time| (fingerprint(data.get("hookInvocationId").escaped()), time));
        let kind = data.get("hookType").word();
        let input = data.get("input");
        self.saw_calls |= kind == "preToolUse";
        if matches!(kind, "postToolUse" | "postToolUseFailure") && self.after_calls.len() < MAX_WAITING {
            let arguments = input.get("toolArgs");
            // Older versions give the arguments as JSON inside a string.
            let parsed = || Document::parse(arguments.text().as_bytes()).unwrap_or_else(|| arguments.to_document());
            self.after_calls.push(AfterCall {
                invocation: fingerprint(data.get("hookInvocationId").escaped()),
                tool: input.get("toolName").text().into_owned(),
                succeeded: kind == "postToolUse",
                arguments: (self.saw_calls && arguments.exists()).then(parsed),
                result: input.get("toolResult").get("textResultForLlm").into(),
                replaced: false,
                context: None,
            });
        }
    }

    pub fn forget_calls(&mut self) {
        self.saw_calls = false;
        self.after_calls.clear();
    }
}
