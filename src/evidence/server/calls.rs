//! The session's calls, indexed by all that a record may name them by, and the time in which each was under way.

use foldhash::{HashMap, HashSet};

use super::facts::Facts;
use super::fields::normal;
use super::stamp::{HOUR, Interval, SECOND};
use crate::evidence::call_ids;
use crate::session::{ItemId, Kind, Part, Role, Session, ThreadId};
use crate::source::Store;
use crate::text::time::Millis;

/// How many calls of one tool can be under way at once.
pub const MAX_OPEN: usize = 64;
/// How long a call may take that no request has followed.
pub const MAX_CALL: Millis = HOUR;
/// A shorter word is no id unless a key says so.
const MIN_ID_BYTES: usize = 6;
/// An id that ends in a number of up to this many digits is a counter, which other conversations have too.
const MAX_COUNTER_DIGITS: usize = 4;
/// How the providers' call ids start.
const CALL_PREFIXES: [&str; 3] = ["call_", "toolu_", "tooluse_"];
/// Beside one of these, the word "tool" is about the tools on offer and not about a call.
const SETUP_WORDS: &[&str] = &[
    "list",
    "listing",
    "load",
    "loading",
    "refresh",
    "register",
    "registry",
    "discover",
    "discovery",
    "schema",
    "schemas",
    "definitions",
    "catalog",
    "config",
];

pub struct Call {
    pub id: ItemId,
    /// When the request was made that it answers.
    pub start: Option<Millis>,
}

/// What a record names calls by. Each part narrows them down.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Key {
    conversation: Option<String>,
    /// A call's id or a tool's name.
    name: Option<String>,
}

/// The calls that share a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Group(usize);

/// How firmly a record is tied to a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    Tool,
    Conversation,
    Id,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mention {
    /// An id that only one call can have.
    One(Group),
    Some(Group, Basis),
    /// A call or a conversation that is not this session's.
    Foreign,
    Nothing,
}

#[derive(Default)]
pub struct Calls {
    taken: usize,
    pub calls: Vec<Call>,
    keys: HashMap<Key, Group>,
    /// Indexes of `calls`, in order of their start.
    groups: Vec<Vec<usize>>,
    /// Those on offer too, so that a record about one that was not called is not taken for another's.
    tools: HashSet<String>,
    /// The tools by their names without case and punctuation, since code and routes spell them in their own way.
    spellings: HashMap<String, String>,
    ids: HashSet<String>,
    /// For each thread so far, its conversation's id.
    threads: Vec<Option<String>>,
    conversations: HashSet<String>,
    /// How the ids of calls, and those of conversations, start.
    call_prefixes: HashSet<String>,
    conversation_prefixes: HashSet<String>,
    /// From the first item's time to the last's.
    pub span: Option<Interval>,
}

impl Calls {
    /// Takes up the log's new items. `on_name` is told of each new call's id and tool, with its start.
    pub fn update(&mut self, log: &Session, store: &Store, mut on_name: impl FnMut(&str, Option<Millis>)) {
        for (thread, _) in log.threads().skip(self.threads.len()).filter(|_| !log.is_empty()) {
            let conversation = conversation_of(log, thread, &self.threads);
            self.conversation_prefixes.extend(conversation.as_deref().and_then(prefix).map(str::to_owned));
            self.conversations.extend(conversation.clone());
            self.threads.push(conversation);
        }
        for id in log.ids().skip(std::mem::replace(&mut self.taken, log.len())) {
            let item = &log[id];
            if let Some(time) = log.time(id) {
                let span = self.span.get_or_insert(Interval { from: time, to: time });
                *span = Interval { from: span.from.min(time), to: span.to.max(time) };
            }
            if item.role == Role::Definition {
                self.add_tool(log.name(id));
            } else if item.kind == Kind::ToolCall {
                let request = item.request().and_then(|number| log[item.thread].request(number));
                let start = request.map(|request| request.time).filter(|&time| time != 0).or_else(|| log.time(id));
                let call_id = log.text(id, Part::CallId).read(store);
                self.add_tool(log.name(id));
                self.ids.extend(call_ids(&call_id).map(str::to_owned));
                self.call_prefixes.extend(call_ids(&call_id).filter_map(prefix).map(str::to_owned));
                let names: Vec<&str> = call_ids(&call_id).chain(tool_names(log.name(id))).collect();
                names.iter().for_each(|name| on_name(name, start));
                self.add(Call { id, start }, item.thread, &names);
            }
        }
    }

    fn add_tool(&mut self, name: &str) {
        for name in tool_names(name) {
            if self.tools.insert(name.to_owned()) && is_distinct(name) {
                self.spellings.insert(normal(name), name.to_owned());
            }
        }
    }

