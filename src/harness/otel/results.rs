//! A tool's span as the result of a call, and what the next request made of that result.

use std::cell::OnceCell;
use std::collections::VecDeque;

use super::span::{Id, Run};
use crate::api::{Block, canonical};
use crate::session::{
    Axis, Builder, Delivery, Draft, ItemId, Kind, Marks, Name, Part, Place, Screen, Session, Status, Text, fingerprint,
};
use crate::text::json::Document;

/// How many of the latest calls a tool's span can be about.
const MAX_CALLS: usize = 4096;
/// A shorter text, such as "ok", can be inside an error's message by chance.
const MIN_QUOTED_BYTES: usize = 12;

/// A tool's span, with what its trace adds.
pub struct Outcome {
    pub run: Run,
    pub trace: Id,
    pub span: Id,
    pub scope: Option<Id>,
    pub place: Place,
    pub error: Option<Text>,
    /// The first item that was added after the tool ran.
    pub next_item: ItemId,
}

struct Call {
    item: ItemId,
    trace: Id,
    scope: Option<Id>,
    name: Name,
    id: Option<u64>,
    has_run: bool,
    spellings: OnceCell<[u64; 2]>,
}

#[derive(Default)]
pub struct Calls(VecDeque<Call>);

impl Calls {
    /// Takes note of the calls among the items from this index on.
    pub fn note(&mut self, first: usize, trace: Id, scope: Option<Id>, session: &Session) {
        for item in (first..session.len()).map(ItemId::at).filter(|&id| session[id].kind == Kind::ToolCall) {
            let id = Some(session.read(item, Part::CallId)).filter(|id| !id.is_empty()).map(fingerprint);
            self.0.push_back(Call {
                item,
                trace,
                scope,
                name: session[item].name,
                id,
                has_run: false,
                spellings: OnceCell::new(),
            });
        }
        self.0.drain(..self.0.len().saturating_sub(MAX_CALLS));
    }

    /// The call that a tool ran for: by its id, else by name, arguments and order. `anywhere` allows a call of another
    /// trace, as after an approval.
    pub fn find(&mut self, outcome: &Outcome, anywhere: bool, session: &Session) -> Option<ItemId> {
        let id = Some(&outcome.run.call_id).filter(|id| !id.is_empty()).map(fingerprint);
        let name = session.find_name(&outcome.run.name);
        let is_near = |call: &Call| anywhere || (call.trace == outcome.trace && call.scope == outcome.scope);
        let is_open = |call: &Call| {
            let is_waiting = |result| result >= outcome.next_item || session.delivery(result) == Delivery::Pending;
            session.result_of(call.item).is_none_or(is_waiting)
        };
        let by_id = id.and_then(|_| self.0.iter().rposition(|call| call.id == id && is_near(call)));
        let by_name = || {
            let arguments = fingerprint(canonical(&outcome.run.arguments.read(&session.store)));
            let differs =
                |call: &Call| !call.spellings.get_or_init(|| spellings(call.item, session)).contains(&arguments);
            let may_be = |call: &Call| Some(call.name) == name && call.id.and(id).is_none() && is_near(call);
            let candidates = self.0.iter().enumerate().filter(|(_, call)| may_be(call) && is_open(call));
            let ranked = candidates.map(|(at, call)| (differs(call), call.has_run, at));
            // A second run for one call is a retry, and has the same arguments.
            ranked.filter(|&(differs, has_run, _)| !(differs && has_run)).min().map(|(.., at)| at)
        };
        let call = by_id.or_else(by_name).map(|at| &mut self.0[at])?;
        call.has_run = true;
        Some(call.item)
    }
}

/// The fingerprints of a call's arguments, and of the first one's value, which is all that LangChain records of one.
fn spellings(call: ItemId, session: &Session) -> [u64; 2] {
    let arguments = canonical(&session.read(call, Part::Content));
    let first =
        Document::parse(arguments.as_str()).and_then(|all| Some(canonical(&all.root().members().next()?.1.text())));
    [fingerprint(&arguments), first.map_or(0, fingerprint)]
}

