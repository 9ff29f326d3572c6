//! The states of MCP servers, in the words that several harnesses share.

use crate::session::{Draft, Status};
use crate::text::json::Json;

/// `None` for a state that says nothing yet or was the user's choice, such as `pending` or `disabled`.
pub fn state<'a>(name: Json<'a>, state: &str, error: Json) -> Option<Draft<'a>> {
    let status = match state {
        "connected" | "ready" => Status::Ok,
        "failed" | "error" => Status::Failed,
        "needs-auth" => Status::Blocked,
        _ => return None,
    };
    name.is_string().then(|| Draft::server_state(name.text(), status, error))
}

/// From a list of objects with `name`, `status` and perhaps `error`.
pub fn states(list: Json<'_>) -> impl Iterator<Item = Draft<'_>> {
    list.elements().filter_map(|server| state(server.get("name"), server.get("status").word(), server.get("error")))
}
