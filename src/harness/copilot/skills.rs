//! Skills. A body is logged once, when it is invoked, and its delivery refers to it by hash.

use foldhash::HashMap;
use ring::digest::{SHA256, digest};

use crate::session::{Builder, Draft, Kind, Marks, Origin, Part, Text};
use crate::text::hex;
use crate::text::json::Json;

pub const UNSEEN: &str = "A skill's body is sent. The screen shows only its name.";

#[derive(Default)]
pub struct Skills {
    bodies: HashMap<String, Text>,
    /// What a summary says of the latest skill.
    reminder: Text,
}

impl Skills {
    pub fn invoked(&mut self, data: Json, out: &mut Builder) {
        let body = data.get("content");
        let hash = hex::encode(digest(&SHA256, body.text().as_bytes()).as_ref());
        self.bodies.insert(format!("sha256:{hash}"), body.into());
        self.reminder = Text::from("\n\n\n<invoked_skills>\n## Most recent skill: ")
            + data.get("name")
            + "\nPath: "
            + data.get("path")
            + "\n\nContinue to follow these instructions:\n\n"
            + body
            + "\n</invoked_skills>";
        out.add(Draft::bookkeeping("skill.invoked", data.get("name")).with(Part::Details, body));
    }

    pub fn delivery<'a>(&self, data: Json) -> Draft<'a> {
        let referred = self.bodies.get(data.get("contentId").word()).cloned();
        let body = referred.unwrap_or_else(|| data.get("content").into());
        let text = Text::from(data.get("prefix")) + body + data.get("suffix");
        let draft = Draft::new(Kind::Injection, text).name("skill").source(Origin::Skill, name_in(data.get("source")));
        draft.mark(Marks::ROUTINE).because(UNSEEN)
    }

    pub fn reminder(&self) -> Text {
        self.reminder.clone()
    }
}

/// The skill that a message's `source` names.
pub fn name_in(source: Json) -> String {
    source.word().strip_prefix("skill-").unwrap_or("skill").to_owned()
}
