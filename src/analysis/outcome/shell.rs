//! Splits a shell command line into its simple commands. It reads, and never runs or expands, anything.

use crate::text::bytes::ByteSet;

/// Room for all but the longest commands.
const USUAL_WORDS: usize = 16;

static BLANKS: ByteSet = ByteSet::of(b" \t\r()");
/// The bytes that mean something within a word.
static SYNTAX: ByteSet = ByteSet::of(b"\\()'\"` \t\n;&|<>");
static QUOTED_SYNTAX: ByteSet = ByteSet::of(b"\\()'\"`");

/// What joins a command to the next one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Link {
    And,
    Or,
    Pipe,
    Background,
    /// `;`, a line break, or the end.
    #[default]
    Then,
}

/// One program with its arguments. Launchers (`sudo`, `npx`, `uv run`) and redirections are left out.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Command<'a> {
    pub words: Vec<&'a str>,
    /// The program's name, without its folder.
    program: &'a str,
    /// The file that its output is sent to.
    pub writes: Option<&'a str>,
    pub link: Link,
}

impl<'a> Command<'a> {
    pub fn program(&self) -> &'a str {
        self.program
    }

    pub fn has(&self, argument: &str) -> bool {
        self.words.iter().skip(1).any(|word| *word == argument)
    }

    /// The value of the first of these options that is given.
    pub fn value_of(&self, options: &[&str]) -> Option<&'a str> {
        let spaced = self.words.windows(2).find(|pair| options.contains(&pair[0])).map(|pair| pair[1]);
        let joined = self
            .words
            .iter()
            .filter(|word| word.starts_with('-'))
            .filter_map(|word| word.split_once('='))
            .find(|pair| options.contains(&pair.0));
        spaced.or(joined.map(|pair| pair.1))
    }
}

pub fn file_name(path: &str) -> &str {
    let end = path.bytes().rposition(|byte| byte != b'/').map_or(0, |last| last + 1);
    let start = path.as_bytes()[..end].iter().rposition(|byte| matches!(byte, b'/' | b'\\')).map_or(0, |at| at + 1);
    &path[start..end]
}

/// The simple commands of a command line, in order.
pub fn split(line: &str) -> Vec<Command<'_>> {
    let mut splitter = Splitter { rest: line, ..Splitter::default() };
    splitter.current.words.reserve(USUAL_WORDS);
    while splitter.step() {}
    splitter.finish(Link::Then);
    splitter.done
}

#[derive(Default)]
struct Splitter<'a> {
    rest: &'a str,
    current: Command<'a>,
    done: Vec<Command<'a>>,
    /// The word that ends a here-document, which starts on the next line.
    here_end: Option<&'a str>,
    /// How many `sh -c` this line is nested in.
    depth: usize,
}

impl<'a> Splitter<'a> {
    fn step(&mut self) -> bool {
        self.rest = &self.rest[BLANKS.span(self.rest.as_bytes())..];
        match self.rest.as_bytes() {
            [] => return false,
            [b'\\', b'\n', ..] => self.rest = &self.rest[2..],
            [b'#', ..] => self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..],
            [b'&', b'&', ..] => self.operator(2, Link::And),
            [b'|', b'|', ..] => self.operator(2, Link::Or),
            [b'|', b'&', ..] => self.operator(2, Link::Pipe),
            [b'|', ..] => self.operator(1, Link::Pipe),
            [b'>' | b'<', ..] | [b'&' | b'1' | b'2', b'>', ..] => self.redirection(),
            [b'&', ..] => self.operator(1, Link::Background),
            [b';', ..] => self.operator(1, Link::Then),
            [b'\n', ..] => {
                self.operator(1, Link::Then);
                self.skip_here_document();
            }
            _ => {
                let word = self.word();
                self.current.words.push(word);
            }
        }
        true
    }

    fn operator(&mut self, length: usize, link: Link) {
        self.rest = &self.rest[length..];
        self.finish(link);
    }

    fn finish(&mut self, link: Link) {
        let words = self.current.words[launcher_length(&self.current.words)..].to_vec();
        self.current.words.clear();
        let mut command = Command { words, writes: self.current.writes.take(), ..Command::default() };
        command.link = link;
        command.program = command.words.first().map_or("", |word| file_name(word));
        match command.words[..] {
            [] => {}
            [_, "-c" | "-lc", script, ..] if matches!(command.program(), "sh" | "bash" | "zsh") && self.depth < 2 => {
                let mut inner = Splitter { rest: script, depth: self.depth + 1, ..Splitter::default() };
                while inner.step() {}
                inner.finish(link);
                self.done.append(&mut inner.done);
            }
            _ => self.done.push(command),
        }
    }

    fn redirection(&mut self) {
        let length = 1 + self.rest[1..].bytes().take_while(|byte| b"<>&-".contains(byte)).count();
        let (operator, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start_matches(' ');
        let target = self.word();
        match operator {
            "<<" | "<<-" => self.here_end = Some(target),
            ">" | ">>" | "1>" | "&>" if !target.starts_with("/dev/") => self.current.writes = Some(target),
            _ => {}
        }
    }

    fn skip_here_document(&mut self) {
        let Some(end) = self.here_end.take() else { return };
        while !self.rest.is_empty() {
            let line;
            (line, self.rest) =
                self.rest.split_at(memchr::memchr(b'\n', self.rest.as_bytes()).map_or(self.rest.len(), |at| at + 1));
            if line.trim() == end {
                break;
            }
        }
    }

    /// Takes one word, through quotes and `$( )`, and returns it without its outer quotes.
    fn word(&mut self) -> &'a str {
        let bytes = self.rest.as_bytes();
        let mut at = SYNTAX.gap(bytes);
        let mut quote = None;
        let mut depth = 0_usize;
        while let Some(&byte) = bytes.get(at) {
            match (byte, quote) {
                (b'\\', None | Some(b'"')) => at += 1,
                (b'(', Some(b'"')) if depth > 0 || bytes[at - 1] == b'$' => depth += 1,
                (b')', Some(b'"')) => depth = depth.saturating_sub(1),
                // Quotes start anew inside `"$( )"`, so none of them ends the word.
                (_, Some(b'"')) if depth > 0 => {}
                (_, Some(open)) => quote = quote.filter(|_| byte != open),
                (b'\'' | b'"' | b'`', None) if depth == 0 => quote = Some(byte),
                (b'(', None) => depth += 1,
                (b')', None) if depth > 0 => depth -= 1,
                (b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'<' | b'>' | b')', None) if depth == 0 => break,
                _ => {}
            }
            at += 1;
            at += if quote.is_some() { &QUOTED_SYNTAX } else { &SYNTAX }.gap(bytes.get(at..).unwrap_or_default());
        }
        let (word, rest) = self.rest.split_at(self.rest.ceil_char_boundary(at));
        self.rest = rest;
        match word.as_bytes() {
            [open @ (b'\'' | b'"'), .., close] if open == close => &word[1..word.len() - 1],
            _ => word,
        }
    }
}

