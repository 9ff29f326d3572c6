//! `check --format github`: one workflow command for each finding, which GitHub Actions shows as an annotation.
//!
//! The runner obeys any line of a job's output, so log text is printed only inside a command, escaped.

use std::io;

use super::reported::{self, Reported};
use crate::cli::output::{Output, PLAIN};
use crate::rules::Level;
use crate::text::visible::visible;

pub fn print(findings: &[Reported], has_unreadable: bool, out: &mut Output) -> io::Result<()> {
    for finding in findings {
        let command = match finding.level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Note => "notice",
        };
        let file = property(&finding.place.file);
        let line = finding.place.line.map(|line| format!(",line={line}")).unwrap_or_default();
        let title = property(&finding.title());
        out.line(PLAIN, format_args!("::{command} file={file}{line},title={title}::{}", data(&finding.description())))?;
    }
    if has_unreadable {
        out.line(PLAIN, format_args!("::error title=sightline::{}", reported::UNREADABLE))?;
    }
    Ok(())
}

/// A carriage return has become a visible sign by the time that the rest is escaped.
fn data(text: &str) -> String {
    visible(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_can_end_neither_a_property_nor_the_command() {
        assert_eq!(data("100%0A\r\n::add-mask::x\r\x1b"), "100%250A%0A::add-mask::x␍␛");
        assert_eq!(property("C:\\a,b::c\n"), "C%3A\\a%2Cb%3A%3Ac%0A");
    }
}