    fn add(&mut self, call: Call, thread: ThreadId, names: &[&str]) {
        let conversation = self.threads[thread.index()].clone();
        let named = names.iter().map(|&name| Some(name.to_owned()));
        let anywhere = named.clone().map(|name| Key { conversation: None, name });
        let within = named.chain([None]).filter(|_| conversation.is_some());
        for key in anywhere.chain(within.map(|name| Key { conversation: conversation.clone(), name })) {
            let Group(group) = *self.keys.entry(key).or_insert(Group(self.groups.len()));
            self.groups.resize_with(self.groups.len().max(group + 1), Vec::new);
            let members = &mut self.groups[group];
            members.insert(members.partition_point(|&other| self.calls[other].start <= call.start), self.calls.len());
        }
        self.calls.push(call);
    }

    pub fn members(&self, group: Group) -> &[usize] {
        &self.groups[group.0]
    }

    /// Which calls a record may be about, and the id or tool by which it names them.
    pub fn mention(&self, facts: &Facts) -> (Mention, Option<String>) {
        let words: Vec<&str> = facts
            .words
            .split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-')
            .filter(|word| !word.is_empty())
            .collect();
        let id = self.id_in(facts, &words);
        let is_subject = |tool: &&str| !self.lists_tools(&facts.words) && !is_only_searched_for(&facts.words, tool);
        let tool = facts.tool.as_deref().or_else(|| self.tool_in(&words).filter(is_subject));
        let group = |conversation: Option<&str>, name: Option<&str>| {
            self.keys
                .get(&Key { conversation: conversation.map(str::to_owned), name: name.map(str::to_owned) })
                .copied()
        };
        let by_id = id.and_then(|id| group(None, Some(id)));
        let mention = match (by_id, self.conversation_in(facts, &words)) {
            (Some(group), _) if self.members(group).len() == 1 && !id.is_some_and(is_counter) => Mention::One(group),
            (_, Some(other)) if !self.conversations.contains(other) => Mention::Foreign,
            (_, conversation) if id.is_some() => {
                group(conversation, id).map_or(Mention::Foreign, |group| Mention::Some(group, Basis::Id))
            }
            (_, conversation) => {
                // Much else can go wrong in a conversation while a call is under way.
                let is_of_a_call = tool.is_some() || speaks_of_a_call(&words);
                let basis = if conversation.is_some() { Basis::Conversation } else { Basis::Tool };
                group(conversation, tool)
                    .filter(|_| is_of_a_call)
                    .map_or(Mention::Nothing, |group| Mention::Some(group, basis))
            }
        };
        (mention, id.or(tool).map(str::to_owned))
    }

