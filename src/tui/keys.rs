//! The one table of actions. It feeds the keys, the help screen, the hints and the manual.

use crate::config::key::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Up,
    Down,
    PageUp,
    PageDown,
    HalfPageUp,
    HalfPageDown,
    Top,
    End,
    Left,
    Right,
    Fold,
    FoldAll,
    Open,
    NextTab,
    PreviousTab,
    Back,
    Next,
    Previous,
    NextFailure,
    PreviousFailure,
    NextTurn,
    PreviousTurn,
    Explain,
    Expect,
    Search,
    SearchTitles,
    Differences,
    Axis,
    Filter,
    Bookkeeping,
    PreviousRequest,
    NextRequest,
    GoToRequest,
    Diff,
    Overview,
    Sources,
    Layout,
    Sizes,
    Findings,
    Branches,
    Tools,
    Agents,
    About,
    Compare,
    Replay,
    Faster,
    Slower,
    Copy,
    Theme,
    Mouse,
    Help,
    Quit,
}

pub struct Binding {
    pub action: Action,
    /// The action's name in the configuration file.
    pub name: &'static str,
    keys: &'static [&'static str],
    pub help: &'static str,
}

const fn bind(action: Action, name: &'static str, keys: &'static [&'static str], help: &'static str) -> Binding {
    Binding { action, name, keys, help }
}

pub const GROUPS: &[(&str, &[Binding])] = &[
    (
        "Move",
        &[
            bind(Action::Up, "up", &["up", "k"], "previous row"),
            bind(Action::Down, "down", &["down", "j"], "next row"),
            bind(Action::PageUp, "page-up", &["page-up", "ctrl-b"], "a page up"),
            bind(Action::PageDown, "page-down", &["page-down", "ctrl-f"], "a page down"),
            bind(Action::HalfPageUp, "half-page-up", &["ctrl-u"], "half a page up"),
            bind(Action::HalfPageDown, "half-page-down", &["ctrl-d"], "half a page down"),
            bind(Action::NextTurn, "next-turn", &["}"], "next turn"),
            bind(Action::PreviousTurn, "previous-turn", &["{"], "previous turn"),
            bind(Action::Top, "top", &["g", "home"], "the start"),
            bind(Action::End, "end", &["G", "end"], "the end, and follow the log"),
        ],
    ),
    (
        "Look closer",
        &[
            bind(Action::Open, "open", &["enter"], "details of the row; choose in a list"),
            bind(Action::Fold, "fold", &["space"], "unfold or fold; in a replay, play or pause"),
            bind(Action::FoldAll, "fold-all", &["z"], "unfold or fold every row and call"),
            bind(Action::Right, "right", &["right", "l"], "into the row's sub-agent, or unfold"),
            bind(Action::Left, "left", &["left", "h"], "fold, or back to the parent agent"),
            bind(Action::NextTab, "next-tab", &["tab"], "next tab of the details or the search"),
            bind(Action::PreviousTab, "previous-tab", &["shift-tab"], "previous tab"),
            bind(Action::Back, "back", &["esc"], "close, clear or go back"),
        ],
    ),
    (
        "Find",
        &[
            bind(Action::Next, "next", &["n"], "next finding; after a search, next match"),
            bind(Action::Previous, "previous", &["N", "p"], "previous finding or match"),
            bind(Action::NextFailure, "next-failure", &["x"], "next failure"),
            bind(Action::PreviousFailure, "previous-failure", &["X"], "previous failure"),
            bind(Action::Explain, "explain", &["e"], "the row's finding: its cause and its rule"),
            bind(Action::Search, "search", &["/"], "search all text"),
            bind(Action::SearchTitles, "search-titles", &["ctrl-p"], "fuzzy search of row titles"),
            bind(Action::Differences, "differences", &["d"], "only rows where the sides differ"),
            bind(Action::Axis, "axis", &["a"], "only messages, entries or notifications"),
            bind(Action::Filter, "filter", &["F"], "only one status, tool or source"),
            bind(Action::Bookkeeping, "bookkeeping", &["."], "the harness's bookkeeping too"),
        ],
    ),
    (
        "Requests",
        &[
            bind(Action::PreviousRequest, "previous-request", &["["], "context of the previous request"),
            bind(Action::NextRequest, "next-request", &["]"], "context of the next request"),
            bind(Action::GoToRequest, "go-to-request", &[":"], "go to a request by number"),
            bind(Action::Diff, "diff", &["D"], "what changed since the request before"),
            bind(Action::Replay, "replay", &["r"], "start or leave a replay"),
            bind(Action::Faster, "faster", &["+", "="], "replay faster"),
            bind(Action::Slower, "slower", &["-"], "replay slower"),
        ],
    ),
    (
        "Views",
        &[
            bind(Action::Overview, "overview", &["o"], "the overview, or back to the rows"),
            bind(Action::Sources, "sources", &["c"], "who fills the context"),
            bind(Action::Findings, "findings", &["f"], "findings"),
            bind(Action::Branches, "branches", &["b"], "branches"),
            bind(Action::Tools, "tools", &["t"], "tools"),
            bind(Action::Agents, "agents", &["s"], "sub-agents"),
            bind(Action::About, "about", &["i"], "the session, and what its log cannot tell"),
            bind(Action::Compare, "compare", &["ctrl-x"], "in the picker: compare two sessions"),
        ],
    ),
    (
        "Other",
        &[
            bind(Action::Copy, "copy", &["y"], "copy the row or the open tab"),
            bind(Action::Expect, "expect", &["E"], "lines that mark this source as expected"),
            bind(Action::Layout, "layout", &["w"], "one column, or two"),
            bind(Action::Sizes, "sizes", &["S"], "each row's size"),
            bind(Action::Theme, "theme", &["T"], "next theme"),
            bind(Action::Mouse, "mouse", &["m"], "release the mouse, to select text"),
            bind(Action::Help, "help", &["?"], "help"),
            bind(Action::Quit, "quit", &["q"], "close what is open, or quit"),
        ],
    ),
];

fn bindings() -> impl Iterator<Item = &'static Binding> {
    GROUPS.iter().flat_map(|(_, bindings)| *bindings)
}

