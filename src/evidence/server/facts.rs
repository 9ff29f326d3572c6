//! What a record says: when it was written, what it names, and what it reports.

use std::sync::LazyLock;

use regex::Regex;

use super::fields::{CALL, Fields, Sentence, TOOL};
use super::pattern;
use super::report::{Level, Report, Signs, TRACE};
use super::stamp::Stamp;
use crate::session::fingerprint;
use crate::text::json::Document;

const CONVERSATION: &[&str] =
    &["conversationid", "conversation", "convid", "conv", "chatid", "sessionid", "session", "threadid"];
const USER: &[&str] = &["userid", "user", "username", "tenantid", "tenant"];
const MESSAGE: &[&str] = &[
    "msg",
    "message",
    "@m",
    "@mt",
    "renderedmessage",
    "messagetemplate",
    "event",
    "textpayload",
    "shortmessage",
    "log",
    "body",
];
const ERROR_TEXT: &[&str] = &["errmessage", "errormessage", "exceptionmessage", "error", "err", "exception"];
const STACK: &[&str] = &["stack", "stacktrace", "excinfo", "exception", "traceback", "@x"];
/// These may hold a tool's name or a call's id among other things.
const PLACE: &[&str] = &[
    "function",
    "funcname",
    "url",
    "requesturl",
    "path",
    "requestpath",
    "route",
    "name",
    "action",
    "operation",
    "detail",
    "details",
];
const TIME: &[&str] = &[
    "time",
    "timestamp",
    "ts",
    "@timestamp",
    "@t",
    "asctime",
    "datetime",
    "timeunixnano",
    "realtimetimestamp",
    "timemillis",
    "timems",
    "timens",
    "timestampms",
    "timestampns",
    "epochsecond",
    "eventtime",
    "t",
    "date",
    "created",
];

/// A collector's message is the program's record, and that has a message of its own.
const MAX_LAYERS: u8 = 2;
/// With fewer, the value of a vague key may be a name or a count.
const MIN_ID_DIGITS: usize = 3;

