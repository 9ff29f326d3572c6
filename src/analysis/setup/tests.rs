use super::mentions::Rank;
use super::tool::{Inquiry, Instructions, NoTool, Offer};
use super::*;
use crate::session::{Builder, Draft, Evidence, Kind, Marks, Origin, Part, Request, Role, Screen, Status};

/// A session with one request, which holds these drafts. Its tools are known if it has a system prompt.
fn session<'a>(cwd: &str, drafts: impl IntoIterator<Item = Draft<'a>>) -> Session {
    let mut session = Session::default();
    session.about.harness = "demo";
    session.about.cwd = Some(cwd.into());
    let mut out = Builder::new(&mut session, ThreadId::MAIN);
    let mut evidence = Evidence::Log;
    for draft in drafts {
        let item = *draft.item();
        out.thread_mut(ThreadId::MAIN).tools_known |= item.role == Role::Instructions && item.kind == Kind::System;
        if item.is(Marks::CAPTURED) {
            evidence = Evidence::Wire;
        }
        _ = if item.kind == Kind::Note { out.add(draft) } else { out.push(draft) };
    }
    out.request(Request { evidence, ..Request::default() });
    drop(out);
    session
}

fn prompt(text: &str) -> Draft<'static> {
    Draft::new(Kind::System, text.to_owned())
}

fn injection(origin: Origin, source: &'static str, text: &str) -> Draft<'static> {
    Draft::new(Kind::Injection, text.to_owned()).name(source).source(origin, source).screen(Screen::Hidden)
}

fn files(files: &[(&str, &str)]) -> Draft<'static> {
    let texts: Vec<_> = files.iter().map(|(path, text)| format!("Contents of {path} (notes):\n\n{text}\n")).collect();
    injection(Origin::ContextFile, "files", &format!("<system-reminder>\nObey.\n{}</system-reminder>", texts.concat()))
}

