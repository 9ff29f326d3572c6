//! What the user thinks that the model got: pictures, a hook's context, a server's tools, a reminder.

use super::*;
use crate::analysis::Analysis;
use crate::analysis::tools::inventory;
use crate::session::{ThreadId, trace};

fn attachment(attachment: Value) -> Value {
    json!({"type": "attachment", "attachment": attachment})
}

#[test]
fn a_picture_must_be_a_part_of_its_own() {
    let picture = format!("iVBORw0KGgo{}", "A".repeat(2000));
    let sent = |tail: &[Value]| {
        let talk = [&[say("user", "Go."), call("lookup")], tail].concat();
        lines([chat(&talk[..1], call("lookup")), chat(&talk, say("assistant", "A form."))])
    };
    for text in [
        &format!("data:image/png;base64,{picture}"),
        &format!("iVBORw0KGgo{}", format!("{}\n", "A".repeat(76)).repeat(30)),
        &format!("{{\"data\": \"\\/9j\\/4{}\"}}", "A".repeat(2000)),
        "(tool image omitted: model does not support images)",
        "Captured.\n[Image removed]",
        "<image content omitted because you do not support image input>",
        "[image]",
        "[object Object]",
    ] {
        println!("{text}");
        expect(&sent(&[result(text)]), ["media-lost@2"]);
    }
    let part = json!([{"type": "image_url", "image_url": {"url": picture}}]);
    expect(&sent(&[result(part.clone())]), []);
    expect(&sent(&[result("[image]"), say("user", part)]), []);
    expect(&sent(&[result(format!("<img src=\"{picture}\">{}", "<p>Words.</p>".repeat(400)))]), []);
    expect(&sent(&[result("Image removed")]), []);
    expect(&pi().bash("base64 a.png", &picture, 0).reply("There.").read(), []);
}

#[test]
fn copilot_and_opencode_list_a_results_picture() {
    let calls = json!({"toolRequests": [{"toolCallId": "c", "name": "shot"}]});
    let binary = json!({"content": "Captured", "binaryResultsForLlm": [{"mimeType": "image/png", "byteLength": 70}]});
    let session = copilot(&[
        ("assistant.message", calls),
        ("tool.execution_complete", json!({"toolCallId": "c", "result": binary})),
    ]);
    assert_eq!(trace(&session, "Captured\n[image, 70 B]", None).hits.len(), 1);
    let state = json!({"status": "completed", "output": "Read", "attachments": [{"mime": "image/png"}]});
    let session =
        opencode(&[(json!({"role": "assistant"}), vec![json!({"type": "tool", "tool": "read", "state": state})])]);
    assert_eq!(trace(&session, "Read\n[image]", None).hits.len(), 1);
}

#[test]
fn a_picture_is_listed_in_a_copilot_prompt_and_in_a_gemini_result() {
    let attachments = json!([
        {"type": "blob", "mimeType": "image/png", "byteLength": 70},
        {"type": "file", "mimeType": "text/plain", "taggedFilesEntry": "* a.md (2 lines)"},
    ]);
    let session = copilot(&[("user.message", json!({"content": "See", "attachments": attachments}))]);
    assert_eq!(trace(&session, "See\n[image, 70 B]", None).hits.len(), 1);
    assert!(trace(&session, "[document", None).hits.is_empty());
    let parts = json!([{"inlineData": {"mimeType": "image/png", "data": ""}}]);
    let response = json!({"id": "c", "name": "read_file", "response": {"output": "Read"}, "parts": parts});
    let call = json!({"id": "c", "name": "read_file", "status": "success", "result": [{"functionResponse": response}]});
    let session = gemini(&[json!({"type": "gemini", "content": "", "toolCalls": [call]})]);
    assert_eq!(trace(&session, "Read\n[image]", None).hits.len(), 1);
}

#[test]
fn a_hooks_preview_is_a_warning_unless_the_model_reads_the_file() {
    let preview = "<persisted-output>\nFull output saved to: /s/tool-results/hook-1.txt\n\nRule 1\n</persisted-output>";
    let hook =
        json!({"type": "hook_success", "hookEvent": "SessionStart", "content": preview, "stdout": "Rule 1 Rule 2"});
    let with = |answer: Value| claude(&[attachment(hook.clone()), claude_user("Go."), answer]);
    let session = with(claude_reply("Fine."));
    expect(&session, ["hidden-but-sent@1", "truncated@1"]);
    assert_eq!(trace(&session, "Rule 2", None).sent, Some(false));
    let read =
        json!({"type": "tool_use", "id": "c", "name": "Read", "input": {"file_path": "/s/tool-results/hook-1.txt"}});
    expect(&with(claude_model(read, "tool_use")), ["hidden-but-sent@1", "truncated@1?"]);
}

#[test]
fn a_reminder_with_no_wording_is_not_passed_off_as_its_data() {
    let reminder = attachment(json!({"type": "task_reminder", "content": [{"subject": "Tidy up"}]}));
    let session = claude(&[claude_user("Go."), reminder, claude_reply("Fine.")]);
    let found = trace(&session, "Tidy up", None);
    assert_eq!(found.sent, None);
    assert!(session.model_text(found.hits[0].item).unwrap().contains("wording is not in the log"));
}

#[test]
fn a_server_that_failed_is_named_once_unless_it_comes_up() {
    let delta =
        json!({"type": "deferred_tools_delta", "failedMcpServers": [{"name": "crm"}], "needsAuthMcpServers": ["mail"]});
    let session = claude(&[claude_user("Go."), attachment(delta), claude_reply("Fine.")]);
    expect(&session, ["server-failed@2", "server-failed@2?"]);
    let servers = inventory(&session, &Analysis::of(&session), ThreadId::MAIN).servers;
    assert_eq!(servers[0].outage.as_ref().map(|outage| outage.server.as_str()), Some("crm"));

    let changed = |status: &str| ("session.mcp_server_status_changed", json!({"serverName": "crm", "status": status}));
    let loaded = ("session.mcp_servers_loaded", json!({"servers": [{"name": "crm", "status": "failed"}]}));
    expect(&copilot(&[changed("failed"), loaded]), ["server-failed@4"]);
    expect(&copilot(&[changed("failed"), changed("connected")]), []);
    expect(&copilot(&[changed("pending"), changed("disabled")]), []);

    let failed = json!({"type": "mcp_startup_complete", "failed": [{"server": "crm", "error": "No such file"}]});
    expect(&codex(&[codex_event(failed)]), ["server-failed@4"]);
    let warning = json!({"type": "warning", "message": "MCP client for `crm` failed to start: no such file"});
    expect(&codex(&[codex_event(warning)]), ["server-failed@4"]);
    let error = json!({"type": "error", "content": "Error during discovery for MCP server 'crm': closed"});
    expect(&gemini(&[error]), ["server-failed@3"]);
    expect(&codex(&[codex_reply("MCP server crm failed to start, you say.")]), []);
}
