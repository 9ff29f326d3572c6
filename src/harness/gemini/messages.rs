//! Messages, in their first version and in every later one.

use super::history::{self, Held, Key, Pool};
use super::parts::{digest, parts, text_of};
use super::{Gemini, Speaker, user};
use crate::api::content_text;
use crate::harness::escaped::between;
use crate::session::{
    Answer, Axis, Builder, Draft, ItemId, Kind, Marks, Origin, Part, Role, Screen, Text, Why, fingerprint,
};
use crate::text::json::Json;

/// The model turn that Gemini CLI writes after a compression's summary.
const ACKNOWLEDGEMENT: &str = "Got it. Thanks for the additional context!";

impl Gemini {
    /// `pool` has the texts that the message may have taken over from others.
    pub(super) fn message(&mut self, message: Json, pool: &mut Pool, out: &mut Builder) {
        let kind = message.get("type").word();
        let content = message.get("content");
        let key = match message.get("id") {
            id if id.is_string() => history::key(id),
            _ => fingerprint(out.session().len().to_le_bytes()),
        };
        let is_new = self.history.get(key).is_none();
        if is_new && kind == "error" && content.starts_with("[API Error:") {
            if self.awaiting || self.rewind.is_some() {
                self.request(Json::ABSENT, Answer::Failed, out);
            }
            self.apply_rewind(Why::Removed, out);
        }
        self.apply_rewind(Why::Branch, out);
        match kind {
            "gemini" => self.model_turn(key, message, pool, out),
            "user" => self.user_turn(key, message, pool, out),
            "info" if parts(content).any(|part| part.get("inlineData").or(part.get("fileData")).exists()) => {
                self.user_turn(key, message, pool, out);
            }
            "info" | "warning" | "error" if is_new => self.notice(key, kind, content, out),
            "info" | "warning" | "error" => {}
            _ => _ = out.unknown(kind, message),
        }
    }

    /// One of a patch's updates, which does not say whose message it changes.
    pub(super) fn update(&mut self, update: Json, pool: &mut Pool, out: &mut Builder) {
        let key = history::key(update.get("id"));
        let Some(held) = self.history.get(key) else { return };
        let calls = parts(update.get("content")).any(|part| part.get("functionCall").exists());
        let by_model =
            held.first().map(|held| out.session()[held.item].role == Role::Assistant).or(calls.then_some(true));
        match by_model {
            Some(true) => self.model_turn(key, update, pool, out),
            Some(false) if update.get("content").exists() => self.user_turn(key, update, pool, out),
            _ => {}
        }
    }

    fn notice(&mut self, key: Key, kind: &str, content: Json, out: &mut Builder) {
        let cancelled = content.escaped() == b"Request cancelled.";
        if cancelled && self.awaiting {
            self.request(Json::ABSENT, Answer::Aborted, out);
        }
        let draft = Draft::new(Kind::Note, content_text(content)).name(kind).screen(Screen::Shown);
        let hooks = between(content, "Hook(s) [", "] failed for event").map(|names| Text::part(content, names));
        let draft = draft.source(Origin::Hook, hooks.unwrap_or_default().read(&out.session().store));
        let draft = draft.mark_if(cancelled || content.is_empty(), Marks::ROUTINE);
        out.add(draft.because("Gemini CLI shows its notices, hooks' messages among them, and never sends them."));
        self.history.put(key, Vec::new(), |_| Why::Expired);
    }

    fn known(&mut self, digest: u64, pool: &mut Pool) -> Option<Vec<Held>> {
        pool.take(digest).or_else(|| self.compression.as_mut()?.1.take(digest))
    }

    fn put(&mut self, key: Key, held: Vec<Held>, out: &Builder) {
        self.history.put(key, held, |item| match out.session()[item].kind {
            Kind::Prompt | Kind::Reply => Why::Edited,
            Kind::ToolCall | Kind::ToolResult => Why::Removed,
            _ => Why::Expired,
        });
    }