/// How many of the leading words only set the stage for the real program.
fn launcher_length(words: &[&str]) -> usize {
    let mut at = 0;
    while let Some(word) = words.get(at) {
        at += match (file_name(word), &words[at + 1..]) {
            _ if word.bytes().find(|byte| matches!(byte, b'=' | b'/' | b'-')) == Some(b'=') => 1,
            _ if at > 0 && word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => 1,
            (
                "sudo" | "env" | "time" | "timeout" | "nice" | "nohup" | "exec" | "xargs" | "npx" | "bunx" | "uvx"
                | "xvfb-run" | "stdbuf" | "if" | "then" | "else" | "do" | "while" | "until" | "!" | "{" | "}" | "fi"
                | "done",
                _,
            ) => 1,
            ("uv" | "poetry" | "pipenv" | "pdm" | "pipx" | "coverage", ["run", _, ..])
            | ("bundle" | "pnpm" | "npm" | "yarn" | "mise", ["exec" | "dlx" | "x", _, ..]) => 2,
            ("docker", ["compose", "exec" | "run", rest @ ..]) => 3 + through_container(rest),
            ("docker" | "docker-compose", ["exec", rest @ ..]) => 2 + through_container(rest),
            (python, ["-m", _, ..]) if python.starts_with("python") => 2,
            _ => break,
        };
    }
    at.min(words.len())
}

fn through_container(words: &[&str]) -> usize {
    words.iter().take_while(|word| word.starts_with('-')).count() + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(line: &str) -> Vec<(String, Link)> {
        split(line).into_iter().map(|command| (command.words.join(" "), command.link)).collect()
    }

    #[test]
    fn splits_at_operators_and_drops_launchers() {
        assert_eq!(
            shape("cd 'my app' && CI=1 timeout 60 uv run python -m pytest -q 2>&1 | tail -3; echo \"a; b\""),
            [
                ("cd my app".into(), Link::And),
                ("pytest -q".into(), Link::Pipe),
                ("tail -3".into(), Link::Then),
                ("echo a; b".into(), Link::Then)
            ]
        );
        assert_eq!(shape("/bin/bash -lc 'make && ./run' &")[1], ("./run".into(), Link::Background));
    }

    #[test]
    fn documents_and_substitutions_hold_no_commands() {
        let commands = split("cat > notes.md <<'EOF'\ngit push\nEOF\ngit commit -m \"$(echo \"it's; done\")\" && ls");
        assert_eq!(commands.iter().map(Command::program).collect::<Vec<_>>(), ["cat", "git", "ls"]);
        assert_eq!(commands[0].writes, Some("notes.md"));
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..Default::default()
        })]
        #[test]
        fn any_line_splits_into_commands_with_a_program(line in r#"[a2 \n\\'"$()<>&|;#=é가-]{0,40}"#) {
            assert!(split(&line).iter().all(|command| !command.words.is_empty()));
        }
    }
}
