//! How one session was set up, as a list of components.

use foldhash::{HashMap, HashSet};

use super::component::{Category, Component, State, canonical};
use super::sections::{self, unwrapped};
use super::volatile::relative;
use crate::analysis::Analysis;
use crate::analysis::hooks::hooks;
use crate::analysis::loss::server::Outage;
use crate::analysis::tools::{Inventory, inventory};
use crate::session::{
    Caller, Delivery, ItemId, Kind, Marks, Origin, Part, Role, Session, Status, ThreadId, fingerprint, mcp_server,
};

/// The harnesses' names for injections that follow from what the user did or from the clock, or that list the tools.
const INCIDENTAL: &str = "caveat, command, command output, custom command, date, date_change, directory, editor, file, \
    mention, referenced files, synthetic, opened_file_in_ide, selected_lines_in_ide, diagnostics, interruption, \
    task-notification, task_reminder, todo_reminder, token_usage, total_tokens_reminder, budget_usd, \
    instructions, deferred_tools_delta, deferred tools";
/// The same for reminders that all go by one name, by how they begin.
const INCIDENTAL_OPENINGS: [&str; 3] = ["Called the ", "Result of calling the ", "<local-command-caveat>"];
const SKILL_LIST_OPENING: &str = "The following skills are available";
/// Enough to tell what kind of text a reminder is.
const OPENING_BYTES: usize = 1024;

pub struct Profile<'s> {
    pub session: &'s Session,
    pub thread: ThreadId,
    pub inventory: Inventory,
    pub components: Vec<Component>,
    positions: HashMap<(Category, String), usize>,
    /// Whether a text that both the log and a capture have is taken from the log, since the other side has no capture.
    prefers_log: bool,
}

impl<'s> Profile<'s> {
    /// Takes time linear in the thread, and reads no prompt, reply or result.
    pub fn of(session: &'s Session, thread: ThreadId, prefers_log: bool) -> Self {
        let inventory = inventory(session, &Analysis::of(session), thread);
        let mut profile =
            Self { session, thread, inventory, components: Vec::new(), positions: HashMap::default(), prefers_log };
        profile.add_texts();
        profile.add_tools();
        profile.add_servers();
        profile.add_hooks();
        profile
    }

    pub fn find(&self, category: Category, name: &str) -> Option<&Component> {
        self.positions.get(&key(category, name)).map(|&at| &self.components[at])
    }

    pub fn all(&self, category: Category) -> impl Iterator<Item = &Component> {
        self.components.iter().filter(move |component| component.category == category)
    }

    /// The first request that held an item.
    pub fn arrival(&self, id: ItemId) -> u32 {
        match self.session.delivery(id) {
            Delivery::Sent(request) => request,
            _ => self.session[self.thread].request_after(id),
        }
    }

    fn component(&self, category: Category, name: &str, item: ItemId, body: Option<&str>) -> Component {
        let source = self.session.source(item);
        Component {
            category,
            name: name.to_owned(),
            origin: source.origin,
            source: self.session[source.name].to_owned(),
            item,
            text: body.filter(|body| !body.is_empty()).unwrap_or(name).to_owned(),
            body: body.map(str::to_owned),
            state: None,
        }
    }

    /// Returns the component of that name, which is the earlier one if there is one.
    fn add(&mut self, component: Component) -> &mut Component {
        let next = self.components.len();
        let at = *self.positions.entry(key(component.category, &component.name)).or_insert(next);
        if at == next {
            self.components.push(component);
        }
        &mut self.components[at]
    }

    fn add_texts(&mut self) {
        let session = self.session;
        let mut seen = HashSet::default();
        let mut first_prompt = None;
        for &id in session[self.thread].items() {
            let Some(category) = self.category_of(id) else { continue };
            let text = session.read(id, Part::Model);

            if !seen.insert((session.source(id), fingerprint(&text))) {
                continue;
            }
            match category {
                Category::ContextFile => self.add_files(id, &text),
                Category::Skill if session.source(id).origin != Origin::Skill => self.add_skills(id, &text),
                Category::Skill => {
                    let name = format!("{} (loaded)", &session[session.source(id).name]);
                    self.add(self.component(category, &name, id, worded(session, id, &text)));
                }
                Category::Injection => self.add_injection(id, &text),
                Category::SystemPrompt if *first_prompt.get_or_insert(self.arrival(id)) == self.arrival(id) => {
                    let name = &session[session.source(id).name];
                    let logged = session.original_of(id).unwrap_or(id);
                    let text = if self.prefers_log { session.read(logged, Part::Content) } else { text };
                    self.components.push(self.component(category, name, id, Some(&text)));
                }
                _ => {}
            }
        }
    }