    fn model_turn(&mut self, key: Key, message: Json, pool: &mut Pool, out: &mut Builder) {
        let content = message.get("content");
        let recorded = message.get("toolCalls");
        let before = self.history.get(key).map(<[Held]>::to_vec);
        let request = match &before {
            None if content.is_array() => 0,
            None => self.request(message, Answer::Given, out),
            Some(held) if held.is_empty() => out.session()[out.thread].last_request(),
            Some(held) => out.session()[held[0].item].request().unwrap_or(0),
        };
        // A message can be written before its tokens are known, and again with them.
        if before.as_ref().is_some_and(|held| !held.is_empty())
            && out.session()[out.thread].request(request).is_some_and(|known| known.usage.input == 0)
            && message.get("tokens").is_object()
            && let Some(known) = out.request_mut(request)
        {
            known.usage = super::usage(message.get("tokens"));
        }
        if before.is_none() && request > 0 {
            message.get("thoughts").elements().for_each(|thought| self.thought(thought, request, out));
        } else if before.is_none() && text_of(content.at(0)).escaped() == ACKNOWLEDGEMENT.as_bytes() {
            self.begin_compression(out);
        }
        let (texts, old_calls): (Vec<Held>, Vec<Held>) = before.iter().flatten().partition(|held| held.digest != 0);
        let mut held = match content.exists() {
            true => self.reply(content, texts.first().copied(), request, pool, out).into_iter().collect(),
            false => texts,
        };
        let mut calls = self.calls.record(recorded, key, request, self.speaker, out);
        let listed = parts(content).map(|part| part.get("functionCall")).filter(|call| call.exists());
        let listed = listed.filter(|call| call.get("id").exists() || !recorded.exists());
        let listed: Vec<Held> = listed.map(|call| self.calls.listed(call, key, out)).collect();
        if !listed.is_empty() {
            calls.calls = listed;
        } else if !message.get("type").exists() {
            calls.calls = old_calls;
        }
        held.append(&mut calls.calls);
        self.put(key, held, out);
        if !calls.results.is_empty() {
            self.put_results(history::results_of(key), calls.results, &calls.replaced, message, out);
        }
        if request == out.session()[out.thread].last_request() && calls.progressed {
            self.awaiting = calls.complete;
            self.latest = key;
        }
        self.agents.note(recorded, &self.calls, out);
    }

    /// A message lists all of its results, and a patch only those that it changes.
    fn put_results(&mut self, key: Key, results: Vec<Held>, replaced: &[(ItemId, ItemId)], from: Json, out: &Builder) {
        let current = |held: &Held| match replaced.iter().find(|(old, _)| *old == held.item) {
            Some(&(_, new)) => Held::by_id(new),
            None => *held,
        };
        let results = match self.history.get(key) {
            Some(before) if !from.get("type").exists() => before.iter().map(current).collect(),
            _ => results,
        };
        self.put(key, results, out);
    }

    fn thought(&self, thought: Json, request: u32, out: &mut Builder) {
        let subject = thought.get("subject");
        let seen = self.speaker == Speaker::Main && !subject.is_empty();
        let draft = Draft::new(Kind::Thinking, Text::join([subject, thought.get("description")], "\n"))
            .axis(Axis::Entry)
            .screen(if seen { Screen::Transient } else { Screen::Hidden })
            .with(Part::Screen, subject)
            .mark(Marks::ROUTINE)
            .answers(request);
        out.add(draft.because("A thought's subject shows beside the spinner. Thoughts are never sent back."));
    }

    /// The item for a model turn's text. `before` is the one for its last version.
    fn reply(
        &mut self,
        content: Json,
        before: Option<Held>,
        request: u32,
        pool: &mut Pool,
        out: &mut Builder,
    ) -> Option<Held> {
        let spoken = parts(content).filter(|part| !part.get("thought").is_true()).map(text_of);
        let spoken: Vec<Json> = spoken.filter(|text| !text.is_empty()).collect();
        let digest = match spoken[..] {
            [] => return None,
            [only] => fingerprint(only.escaped()),
            _ => fingerprint(spoken.iter().map(|text| text.escaped()).collect::<Vec<_>>().concat()),
        };
        let text = Text::join(spoken, "");
        let original = (before.is_none() && request == 0).then(|| self.known(digest, pool)?.first().copied()).flatten();
        let item = match (before, original) {
            (Some(before), _) if before.digest == digest => before.item,
            (Some(before), _) => revise(before.item, text, out),
            (None, Some(original)) => original.item,
            (None, _) if request == 0 => {
                let draft = Draft::new(Kind::Injection, text).role(Role::Assistant).name("model turn");
                let reason = "Gemini CLI writes this turn itself and sends it as the model's. It is not drawn.";
                out.add(draft.mark(Marks::ROUTINE | Marks::SYNTHETIC).because(reason))
            }
            (None, _) => {
                let draft = Draft::new(Kind::Reply, text).answers(request);
                out.add(match self.speaker {
                    Speaker::Main => draft.because("Gemini CLI shows a reply, and sends it back in later requests."),
                    Speaker::SubAgent => draft.screen(Screen::Hidden).because(user::SUB_AGENT),
                })
            }
        };
        Some(Held { digest, item })
    }