impl Outcome {
    /// Gives a call its result, which waits for the next request. A retry takes the place of the run before it.
    pub fn answer(&self, call: ItemId, out: &mut Builder) {
        out.thread = out.session()[call].thread;
        let Some(result) = out.session().result_of(call) else {
            let id = out.session().text(call, Part::CallId);
            out.push(self.describe(unseen_result()).with(Part::CallId, id).about(call));
            return;
        };
        let session = out.session();
        let is_sent = matches!(session.delivery(result), Delivery::Sent(_));
        let sent = is_sent.then(|| session.text(result, Part::Model));
        let earlier = Draft::bookkeeping("earlier run", session.text(result, Part::Content));
        if !is_sent {
            out.add(earlier.with(Part::Raw, out.session().text(result, Part::Raw)));
        }
        out.amend(result, |draft| self.describe(draft).with(Part::Raw, self.place.raw.clone()));
        if let Some(sent) = sent {
            compare(result, sent, out);
        }
    }

    /// Adds the call too, where the trace does not have the reply that made it, or where the program did.
    pub fn add_with_call(&self, is_models: bool, out: &mut Builder) -> ItemId {
        let request = out.session()[out.thread].last_request();
        let [call, result] = [Draft::new(Kind::ToolCall, self.run.arguments.clone()), self.describe(unseen_result())]
            .map(|draft| draft.name(&self.run.name).with(Part::CallId, self.run.call_id.clone()).mark(Marks::EXTERNAL));
        let call = call.screen(Screen::Unknown).mark(Marks::SYNTHETIC);
        let [call, result] = match is_models {
            true => [call.answers(request).because("Only the tool's span shows this call."), result],
            false => [call, result].map(|draft| {
                let reason = "No reply asked for this, so the program ran it. What the model got of it is unknown.";
                draft.axis(Axis::Entry).mark(Marks::UNSURE).because(reason)
            }),
        };
        let call = out.push(call);
        out.push(result.about(call));
        call
    }

    fn describe<'a>(&self, draft: Draft<'a>) -> Draft<'a> {
        let output = self.run.output.clone();
        match self.error.clone() {
            Some(error) => draft.with(Part::Content, error).with(Part::Details, output).status(Status::Failed),
            None => draft.with(Part::Content, output).with(Part::Details, "").status(Status::None),
        }
    }
}

pub fn unseen_result() -> Draft<'static> {
    let reason = "The tool's span has this, and the next request's span tells what the model got.";
    Draft::new(Kind::ToolResult, "").screen(Screen::Unknown).because(reason)
}

/// Says what the model got for a result that was known from the tool's span.
pub fn deliver(result: ItemId, block: &Block, out: &mut Builder) {
    compare(result, block.text.clone(), out);
    if block.error {
        out.amend(result, |draft| draft.status(Status::Failed).mark(Marks::ERROR_FLAG));
    }
}

/// Makes the result the text that was sent, and keeps whatever else the tool's span said as its details.
fn compare(result: ItemId, sent: Text, out: &mut Builder) {
    let session = out.session();
    let [own, output] = [Part::Content, Part::Details].map(|part| session.text(result, part));
    let [own_text, output_text, sent_text] = [&own, &output, &sent].map(|text| text.read(&session.store));
    // Every framework words an error and encodes a value in its own way, so a difference alone is no warning.
    let rewritten = Marks::REWRITTEN | Marks::ROUTINE;
    let (details, marks) = if session[result].status == Status::Failed {
        let is_quoted = sent_text.len() >= MIN_QUOTED_BYTES && own_text.contains(&sent_text);
        // Spans do not show whether a flag went with an error's text, so one is assumed, and its delivery stays unknown.
        let marks = if is_quoted || is_reencoding(&own_text, &sent_text) { Marks::ERROR_FLAG } else { rewritten };
        (if output_text == sent_text { own } else { Text::join([own, output], "\n") }, marks)
    } else if own_text == sent_text {
        return;
    } else if is_reencoding(&own_text, &sent_text) {
        (Text::default(), Marks::empty())
    } else {
        (own, if is_wrapping(&own_text, &sent_text) { Marks::empty() } else { rewritten })
    };
    out.amend(result, |draft| draft.with(Part::Content, sent).with(Part::Details, details).mark(marks));
}

/// Whether the text that was sent has all the words of the tool's own, however either is quoted or spaced.
pub fn is_reencoding(own: &str, sent: &str) -> bool {
    let words = |text: &str| {
        let text = serde_json::from_str(text).unwrap_or_else(|_| text.to_owned());
        canonical(&text).replace("\\n", "").to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
    };
    own.is_empty() || sent.contains(own) || words(sent).contains(&words(own))
}

/// Whether the tool's output is JSON, such as a framework's message object, of which one string was sent.
pub fn is_wrapping(own: &str, sent: &str) -> bool {
    !sent.is_empty() && Document::parse(own).is_some_and(|own| own.root().strings().any(|text| text.text() == sent))
}
