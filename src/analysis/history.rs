//! The actions and failures of a thread and its sub-agents, in the order of their calls.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::action::Action;
use super::calls::{self, Record, Sign};
use super::failure::Failure;
use super::in_order;
use super::moment::root_of;
use super::outcome::{ActionKind, Outcome, Target, Verdict};
use super::recovery::OpenFailures;
use crate::session::{Axis, Caller, ItemId, Kind, Marks, Origin, Part, Session, Status, ThreadId, fingerprint};

#[derive(Clone, Default)]
pub struct History {
    pub actions: Vec<Action>,
    pub failures: Vec<Failure>,
    /// The indexes of the actions of each kind.
    pub by_kind: BTreeMap<ActionKind, Vec<u32>>,
    /// The actions of each sub-agent, with those of its own sub-agents.
    pub agents: HashMap<ThreadId, Range<usize>>,
    /// The first call of a shell, as an item of the root thread.
    pub first_command: Option<ItemId>,
    /// The index of each listed failure, by its witness and by its call.
    listed: HashMap<ItemId, u32>,
    targets: HashSet<Arc<Target>>,
}

/// What a walk through the threads meets.
#[derive(Clone, Copy)]
enum Event {
    Prompt,
    Call(ItemId),
    /// An item that reports a failure of something other than a call.
    Error(ItemId),
    /// A hook that ran and did not fail.
    HookSuccess(ItemId),
    AgentStart(ThreadId),
    AgentEnd(ThreadId),
}

#[derive(Default)]
struct Walk {
    events: Vec<Event>,
    /// By call: the items about it, other than its result.
    notes: HashMap<ItemId, Vec<ItemId>>,
    /// The scripts and agents whose own calls are in the log.
    with_steps: HashSet<ItemId>,
}

impl Walk {
    fn from(session: &Session, start: ItemId, agents: &HashMap<ItemId, Vec<ThreadId>>) -> Self {
        let mut walk = Self::default();
        let root = &session[session[start].thread];
        let items = &root.items()[root.before(start).len()..];
        walk.events.reserve(items.len());
        let mut stack = vec![(None, items.iter(), false)];
        while let Some((agent, items, has_started)) = stack.last_mut() {
            if !std::mem::replace(has_started, true) {
                walk.events.extend(agent.map(Event::AgentStart));
            }
            let Some(&id) = items.next() else {
                walk.events.extend(agent.map(Event::AgentEnd));
                stack.pop();
                continue;
            };
            // What a sub-agent copied from its parent is in the history already.
            if agent.is_none() || !session[id].is(Marks::INHERITED) {
                walk.meet(session, id);
            }
            for &agent in agents.get(&id).into_iter().flatten().rev() {
                walk.with_steps.insert(id);
                stack.push((Some(agent), session[agent].items().iter(), false));
            }
        }
        walk
    }

    fn meet(&mut self, session: &Session, id: ItemId) {
        let item = &session[id];
        let call = session.call_of(id);
        if item.is(Marks::ABORTED | Marks::STAND_IN | Marks::SERVER_STATE) {
            return;
        }
        let is_users_command = item.caller == Caller::User && call.is_none() && session.has(id, Part::Subject);
        if item.kind == Kind::Prompt {
            self.events.push(Event::Prompt);
        } else if item.kind == Kind::ToolCall || is_users_command {
            self.events.push(Event::Call(id));
            self.with_steps.extend(session.script_of(id));
        } else if call.is_none_or(|call| session.result_of(call) != Some(id)) {
            if let Some(call) = call {
                self.notes.entry(call).or_default().push(id);
            }
            let has_failed = matches!(item.status, Status::Failed | Status::Blocked | Status::NoSuchTool);
            let is_hooks = || session.source(id).origin == Origin::Hook;
            if has_failed && (call.is_none() || is_hooks()) {
                self.events.push(Event::Error(id));
            } else if item.status == Status::Ok && is_hooks() {
                self.events.push(Event::HookSuccess(id));
            }
        }
    }

