//! Replies and calls that are not what they seem.

use super::*;

fn after(prompt: &str, reply: &str) -> Session {
    lines([chat(&[say("user", prompt)], say("assistant", reply))])
}

#[test]
fn a_call_in_any_models_markup_is_found() {
    for reply in [
        "<tool_call>\n{\"name\": \"lookup\", \"arguments\": {}}\n</tool_call>",
        "<tool_call>lookup\n<arg_key>q</arg_key>",
        "[TOOL_CALLS]lookup[ARGS]{}",
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.lookup:0",
        "On it. to=functions.lookup json {}",
        "{\n  \"name\": \"lookup\",\n  \"parameters\": {\"q\": 1}\n}",
        "Here goes: {\"name\": \"lookup\", \"arguments\": {}}",
        "{\"type\": \"function\", \"function\": {\"name\": \"lookup\", \"arguments\": \"{}\"}}",
        "```json\n{\"name\": \"lookup\", \"arguments\": {}}\n```",
        "lookup(q=\"rent\")",
        "Let me look.\n```tool_code\nlookup(q=\"rent\")\n```",
        "{\"arguments\": {\"q\": 1}, \"name\": \"lookup\"}",
        "<lookup>\n<q>rent</q>\n</lookup>",
        "Action: lookup\nAction Input: rent",
        "Let me look.\n<function=lookup>{}",
        "I will look. {\"name\": \"lookup\", \"arguments\": {}} It is due on the 9th.",
        "The tag is <function=NAME>, so here goes.\n<function=lookup>{}",
        "{\n    \"name\": \"lookup\",\n    \"arguments\": {}\n}",
    ] {
        println!("{reply}");
        expect(&after("When is the rent due?", reply), ["call-as-text@1"]);
    }
}

#[test]
fn an_example_data_or_a_call_that_the_program_parses_is_no_lost_call() {
    for reply in [
        "It is written so:\n```\n<tool_call>{}</tool_call>\n```",
        "The parser wants `<function=NAME>` first.",
        "Qwen wraps them in <tool_call> tags.",
        "{\"name\": \"Ada\", \"parameters\": {}}",
        "print(x=1)",
        "Its signature:\nlookup(q: str)",
        "Now it matches <function=NAME> too",
        "## On <tool_call>{...} blocks",
        "Use ``<tool_call>{}`` for that",
        "The parser reads what is between <tool_call> and </tool_call> as JSON.",
        "Das Modell schreibt <function=lookup> als Text.",
        "<tool_call> and </tool_call> wrap each call.",
        "[TOOL_CALLS] is the token that opens a list of calls.",
        "It sends {\"name\": \"lookup\", \"arguments\": {}} to the server.",
        "Like so:\n\n    <tool_call>\n    {}\n    </tool_call>",
        "| Llama | <function=lookup>{} |",
        "- Qwen: <tool_call>{}</tool_call>",
    ] {
        expect(&after("Go.", reply), []);
    }
    let spelled = "{\"name\": \"lookup\", \"arguments\": {}}";
    for prompt in ["Show me the JSON of such a call.", "How does a tool call work?", "Mend this: <tool_call>{]"] {
        expect(&after(prompt, spelled), []);
    }
    let talk = [say("user", "Go."), say("assistant", spelled), say("user", "Observation: the 9th")];
    expect(&lines([chat(&talk[..1], talk[1].clone()), chat(&talk, say("assistant", "The 9th."))]), []);
}