fn tool(name: &'static str) -> Draft<'static> {
    Draft::definition(name, format!(r#"{{"name":"{name}","description":"Does it."}}"#))
}

fn instructions(server: &'static str, text: &str) -> Draft<'static> {
    let draft = injection(Origin::Server, server, &format!("# Servers\n\n## {server}\n{text}"));
    draft.mark(Marks::SERVER_INSTRUCTIONS).with(Part::Subject, server)
}

fn compare(sessions: &[Session; 2]) -> Comparison<'_> {
    Comparison::new(sessions.each_ref().map(|session| (session, ThreadId::MAIN)))
}

/// Each difference as "name in A|name in B -removed +added".
fn differences(sessions: &[Session; 2]) -> Vec<String> {
    let line = |difference: &Difference| {
        let names = difference.sides.each_ref().map(|side| side.as_ref().map_or("", |it| &it.name));
        let signed = |hunk: &Hunk| -> String {
            hunk.iter()
                .zip(["-", "+"])
                .flat_map(|(lines, sign)| lines.iter().map(move |it| format!(" {sign}{it}")))
                .collect()
        };
        names.join("|") + &difference.hunks.iter().map(signed).collect::<String>()
    };
    compare(sessions).groups().iter().flat_map(|group| &group.differences).map(line).collect()
}

#[test]
fn files_pair_by_their_place_in_the_project() {
    let a = files(&[("/home/ann/.claude/CLAUDE.md", "See /code/a."), ("/code/a/CLAUDE.md", "Tabs.\nAsk aloud.")]);
    let b = files(&[("/code/b/CLAUDE.md", "Tabs."), ("/Users/bob/.claude/CLAUDE.md", "See /code/a.")]);
    assert_eq!(differences(&[session("/code/a", [a]), session("/code/b", [b])]), ["CLAUDE.md|CLAUDE.md -Ask aloud."]);
}

#[test]
fn the_main_file_of_one_harness_pairs_with_that_of_another() {
    let a = files(&[("/home/ann/.claude/CLAUDE.md", "Be brief."), ("/a/CLAUDE.md", "Tabs.\nFreeze: 2026-01-02")]);
    let text = "# AGENTS.md instructions for /b\n\n<INSTRUCTIONS>\nTabs.\nFreeze: 2026-03-04\n</INSTRUCTIONS>";
    let sessions = [session("/a", [a]), session("/b", [injection(Origin::ContextFile, "AGENTS.md", text)])];
    let expected = ["CLAUDE.md|AGENTS.md -Freeze: 2026-01-02 +Freeze: 2026-03-04", "~/.claude/CLAUDE.md| -Be brief."];
    assert_eq!(differences(&sessions), expected);
}

#[test]
fn what_differs_in_every_session_is_no_difference() {
    let side = |cwd: &str, day: u32, rule: &str| {
        let text = format!(
            "Memory is in ~/projects/{}/notes and {cwd}/.notes\nToday's date is 2026-01-0{day}.\n\
             Started Friday, March {day}, 2026 at 0{day}:15, run {day}2182e98-f6a5-4a24-9bd5-41ebd19ee43f on a{day}c3e4f\n\
             gitStatus: a snapshot\nStatus:\nM file{day}.rs\nRecent commits:\nabc123{day} Fix number {day}\n{rule}",
            cwd.replace('/', "-")
        );
        session(cwd, [prompt(&text), injection(Origin::Harness, "clock", &format!("Current date: {day} May"))])
    };
    assert_eq!(differences(&[side("/code/a", 1, "Ask."), side("/srv/b", 2, "Ask.")]), [""; 0]);
    let sessions = [side("/code/a", 1, "Ask by 17:00."), side("/srv/b", 2, "Ask by 18:00.")];
    assert_eq!(differences(&sessions), ["system prompt|system prompt -Ask by 17:00. +Ask by 18:00."]);
}

#[test]
fn a_prompt_that_is_cut_elsewhere_is_the_same() {
    let sessions = [session("/a", [prompt("One."), prompt("Two.")]), session("/a", [prompt("One.\n\nTwo.")])];
    assert_eq!(differences(&sessions), [""; 0]);
}

#[test]
fn what_a_log_does_not_record_is_not_known_and_never_removed() {
    let captured = files(&[("/a/CLAUDE.md", "Tabs.")]).mark(Marks::CAPTURED);
    let sessions = [session("/a", [prompt("Help."), tool("mcp__crm__find"), captured]), session("/a", [])];
    assert_eq!(differences(&sessions), [""; 0]);
    let groups = compare(&sessions).groups();
    let unverified = groups.iter().filter(|group| group.unverified[0].len() == 1 && group.is_unknown == [false, true]);
    let expected = [Category::ContextFile, Category::Server, Category::Tool, Category::SystemPrompt];
    assert_eq!(unverified.map(|group| group.category).collect::<Vec<_>>(), expected);
}

#[test]
fn an_older_version_may_not_log_what_a_newer_one_does() {
    let mut sessions = [session("/a", [files(&[("/a/CLAUDE.md", "Tabs.")])]), session("/a", [])];
    sessions[0].about.version = Some("2.1.100".into());
    for (version, count) in [("2.1.99", 0), ("2.1.100", 1)] {
        sessions[1].about.version = Some(version.into());
        assert_eq!(differences(&sessions).len(), count, "{version}");
    }
}

#[test]
fn a_definition_is_the_same_in_every_api() {
    let a = r#"{"name":"f","description":"Finds.","input_schema":{"properties":{"q":{"type":"string"},"n":{}}}}"#;
    let b = r#"{"function":{"parameters":{"required":["q"],"properties":{"n":{},"q":{"type":"string"}}},"description":"Finds."}}"#;
    let sessions = [a, b].map(|text| session("/a", [Draft::definition("f", text)]));
    assert_eq!(differences(&sessions), ["f|f +q: required"]);
}

#[test]
fn skills_are_compared_one_by_one_in_either_form_of_list() {
    let bullets = "### Roots\n- `r0` = x\n### Available skills\n- team:ship: Ships. (file: r0/a)\n- audit: Audits.\n### Use\n- Note: x";
    let xml = "<skill>\n<name>team:ship</name>\n<description>Ships.</description>\n</skill>";
    let sessions =
        [bullets, xml].map(|list| session("/a", [injection(Origin::Harness, "skills", list).mark(Marks::SKILL_LIST)]));
    assert_eq!(differences(&sessions), ["audit| -Audits."]);
}

#[test]
fn hooks_pair_across_folders_and_a_repeated_output_counts_once() {
    let hook = |command, text| injection(Origin::Hook, command, text);
    let a = [hook("/a/hooks/rules.sh", "Ask."), hook("/a/hooks/rules.sh", "Ask.")];
    let b = [hook("/b/hooks/rules.sh", "Ask."), hook("/b/hooks/rules.sh", "Be brief.")];
    assert_eq!(differences(&[session("/a", a), session("/b", b)]), ["/a/hooks/rules.sh|/b/hooks/rules.sh +Be brief."]);
}

#[test]
fn a_server_is_recognised_by_the_names_of_its_tools() {
    let a = session("/a", [prompt("Help."), tool("mcp__crm__find")]);
    assert_eq!(differences(&[a, session("/a", [prompt("Help."), tool("crm-find")])]), [""; 0]);
}

fn two_projects() -> [Session; 2] {
    let shared =
        || [prompt("Help. The voice server is optional."), tool("mcp__docs__search"), tool("mcp__wiki__search")];
    let rules = files(&[("/a/CLAUDE.md", "질문은 ask_user로 한다.\nNot ask_user_twice.")]);
    let a = [tool("mcp__voice__ask_user"), instructions("voice", "Speak up."), rules];
    let b = [Draft::server_state("voice", Status::Failed, "no such file")];
    [session("/a", shared().into_iter().chain(a)), session("/b", shared().into_iter().chain(b))]
}

#[test]
fn a_tool_is_found_by_its_bare_name_with_its_server_and_mentions() {
    let sessions = two_projects();
    let comparison = compare(&sessions);
    let inquiry = Inquiry::of(&comparison, "ask_user").unwrap();
    let [a, b] = &inquiry.facts;
    assert_eq!((inquiry.name.as_str(), a.offer, b.offer), ("mcp__voice__ask_user", Offer::Offered, Offer::Never));
    assert!(matches!((a.instructions, b.instructions), (Instructions::Arrived(_), Instructions::Absent)));
    assert!(matches!(b.server.unwrap().state, Some(State::Down(_))) && inquiry.differs());
    let mentions = inquiry.mentions.iter().map(|it| (it.rank, it.places[0].as_ref().unwrap().text.as_str()));
    let expected = [(Rank::OneSide, "질문은 ask_user로 한다."), (Rank::Both, "Help. The voice server is optional.")];
    assert_eq!(mentions.collect::<Vec<_>>(), expected);
    assert!(!Inquiry::of(&comparison, "mcp__docs__search").unwrap().differs());
}

#[test]
fn a_name_that_leads_to_no_one_tool_is_answered_with_those_that_might_be_meant() {
    let sessions = two_projects();
    let comparison = compare(&sessions);
    let refusal = |name| Inquiry::of(&comparison, name).err().unwrap();
    let voice = || vec!["mcp__voice__ask_user".to_owned()];
    assert_eq!(refusal("ask_usr"), NoTool::Unknown(voice()));
    assert_eq!(refusal("voice"), NoTool::Server(voice()));
    assert_eq!(refusal("search"), NoTool::Ambiguous(vec!["mcp__docs__search".into(), "mcp__wiki__search".into()]));
    assert_eq!(refusal(""), NoTool::Unknown(Vec::new()));
}

#[test]
fn a_log_with_no_tool_list_cannot_tell_what_was_offered() {
    let deferred = Draft::definition("mcp__voice__ask", "mcp__voice__ask").mark(Marks::DEFERRED);
    let sessions = [session("/a", [deferred]), session("/b", [])];
    let comparison = compare(&sessions);
    let inquiry = Inquiry::of(&comparison, "ask").unwrap();
    assert_eq!(inquiry.facts.each_ref().map(|facts| facts.offer), [Offer::Deferred, Offer::Unknown]);
    assert!(inquiry.facts[1].instructions == Instructions::Unknown && !inquiry.differs());
}
