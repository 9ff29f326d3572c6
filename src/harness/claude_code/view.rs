//! How much of a conversation the terminal draws. The other modules describe the main one; this adjusts for the rest.

use crate::session::{Draft, Kind, Screen, Status};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    Main,
    /// Another program got the output, or the log does not say how a sub-agent ran.
    Unknown,
    /// A sub-agent that its parent waits for.
    Foreground,
    /// The same before 2.1, when its results were drawn whole.
    ForegroundInFull,
    Background,
}

impl View {
    pub fn is_foreground(self) -> bool {
        matches!(self, Self::Foreground | Self::ForegroundInFull)
    }

    pub fn adjust(self, draft: Draft) -> Draft {
        let item = draft.item();
        if self == Self::Main || !item.screen.is_seen() {
            return draft;
        }
        let screen = match (self, item.kind) {
            (Self::Unknown, _) => Screen::Unknown,
            (_, Kind::Prompt) => Screen::Collapsed,
            (Self::Background, _) => Screen::Hidden,
            (Self::Foreground, Kind::ToolResult) if item.status != Status::Failed => Screen::Unknown,
            (_, Kind::Reply | Kind::ToolCall | Kind::ToolResult) => Screen::Collapsed,
            _ => Screen::Unknown,
        };
        draft.screen(screen)
    }
}