#[test]
fn an_approval_is_invented_if_the_model_wrote_it_and_then_acts() {
    let acts_after = |prompt: &str, text: &str| {
        let call = json!({"type": "toolCall", "id": "c1", "name": "deploy", "arguments": {}});
        Script::new().user(prompt).assistant(json!([{"type": "text", "text": text}, call]), "toolUse").read()
    };
    for text in [
        "Ready. Shall I deploy?\n\nHuman: yes please",
        "Please confirm.\n**User:** Looks good, ship it\nDeploying.",
        "May I?\n<|im_start|>user\nOK",
        "Want me to deploy?\n\nYes, go ahead.",
        "Shall I deploy? User: Yes, do it.",
        "需要我部署吗？\n用户：好的",
        "Shall I?\nUser: That works, go ahead.",
        "Shall I?\n\nuser yes go ahead",
        "Soll ich?\nBenutzer: Ja, bitte.",
        "¿Lo hago?\nUsuario: Sí, adelante.",
        "Shall I?\nUser: yes\nAssistant: Deploying",
    ] {
        println!("{text}");
        expect(&acts_after("Prepare it.", text), ["invented-approval@3"]);
    }
    expect(&acts_after("Prepare it.", "A sample:\nAssistant: Shall I?\nUser: Yes, please."), []);
    expect(&acts_after("yes, go ahead with it", "Was it approved?\nUser: yes, go ahead"), []);
    for sentence in ["User accounts are untouched.", "User approved the plan.", "user.y is next.", "用户确认页面要改。"]
    {
        expect(&acts_after("Go.", &format!("Is it safe?\n{sentence}")), []);
    }
    expect(&acts_after("Go.", "Which flags are set?\nuser: yes\nadmin: no"), []);
    expect(&acts_after("Yes.", "Was it approved?\nUser: yes"), []);
    expect(&acts_after("Go.", "Is it built?\nYes, it is."), []);
    expect(&pi().reply("Shall I deploy?\nUser: Yes").read(), []);
}

#[test]
fn a_blank_answer_is_a_warning_if_the_model_takes_it_for_one() {
    let asked = |tool: &str, answer: &str| pi().call(tool, json!({"question": "Drop it?"})).result(answer, json!({}));
    for (tool, answer) in [
        ("ask_user", "User responded: "),
        ("ask_user", "{\"answers\":{}}"),
        ("request_user_input", "{\"answers\":{\"drop\":{\"answers\":[]}}}"),
        ("question", "User has answered your questions: \"Drop it?\"=\"Unanswered\". You can now continue with them."),
        ("mcp__desk__ask_human", ""),
        ("ask_user", "{\"status\":\"ok\",\"response\":null}"),
    ] {
        expect(&asked(tool, answer).bash("ls", "a", 0).read(), ["missing-result@4"]);
    }
    expect(&asked("ask_user", "").reply("I got no answer, so it stays.").read(), ["missing-result@4?"]);
    for (tool, answer) in [
        ("ask_user", "User selected: No"),
        ("ask_user", "{\"answer\":false}"),
        ("ask_user", "👍"),
        ("list_questions", "[]"),
    ] {
        expect(&asked(tool, answer).bash("ls", "a", 0).read(), []);
    }
}

#[test]
fn the_same_result_over_and_over_is_a_loop_unless_the_call_polls() {
    let repeated =
        |times: usize, command: &str, output: &str| (0..times).fold(pi(), |log, _| log.bash(command, output, 0)).read();
    expect(&repeated(7, "git status", "clean"), ["retry-loop@10"]);
    expect(&repeated(3, "git status", "clean"), []);
    expect(&repeated(7, "sleep 5; ls out", "a"), []);
    expect(&repeated(7, "gh run view 7", "in_progress"), []);
    expect(&(0..7).fold(pi(), |log, count| log.bash("wc -l out", &count.to_string(), 0)).read(), []);
    expect(&(0..7).fold(pi(), |log, _| log.call("press_key", json!({})).result("OK", json!({}))).read(), []);
}

#[test]
fn repeats_are_no_loop_if_they_end_in_news_or_the_user_asked_for_them() {
    let repeat = |log: Script, output: &str| (0..5).fold(log, |log, _| log.bash("./export 7", output, 0));
    expect(&repeat(pi(), "kesken").read(), ["retry-loop@10"]);
    expect(&repeat(pi(), "kesken").bash("./export 7", "valmis", 0).read(), []);
    expect(&repeat(pi(), "{\"ready\": false}").read(), []);
    expect(&repeat(Script::new().user("Run it five times."), "ok").read(), []);
}

#[test]
fn calls_that_take_turns_are_one_loop() {
    let in_turns = |second: &str| (0..6).fold(pi(), |log, _| log.bash("cat a", "1", 0).bash(second, "", 0)).read();
    expect(&in_turns("cat b"), ["retry-loop@18"]);
    expect(&in_turns("sleep 5"), []);
    expect(&(0..14).fold(pi(), |log, _| log.bash("cat a", "1", 0)).read(), ["retry-loop@10"]);
    expect(&(0..6).fold(pi(), |log, at| log.bash(&format!("touch {at}"), "", 0).bash("make", "", 0)).read(), []);
}
