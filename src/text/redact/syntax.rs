//! The ways in which a value stands beside its name, in configuration, code, markup, commands and prose.

use std::sync::LazyLock;

use regex::Regex;

use super::names::{self, Name, Strength};
use super::value::{self, Bare, MAX_VALUE_BYTES, Value};
use super::{Span, pattern};

/// How far from a name its value can be.
const REACH: usize = 240;

/// `after` leads from the end of a name to the start of its value, where `before` matches the text up to the name.
struct Syntax {
    before: Option<Regex>,
    after: Regex,
    bare: Bare,
    /// Whether it is as often a sentence or a call, so that only a strong name vouches for a plain word.
    is_loose: bool,
}

/// What may close a name: a quote, a bracket, emphasis in Markdown or HTML.
const CLOSE: &str = r#"["'`]?[\])]?(?:[*_]{1,2}|</\w+>)?"#;
/// Indentation, after the line number or the mark that a tool or a diff puts first.
const MARGIN: &str = r"[\ \t]*(?:[0-9]+[→\t:|-])?[+\#>]?[\ \t]*";
const ASSIGN: &str = r"[\ \t]*(?::=|=>|<-|\?=|\+=|\|\|=|\?\?=|=)[\ \t]*";
/// A label may go on before its colon: `Password for kim:`, `**Password (staging):**`.
const COLON: &str = r#"(?:\ \([^)\n]{1,40}\)|\ is|\ for(?:\ (?:[^\s:",]|://)+){1,3})?<close>\ ?[:：](?:[*_]{1,2}\ |</\w+>)?[\ \t]*(?:<(?:code|b|strong)>)?"#;
const OR_ELSE: &str = r"(?: \|\| | \?\? | \?: | \bor\b | \|\ *default\(? | \bdefault(?:_value)?\ *[=:(] | [oO]rElse\(
    | unwrap_or\( | unwrap_or_else\(\|_?\| )\s*";
/// The name is itself the value of a field, as in `name: DB_PASSWORD`.
const NAME_FIELD: &str = r#"(?i:name|key|variable|\bid|\btype|secret\ set)["']?(?:\ *[:=>]\ *|\ )["']?[\w/]*$"#;
const VALUE_FIELD: &str =
    r#"(?: (?i:value|\bdefault)["']?\ *[:=]\ * | <(?:[\w-]*value|string)> | --(?:value|body|secret-string)[\ =] )"#;

fn expand(source: &str) -> Regex {
    let parts = [("<colon>", COLON), ("<close>", CLOSE), ("<margin>", MARGIN), ("<assign>", ASSIGN), ("<or>", OR_ELSE)];
    pattern(&parts.iter().fold(source.to_owned(), |source, (name, part)| source.replace(name, part)))
}

impl Syntax {
    fn new(after: &str, bare: Bare) -> Self {
        Self { before: None, after: expand(&format!("^(?:{after})")), bare, is_loose: false }
    }

    fn only_after(self, before: &str) -> Self {
        Self { before: Some(expand(before)), ..self }
    }

    fn loose(self) -> Self {
        Self { is_loose: true, ..self }
    }
}

/// The first that yields a secret counts.
static SYNTAXES: LazyLock<Vec<Syntax>> = LazyLock::new(|| {
    use Bare::{Ambiguous, Literal, Remote, Unlikely};
    vec![
        // ${NAME:-value}
        Syntax::new(r":[-=]?", Literal).only_after(r"\$\{$"),
        // NAME="${1:-value}"
        Syntax::new(r#"(?:<assign>|<colon>)"?\$\{[\w.]+:[-=]?"#, Literal),
        // NAME=value
        Syntax::new(r"=", Literal),
        // -H "Name: value"
        Syntax::new(r":\ ", Literal).only_after(r#"(?:-H|--header)\ ["']$"#),
        // name: Type = "value", name string = "value", name[] = "value"
        Syntax::new(r"(?: \??:\ *[\w&'\[\]<>|?.\ ]{1,40}? | \[\w*\] | \ (?:As\ )?[sS]tring ) \ *=\s*", Unlikely),
        // name = value, "name": value, **Name:** value
        Syntax::new(r"<close>(?:<assign>|<colon>)", Ambiguous),
        // name: |⏎value, Name:⏎```⏎value
        Syntax::new(r"<colon>(?: [|>][-+]?\n | \n+\ *```\w*\n )<margin>", Literal),
        // name =⏎"value"
        Syntax::new(r"<close>(?:<assign>|<colon>)\n<margin>", Unlikely),
        // env.NAME || "value", getenv("NAME") or "value", name == "value"
        Syntax::new(r"<close>[\ .]*(?:<or>|[!=]==?\ *)", Unlikely),
        // getenv("NAME", "value"), fetch("NAME") { "value" }
        Syntax::new(r#"["'](?: ,\s*(?:default(?:_value)?\ *[=:]\ *)? | \)\ *\{\ * )"#, Unlikely)
            .only_after(r#"\w\(\s*["']$"#),
        // <td>Name</td><td>value</td>
        Syntax::new(r":?</(?:t[dh]|dt)>\s*<[td]d[^<>]*>(?:<code>)?", Literal).loose(),
        // A heading, with the value below it
        Syntax::new(r"\n+", Unlikely).only_after(r"(?:^|\n)\#+\ [\w\ ]*$").loose(),
        // ENV NAME value, config set name value
        Syntax::new(r"\ +", Literal).only_after(
            r"(?:\bENV|\bsetx|\bsetenv|\bset\ -\w+|\bconfig(?:ure)?\ set|\bgit\ config(?:\ --\w+)?)\ (?:\S+[:/])?$",
        ),
        // the password for kim is value, set the password to value
        Syntax::new(
            r"<close>(?:\ (?:for|of)(?:\ [^\s]+){1,4}?)?\ (?:is|was|to|is\ now|(?:is\ )?set\ to|->|→|[-–—]):?\ ",
            Unlikely,
        )
        .loose(),
        // Secret generated for you: value
        Syntax::new(r"(?:\ [\w-]+){1,4}[*_]{0,2}:[*_]{0,2}\ +", Remote),
        // PASSWORD 'value', the token value
        Syntax::new(r"(?:[*_]{1,2}|'s)?[\ \t]+(?:\|\ +)?", Unlikely).loose(),
    ]
});
static IN_TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?: <(?:\w+:)? | \ (?:name|key)=" )$"#));
static CONTENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^"?(?:\ [^<>\n]*)?>\s*(?:<!\[CDATA\[)? ([^<\s][^<\n]*?) (?:\]\]>)?\s*</"#));
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:[0-9]+→)?[A-Za-z_]\w*=(?:[^=]|$)"));
static NEARBY_LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^[^\\]{0,60}? ["'] ( [^\s"'\\(),]* (?:[A-Za-z][0-9]|[0-9][A-Za-z]) [^\s"'\\(),]* ) ["']"#)
});
static OTHER_FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(r#",\s*["']?\w+["']?\ *[:=]"#));
static OPTION_GAP: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^(?: ["'],\s* | [\ \t]+(?:\\\n\s*)? )"#));
static SETTER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?: (?:^|\.)(?:set|with)[\w]* | \.(?:password|secret|api_?[kK]ey) )$"));
static LINE_START: LazyLock<Regex> =
    LazyLock::new(|| expand(r"(?:^|\n)<margin>(?:[-*]\ |export\ )?[*_]{0,2}(?:[A-Z][A-Za-z]*\ )?$"));
static LINE_END: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\ \t]*(?:$|\n|\ \#)"));
/// The words of a passphrase that fills the rest of its line.
static MORE_WORDS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r##"^((?:\ [^\s\#"'`\\(=:][^\s"'`\\(=:,;]*){1,23})[\ \t]*(?:$|\n|\ \#)"##));
static IN_NAME_FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(NAME_FIELD));
/// The next value field, unless the next pair or the end of this one comes first.
static NEXT_VALUE_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r#"({VALUE_FIELD}) | (?i:\bname|\bkey)["']?\ *[:=] | <(?:name|key)> | \}} | /> | \n\ *-\ "#))
});
/// A value field that opens a pair, and so belongs to the name after it.
static PREVIOUS_VALUE_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    expand(r#"((?:-\ |\{\s*"?|<\w+\ )(?i:value)"?\ *[:=]\ *)[^\n{}]*\n?<margin>"?\w+"?\ *[:=]\ *["']?[\w/]*$"#)
});
/// What stands before a literal that an expression comes to: a fallback, or a conversion.
static YIELDS_LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    expand(
        r#"(?: <or> | (?i:env\w*(?:\.get|\.fetch)?|\bconfig)\(["'][\w.]+["'],\s*
             | (?:\.from|::from|::new|\bSome|Secret\w*|\]byte|\bString|\bField|\bencode)\( | SecureString\ )$"#,
    )
});

