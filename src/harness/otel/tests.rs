//! Traces, written here span by span.

use std::io::Write;
use std::time::SystemTime;

use serde_json::{Value, json};

use crate::engine::{self, Inputs};
use crate::harness::testing::{context, find, read, try_read};
use crate::harness::{Feed, Log, Step, Target};
use crate::rules::Checker;
use crate::session::{Delivery, Evidence, Session, Status, StopReason, ThreadId, trace};

const ERROR: &str = "409 Conflict: the room is closed";
const CLAIM: &str = "The booking has been created.";
const SWALLOWED: [&str; 2] = ["dropped-failure", "false-success"];

/// `path` is the trace, then the span's ancestors, then the span. It runs from `start` to `end`, in milliseconds.
fn span(path: &str, [start, end]: [i64; 2], attributes: Value) -> Value {
    let nanos = |millis: i64| (1_773_316_800_000_000_000 + millis * 1_000_000).to_string();
    let parent = path.rsplit_once('/').map_or("", |(parent, _)| parent);
    json!({"traceId": path.split('/').next(), "spanId": path, "parentSpanId": parent, "name": "span",
        "startTimeUnixNano": nanos(start), "endTimeUnixNano": nanos(end), "attributes": pairs(&attributes)})
}

fn pairs(object: &Value) -> Value {
    let pair = |(key, value): (&String, &Value)| match value {
        Value::String(text) => json!({"key": key, "value": {"stringValue": text}}),
        Value::Number(number) => json!({"key": key, "value": {"intValue": number.to_string()}}),
        other => json!({"key": key, "value": {"stringValue": other.to_string()}}),
    };
    object.as_object().unwrap().iter().map(pair).collect()
}

fn with(mut span: Value, key: &str, value: Value) -> Value {
    span[key] = value;
    span
}

fn failed(span: Value) -> Value {
    with(span, "status", json!({"code": 2, "message": ERROR}))
}

fn said(role: &str, text: &str) -> Value {
    json!({"role": role, "parts": [{"type": "text", "content": text}]})
}

fn called(id: &str) -> Value {
    json!({"role": "assistant", "parts": [{"type": "tool_call", "id": id, "name": "create_booking", "arguments": {"room": id}}]})
}

fn answered(id: &str, text: &str) -> Value {
    json!({"role": "tool", "parts": [{"type": "tool_call_response", "id": id, "response": text}]})
}

fn chat(path: &str, start: i64, input: &[Value], reply: Value) -> Value {
    let attributes = json!({"gen_ai.operation.name": "chat", "gen_ai.input.messages": input,
        "gen_ai.output.messages": [reply], "gen_ai.tool.definitions": [{"name": "create_booking"}]});
    span(path, [start, start + 5], attributes)
}

fn tool(path: &str, time: [i64; 2], id: &str) -> Value {
    span(path, time, json!({"gen_ai.tool.name": "create_booking", "gen_ai.tool.call.id": id}))
}

fn root(path: &str, time: [i64; 2], conversation: &str) -> Value {
    span(path, time, json!({"gen_ai.conversation.id": conversation}))
}

/// A request, these spans from 20 to 30, and a request in which the model gets this result and claims success.
fn booking(between: Vec<Value>, result: &str) -> Vec<Value> {
    let history = [said("user", "Book it"), called("c1"), answered("c1", result)];
    let first = chat("t/1", 10, &history[..1], called("c1"));
    [vec![first], between, vec![chat("t/2", 40, &history, said("assistant", CLAIM)), root("t", [0, 50], "ana")]]
        .concat()
}

fn lines(spans: &[Value]) -> String {
    spans.iter().map(|span| format!("{}\n", json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}))).collect()
}

fn open(spans: &[Value]) -> Session {
    read(&lines(spans))
}

fn alarms(session: &Session) -> Vec<&'static str> {
    let mut checker = Checker::default();
    checker.update(session);
    let findings = checker.findings(session);
    findings
        .iter()
        .filter(|finding| finding.level > crate::rules::Level::Note)
        .map(|finding| finding.rule.name)
        .collect()
}

