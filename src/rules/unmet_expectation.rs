//! `unmet-expectation`

use super::{Level, Report, Rule, evicted, hidden_but_sent, shown_not_sent, undelivered};
use crate::analysis::expectations::{Breach, Content, Doubt, Expectation, Fault, Outcome};
use crate::analysis::naming::label;
use crate::session::{Delivery, Evidence, ItemId, Kind, Session, Status, ThreadId};

pub static RULE: Rule = Rule {
    name: "unmet-expectation",
    level: Level::Error,
    summary: "one of your `[[expect]]` tables does not hold; a warning if the log cannot tell",
    meaning: "You said that a text or a source must always, once or never reach the model, or that a tool must or must \
        not be called or offered. The log shows otherwise. Where it lacks what would settle that, such as the system \
        prompt or the list of tools, the finding is a warning, and the expectation does not count as met.",
    example: "A hook injects \"Never push without asking\" when a session starts. A compaction drops it, and the model \
        works on without the rule.",
    fix: "Put a lasting instruction into a context file, or inject it again after each compaction. Run `sightline hook` \
        to have a skipped call made. If the log cannot tell, run the harness under `sightline record`, and check with \
        `--wire`.",
    // An expectation is about the session as a whole, so the checker calls `report` instead.
    subjects: &[],
    check: |_, _, _| {},
};

pub(super) fn report(session: &Session, outcome: &Outcome, report: &mut Report) {
    let key = format!("{:?}", outcome.expectation);
    for breach in &outcome.breaches {
        let finding = report.add(breach.item, || describe(session, &outcome.expectation, breach)).with_key(&key);
        finding.source = outcome.source.unwrap_or(finding.source);
        match breach.fault {
            Fault::Lost { last, exit, .. } => {
                finding.citing([last]);
                finding.evidence = session[session[last].thread].request(exit.request).map(|request| request.evidence);
            }
            Fault::Skipped { start } => {
                finding.citing([start]);
                finding.evidence = Some(Evidence::Log);
            }
            Fault::Happened => _ = finding.citing(session.result_of(breach.item)),
            _ => {}
        }
        if breach.doubt.is_some() {
            finding.level = finding.level.min(Level::Warning);
            finding.evidence = None;
            continue;
        }
        match breach.fault {
            Fault::Happened => finding.replacing(&hidden_but_sent::RULE, [breach.item]),
            Fault::Unsent => {
                finding.replacing(&undelivered::RULE, [breach.item]).replacing(&shown_not_sent::RULE, [breach.item])
            }
            Fault::Lost { last, .. } if session[last].kind != Kind::ToolResult => {
                finding.replacing(&evicted::RULE, [last])
            }
            _ => finding,
        };
    }
}

fn describe(session: &Session, expectation: &Expectation, breach: &Breach) -> String {
    let fact = fact(session, expectation, breach).map(|fact| format!(", but {fact}")).unwrap_or_default();
    match breach.doubt {
        Some(doubt) => format!("{expectation}{fact}. The log cannot settle this: {}.", reason(doubt)),
        None => format!("{expectation}{fact}."),
    }
}

fn fact(session: &Session, expectation: &Expectation, breach: &Breach) -> Option<String> {
    let item = breach.item;
    Some(match (breach.fault, expectation) {
        (Fault::Unconfirmed, _) => return None,
        (Fault::Absent, Expectation::Sent(Content::Text(_), _)) => {
            let has_definitions = session[ThreadId::MAIN].tools_known || breach.doubt.is_some();
            let caveat = if has_definitions { "" } else { " (it does not have the tools' descriptions)" };
            format!("the log shows no request that held it{caveat}")
        }
        (Fault::Absent, Expectation::Sent(Content::Source(_), _)) => "no source in the log has that name".into(),
        (Fault::Absent, Expectation::Called(..)) => "the log has no call of it".into(),
        (Fault::Absent, Expectation::Offered(..)) => "no request offered it".into(),
        (Fault::Unsent, _) => format!("no request held it. It is stored in {}", label(session, item)),
        (Fault::OnlyInAgent, _) => "only a sub-agent got it".into(),
        (Fault::Lost { last, exit, back_in }, _) => {
            let until = back_in.map_or("on".into(), |number| format!("until request {number}"));
            let place = session.place(last, item);
            format!("it is gone from request {} {until} ({}). It came at {place}", exit.request, exit.why.into_str())
        }
        (Fault::Skipped { start }, _) => format!("the turn from {} ended without it", session.place(start, item)),
        (Fault::Happened, Expectation::Sent(..)) => {
            format!("{} held it, in {}", delivery(session, item), label(session, item))
        }
        (Fault::Happened, _) if session[item].kind == Kind::ToolCall => {
            format!("the model called it{}", hindrance(session, item))
        }
        (Fault::Happened, _) => format!("{} offered it", delivery(session, item)),
    })
}

fn delivery(session: &Session, id: ItemId) -> String {
    if let Delivery::Sent(number) = session.delivery(id) { format!("request {number}") } else { "a request".into() }
}

fn hindrance(session: &Session, call: ItemId) -> String {
    match session.result_of(call).map(|result| session[result].status) {
        Some(status @ (Status::Refused | Status::Blocked | Status::Cancelled | Status::NoSuchTool)) => {
            format!(" (it did not run: {})", status.into_str())
        }
        _ => String::new(),
    }
}

fn reason(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::NoSystemPrompt => "it lacks the system prompt",
        Doubt::NoToolList => "it lacks the list of tools on offer",
        Doubt::NoInjections => "it lacks the prompts and most injected text",
        Doubt::UnnamedSources => "it does not say which hook or file some text came from",
        Doubt::PartialRequests => "it lacks part of what some requests held",
        Doubt::PartialReplies => "it lacks part of what the model wrote",
        Doubt::UnknownDelivery => "it has that text, and does not say whether it was sent",
        Doubt::SealedSummary => "the summary cannot be read, and may repeat the text",
        Doubt::Deferred => "the tool is deferred, so the model had only its name and could have loaded it",
    }
}
