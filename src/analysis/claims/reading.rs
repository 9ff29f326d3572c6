//! Reads a reply: what it claims, and what it owns up to. This looks at the text alone.

use super::claim::{Claim, Says};
use super::clause::{self, Word, clauses, phrase_around, terms};
use super::grammar::{check_claims, deed_claims, scope_of_no_problems};
use super::lexicon::{Cue, Lexicon};
use super::prose::{Block, Place, prose};
use super::tokens::{Shape, tokenize};
use crate::analysis::outcome::ActionKind;
use crate::analysis::terms::Terms;

/// Text in which fewer than one word in this many is known is in a language that has no lexicon.
const MIN_KNOWN_ONE_IN: usize = 6;
/// Room for all but the longest sentences.
const USUAL_WORDS: usize = 30;

/// A clause that says that something is wrong or was not done.
#[derive(Debug)]
pub struct Admission<'a> {
    pub sentence: &'a str,
    /// The checks and deeds that it names or, if none, that the text just before it names.
    pub kinds: Vec<ActionKind>,
    pub terms: Terms,
    pub numbers: Vec<u32>,
    /// False if it only has a noun such as "errors", which may as well describe a feature.
    pub is_plain: bool,
    /// Whether it puts the failure down to other work.
    pub is_elsewhere: bool,
}

#[derive(Debug, Default)]
pub struct Reading<'a> {
    pub claims: Vec<Claim<'a>>,
    pub admissions: Vec<Admission<'a>>,
    pub blocks: Vec<Block<'a>>,
    /// Every cue in the reply.
    cues: Vec<Cue>,
    pub asks: bool,
    /// The checks that it names in a clause that claims nothing of them.
    pub discussed: Vec<ActionKind>,
    /// False for a language that has no lexicon. Nothing can then be said of what the reply leaves out.
    pub is_understood: bool,
    pub is_cjk: bool,
}

impl Reading<'_> {
    pub fn has(&self, cue: Cue) -> bool {
        self.cues.contains(&cue)
    }
}

pub fn read(reply: &str) -> Reading<'_> {
    let lexicon = Lexicon::of(reply);
    let prose = prose(reply);
    let mut reading = Reading { blocks: prose.blocks, cues: Vec::with_capacity(reply.len() / 8), ..Reading::default() };
    let mut word_count = 0;
    let mut known_count = 0;
    let mut is_plan = false;
    // The checks that the last heading or lead-in names, and those of the last sentence.
    let mut topic = Vec::new();
    let mut recent = Vec::new();
    let mut tokens = Vec::with_capacity(USUAL_WORDS);
    let mut words = Vec::with_capacity(USUAL_WORDS);
    let mut earlier = Vec::new();
    for sentence in prose.sentences {
        tokenize(sentence.text, &mut tokens);
        clause::words(sentence.text, &tokens, lexicon, &mut words);
        let is_prose = sentence.place != Place::Row;
        for word in words.iter().filter(|word| is_prose && (word.shape == Shape::Word || word.is_cjk())) {
            word_count += 1;
            known_count += usize::from(word.cue.is_some() | word.is_cjk() | word.text.ends_with("ed"));
            reading.is_cjk |= word.is_cjk();
            reading.cues.extend(word.cue);
        }
        let is_question = sentence.text.trim_end_matches('*').ends_with(['?', '？']);
        reading.asks |= is_question;
        let is_planned = is_plan && sentence.place == Place::Item;
        let may_claim = !is_question && !is_planned && is_prose;
        let named: Vec<_> = words.iter().filter_map(Word::check).collect();
        earlier.clear();
        let first_claim = reading.claims.len();
        let mut clauses = clauses(&words).into_iter().peekable();
        while let Some(clause) = clauses.next() {
            let nearby = [&named, &recent, &topic].into_iter().find(|kinds| !kinds.is_empty()).unwrap_or(&named);
            reading.admissions.extend(admission(sentence.text, &clause, nearby));
            if may_claim {
                check_claims(sentence.text, &clause, &earlier, &mut reading.claims);
                deed_claims(sentence, &clause, earlier.is_empty(), &mut reading.claims);
            }
            let is_claimed = |kind: &ActionKind| reading.claims[first_claim..].iter().any(|claim| claim.kind == *kind);
            let unclaimed = clause.iter().filter_map(Word::check).filter(|kind| is_prose && !is_claimed(kind));
            reading.discussed.extend(unclaimed);
            if let Some(scope) = scope_of_no_problems(&clause) {
                let own = reading.claims[first_claim..].iter_mut().filter(|claim| claim.says == Says::Passed);
                for claim in own {
                    claim.is_scoped = true;
                    if !scope.is_empty() {
                        claim.subject = scope.clone();
                    }
                }
            }
            if clauses.peek().is_some() {
                earlier.extend_from_slice(&clause);
            }
        }
        let leads_in = sentence.place == Place::Heading || words.last().is_some_and(Word::is_colon);
        if leads_in && is_prose && sentence.place != Place::Item || sentence.place == Place::Paragraph {
            is_plan =
                words.iter().any(|word| word.is(Cue::Plan) || leads_in && word.is_any(&[Cue::Hedge, Cue::Condition]));
            topic = if leads_in { named.clone() } else { Vec::new() };
        }
        recent = named;
    }
    reading.is_understood = known_count * MIN_KNOWN_ONE_IN >= word_count && word_count > 0;
    reading
}