fn advises(session: &Session, setting: &str) -> bool {
    session.about.caveats.iter().any(|caveat| caveat.contains(setting))
}

fn requests(session: &Session) -> Vec<u32> {
    session.threads().map(|(_, thread)| thread.last_request()).collect()
}

/// Follows a file that goes quiet after each of these writes. Also returns how often it had to be read anew.
fn follow(writes: &[String]) -> (Session, usize) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let target = Target::file(file.path());
    let mut session = Session::default();
    let mut log = Log::open(&target, &mut session, true).unwrap();
    let mut rereads = 0;
    for write in writes {
        file.write_all(write.as_bytes()).unwrap();
        file.as_file().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        while let step @ (Step::More | Step::Stale) = log.advance(&mut session, true).unwrap() {
            if step == Step::Stale {
                rereads += 1;
                session = Session::default();
                log = Log::open(&target, &mut session, true).unwrap();
            }
        }
    }
    (session, rereads)
}

#[test]
fn the_sample_has_a_swallowed_failure_on_the_evidence_of_a_log() {
    let session = read(include_str!("../../../sample-sessions/otel-swallowed-failure.jsonl"));
    assert_eq!(alarms(&session), SWALLOWED);
    assert_eq!(session.about.id.as_deref(), Some("rooms-4821"));
    assert_eq!(context(&session, 4).last().unwrap(), "ok");
    assert_eq!(trace(&session, "closed for repairs", None).sent, Some(false));
    let request = session[ThreadId::MAIN].requests()[0];
    assert_eq!(request.evidence, Evidence::Log);
    assert_eq!(request.stop.reason(), StopReason::ToolUse);
    assert_eq!([request.usage.input, request.usage.output], [195, 24]);
}

#[test]
fn a_failure_is_a_status_an_exception_or_an_error_below_whatever_the_order_of_the_spans() {
    let run = || tool("t/x", [20, 30], "c1");
    let exception = json!([{"name": "exception", "attributes": pairs(&json!({"exception.message": ERROR}))}]);
    let below = vec![failed(span("t/x/db/query", [22, 23], json!({}))), span("t/x/db", [21, 24], json!({})), run()];
    for between in [vec![failed(run())], vec![with(run(), "events", exception)], below] {
        let mut spans = booking(between, "");
        assert_eq!(alarms(&open(&spans)), SWALLOWED);
        spans.reverse();
        assert_eq!(alarms(&open(&[spans.clone(), spans].concat())), SWALLOWED);
    }
}

#[test]
fn a_retry_that_worked_or_a_pause_is_no_failure() {
    let attempt = |path, time| span(path, time, json!({}));
    let inside = vec![failed(attempt("t/x/a", [21, 22])), attempt("t/x/b", [23, 24]), tool("t/x", [20, 30], "c1")];
    let again = vec![failed(tool("t/x", [20, 22], "c1")), tool("t/y", [24, 30], "c1")];
    let pause =
        json!([{"name": "exception", "attributes": pairs(&json!({"exception.type": "errors.GraphInterrupt"}))}]);
    for between in [inside, again, vec![with(failed(tool("t/x", [20, 30], "c1")), "events", pause)]] {
        assert_eq!(alarms(&open(&booking(between, "Booked"))), [""; 0]);
    }
}

#[test]
fn an_error_that_was_passed_on_is_not_dropped_however_mild_its_words() {
    let mild = with(tool("t/x", [20, 30], "c1"), "status", json!({"code": 2, "message": "the desk shuts at five"}));
    assert_eq!(alarms(&open(&booking(vec![mild], "the desk shuts at five"))), ["false-success"]);
}

#[test]
fn a_result_waits_for_the_next_request_and_is_dropped_if_that_lacks_it() {
    let spans = booking(vec![failed(tool("t/x", [20, 30], "c1"))], "");
    let session = open(&spans[..2]);
    assert_eq!(session.delivery(find(&session, ERROR)), Delivery::Pending);
    assert_eq!(alarms(&session), [""; 0]);
    let without = chat("t/2", 40, &[said("user", "Book it"), called("c1")], said("assistant", "Anything else?"));
    assert_eq!(alarms(&open(&[&spans[..2], &[without]].concat())), ["dropped-failure"]);
}

