//! Makes the logs that the benchmark reads.

use std::fs::File;
use std::io::{BufWriter, Result, Write};
use std::path::Path;

use serde_json::{Value, json};

/// The text of every log's last reply.
pub const LAST_REPLY: &str = "TheVeryEnd";

#[derive(Clone, Copy)]
pub enum Harness {
    Pi,
    ClaudeCode,
}

/// Appends the same conversation in either harness's format.
pub struct Writer {
    out: BufWriter<File>,
    harness: Harness,
    records: u64,
    /// The record that the next one hangs on.
    pub leaf: Option<u64>,
    /// Whether this is a sub-agent's log.
    is_agent: bool,
    pub bytes: u64,
    pub requests: u64,
}

impl Writer {
    pub fn create(path: &Path, harness: Harness) -> Result<Self> {
        let mut writer = Self {
            out: BufWriter::new(File::create(path)?),
            harness,
            records: 0,
            leaf: None,
            is_agent: false,
            bytes: 0,
            requests: 0,
        };
        if let Harness::Pi = harness {
            writeln!(writer.out, "{}", json!({"type": "session", "version": 3, "id": "bench", "cwd": "/code/shop"}))?;
        }
        Ok(writer)
    }

    fn record(&mut self, mut record: Value) -> Result<()> {
        let id = |number: u64| format!("{number:08x}-0000-4000-8000-000000000000");
        let own = id(self.records);
        let parent = self.leaf.replace(self.records).map(id);
        let envelope = match self.harness {
            Harness::Pi => json!({"id": own[..8], "parentId": parent.map(|id| id[..8].to_owned())}),
            Harness::ClaudeCode => {
                json!({"uuid": own, "parentUuid": parent, "sessionId": "bench", "cwd": "/code/shop", "version": "2.1.200", "isSidechain": self.is_agent})
            }
        };
        record["timestamp"] = json!("2026-03-09T09:12:04.000Z");
        for (key, value) in envelope.as_object().into_iter().flatten() {
            if record.get(key).is_none() {
                record[key] = value.clone();
            }
        }
        let line = format!("{record}\n");
        self.records += 1;
        self.bytes += line.len() as u64;
        self.out.write_all(line.as_bytes())
    }

    fn message(&mut self, role: &str, message: Value) -> Result<()> {
        let kind = if let Harness::Pi = self.harness { "message" } else { role };
        self.record(json!({"type": kind, "message": message}))
    }

    pub fn prompt(&mut self, text: &str) -> Result<()> {
        self.message("user", json!({"role": "user", "content": text}))
    }

    fn assistant(&mut self, content: Vec<Value>) -> Result<()> {
        self.requests += 1;
        let id = format!("msg_{}", self.requests);
        let usage = json!({"input": 9000, "input_tokens": 9000, "output": 200, "cacheRead": 40000, "cost": {"input": 0.01, "output": 0.02}});
        let message = json!({"role": "assistant", "content": content, "id": id, "responseId": id, "api": "anthropic-messages", "model": "m", "usage": usage});
        self.message("assistant", message)
    }

    pub fn turn(&mut self) -> Result<()> {
        self.prompt("Go on.")?;
        self.reply("Done, the tests pass.")
    }

    pub fn reply(&mut self, text: &str) -> Result<()> {
        self.assistant(vec![json!({"type": "text", "text": text})])
    }

