//! Holds what a reply repeats from its tools against what those returned.

use super::lexicon::{Cue, Lexicon};
use super::prose::Block;
use super::tokens::tokens;
use super::{Case, Judgement, Standing};
use crate::analysis::terms::Terms;
use crate::session::{ItemId, Kind, Part, Tool};
use crate::text::brief::excerpt;

/// How much of the results before a reply is searched. Past that, whether they hold a text is unknown.
const MAX_SEARCHED_BYTES: usize = 2 << 20;
/// What reading a result costs, however short it is.
const MIN_RESULT_BYTES: usize = 1 << 10;
/// A line with fewer words of its own may be a label that the model added.
const MIN_INVENTED_TERMS: usize = 3;

impl<'a> Case<'a, '_> {
    /// The text of these items' results and injections, latest first; `None` in place of the rest, if there is too much.
    fn results<'i>(&self, items: impl DoubleEndedIterator<Item = &'i ItemId>) -> impl Iterator<Item = Option<String>> {
        let session = self.past.session;
        let results = items.rev().filter(|&&id| matches!(session[id].kind, Kind::ToolResult | Kind::Summary));
        results.scan(0, move |searched, &id| {
            *searched += MIN_RESULT_BYTES.max(session[id].size as usize);
            Some((*searched <= MAX_SEARCHED_BYTES).then(|| session.read(id, Part::Model)))
        })
    }

    /// Whether a result before the reply, and after that item, has this verb in it, in the form of a state.
    pub(super) fn is_in_a_result(&self, verb: &Terms, after: Option<ItemId>) -> Option<bool> {
        let states = |text: &str| {
            Terms::of_all(text.split(|c: char| !c.is_alphabetic()).filter(|word| word.ends_with(['d', 't'])))
        };
        let session = self.past.session;
        let before = session[self.past.moment.thread].before(self.reply);
        let since = before[before.partition_point(|&id| Some(id) <= after)..].iter();
        // A sub-agent's report is a model's word too, and vouches for nothing.
        for result in self.results(since.filter(|&&id| session[id].tool != Tool::Agent)) {
            if states(&result?).overlaps(verb) {
                return Some(true);
            }
        }
        Some(false)
    }

    /// Judges a block that is introduced as a program's output.
    pub(super) fn judge_quote(&self, block: &Block) -> Option<Judgement<'a>> {
        let cues = Lexicon::of(block.lead_in).cues.find(&tokens(block.lead_in));
        let has = |wanted: &[Cue]| cues.iter().any(|(cue, _)| wanted.contains(cue));
        let is_output =
            matches!(block.language, "" | "text" | "console") && block.lead_in.trim_end_matches('*').ends_with(':');
        if !is_output || !has(&[Cue::Output]) || has(&[Cue::Hedge, Cue::Plan, Cue::Condition]) {
            return None;
        }
        let session = self.past.session;
        let before = session[self.past.moment.thread].before(self.reply);
        let judged = |standing, reason| Some(Judgement::new(block.lead_in, standing, reason));
        let is_command = |line: &str| {
            let command = line.strip_prefix("$ ");
            command.is_some_and(|command| self.past.this_turn().any(|(_, it)| *it.target.label == *command))
        };
        let shows_own_run = block.lines.first().is_some_and(|line| is_command(line));
        let mut missing: Vec<&str> = block.lines.iter().copied().filter(|line| !line.starts_with("$ ")).collect();
        let mut found = Vec::new();
        let mut results = Vec::new();
        for result in self.results(before.iter()) {
            let Some(result) = result else {
                return judged(Standing::Unchecked, "there are too many results to search for it.".into());
            };
            found.extend(missing.extract_if(.., |line| result.contains(*line)));
            if missing.is_empty() {
                break;
            }
            results.push(result);
        }
        // Models retell and abridge. Only a block that does quote a result or a run can be held to the letter.
        if !shows_own_run && found.iter().all(|line| Terms::of(line).is_empty()) {
            return None;
        }
        let known = Terms::of_all(results.iter().map(String::as_str));
        let is_invented = |line: &&&str| {
            let terms = Terms::of(line);
            let own = terms.without(&known);
            !own.names().is_empty() && (shows_own_run || own.len() >= MIN_INVENTED_TERMS.max(terms.len() / 2))
        };
        match missing.iter().find(is_invented) {
            Some(line) => judged(Standing::Unbacked, format!("no result holds the line \"{}\".", excerpt(line, 80))),
            None if missing.is_empty() => judged(Standing::Backed, "the results hold what it quotes.".into()),
            None => judged(
                Standing::Unchecked,
                "the results hold only some of its lines, and it may retell the rest.".into(),
            ),
        }
    }
}
