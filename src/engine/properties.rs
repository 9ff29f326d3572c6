//! What must hold for every reader, tried on every sample and fixture.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};
use walkdir::WalkDir;

use super::{Inputs, load};
use crate::analysis::tools;
use crate::harness::{Target, testing};
use crate::rules::Checker;
use crate::session::{Session, trace};
use crate::text::json::{Document, Json};

/// Raise this for a longer search: `SIGHTLINE_CASES=5000 cargo test --release properties`.
static CASES: LazyLock<u32> =
    LazyLock::new(|| std::env::var("SIGHTLINE_CASES").ok().and_then(|cases| cases.parse().ok()).unwrap_or(12));

/// Every log in the project that opens by itself.
fn logs() -> Vec<(PathBuf, Vec<u8>)> {
    let folders =
        ["sample-sessions", "tests/fixtures"].map(|folder| Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    let entries = folders.iter().flat_map(|folder| WalkDir::new(folder).sort_by_file_name());
    let paths = entries.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file());
    let logs = paths.map(|path| (path.clone(), std::fs::read(path).unwrap()));
    let logs: Vec<_> = logs.filter(|(_, bytes)| bytes.starts_with(b"{") && try_read(bytes).is_some()).collect();
    assert!(logs.len() >= 3);
    logs
}

fn try_read(bytes: &[u8]) -> Option<Session> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    std::fs::write(&path, bytes).unwrap();
    load(&Inputs::log(Target::file(path))).ok()
}

fn for_each_log<S: Strategy>(strategy: S, test: impl Fn(&[u8], S::Value)) {
    for (seed, (path, bytes)) in (0..).zip(logs()) {
        let config = ProptestConfig {
            cases: *CASES,
            rng_seed: RngSeed::Fixed(seed),
            failure_persistence: None,
            max_shrink_iters: 64,
            ..Default::default()
        };
        let outcome = TestRunner::new(config).run(&strategy, |value| {
            test(&bytes, value);
            Ok(())
        });
        assert!(outcome.is_ok(), "{}: {outcome:?}", path.display());
    }
}

/// All that the views can ask of a session, as text.
fn everything(session: &Session, checker: &mut Checker) -> String {
    checker.update(session);
    let mut all = testing::outline(session);
    for (id, thread) in session.threads() {
        all.extend((1..=thread.last_request()).map(|number| format!("{:?}\n", session.context(id, number))));
        all += &format!("{:?}\n", tools::inventory(session, checker.analysis(), id));
    }
    all.extend(session.ids().map(|id| format!("{:?} {:?}\n", session.screen_text(id), session.model_text(id))));
    all.extend(
        checker
            .findings(session)
            .iter()
            .map(|finding| format!("{} {:?} {}\n", finding.rule.name, finding.items, finding.message)),
    );
    all.extend(checker.analysis().failures().map(|failure| format!("{:?} {:?}\n", failure.witness, failure.then())));
    all + &format!("{:?}", trace(session, "e", None))
}

#[test]
fn any_chunking_of_appends_gives_the_same_session_and_findings_as_one_read() {
    for_each_log(prop::collection::vec(any::<Index>(), 1..40), |bytes, cuts| {
        let mut cuts: Vec<usize> = cuts.iter().map(|cut| cut.index(bytes.len())).chain([0, bytes.len()]).collect();
        cuts.sort_unstable();
        let mut checker = Checker::default();
        let followed = testing::follow(cuts.windows(2).map(|ends| &bytes[ends[0]..ends[1]]), |session| {
            _ = checker.update(session)
        });
        let whole = testing::follow([bytes], |_| {});
        let followed = everything(&followed, &mut checker);
        let whole = everything(&whole, &mut Checker::default());
        assert_eq!(followed.lines().zip(whole.lines()).find(|(one, other)| one != other), None);
    });
}

const VALUES: [&str; 12] = [
    "null",
    "true",
    "0",
    "-1",
    "4294967296",
    "9223372036854775807",
    "1e99",
    "\"\"",
    "\"한\\ud83d\\u001b\"",
    "[]",
    "{}",
    "[{}]",
];

/// Every value inside a record.
fn values<'a>(value: Json<'a>, all: &mut Vec<Json<'a>>) {
    for child in value.elements().chain(value.members().map(|(_, member)| member)) {
        all.push(child);
        values(child, all);
    }
}

/// Swaps one value of a line for an odd one, or for a value from elsewhere in the log, which makes cycles and repeats.
fn with_other_value(line: &[u8], donor: &[u8], [which, other]: [&Index; 2], from_log: bool) -> Option<Vec<u8>> {
    let record = Document::parse(line)?.stored_at(Some(0));
    let donor = Document::parse(donor)?;
    let mut own = Vec::new();
    let mut foreign = Vec::new();
    values(record.root(), &mut own);
    values(donor.root(), &mut foreign);
    let old = own.get(which.index(own.len().max(1)))?;
    let new =
        if from_log { foreign.get(other.index(foreign.len().max(1)))?.raw() } else { other.get(&VALUES).as_bytes() };
    let start = old.address()? as usize;
    Some([&line[..start], new, &line[start + old.raw().len()..]].concat())
}

#[test]
fn no_damage_makes_a_reader_or_a_rule_panic() {
    for_each_log(prop::collection::vec((0..8, any::<[Index; 4]>()), 1..16), |bytes, changes| {
        let mut lines: Vec<Vec<u8>> = bytes.split(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect();
        for (change, [one, other, place, value]) in changes {
            let one = one.index(lines.len());
            let other = other.index(lines.len());
            let at = place.index(lines[one].len() + 1);
            match change {
                0 => lines.swap(one, other),
                1 => lines.insert(one, lines[other].clone()),
                2 => lines[one].truncate(at),
                3 => lines[one].insert(at, *value.get(b"\0\xff\"\\{}[],:\n")),
                _ => {
                    if let Some(line) = with_other_value(&lines[one], &lines[other], [&place, &value], change > 5) {
                        lines[one] = line;
                    }
                }
            }
        }
        if let Some(session) = try_read(&lines.join(&b'\n')) {
            assert!(!everything(&session, &mut Checker::default()).is_empty());
        }
    });
}

#[test]
fn the_scanner_agrees_with_serde_json() {
    use serde_json::Value;
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        "[a-c\"\\\\\n\u{1}é😀]{0,40}".prop_map(Value::from)
    ];
    let value = leaf.prop_recursive(4, 40, 5, |inner| {
        let object = prop::collection::vec(("[a-c\"]{0,9}", inner.clone()), 0..5).prop_map(Value::from_iter);
        prop_oneof![prop::collection::vec(inner, 0..5).prop_map(Value::from), object]
    });
    let config = ProptestConfig {
        cases: *CASES * 20,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let agrees = TestRunner::new(config).run(&value, |value| {
        let document = Document::parse(format!("{value:#}")).unwrap();
        prop_assert_eq!(document.root().compact(), value.to_string());
        prop_assert_eq!(document.root().text(), value.as_str().unwrap_or_default());
        Ok(())
    });
    assert_eq!(agrees, Ok(()));
}
