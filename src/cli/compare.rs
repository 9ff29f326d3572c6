//! `sightline diff A B`

use std::io;

use anyhow::{Result, anyhow};
use serde_json::json;

use super::output::Output;
use super::print_error;
use crate::analysis::growth::estimate_tokens;
use crate::analysis::setup::mentions::Rank;
use crate::analysis::setup::tool::{Inquiry, Instructions};
use crate::analysis::setup::{Comparison, Component, Group};
use crate::view::setup::{self as words, Detail, LETTERS, Row, lay_out};

#[derive(Clone, Copy)]
pub enum Format {
    Text(Detail),
    Json,
}

/// Returns whether the two differ.
pub fn print(comparison: &Comparison, tool: Option<&str>, format: Format, out: &mut Output) -> Result<bool> {
    let Some(tool) = tool else {
        let groups = comparison.groups();
        match format {
            Format::Text(detail) => print_rows(&words::rows(comparison, &groups, detail), out)?,
            Format::Json => print_differences(comparison, &groups, out)?,
        }
        return Ok(groups.iter().any(|group| !group.differences.is_empty()));
    };
    let inquiry = Inquiry::of(comparison, tool).map_err(|cause| anyhow!(words::tool::refusal(tool, &cause)))?;
    match format {
        Format::Text(detail) => print_rows(&words::tool::rows(comparison, &inquiry, detail, "--full"), out)?,
        Format::Json => print_inquiry(comparison, &inquiry, out)?,
    }
    Ok(inquiry.differs())
}

fn print_rows(rows: &[Row], out: &mut Output) -> io::Result<()> {
    lay_out(rows, out.terminal_width()).iter().try_for_each(|line| out.words(line))
}

/// The `change` field, from which of the two have the part.
fn change<T>(sides: &[Option<T>; 2]) -> &'static str {
    match sides {
        [None, _] => "added",
        [_, None] => "removed",
        _ => "changed",
    }
}

/// Each line is a difference, so what is not known goes to stderr.
fn print_differences(comparison: &Comparison, groups: &[Group], out: &mut Output) -> io::Result<()> {
    for difference in groups.iter().flat_map(|group| &group.differences) {
        let [before, after] = &difference.sides;
        let side = usize::from(after.is_some());
        let Some(component) = &difference.sides[side] else { continue };
        let session = comparison.sides[side].profile.session;
        let item = &session[component.item];
        let state = |it: &Option<Component>| it.as_ref().and_then(|it| it.state.as_ref()).map(words::state);
        let lines = |side: usize| difference.hunks.iter().flat_map(|hunk| &hunk[side]).collect::<Vec<_>>();
        out.json(&json!({
            "change": change(&difference.sides),
            "category": words::category_names(component.category).0,
            "name": component.name,
            "role": item.role.into_str(),
            "kind": item.kind.into_str(),
            "source": component.source,
            "origin": component.origin.into_str(),
            "text": after.as_ref().map(|it| &it.text),
            "before": before.as_ref().map(|it| &it.text),
            "added_lines": lines(1),
            "removed_lines": lines(0),
            "state": state(after),
            "state_before": state(before),
            "tokens": estimate_tokens(component.text.len() as u64),
            "reason": null,
            "item": component.item.to_string(),
            "file": session.store.name(item.file),
            "line": item.line(),
        }))?;
    }
    words::unknowns(groups).into_iter().chain(words::damage(comparison)).for_each(print_error);
    Ok(())
}

fn print_inquiry(comparison: &Comparison, inquiry: &Inquiry, out: &mut Output) -> io::Result<()> {
    for (side, facts) in inquiry.facts.iter().enumerate() {
        let session = comparison.sides[side].profile.session;
        let has_instructions = match facts.instructions {
            Instructions::Arrived(_) => Some(true),
            Instructions::Absent => Some(false),
            Instructions::Unknown => None,
        };
        out.json(&json!({
            "type": "tool",
            "side": LETTERS[side],
            "file": session.store.name(Default::default()),
            "tool": facts.used.map_or(&inquiry.name, |tool| &tool.name),
            "offer": words::tool::offer_word(facts.offer),
            "server": inquiry.server,
            "server_state": facts.server.and_then(|server| server.state.as_ref()).map(words::state),
            "instructions_sent": has_instructions,
            "called": facts.calls.len(),
            "failed": facts.used.map_or(0, |tool| tool.failed),
        }))?;
    }
    for mention in &inquiry.mentions {
        let [before, after] = &mention.places;
        let side = usize::from(after.is_some());
        let Some(place) = &mention.places[side] else { continue };
        let profile = &comparison.sides[side].profile;
        let item = &profile.session[place.item];
        out.json(&json!({
            "type": "mention",
            "change": (mention.rank == Rank::OneSide).then(|| change(&mention.places)),
            "role": item.role.into_str(),
            "source": words::tool::source(profile, place),
            "text": after.as_ref().map(|it| &it.text),
            "before": before.as_ref().map(|it| &it.text),
            "item": place.item.to_string(),
            "file": profile.session.store.name(item.file),
            "line": item.line(),
        }))?;
    }
    words::tool::limits(comparison).into_iter().for_each(print_error);
    Ok(())
}
