//! Cuts in tool outputs: those that the log shows, and the one that Codex makes unlogged when it builds a request.

use memchr::memmem;

use crate::api::block_text;
use crate::session::Text;
use crate::text::json::Json;

const BYTES_PER_TOKEN: usize = 4;
const DEFAULT: Budget = Budget::Tokens(12_000);

#[derive(Clone, Copy)]
pub enum Budget {
    Tokens(usize),
    Bytes(usize),
}

/// The limit that the turn's context names, in the versions that log it.
#[derive(Default)]
pub struct Limit(Option<Budget>);

fn size(number: Json) -> Option<usize> {
    number.int().and_then(|size| u32::try_from(size).ok()).map(|size| size as usize)
}

impl Limit {
    pub fn follow(&mut self, policy: Json) {
        let unit = if policy.get("mode").word() == "bytes" { Budget::Bytes } else { Budget::Tokens };
        self.0 = size(policy.get("limit")).map(unit);
    }

    /// What old versions draw of a command's output.
    pub fn on_screen(&self) -> Option<Budget> {
        self.0
    }

    /// What a request holds of an output: a fifth more than the limit, which leaves room for the header.
    pub fn in_request(&self, metadata: Json) -> Budget {
        let widen = |limit: usize| limit.saturating_add(limit.div_ceil(5));
        match (size(metadata.get("fallback_token_limit_override")), self.0) {
            (Some(tokens), _) => Budget::Tokens(tokens),
            (None, Some(Budget::Tokens(tokens))) => Budget::Tokens(widen(tokens)),
            (None, Some(Budget::Bytes(bytes))) => Budget::Bytes(widen(bytes)),
            (None, None) => DEFAULT,
        }
    }
}

impl Budget {
    pub fn bytes(self) -> usize {
        match self {
            Self::Tokens(tokens) => tokens.saturating_mul(BYTES_PER_TOKEN),
            Self::Bytes(bytes) => bytes,
        }
    }

    /// What is left after a text of this length.
    fn spend(self, bytes: usize) -> Self {
        match self {
            Self::Tokens(tokens) => Self::Tokens(tokens.saturating_sub(bytes.div_ceil(BYTES_PER_TOKEN))),
            Self::Bytes(left) => Self::Bytes(left.saturating_sub(bytes)),
        }
    }

    /// The two ends of a text around a marker, unless the text fits.
    pub fn shorten(self, text: &str) -> Option<String> {
        let excess = text.len().checked_sub(self.bytes()).filter(|&excess| excess > 0)?;
        let head = text.floor_char_boundary(self.bytes() / 2);
        let tail = text.ceil_char_boundary(text.len() - self.bytes().div_ceil(2));
        let (count, unit) = match self {
            Self::Tokens(_) => (excess.div_ceil(BYTES_PER_TOKEN), "tokens"),
            Self::Bytes(_) => (text[head..tail].chars().count(), "chars"),
        };
        Some(format!("{}…{count} {unit} truncated…{}", &text[..head], &text[tail..]))
    }

    /// What the model gets of an output, unless that is all of it. The texts of a list share the budget in order.
    pub fn apply(mut self, output: Json) -> Option<Text> {
        // Escapes and keys only make the stored form longer.
        if output.raw().len() <= self.bytes() {
            return None;
        }
        if output.is_string() {
            return self.shorten(&output.text()).map(Text::from);
        }
        let mut parts = Vec::new();
        let mut omitted = 0;
        let mut is_cut = false;
        for block in output.elements() {
            let text = block.get("text").text();
            if !text.is_empty() && self.bytes() == 0 {
                omitted += 1;
                continue;
            }
            let short = self.shorten(&text);
            is_cut |= short.is_some();
            parts.push(short.map_or_else(|| block_text(block), Text::from));
            self = self.spend(text.len());
        }
        parts.extend((omitted > 0).then(|| format!("[omitted {omitted} text items ...]").into()));
        (is_cut || omitted > 0).then(|| Text::join(parts, "\n"))
    }
}

/// Whether a logged output holds one of the markers that Codex leaves where it cuts.
pub fn has_marker(output: Json) -> bool {
    thread_local! {
        static FINDERS: [memmem::Finder<'static>; 2] = [" truncated", "[... omitted "].map(memmem::Finder::new);
    }
    let bytes = output.raw();
    let is_middle = |at: usize| {
        let before = &bytes[..at];
        let after = &bytes[at + " truncated".len()..];
        let count = before.strip_suffix(b" tokens").or_else(|| before.strip_suffix(b" chars"));
        count.and_then(<[u8]>::last).is_some_and(u8::is_ascii_digit)
            && (after.starts_with("…".as_bytes()) || after.starts_with(b"\\u2026"))
    };
    let is_count = |at: usize| bytes.get(at + "[... omitted ".len()).is_some_and(u8::is_ascii_digit);
    FINDERS.with(|[middle, lines]| middle.find_iter(bytes).any(is_middle) || lines.find_iter(bytes).any(is_count))
}
