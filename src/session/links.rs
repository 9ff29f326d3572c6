//! From an item to those that it belongs with, each in constant time.

use super::{Caller, ItemId, Kind, Marks, Session, ThreadId, Tool};

impl Session {
    /// What an item belongs to: the call that it is about, a step's script, or a stand-in's original.
    pub fn belongs_to(&self, id: ItemId) -> Option<ItemId> {
        self[id].link
    }

    /// The latest result of a call.
    pub fn result_of(&self, call: ItemId) -> Option<ItemId> {
        self[call].result
    }

    /// The call that a result, a note or any other item is about. `None` for a call and for a stand-in.
    pub fn call_of(&self, id: ItemId) -> Option<ItemId> {
        let item = &self[id];
        if item.kind == Kind::ToolCall || item.is(Marks::STAND_IN) {
            return None;
        }
        item.link.filter(|&call| self[call].kind == Kind::ToolCall)
    }

    /// Whether it is a call that the model or its script made in earnest.
    pub fn is_models_call(&self, id: ItemId) -> bool {
        let item = &self[id];
        item.kind == Kind::ToolCall && item.caller != Caller::User && !item.is(Marks::ABORTED)
    }

    /// The script that made a call.
    pub fn script_of(&self, step: ItemId) -> Option<ItemId> {
        let item = &self[step];
        item.link.filter(|_| item.kind == Kind::ToolCall && item.caller == Caller::Script)
    }

    /// The item whose place in the context a stand-in took.
    pub fn original_of(&self, stand_in: ItemId) -> Option<ItemId> {
        let item = &self[stand_in];
        item.link.filter(|_| item.is(Marks::STAND_IN))
    }

    /// Whether any call asked for a sub-agent, whose log may be missing.
    pub fn has_called_agents(&self) -> bool {
        self.ids().any(|id| (self[id].kind, self[id].tool) == (Kind::ToolCall, Tool::Agent))
    }

    /// The thread that a call started; the first, if it started several.
    pub fn agent_of(&self, call: ItemId) -> Option<ThreadId> {
        self.agents_by_call.get(&call).copied()
    }
}