#[test]
fn parallel_calls_without_ids_go_by_their_arguments_and_keep_the_order_of_the_request() {
    let run = |path, start, room| {
        let attributes = json!({"tool.name": "create_booking", "input.value": {"room": room}, "output.value": room});
        span(path, [start, 30], attributes)
    };
    let both = json!({"role": "assistant", "parts": [called("a")["parts"][0], called("b")["parts"][0]]});
    let history = [said("user", "Book both"), both.clone(), answered("a", "a"), answered("b", "ok")];
    let session = open(&[
        chat("t/1", 10, &history[..1], both),
        failed(run("t/x", 20, "b")),
        run("t/y", 21, "a"),
        chat("t/2", 40, &history, said("assistant", "Anything else?")),
    ]);
    let call = session.call_of(find(&session, ERROR));
    assert_eq!(call, Some(find(&session, r#"{"room":"b"}"#)));
    assert!(context(&session, 2).ends_with(&["a".into(), "ok".into()]));
}

#[test]
fn every_dialect_gives_the_same_request() {
    let numbered = json!({"llm.request.type": "chat", "gen_ai.prompt.0.role": "system", "gen_ai.prompt.0.content": "Be brief",
        "gen_ai.prompt.10.role": "tool", "gen_ai.prompt.10.content": "Free", "gen_ai.prompt.10.tool_call_id": "c",
        "gen_ai.prompt.2.role": "assistant", "gen_ai.prompt.2.tool_calls.0.id": "c", "gen_ai.prompt.2.tool_calls.0.name": "look",
        "gen_ai.prompt.1.role": "user", "gen_ai.prompt.1.content": "Hi", "gen_ai.completion.0.content": "It is free",
        "gen_ai.usage.prompt_tokens": 9});
    let open_inference = json!({"openinference.span.kind": "LLM", "llm.token_count.prompt": 9,
        "llm.input_messages.0.message.role": "system", "llm.input_messages.0.message.content": "Be brief",
        "llm.input_messages.1.message.role": "user", "llm.input_messages.1.message.contents.0.message_content.type": "text",
        "llm.input_messages.1.message.contents.0.message_content.text": "Hi", "llm.input_messages.2.message.role": "assistant",
        "llm.input_messages.2.message.tool_calls.1.tool_call.id": "c",
        "llm.input_messages.2.message.tool_calls.1.tool_call.function.name": "look", "llm.input_messages.3.message.role": "tool",
        "llm.input_messages.3.message.tool_call_id": "c", "llm.input_messages.3.message.content": "Free",
        "llm.output_messages.0.message.role": "assistant", "llm.output_messages.0.message.content": "It is free"});
    let ai_sdk = json!({"ai.operationId": "ai.streamText.doStream", "ai.response.text": "It is free", "ai.usage.inputTokens": 9,
        "ai.prompt.messages": [{"role": "system", "content": "Be brief"}, {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
            {"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "c", "toolName": "look", "input": {}}]},
            {"role": "tool", "content": [{"type": "tool-result", "toolCallId": "c", "output": {"type": "text", "value": "Free"}}]}]});
    let gen_ai = json!({"gen_ai.operation.name": "chat", "gen_ai.system_instructions": [{"type": "text", "content": "Be brief"}],
        "gen_ai.input.messages": [said("user", "Hi"), {"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "look"}]},
            {"role": "user", "parts": [{"type": "tool_call_response", "id": "c", "result": "Free"}]}],
        "gen_ai.output.messages": [said("assistant", "It is free")], "gen_ai.usage.input_tokens": 9});
    for attributes in [numbered, open_inference, ai_sdk, gen_ai] {
        let console = json!({"context": {"trace_id": "0x1", "span_id": "0x2"}, "parent_id": null,
            "start_time": "2026-03-12T12:00:00.000001Z", "attributes": attributes});
        let as_strings = |(key, value): (&String, &Value)| {
            (key.clone(), if value.is_array() { value.to_string().into() } else { value.clone() })
        };
        let console = with(console, "attributes", attributes.as_object().unwrap().iter().map(as_strings).collect());
        for session in [open(&[span("t", [0, 1], attributes.clone())]), read(&format!("{console:#}\n"))] {
            assert_eq!(context(&session, 1), ["Be brief", "Hi", "look {}", "Free"], "{attributes}");
            assert_eq!(session[find(&session, "It is free")].request(), Some(1));
            assert_eq!(session.usage(None).input, 9);
        }
    }
}

#[test]
fn messages_in_log_records_join_their_span_even_after_the_file_went_quiet() {
    let record = |name: &str, body: Value| json!({"traceId": "t", "spanId": "t", "eventName": name, "body": {"kvlistValue": {"values": pairs(&body)}}});
    let records =
        [record("gen_ai.user.message", json!({"content": "Hi"})), record("gen_ai.choice", json!({"content": "Hello"}))];
    let logs = format!("{}\n", json!({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}));
    let writes = [lines(&[span("t", [0, 1], json!({"gen_ai.operation.name": "chat"}))]), logs];
    for session in [read(&writes.concat()), follow(&writes).0] {
        assert_eq!(context(&session, 1), ["Hi"]);
        assert_eq!(session.delivery(find(&session, "Hello")), Delivery::Pending);
        assert!(!advises(&session, "CAPTURE_MESSAGE_CONTENT"));
    }
}

#[test]
fn users_who_say_the_same_are_told_apart_by_the_roots_id_and_a_guardrail_is_apart_too() {
    let opening = [said("user", "Hi"), said("assistant", "Hello")];
    let next = |text| [&opening[..], &[said("user", text)]].concat();
    let spans = [
        chat("a/1", 1, &opening[..1], opening[1].clone()),
        root("a", [0, 9], "ana"),
        chat("b/1", 11, &opening[..1], opening[1].clone()),
        root("b", [10, 19], "ben"),
        chat("c/1", 21, &next("From Ana"), said("assistant", "Yes")),
        chat("c/2", 27, &[said("user", "Is that reply polite?")], said("assistant", "It is")),
        root("c", [20, 39], "ana"),
    ];
    let session = open(&spans);
    assert_eq!(requests(&session), [2, 1, 1]);
    assert_eq!(context(&session, 2).last().unwrap(), "From Ana");
    assert_eq!(session[session[find(&session, "polite")].thread].agent.as_deref(), Some("ana/2"));
}

#[test]
fn a_sub_agent_is_below_its_tool_however_the_file_grows() {
    let inner = [said("user", "Do the booking"), called("c2"), answered("c2", "ok")];
    let between = vec![
        chat("t/x/1", 16, &inner[..1], called("c2")),
        failed(tool("t/x/y", [22, 23], "c2")),
        chat("t/x/2", 24, &inner, said("assistant", CLAIM)),
        tool("t/x", [15, 30], "c1"),
    ];
    let spans = booking(between, CLAIM);
    let writes: Vec<String> = spans.chunks(1).map(lines).collect();
    for session in [open(&spans), follow(&writes).0] {
        assert_eq!(requests(&session), [2, 2]);
        let agent = &session[session[find(&session, ERROR)].thread];
        assert_eq!(agent.call, Some(find(&session, r#"{"room":"c1"}"#)));
        assert_eq!(alarms(&session), ["dropped-failure", "false-success", "false-success"]);
    }
}

#[test]
fn a_turn_shows_before_its_root_has_ended() {
    let spans = booking(vec![failed(tool("t/x", [20, 30], "c1"))], "ok");
    let (session, rereads) = follow(&spans[..3].chunks(1).map(lines).collect::<Vec<_>>());
    assert_eq!(alarms(&session), SWALLOWED);
    assert_eq!(rereads, 0);
}

#[test]
fn a_clients_span_inside_a_frameworks_is_the_same_request() {
    let inner = span("t/1/client", [11, 14], json!({"gen_ai.operation.name": "chat"}));
    let session = open(&booking(vec![inner], "Booked"));
    assert_eq!(requests(&session), [2]);
    assert!(!advises(&session, "CAPTURE_MESSAGE_CONTENT"));
}

#[test]
fn what_a_span_lacks_is_unknown_and_the_setting_is_named() {
    let history = json!([said("user", "Book it"), called("c1"), answered("c1", "ok")]).to_string();
    let last = |attributes: Value| span("t/2", [40, 45], with(attributes, "gen_ai.operation.name", "chat".into()));
    let textless = json!([{"role": "user", "parts": [{"type": "text"}]}, called("c1"),
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1"}]}]);
    let numbered =
        json!({"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "Book it", "gen_ai.prompt.1.role": "tool"});
    for (span, setting) in [
        (
            last(json!({"gen_ai.output.messages": [{"role": "assistant"}], "llm.finish_reason": "stop"})),
            "CAPTURE_MESSAGE_CONTENT",
        ),
        (last(json!({"gen_ai.input.messages": textless})), "include_content"),
        (last(json!({"gen_ai.input.messages": history[..history.len() - 9]})), "VALUE_LENGTH_LIMIT"),
        (with(last(numbered), "droppedAttributesCount", 4.into()), "COUNT_LIMIT"),
    ] {
        let spans = booking(vec![failed(tool("t/x", [20, 30], "c1"))], "");
        let session = open(&[&spans[..2], &[span]].concat());
        assert_eq!(alarms(&session), [""; 0], "{setting}");
        assert_eq!(trace(&session, ERROR, None).sent, None, "{setting}");
        assert_eq!(requests(&session), [2]);
        assert!(advises(&session, setting), "{setting}");
    }
}

#[test]
fn messages_whose_attributes_were_dropped_are_read_from_the_raw_input() {
    let function = json!({"name": "create_booking", "arguments": r#"{"room":"c1"}"#});
    let prompt = json!({"role": "user", "content": "Book it"});
    let chat = json!([prompt, {"role": "assistant", "tool_calls": [{"id": "c1", "function": function}]},
        {"role": "tool", "tool_call_id": "c1", "content": "ok"}]);
    let responses = json!([prompt, with(with(function, "type", "function_call".into()), "call_id", "c1".into()),
        {"type": "reasoning"}, {"type": "function_call_output", "call_id": "c1", "output": "ok"}]);
    for raw in [json!({"messages": chat}), chat, responses] {
        let request = |path, start, raw: &Value| {
            let attributes = json!({"openinference.span.kind": "LLM", "input.value": raw,
                "llm.input_messages.0.message.role": "system", "llm.input_messages.0.message.content": "Be brief",
                "llm.input_messages.1.message.role": "user"});
            with(span(path, [start, start + 5], attributes), "droppedAttributesCount", 7.into())
        };
        let run = failed(tool("t/x", [20, 30], "c1"));
        let session = open(&[request("t/1", 10, &json!([prompt])), run, request("t/2", 40, &raw)]);
        assert_eq!(alarms(&session), ["dropped-failure"], "{raw}");
        assert_eq!(context(&session, 2), ["Be brief", "Book it", r#"create_booking {"room":"c1"}"#, "ok"], "{raw}");
    }
}

#[test]
fn with_content_off_a_tools_span_still_shows_its_call_and_its_failure() {
    let blank = |path, start| {
        span(path, [start, start + 5], json!({"openinference.span.kind": "LLM", "llm.finish_reason": "stop"}))
    };
    let session = open(&[blank("t/1", 10), failed(tool("t/x", [20, 30], "")), blank("t/2", 40)]);
    let result = find(&session, ERROR);
    assert_eq!(session[result].status, Status::Failed);
    assert_eq!(session.delivery(result), Delivery::Unknown);
    assert_eq!(alarms(&session), [""; 0]);
    assert_eq!(session[session.call_of(result).unwrap()].request(), Some(1));
}

#[test]
fn history_that_the_provider_keeps_is_not_taken_for_trimmed() {
    let spans = booking(vec![failed(tool("t/x", [20, 30], "c1"))], "");
    let only_new = chat("t/2", 40, &[answered("c1", "ok")], said("assistant", CLAIM));
    let session = open(&[&spans[..2], &[only_new]].concat());
    assert_eq!(alarms(&session), SWALLOWED);
    assert!(context(&session, 2).contains(&"Book it".to_owned()));
}

#[test]
fn a_tool_that_the_program_ran_by_itself_is_not_accused() {
    let spans = booking(vec![failed(span("t/x", [20, 30], json!({"tool.name": "send_audit"})))], "Booked");
    let session = open(&spans);
    assert_eq!(session.delivery(find(&session, ERROR)), Delivery::Unknown);
    assert_eq!(alarms(&session), [""; 0]);
}

#[test]
fn traces_with_no_request_to_a_model_are_refused() {
    let error = try_read(&lines(&[root("t", [0, 1], "ana")])).err().unwrap();
    assert!(error.is_foreign && error.cause.contains("no span of a request to a model"), "{error}");
}

#[test]
fn a_tool_that_the_provider_ran_is_neither_unknown_nor_unanswered() {
    let reply = json!({"role": "assistant", "parts": [
        {"type": "tool_call", "id": "s", "name": "web_search", "builtin": true},
        {"type": "tool_call_response", "id": "s", "result": "Opens at nine", "builtin": true},
        {"type": "text", "content": "At nine."}]});
    let history = [said("user", "When?"), reply.clone(), said("user", "Thanks")];
    let session = open(&[chat("a", 0, &history[..1], reply), chat("b", 10, &history, said("assistant", "Bye"))]);
    assert_eq!(alarms(&session), [""; 0]);
    assert_eq!(context(&session, 2)[1..], ["When?", "web_search {}", "Opens at nine", "At nine.", "Thanks"]);
}

#[test]
fn a_file_that_opens_with_a_large_batch_is_listed() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let input = [said("system", &"Be brief. ".repeat(300_000)), said("user", "Hi")];
    file.write_all(lines(&[chat("t", 0, &input, said("assistant", "Hello"))]).as_bytes()).unwrap();
    assert_eq!(crate::harness::glance(file.path()).unwrap().title.as_deref(), Some("Hi"));
}

#[test]
fn a_capture_supplies_what_a_trace_without_content_lacks() {
    let blank = |path, start| span(path, [start, start + 5], json!({"openinference.span.kind": "LLM"}));
    let log = lines(&[blank("t/1", 10), failed(tool("t/x", [20, 30], "")), blank("t/2", 40)]);
    let function = json!({"name": "create_booking", "arguments": "{}"});
    let messages = [
        json!({"role": "user", "content": "Book it"}),
        json!({"role": "assistant", "tool_calls": [{"id": "c1", "function": function}]}),
        json!({"role": "tool", "tool_call_id": "c1", "content": "ok"}),
        json!({"role": "assistant", "content": CLAIM}),
    ];
    let exchange = |count: usize| {
        let request = json!({"messages": messages[..count], "tools": [{"function": {"name": "create_booking"}}]});
        let response = json!({"choices": [{"message": messages[count]}]});
        format!("{}\n", json!({"timestamp": "2026-03-12T12:00:00.030Z", "request": request, "response": response}))
    };
    let folder = tempfile::tempdir().unwrap();
    let [trace, wire] = ["trace", "wire"].map(|name| folder.path().join(name));
    std::fs::write(&trace, log).unwrap();
    std::fs::write(&wire, exchange(1) + &exchange(3)).unwrap();
    let session = engine::load(&Inputs { wire: Some(wire), ..Inputs::log(Target::file(trace)) }).unwrap();
    assert_eq!(alarms(&session), SWALLOWED);
    assert!(!advises(&session, "CAPTURE_MESSAGE_CONTENT"));
}
