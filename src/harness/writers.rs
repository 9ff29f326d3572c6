//! Two programs that append to one log, as when a session is resumed in a second terminal.
//!
//! Their records are two branches that take turns. Each turn swaps one branch's history for the other's, which over a
//! long session takes quadratic time and memory. So past a limit, the branch whose turn it is goes on as a thread.

use crate::session::{Builder, ThreadId};

/// How many messages may be put back into the context: this many, and so many more for each record.
const BASE_ALLOWANCE: usize = 10_000;
const ALLOWANCE_PER_RECORD: usize = 4;

const SPLIT: &str = "This log keeps switching between long branches, as when two terminals share a session. The later \
    part of a branch is listed as an agent, without the earlier history that its requests also held.";

/// What going back to abandoned branches has cost so far.
#[derive(Default)]
pub struct Switches {
    restored: usize,
}

impl Switches {
    pub fn count(&mut self, restored: usize) {
        self.restored += restored;
    }

    pub fn are_too_costly(&self, records: usize) -> bool {
        self.restored > BASE_ALLOWANCE + ALLOWANCE_PER_RECORD * records
    }
}

/// Starts the thread in which the current record's branch goes on.
pub fn branch_thread(out: &mut Builder) -> ThreadId {
    out.about().caveats.insert(SPLIT);
    let thread = out.agent(&format!("branch-{}", out.session().len()));
    out.thread_mut(thread).title = Some(format!("Another writer, from line {}", out.place.line));
    thread
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::harness::testing::{find, read};
    use crate::session::{Delivery, Marks};

    fn pi(id: usize, parent: Option<usize>, role: &str) -> Value {
        let message = json!({"role": role, "content": format!("<{id}>"), "stopReason": "stop"});
        json!({"type": "message", "id": id.to_string(), "parentId": parent.map(|id| id.to_string()), "message": message})
    }

    fn claude_code(id: usize, parent: Option<usize>, role: &str) -> Value {
        let entry = pi(id, parent, role);
        json!({"type": role, "sessionId": "s", "uuid": entry["id"], "parentUuid": entry["parentId"], "message": entry["message"]})
    }

    #[test]
    fn branches_that_keep_taking_turns_become_threads() {
        for record in [pi, claude_code] {
            for (turns, threads) in [(10, 1), (400, 2)] {
                let turn = |turn: usize| {
                    let parent = (turn > 0).then(|| (2 * turn).saturating_sub(3).max(1));
                    format!(
                        "{}\n{}\n",
                        record(2 * turn, parent, "user"),
                        record(2 * turn + 1, Some(2 * turn), "assistant")
                    )
                };
                let session = read(&(0..turns).map(turn).collect::<String>());
                assert_eq!(session.threads().count(), threads);
                assert!(session.ids().all(|id| !session[id].is(Marks::BROKEN_CHAIN)));
                let [mine, theirs, mine_before] =
                    [1, 2, 3].map(|back| find(&session, &format!("<{}>", 2 * (turns - back))));
                let Delivery::Sent(request) = session.delivery(mine) else { panic!("the last prompt was not sent") };
                let held = session.context(session[mine].thread, request);
                assert!(held.contains(&mine_before) && !held.contains(&theirs));
            }
        }
    }
}