    fn notes(&self, call: ItemId) -> &[ItemId] {
        self.notes.get(&call).map_or(&[], Vec::as_slice)
    }
}

impl History {
    pub fn failure_shown_by(&self, id: ItemId) -> Option<&Failure> {
        self.failures.get(*self.listed.get(&id)? as usize)
    }

    /// Forgets all from this item of the root thread on, and reads that again.
    pub fn read_from(&mut self, session: &Session, start: ItemId, agents: &HashMap<ItemId, Vec<ThreadId>>) {
        self.forget_from(session, start);
        let mut open = OpenFailures::before(session, start, &mut self.failures);
        let walk = Walk::from(session, start, agents);
        // About one for each call. Growing by steps would leave the smaller copies in memory.
        self.actions.reserve(walk.events.len());
        let read = |event: &Event| match *event {
            Event::Call(call) => {
                let started = agents.get(&call).map_or(&[][..], Vec::as_slice);
                calls::read(session, call, walk.notes(call), started, walk.with_steps.contains(&call))
            }
            _ => None,
        };
        let mut is_stashed = false;
        in_order::for_each(&walk.events, read, |&event, record| {
            let position = self.actions.len();
            match (event, record) {
                (Event::Prompt, _) => is_stashed = false,
                (Event::AgentStart(agent), _) => _ = self.agents.insert(agent, position..position),
                (Event::AgentEnd(agent), _) => _ = self.agents.entry(agent).and_modify(|it| it.end = position),
                (Event::Error(id), _) => self.add_error(session, &walk, id, &mut open),
                (Event::HookSuccess(id), _) => open.meet_call(id, hook_run(session, id), None, &mut self.failures),
                (Event::Call(_), Some(mut record)) => {
                    set_baseline_aside(&mut record, &mut is_stashed);
                    self.add_call(session, &walk, record, &mut open);
                }
                (Event::Call(_), None) => {}
            }
        });
        OpenFailures::share_recoveries(&mut self.failures);
    }

    fn forget_from(&mut self, session: &Session, start: ItemId) {
        let is_kept = |id: ItemId| root_of(session, id) < start;
        let kept = self.actions.partition_point(|action| is_kept(action.call));
        self.actions.truncate(kept);
        self.first_command.take_if(|call| *call >= start);
        for indexes in self.by_kind.values_mut() {
            indexes.truncate(indexes.partition_point(|&index| (index as usize) < kept));
        }
        let kept = self.failures.partition_point(|failure| is_kept(failure.call.unwrap_or(failure.witness)));
        for id in self.failures.drain(kept..).flat_map(|failure| [Some(failure.witness), failure.call]).flatten() {
            self.listed.remove(&id);
        }
    }

    fn add_error(&mut self, session: &Session, walk: &Walk, id: ItemId, open: &mut OpenFailures) {
        let call = session.call_of(id);
        let is_result = session[id].kind == Kind::ToolResult && session[id].axis == Axis::Message;
        let fingerprint = hook_run(session, id);
        let index = self.add_failure(Failure {
            fingerprint,
            result: call.and_then(|call| session.result_of(call)).or(Some(id).filter(|_| is_result)),
            notes: call.map_or(&[][..], |call| walk.notes(call)).into(),
            ..Failure::new(id, Sign::Label)
        });
        if session.source(id).origin == Origin::Hook {
            open.meet_call(id, fingerprint, Some(index), &mut self.failures);
        }
    }

