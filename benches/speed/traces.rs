//! Makes a file of OpenTelemetry traces, in which several users talk to one agent at once.

use std::fs::File;
use std::io::{BufWriter, Result, Write};
use std::path::Path;

use serde_json::{Value, json};

const USERS: u64 = 4;
const SPAN_NANOS: u64 = 500_000_000;
const INSTRUCTIONS: &str = "You answer questions about orders. Look an order up before you change it. ";
const TOOLS: &str = r#"[{"type":"function","name":"get_order"},{"type":"function","name":"update_order"}]"#;

#[derive(Default)]
struct Exporter {
    /// Also the clock: each span begins when the one before has ended.
    span_count: u64,
    /// The number of the current trace's root span.
    root: u64,
    spans: Vec<Value>,
}

impl Exporter {
    fn span(&mut self, attributes: &[(&str, &str)]) -> &mut Value {
        self.span_count += 1;
        let attribute = |&(key, value): &(&str, &str)| json!({"key": key, "value": {"stringValue": value}});
        self.spans.push_mut(json!({
            "traceId": format!("{:032x}", self.root),
            "spanId": format!("{:016x}", self.span_count),
            "parentSpanId": format!("{:016x}", self.root),
            "name": attributes[0].1,
            "startTimeUnixNano": (self.span_count * SPAN_NANOS).to_string(),
            "endTimeUnixNano": ((self.span_count + 1) * SPAN_NANOS).to_string(),
            "attributes": attributes.iter().map(attribute).collect::<Value>(),
        }))
    }

    fn chat(&mut self, history: &mut Vec<String>, part: Value) {
        let reply = json!({"role": "assistant", "parts": [part]}).to_string();
        self.span(&[
            ("gen_ai.operation.name", "chat"),
            ("gen_ai.system_instructions", &INSTRUCTIONS.repeat(10)),
            ("gen_ai.tool.definitions", TOOLS),
            ("gen_ai.input.messages", &format!("[{}]", history.join(","))),
            ("gen_ai.output.messages", &format!("[{reply}]")),
        ]);
        history.push(reply);
    }

    fn call(&mut self, history: &mut Vec<String>, tool: &str, result: &str) {
        let id = format!("call_{}", self.span_count);
        self.chat(history, json!({"type": "tool_call", "id": id, "name": tool, "arguments": {"order": self.root}}));
        let span = self.span(&[
            ("gen_ai.operation.name", "execute_tool"),
            ("gen_ai.tool.name", tool),
            ("gen_ai.tool.call.id", &id),
            ("gen_ai.tool.call.result", result),
        ]);
        if result.starts_with("Error") {
            span["status"] = json!({"code": 2, "message": result});
        }
        let part = json!({"type": "tool_call_response", "id": id, "response": result});
        history.push(json!({"role": "tool", "parts": [part]}).to_string());
    }

    /// One trace, as a line. A change fails, and works when it is tried again.
    fn turn(&mut self, conversation: u64, history: &mut Vec<String>) -> String {
        self.root = self.span_count + 1;
        let mut root = self.span(&[("gen_ai.conversation.id", &format!("user-{conversation}"))]).take();
        self.spans.clear();
        let order = self.root;
        let prompt = json!({"type": "text", "content": format!("Send order {order} to my new address.")});
        history.push(json!({"role": "user", "parts": [prompt]}).to_string());
        self.call(history, "get_order", &format!("Order {order}: 1 teapot, 2 cups, 1 tray. Not shipped.\n").repeat(12));
        self.call(history, "update_order", "Error: the order is locked");
        self.call(history, "update_order", "Updated.");
        self.chat(history, json!({"type": "text", "content": format!("I have updated order {order}.")}));
        root["parentSpanId"] = "".into();
        root["endTimeUnixNano"] = ((self.span_count + 1) * SPAN_NANOS).to_string().into();
        self.spans.push(root);
        json!({"resourceSpans": [{"scopeSpans": [{"spans": std::mem::take(&mut self.spans)}]}]}).to_string()
    }
}

/// Writes conversations of this many turns until the file has this size.
pub fn write(path: &Path, bytes: u64, turns: usize) -> Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    let mut exporter = Exporter::default();
    let mut written = 0;
    for first in (0..).step_by(USERS as usize) {
        let mut users: Vec<(u64, Vec<String>)> = (first..first + USERS).map(|user| (user, Vec::new())).collect();
        for _ in 0..turns {
            for (user, history) in &mut users {
                let line = exporter.turn(*user, history);
                writeln!(out, "{line}")?;
                written += line.len() as u64;
                if written >= bytes {
                    return out.flush();
                }
            }
        }
    }
    Ok(())
}
