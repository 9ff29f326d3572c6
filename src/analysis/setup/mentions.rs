//! The lines of two contexts that name a tool or its server.

use std::ops::Range;

use foldhash::HashMap;
use regex::Regex;

use super::volatile::{Author, relative};
use super::{Category, Comparison, sections};
use crate::session::{Delivery, ItemId, Kind, Marks, Origin, Part, Role, Session};

/// Where one session has a line.
#[derive(Clone, Debug)]
pub struct Place {
    pub item: ItemId,
    /// The context file that holds it.
    pub file: Option<String>,
    pub text: String,
    /// Where the name stands in the text.
    pub found: Range<usize>,
}

/// A line of the context that names the tool or its server.
#[derive(Debug)]
pub struct Mention {
    /// The first in A and in B. At least one has it.
    pub places: [Option<Place>; 2],
    pub rank: Rank,
    /// Whether it names only the server.
    pub is_of_server: bool,
    /// `None` for a line of the conversation.
    category: Option<Category>,
}

impl Mention {
    /// Whether it is in the system prompt or another tool's definition, which a user seldom writes.
    pub fn is_stock(&self) -> bool {
        matches!(self.category, Some(Category::Tool | Category::SystemPrompt))
    }
}

/// The most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// In one session's set-up or prompts, and not in the other's.
    OneSide,
    /// In one session's set-up, where the other's log would not have it.
    Unverified,
    Both,
    /// In one session's replies, calls or results.
    Conversation,
}

/// Its first group is a name of the tool, and its second the server's. Only ASCII continues a name, since other
/// scripts join their particles to it.
pub(super) fn pattern<'n>(names: impl Iterator<Item = &'n str>, server: Option<&str>) -> Result<Regex, regex::Error> {
    let names: Vec<String> = names.map(regex::escape).collect();
    let server = server.map(|server| format!("|((?:mcp__)?(?i:{})(?:__)?)", regex::escape(server))).unwrap_or_default();
    Regex::new(&format!("(?:^|[^A-Za-z0-9_])(?:({}){server})(?:$|[^A-Za-z0-9_])", names.join("|")))
}

pub(super) fn mentions(comparison: &Comparison, pattern: &Regex, spellings: &[&str]) -> Vec<Mention> {
    let mut mentions: Vec<Mention> = Vec::new();
    let mut positions: HashMap<String, usize> = HashMap::default();
    for (side, own) in comparison.sides.iter().enumerate() {
        let session = own.profile.session;
        let is_own = |id: ItemId| {
            spellings.contains(&session.name(session.call_of(id).unwrap_or(id))) && session[id].kind != Kind::Injection
        };
        let items = session[own.profile.thread].items().iter().copied();
        let mut sent: Vec<ItemId> =
            items.filter(|&id| matches!(session.delivery(id), Delivery::Sent(_)) && !is_own(id)).collect();
        // A line of the set-up that a result quotes is the set-up's.
        sent.sort_by_key(|&id| category(session, id).is_none());
        for id in sent {
            let category = category(session, id);
            let rank = match category {
                None if session[id].kind == Kind::Prompt => Rank::OneSide,
                None => Rank::Conversation,
                Some(category) if comparison.sides[1 - side].would_record(own, category, id) => Rank::OneSide,
                Some(_) => Rank::Unverified,
            };
            for (place, is_of_server) in places(session, id, pattern) {
                let key = comparison.mask.key(&place.text, category.map_or(Author::Person, Category::author));
                let at = *positions.entry(key).or_insert(mentions.len());
                if at == mentions.len() {
                    mentions.push(Mention { places: [None, None], rank, is_of_server, category });
                }
                let mention = &mut mentions[at];
                mention.places[side].get_or_insert(place);
                if mention.places.iter().all(Option::is_some) {
                    mention.rank = Rank::Both;
                }
            }
        }
    }
    mentions.sort_by_key(|it| (it.rank, it.is_stock(), it.is_of_server, it.category.is_none(), it.category));
    mentions
}

/// `None` for an item of the conversation.
fn category(session: &Session, id: ItemId) -> Option<Category> {
    let item = &session[id];
    Some(match session.source(id).origin {
        _ if item.role == Role::Definition => Category::Tool,
        _ if !matches!(item.kind, Kind::System | Kind::Injection) => return None,
        Origin::ContextFile => Category::ContextFile,
        Origin::Hook => Category::Hook,
        Origin::Server => Category::Server,
        Origin::Skill => Category::Skill,
        _ if item.is(Marks::SKILL_LIST) => Category::Skill,
        _ if item.kind == Kind::System => Category::SystemPrompt,
        Origin::Extension => Category::Injection,
        _ if item.screen.is_seen() => return None,
        _ => Category::Injection,
    })
}

/// Each line of an item that has a name in it, and whether that is only the server's.
fn places(session: &Session, id: ItemId, pattern: &Regex) -> Vec<(Place, bool)> {
    let mut text = session.read(id, Part::Model);
    if session[id].role == Role::Definition {
        text = sections::definition(&text).unwrap_or_default();
    }
    if !pattern.is_match(&text) {
        return Vec::new();
    }
    let is_bundle = session.source(id).origin == Origin::ContextFile && !session[id].is(Marks::SKILL_LIST);
    let files = if is_bundle { sections::files(&text) } else { vec![sections::File { path: None, text: &text }] };
    let mut places = Vec::new();
    for file in files {
        for line in file.text.lines().map(str::trim) {
            let hits: Vec<_> = pattern.captures_iter(line).collect();
            let tool = hits.iter().find_map(|hit| hit.get(1));
            let Some(found) = tool.or_else(|| hits.first()?.get(2)) else { continue };
            let has_words =
                [&line[..found.start()], &line[found.end()..]].iter().any(|rest| rest.contains(char::is_alphanumeric));
            // A harness's lists and headings have the bare name, which the facts already tell of.
            if has_words || is_bundle || session[id].kind == Kind::Prompt {
                let file = file.path.map(|path| relative(session, path));
                places.push((Place { item: id, file, text: line.to_owned(), found: found.range() }, tool.is_none()));
            }
        }
    }
    places
}
