//! Results. A tool's event opens one with what the harness knew, and its output completes it with what the model got.

use memchr::memmem;

use super::header::BRIEFED;
use super::output::Output;
use super::run::Run;
use super::{Layout, Rollout, cut};
use crate::harness::open_calls::is_open;
use crate::session::{Axis, Builder, Draft, ItemId, Kind, Marks, Origin, Part, Role, Screen, Status, Text, Tool};
use crate::text::json::Json;

/// The most lines of an output that the normal view of a legacy version draws whole.
const PREVIEW_LINES: usize = 5;

const JOINED: &str = "The screen draws the tool's event. The model gets its output, which has no error flag.";
const REPLACED: &str = "The tool ran, and a hook's reason took the place of its whole output.";

impl Rollout {
    /// The event of a command, a patch or an MCP call.
    pub(super) fn ran(&mut self, id: Json, run: Run, out: &mut Builder) {
        let screen = self.folded(out);
        let Some(call) = self.calls.find(id) else { return self.scripts.step(id, run, screen, out) };
        let draft = run.result().screen(screen).about(call).with(Part::CallId, id);
        let Some(result) = out.session().result_of(call) else {
            out.add(draft.mark(Marks::UNSURE).because("The tool has ended, and its output is not logged yet."));
            return;
        };
        let earlier = out.session()[result];
        if earlier.status == Status::Running || earlier.status == Status::Missing || is_open(out.session(), call) {
            let draft = draft.kind(Kind::Note).axis(Axis::Entry).mark_if(run.status == Status::Ok, Marks::ROUTINE);
            let end =
                out.add(draft.because("The command ended after its call. The model learns how only if it polls."));
            if self.calls.ends.insert(call, end).is_some() {
                supersede_by_poll(end, out);
            }
            return;
        }
        let raw = out.session().text(result, Part::Raw) + "\n" + out.place.raw.clone();
        let flag = draft.item().marks & Marks::ERROR_FLAG;
        out.amend(result, |old| {
            let old = old.with(Part::Raw, raw).screen(screen).status(run.status).mark(flag).because(JOINED);
            if run.tool == Tool::Write { old } else { old.with(Part::Screen, run.content) }
        });
    }

    pub(super) fn output(&mut self, item: Json, metadata: Json, out: &mut Builder) {
        let id = item.get("call_id");
        let tools = item.get("tools");
        let call = self.calls.find(id);
        let mut output = Output::parse(item.get("output"));
        let budget = (self.layout != Layout::Bare).then(|| self.limit.in_request(metadata));
        let shortened = budget.and_then(|budget| budget.apply(output.logged));
        if call.is_some_and(|call| out.session()[call].tool == Tool::Script) {
            if item.get("name").exists() && !output.has_header && output.status == Status::Ok {
                let draft =
                    Draft::new(Kind::Injection, output.text()).role(Role::Tool).about(call).with(Part::CallId, id);
                out.push(draft.mark(Marks::ROUTINE).because("A script sent this to the model beside its output."));
                return;
            }
            self.scripts.failed_step(id, &output, out);
        }
        let announced =
            call.filter(|&call| is_open(out.session(), call)).and_then(|call| out.session().result_of(call));
        let result = if let Some(result) = announced {
            self.complete(result, &output, shortened, out);
            result
        } else {
            let draft = match tools.exists() {
                true => search_result(tools),
                false => self.lone_result(call, &mut output, shortened, out),
            };
            out.add(draft.about(call).with(Part::CallId, id))
        };
        self.definitions.load(tools, out);
        let Some(call) = call else { return orphan(result, out) };
        out.include(result);
        self.follow_up(call, result, &output, out);
        if output.is_user_interrupt {
            out.mark(call, Marks::USER_INTERRUPT);
        }
        match out.session()[result].status {
            Status::Missing => self.requests.set_idle(),
            _ if output.status == Status::Missing => self.requests.set_idle(),
            _ => self.requests.expect(out),
        }
    }