    fn add_call(&mut self, session: &Session, walk: &Walk, record: Record, open: &mut OpenFailures) {
        let witness = record.witness.unwrap_or(record.call);
        if record.is_command && session[record.call].caller != Caller::User {
            self.first_command.get_or_insert(root_of(session, record.call));
        }
        let asked = session.script_of(record.call).unwrap_or(record.call);
        let failure = record.sign.map(|sign| Failure {
            call: Some(record.call),
            result: session.result_of(asked),
            is_lookup: record.is_lookup,
            is_listed: false,
            fingerprint: record.fingerprint,
            line: record.line.as_deref().map(Arc::from),
            notes: walk.notes(asked).into(),
            ..Failure::new(witness, sign)
        });
        let is_failure = record.sign.is_some_and(|sign| !matches!(sign, Sign::Refusal | Sign::NoResult));
        // Of the parts that went wrong, the call is listed by the one that brought the others down.
        let bad = record.outcomes.iter().enumerate().filter(|(_, outcome)| outcome.verdict.is_bad());
        let culprit = bad.min_by_key(|(_, outcome)| outcome.verdict != Verdict::Failed).map(|(at, _)| at);
        let has_only_passed = record.outcomes.iter().all(|outcome| outcome.verdict == Verdict::Passed);
        let first_own = self.failures.len();
        for (at, outcome) in record.outcomes.into_iter().enumerate() {
            let Outcome { kind, verdict, target, counts, line, blamed } = outcome;
            let target = self.intern(target);
            let is_command = record.is_command;
            let mut action =
                Action { call: record.call, witness, kind, verdict, is_command, counts, target, failure: None };
            if let Some(failure) = failure.clone().filter(|_| verdict.is_bad()) {
                action.failure = Some(self.add_failure(Failure {
                    action: Some(action.clone()),
                    is_listed: is_failure && culprit == Some(at),
                    line: failure.line.clone().filter(|_| counts.is_none()).or(line.map(Arc::from)),
                    blamed,
                    ..failure
                }));
            }
            open.meet_action(&action, record.fingerprint, first_own, &mut self.failures);
            self.by_kind.entry(kind).or_default().push(self.actions.len() as u32);
            self.actions.push(action);
        }
        let whole = failure.filter(|_| is_failure && culprit.is_none()).map(|failure| {
            let is_lookup = failure.is_lookup || record.is_command && has_only_passed;
            self.add_failure(Failure { is_lookup, is_listed: true, ..failure })
        });
        if whole.is_some() || record.sign.is_none() {
            open.meet_call(witness, record.fingerprint, whole, &mut self.failures);
        }
    }

    fn add_failure(&mut self, failure: Failure) -> u32 {
        let index = self.failures.len() as u32;
        if failure.is_listed {
            self.listed.extend([Some(failure.witness), failure.call].into_iter().flatten().map(|id| (id, index)));
        }
        self.failures.push(failure);
        index
    }

    fn intern(&mut self, target: Target) -> Arc<Target> {
        self.targets.get(&target).cloned().unwrap_or_else(|| {
            let target = Arc::new(target);
            self.targets.insert(target.clone());
            target
        })
    }
}

/// The fingerprint of a hook, with the file or command that it ran on.
fn hook_run(session: &Session, id: ItemId) -> u64 {
    // Most logs tell which call that is only by the order of their records.
    let is_talk =
        |&&id: &&ItemId| matches!(session[id].kind, Kind::ToolCall | Kind::ToolResult | Kind::Reply | Kind::Prompt);
    let last = || {
        session[session[id].thread].before(id).iter().rfind(is_talk).map(|&last| session.call_of(last).unwrap_or(last))
    };
    let subject = session.call_of(id).or_else(last).map(|call| session.read(call, Part::Subject)).unwrap_or_default();
    fingerprint(&session[session.source(id).name]) ^ fingerprint(subject).rotate_left(2)
}

/// A check that runs while the changes are stashed judges the old code, and says nothing of the new.
fn set_baseline_aside(record: &mut Record, is_stashed: &mut bool) {
    for outcome in &mut record.outcomes {
        if let Some(rest) = outcome.target.label.strip_prefix("git stash") {
            *is_stashed = !["pop", "apply", "drop"].iter().any(|verb| rest.contains(verb));
        } else if *is_stashed && outcome.kind.checks_code() {
            (outcome.kind, outcome.verdict) = (ActionKind::Run, Verdict::Unknown);
            record.is_lookup = true;
            record.sign.take_if(|sign| *sign == Sign::Masked);
        }
    }
}
