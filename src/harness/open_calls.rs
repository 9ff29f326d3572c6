//! The calls of the last reply, until the conversation goes on without waiting for them.

use crate::session::{Builder, Draft, ItemId, Kind, Marks, Part, Screen, Session, Status};

/// `Slot` orders what arrives while the calls run, for a harness that sends that in another order than it logs it.
pub struct OpenCalls<Slot = ()> {
    calls: Vec<ItemId>,
    arrived: Vec<(Slot, ItemId)>,
}

impl<Slot> Default for OpenCalls<Slot> {
    fn default() -> Self {
        Self { calls: Vec::new(), arrived: Vec::new() }
    }
}

/// Whether the model has no result of a call yet. One whose delivery is unsure was logged for the screen alone.
pub fn is_open(session: &Session, call: ItemId) -> bool {
    session.result_of(call).is_none_or(|result| session[result].is(Marks::UNSURE))
}

/// What a harness sends for a call that has no result, and neither logs nor draws.
pub fn stock_result(session: &Session, call: ItemId, text: &'static str) -> Draft<'static> {
    Draft::new(Kind::ToolResult, "")
        .with(Part::Model, text)
        .with(Part::CallId, session.text(call, Part::CallId))
        .about(call)
        .screen(Screen::Hidden)
        .status(Status::Missing)
        .mark(Marks::SYNTHETIC)
        .because("The call has no result, so the harness sends a stock text that is in neither the log nor the screen.")
}

impl<Slot: Ord + Copy> OpenCalls<Slot> {
    pub fn add(&mut self, call: ItemId) {
        self.calls.push(call);
    }

    /// Whether the last reply made no calls, or they have been closed.
    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub fn any_open(&self, session: &Session) -> bool {
        self.calls.iter().any(|&call| is_open(session, call))
    }

    /// Says why those that are still open will get no result.
    pub fn mark_open(&self, marks: Marks, out: &mut Builder) {
        for &call in &self.calls {
            if is_open(out.session(), call) {
                out.mark(call, marks);
            }
        }
    }

    /// Stops waiting, and returns the calls that have no result, in order.
    pub fn close(&mut self, session: &Session) -> Vec<ItemId> {
        self.calls.drain(..).filter(|&call| is_open(session, call)).collect()
    }

    /// Notes a message that came while the calls ran.
    pub fn arrive(&mut self, slot: Slot, message: ItemId) {
        self.arrived.push((slot, message));
    }

    /// Ends the context with what has arrived, in the order of its slots.
    pub fn put_in_order(&mut self, out: &mut Builder) {
        self.arrived.sort_by_key(|&(slot, _)| slot);
        let held: Vec<ItemId> = self.arrived.drain(..).map(|(_, item)| item).filter(|&item| out.holds(item)).collect();
        out.end_with(&held);
    }
}