    /// Adds the model's side to a result that an event opened.
    fn complete(&self, result: ItemId, output: &Output, shortened: Option<Text>, out: &mut Builder) {
        let item = out.session()[result];
        let known = out.session().text(result, Part::Content);
        let is_replaced = !output.has_header
            && output.status == Status::Ok
            && matches!(item.status, Status::Ok | Status::Failed)
            && (self.layout == Layout::Paginated || item.tool != Tool::Other && !output.logged.is_empty());
        // An event's output can be cut harder than the model's, and a whole output can quote a marker.
        let is_marked = cut::has_marker(output.logged) && known.len() != output.body().len();
        let is_cut = shortened.is_some() || is_marked;
        let is_abridged = item.tool == Tool::Shell && !is_replaced && known.len() < output.body().len();
        let raw = out.session().text(result, Part::Raw) + "\n" + out.place.raw.clone();
        let code = out.session().exit_code(result).map(i64::from).or(output.exit_code);
        out.amend(result, |draft| {
            let draft = draft.with(Part::Raw, raw).unmark(Marks::UNSURE).cut_if(is_cut).exit_code(code);
            let draft = draft.with(Part::Model, shortened.unwrap_or_else(|| output.text())).because(JOINED);
            if is_replaced {
                let both = Text::join([known, output.text()], "\n");
                draft.with(Part::Screen, both).mark(Marks::REWRITTEN).unmark(Marks::SHOWS_MORE).because(REPLACED)
            } else if is_abridged && output.has_header && item.status != Status::Refused {
                draft.with(Part::Content, output.body()).with(Part::Screen, known)
            } else {
                draft
            }
        });
    }

    /// A result that only the model's track holds.
    fn lone_result(
        &mut self,
        call: Option<ItemId>,
        output: &mut Output,
        shortened: Option<Text>,
        out: &mut Builder,
    ) -> Draft<'static> {
        let tool = call.map_or(Tool::Other, |call| out.session()[call].tool);
        if call.is_some_and(|call| out.session()[call].is(Marks::EXTERNAL)) {
            output.unwrapped = output.mcp_text();
        }
        let (screen, reason) = self.lone_screen(call, tool, output, out);
        if let Some(call) = call.filter(|&call| out.session()[call].screen.is_seen() && !has_run(output)) {
            let reason = "The call never ran, so Codex drew nothing for it.";
            out.amend(call, |draft| draft.screen(Screen::Hidden).because(reason));
        }
        let mut draft = Draft::new(Kind::ToolResult, output.unwrapped.clone().unwrap_or_else(|| output.text()))
            .status(output.status)
            .exit_code(output.exit_code)
            .screen(screen)
            .cut_if(shortened.is_some() || cut::has_marker(output.logged))
            .mark_if(output.status == Status::Missing, Marks::SYNTHETIC)
            .because(reason);
        if output.status == Status::Blocked && output.logged.mentions("by PreToolUse hook") {
            draft = draft.source(Origin::Hook, "PreToolUse hook");
        }
        if screen.is_seen() && output.has_header {
            draft = draft.with(Part::Screen, self.drawn_body(tool, output, out));
        }
        if let Some(reason) = self.scripts.hook_reason(output, out).filter(|_| tool == Tool::Script) {
            draft = draft.screen(super::shown(out)).with(Part::Screen, reason);
            draft = draft.because("A hook stopped the script. Its reason is shown, and sent as the script's error.");
        }
        match shortened.or_else(|| output.unwrapped.is_some().then(|| output.text())) {
            Some(sent) => draft.with(Part::Model, sent),
            None => draft,
        }
    }

    fn lone_screen(&self, call: Option<ItemId>, tool: Tool, output: &Output, out: &Builder) -> (Screen, &'static str) {
        let is_long = || memmem::find_iter(output.logged.raw(), b"\\n").nth(2 * PREVIEW_LINES).is_some();
        let is_poll = call.is_some_and(|call| self.calls.polls.contains_key(&call));
        let is_external = call.is_some_and(|call| out.session()[call].is(Marks::EXTERNAL));
        match (output.status, tool) {
            _ if self.origin.is_briefing() => (Screen::Hidden, BRIEFED),
            (Status::Blocked, _) if output.logged.mentions(" hook") => {
                (super::shown(out), "A hook blocked the call. Its reason is shown, and sent.")
            }
            (_, Tool::Script) => (Screen::Hidden, "The model gets what a script prints. The screen never draws that."),
            (_, Tool::Shell)
                if self.layout == Layout::Legacy
                    && (output.status == Status::Running || is_poll && !self.logs_turns) =>
            {
                (Screen::Hidden, "This version does not draw the output of a command that outlives its call.")
            }
            (_, Tool::Internal) if self.layout == Layout::Legacy && output.logged.starts_with(r#"{\"status\":{"#) => {
                (super::shown(out), "Codex draws the reports of the agents that were waited for.")
            }
            (_, Tool::Shell) if is_poll || output.status == Status::Running => {
                (Screen::Collapsed, "Output of a command that outlived its call, drawn as it came.")
            }
            _ if output.status == Status::Missing || !has_run(output) => {
                (Screen::Hidden, "Codex wrote this in place of the tool's output, and drew nothing for it.")
            }
            // A migrated rollout has no events for its commands.
            _ if self.layout == Layout::Paginated && !output.has_header => (Screen::Hidden, "Sent; no event draws it."),
            (_, Tool::Shell | Tool::Write | Tool::Other) if tool != Tool::Other || is_external => {
                let screen = if is_long() { Screen::Collapsed } else { self.folded(out) };
                (screen, "The log has no event for this output, and Codex draws those of its kind.")
            }
            (_, Tool::Other) => (Screen::Unknown, "Sent. The log does not say whether it was drawn."),
            _ => (Screen::Hidden, "Sent; no event draws it."),
        }
    }

    fn drawn_body(&self, tool: Tool, output: &Output, out: &Builder) -> Text {
        let body = output.body();
        let budget = self.limit.on_screen().filter(|budget| tool == Tool::Shell && body.len() > budget.bytes());
        budget.and_then(|budget| budget.shorten(&body.read(&out.session().store))).map_or(body, Text::from)
    }

    /// Keeps track of whatever outlives a call: commands, scripts and sub-agents.
    fn follow_up(&mut self, call: ItemId, result: ItemId, output: &Output, out: &mut Builder) {
        match (self.calls.polls.remove(&call), output.process) {
            // The poll told the model the exit code. Its own result stands for the end, until an event takes over.
            (Some(started), _) if output.exit_code.is_some() => {
                self.calls.ends.insert(started, result).into_iter().for_each(|end| supersede_by_poll(end, out));
            }
            (None, Some(process)) => _ = self.calls.running.insert(process, call),
            _ => {}
        }
        match out.session()[call].tool {
            Tool::Script => self.scripts.finish(call, result, output, out),
            Tool::Agent | Tool::Internal if !self.origin.is_copy() => {
                self.agents.answer(call, result, output.logged, out)
            }
            _ => {}
        }
    }
}

