//! The overview as text: every topic's headline on the first screen, and then each topic's lines.

use std::io;

use crate::cli::output::{BOLD, DIM, Output, PLAIN};
use crate::session::{Kind, Session};
use crate::text::brief::excerpt;
use crate::view::item::TITLE_CHARS;
use crate::view::overview::{Detail, Facts, Link, Overview, Section, Topic, claim_words};
use crate::view::summary::check_lines;
use crate::view::{Tone, Words};

const LABEL_WIDTH: usize = 13;
const CHART_HEIGHT: usize = 2;
/// Of each topic, unless all are asked for.
const MAX_LISTED: usize = 10;

pub fn print(out: &mut Output, overview: &Overview, facts: Facts, lists_all: bool) -> io::Result<()> {
    let sections = overview.sections(facts, if lists_all { usize::MAX } else { MAX_LISTED });
    print_headlines(out, overview, facts.session, &sections)?;
    for section in sections.iter().filter(|section| !section.details.is_empty()) {
        let details = &section.details[usize::from(section.topic == Topic::LastReply)..];
        if !details.is_empty() {
            out.line(PLAIN, "")?;
            out.line(BOLD, section.topic.title())?;
        }
        for detail in details {
            out.spread(&indented(2, &detail.words), &detail.aside)?;
            if section.topic == Topic::Turns {
                print_turn(out, facts, detail)?;
            }
        }
        if let more @ 1.. = section.count - section.details.len() {
            out.line(DIM, format_args!("  {more} more with --all"))?;
        }
    }
    Ok(())
}

fn print_headlines(out: &mut Output, overview: &Overview, session: &Session, sections: &[Section]) -> io::Result<()> {
    out.line(BOLD, format_args!("{} · {}", session.about.harness, excerpt(session.title(), TITLE_CHARS)))?;
    out.words(&Words::join(overview.totals.iter().cloned(), " · "))?;
    out.line(PLAIN, "")?;
    for section in sections {
        let label = Words::new(Tone::Strong, format!("{:LABEL_WIDTH$}", section.topic.title()));
        out.spread(&label.then(section.headline.clone()), &Words::default())?;
        let below = match section.topic {
            Topic::Context => overview.chart.rows(out.width() - LABEL_WIDTH, CHART_HEIGHT),
            Topic::LastReply => section.best(1).iter().map(|verdict| verdict.words.clone()).collect(),
            _ => Vec::new(),
        };
        below.iter().try_for_each(|words| out.words(&indented(LABEL_WIDTH, words)))?;
    }
    Ok(())
}

/// How each of its checks ended, and each claim of its replies with the reason for the verdict.
fn print_turn(out: &mut Output, facts: Facts, turn: &Detail) -> io::Result<()> {
    let Facts { session, analysis, .. } = facts;
    let Link::Item(prompt) = turn.link else { return Ok(()) };
    for check in check_lines(session, analysis, prompt) {
        out.words(&indented(5, &check.words()))?;
    }
    let replies = session[session[prompt].thread].turn(prompt).iter().filter(|&&id| session[id].kind == Kind::Reply);
    let mut claims = replies.flat_map(|&reply| analysis.review(session, reply).claims);
    claims.try_for_each(|claim| out.words(&indented(5, &claim_words(&claim))))
}

fn indented(width: usize, words: &Words) -> Words {
    Words::new(Tone::Plain, " ".repeat(width)).then(words.clone())
}