    /// One request that makes these calls side by side, and their results. A call is a tool, its subject and its output.
    pub fn calls(&mut self, calls: &[(&str, &str, &str)]) -> Result<()> {
        let harness = self.harness;
        let request = self.requests;
        let id = |index: usize| format!("toolu_{request}_{index}");
        let block = |(index, &(tool, subject, _)): (usize, &(&str, &str, &str))| match harness {
            Harness::Pi => {
                let key = if tool == "Bash" { "command" } else { "path" };
                json!({"type": "toolCall", "id": id(index), "name": tool.to_lowercase(), "arguments": {key: subject}})
            }
            Harness::ClaudeCode => {
                let key = if tool == "Bash" { "command" } else { "file_path" };
                json!({"type": "tool_use", "id": id(index), "name": tool, "input": {key: subject}})
            }
        };
        self.assistant(calls.iter().enumerate().map(block).collect())?;
        for (index, (_, _, output)) in calls.iter().enumerate() {
            let failed = output.contains("failed");
            self.message("user", match harness {
                Harness::Pi => json!({"role": "toolResult", "toolCallId": id(index), "content": [{"type": "text", "text": output}], "isError": failed}),
                Harness::ClaudeCode => json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id(index), "content": output, "is_error": failed}]}),
            })?;
        }
        Ok(())
    }

    fn compact(&mut self) -> Result<()> {
        let summary = "The cart's totals were reworked, and its tests pass.";
        if let Harness::Pi = self.harness {
            return self.record(json!({"type": "compaction", "summary": summary, "firstKeptEntryId": format!("{:08x}", self.records - 1)}));
        }
        self.record(json!({"type": "system", "subtype": "compact_boundary", "parentUuid": null}))?;
        self.record(json!({"type": "user", "isCompactSummary": true, "message": {"role": "user", "content": summary}}))
    }

    /// Ordinary turns, of about 2 kB a record as in real logs, until the log has this size.
    pub fn work(&mut self, bytes: u64) -> Result<()> {
        let source = "export function total(cart: Cart): number {\n\treturn cart.lines.reduce((sum, line) => sum + line[\"cents\"], 0);\n}\n".repeat(80);
        let listing = "src/cart/total.ts:12:  const rounded = Math.round(cents / 100);\n".repeat(30);
        for turn in 1.. {
            self.prompt("The cart total is off by a cent when a discount applies. Find out why, and fix it.")?;
            self.calls(&[("Bash", "cd /code/shop && grep -rn round src | head -40", &listing)])?;
            self.calls(&[("Read", "src/cart/total.ts", &source), ("Read", "src/cart/discount.ts", &source)])?;
            self.calls(&[("Bash", "npm test", "FAIL src/cart/total.test.ts\nTests: 1 failed, 41 passed, 42 total")])?;
            self.calls(&[("Edit", "src/cart/total.ts", "Edited src/cart/total.ts.")])?;
            self.calls(&[("Bash", "npm test", "PASS src/cart/total.test.ts\nTests: 42 passed, 42 total")])?;
            self.reply(
                "The discount was rounded before it was subtracted. I fixed that in `total.ts`, and all 42 tests pass.",
            )?;
            if self.bytes >= bytes {
                break;
            }
            if turn % 40 == 0 {
                self.compact()?;
            }
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.out.flush()
    }

    pub fn finish(&mut self) -> Result<()> {
        self.reply(LAST_REPLY)?;
        self.flush()
    }
}

/// A Claude Code log that starts this many sub-agents, and the log of each beside it.
pub fn with_agents(log: &Path, count: usize) -> Result<()> {
    let folder = log.with_extension("").join("subagents");
    std::fs::create_dir_all(&folder)?;
    let mut parent = Writer::create(log, Harness::ClaudeCode)?;
    parent.prompt("Share out the work.")?;
    for number in 0..count {
        let id = format!("a{number}");
        let task = format!("Task {number}.");
        parent.assistant(vec![json!({"type": "tool_use", "id": id, "name": "Agent", "input": {"prompt": task}})])?;
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": "Done."});
        parent.message("user", json!({"role": "user", "content": [result]}))?;
        let mut agent = Writer::create(&folder.join(format!("agent-{id}.jsonl")), Harness::ClaudeCode)?;
        agent.is_agent = true;
        agent.prompt(&task)?;
        agent.finish()?;
    }
    parent.finish()
}

/// A pi log of plain turns, and the requests that it made. Each request repeats all before it, as on the wire.
/// With `has_hook`, the first message of each has other text at its end.
pub fn with_wire(log: &Path, wire: &Path, requests: u64, has_hook: bool) -> Result<()> {
    let mut writer = Writer::create(log, Harness::Pi)?;
    let mut wire = BufWriter::new(File::create(wire)?);
    let mut history = String::new();
    for number in 1..=requests {
        let prompt = format!("Question {number}?");
        let reply = format!("Answer {number}.");
        writer.prompt(&prompt)?;
        writer.reply(&reply)?;
        history += &json!({"role": "user", "content": prompt}).to_string();
        let added = if has_hook { format!(" The time is {number}.") } else { String::new() };
        let sent = history.replacen("Question 1?", &format!("Question 1?{added}"), 1);
        let response =
            json!({"id": format!("msg_{number}"), "type": "message", "content": [{"type": "text", "text": reply}]});
        writeln!(
            wire,
            r#"{{"path":"/v1/messages","status":200,"request":{{"model":"m","messages":[{sent}]}},"response":{response}}}"#
        )?;
        history += &format!(",{},", json!({"role": "assistant", "content": reply}));
    }
    writer.flush()?;
    wire.flush()
}
