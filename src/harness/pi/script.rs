//! Writes small pi logs for tests. Entry N has the id `eN` and stands on line N + 1.

use serde_json::{Value, json};

use crate::harness::testing;
use crate::session::Session;

pub struct Script {
    lines: Vec<Value>,
    leaf: Value,
    api: &'static str,
    tokens: u32,
    calls: usize,
}

impl Script {
    pub fn new() -> Self {
        let header = json!({"type": "session", "version": 3, "id": "test", "cwd": "/code"});
        Self { lines: vec![header], leaf: Value::Null, api: "anthropic-messages", tokens: 0, calls: 0 }
    }

    pub fn entry(mut self, mut entry: Value) -> Self {
        let id = json!(format!("e{}", self.lines.len()));
        entry["parentId"] = std::mem::replace(&mut self.leaf, id.clone());
        entry["id"] = id;
        self.lines.push(entry);
        self
    }

    /// The next entry hangs on this one.
    pub fn from(self, id: &str) -> Self {
        Self { leaf: json!(id), ..self }
    }

    pub fn api(self, api: &'static str) -> Self {
        Self { api, ..self }
    }

    pub fn tokens(self, tokens: u32) -> Self {
        Self { tokens, ..self }
    }

    pub fn message(self, message: Value) -> Self {
        self.entry(json!({"type": "message", "message": message}))
    }

    pub fn system(self, sections: Value, tools: &[&str]) -> Self {
        let tools: Vec<Value> = tools.iter().map(|name| json!({"name": name})).collect();
        self.message(json!({"role": "system", "sections": sections, "toolsAdded": tools}))
    }

    pub fn user(self, text: &str) -> Self {
        self.message(json!({"role": "user", "content": text}))
    }

    pub fn assistant(self, content: Value, stop: &str) -> Self {
        let api = self.api;
        let usage = json!({"input": self.tokens});
        self.message(json!({"role": "assistant", "content": content, "stopReason": stop, "api": api, "model": "m", "usage": usage}))
    }

    pub fn reply(self, text: &str) -> Self {
        self.assistant(json!([{"type": "text", "text": text}]), "stop")
    }

    pub fn call(mut self, name: &str, arguments: Value) -> Self {
        self.calls += 1;
        let call =
            json!([{"type": "toolCall", "id": format!("c{}", self.calls), "name": name, "arguments": arguments}]);
        self.assistant(call, "toolUse")
    }

    /// The result of the last call, with these fields added.
    pub fn result(self, text: &str, mut fields: Value) -> Self {
        fields["role"] = json!("toolResult");
        fields["toolCallId"] = json!(format!("c{}", self.calls));
        fields["content"] = json!([{"type": "text", "text": text}]);
        self.message(fields)
    }

    pub fn bash(self, command: &str, output: &str, code: i32) -> Self {
        let text = if code == 0 { output.to_owned() } else { format!("{output}\n\nCommand exited with code {code}") };
        self.call("bash", json!({"command": command})).result(&text, json!({"isError": code != 0}))
    }

    pub fn compact(self, summary: &str, first_kept: &str) -> Self {
        self.entry(json!({"type": "compaction", "summary": summary, "firstKeptEntryId": first_kept}))
    }

    pub fn text(&self) -> String {
        self.lines.iter().map(|line| format!("{line}\n")).collect()
    }

    pub fn read(&self) -> Session {
        testing::read(&self.text())
    }
}
