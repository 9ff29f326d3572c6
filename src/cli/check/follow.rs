//! `sightline check --follow`

use std::collections::BTreeMap;
use std::sync::mpsc;

use anyhow::{Result, bail};

use super::reported::{self, Reported};
use super::{Check, Format};
use crate::cli::inputs;
use crate::cli::output::Output;
use crate::cli::print_error;
use crate::engine::{Inputs, Live, Phase};
use crate::rules::{Finding, Levels};
use crate::session::Session;

/// Returns when a pipe closes. A file is followed until the user stops it.
pub fn run(check: &Check, inputs: Inputs, levels: Levels, out: &mut Output) -> Result<(Vec<Reported>, bool)> {
    let (is_file, (wake, woken)) = (inputs.log.path.is_file(), mpsc::sync_channel(1));
    if is_file && matches!(check.format, Format::Github | Format::Junit) {
        bail!("--format github and junit print at the log's end, which --follow reaches only on a pipe");
    }
    let live = Live::start(inputs, levels, move || _ = wake.try_send(()))?;
    let mut standing = BTreeMap::new();
    let mut last_phase = Phase::default();
    let mut had_joined = None;
    while woken.recv().is_ok() {
        let state = live.read();
        let phase = state.phase.clone();
        let mut news = Vec::new();
        if matches!(phase, Phase::Following | Phase::Ended) {
            // Once when the log has been read, and again when its first line joins.
            let lines = state.session.about.server_lines;
            let has_joined = lines.map(|lines| lines.joined > 0);
            if has_joined > had_joined {
                inputs::say_joined(lines, false);
                had_joined = has_joined;
            }
            // By place and not by item, so that reading a rewritten log anew repeats nothing.
            let mut now = BTreeMap::new();
            for finding in state.findings.iter().filter_map(|finding| first_wanted(check, &state.session, finding)) {
                let subject = &state.session[finding.subject()];
                let place = (subject.file, subject.line().map_or(finding.subject().index(), |line| line as usize));
                let mut key = (place, finding.rule.name, finding.key(), 0);
                while now.contains_key(&key) {
                    key.3 += 1;
                }
                let reported = standing
                    .remove(&key)
                    .unwrap_or_else(|| news.push_mut(Reported::new(&state.session, finding)).clone());
                now.insert(key, reported);
            }
            for mut gone in std::mem::replace(&mut standing, now).into_values() {
                gone.withdrawn = true;
                news.push(gone);
            }
        }
        drop(state);
        check.print(&news, out)?;
        out.flush()?;
        match &phase {
            Phase::Ended => break,
            Phase::Failed(cause) if !is_file => bail!("{cause}"),
            Phase::Failed(cause) if phase != last_phase => print_error(cause),
            _ => {}
        }
        last_phase = phase;
    }
    let findings: Vec<Reported> = standing.into_values().collect();
    if check.is_text() {
        reported::summary(&findings, "", check.all, out)?;
        out.caveats(&live.read().session)?;
    }
    let has_failed = !live.read().session.store.unread().is_empty();
    Ok((findings, has_failed))
}

/// The finding or, under `--agent`, its first occurrence in that agent.
fn first_wanted<'a>(check: &Check, session: &Session, finding: &'a Finding) -> Option<&'a Finding> {
    let Some(agent) = &check.agent else { return Some(finding) };
    let thread = inputs::thread(session, agent).ok()?;
    finding.occurrences().find(|occurrence| session[occurrence.subject()].thread == thread)
}
