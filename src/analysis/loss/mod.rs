//! What goes missing when no call fails: a response that ends wrongly, and context that never arrives or is lost.
//!
//! Each function looks at the index first, and reads text only for the few items that pass.

pub mod agent;
pub mod departure;
pub mod ending;
pub mod imitation;
pub mod media;
pub mod preview;
pub mod question;
pub mod rejection;
pub mod repetition;
pub mod server;
pub mod tokens;
mod words;

use std::sync::LazyLock;

use crate::session::{Caller, Item, ItemId, Kind, Marks, Part, Session, Thread};

/// How much of a prompt is searched for what it asks.
const PROMPT_BYTES: usize = 4 << 10;

pub fn load_word_list() {
    LazyLock::force(&words::WORDS);
}

/// Whether the model wrote this call itself, as against a script, the user or the harness.
fn is_models_call(item: &Item) -> bool {
    item.kind == Kind::ToolCall && item.caller == Caller::Model && !item.is(Marks::SYNTHETIC)
}

/// What the user, the model and the tools say to each other, without thinking, injections and a script's steps.
fn is_talk(item: &Item) -> bool {
    matches!(item.kind, Kind::Prompt | Kind::Reply | Kind::ToolCall | Kind::ToolResult) && item.caller != Caller::Script
}

/// The items of the same turn that follow an item.
fn rest_of_turn(session: &Session, id: ItemId) -> impl Iterator<Item = ItemId> {
    session[session[id].thread].after(id).iter().copied().take_while(|&later| session[later].kind != Kind::Prompt)
}

/// The start of the prompt that opened an item's turn.
fn prompt_of(session: &Session, id: ItemId) -> String {
    let first = session[session[id].thread].turn(id).first().filter(|&&first| session[first].kind == Kind::Prompt);
    first.map(|&prompt| session.read_start(prompt, Part::Content, PROMPT_BYTES)).unwrap_or_default()
}

/// The items that were read after the request before this one was made, and before this one was.
fn read_before(thread: &Thread, number: u32) -> &[ItemId] {
    let count =
        |number| thread.request(number).map_or(0, |request| thread.before(ItemId::at(request.position as usize)).len());
    let end = count(number);
    &thread.items()[count(number.saturating_sub(1)).min(end)..end]
}
