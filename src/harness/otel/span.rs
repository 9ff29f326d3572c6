//! Reads one span, as OTLP's JSON or Python's console exporter has it, into the little that is kept of it.

use super::attributes::{Attributes, elements, integer, plain};
use super::content::{Content, Decoder, Omission, Reading, role_of_event};
use super::dialects::{CONTROL_FLOW, REDACTED};
use crate::api::field_text;
use crate::session::{Builder, Cost, Place, Stop, Text, Usage, fingerprint};
use crate::text::json::{Document, Json};

/// How many attributes an SDK keeps unless it is told otherwise. The console exporter does not count the rest.
const DEFAULT_ATTRIBUTE_LIMIT: usize = 128;
/// The bit of a span's flags that says that its parent is in another process.
const PARENT_IS_REMOTE: i64 = 0x200;
const NANOS_PER_MILLI: i64 = 1_000_000;
/// Bounded, so that a damaged count cannot overflow a sum.
const MAX_TOKENS: i64 = 1 << 30;

/// Nanoseconds since the Unix epoch.
pub type Nanos = i64;
/// The fingerprint of a trace's or a span's id.
pub type Id = u64;

pub struct Span {
    pub trace: Id,
    pub id: Id,
    pub parent: Option<Id>,
    /// Whether it is the topmost of its process, and so the last to end there.
    pub is_root: bool,
    pub start: Nanos,
    pub end: Nanos,
    pub place: Place,
    pub name: Text,
    pub conversation: Option<String>,
    pub error: Option<Text>,
    pub work: Work,
}

pub enum Work {
    Model(Box<Inference>),
    Tool(Box<Run>),
    Other,
}

/// A request to a model.
pub struct Inference {
    pub content: Content,
    pub model: String,
    /// The fingerprint of the response's id, or 0.
    pub response: u64,
    pub stop: Stop,
    pub usage: Usage,
}

/// One run of a tool.
#[derive(Clone)]
pub struct Run {
    pub name: String,
    /// Empty if the span does not have it.
    pub call_id: String,
    pub arguments: Text,
    pub output: Text,
}

impl Span {
    pub fn read(span: Json, decoder: &mut Decoder, out: &mut Builder) -> Self {
        let attributes = Attributes::of(span.get("attributes"));
        let parent = span.get("parentSpanId").or(span.get("parent_id"));
        let has_parent = parent.escaped().iter().any(|digit| !b"0x".contains(digit));
        let has_remote_parent = integer(span.get("flags")).is_some_and(|flags| flags & PARENT_IS_REMOTE != 0);
        let start = nanos(span.get("startTimeUnixNano").or(span.get("start_time")));
        let time = (start > 0).then_some(start / NANOS_PER_MILLI);
        let exception = last_exception(span);
        let cause = exception.get("exception.type").or(attributes.get("error.type"));
        let is_paused = CONTROL_FLOW.iter().any(|name| cause.word().ends_with(name));
        let work = if attributes.is_of_model(were_dropped(span, &attributes)) {
            Work::Model(Box::new(Inference::read(span, &attributes, decoder, out)))
        } else if !attributes.tool_name().is_empty() && !is_paused {
            Work::Tool(Box::new(Run::read(&attributes)))
        } else {
            Work::Other
        };
        let conversation = attributes.fact(|dialect| dialect.conversation);
        let (trace, id) = ids(span.get("context").or(span));
        Self {
            trace,
            id,
            parent: has_parent.then(|| fingerprint(parent.escaped())),
            is_root: !has_parent || has_remote_parent,
            start,
            end: nanos(span.get("endTimeUnixNano").or(span.get("end_time"))).max(start),
            place: Place { raw: Text::raw(span), time, ..out.place },
            name: span.get("name").into(),
            conversation: field_text(conversation).or(conversation.int().map(|number| number.to_string())),
            error: error(span.get("status"), &exception, cause).filter(|_| !is_paused),
            work,
        }
    }

    pub fn content(&self) -> Option<&Content> {
        if let Work::Model(inference) = &self.work { Some(&inference.content) } else { None }
    }

    pub fn is_tool(&self) -> bool {
        matches!(self.work, Work::Tool(_))
    }

    /// Its place, dated by its end.
    pub fn end_place(&self) -> Place {
        Place { time: self.place.time.map(|_| self.end / NANOS_PER_MILLI), ..self.place.clone() }
    }
}