/// Whether the tool got as far as starting, which is when the screen draws its call.
fn has_run(output: &Output) -> bool {
    output.has_header || matches!(output.status, Status::Ok | Status::Missing | Status::Refused)
}

/// A poll has collected the end of a command, and the poll's result is now the outcome to judge.
fn supersede_by_poll(end: ItemId, out: &mut Builder) {
    if out.session()[end].kind == Kind::Note {
        let reason = "The command ended after its call, and a poll told the model how.";
        out.amend(end, |draft| draft.status(Status::None).exit_code(None).mark(Marks::ROUTINE).because(reason));
    }
}

fn search_result(tools: Json) -> Draft<'static> {
    let described = tools.elements().filter(|namespace| !namespace.get("description").is_empty());
    let servers = described.filter_map(|namespace| namespace.get("name").word().strip_prefix("mcp__"));
    let servers = Text::join(servers.map(str::to_owned), "\n");
    let draft = Draft::new(Kind::ToolResult, tools).status(Status::Ok).screen(Screen::Hidden);
    let draft = draft.mark_if(!servers.is_empty(), Marks::SERVER_INSTRUCTIONS).with(Part::Subject, servers);
    draft.because("A search makes deferred tools known to the model. Codex draws nothing for it.")
}

fn orphan(result: ItemId, out: &mut Builder) {
    // With a damaged line in the log, the call may well have been there.
    let is_unsure = out.session().unknown() > 0;
    let reason = "The log has no call for this output, and Codex sends none without its call.";
    out.amend(result, |draft| draft.mark_if(is_unsure, Marks::UNSURE).because(reason));
}
