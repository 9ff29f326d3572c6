//! One tool in two sessions: how each offered it, what each context says of it, and its calls.

use std::collections::BTreeSet;

use super::component::canonical;
use super::mentions::{Mention, Rank, mentions, pattern};
use super::profile::is_namespace;
use super::{Category, Comparison, Component, Difference, Side};
use crate::analysis::tools::ToolUse;
use crate::session::{Delivery, ItemId, Kind, Marks, mcp_server};

const MAX_NAME_BYTES: usize = 256;
const MAX_SUGGESTIONS: usize = 5;
const MIN_LIKENESS: f64 = 0.75;
/// How much less alike than the nearest name a suggestion may be.
const MAX_LIKENESS_GAP: f64 = 0.12;

/// Why a name leads to no one tool.
#[derive(Debug, PartialEq, Eq)]
pub enum NoTool {
    /// With the nearest names.
    Unknown(Vec<String>),
    /// With the tools that it fits.
    Ambiguous(Vec<String>),
    /// It names a server, which has these tools.
    Server(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offer {
    Offered,
    /// The model has to search for it.
    Deferred,
    /// The model was given only its server's name, and has to search for the tools.
    ServerListed,
    /// The log lists the deferred tools, and no others.
    NotDeferred,
    Never,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instructions {
    Arrived(ItemId),
    Absent,
    Unknown,
}

/// What one session has of the tool.
pub struct Facts<'a> {
    pub offer: Offer,
    pub used: Option<&'a ToolUse>,
    pub server: Option<&'a Component>,
    pub instructions: Instructions,
    pub calls: Vec<ItemId>,
    /// How often the session's other agents called it.
    pub other_calls: usize,
}

pub struct Inquiry<'a> {
    pub name: String,
    pub server: Option<String>,
    pub facts: [Facts<'a>; 2],
    /// How its definition differs, if both logs have that.
    pub definition: Option<Difference>,
    /// How its server's instructions differ, if both logs have them.
    pub instructions: Option<Difference>,
    pub mentions: Vec<Mention>,
}

impl<'a> Inquiry<'a> {
    /// Reads all that was sent in both threads.
    pub fn of(comparison: &'a Comparison, wanted: &str) -> Result<Self, NoTool> {
        let known: Vec<&ToolUse> = comparison.sides.iter().flat_map(|side| &side.profile.inventory.tools).collect();
        let known: BTreeSet<&str> =
            known.iter().map(|tool| tool.name.as_str()).filter(|it| !is_namespace(it)).collect();
        let unknown = || NoTool::Unknown(nearest(&known, wanted));
        if wanted.trim().is_empty() || wanted.len() > MAX_NAME_BYTES {
            return Err(NoTool::Unknown(Vec::new()));
        }
        let spellings = spellings(comparison, &known, wanted)?;
        let name = spellings.first().copied().unwrap_or(wanted);
        let tools = comparison
            .sides
            .each_ref()
            .map(|side| spellings.iter().find_map(|it| side.profile.find(Category::Tool, it)));
        let server = server_of(comparison, name, tools);
        let facts = [0, 1].map(|side| facts(comparison, side, &spellings, tools, server.as_deref()));
        let names = spellings.iter().copied().chain([name, bare(name, server.as_deref())]);
        let pattern = pattern(names, server.as_deref()).map_err(|_| unknown())?;
        let mentions = mentions(comparison, &pattern, &spellings);
        let has_server = facts.iter().any(|facts| facts.server.is_some());
        let is_named = mentions.iter().any(|mention| !mention.is_of_server);
        // A server that lists no tool may be the answer. One that lists others shows that the name is wrong.
        let has_siblings = known.iter().any(|tool| mcp_server(tool).is_some() && mcp_server(tool) == server.as_deref());
        if spellings.is_empty() && !is_named && (!has_server || has_siblings) {
            return Err(unknown());
        }
        let in_both = |pair: [Option<&Component>; 2]| {
            let has_text =
                |it: &Option<&Component>| it.and_then(|it| it.body.as_ref()).is_some_and(|body| !body.is_empty());
            let difference = pair.iter().all(has_text).then(|| comparison.difference(pair.map(|it| it.cloned())));
            difference.flatten().filter(|difference| !difference.hunks.is_empty())
        };
        let instructions = in_both(facts.each_ref().map(|facts| facts.server));
        Ok(Self { name: name.to_owned(), server, definition: in_both(tools), instructions, facts, mentions })
    }

    /// Whether the two are known to differ in anything but the course of the conversation.
    pub fn differs(&self) -> bool {
        let [a, b] = &self.facts;
        let is_known = |facts: &Facts| facts.offer != Offer::Unknown;
        let has_lost = |a: &Facts, b: &Facts| {
            matches!(a.instructions, Instructions::Arrived(_)) && b.instructions == Instructions::Absent
        };
        let is_withdrawn = |facts: &Facts| facts.used.is_some_and(|tool| tool.removed.is_some());
        (is_known(a) && is_known(b) && (a.offer != b.offer || is_withdrawn(a) != is_withdrawn(b)))
            || a.server.zip(b.server).is_some_and(|(a, b)| a.state != b.state)
            || has_lost(a, b)
            || has_lost(b, a)
            || a.calls.is_empty() != b.calls.is_empty()
            || self.definition.is_some()
            || self.instructions.is_some()
            || self.mentions.iter().any(|mention| mention.rank == Rank::OneSide)
    }
}

/// The names that the two logs have for the tool; none if they have no such tool.
fn spellings<'n>(comparison: &Comparison, known: &BTreeSet<&'n str>, wanted: &str) -> Result<Vec<&'n str>, NoTool> {
    let key = canonical(wanted);
    let those = |fits: &dyn Fn(&str) -> bool| known.iter().copied().filter(|name| fits(name)).collect::<Vec<_>>();
    let owned = |names: Vec<&str>| names.into_iter().map(str::to_owned).collect();
    let server = |name: &str| {
        let tools = comparison.sides.each_ref().map(|side| side.profile.find(Category::Tool, name));
        server_of(comparison, name, tools)
    };
    let mut found = those(&|name| canonical(name) == key);
    if found.is_empty() {
        found = those(&|name| canonical(bare(name, server(name).as_deref())) == key);
    }
    if found.is_empty() {
        let of_server = those(&|name| server(name).is_some_and(|server| canonical(&server) == key));
        if !of_server.is_empty() {
            return Err(NoTool::Server(owned(of_server)));
        }
        // Some harnesses put a server's name before a tool's, and do not say where it ends.
        found = those(&|name| {
            server(name).is_none()
                && canonical(name).split_once('_').is_some_and(|(_, rest)| rest == key && key.contains('_'))
        });
    }
    let Some(first) = found.first().map(|name| canonical(name)) else { return Ok(found) };
    if found.iter().any(|name| canonical(name) != first) {
        return Err(NoTool::Ambiguous(owned(found)));
    }
    let mut spellings = those(&|name| canonical(name) == first);
    spellings.sort_by_key(|&name| name != wanted);
    Ok(spellings)
}

