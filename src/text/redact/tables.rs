//! Secrets in tables: under a heading that names one, or in the cell after such a name.

use std::ops::Range;

use super::Span;
use super::names::{Strength, strength_of_label};
use super::value::{Bare, Value};

/// Markdown and database shells, drawn boxes, delimited text, and columns that spaces align.
const DELIMITERS: [&str; 5] = ["|", "│", "\t", ",", ALIGNED];
const ALIGNED: &str = "  ";
/// A longer cell is a sentence, and no heading.
const MAX_LABEL_BYTES: usize = 40;

struct Header {
    delimiter: &'static str,
    width: usize,
    secret_columns: Vec<(usize, Strength)>,
}

pub fn cells(text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut header: Option<Header> = None;
    let mut lines = split(text, 0..text.len(), "\n").peekable();
    while let Some(line) = lines.next() {
        if is_rule(&text[line.clone()]) {
            continue;
        }
        if let Some(known) = &header {
            let row: Vec<_> = split(text, line.clone(), known.delimiter).collect();
            if row.len() == known.width {
                let secrets = known.secret_columns.iter();
                spans.extend(secrets.filter_map(|&(column, strength)| secret(text, &row[column], strength)));
                continue;
            }
        }
        header = None;
        let Some(delimiter) = DELIMITERS.into_iter().find(|&c| text[line.clone()].contains(c)) else { continue };
        let row: Vec<_> = split(text, line, delimiter).collect();
        let is_drawn = matches!(delimiter, "|" | "│");
        let is_underlined = lines.peek().is_some_and(|next| is_rule(&text[next.clone()]));
        let is_heading = |cell: &Range<usize>| is_field_name(&text[cell.clone()], delimiter);
        if !is_drawn && (row.len() < 2 || !row.iter().all(is_heading)) {
            continue;
        }
        let labels = labels(text, &row);
        if is_drawn && !is_underlined {
            let is_bordered = text[row[0].clone()].trim().bytes().all(|byte| byte.is_ascii_digit());
            let named = labels.iter().filter(|_| is_bordered);
            spans.extend(named.filter_map(|&(column, strength)| secret(text, row.get(column + 1)?, strength)));
        } else if !labels.is_empty() {
            // A column of `token` is as often a parser's or a model's.
            let demoted = |strength| if strength == Strength::Strong { strength } else { Strength::Weak };
            let secret_columns = labels.into_iter().map(|(column, strength)| (column, demoted(strength))).collect();
            header = Some(Header { delimiter, width: row.len(), secret_columns });
        }
    }
    spans
}

fn split(text: &str, range: Range<usize>, delimiter: &'static str) -> impl Iterator<Item = Range<usize>> {
    let mut start = range.start;
    text[range].split(delimiter).filter_map(move |part| {
        let range = start..start + part.len();
        start = range.end + delimiter.len();
        (delimiter != ALIGNED || !part.trim().is_empty()).then_some(range)
    })
}

fn is_rule(line: &str) -> bool {
    line.contains(['-', '─', '═']) && !line.contains(char::is_alphabetic) && (line.contains("--") || !line.is_ascii())
}

/// Code has commas and tabs too, but spaces or nothing beside them. Aligned headings are capitalised.
fn is_field_name(cell: &str, delimiter: &str) -> bool {
    if delimiter == ALIGNED {
        return cell.trim().starts_with(char::is_uppercase) && cell.chars().all(|c| c.is_alphabetic() || c == ' ');
    }
    let name = cell.trim_matches('"');
    name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || " _-".contains(c))
}

fn labels(text: &str, row: &[Range<usize>]) -> Vec<(usize, Strength)> {
    let cells = row.iter().map(|cell| text[cell.clone()].trim()).enumerate();
    let short = cells.filter(|(_, cell)| cell.len() <= MAX_LABEL_BYTES);
    short.filter_map(|(column, cell)| Some((column, strength_of_label(cell)?))).collect()
}

/// A cell that holds one value and nothing else.
fn secret(text: &str, cell: &Range<usize>, strength: Strength) -> Option<Span> {
    let start = cell.end - text[cell.clone()].trim_start().len();
    let value = Value::read(&text[..cell.end], start)?;
    let is_alone = value.is_quoted || !text[start..cell.end].trim_end().contains(' ');
    value.judge(text, strength, Bare::Literal).filter(|_| is_alone)
}