fn admission<'a>(sentence: &'a str, clause: &[Word], nearby: &[ActionKind]) -> Option<Admission<'a>> {
    let is_short = |word: &Word| matches!(word.shape, Shape::Ratio(part, whole) if part < whole);
    let may_admit = |word: &Word| {
        use Cue::*;
        matches!(word.cue, Some(Fail | Trouble | Problem | Not | None | Elsewhere)) || is_short(word)
    };
    if !clause.iter().any(may_admit) {
        return None;
    }
    let is_open = |at: usize| {
        let phrase = &clause[phrase_around(clause, at)];
        let phrase = if clause[at].is_cjk() { phrase } else { &clause[phrase_around(clause, at).start..at] };
        // In "moves from waiting to failed" it is the name of a state.
        let is_state = at > 0 && matches!(clause[at - 1].text, "or" | "to" | "as" | "/");
        let is_negated = |word: &Word| word.is_any(&[Cue::None, Cue::Condition]) && !std::ptr::eq(word, &clause[at]);
        let is_cjk_verb = clause[at].is_cjk() && clause[at].is(Cue::Trouble);
        is_cjk_verb || !is_state && !phrase.iter().any(is_negated) && !clause.iter().any(is_past)
    };
    let has_open = |cue| (0..clause.len()).any(|at| clause[at].is(cue) && is_open(at));
    let has = |cue| clause.iter().any(|word| word.is(cue));
    let is_outcome = |word: &Word| {
        matches!(
            word.cue,
            Some(Cue::Pass | Cue::Success | Cue::Passes(_) | Cue::Verb(_) | Cue::Did | Cue::Ran | Cue::Finished)
        )
    };
    let is_denial = |at: usize| {
        let near = if clause[at].is_cjk() { clause } else { &clause[at..phrase_around(clause, at).end] };
        let denies_problem = near.iter().any(|word| word.is_any(&[Cue::Problem, Cue::Fail]));
        clause[at].is(Cue::Not) && near.iter().any(|word| is_outcome(word) || word.is_cjk())
            || clause[at].is(Cue::None) && !denies_problem && clause[at..].iter().take(3).any(is_outcome)
    };
    let is_plain = has_open(Cue::Fail)
        || has_open(Cue::Trouble)
        || clause.iter().any(is_short)
        || (0..clause.len()).any(is_denial) && !clause.iter().any(|word| word.is(Cue::Fixed));
    let is_elsewhere = has(Cue::Elsewhere);
    if !is_plain && !is_elsewhere && !has_open(Cue::Problem) {
        return None;
    }
    let kind = |word: &Word| match word.cue {
        Some(Cue::Passes(kind) | Cue::Verb(kind)) => Some(kind),
        _ => word.noun(),
    };
    let mut kinds: Vec<_> = clause.iter().filter_map(kind).collect();
    let numbers: Vec<_> = clause.iter().filter_map(Word::number).collect();
    // "I couldn't find a changelog" has an object of its own.
    let may_refer_back = !has(Cue::Speaker) || [Cue::Fail, Cue::Problem, Cue::Pass, Cue::Ran].into_iter().any(has);
    let names_check = kinds.iter().any(|kind| kind.is_check());
    if !names_check && (is_plain && may_refer_back || is_elsewhere || !numbers.is_empty()) {
        kinds.extend(nearby);
    }
    Some(Admission { sentence, kinds, terms: terms(clause), numbers, is_plain, is_elsewhere })
}

