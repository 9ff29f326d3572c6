//! Takes a bounded part of a body, so that the cost of a frame does not depend on the size of what it shows.

/// How much may stand before the place of interest, on its line.
const LEAD: usize = 24;

#[derive(Debug, PartialEq)]
pub struct Excerpt<'a> {
    pub before: &'a str,
    pub text: &'a str,
    pub after: &'a str,
}

/// At most `budget` bytes, from the start of the line that holds `focus`, or from just before it if that line is long.
pub fn excerpt(text: &str, focus: usize, budget: usize) -> Excerpt<'_> {
    let focus = text.floor_char_boundary(focus);
    let near = text.floor_char_boundary(focus.saturating_sub(LEAD));
    let lead = &text[near..focus];
    let start = near + lead.rfind('\n').or_else(|| lead.find(' ').filter(|_| near > 0)).map_or(0, |at| at + 1);
    let end = text.floor_char_boundary(start.saturating_add(budget));
    Excerpt { before: &text[..start], text: &text[start..end], after: &text[end..] }
}

pub fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_starts_at_the_line_of_the_focus() {
        assert_eq!(
            excerpt("one\ntwo three\nfour", 8, 9),
            Excerpt { before: "one\n", text: "two three", after: "\nfour" }
        );
        assert_eq!(excerpt("a b", 2, 9).text, "a b");
    }

    #[test]
    fn a_long_line_is_entered_near_the_focus_at_a_character() {
        let text = "등".repeat(1000);
        let part = excerpt(&text, 1501, 100);
        assert_eq!((part.before.len(), part.text.len()), (1476, 99));
    }
}
