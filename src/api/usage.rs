//! Each provider's names for its counts of tokens.

use crate::session::Usage;
use crate::text::json::Json;

/// Where the counts are, as paths with dots. The first path that leads to a value is taken.
struct Counts {
    input: &'static str,
    cached: &'static [&'static str],
    cache_written: &'static [&'static str],
    output: &'static str,
    /// Where thinking is counted apart from the output.
    thinking: &'static str,
    /// Whether the input leaves out what was read from the cache and written to it.
    is_exclusive: bool,
}

const NONE: Counts =
    Counts { input: "", cached: &[], cache_written: &[], output: "", thinking: "", is_exclusive: false };

/// The first entry for which a response has the input is taken, and one that has its cached tokens too comes before.
const PROVIDERS: [Counts; 8] = [
    // Anthropic
    Counts {
        input: "input_tokens",
        cached: &["cache_read_input_tokens"],
        cache_written: &["cache_creation_input_tokens"],
        output: "output_tokens",
        is_exclusive: true,
        ..NONE
    },
    // OpenAI Responses
    Counts {
        input: "input_tokens",
        cached: &["input_tokens_details.cached_tokens"],
        cache_written: &["input_tokens_details.cache_write_tokens"],
        output: "output_tokens",
        ..NONE
    },
    // Chat Completions, with DeepSeek's and LiteLLM's additions
    Counts {
        input: "prompt_tokens",
        cached: &["prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens"],
        cache_written: &["prompt_tokens_details.cache_write_tokens", "cache_creation_input_tokens"],
        output: "completion_tokens",
        ..NONE
    },
    // Gemini, in both spellings
    Counts {
        input: "promptTokenCount",
        cached: &["cachedContentTokenCount"],
        output: "candidatesTokenCount",
        thinking: "thoughtsTokenCount",
        ..NONE
    },
    Counts {
        input: "prompt_token_count",
        cached: &["cached_content_token_count"],
        output: "candidates_token_count",
        thinking: "thoughts_token_count",
        ..NONE
    },
    // Gemini Interactions
    Counts {
        input: "total_input_tokens",
        cached: &["total_cached_tokens"],
        output: "total_output_tokens",
        thinking: "total_thought_tokens",
        ..NONE
    },
    // Converse
    Counts {
        input: "inputTokens",
        cached: &["cacheReadInputTokens", "cacheReadInputTokenCount"],
        cache_written: &["cacheWriteInputTokens", "cacheWriteInputTokenCount"],
        output: "outputTokens",
        is_exclusive: true,
        ..NONE
    },
    // Ollama
    Counts { input: "prompt_eval_count", output: "eval_count", ..NONE },
];

/// The usage that a response's body reports.
pub fn usage_of(body: Json) -> Usage {
    let usage = body.first(&["usage", "usageMetadata", "usage_metadata"]).or(body);
    let at = |path: &str| path.split('.').fold(usage, Json::get);
    let any = |paths: &[&str]| paths.iter().map(|path| at(path)).fold(Json::ABSENT, Json::or);
    let fitting = || PROVIDERS.iter().filter(|counts| at(counts.input).exists());
    let by_output = || PROVIDERS.iter().find(|counts| at(counts.output).exists());
    let counts = fitting().find(|counts| any(counts.cached).exists()).or_else(|| fitting().next()).or_else(by_output);
    let counts = counts.unwrap_or(&NONE);
    let values = [at(counts.input), any(counts.cached), any(counts.cache_written), at(counts.output)];
    let tokens = if counts.is_exclusive { Usage::exclusive(values) } else { Usage::inclusive(values) };
    tokens.with_thinking(at(counts.thinking)).with_cost(usage.get("cost"))
}
