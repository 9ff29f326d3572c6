//! Why a response stopped, in terms that hold for every provider.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StopReason {
    /// The input does not say, or says it in a word that is not in the table.
    #[default]
    Unknown,
    /// The model had said what it had to say.
    Finished,
    /// The model waits for its calls, or the provider paused a long turn.
    ToolUse,
    /// The output limit or the context window cut the response.
    TokenLimit,
    /// The model refused, or a filter blocked the prompt or the response.
    Refused,
    /// The model tried to call a tool, and the provider could not parse the call.
    MalformedCall,
}

/// Each provider's and harness's words, as they spell them.
const WORDS: &[(&str, StopReason)] = {
    use StopReason::{Finished, MalformedCall, Refused, TokenLimit, ToolUse, Unknown};
    &[
        ("", Unknown),
        ("stop", Finished),
        ("STOP", Finished),
        ("end_turn", Finished),
        ("stop_sequence", Finished),
        ("completed", Finished),
        ("COMPLETE", Finished),
        ("eos", Finished),
        ("eos_token", Finished),
        ("tool_use", ToolUse),
        ("toolUse", ToolUse),
        ("tool_call", ToolUse),
        ("tool_calls", ToolUse),
        ("tool-calls", ToolUse),
        ("function_call", ToolUse),
        ("pause_turn", ToolUse),
        ("length", TokenLimit),
        ("max_tokens", TokenLimit),
        ("MAX_TOKENS", TokenLimit),
        ("max_output_tokens", TokenLimit),
        ("model_length", TokenLimit),
        ("model_context_window_exceeded", TokenLimit),
        ("refusal", Refused),
        ("content_filter", Refused),
        ("content-filter", Refused),
        ("content_filtered", Refused),
        ("guardrail_intervened", Refused),
        ("SAFETY", Refused),
        ("RECITATION", Refused),
        ("BLOCKLIST", Refused),
        ("PROHIBITED_CONTENT", Refused),
        ("SPII", Refused),
        ("IMAGE_SAFETY", Refused),
        ("MODEL_ARMOR", Refused),
        ("JAILBREAK", Refused),
        ("blocked", Refused),
        ("MALFORMED_FUNCTION_CALL", MalformedCall),
        ("UNEXPECTED_TOOL_CALL", MalformedCall),
        ("malformed_tool_use", MalformedCall),
        ("requires_action", ToolUse),
        ("compaction", ToolUse),
        ("budget_exceeded", TokenLimit),
        ("LANGUAGE", Refused),
        ("IMAGE_PROHIBITED_CONTENT", Refused),
        ("IMAGE_RECITATION", Refused),
    ]
};

/// A stop reason with the provider's own word for it. It belongs to no session, so it can be copied between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stop(u8);

impl Stop {
    /// For a response that is known to be whole, in a log that has no word for that.
    pub const FINISHED: Self = Self(1);

    /// From the value of `stop_reason`, `finish_reason`, `finishReason`, `done_reason`, `incomplete_details.reason`,
    /// `blockReason` or the like. For a response that has a refusal in place of content, pass `refusal`.
    pub fn from_word(word: &str) -> Self {
        let exact = WORDS.iter().position(|(known, _)| *known == word);
        let position = exact.or_else(|| WORDS.iter().position(|(known, _)| known.eq_ignore_ascii_case(word)));
        Self(position.unwrap_or(0) as u8)
    }

    pub fn reason(self) -> StopReason {
        WORDS[usize::from(self.0)].1
    }

    /// Empty if the reason is unknown.
    pub fn word(self) -> &'static str {
        WORDS[usize::from(self.0)].0
    }

    /// This one, unless it is unknown.
    pub fn or(self, other: Self) -> Self {
        if self.reason() == StopReason::Unknown { other } else { self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stop_keeps_the_providers_spelling() {
        let stop = Stop::from_word("MAX_TOKENS");
        assert_eq!((stop.reason(), stop.word()), (StopReason::TokenLimit, "MAX_TOKENS"));
        assert_eq!(Stop::from_word("Content_Filter").reason(), StopReason::Refused);
        assert_eq!(Stop::FINISHED.reason(), StopReason::Finished);
        assert_eq!(Stop::from_word("a new word").or(stop), stop);
    }
}
