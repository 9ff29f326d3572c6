//! The tools view: what was offered, how it was used, what held it back, and whose instructions arrived.

use ratatui::style::Style;

use crate::analysis::tools::{Server, ToolUse};
use crate::session::ItemId;
use crate::text::brief::{self, counted};
use crate::tui::inspector::scene::Scene;
use crate::tui::page::Page;
use crate::tui::rich::Rich;
use crate::tui::theme::Role;
use crate::view::tools::{control, counts, offer};

/// The cells that the columns after the name take.
const FIGURES_WIDTH: usize = 54;
const CONTROL_WIDTH: usize = 11;

pub enum ToolRow {
    /// With whether it was ever on offer, if the log tells.
    Tool(ToolUse, Option<bool>),
    Server(Server),
}

/// The most used tools first, then the servers.
pub fn entries(scene: &Scene) -> Vec<ToolRow> {
    let Some(inventory) = scene.inventory() else { return Vec::new() };
    let mut used: Vec<&ToolUse> = inventory.tools.iter().collect();
    used.sort_by_key(|tool| std::cmp::Reverse(tool.called));
    let used = used.into_iter().map(|tool| ToolRow::Tool(tool.clone(), tool.was_offered(inventory)));
    used.chain(inventory.servers.iter().cloned().map(ToolRow::Server)).collect()
}

/// A name, padded or cut to its column.
fn name_column(name: &str, style: Style, width: usize) -> Rich {
    let column = width.saturating_sub(FIGURES_WIDTH).clamp(10, 44);
    let name = Rich::new(&brief::excerpt(name, column - 2), style);
    let padding = " ".repeat(column.saturating_sub(name.width()));
    name.with(&padding, Style::new())
}

pub fn heading(scene: &Scene, width: usize) -> Rich {
    name_column("tool", scene[Role::Muted], width)
        .with("called  failed  blocked  held back  offered", scene[Role::Muted])
}

impl ToolRow {
    pub fn item(&self) -> Option<ItemId> {
        match self {
            Self::Tool(tool, _) => tool.first,
            Self::Server(server) => server.instructions,
        }
    }

    pub fn line(&self, scene: &Scene, width: usize) -> Rich {
        let (tool, was_offered) = match self {
            Self::Tool(tool, was_offered) => (tool, *was_offered),
            Self::Server(server) => {
                let delivery =
                    if server.instructions.is_some() { "instructions delivered" } else { "no instructions seen" };
                return name_column(&server.name, scene[Role::Title], width)
                    .with(&format!("MCP server, {delivery}"), scene[Role::Muted]);
            }
        };
        let mut line = name_column(&tool.name, scene[if tool.called > 0 { Role::Tool } else { Role::Muted }], width);
        let columns = [(6, Style::new()), (6, scene[Role::Error]), (7, scene[Role::Warning])];
        for (count, (column, style)) in counts(tool).into_iter().zip(columns) {
            match count {
                0 => line.push(&format!("{:>column$}  ", "·"), scene[Role::Muted]),
                _ => line.push(&format!("{count:>column$}  "), style),
            }
        }
        let role = if was_offered == Some(false) { Role::Warning } else { Role::Muted };
        let control = scene.styled(scene.term(tool.control.map_or("", <&str>::from)), Role::Changed);
        line.append(&control);
        line.with(&" ".repeat(CONTROL_WIDTH.saturating_sub(control.width())), Style::new())
            .with(&offer(tool, was_offered), scene[role])
    }

    pub fn describe(&self, page: &mut Page, scene: &Scene) {
        match self {
            Self::Tool(tool, was_offered) => describe_tool(page, tool, *was_offered),
            Self::Server(Server { outage: Some(outage), .. }) => {
                page.link("state", &Rich::new(&outage.phrase(), Style::new()), outage.item);
            }
            Self::Server(Server { instructions: Some(id), .. }) => {
                page.link("instructions", &Rich::new(&scene.delivery_line(*id), Style::new()), *id);
            }
            Self::Server(_) => {
                page.note("The inputs show no instructions from this server reaching the model. It may have none.")
            }
        }
    }
}

fn describe_tool(page: &mut Page, tool: &ToolUse, was_offered: Option<bool>) {
    let plain = |text: &str| Rich::new(text, Style::new());
    page.heading(&tool.name);
    let removed = tool.removed.map(|number| format!("; removed before request {number}")).unwrap_or_default();
    page.field("offered", &format!("{}{removed}", offer(tool, was_offered)));
    let refused = if tool.refused > 0 { format!(", {} refused by the user", tool.refused) } else { String::new() };
    let used = if tool.called == 0 { "never".to_owned() } else { format!("{}{refused}", counted(tool.called, "call")) };
    match tool.first {
        Some(first) => page.link("used", &plain(&used), first),
        None => page.field("used", &used),
    }
    match control(tool) {
        (text, Some(witness)) => page.link("held back", &plain(&text), witness),
        (text, None) if !text.is_empty() => page.field("held back", &text),
        _ => {}
    }
}