pub fn values(text: &str) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for name in names::find(text) {
        let is_inside_value = spans.last().is_some_and(|span| span.range.contains(&name.range.start));
        if !is_inside_value {
            spans.extend(Place::new(text, &name).secrets().into_iter().map(|span| whole(text, span)));
        }
    }
    spans
}

/// A value that is longer than what was read of it goes to the end of its word.
fn whole(text: &str, mut span: Span) -> Span {
    if span.range.len() > MAX_VALUE_BYTES / 2 {
        let rest = &text[span.range.end..];
        span.range.end += rest.find(|c: char| c.is_whitespace() || "\"'`".contains(c)).unwrap_or(rest.len());
    }
    span
}

/// A name, and the text around it.
struct Place<'a> {
    text: &'a str,
    name: &'a str,
    strength: Strength,
    before: &'a str,
    after: &'a str,
    /// Where the name starts and ends.
    start: usize,
    end: usize,
}

impl<'a> Place<'a> {
    fn new(text: &'a str, name: &Name) -> Self {
        let start = name.range.start;
        let end = name.range.end;
        let before = &text[text.ceil_char_boundary(start.saturating_sub(REACH))..start];
        let after = &text[end..text.floor_char_boundary(end + REACH)];
        Self { text, name: &text[start..end], strength: name.strength, before, after, start, end }
    }