    /// Where the provider gives calls no ids, those in the log are the server's own.
    fn id_in<'a>(&self, facts: &'a Facts, words: &[&'a str]) -> Option<&'a str> {
        let long = || words.iter().copied().filter(|word| word.len() >= MIN_ID_BYTES && !self.tools.contains(*word));
        let is_like_one = |word: &&str| {
            prefix(word).is_some_and(|start| CALL_PREFIXES.contains(&start) || self.call_prefixes.contains(start))
        };
        let id = facts
            .call_id
            .as_deref()
            .or_else(|| long().find(|word| self.ids.contains(*word)))
            .or_else(|| long().find(is_like_one));
        id.filter(|_| !self.ids.is_empty() || self.calls.is_empty())
    }

    /// Whether a text has two tools' names with only a comma between, as a list of those on offer does.
    fn lists_tools(&self, text: &str) -> bool {
        let is_tool = |word: &str| self.tools.contains(word.trim_matches(|c: char| !c.is_alphanumeric()));
        text.match_indices(',').any(|(at, _)| {
            let before = text[..at].rsplit([' ', ',']).next();
            let after = text[at + 1..].trim_start().split([' ', ',']).next();
            before.is_some_and(is_tool) && after.is_some_and(is_tool)
        })
    }

    /// In free text, a name such as `search` is just a word unless it is called a tool.
    fn tool_in<'a>(&'a self, words: &[&'a str]) -> Option<&'a str> {
        let before = std::iter::once("").chain(words.iter().copied());
        let mut named = before.zip(words).filter(|(_, word)| self.tools.contains(**word));
        let exact = named.find(|(before, word)| is_distinct(word) || is_tool_word(before)).map(|(_, word)| *word);
        let mut distinct = words.iter().filter(|word| word.is_ascii() && is_distinct(word));
        exact.or_else(|| distinct.find_map(|word| self.spellings.get(&normal(word))).map(String::as_str))
    }

    /// One of the session's conversations if the record names any, else another that it names.
    fn conversation_in<'a>(&self, facts: &'a Facts, words: &[&'a str]) -> Option<&'a str> {
        let keyed = || facts.conversations.iter().map(String::as_str);
        let in_prose = || words.iter().copied().filter(|word| word.len() >= MIN_ID_BYTES || prefix(word).is_some());
        let own = keyed().chain(in_prose()).find(|id| self.conversations.contains(*id));
        let is_like_one = |word: &&str| prefix(word).is_some_and(|start| self.conversation_prefixes.contains(start));
        own.or_else(|| keyed().next())
            .or_else(|| in_prose().find(is_like_one))
            .filter(|_| !self.conversations.is_empty())
    }

    /// Whether a record's conversation can be held against the session's.
    pub fn has_conversations(&self) -> bool {
        !self.conversations.is_empty()
    }

    /// When the talk went on after a call, if it has.
    pub fn end(&self, call: usize, log: &Session) -> Option<Millis> {
        let id = self.calls[call].id;
        let thread = &log[log[id].thread];
        let next = thread.request(thread.request_after(id).max(log[id].request().unwrap_or(0) + 1))?.time;
        let whole_second = if next % SECOND == 0 { SECOND - 1 } else { 0 };
        (next != 0).then(|| next.saturating_add(whole_second).max(log.time(id).unwrap_or(next)))
    }

    /// The group's calls that had begun by a time, at most the last [`MAX_OPEN`]. A call begins after its request does.
    pub fn begun(&self, group: Group, time: Millis) -> &[usize] {
        let members = self.members(group);
        let count = members.partition_point(|&call| self.calls[call].start < Some(time));
        &members[count.saturating_sub(MAX_OPEN)..count]
    }

    /// Whether a call that had begun by a time was still under way. `longest` bounds one that no request has followed.
    fn lasts_until(&self, call: usize, time: Millis, longest: Millis, log: &Session) -> bool {
        self.end(call, log).or(self.calls[call].start.map(|start| start.saturating_add(longest))) >= Some(time)
    }

    /// The group's calls that were under way at a time.
    pub fn open(&self, group: Group, time: Interval, log: &Session) -> Vec<usize> {
        let begun = self.begun(group, time.to).iter().copied();
        begun.filter(|&call| self.lasts_until(call, time.from, MAX_CALL, log)).collect()
    }

    /// One of those, looked for only among the few that began last.
    pub fn last_open(&self, group: Group, time: Interval, longest: Millis, log: &Session) -> Option<usize> {
        const MAX_TRIED: usize = 4;
        let mut begun = self.begun(group, time.to).iter().copied().rev().take(MAX_TRIED);
        begun.find(|&call| self.lasts_until(call, time.from, longest, log))
    }
}

/// A sub-agent is part of its parent's conversation. Any other thread is one of its own, named by its id.
fn conversation_of(log: &Session, thread: ThreadId, earlier: &[Option<String>]) -> Option<String> {
    let main = log.about.id.as_deref()?;
    match log[thread].call {
        Some(call) => earlier.get(log[call].thread.index())?.clone(),
        None => log[thread].agent.as_deref().map_or(Some(main), |name| name.split('/').next()).map(str::to_owned),
    }
}

/// An MCP server knows its tool by the last part of the name.
fn tool_names(name: &str) -> impl Iterator<Item = &str> {
    std::iter::once(name).chain(name.rsplit_once("__").map(|(_, own)| own))
}

/// Whether a text has a tool's name only as a value in a URL's query, under a key that does not say it is the tool.
fn is_only_searched_for(text: &str, tool: &str) -> bool {
    let is_value = |(at, _): (usize, &str)| {
        let url = text[..at].rsplit(char::is_whitespace).next().unwrap_or_default();
        let key = url.split_once('?').and_then(|(_, query)| query.rsplit('&').next()?.split_once('='));
        key.is_some_and(|(key, _)| !is_tool_word(key) && key != "name")
    };
    text.contains(tool) && text.match_indices(tool).all(is_value)
}

fn is_distinct(word: &str) -> bool {
    word.contains(['_', '-']) || word.chars().skip(1).any(char::is_uppercase)
}

fn speaks_of_a_call(words: &[&str]) -> bool {
    let is_setup = |word: &&str| SETUP_WORDS.iter().any(|setup| word.eq_ignore_ascii_case(setup));
    let neighbours = |at: usize| words.iter().take(at + 2).skip(at.saturating_sub(1));
    words.iter().enumerate().any(|(at, word)| is_tool_word(word) && !neighbours(at).any(is_setup))
}

fn is_tool_word(word: &str) -> bool {
    word.split(['_', '-']).next().is_some_and(|first| first.eq_ignore_ascii_case("tool") || first == "tools")
}

/// The letters and the separator that open an id such as `call_7Kq1`. `None` for a mere word such as `call_tool`.
fn prefix(id: &str) -> Option<&str> {
    let (start, rest) = id.split_at(id.find(['_', '-'])? + 1);
    let is_serial = rest.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase());
    (is_serial && start.len() > 1 && !start.contains(|c: char| c.is_ascii_digit())).then_some(start)
}

fn is_counter(id: &str) -> bool {
    let last = id.rsplit(['_', '-', ':']).next().unwrap_or(id);
    last.len() <= MAX_COUNTER_DIGITS && last.bytes().all(|byte| byte.is_ascii_digit())
}
