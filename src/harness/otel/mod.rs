//! OpenTelemetry traces of an agent of someone's own. A model's span is a request, and a tool's span is a result.

mod attributes;
mod backlog;
mod content;
mod dialects;
mod parts;
mod results;
mod span;
#[cfg(test)]
mod tests;
mod threads;

use super::{Dialect, Format, Harness, Reader, Target};
use crate::api::Header;
use crate::session::{Builder, Draft, ThreadId};
use crate::text::json::Json;
use attributes::{Attributes, scalar};
use backlog::Backlog;
use content::{Decoder, Omission, Reading, role_of_event};
use span::Span;
use threads::Threads;

pub static HARNESS: Harness = Harness {
    name: "otel",
    formats: &[Format::Records { detect: |head| head.iter().copied().any(is_telemetry), reader }],
    folders: |environment| environment.captures.iter().cloned().collect(),
    is_session: |path| path.file_name().is_some_and(|name| name.to_string_lossy().contains("-otlp-")),
    dialect: &Dialect {
        is_reencoding: |own, sent| results::is_reencoding(own, sent) || results::is_wrapping(own, sent),
        answered: &[NOT_THE_WIRE, CONTENT_OFF, VALUE_CUT, ATTRIBUTES_DROPPED],
        ..Dialect::PLAIN
    },
    always_has_shell: false,
};

/// The log record that can hold a request's messages in place of its span.
const DETAILS_EVENT: &str = "gen_ai.client.inference.operation.details";

const NO_SCREEN: &str = "A trace has no screen, so the user's side is assumed: prompts and replies count as shown, and \
    the system prompt as hidden.";
const NOT_THE_WIRE: &str =
    "A span is not the wire: middleware can change a request after its span has taken the messages.";
const CONTENT_OFF: &str = "Some spans lack their messages, so what the model got or said there is unknown. Turn \
    content on: OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT, or include_content (Pydantic AI), hide_inputs and \
    hide_outputs (OpenInference), TRACELOOP_TRACE_CONTENT (OpenLLMetry), recordInputs and recordOutputs (AI SDK).";
const VALUE_CUT: &str = "Some spans' values were cut short, so the rest of what the model got there is unknown. Raise \
    or unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT.";
const ATTRIBUTES_DROPPED: &str = "Some spans lost attributes, so the rest of what the model got there is unknown. \
    Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT, which is 128 by default.";
const KEPT_BY_PROVIDER: &str =
    "Some requests continue a history that the provider keeps. It is taken to be all that came before.";
const GAP: &str = "The recorder lost some exports. What their spans held is unknown.";

fn caveat(omission: Omission) -> &'static str {
    match omission {
        Omission::ContentOff => CONTENT_OFF,
        Omission::ValueCut => VALUE_CUT,
        Omission::AttributesDropped => ATTRIBUTES_DROPPED,
        Omission::KeptByProvider => KEPT_BY_PROVIDER,
    }
}

fn is_telemetry(record: Json) -> bool {
    let is_export = ["resourceSpans", "resourceLogs"].iter().any(|signal| record.get(signal).is_array());
    is_export || is_console_span(record) || Header::of(record).is_some_and(|header| header.harness == HARNESS.name)
}

/// Whether a file opens with an export or with the recorder's header. A batch of spans can take many megabytes.
pub(super) fn opens_with_batch(opening: &[u8]) -> bool {
    [&br#"{"resource"#[..], br#""source":"otlp""#].iter().any(|mark| memchr::memmem::find(opening, mark).is_some())
}

fn is_console_span(record: Json) -> bool {
    record.get("context").get("span_id").is_string() && record.get("start_time").exists()
}

fn reader(target: &Target) -> Box<dyn Reader> {
    Box::new(Traces { decoder: Decoder::default(), backlog: Backlog::default(), threads: Threads::new(target) })
}

struct Traces {
    decoder: Decoder,
    backlog: Backlog,
    threads: Threads,
}

impl Reader for Traces {
    fn record(&mut self, record: Json, out: &mut Builder) {
        out.about().caveats.extend([NO_SCREEN, NOT_THE_WIRE]);
        if let Some(header) = Header::of(record) {
            out.about().cwd = Some(header.cwd).filter(|cwd| !cwd.is_empty());
        } else if is_console_span(record) {
            self.backlog.add(Span::read(record, &mut self.decoder, out));
        } else if record.get("severity_number").exists() && record.get("span_id").exists() {
            self.log_record(record, out);
        } else if record.get("type").word() == "gap" {
            out.about().has_gap = true;
            out.about().caveats.insert(GAP);
            out.add(Draft::bookkeeping("gap", record).because("The recorder could not keep what came here."));
        } else if is_telemetry(record) {
            for span in exported(record, ["resourceSpans", "scopeSpans", "spans"]) {
                self.backlog.add(Span::read(span, &mut self.decoder, out));
            }
            exported(record, ["resourceLogs", "scopeLogs", "logRecords"]).for_each(|log| self.log_record(log, out));
        } else if !record.is_empty() && !record.get("resourceMetrics").or(record.get("resource_metrics")).exists() {
            out.unknown("record", record);
        }
        self.release(false, out);
    }

    fn settle(&mut self, out: &mut Builder) {
        self.release(true, out);
        self.threads.settle(out);
    }

    fn is_outdated(&self) -> bool {
        self.backlog.is_outdated
    }

    fn refusal(&self) -> Option<&'static str> {
        let cause = "it has OpenTelemetry data, and no span of a request to a model in a dialect that sightline knows \
            (GenAI, OpenInference, OpenLLMetry, AI SDK)";
        self.threads.is_empty().then_some(cause)
    }
}

impl Traces {
    fn log_record(&mut self, record: Json, out: &mut Builder) {
        let attributes = Attributes::of(record.get("attributes"));
        let name = record.get("eventName").or(record.get("event_name")).or(attributes.get("event.name")).word();
        if name != DETAILS_EVENT && role_of_event(name).is_none() {
            return;
        }
        let (trace, span) = span::ids(record);
        let content = self.backlog.logged(trace, span);
        let mut reading = Reading { content, decoder: &mut self.decoder, store: out.store() };
        match name {
            DETAILS_EVENT => reading.attributes(&attributes, false),
            _ => reading.event(name, scalar(record.get("body"))),
        }
    }

    fn release(&mut self, all: bool, out: &mut Builder) {
        let place = out.place.clone();
        self.backlog.release(all, |trace, span, is_last| {
            self.threads.add(trace, span, &self.decoder.lists, out);
            if is_last {
                self.threads.end_trace(span.trace, out);
            }
        });
        out.thread = ThreadId::MAIN;
        out.place = place;
    }
}

/// The spans or log records of an export, which groups them by resource and by scope.
fn exported<'a>(export: Json<'a>, [resources, scopes, items]: [&'static str; 3]) -> impl Iterator<Item = Json<'a>> {
    let scopes = export.get(resources).elements().flat_map(move |resource| resource.get(scopes).elements());
    scopes.flat_map(move |scope| scope.get(items).elements())
}
