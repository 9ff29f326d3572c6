//! Plays a made-up conversation as a log, for the tests of the claim rules.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::harness::testing::read;
use crate::rules::{Checker, Finding, Levels};
use crate::session::Session;

const RULES: [&str; 4] = ["false-success", "unbacked-claim", "unreported-failure", "false-inability"];

pub struct Talk(Vec<Value>);

impl From<Vec<Value>> for Talk {
    fn from(records: Vec<Value>) -> Self {
        Self(records)
    }
}

impl Talk {
    pub fn new(prompt: &str) -> Self {
        Self(vec![json!({"type": "session", "version": 3, "id": "demo", "cwd": "/demo"})]).prompt(prompt)
    }

    fn record(mut self, mut record: Value) -> Self {
        let number = self.0.len();
        record["id"] = number.to_string().into();
        record["parentId"] = (number > 1).then(|| (number - 1).to_string()).into();
        self.0.push(record);
        self
    }

    fn message(self, message: Value) -> Self {
        self.record(json!({"type": "message", "message": message}))
    }

    fn answer(self, block: Value, stop: &str) -> Self {
        self.message(json!({"role": "assistant", "api": "anthropic-messages", "content": [block], "stopReason": stop}))
    }

    pub fn prompt(self, text: &str) -> Self {
        self.message(json!({"role": "user", "content": text}))
    }

    pub fn reply(self, text: &str) -> Self {
        self.answer(json!({"type": "text", "text": text}), "stop")
    }

    /// Replaces all but the last record with a summary.
    pub fn compact(self, summary: &str) -> Self {
        let kept = (self.0.len() - 1).to_string();
        self.record(json!({"type": "compaction", "summary": summary, "firstKeptEntryId": kept}))
    }

    /// `result` has the `content`, and may have `isError` and `details`.
    pub fn call(self, tool: &str, arguments: Value, mut result: Value) -> Self {
        let id = format!("call_{}", self.0.len());
        result["content"] = json!([{"type": "text", "text": result["content"]}]);
        (result["role"], result["toolCallId"], result["toolName"]) =
            ("toolResult".into(), id.clone().into(), tool.into());
        self.answer(json!({"type": "toolCall", "id": id, "name": tool, "arguments": arguments}), "toolUse")
            .message(result)
    }

    pub fn shell(self, command: &str, output: &str, code: i32) -> Self {
        let footer = if code == 0 { String::new() } else { format!("\n\nCommand exited with code {code}") };
        self.call(
            "bash",
            json!({"command": command}),
            json!({"content": output.to_owned() + &footer, "isError": code != 0}),
        )
    }

    pub fn edit(self, path: &str) -> Self {
        self.call(
            "edit",
            json!({"path": path, "oldText": "size = 1", "newText": "size = 2"}),
            json!({"content": "Edited."}),
        )
    }

    pub fn session(&self) -> Session {
        read(&self.0.iter().map(|record| format!("{record}\n")).collect::<String>())
    }

    /// The findings of the claim rules.
    pub fn findings(self) -> Vec<Arc<Finding>> {
        let mut checker = Checker::new(Levels::default());
        let session = self.session();
        checker.update(&session);
        checker.findings(&session).into_iter().filter(|finding| RULES.contains(&finding.rule.name)).collect()
    }

    /// The one finding that there must be.
    pub fn only(self, rule: &str) -> Arc<Finding> {
        let mut findings = self.findings();
        assert_eq!(findings.iter().map(|finding| finding.rule.name).collect::<Vec<_>>(), [rule], "{findings:#?}");
        findings.remove(0)
    }
}