    fn secrets(&self) -> Vec<Span> {
        if let Some(span) = self.option().or_else(|| self.setter()).or_else(|| self.element()).or_else(|| self.pair()) {
            return vec![span];
        }
        for syntax in SYNTAXES.iter() {
            let Some(lead) = syntax.after.find(self.after) else { continue };
            if syntax.before.as_ref().is_some_and(|before| !before.is_match(self.before)) {
                continue;
            }
            let start = self.end + lead.end();
            if let Some(span) = self.value_at(start, syntax) {
                return vec![span];
            }
            let is_assigned = lead.as_str().contains(['=', ':']);
            let literals = if is_assigned { self.literals_in_expression(start) } else { Vec::new() };
            if !literals.is_empty() {
                return literals;
            }
        }
        self.nearby_literal().into_iter().collect()
    }

    /// The last resort, for a syntax that is not listed: a literal like a password, later on the line and of no other name.
    fn nearby_literal(&self) -> Option<Span> {
        let line = self.after.lines().next().filter(|_| self.strength == Strength::Strong)?;
        let literal = NEARBY_LITERAL.captures(line)?.get(1)?;
        let value = Value { range: self.end + literal.start()..self.end + literal.end(), is_quoted: true };
        let is_of_other_field = OTHER_FIELD.is_match(&line[..literal.start()]);
        value.judge(self.text, Strength::Weak, Bare::Remote).filter(|_| !is_of_other_field)
    }

    fn value_at(&self, start: usize, syntax: &Syntax) -> Option<Span> {
        let lead = &self.text[self.end..start];
        // The second half of `::`, `==` or `=>`, or the quote that closes a string such as "Password: ".
        let is_operator = self.text[start..].starts_with([':', '=', '>']);
        if is_operator || self.closes_string(start) {
            return None;
        }
        let mut value = Value::read(self.text, start)?;
        let word = &self.text[value.range.clone()];
        let is_next_name = !value.is_quoted && lead.contains('\n') && !LINE_END.is_match(&self.text[value.range.end..]);
        let is_alias = value::is_name(word) && (syntax.bare == Bare::Unlikely || self.is_keyword_argument(&value));
        // Base64 may end in `=` too.
        let is_next_variable = lead.contains([' ', '\n']) && ASSIGNMENT.is_match(word) && !word.ends_with('=');
        let is_own_name = names::is_same(word, self.name);
        if is_next_name || (is_next_variable && !value.is_quoted) || is_alias || is_own_name {
            return None;
        }
        let mut bare = syntax.bare;
        if !value.is_quoted && self.is_setting(lead, syntax) {
            let rest = &self.text[value.range.end..];
            let more = MORE_WORDS.captures(rest).and_then(|groups| groups.get(1));
            let is_passphrase = self.strength == Strength::Strong && bare != Bare::Unlikely && value::is_literal(word);
            match more.filter(|_| is_passphrase && !word.starts_with(char::is_uppercase) && lead != "=") {
                Some(more) => value.range.end += more.end(),
                None if LINE_END.is_match(rest) && !is_code_name(word) => bare = Bare::Literal,
                None => {}
            }
        }
        let span = value.judge(self.text, self.strength, bare)?;
        let is_vouched_for = self.strength == Strength::Strong || value::looks_like_password(word);
        (is_vouched_for || !syntax.is_loose).then_some(span)
    }