    /// `None` for an item that is no text of the set-up, or that is a tool's, a server's or a hook's.
    fn category_of(&self, id: ItemId) -> Option<Category> {
        let session = self.session;
        let item = &session[id];
        let is_standing = matches!(item.kind, Kind::System | Kind::Injection) && item.role != Role::Definition;
        if !is_standing || session.delivery(id) == Delivery::Never || item.is(Marks::SERVER_INSTRUCTIONS) {
            return None;
        }
        match session.source(id).origin {
            Origin::ContextFile => Some(Category::ContextFile),
            _ if item.is(Marks::SKILL_LIST) => Some(Category::Skill),
            Origin::Skill => Some(Category::Skill),
            Origin::Extension => Some(Category::Injection),
            Origin::Hook | Origin::User | Origin::Model | Origin::Tool => None,
            _ if item.kind == Kind::System => {
                let describes_tools =
                    item.is(Marks::CAPTURED) && !item.is(Marks::ROUTINE) && !session.name(id).is_empty();
                (item.role == Role::Instructions && !describes_tools).then_some(Category::SystemPrompt)
            }
            Origin::Harness | Origin::Server => {
                let start = session.read_start(id, Part::Model, OPENING_BYTES);
                let start = unwrapped(&start);
                if sections::starts_with_file(start) {
                    return Some(Category::ContextFile);
                }
                if start.starts_with(SKILL_LIST_OPENING) {
                    return Some(Category::Skill);
                }
                let is_incidental = INCIDENTAL.split(", ").any(|name| name == session.name(id))
                    || INCIDENTAL_OPENINGS.iter().any(|opening| start.starts_with(opening));
                let is_reaction = item.is(Marks::ROUTINE) && self.arrival(id) > 1;
                let is_conversation = item.screen.is_seen() || item.caller == Caller::User;
                (!is_incidental && !is_reaction && !is_conversation).then_some(Category::Injection)
            }
        }
    }

    fn add_files(&mut self, id: ItemId, text: &str) {
        let session = self.session;
        let named = &session[session.source(id).name];
        if session[id].is(Marks::UNWORDED) {
            for path in named.split(", ") {
                self.add(self.component(Category::ContextFile, &relative(session, path), id, None));
            }
            return;
        }
        let (text, skills) =
            if session[id].is(Marks::SKILL_LIST) { sections::split_off_skills(text) } else { (text, "") };
        for file in sections::files(text).into_iter().filter(|file| !file.text.is_empty()) {
            let path = file.path.unwrap_or(named);
            let component = Component {
                origin: Origin::ContextFile,
                source: path.to_owned(),
                ..self.component(Category::ContextFile, &relative(session, path), id, Some(file.text))
            };
            // Files with no path go by one name. One that comes with another is no later version of it.
            let earlier = self.find(Category::ContextFile, &component.name).map(|earlier| earlier.item);
            match earlier.is_some_and(|earlier| earlier != id && self.arrival(earlier) == self.arrival(id)) {
                true => self.components.push(component),
                false => _ = self.add(component),
            }
        }
        if !skills.is_empty() {
            self.add_skills(id, skills);
        }
    }

    fn add_skills(&mut self, id: ItemId, list: &str) {
        let skills = sections::skills(list);
        if skills.is_empty() {
            self.add(self.component(Category::Skill, "the list of skills", id, worded(self.session, id, list)));
        }
        for (name, about) in skills {
            self.add(Component {
                origin: Origin::Skill,
                source: name.to_owned(),
                text: format!("{name}: {about}"),
                // A harness that is short of room lists a skill by its name alone.
                ..self.component(Category::Skill, name, id, Some(about).filter(|about| !about.is_empty()))
            });
        }
    }

    /// All that one source injects is one component.
    fn add_injection(&mut self, id: ItemId, text: &str) {
        let session = self.session;
        let source = &session[session.source(id).name];
        let name = if source.is_empty() { session.name(id) } else { source };
        let body = worded(session, id, text);
        let component = self.add(self.component(Category::Injection, name, id, body));
        if let Some(body) = body.filter(|_| component.item != id) {
            component.text.extend(["\n", body]);
            component.body.get_or_insert_default().extend(["\n", body]);
        }
    }

    fn add_tools(&mut self) {
        let session = self.session;
        let used: HashMap<&str, _> = self.inventory.tools.iter().map(|tool| (tool.name.as_str(), tool)).collect();
        let mut found = Vec::new();
        for &id in session[self.thread].definitions() {
            let Some(tool) = used.get(session.name(id)).filter(|tool| !is_namespace(&tool.name)) else { continue };
            let text = session.read(id, Part::Model);
            let state = match tool.removed {
                Some(_) => State::Withdrawn,
                None if tool.is_deferred => State::Deferred,
                None => State::Offered,
            };
            let named = self.component(Category::Tool, &tool.name, id, None);
            let body = sections::definition(&text);
            let text = if body.is_some() { text } else { tool.name.clone() };
            found.push(Component { text, body, state: Some(state), ..named });
        }
        let called = self.inventory.tools.iter().filter(|tool| tool.was_offered(&self.inventory) == Some(true));
        let called = called.filter(|tool| tool.called > 0 && !tool.name.is_empty());
        found.extend(called.filter_map(|tool| Some(self.component(Category::Tool, &tool.name, tool.first?, None))));
        for tool in found {
            let known = self.add(tool.clone());
            // Some harnesses name a tool's server only in its calls.
            if tool.origin == Origin::Server {
                known.origin = tool.origin;
                known.source.clone_from(&tool.source);
            }
            if known.body.is_none() && tool.body.is_some() {
                *known = Component { item: known.item, ..tool };
            }
        }
    }

