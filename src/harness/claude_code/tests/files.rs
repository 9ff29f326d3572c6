//! Sub-agents, spilled outputs, streams and the other files of a session.

use super::*;

#[test]
fn a_file_of_summaries_opens() {
    let session = read(r#"{"type":"summary","summary":"Fix the build","leafUuid":"x"}"#);
    assert_eq!((session.about.harness, session.about.title.as_deref()), ("claude-code", Some("Fix the build")));
}

fn write(path: &Path, lines: &[String]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::File::options().create(true).append(true).open(path).unwrap().write_all(lines.concat().as_bytes()).unwrap();
}

#[test]
fn a_spilled_output_is_read_only_from_beside_the_log() {
    let folder = tempfile::tempdir().unwrap();
    let spilled = |id, name| result(id, &format!("<persisted-output>\nin /elsewhere/s/tool-results/{name}\n"));
    let records = vec![user("go"), bash("m", "a"), bash("m", "b"), spilled("a", "a.txt"), spilled("b", "../../b.txt")];
    write(&folder.path().join("s.jsonl"), &chained(records));
    write(&folder.path().join("s/tool-results/a.txt"), &["the middle".into()]);
    write(&folder.path().join("b.txt"), &["outside".into()]);
    let session = read_file(folder.path().join("s.jsonl"));
    assert!(session[find(&session, "the middle")].is_cut());
    assert!(!trace(&session, "outside", None).stored);
}

fn delegation(version: &str) -> Vec<Value> {
    let outcome = json!({"toolUseResult": {"agentId": "a1"}});
    let task = call("m", "t", "Task", json!({"description": "Chore", "prompt": "do it"}));
    vec![with(user("go"), json!({"version": version})), task, with(result("t", "report"), outcome), say("end")]
}

fn worker() -> Vec<Value> {
    let records = [user("do it"), bash("w", "x"), error("x", "Exit code 1\ndeadlock"), say("fine")];
    records.map(|record| with(record, json!({"isSidechain": true}))).into()
}

fn assert_tied(session: &Session) {
    let (worker, thread) = session.threads().nth(1).unwrap();
    assert_eq!((thread.call, thread.report), (Some(find(session, "Chore")), Some(find(session, "report"))));
    assert_eq!((session[find(session, "deadlock")].thread, thread.last_request()), (worker, 2));
    assert_eq!((session.threads().count(), thread.title.as_deref()), (2, Some("Chore")));
    assert_eq!(last_context(session).len(), 3);
}

#[test]
fn a_sub_agent_is_found_while_it_runs_in_either_layout() {
    for (version, place) in [("2.1.358", "s/subagents/agent-a1.jsonl"), ("2.0.76", "agent-a1.jsonl")] {
        let folder = tempfile::tempdir().unwrap();
        let lines = chained(delegation(version));
        let path = folder.path().join("s.jsonl");
        let mut session = Session::default();
        write(&path, &lines[..2]);
        write(&folder.path().join("agent-idle.jsonl"), &chained(vec![user("Warmup")]));
        let mut log = Log::open(&Target::file(&path), &mut session, true).unwrap();
        let mut catch_up = |session: &mut Session| while log.advance(session, true).unwrap() == Step::More {};
        catch_up(&mut session);
        write(&folder.path().join(place), &chained(worker()));
        catch_up(&mut session);
        assert_eq!(session.threads().count(), 2, "{version}");
        write(&path, &lines[2..]);
        catch_up(&mut session);
        assert_tied(&session);
        assert_eq!(last_context(&read_file(folder.path().join(place))).len(), 3);
    }
}

#[test]
fn a_sub_agent_in_its_parents_file_gets_a_thread() {
    let mut records = delegation("1.0.40");
    records.splice(2..2, worker());
    records[2]["parentUuid"] = Value::Null;
    records[6]["parentUuid"] = "2".into();
    assert_tied(&session(records));
}

#[test]
fn a_stream_has_threads_and_admits_what_it_lacks() {
    let session = read(STREAM);
    assert_eq!(shown_and_sent(&session, "On call"), (Screen::Unknown, None));
    assert_eq!(shown_and_sent(&session, "All good"), (Screen::Unknown, Some(true)));
    let worker = &session[session[find(&session, "1 failed")].thread];
    assert_eq!(worker.report, Some(find(&session, "All good")));
    assert_eq!((session.unknown(), session.about.caveats.len()), (0, 1));
}

#[test]
fn sessions_are_told_from_side_files() {
    let paths = ["p/s.jsonl", "p/agent-a1.jsonl", "p/s/subagents/workflows/w/journal.jsonl", "p/memory/MEMORY.md"];
    assert_eq!(paths.map(|path| super::super::is_session(Path::new(path))), [true, false, false, false]);
    let variables = [("CLAUDE_CONFIG_DIR".into(), "~/elsewhere".into())].into();
    assert_eq!(
        super::super::folders(&Environment { home: "/h".into(), variables, captures: None }),
        [Path::new("/h/elsewhere/projects")]
    );
}

#[cfg(unix)]
#[test]
fn a_folder_of_sub_agents_that_cannot_be_listed_is_damage() {
    let home = tempfile::tempdir().unwrap();
    let log = home.path().join("s.jsonl");
    fs::write(&log, chained(vec![user("go")]).concat()).unwrap();
    fs::create_dir(home.path().join("s")).unwrap();
    // A link to itself fails for every user, as a folder without permissions does not.
    std::os::unix::fs::symlink("subagents", home.path().join("s/subagents")).unwrap();
    let session = read_file(&log);
    let damage: Vec<_> = session.ids().filter(|&id| session[id].is(Marks::DAMAGED)).collect();
    assert_eq!(damage.len(), 1);
    assert!(session.location(damage[0]).contains("subagents"));
}
