//! `check --format junit`: a suite for each file that has findings, and a case for each finding.

use std::collections::BTreeMap;
use std::io;

use maud::{Markup, html};

use super::reported::{self, Reported};
use super::{Check, FailOn};
use crate::cli::output::{Output, PLAIN};
use crate::text::visible::visible;

const NAME: &str = "sightline";

pub fn print(check: &Check, findings: &[Reported], has_unreadable: bool, out: &mut Output) -> io::Result<()> {
    let mut by_file: BTreeMap<&str, Vec<&Reported>> = BTreeMap::new();
    for finding in findings {
        by_file.entry(&finding.place.file).or_default().push(finding);
    }
    let failures = findings.iter().filter(|finding| check.fail_on.fails(finding)).count();
    let errors = usize::from(has_unreadable);
    let inputs: Vec<String> = check.logs.iter().map(|log| log.display().to_string()).collect();
    let document = html! {
        testsuites name=(NAME) tests=(findings.len() + 1) failures=(failures) errors=(errors) {
            // Services take a report with no case for a broken one, so there is always this.
            testsuite name=(NAME) tests="1" failures="0" errors=(errors) skipped="0" {
                testcase classname=(NAME) name={ "read " (inputs.join(" ")) } {
                    @if has_unreadable { error message=(reported::UNREADABLE) {} }
                }
            }
            @for (file, findings) in &by_file { (suite(file, findings, check.fail_on)) }
        }
    };
    out.line(PLAIN, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    out.line(PLAIN, legal(&document.into_string()))
}

/// A finding that does not fail the check is skipped, so that it is listed and never counts as passed.
fn suite(file: &str, findings: &[&Reported], fail_on: FailOn) -> Markup {
    let failures = findings.iter().filter(|finding| fail_on.fails(finding)).count();
    let mut seen: BTreeMap<String, usize> = BTreeMap::new();
    // Services merge cases of one name.
    let mut name = |finding: &Reported| {
        let name = format!("{} at {}", finding.title(), finding.place);
        let count = seen.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count == 1 { name } else { format!("{name} #{count}") }
    };
    html! {
        testsuite name=(file) tests=(findings.len()) failures=(failures) errors="0" skipped=(findings.len() - failures) {
            @for finding in findings {
                @let description = finding.description();
                @let message = description.lines().next().unwrap_or_default();
                testcase classname=(file) name=(name(finding)) file=(file) line=[finding.place.line] {
                    @if fail_on.fails(finding) {
                        failure type=(finding.rule) message=(message) { (description) }
                    } @else {
                        skipped message={ (finding.level.into_str()) ": " (message) } { (description) }
                    }
                }
            }
        }
    }
}

/// XML 1.0 forbids most control characters and two more, even as references. A newline in an attribute would be lost.
fn legal(xml: &str) -> String {
    visible(xml).replace(['\u{FFFE}', '\u{FFFF}'], "\u{FFFD}").replace('\n', "&#10;")
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_character_that_xml_forbids_is_left() {
        assert_eq!(super::legal("\0\x08\x0b\x1b\u{FFFE}\u{FFFF}\n\t한"), "␀␈␋␛\u{FFFD}\u{FFFD}&#10;\t한");
    }
}
