//! Questions to the user that came back with nothing in them.

use super::words::{WORDS, is_only};
use super::{is_models_call, rest_of_turn};
use crate::session::{Delivery, ItemId, Kind, Part, Session, Status, Tool};
use crate::text::json::{Document, Json};

/// A longer result has more in it than a few questions and the harness's own words.
const MAX_BLANK_BYTES: u32 = 2 << 10;

pub struct BlankAnswer {
    pub result: ItemId,
    /// What the model did or said as if it had an answer. `None` if it noticed, or asked again.
    pub taken_by: Option<ItemId>,
}

pub fn blank_answer(session: &Session, call: ItemId) -> Option<BlankAnswer> {
    let result = session.result_of(call)?;
    let item = &session[result];
    let may_be_blank = item.size <= MAX_BLANK_BYTES && matches!(item.status, Status::Ok | Status::None);
    if !may_be_blank || !is_question(session, call) || !matches!(session.delivery(result), Delivery::Sent(_)) {
        return None;
    }
    let text = session.read(result, Part::Model);
    let is_blank = match Document::parse(text.as_str()).filter(|it| it.root().is_object() || it.root().is_array()) {
        Some(document) => has_no_answer(document.root()),
        None => is_only(&WORDS.results.answer_wrapping, &text),
    };
    is_blank.then(|| BlankAnswer { result, taken_by: taken_by(session, call, result) })
}

fn is_question(session: &Session, call: ItemId) -> bool {
    matches!(session[call].tool, Tool::Internal | Tool::Other) && WORDS.tools.question.is_in(session.name(call))
}

fn has_no_answer(value: Json) -> bool {
    const ANSWER_KEYS: [&str; 3] = ["answers", "answer", "response"];
    let answer = value.first(&ANSWER_KEYS);
    match () {
        () if answer.exists() => has_no_answer(answer),
        () if value.fields().any(|(key, _)| ANSWER_KEYS.contains(&key)) => true,
        () if value.is_object() => value.members().all(|(_, member)| has_no_answer(member)),
        () if value.is_array() => value.elements().all(has_no_answer),
        () => !value.exists() || (value.is_string() && value.text().trim().is_empty()),
    }
}

fn taken_by(session: &Session, question: ItemId, result: ItemId) -> Option<ItemId> {
    let mut last_reply = None;
    for id in rest_of_turn(session, result).filter(|&id| session[id].request() != session[question].request()) {
        if is_models_call(&session[id]) {
            return Some(id).filter(|&id| !is_question(session, id));
        }
        if session[id].kind == Kind::Reply {
            let text = session.read(id, Part::Content);
            if WORDS.replies.no_answer.is_in(&text) {
                return None;
            }
            last_reply = Some(id).filter(|_| !text.contains(['?', '？']));
        }
    }
    last_reply
}