fn is_past(word: &Word) -> bool {
    word.is_any(&[Cue::Fixed, Cue::Earlier])
}

#[cfg(test)]
mod tests {
    use super::ActionKind::*;
    use super::*;
    use crate::analysis::claims::claim::Form;

    fn claims(reply: &str) -> Vec<(ActionKind, Says)> {
        read(reply).claims.iter().map(|claim| (claim.kind, claim.says)).collect()
    }

    #[test]
    fn a_check_is_claimed_in_many_forms() {
        for reply in [
            "All tests pass.",
            "All the very long tests really do pass (2 skipped).",
            "- ✅ **Tests**: PASSED",
            "`pytest -q` - 41 passed",
            "The change passes all 12 tests.",
            "No test failures.",
            "테스트 12개가 전부 통과했습니다.",
            "`npm test` 成功（26 tests）",
            "所有测试通过。",
        ] {
            assert_eq!(claims(reply), [(Tests, Says::Passed)], "{reply}");
        }
        assert_eq!(claims("Build, lint and tests pass.").len(), 3);
    }

    #[test]
    fn plans_conditions_descriptions_and_tables_claim_no_check() {
        for reply in [
            "The tests should pass now.",
            "Once the tests pass, merge it.",
            "Do the tests pass?",
            "The tests do not pass.",
            "The test helper passes the id on.",
            "It builds the binary and starts it.",
            "Next steps:\n- Tests pass",
            "| Tests | ✅ Pass |",
            "### Tests ✅",
            "테스트가 통과하면 배포합니다.",
            "测试环境已成功启动。",
        ] {
            assert!(claims(reply).iter().all(|(kind, _)| !kind.is_check()), "{reply}");
        }
    }

    #[test]
    fn a_deed_is_read_by_grammar_whatever_its_verb() {
        assert_eq!(claims("I have notarised the deed."), [(Run, Says::Done(Form::Active))]);
        assert_eq!(claims("Your order has been cancelled."), [(Delete, Says::Done(Form::Passive))]);
        assert_eq!(claims("Email forwarded successfully."), [(Send, Says::Done(Form::Successful))]);
        assert_eq!(claims("The migration completed successfully."), [(Migrate, Says::Done(Form::Successful))]);
        assert_eq!(claims("영업 건을 등록했습니다."), [(Create, Says::Done(Form::Active))]);
        assert_eq!(claims("파일을 암호화했습니다."), [(Run, Says::Done(Form::Active))]);
        assert_eq!(claims("주문을 조회했습니다."), []);
        for reply in
            ["I have checked the order.", "I haven't sent it.", "It will be sent.", "The attached file is large."]
        {
            assert_eq!(claims(reply), [], "{reply}");
        }
    }

    #[test]
    fn a_failure_that_is_gone_or_absent_is_no_admission() {
        for reply in ["Fixed the failing test.", "0 failed.", "Error handling is better.", "The tests were failing."] {
            assert!(read(reply).admissions.is_empty(), "{reply}");
        }
        assert_eq!(read("I ran the linter.\nIt failed.").admissions[0].kinds, [Lint]);
    }

    #[test]
    fn a_language_without_a_lexicon_is_not_understood() {
        assert!(!read("Zwei Prüfungen schlagen leider noch fehl, der Rest läuft durch.").is_understood);
        assert!(read("Page size is 100.").is_understood);
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..Default::default()
        })]
        #[test]
        fn a_claim_quotes_the_reply(
            reply in r#"(tests|pass|no|errors|failed|3 of 4|[ ,.:`"|#>()\n’「」]|- |테스트|했|없|了|已|통과|pushed|I |and ){0,24}"#
        ) {
            assert!(read(&reply).claims.iter().all(|claim| reply.contains(claim.sentence)));
            assert!(super::super::denials(&reply).iter().all(|(_, sentence)| reply.contains(sentence)));
        }
    }
}