/// The trace and the span that a span's context or a log record names.
pub fn ids(holder: Json) -> (Id, Id) {
    let id = |otlp, console| fingerprint(holder.get(otlp).or(holder.get(console)).escaped());
    (id("traceId", "trace_id"), id("spanId", "span_id"))
}

fn nanos(time: Json) -> Nanos {
    let written = || Nanos::try_from(time.word().parse::<jiff::Timestamp>().ok()?.as_nanosecond()).ok();
    integer(time).or(time.float().map(|nanos| nanos as Nanos)).or_else(written).unwrap_or(0)
}

fn were_dropped(span: Json, attributes: &Attributes) -> bool {
    match span.get("context").exists() {
        true => attributes.0.len() == DEFAULT_ATTRIBUTE_LIMIT,
        false => integer(span.get("droppedAttributesCount")).is_some_and(|count| count > 0),
    }
}

fn last_exception(span: Json) -> Attributes {
    let mut exceptions = span.get("events").elements().filter(|event| event.get("name").word() == "exception");
    exceptions.next_back().map(|event| Attributes::of(event.get("attributes"))).unwrap_or_default()
}

/// An exception's message comes first, since a status can hold a whole traceback.
fn error(status: Json, exception: &Attributes, cause: Json) -> Option<Text> {
    let code = status.get("code").or(status.get("status_code"));
    let has_failed =
        code.int() == Some(2) || code.word().ends_with("ERROR") || !exception.0.is_empty() || cause.exists();
    let messages = [exception.get("exception.message"), status.get("message"), status.get("description"), cause];
    let message = messages.into_iter().find(|message| !message.is_empty());
    has_failed.then(|| message.map_or("Error (the span has no message)".into(), Text::from))
}

impl Inference {
    fn read(span: Json, attributes: &Attributes, decoder: &mut Decoder, out: &mut Builder) -> Self {
        let mut content = Content::default();
        let mut reading = Reading { content: &mut content, decoder, store: out.store() };
        reading.attributes(attributes, were_dropped(span, attributes));
        let has_input = reading.content.has_input();
        for event in span.get("events").elements().filter(|_| !has_input) {
            let name = event.get("name").word();
            let fields = Attributes::of(event.get("attributes"));
            match role_of_event(name).and_then(|_| Document::parse(fields.nested().to_string())) {
                Some(body) => reading.event(name, fields.get("gen_ai.event.content").or(body.root())),
                None => reading.attributes(&fields, false),
            }
        }
        let parameters = embedded(attributes.get("llm.invocation_parameters"), "previous_response_id");
        if parameters.is_some() || attributes.fact(|dialect| dialect.previous_response).exists() {
            content.omission.get_or_insert(Omission::KeptByProvider);
        }
        let count = |fact| integer(attributes.fact(fact)).unwrap_or(0).clamp(0, MAX_TOKENS) as u32;
        let stop = attributes.fact(|dialect| dialect.stop);
        let response = attributes.fact(|dialect| dialect.response_id);
        Self {
            content,
            model: attributes.fact(|dialect| dialect.model).text().into_owned(),
            response: if response.is_empty() { 0 } else { fingerprint(response.escaped()) },
            stop: Stop::from_word(elements(stop).next().unwrap_or(stop).word()),
            usage: Usage {
                input: count(|dialect| dialect.input_tokens),
                cached: count(|dialect| dialect.cached_tokens),
                cache_written: count(|dialect| dialect.cache_written_tokens),
                output: count(|dialect| dialect.output_tokens),
                cost: Cost::of(attributes.fact(|dialect| dialect.cost)),
            },
        }
    }
}

impl Run {
    fn read(attributes: &Attributes) -> Self {
        let recorded = |value: Json| match value.is_object() {
            true => plain(value).to_string().into(),
            false if value.word() == REDACTED => Text::default(),
            false => Text::from(value),
        };
        let call_id = field_text(attributes.fact(|dialect| dialect.call_id));
        Self {
            name: attributes.tool_name().text().into_owned(),
            call_id: call_id.or_else(|| embedded(attributes.get("metadata"), "lc_tool_call_id")).unwrap_or_default(),
            arguments: recorded(attributes.fact(|dialect| dialect.arguments)),
            output: recorded(attributes.fact(|dialect| dialect.result)),
        }
    }
}

/// A field of the JSON inside an attribute.
fn embedded(attribute: Json, key: &str) -> Option<String> {
    let document = attribute.mentions(key).then(|| Document::parse(attribute.text().as_bytes()))??;
    field_text(document.root().get(key))
}
