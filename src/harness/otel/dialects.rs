//! Where each convention keeps each fact. Libraries mix them on one span, so a fact is looked for in all.

use super::attributes::Attributes;
use crate::text::json::Json;

type Keys = &'static [&'static str];

/// A key that ends in a dot is the prefix of a numbered list.
pub struct Dialect {
    /// The key that says what a span is, and how its value ends for a request to a model.
    pub model_span: (&'static str, Keys),
    pub conversation: Keys,
    pub model: Keys,
    pub instructions: Keys,
    pub input: Keys,
    /// The input once more, as the provider's own JSON in one attribute.
    pub raw_input: Keys,
    pub output: Keys,
    pub tools: Keys,
    /// Set if the provider keeps the history, so that the input has only what is new.
    pub previous_response: Keys,
    pub response_id: Keys,
    pub stop: Keys,
    pub input_tokens: Keys,
    pub cached_tokens: Keys,
    pub cache_written_tokens: Keys,
    pub output_tokens: Keys,
    pub cost: Keys,
    /// Whatever has one of these is a tool's span.
    pub tool_name: Keys,
    pub call_id: Keys,
    pub arguments: Keys,
    pub result: Keys,
}

const NONE: Dialect = Dialect {
    model_span: ("", &[]),
    conversation: &[],
    model: &[],
    instructions: &[],
    input: &[],
    raw_input: &[],
    output: &[],
    tools: &[],
    previous_response: &[],
    response_id: &[],
    stop: &[],
    input_tokens: &[],
    cached_tokens: &[],
    cache_written_tokens: &[],
    output_tokens: &[],
    cost: &[],
    tool_name: &[],
    call_id: &[],
    arguments: &[],
    result: &[],
};

/// OpenTelemetry's own conventions, and what Pydantic AI adds to them.
const GEN_AI: Dialect = Dialect {
    model_span: ("gen_ai.operation.name", &["chat", "generate_content", "text_completion"]),
    conversation: &["gen_ai.conversation.id"],
    model: &["gen_ai.request.model", "gen_ai.response.model"],
    instructions: &["gen_ai.system_instructions"],
    input: &["gen_ai.input.messages"],
    raw_input: &[],
    output: &["gen_ai.output.messages"],
    tools: &["gen_ai.tool.definitions"],
    previous_response: &["gen_ai.request.previous_response.id"],
    response_id: &["gen_ai.response.id"],
    stop: &["gen_ai.response.finish_reasons"],
    input_tokens: &["gen_ai.usage.input_tokens"],
    cached_tokens: &["gen_ai.usage.cache_read.input_tokens"],
    cache_written_tokens: &["gen_ai.usage.cache_creation.input_tokens"],
    output_tokens: &["gen_ai.usage.output_tokens"],
    cost: &["operation.cost"],
    tool_name: &["gen_ai.tool.name"],
    call_id: &["gen_ai.tool.call.id"],
    arguments: &["gen_ai.tool.call.arguments", "tool_arguments"],
    result: &["gen_ai.tool.call.result", "tool_response"],
};

const OPEN_INFERENCE: Dialect = Dialect {
    model_span: ("openinference.span.kind", &["LLM"]),
    conversation: &["session.id"],
    model: &["llm.model_name"],
    input: &["llm.input_messages."],
    raw_input: &["input.value"],
    output: &["llm.output_messages."],
    tools: &["llm.tools."],
    stop: &["llm.finish_reason"],
    input_tokens: &["llm.token_count.prompt"],
    cached_tokens: &["llm.token_count.prompt_details.cache_read"],
    cache_written_tokens: &["llm.token_count.prompt_details.cache_write"],
    output_tokens: &["llm.token_count.completion"],
    cost: &["llm.cost.total"],
    tool_name: &["tool.name"],
    call_id: &["tool.id", "tool_call.id"],
    arguments: &["input.value"],
    result: &["output.value"],
    ..NONE
};

/// OpenLLMetry's, before it took up the GenAI conventions.
const NUMBERED: Dialect = Dialect {
    model_span: ("llm.request.type", &["chat", "completion"]),
    conversation: &["traceloop.association.properties.session_id", "traceloop.association.properties.thread_id"],
    input: &["gen_ai.prompt."],
    output: &["gen_ai.completion."],
    tools: &["llm.request.functions."],
    stop: &["gen_ai.completion.0.finish_reason"],
    input_tokens: &["gen_ai.usage.prompt_tokens"],
    cached_tokens: &["gen_ai.usage.cache_read_input_tokens"],
    cache_written_tokens: &["gen_ai.usage.cache_creation_input_tokens"],
    output_tokens: &["gen_ai.usage.completion_tokens"],
    arguments: &["traceloop.entity.input"],
    result: &["traceloop.entity.output"],
    ..NONE
};

/// The Vercel AI SDK's, before it took up the GenAI conventions. Its reply is in [`AI_SDK_REPLY`].
const AI_SDK: Dialect = Dialect {
    model_span: ("ai.operationId", &[".doGenerate", ".doStream"]),
    conversation: &["ai.settings.context.sessionId", "ai.telemetry.metadata.sessionId"],
    model: &["ai.model.id"],
    input: &["ai.prompt.messages"],
    tools: &["ai.prompt.tools"],
    response_id: &["ai.response.id"],
    stop: &["ai.response.finishReason"],
    input_tokens: &["ai.usage.inputTokens", "ai.usage.promptTokens"],
    cached_tokens: &["ai.usage.cachedInputTokens", "ai.usage.inputTokenDetails.cacheReadTokens"],
    cache_written_tokens: &["ai.usage.inputTokenDetails.cacheWriteTokens"],
    output_tokens: &["ai.usage.outputTokens", "ai.usage.completionTokens"],
    tool_name: &["ai.toolCall.name"],
    call_id: &["ai.toolCall.id"],
    arguments: &["ai.toolCall.args", "ai.toolCall.input"],
    result: &["ai.toolCall.result", "ai.toolCall.output"],
    ..NONE
};

/// The reply's thinking, text and calls.
pub const AI_SDK_REPLY: [&str; 3] = ["ai.response.reasoning", "ai.response.text", "ai.response.toolCalls"];

const DIALECTS: [Dialect; 4] = [GEN_AI, OPEN_INFERENCE, NUMBERED, AI_SDK];

/// What OpenInference writes in place of content.
pub const REDACTED: &str = "__REDACTED__";

/// Exceptions that frameworks raise to pause or steer a run. They are no failures.
pub const CONTROL_FLOW: Keys = &["GraphInterrupt", "ParentCommand", "ApprovalRequired", "CallDeferred"];

pub fn keys(fact: fn(&Dialect) -> Keys) -> impl Iterator<Item = &'static str> {
    DIALECTS.iter().flat_map(fact).copied()
}

impl<'a> Attributes<'a> {
    /// The value of a fact, in whichever dialect the span has it.
    pub fn fact(&self, fact: fn(&Dialect) -> Keys) -> Json<'a> {
        keys(fact).map(|key| self.get(key)).find(|value| value.exists()).unwrap_or(Json::ABSENT)
    }

    /// Agents' spans repeat messages and tokens under the same keys, so those count only if the span lost its kind.
    pub fn is_of_model(&self, were_dropped: bool) -> bool {
        if were_dropped && DIALECTS.iter().all(|dialect| !self.get(dialect.model_span.0).exists()) {
            return self.fact(|dialect| dialect.output_tokens).exists();
        }
        DIALECTS.iter().any(|Dialect { model_span: (key, endings), .. }| {
            let kind = self.get(key).word();
            endings.iter().any(|ending| kind.ends_with(ending))
        })
    }

    /// OpenLLMetry names tools, tasks and agents under one key.
    pub fn tool_name(&self) -> Json<'a> {
        match self.get("traceloop.span.kind").word() {
            "tool" => self.get("traceloop.entity.name"),
            _ => Json::ABSENT,
        }
        .or(self.fact(|dialect| dialect.tool_name))
    }
}
