//! The names by which an expectation can mean a source or a tool.

use crate::analysis::source_names::{label, name, short_command, short_path};
use crate::session::{ItemId, Marks, Origin, Session, Source, ThreadId, mcp_server};

/// The files, skills or servers that came as one item, or else the source's one name.
pub fn source_parts(session: &Session, source: Source) -> Vec<&str> {
    let logged = &session[source.name];
    match source.origin {
        Origin::ContextFile | Origin::Skill | Origin::Server => logged.split(", ").collect(),
        _ => vec![logged],
    }
}

/// As the log has it, as views print it, or by the end of a file's or a script's path.
pub fn is_source(session: &Session, source: Source, wanted: &str) -> bool {
    let is_part = |part: &str| match source.origin {
        _ if part == wanted => true,
        Origin::ContextFile => ends_with_path(part, wanted) || short_path(session, part) == wanted,
        Origin::Hook | Origin::Extension => short_command(part) == wanted || runs_script(part, wanted),
        _ => false,
    };
    &session[source.name] == wanted
        || name(session, source) == wanted
        || label(session, source) == wanted
        || source_parts(session, source).into_iter().any(is_part)
}

fn ends_with_path(path: &str, ending: &str) -> bool {
    path.strip_suffix(ending).is_some_and(|folder| folder.is_empty() || folder.ends_with(['/', '\\']))
}

/// Whether a path in a command line ends so, with or without its extension.
fn runs_script(command: &str, script: &str) -> bool {
    let words = command.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
    words.filter(|word| word.contains(['/', '\\', '.'])).any(|path| {
        ends_with_path(path, script) || path.rsplit_once('.').is_some_and(|(stem, _)| ends_with_path(stem, script))
    })
}

/// Whether a call or a definition is of this tool. Harnesses differ in case, and in how they add an MCP server's name.
pub fn is_tool(session: &Session, id: ItemId, wanted: &str) -> bool {
    let logged = session.name(id);
    if logged.eq_ignore_ascii_case(wanted) {
        return true;
    }
    let source = session.source(id);
    let server = (source.origin == Origin::Server).then(|| &session[source.name]);
    is_mcp_tool(logged, server, wanted)
}

/// The name that the main agent can call a tool by; `None` if the log shows that it cannot.
pub fn callable_name<'a>(session: &'a Session, tool: &'a str) -> Option<&'a str> {
    let main = &session[ThreadId::MAIN];
    let is_listed = |&id: &ItemId| session.timeline().holds(ThreadId::MAIN, id) || session[id].is(Marks::SEARCHED);
    let mut definitions = main.definitions().iter().copied().filter(is_listed);
    match definitions.find(|&id| is_tool(session, id, tool)) {
        Some(definition) => Some(session.name(definition)),
        None => (!main.tools_known).then_some(tool),
    }
}

/// `wanted` is `mcp__server__tool`, or the tool's name alone. `server` is the logged tool's, if the log says.
fn is_mcp_tool(logged: &str, server: Option<&str>, wanted: &str) -> bool {
    if let Some(wanted_server) = mcp_server(wanted) {
        let tool = without_server(wanted, wanted_server);
        let logged_tool = without_server(logged, wanted_server).or((server == Some(wanted_server)).then_some(logged));
        return tool.is_some() && tool == logged_tool;
    }
    let server = server.or_else(|| mcp_server(logged)).or_else(|| logged.strip_prefix("mcp_")?.split('_').next());
    server.and_then(|server| without_server(logged, server)) == Some(wanted)
}

fn without_server<'a>(tool: &'a str, server: &str) -> Option<&'a str> {
    let rest = ["mcp__", "mcp_", ""].into_iter().find_map(|prefix| tool.strip_prefix(prefix)?.strip_prefix(server))?;
    ["__", "_", "-", ".", "/"].into_iter().find_map(|separator| rest.strip_prefix(separator))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::{Builder, Draft, Kind};

    #[test]
    fn an_mcp_tool_goes_by_its_full_name_in_every_harness_and_never_by_a_part_of_its_own() {
        for (logged, server) in [
            ("mcp__voice__speak_status", None),
            ("mcp_voice_speak_status", None),
            ("voice-speak_status", Some("voice")),
        ] {
            let names = ["mcp__voice__speak_status", "speak_status", "status", "mcp__crm__speak_status", "mcp__voice"];
            assert_eq!(names.map(|name| is_mcp_tool(logged, server, name)), [true, true, false, false, false]);
        }
        assert!(is_mcp_tool("voice_speak_status", None, "mcp__voice__speak_status"));
        assert!(!is_mcp_tool("speak_status", None, "status"));
    }

    #[test]
    fn a_source_goes_by_its_logged_name_its_printed_one_and_its_file() {
        let hook = "bash \"$DIR\"/hooks/team-rules.sh --all";
        let files = "/home/ann/.agent/RULES.md, /code/docs/NOTES.md";
        for (origin, logged, right, wrong) in [
            (Origin::Hook, hook, ["bash team-rules.sh --all", "hooks/team-rules.sh", "team-rules"], ["bash", "rules"]),
            (Origin::ContextFile, files, ["RULES.md", "…/.agent/RULES.md", "docs/NOTES.md"], ["ES.md", "docs"]),
            (Origin::Server, "crm, voice", ["crm", "voice", "MCP server crm, voice"], ["cr", "server"]),
        ] {
            let mut session = Session::default();
            let id = Builder::new(&mut session, ThreadId::MAIN)
                .push(Draft::new(Kind::Injection, "x").source(origin, logged));
            let is_named = |name: &str| is_source(&session, session.source(id), name);
            assert!(is_named(logged));
            assert_eq!((right.map(is_named), wrong.map(is_named)), ([true; 3], [false; 2]), "{logged}");
        }
    }
}