/// The function in a frame of a stack trace, or an exception's own line.
static FRAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m) (?:,|:\d+)\ in\ (\w+) | \bat\ (?:async\ )?(?:\S+\.)?(\w+)\ ?\( | ^\s*([\w.$]*(?:Error|Exception):.*)
        | ^[\w./*()-]+\.(\w+)\(.*\)\n\t",
    )
});

/// An id that a sentence calls a conversation's.
static SAID_CONVERSATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:^|[\ (\[])(?i:conversation|session|chat)(?:\ id)?:?\ \#?([\w-]{2,}\d[\w-]*\d[\w-]*)")
});

#[derive(Debug)]
pub struct Facts {
    pub stamp: Option<Stamp>,
    pub tool: Option<String>,
    pub call_id: Option<String>,
    pub conversations: Vec<String>,
    /// The fingerprint of whom the server was serving.
    pub user: Option<u64>,
    /// The text in which an id or a tool's name may stand without a key.
    pub words: String,
    /// Equal for records that one statement wrote.
    pub statement: u64,
    pub report: Report,
    pub attempt: Option<u32>,
    /// A JSON record's message and error.
    pub message: Option<String>,
    /// Whether a stack trace that follows may be its own.
    pub tells_of_trouble: bool,
}

/// A record in parts.
#[derive(Default)]
struct Parts {
    fields: Fields,
    sentence: Sentence,
    /// The lines after the first.
    rest: String,
    stamp: Option<Stamp>,
    level: Option<Level>,
    message: Option<String>,
}

impl Facts {
    /// `collected` is the time that a collector gave the record.
    pub fn of(text: &str, collected: Option<Stamp>) -> Self {
        let Parts { fields, sentence, rest, stamp, level, message } = Parts::of(text, MAX_LAYERS);
        let requests = requests_in(&sentence.quotes);
        // Beside the request, an access log has the address of the page that it came from.
        let own = sentence.prose.split(' ').filter(|word| requests.is_empty() || !word.contains("://"));
        let mut words = format!("{}\n{requests}", own.collect::<Vec<_>>().join(" "));
        words.extend(fields.all(PLACE).flat_map(|field| ["\n", &field.value]));
        words.extend(fields.serials().flat_map(|serial| ["\n", serial]));
        for trace in fields.all(STACK).map(|field| &*field.value).chain([&*rest]) {
            let frames = FRAME.captures_iter(trace).filter_map(|frame| frame.iter().skip(1).flatten().next());
            words.extend(frames.flat_map(|frame| ["\n", frame.as_str()]));
        }
        // .NET puts the message on a line of its own.
        words.extend(
            rest.lines()
                .next()
                .filter(|_| sentence.prose.trim_end().ends_with(']'))
                .into_iter()
                .flat_map(|line| ["\n", line]),
        );
        // The operating system numbers its threads.
        let conversations =
            fields.all(CONVERSATION).filter(|id| !(id.key == "threadid" && id.value.parse::<u64>().is_ok()));
        let mut conversations: Vec<String> = conversations.map(|id| id.value.clone()).collect();
        conversations.extend(SAID_CONVERSATION.captures(&sentence.prose).map(|found| found[1].to_owned()));
        let is_id = |value: &&str| value.matches(|c: char| c.is_ascii_digit()).count() >= MIN_ID_DIGITS;
        let signs = Signs::of(&fields, &sentence, level);
        let report = signs.report();
        let is_trouble = level >= Some(Level::Warning) || matches!(report, Report::Failed | Report::Retrying);
        Self {
            stamp: Stamp::better(stamp, collected),
            tool: fields.get(TOOL).map(str::to_owned),
            call_id: fields.get(CALL).or(fields.get(&["call"]).filter(is_id)).map(str::to_owned),
            conversations,
            user: fields.get(USER).map(fingerprint),
            words,
            statement: fingerprint(sentence.prose.replace(|c: char| c.is_ascii_digit(), "")),
            report,
            attempt: signs.attempt,
            message,
            tells_of_trouble: is_trouble || signs.is_worked_around(),
        }
    }
}

/// The quoted phrases that are HTTP request lines, as in an access log.
fn requests_in(quotes: &[String]) -> String {
    quotes.iter().filter(|quote| quote.contains(" HTTP/")).cloned().collect()
}

impl Parts {
    /// A collector's record holds the program's own as its message. `layers` is how many messages deep to read.
    fn of(text: &str, layers: u8) -> Self {
        let mut parts = Self::default();
        let object = Document::parse(text).filter(|document| document.root().is_object());
        match &object {
            Some(object) => parts.fields.add_json(object.root(), &mut Vec::new()),
            None if text.starts_with('{') => parts.fields.add_pretty(&text[1..]),
            None => parts.read_text(text),
        }
        let in_fields = parts.fields.all(TIME).find_map(|field| Stamp::of_value(&field.value));
        parts.stamp = parts.stamp.or(in_fields);
        // After a level in the header, a field of that name is the program's data.
        let in_header = parts.level.filter(|_| Level::opens(parts.sentence.prose.trim_start()));
        parts.level = in_header.or(Level::of_fields(&parts.fields)).or(parts.level);
        let is_own = |parent: &str| !matches!(parent, "err" | "error" | "exception");
        let message =
            parts.fields.all(MESSAGE).find(|field| is_own(&field.parent)).map(|field| field.value.trim().to_owned());
        let error =
            parts.fields.get(ERROR_TEXT).and_then(|error| error.lines().last()).filter(|error| *error != "false");
        let shown = [message.as_deref(), error].into_iter().flatten().collect::<Vec<_>>().join(": ");
        parts.message = Some(shown).filter(|shown| object.is_some() && !shown.is_empty());
        if let Some(message) = message.filter(|_| layers > 0) {
            parts.read_message(&anstream::adapter::strip_str(&message).to_string(), layers - 1);
        }
        parts
    }

    fn read_text(&mut self, text: &str) {
        let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
        let mut line = first.replace('\t', " ");
        if let Some((stamp, range)) = Stamp::find(&line) {
            self.stamp = Some(stamp);
            line.replace_range(range, " ");
        }
        // Node breaks a long object after its opening brace.
        let is_broken = first.ends_with('{');
        if is_broken {
            line.extend([" ", &rest.replace('\n', " ")]);
        }
        self.sentence = self.fields.add_logfmt(&line);
        self.level = Level::in_prose(&self.sentence.prose).or(TRACE.is_match(first).then_some(Level::Error));
        let trailer = std::mem::take(&mut self.sentence.trailer);
        let names_a_call = trailer.names_a_call() || trailer.get(CONVERSATION).is_some();
        if names_a_call || self.level >= Some(Level::Warning) {
            self.fields.append(trailer);
        }
        // After a colon comes what the line announces, such as a tool's output.
        let is_pretty = rest.starts_with("    ") && !is_broken && !first.ends_with(':');
        if is_pretty {
            self.fields.add_pretty(rest);
        }
        self.rest = rest.to_owned();
    }

    fn read_message(&mut self, message: &str, layers: u8) {
        let inner = Self::of(message, layers);
        // A collector calls all of stderr an error, so a level in the program's own header counts for more.
        let has_header = inner.stamp.is_some() || message.starts_with('{') || Level::opens(message);
        self.level = if has_header { inner.level.or(self.level) } else { self.level.or(inner.level) };
        self.stamp = Stamp::better(self.stamp, inner.stamp.filter(|_| inner.level.is_some()));
        self.sentence.prose += &inner.sentence.prose;
        self.sentence.quotes.extend(inner.sentence.quotes);
        self.rest += &inner.rest;
        self.fields.append(inner.fields);
    }
}
