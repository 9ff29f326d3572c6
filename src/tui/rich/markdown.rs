//! Markdown in replies. Nothing is left out: HTML, comments and link targets are drawn as text.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;

use super::Rich;
use crate::tui::theme::{Role, Theme};

pub fn render(text: &str, base: Style, theme: &Theme) -> Rich {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let mut writer = Writer { theme, base, out: Rich::default(), open: Vec::new(), breaks: 0, table: Vec::new() };
    let parser = Parser::new_ext(text, options);
    let mut definitions: Vec<_> = parser.reference_definitions().iter().map(|(_, link)| link.span.clone()).collect();
    definitions.sort_by_key(|span| span.start);
    parser.for_each(|event| writer.event(event));
    // A link definition renders as nothing, which makes it a known place to hide text.
    for span in definitions {
        writer.want_breaks(1);
        writer.write(&text[span], theme[Role::Muted]);
    }
    if writer.out.is_empty() { Rich::new(text, base) } else { writer.out }
}

/// An element that has started and not ended.
struct Open {
    style: Style,
    /// What each of its lines starts with.
    indent: String,
    /// A list's next number.
    number: Option<u64>,
    /// What follows its text.
    suffix: String,
}

struct Writer<'t> {
    theme: &'t Theme,
    base: Style,
    out: Rich,
    open: Vec<Open>,
    /// Line ends that are written only if more text follows.
    breaks: usize,
    /// The rows of the table being read.
    table: Vec<Vec<Rich>>,
}

impl Writer<'_> {
    fn style(&self) -> Style {
        self.open.last().map_or(self.base, |open| open.style)
    }

    fn event(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Code(text) => self.write(&text, self.style().patch(self.theme[Role::Code])),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.write(&text, self.style()),
            Event::SoftBreak | Event::HardBreak => self.want_breaks(1),
            Event::Rule => {
                self.write("────────", self.theme[Role::Border]);
                self.want_breaks(2);
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        let mut open = Open { style: self.style(), indent: String::new(), number: None, suffix: String::new() };
        match tag {
            Tag::Heading { .. } => open.style = open.style.patch(self.theme[Role::Title]),
            Tag::Strong => open.style = open.style.bold(),
            Tag::Emphasis => open.style = open.style.italic(),
            Tag::Strikethrough => open.style = open.style.crossed_out(),
            Tag::BlockQuote(_) => open.indent = "│ ".into(),
            Tag::CodeBlock(_) => {
                self.want_breaks(1);
                open.style = open.style.patch(self.theme[Role::Code]);
            }
            Tag::List(first) => {
                self.want_breaks(1);
                open.number = first;
            }
            Tag::Item => open.indent = " ".repeat(self.write_bullet()),
            Tag::Link { link_type: LinkType::Autolink | LinkType::Email, .. } => {
                open.style = open.style.patch(self.theme[Role::Link]);
            }
            Tag::Link { dest_url, title, .. } | Tag::Image { dest_url, title, .. } => {
                open.style = open.style.patch(self.theme[Role::Link]);
                open.suffix = format!(" ({})", format!("{dest_url} {title}").trim_end());
            }
            Tag::TableHead => {
                self.table.push(Vec::new());
                open.style = open.style.bold();
            }
            Tag::TableRow => self.table.push(Vec::new()),
            Tag::TableCell => self.table.last_mut().into_iter().for_each(|row| row.push(Rich::default())),
            _ => {}
        }
        self.open.push(open);
    }

    fn end(&mut self, tag: TagEnd) {
        if let Some(open) = self.open.pop() {
            self.write(&open.suffix, self.theme[Role::Muted]);
        }
        match tag {
            TagEnd::Table => self.write_table(),
            TagEnd::Item => self.want_breaks(1),
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::CodeBlock | TagEnd::HtmlBlock => self.want_breaks(2),
            TagEnd::List(_) if self.open.is_empty() => self.want_breaks(2),
            _ => {}
        }
    }

    /// Returns the bullet's width.
    fn write_bullet(&mut self) -> usize {
        let bullet = match self.open.last_mut().and_then(|list| list.number.as_mut()) {
            Some(number) => format!("{}. ", std::mem::replace(number, *number + 1)),
            None => "• ".to_owned(),
        };
        self.write(&bullet, self.theme[Role::Muted]);
        bullet.chars().count()
    }

    fn write_table(&mut self) {
        const MAX_WIDTH: usize = 40;
        let rows = std::mem::take(&mut self.table);
        let width = |column| rows.iter().filter_map(|row| row.get(column)).map(Rich::width).max().unwrap_or(0);
        let widths: Vec<usize> =
            (0..rows.first().map_or(0, Vec::len)).map(|column| width(column).min(MAX_WIDTH)).collect();
        for row in &rows {
            self.start_line();
            for (column, (cell, width)) in row.iter().zip(&widths).enumerate() {
                self.out.append(cell);
                if column + 1 < row.len() {
                    let padding = " ".repeat(width.saturating_sub(cell.width()));
                    self.out.push(&format!("{padding} │ "), self.theme[Role::Border]);
                }
            }
            self.want_breaks(1);
        }
        self.want_breaks(2);
    }

    fn want_breaks(&mut self, count: usize) {
        self.breaks = self.breaks.max(count);
    }

    fn write(&mut self, text: &str, style: Style) {
        if let Some(cell) = self.table.last_mut().and_then(|row| row.last_mut()) {
            return cell.push(text, style);
        }
        for (number, line) in text.split('\n').enumerate() {
            self.breaks += usize::from(number > 0);
            if !line.is_empty() {
                self.start_line();
                self.out.push(line, style);
            }
        }
    }

    fn start_line(&mut self) {
        // Deeper nesting than this is drawn no deeper, which keeps the output linear in the input.
        const MAX_DEPTH: usize = 16;
        let breaks = std::mem::take(&mut self.breaks);
        if breaks > 0 || self.out.is_empty() {
            let ends = if self.out.is_empty() { String::new() } else { "\n".repeat(breaks) };
            let indent: String = self.open.iter().take(MAX_DEPTH).map(|open| open.indent.as_str()).collect();
            self.out.push(&(ends + &indent), self.theme[Role::Muted]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(text: &str) -> Rich {
        render(text, Style::new(), &crate::tui::theme::load(None).unwrap()[0])
    }

    #[test]
    fn blocks_keep_their_shape() {
        let text = "# Done\n\n1. one\n   - inner\n2. two\n\n> said\n> twice\n\n```sh\nls\n\npwd\n```\nend";
        assert_eq!(rendered(text).text(), "Done\n\n1. one\n   • inner\n2. two\n\n│ said\n│ twice\n\nls\n\npwd\n\nend");
    }

    #[test]
    fn emphasis_becomes_style() {
        assert_eq!(rendered("a **b**").styled(), [("a ", Style::new()), ("b", Style::new().bold())]);
    }

    #[test]
    fn tables_line_up() {
        assert_eq!(rendered("| a | b |\n|-|-|\n| 등록 | `c` |").text(), "a    │ b\n등록 │ c");
    }

    #[test]
    fn markup_hides_nothing() {
        assert_eq!(rendered("> >").text(), "> >");
        let text = "[see](http://x \"t\") <!-- psst --> &#27;\n\n[//]: # (quietly)";
        assert_eq!(rendered(text).text(), "see (http://x t) <!-- psst --> ␛\n\n[//]: # (quietly)");
    }
}
