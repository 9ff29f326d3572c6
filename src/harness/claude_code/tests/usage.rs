//! Tokens, cost, hook runs and deferred tools: what a session spends.

use super::*;
use crate::analysis::Analysis;
use crate::analysis::hooks::{Reach, hooks};
use crate::analysis::tools::inventory;
use crate::view::tools::offer;

#[test]
fn a_split_response_counts_once_by_its_last_line() {
    let line = |output| {
        let mut record = block("m", json!({"type": "text", "text": "part"}));
        record["message"]["usage"] =
            json!({"input_tokens": 10, "cache_read_input_tokens": 500, "output_tokens": output});
        record
    };
    let records = vec![user("go"), line(2), line(80)];
    let usage = session(records.clone()).usage(None);
    assert_eq!((usage.input, usage.cached, usage.output, usage.cost), (510, 500, 80, None));
    let costs = [0.5, 1.25].map(|cost| json!({"type": "cost-state", "totalCostUSD": cost}));
    assert_eq!(session([records, costs.into()].concat()).usage(None).cost, Some(1.25));
}

#[test]
fn a_run_of_a_hook_counts_once_whichever_records_tell_of_it() {
    let ran = |kind: &str, event: &str, run: &str, fields| {
        attachment(with(json!({"type": kind, "hookEvent": event, "hookName": event, "toolUseID": run}), fields))
    };
    let begun = json!({"type": "hook_progress", "hookEvent": "Stop", "command": "./lint.sh"});
    let failed = json!({"command": "./lint.sh", "stderr": "2 errors", "exitCode": 1, "durationMs": 130});
    let infos = json!([{"command": "./lint.sh", "durationMs": 130}, {"command": "./log.sh", "durationMs": 40}]);
    let summary = |run| json!({"type": "system", "subtype": "stop_hook_summary", "toolUseID": run, "hookInfos": infos});
    let session = session(vec![
        ran("hook_success", "SessionStart", "a", json!({"command": "./rules.sh", "content": "Use cents"})),
        user("go"),
        ran("hook_success", "PostToolUse", "b", json!({"command": "./types.sh", "stdout": "3 warnings"})),
        say("done"),
        json!({"type": "progress", "data": begun, "toolUseID": "c"}),
        ran("hook_non_blocking_error", "Stop", "c", failed),
        summary("c"),
        summary("d"),
    ]);
    let hooks = hooks(&session, ThreadId::MAIN);
    let seen: Vec<_> = hooks.iter().map(|it| (&session[it.name], it.runs, it.failed, it.millis, it.reach)).collect();
    let none = Reach::default();
    let expected = [
        ("./rules.sh", 1, 0, None, Reach { model: 1, ..none }),
        ("./types.sh", 1, 0, None, Reach { nobody: 1, ..none }),
        ("./lint.sh", 2, 1, Some(260), Reach { user_only: 1, ..none }),
        ("./log.sh", 2, 0, Some(80), none),
    ];
    assert_eq!(seen, expected);
    assert_eq!(hooks[2].exit_codes, [(1, 1)].into());
}

#[test]
fn a_deferred_tool_is_only_a_name_until_it_is_searched_for() {
    let found = json!({"type": "tool_result", "tool_use_id": "a", "content": [{"type": "tool_reference"}]});
    let session = session(vec![
        attachment(json!({"type": "deferred_tools_delta", "addedNames": ["Monitor", "WebFetch"]})),
        user("go"),
        call("m", "a", "ToolSearch", json!({})),
        user(json!([found, {"type": "text", "text": "Tool loaded."}])),
        attachment(json!({"type": "deferred_tools_record", "entries": []})),
        call("n", "b", "WebFetch", json!({})),
        result("b", "a page"),
        say("done"),
    ]);
    let inventory = inventory(&session, &Analysis::of(&session), ThreadId::MAIN);
    let offers: Vec<_> = inventory.tools.iter().map(|tool| offer(tool, tool.was_offered(&inventory))).collect();
    assert_eq!(offers, ["name only, until searched for", "yes", "after a search"]);
    assert_eq!(inventory.offers("Monitor"), None);
    assert!(session[find(&session, "Tool loaded.")].is(Marks::ROUTINE));
    assert_eq!((session.unknown(), session[ThreadId::MAIN].prompts().len()), (0, 1));
}

#[test]
fn the_text_of_a_failed_request_is_no_title() {
    let title = |summaries: &[&str]| {
        let summaries = summaries.iter().map(|text| json!({"type": "summary", "summary": text}));
        session([user("go")].into_iter().chain(summaries).collect()).about.title
    };
    assert_eq!(title(&["API Error: 503 no capacity", "Invalid API key · Please run /login"]), None);
    assert_eq!(title(&["Fix the API Error page", "API Error: Connection error."]).unwrap(), "Fix the API Error page");
}