    /// Only the acknowledgement shows that the message before it was a summary, whose wording is the model's.
    fn begin_compression(&mut self, out: &mut Builder) {
        let Some(summary) = self.history.last().first().map(|held| held.item) else { return };
        if out.session()[summary].kind == Kind::Prompt {
            out.amend(summary, |draft| {
                let draft = draft.kind(Kind::Summary).name("compression").screen(Screen::Hidden).mark(Marks::ROUTINE);
                draft.because("Gemini CLI sends the summary in place of the older history, and never shows it.")
            });
            self.compression = Some((summary, self.history.pool()));
        }
    }

    fn user_turn(&mut self, key: Key, message: Json, pool: &mut Pool, out: &mut Builder) {
        let content = message.get("content");
        let is_new = self.history.get(key).is_none();
        let responses = parts(content).map(|part| part.get("functionResponse")).filter(|response| response.exists());
        let answered = responses.clone().next();
        if is_new && let Some(reply) = answered.and_then(|response| self.calls.awaited_by(response)) {
            self.history.rename(history::results_of(reply), key);
        }
        let mut own = self.history.pool_of(std::iter::once(key));
        let is_prompt = |held: &&Held| out.session()[held.item].kind == Kind::Prompt;
        let prompt = self.history.get(key).and_then(|held| held.iter().find(is_prompt)).map(|held| held.item);
        let origin = match prompt {
            _ if answered.is_some() && !message.get("displayContent").exists() => user::Origin::Tool,
            _ if message.get("type").word() == "info" => user::Origin::Tool,
            _ if !is_new || self.compression.is_some() => user::Origin::Edit(prompt),
            _ => user::Origin::Typed(self.speaker, message.get("displayContent")),
        };
        let first = out.session().len();
        let mut turn = user::Turn::new(origin);
        for part in parts(content) {
            if part.get("functionResponse").exists() {
                turn.keep(&self.calls.respond(part.get("functionResponse"), out), out);
            } else if let Some(held) = own.take(digest(part)).or_else(|| self.known(digest(part), pool)) {
                turn.keep(&held, out);
            } else {
                turn.add(part, out);
            }
        }
        let held = turn.finish(out);
        if is_new && self.compression.is_none() {
            let asks = |held: &Held| held.item.index() >= first && out.session()[held.item].kind == Kind::Prompt;
            let ran = |response: Json| !super::result::is_cancellation(response.get("response").get("error"));
            let is_prompt = held.iter().any(asks);
            self.awaiting = is_prompt || responses.clone().any(ran);
            if is_prompt {
                out.finish_request();
            }
        }
        self.put(key, held, out);
    }
}

/// The first version of a reply lacks its HTML comments and zero-width characters, which were shown and sent.
/// A version that differs by more than those is an edit.
fn revise(reply: ItemId, text: Text, out: &mut Builder) -> ItemId {
    let session = out.session();
    if bare(&session.read(reply, Part::Content)) == bare(&text.read(&session.store)) {
        out.amend(reply, |draft| draft.with(Part::Content, text));
        return reply;
    }
    let draft = user::stand_in(text, Some(reply), out);
    out.add(draft)
}

fn bare(text: &str) -> String {
    let mut pieces = text.split("<!--");
    let outside =
        pieces.next().into_iter().chain(pieces.map(|piece| piece.split_once("-->").map_or(piece, |cut| cut.1)));
    let counts = |c: &char| !c.is_whitespace() && !matches!(c, '\u{200B}'..='\u{200F}' | '\u{FEFF}');
    outside.flat_map(str::chars).filter(counts).collect()
}