pub fn action_names() -> Vec<&'static str> {
    bindings().map(|binding| binding.name).collect()
}

pub struct Keymap(Vec<(Key, Action)>);

impl Keymap {
    /// The default keys under the user's own. A key that the user binds is taken from its default action.
    pub fn new(own: &[(String, Vec<Key>)]) -> Self {
        let is_taken = |key: &Key| own.iter().any(|(_, keys)| keys.contains(key));
        let keys_of = |binding: &Binding| match own.iter().find(|(name, _)| name == binding.name) {
            Some((_, keys)) => keys.clone(),
            None => binding.keys.iter().filter_map(|name| name.parse().ok()).filter(|key| !is_taken(key)).collect(),
        };
        Self(bindings().flat_map(|binding| keys_of(binding).into_iter().map(|key| (key, binding.action))).collect())
    }

    pub fn action(&self, key: Key) -> Option<Action> {
        self.0.iter().find(|(bound, _)| *bound == key).map(|(_, action)| *action)
    }

    pub fn keys(&self, action: Action) -> impl Iterator<Item = Key> {
        self.0.iter().filter(move |(_, bound)| *bound == action).map(|(key, _)| *key)
    }

    /// The action's first key, as a hint names it.
    pub fn label(&self, action: Action) -> String {
        let name = self.keys(action).next().map(|key| key.to_string()).unwrap_or_default();
        let arrow =
            [("up", "↑"), ("down", "↓"), ("left", "←"), ("right", "→")].iter().find(|(known, _)| *known == name);
        arrow.map_or(name, |(_, arrow)| (*arrow).to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(name: &str) -> Key {
        name.parse().unwrap()
    }

    #[test]
    fn each_default_key_has_one_action() {
        let keymap = Keymap::new(&[]);
        for binding in bindings() {
            for name in binding.keys {
                assert_eq!(keymap.action(key(name)), Some(binding.action), "{name}");
            }
        }
    }

    #[test]
    fn own_keys_replace_the_defaults_and_win_over_them() {
        let keymap = Keymap::new(&[("quit".into(), vec![key("j")])]);
        assert_eq!(keymap.action(key("j")), Some(Action::Quit));
        assert_eq!(keymap.action(key("q")), None);
        assert_eq!(keymap.keys(Action::Down).collect::<Vec<_>>(), [key("down")]);
    }

    #[test]
    fn the_manual_holds_this_table() {
        let row =
            |binding: &Binding| format!("| `{}` | {} | `{}` |\n", binding.keys.join("` `"), binding.help, binding.name);
        let table: String = bindings().map(row).collect();
        assert!(include_str!("../../docs/inspector.md").contains(&table), "docs/inspector.md should hold:\n{table}");
    }
}
