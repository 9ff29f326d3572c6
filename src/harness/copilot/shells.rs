//! Commands that outlive their call, and those that the user runs.

use foldhash::HashMap;

use crate::session::{ItemId, Text, fingerprint};
use crate::text::json::Json;

#[derive(Default)]
pub struct Shells {
    /// The calls whose commands were left running, by the fingerprint of the shell's id.
    running: HashMap<u64, ItemId>,
    /// Commands that the user ran with `!`, by that of the call's id.
    requested: HashMap<u64, Text>,
}

impl Shells {
    pub fn started_by(&self, shell: Json) -> Option<ItemId> {
        self.running.get(&fingerprint(if shell.is_string() { shell.escaped() } else { shell.raw() })).copied()
    }

    pub fn left_running(&mut self, shell: &str, call: ItemId) {
        self.running.insert(fingerprint(shell), call);
    }

    /// The command of this call, if the user ran it.
    pub fn take_requested(&mut self, call_id: Json) -> Option<Text> {
        self.requested.remove(&fingerprint(call_id.escaped()))
    }

    pub fn user_requested(&mut self, data: Json) {
        self.requested
            .insert(fingerprint(data.get("toolCallId").escaped()), data.get("arguments").get("command").into());
    }
}
