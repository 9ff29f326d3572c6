//! `media-lost`

use super::{Level, Report, Rule, Scope, truncated};
use crate::analysis::loss::media::{MediaLoss, media_loss};
use crate::analysis::naming::label;
use crate::session::{ItemId, Kind, Marks};
use crate::text::brief::{bytes, excerpt};

pub static RULE: Rule = Rule {
    name: "media-lost",
    level: Level::Warning,
    summary: "an image or a document went to the model as base64 text, as a placeholder, or not at all",
    meaning: "A model sees a picture only if it is a part of its own in the request. Given anything else, it tends \
        to describe what it expects the picture to show. A picture that a request silently lacks shows only with a \
        capture.",
    example: "A tool's screenshot is turned into a JSON string. The model gets 40,000 tokens of base64, and \
        describes a login form that is not there.",
    fix: "Send the picture as an image part, in a user message if the API takes none in a result. Check that the \
        model is set up as one that takes images.",
    subjects: &[Kind::Prompt, Kind::ToolResult],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    // Where the text was changed too, `rewritten` quotes what the model got.
    let Some(loss) = media_loss(session, id).filter(|_| !session[id].is(Marks::REWRITTEN)) else { return };
    let what = label(session, id);
    let message = || match &loss {
        MediaLoss::Dropped => {
            format!("The log has an image or other media in {what}, and the request went without it.")
        }
        MediaLoss::Base64(length) => {
            format!(
                "An image or a PDF in {what} went as {} of base64 text, which the model cannot see.",
                bytes(*length as u64)
            )
        }
        MediaLoss::Placeholder(line) => {
            format!("In {what} the model got a placeholder, and not the content: \"{}\"", excerpt(line, 100))
        }
    };
    report.add(id, message).citing(session.call_of(id)).replacing(&truncated::RULE, [id]);
}