fn server_of(comparison: &Comparison, name: &str, tools: [Option<&Component>; 2]) -> Option<String> {
    let stated = tools.into_iter().flatten().find_map(Component::server).or(mcp_server(name));
    let mut servers = comparison.sides.iter().flat_map(|side| side.profile.all(Category::Server));
    let key = canonical(name);
    let is_prefix = |server: &&Component| {
        key.strip_prefix(&canonical(&server.name)).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
    };
    stated.or_else(|| Some(servers.find(is_prefix)?.name.as_str())).map(str::to_owned)
}

/// A tool's name without its server's.
fn bare<'n>(name: &'n str, server: Option<&str>) -> &'n str {
    let rest = name.trim_start_matches("mcp_").trim_start_matches('_');
    let rest =
        server.and_then(|server| rest.strip_prefix(server)).map(|rest| rest.trim_start_matches(['_', '-', '.', '/']));
    rest.filter(|rest| !rest.is_empty()).unwrap_or(name)
}

fn nearest(known: &BTreeSet<&str>, wanted: &str) -> Vec<String> {
    let wanted = canonical(wanted);
    let likeness = |name: &str| {
        let forms = [name, bare(name, mcp_server(name))].map(canonical);
        let holds = if forms[0].contains(&wanted) { MIN_LIKENESS } else { 0.0 };
        forms.iter().map(|form| strsim::jaro_winkler(form, &wanted)).fold(holds, f64::max)
    };
    let mut scored: Vec<(f64, &str)> = known.iter().map(|&name| (likeness(name), name)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    if let Some(&(best, _)) = scored.first().filter(|best| best.0 >= MIN_LIKENESS) {
        scored.retain(|&(likeness, _)| likeness >= MIN_LIKENESS.max(best - MAX_LIKENESS_GAP));
    }
    scored.into_iter().take(MAX_SUGGESTIONS).map(|(_, name)| name.to_owned()).collect()
}

fn facts<'a>(
    comparison: &'a Comparison,
    side: usize,
    spellings: &[&str],
    tools: [Option<&Component>; 2],
    server: Option<&str>,
) -> Facts<'a> {
    let own = &comparison.sides[side];
    let other = &comparison.sides[1 - side];
    let session = own.profile.session;
    let inventory = &own.profile.inventory;
    let used = inventory.tools.iter().find(|tool| spellings.contains(&tool.name.as_str()));
    let is_servers =
        |tool: &ToolUse| is_namespace(&tool.name) && mcp_server(&tool.name).map(canonical) == server.map(canonical);
    let would_list = tools[1 - side].is_none_or(|tool| own.would_record(other, Category::Tool, tool.item));
    let offer = match used {
        Some(tool) if tool.is_deferred => Offer::Deferred,
        _ if tools[side].is_some() => Offer::Offered,
        Some(tool) if tool.was_offered(inventory) == Some(false) => Offer::Never,
        _ if inventory.tools.iter().any(is_servers) => Offer::ServerListed,
        _ if own.coverage.lists_tools && would_list => Offer::Never,
        _ if own.coverage.lists_deferred => Offer::NotDeferred,
        _ => Offer::Unknown,
    };
    let find = |side: &'a Side| side.profile.find(Category::Server, server?);
    let delivery = |side: &'a Side| {
        find(side).map(|it| it.item).filter(|&id| side.profile.session[id].is(Marks::SERVER_INSTRUCTIONS))
    };
    let instructions = match (delivery(own), delivery(other)) {
        (Some(id), _) if session.delivery(id) != Delivery::Unknown => Instructions::Arrived(id),
        (None, Some(id)) if own.would_record(other, Category::Server, id) => Instructions::Absent,
        (None, None) if own.coverage.has_prompt => Instructions::Absent,
        _ => Instructions::Unknown,
    };
    let is_call = |&id: &ItemId| session[id].kind == Kind::ToolCall && spellings.contains(&session.name(id));
    let made = session.ids().filter(is_call).filter(|&id| !session[id].is(Marks::ABORTED | Marks::SYNTHETIC));
    let (calls, others): (Vec<_>, Vec<_>) = made.partition(|&id| session[id].thread == own.profile.thread);
    Facts { offer, used, server: find(own), instructions, calls, other_calls: others.len() }
}
