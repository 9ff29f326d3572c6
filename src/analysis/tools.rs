//! What became of each tool: when it was offered, how it was used, and what held it back.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use super::loss::server::{Outage, outage};
use super::pattern::Compiled;
use super::{Analysis, Failure};
use crate::session::{Caller, Delivery, ItemId, Kind, Marks, Name, Part, Role, Session, Status, ThreadId, mcp_server};

/// The strongest way in which a tool was held back, with the item that shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Control {
    /// The prompt asks the model not to use it.
    Soft(ItemId),
    /// A call was blocked.
    Hook(ItemId),
    /// The last request did not offer it.
    Hard,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolUse {
    pub name: String,
    /// The requests that offered it, ascending. Empty if none did, or if the log does not list tools.
    pub offered: Vec<Range<u32>>,
    /// Whether the model had to search for it. Requests that held only its name do not count as offering it.
    pub is_deferred: bool,
    /// Whether the provider ran a call of it, which it does only for a tool on offer.
    pub is_hosted: bool,
    /// The first request without it, if it did not come back.
    pub removed: Option<u32>,
    pub called: usize,
    pub failed: usize,
    /// By a hook or a rule.
    pub blocked: usize,
    /// By the user.
    pub refused: usize,
    pub control: Option<Control>,
    /// Its first call, or else its definition.
    pub first: Option<ItemId>,
}

/// An MCP server that a tool's name, a listing or a failure gives away.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Server {
    pub name: String,
    /// The item that brought its instructions to the model. `None` means that the inputs show no delivery.
    pub instructions: Option<ItemId>,
    /// Its last failure to start, unless it came up after that.
    pub outage: Option<Outage>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inventory {
    /// Whether the log lists every tool on offer.
    pub complete: bool,
    /// By name.
    pub tools: Vec<ToolUse>,
    pub servers: Vec<Server>,
}

impl ToolUse {
    /// Whether it was ever on offer; `None` if the log cannot tell, or if the model had only its name.
    pub fn was_offered(&self, inventory: &Inventory) -> Option<bool> {
        match self.control {
            _ if !self.offered.is_empty() || self.is_hosted => Some(true),
            _ if self.is_deferred => (self.called > 0).then_some(true),
            Some(Control::Hard) => Some(false),
            _ if inventory.complete => Some(false),
            _ => (self.called > 0).then_some(true),
        }
    }
}

impl Inventory {
    /// Whether a tool of this name was ever on offer; `None` if the log cannot tell.
    pub fn offers(&self, name: &str) -> Option<bool> {
        let tool = self.tools.binary_search_by_key(&name, |tool| &tool.name).ok().map(|at| &self.tools[at]);
        tool.map_or(self.complete.then_some(false), |tool| tool.was_offered(self))
    }
}

/// Takes time linear in the thread.
pub fn inventory(session: &Session, analysis: &Analysis, id: ThreadId) -> Inventory {
    let thread = &session[id];
    let mut tools = BTreeMap::<Name, ToolUse>::new();
    // By tool: the first request after the last that listed it, in full or by name.
    let mut listed_until = BTreeMap::<Name, u32>::new();
    for &definition in thread.definitions().iter().filter(|&&definition| !is_placeholder(session, definition)) {
        let item = &session[definition];
        let stays = || session.timeline().requests(id, definition);
        let tool = tools.entry(item.name).or_default();
        tool.first.get_or_insert(definition);
        tool.is_deferred |= item.is(Marks::DEFERRED | Marks::SEARCHED);
        if !item.is(Marks::DEFERRED) {
            tool.offered.extend(stays());
        }
        if let Some(last) = stays().next() {
            // What a search loaded leaves with that search's result, and the next search finds it again.
            let end = if item.is(Marks::SEARCHED) { u32::MAX } else { last.end };
            listed_until.entry(item.name).and_modify(|until| *until = end.max(*until)).or_insert(end);
        }
    }
    for &call in thread.items().iter().filter(|&&call| session[call].kind == Kind::ToolCall) {
        if session[call].caller != Caller::User && !session[call].is(Marks::ABORTED | Marks::SYNTHETIC) {
            count(
                session,
                call,
                analysis.failure_of_call(session, call).is_some_and(Failure::is_known),
                tools.entry(session[call].name).or_default(),
            );
        }
    }
    let bans = bans(session, id);
    for (&name, tool) in &mut tools {
        tool.name = session[name].to_owned();
        merge(&mut tool.offered);
        tool.removed = listed_until.get(&name).copied().filter(|&end| end <= thread.last_request());
        let asked = bans.iter().find(|(_, words)| words.contains(&tool.name)).map(|&(item, _)| Control::Soft(item));
        tool.control = tool.control.max(asked).max(tool.removed.map(|_| Control::Hard));
    }
    let mut tools: Vec<ToolUse> = tools.into_values().collect();
    tools.sort_by(|a, b| a.name.cmp(&b.name));
    Inventory { complete: thread.tools_known, servers: servers(session, id, &tools), tools }
}

/// Each tool of any thread, with whether a request held its whole definition, and its calls.
pub fn offered_and_called(session: &Session) -> Vec<(Name, bool, Vec<ItemId>)> {
    let mut tools = BTreeMap::<Name, (bool, Vec<ItemId>)>::new();
    for id in session.ids() {
        let item = &session[id];
        if session.is_models_call(id) {
            tools.entry(item.name).or_default().1.push(id);
        } else if item.role == Role::Definition && !item.is(Marks::DEFERRED) && !is_placeholder(session, id) {
            tools.entry(item.name).or_default().0 |= matches!(session.delivery(id), Delivery::Sent(_));
        }
    }
    tools.remove(&Name::default());
    tools.into_iter().map(|(name, (is_offered, calls))| (name, is_offered, calls)).collect()
}

