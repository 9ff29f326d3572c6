//! Ways in which being recorded changes a harness's requests. A capture names them, and every view of it repeats them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Note {
    ClaudeCodeGateway,
    CodexGateway,
    CodexHttp,
    CodexAzure,
    AwsSignature,
    /// One that a later version wrote.
    #[serde(other)]
    Other,
}

impl Note {
    pub fn text(self) -> &'static str {
        match self {
            Self::ClaudeCodeGateway => {
                "While recorded, Claude Code takes its endpoint for a gateway: system blocks, cache scope and beta \
                 options can differ from an unrecorded run, and features that need Anthropic's own address are off."
            }
            Self::CodexGateway => {
                "While recorded, Codex takes its endpoint for a gateway, and leaves out items that it sends only to \
                 OpenAI's own address, such as `configuration_update`."
            }
            Self::CodexHttp => {
                "While recorded, Codex uses HTTP in place of WebSockets, so each request repeats the whole conversation."
            }
            Self::CodexAzure => {
                "While recorded, Codex cannot tell that its endpoint is Azure's, so it leaves out its options for Azure."
            }
            Self::AwsSignature => {
                "While recorded, requests are signed for the recorder's address, so a gateway that checks AWS \
                 signatures rejects them."
            }
            Self::Other => "Recording changed these requests in a way that only a newer sightline can name.",
        }
    }
}