    /// Whether the name opens a line of configuration. With only a space after it, a capital makes it a heading.
    fn is_setting(&self, lead: &str, syntax: &Syntax) -> bool {
        let is_heading = self.name.starts_with(char::is_uppercase) && self.name.contains(char::is_lowercase);
        let follows_word = self.before.trim_end_matches(' ').ends_with(char::is_alphabetic);
        let is_spaced = lead.trim().is_empty() && self.strength == Strength::Strong && !is_heading && !follows_word;
        (matches!(syntax.bare, Bare::Literal | Bare::Ambiguous) || is_spaced) && LINE_START.is_match(self.before)
    }

    /// Whether the quote at this position ends a string that the name is in.
    fn closes_string(&self, at: usize) -> bool {
        let Some(quote) = self.text[at..].chars().next().filter(|c| "\"'`".contains(*c)) else { return false };
        let next = self.text[at + 1..].chars().next();
        let is_followed_by_code = next.is_none_or(|next| next.is_whitespace() || ",;).]}+".contains(next));
        let line = self.before.rsplit('\n').next().unwrap_or_default();
        let quotes = line.matches(quote).count() + self.text[self.end..at].matches(quote).count();
        is_followed_by_code && quotes % 2 == 1
    }

    /// As in `connect(password=password)`.
    fn is_keyword_argument(&self, value: &Value) -> bool {
        !value.is_quoted && self.text[value.range.end..].starts_with([',', ')'])
    }

    /// `--password value`
    fn option(&self) -> Option<Span> {
        let gap = OPTION_GAP.find(self.after).filter(|_| self.name.starts_with('-'))?;
        let value = Value::read(self.text, self.end + gap.end())?;
        let is_next_option = self.text[value.range.clone()].starts_with('-');
        let is_keyword = gap.as_str().contains(',') && !value.is_quoted;
        value.judge(self.text, self.strength, Bare::Literal).filter(|_| !is_next_option && !is_keyword)
    }

    /// `setPassword("value")`
    fn setter(&self) -> Option<Span> {
        if !self.after.starts_with('(') || !SETTER.is_match(self.name) {
            return None;
        }
        Value::read(self.text, self.end + 1).filter(|value| value.is_quoted)?.judge(
            self.text,
            self.strength,
            Bare::Unlikely,
        )
    }

    /// `<password>value</password>`, `<entry key="password">value</entry>`
    fn element(&self) -> Option<Span> {
        let content = CONTENT.captures(self.after).filter(|_| IN_TAG.is_match(self.before))?.get(1)?;
        let value = Value { range: self.end + content.start()..self.end + content.end(), is_quoted: true };
        value.judge(self.text, self.strength, Bare::Literal)
    }

    /// `name: DB_PASSWORD`, with `value: …` after it or before it.
    fn pair(&self) -> Option<Span> {
        if !IN_NAME_FIELD.is_match(self.before) {
            return None;
        }
        let next = || Some(self.end + NEXT_VALUE_FIELD.captures(self.after)?.get(1)?.end());
        let previous =
            || Some(self.start - self.before.len() + PREVIOUS_VALUE_FIELD.captures(self.before)?.get(1)?.end());
        Value::read(self.text, next().or_else(previous)?)?.judge(self.text, self.strength, Bare::Literal)
    }

    /// The string literals that the expression at this position may come to.
    fn literals_in_expression(&self, start: usize) -> Vec<Span> {
        let mut spans = Vec::new();
        let mut depth = 0;
        let mut at = start;
        while let Some(c) = self.text[at..].chars().next().filter(|_| at < start + REACH) {
            match c {
                '(' | '[' => depth += 1,
                ')' | ']' | ',' | '\n' if depth == 0 => break,
                ')' | ']' => depth -= 1,
                ';' | '{' | '}' | '\\' => break,
                '"' | '\'' | '`' => {
                    let Some(literal) = Value::read(self.text, at).filter(|value| value.is_quoted) else { break };
                    let is_result = YIELDS_LITERAL.is_match(&self.text[start..at]);
                    if is_result || depth > 0 {
                        let strength = if is_result { self.strength } else { Strength::Weak };
                        spans.extend(literal.judge(self.text, strength, Bare::Unlikely));
                    }
                    at = self.text.ceil_char_boundary(literal.range.end + 1);
                    continue;
                }
                _ => {}
            }
            at += c.len_utf8();
        }
        spans
    }
}

/// A variable or a type, which can fill the rest of a line as a password can: `password = user_input`.
fn is_code_name(word: &str) -> bool {
    let has_inner_capital = word.chars().skip(1).any(char::is_uppercase);
    !value::looks_like_password(word) && (has_inner_capital || word.contains(['_', '.', '(', '[', '<']))
}