    fn add_servers(&mut self) {
        let session = self.session;
        let thread = &session[self.thread];
        let server = |profile: &Self, name: &str, id: ItemId, body: Option<&str>| Component {
            origin: Origin::Server,
            source: name.to_owned(),
            state: Some(State::Up),
            ..profile.component(Category::Server, name, id, body)
        };
        let listings = thread.listings().iter().copied();
        let delivered =
            |&id: &ItemId| session[id].is(Marks::SERVER_INSTRUCTIONS) && session.delivery(id) != Delivery::Never;
        for id in listings.clone().filter(delivered) {
            let subject = session.read(id, Part::Subject);
            let names: Vec<&str> = subject.lines().collect();
            let text = session.read(id, Part::Model);
            // A search's result has them among whatever else it found.
            let bundle = worded(session, id, &text).filter(|_| session[id].kind != Kind::ToolResult);
            for name in &names {
                self.add(server(self, name, id, bundle.map(|bundle| sections::instructions(bundle, name, &names))));
            }
        }
        let running = listings.filter(|&id| session[id].is(Marks::SERVER_STATE) && session[id].status == Status::Ok);

        for id in running.chain(thread.definitions().iter().copied()) {
            let source = session.source(id);
            if source.origin == Origin::Server {
                self.add(server(self, &session[source.name], id, Some("")));
            }
        }
        let tools = self.all(Category::Tool);
        let serving: Vec<_> =
            tools.filter_map(|tool| Some(server(self, tool.server()?, tool.item, Some("")))).collect();
        serving.into_iter().for_each(|server| _ = self.add(server));
        let outages: Vec<Outage> = self.inventory.servers.iter().filter_map(|server| server.outage.clone()).collect();
        for outage in outages {
            let component = self.add(server(self, &outage.server, outage.item, Some("")));
            if component.body.as_deref() == Some("") {
                component.text = format!("{} {}", outage.server, outage.phrase());
            }
            component.state = Some(State::Down(outage));
        }
    }

    /// Takes over those servers of another session whose names its own tools begin with.
    pub(super) fn recognise_servers(&mut self, servers: &[Component]) {
        for server in servers {
            let prefix = canonical(&server.name) + "_";
            let is_its = |tool: &&Component| tool.server().is_none() && canonical(&tool.name).starts_with(&prefix);
            let Some(item) = self.all(Category::Tool).find(is_its).map(|tool| tool.item) else { continue };
            let body = Some(String::new());
            self.add(Component { item, text: server.name.clone(), body, state: Some(State::Up), ..server.clone() });
        }
    }

    fn add_hooks(&mut self) {
        let session = self.session;
        for hook in hooks(session, self.thread) {
            let is_sent = |&id: &ItemId| session[id].kind == Kind::Injection && session.delivery(id) != Delivery::Never;
            let mut sent: Vec<ItemId> = hook.items.iter().copied().filter(is_sent).collect();
            let is_logged = |id: &ItemId| !session[*id].is(Marks::CAPTURED);
            if self.prefers_log && hook.items.iter().any(is_logged) {
                sent.retain(is_logged);
            }
            let mut seen = HashSet::default();
            let mut body = String::new();
            for text in sent.iter().map(|&id| session.read(id, Part::Model)) {
                if seen.insert(fingerprint(&text)) {
                    body.extend([unwrapped(&text), "\n"]);
                }
            }
            let reach = hook.reach;
            let state = match reach.model {
                _ if hook.failed >= hook.runs => Some(State::Failing),
                1.. => Some(State::Delivered),
                0 => (reach.nobody + reach.not_model + reach.user_only > 0).then_some(State::Undelivered),
            };
            let item = sent.first().copied().unwrap_or(hook.items[0]);
            let component = self.component(Category::Hook, &session[hook.name], item, Some(body.trim_end()));
            self.components.push(Component { state, ..component });
        }
    }
}

/// The text, unless it only stands in for words that the log lacks.
fn worded<'a>(session: &Session, id: ItemId, text: &'a str) -> Option<&'a str> {
    (!session[id].is(Marks::UNWORDED)).then(|| unwrapped(text))
}

/// Whether the name stands for all of a server's tools, which the model has to search for.
pub fn is_namespace(name: &str) -> bool {
    mcp_server(name).is_some_and(|server| name.trim_end_matches('_').len() == "mcp__".len() + server.len())
}

fn key(category: Category, name: &str) -> (Category, String) {
    (category, if category == Category::Server { canonical(name) } else { name.to_owned() })
}
