use serde_json::json;

use super::*;
use crate::analysis::compactions::compactions;
use crate::harness::testing::{Script, find};
use crate::session::{Builder, Draft, Marks, Request, Zone};

const MAIN: ThreadId = ThreadId::MAIN;

fn diff(session: &Session, from: u32, to: u32) -> Diff {
    Diff::of(session, &Analysis::of(session), MAIN, from, to)
}

/// A session with a request for each list of the drafts' indices.
fn with_contexts(drafts: Vec<Draft>, contexts: &[&[usize]]) -> (Session, Vec<ItemId>) {
    let mut session = Session::default();
    let mut out = Builder::new(&mut session, MAIN);
    let ids: Vec<ItemId> = drafts.into_iter().map(|draft| out.add(draft)).collect();
    for context in contexts {
        for zone in Zone::ALL {
            let held = context.iter().map(|&index| ids[index]).filter(|&id| out.session()[id].role.zone() == zone);
            out.set(zone, &held.collect::<Vec<_>>(), Why::Expired, None);
        }
        out.request(Request::default());
    }
    drop(out);
    (session, ids)
}

fn memo(text: &'static str) -> Draft<'static> {
    Draft::new(Kind::Injection, text).name("memo")
}

#[test]
fn a_request_that_only_adds_keeps_the_cached_prefix() {
    let session = Script::new().user("one").reply("first").user("two").reply("second").read();
    let forward = diff(&session, 1, 2);
    assert_eq!(forward.changes, ["first", "two"].map(|text| Change::Added(find(&session, text))));
    assert_eq!((forward.kept, forward.cache_break, forward.gone), (1, None, None));
    let backward = diff(&session, 2, 1);
    assert_eq!(backward.changes, ["first", "two"].map(|text| Change::Removed(find(&session, text))));
    assert_eq!(backward.exit(&session, backward.changes[0]), None);
    assert!(diff(&session, 2, 2).changes.is_empty());
}

#[test]
fn a_new_version_of_a_section_is_a_change_that_breaks_the_prefix() {
    let script = Script::new().system(json!({"preamble": "Be brief.", "date": "It is Monday."}), &["read"]);
    let script = script.user("one").reply("first").system(json!({"date": "It is Tuesday."}), &[]);
    let session = script.user("two").reply("second").read();
    let [before, after] = ["Monday", "Tuesday"].map(|text| find(&session, text));
    let diff = diff(&session, 1, 2);
    assert_eq!(diff.breaking_change(), Some(Change::Changed { before, after }));
    assert_eq!(cache_break(&session, MAIN, 1, 2), diff.cache_break);
}

#[test]
fn text_that_is_logged_anew_is_no_difference() {
    let (session, _) = with_contexts(vec![memo("rules"), memo("rules")], &[&[0], &[1]]);
    let diff = diff(&session, 1, 2);
    assert_eq!((diff.changes.len(), diff.kept, diff.cache_break), (0, 1, None));
}

#[test]
fn another_order_is_a_difference() {
    let (session, ids) = with_contexts(vec![memo("one"), memo("two")], &[&[0, 1], &[1, 0]]);
    assert_eq!(diff(&session, 1, 2).changes, [Change::Moved(ids[1])]);
}

#[test]
fn a_stand_in_is_paired_with_the_form_that_it_replaced() {
    let stand_in = |text| Draft::new(Kind::Injection, text).about(ItemId::at(0)).mark(Marks::STAND_IN);
    let drafts = vec![Draft::new(Kind::ToolResult, "long"), stand_in("shorter"), stand_in("cleared")];
    let (session, ids) = with_contexts(drafts, &[&[0], &[1], &[2]]);
    for (from, to) in [(1, 2), (2, 3), (1, 3), (3, 1)] {
        let [before, after] = [from, to].map(|request: u32| ids[request as usize - 1]);
        assert_eq!(diff(&session, from, to).changes, [Change::Changed { before, after }]);
    }
}

#[test]
fn a_new_tool_breaks_the_prefix_unless_a_search_loaded_it() {
    let searched = Draft::definition("find", "{}").mark(Marks::SEARCHED);
    let drafts = vec![Draft::new(Kind::System, "Be brief."), Draft::definition("read", "{}"), searched];
    let (session, ids) = with_contexts(drafts, &[&[0], &[0, 2], &[0, 2, 1]]);
    assert_eq!(cache_break(&session, MAIN, 1, 2), None);
    assert_eq!(cache_break(&session, MAIN, 2, 3).map(|at| (at.after, at.kept_tokens)), Some((ids[1], 0)));
}

#[test]
fn a_compaction_names_what_it_took_and_not_what_came_back() {
    let memo = json!({"type": "custom_message", "customType": "rules", "content": "Use staging.", "display": false});
    let session = Script::new()
        .tokens(900)
        .user("Migrate it")
        .entry(memo)
        .call("read", json!({"path": "plan.md"}))
        .result("The plan", json!({}))
        .bash("sed -n '1,20p' db/schema.sql && cat notes.txt | head -n 3", "tables", 0)
        .bash("pytest", "1 failed in 0.1s", 1)
        .bash("pytest", "1 passed in 0.1s", 0)
        .bash("git push", "error: failed to push some refs", 1)
        .user("Go on")
        .bash("cat notes.txt", "notes", 0)
        .compact("A migration is under way.", "e13")
        .tokens(200)
        .reply("Done")
        .read();
    let [compaction] = compactions(&session, MAIN)[..] else { panic!("there is one compaction") };
    assert_eq!((compaction.request, compaction.summary), (7, Some(find(&session, "under way"))));
    assert_eq!((compaction.before, compaction.after, compaction.is_estimated), (Some(900), Some(200), false));
    let gone = diff(&session, 6, 7).gone.unwrap();
    assert_eq!(gone.prompts, [find(&session, "Migrate it")]);
    assert_eq!(gone.instructions, [find(&session, "Use staging")]);
    assert_eq!(gone.files.iter().map(|(path, _)| path).collect::<Vec<_>>(), ["plan.md", "db/schema.sql"]);
    assert_eq!(gone.failures, [find(&session, "failed to push")]);
}

#[test]
fn a_compaction_without_counts_is_estimated_on_both_sides() {
    let script = Script::new().user(&"word ".repeat(800)).reply("Read").user("Go on").compact("Words.", "e3");
    let waiting = compactions(&script.read(), MAIN)[0];
    assert_eq!((waiting.before, waiting.after, waiting.is_estimated), (Some(1_000), None, true));
    let done = compactions(&script.reply("Done").read(), MAIN)[0];
    assert!(done.is_estimated && done.after.is_some_and(|tokens| tokens < 100), "{done:?}");
}