/// Harnesses keep deferred loading switched on with a definition that is no tool.
fn is_placeholder(session: &Session, definition: ItemId) -> bool {
    session[definition].is(Marks::SEARCHED) && session.name(definition).to_lowercase().contains("placeholder")
}

fn count(session: &Session, call: ItemId, has_failed: bool, tool: &mut ToolUse) {
    if tool.called == 0 {
        tool.first = Some(call);
    }
    tool.called += 1;
    tool.is_hosted |= session[call].caller == Caller::Provider;
    let Some(result) = session.result_of(call) else {
        tool.failed += usize::from(has_failed);
        return;
    };
    match session[result].status {
        Status::Refused => tool.refused += 1,
        Status::Blocked => {
            tool.blocked += 1;
            tool.control = tool.control.max(Some(Control::Hook(result)));
        }
        Status::NoSuchTool => {
            tool.failed += 1;
            tool.control = Some(Control::Hard);
        }
        _ => {
            tool.failed += usize::from(has_failed);
            tool.control.take_if(|control| *control == Control::Hard);
        }
    }
}

/// Sorts ranges, and joins those that touch.
pub(super) fn merge(ranges: &mut Vec<Range<u32>>) {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| {
        let touches = later.start <= earlier.end;
        if touches {
            earlier.end = earlier.end.max(later.end);
        }
        touches
    });
}

/// The names that delivered instructions ask the model not to use, by item.
fn bans(session: &Session, thread: ThreadId) -> Vec<(ItemId, Vec<String>)> {
    static BAN: LazyLock<Compiled> = LazyLock::new(|| {
        Compiled::new(
            r"(?i) \b(?:do\ not|don't|never|must\ not|avoid)\ (?:ever\ )?(?:use|using|call|calling|invoke|invoking)\ (?:the\ )?
                     [`\w.-]+ (?:(?:,\ |,?\ or\ |,?\ and\ )[`\w.-]+)* (?:\ tools?)? \ ?(?:[.;!\n(]|$|unless|without|in\ this|here|for\ now|today)
              | [`\w.-]+\ ?(?:도구|툴)?(?:는|은|를|을)?\ (?:절대\ )?(?:사용|호출|쓰)(?:하)?지\ (?:마|말)",
        )
    });
    let instructs = |&&id: &&ItemId| {
        let item = &session[id];
        matches!(item.kind, Kind::System | Kind::Injection | Kind::Prompt) && item.role != Role::Definition
    };
    let sent = session[thread]
        .items()
        .iter()
        .filter(instructs)
        .filter(|&&id| matches!(session.delivery(id), Delivery::Sent(_)));
    let banned = |&id: &ItemId| {
        let text = session.read_start(id, Part::Model, 64 << 10);
        let phrases =
            BAN.find_iter(text.as_bytes()).map(|found| String::from_utf8_lossy(found.as_bytes()).into_owned());
        let is_name = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        (id, phrases.flat_map(|phrase| phrase.split(|c| !is_name(c)).map(str::to_owned).collect::<Vec<_>>()).collect())
    };
    sent.map(banned).collect()
}

fn servers(session: &Session, thread: ThreadId, tools: &[ToolUse]) -> Vec<Server> {
    let named = tools.iter().filter_map(|tool| mcp_server(&tool.name));
    let mut servers: BTreeMap<String, Option<ItemId>> = named.map(|name| (name.to_owned(), None)).collect();
    for &id in session[thread].listings().iter().filter(|&&id| session[id].is(Marks::SERVER_INSTRUCTIONS)) {
        for name in session.read(id, Part::Subject).lines() {
            let first_sent = servers.entry(name.to_owned()).or_default();
            *first_sent = first_sent.or(Some(id).filter(|&id| matches!(session.delivery(id), Delivery::Sent(_))));
        }
    }
    let notes = session[thread].items().iter().filter(|&&id| session[id].kind == Kind::Note);
    let mut outages: BTreeMap<String, Outage> =
        notes.filter_map(|&id| outage(session, id)).map(|outage| (outage.server.clone(), outage)).collect();
    for name in outages.keys() {
        servers.entry(name.clone()).or_default();
    }
    servers
        .into_iter()
        .map(|(name, instructions)| Server { outage: outages.remove(&name), name, instructions })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::{Builder, Draft, Request, Why};

    #[test]
    fn a_tool_that_a_search_loaded_is_not_removed_by_dropping_out() {
        let mut session = Session::default();
        let mut out = Builder::new(&mut session, ThreadId::MAIN);
        let listed = out.push(Draft::definition("listed", "{}"));
        let searched = out.push(Draft::definition("searched", "{}").mark(Marks::SEARCHED));
        out.request(Request::default());
        [listed, searched].into_iter().for_each(|id| out.exclude(id, Why::Expired, None));
        out.request(Request::default());
        drop(out);
        let tools = inventory(&session, &Analysis::of(&session), ThreadId::MAIN).tools;
        let removals: Vec<_> = tools.iter().map(|tool| (tool.removed, tool.control)).collect();
        assert_eq!(removals, [(Some(2), Some(Control::Hard)), (None, None)]);
    }
}
