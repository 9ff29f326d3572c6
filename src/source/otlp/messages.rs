//! The messages of OTLP that hold traces and logs. They serialise as OTLP's JSON.

use base64::prelude::{BASE64_STANDARD, Engine};
use prost::{Message, Oneof};
use serde::{Serialize, Serializer};

/// Declares a message whose JSON leaves out each field that has its default value.
macro_rules! message {
    ($name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty,)* }) => {
        #[derive(Clone, PartialEq, Message, Serialize)]
        #[serde(rename_all = "camelCase")]
        pub struct $name { $($(#[$attribute])* #[serde(skip_serializing_if = "is_default")] $field: $type,)* }
    };
}

message!(Traces {
    #[prost(message, repeated, tag = "1")] resource_spans: Vec<ResourceSpans>,
});

message!(ResourceSpans {
    #[prost(message, optional, tag = "1")] resource: Option<Resource>,
    #[prost(message, repeated, tag = "2")] scope_spans: Vec<ScopeSpans>,
});

message!(ScopeSpans {
    #[prost(message, optional, tag = "1")] scope: Option<Scope>,
    #[prost(message, repeated, tag = "2")] spans: Vec<Span>,
});

message!(Span {
    #[prost(bytes, tag = "1")] #[serde(serialize_with = "hex")] trace_id: Vec<u8>,
    #[prost(bytes, tag = "2")] #[serde(serialize_with = "hex")] span_id: Vec<u8>,
    #[prost(bytes, tag = "4")] #[serde(serialize_with = "hex")] parent_span_id: Vec<u8>,
    #[prost(string, tag = "5")] name: String,
    #[prost(int32, tag = "6")] kind: i32,
    #[prost(fixed64, tag = "7")] #[serde(serialize_with = "quoted")] start_time_unix_nano: u64,
    #[prost(fixed64, tag = "8")] #[serde(serialize_with = "quoted")] end_time_unix_nano: u64,
    #[prost(message, repeated, tag = "9")] attributes: Vec<KeyValue>,
    #[prost(uint32, tag = "10")] dropped_attributes_count: u32,
    #[prost(message, repeated, tag = "11")] events: Vec<Event>,
    #[prost(uint32, tag = "12")] dropped_events_count: u32,
    #[prost(message, repeated, tag = "13")] links: Vec<Link>,
    #[prost(message, optional, tag = "15")] status: Option<Status>,
    #[prost(fixed32, tag = "16")] flags: u32,
});

message!(Event {
    #[prost(fixed64, tag = "1")] #[serde(serialize_with = "quoted")] time_unix_nano: u64,
    #[prost(string, tag = "2")] name: String,
    #[prost(message, repeated, tag = "3")] attributes: Vec<KeyValue>,
});

message!(Link {
    #[prost(bytes, tag = "1")] #[serde(serialize_with = "hex")] trace_id: Vec<u8>,
    #[prost(bytes, tag = "2")] #[serde(serialize_with = "hex")] span_id: Vec<u8>,
    #[prost(message, repeated, tag = "4")] attributes: Vec<KeyValue>,
});

message!(Status {
    #[prost(bytes, tag = "2")] #[serde(serialize_with = "lossy")] message: Vec<u8>,
    #[prost(int32, tag = "3")] code: i32,
});

message!(Logs {
    #[prost(message, repeated, tag = "1")] resource_logs: Vec<ResourceLogs>,
});

message!(ResourceLogs {
    #[prost(message, optional, tag = "1")] resource: Option<Resource>,
    #[prost(message, repeated, tag = "2")] scope_logs: Vec<ScopeLogs>,
});

message!(ScopeLogs {
    #[prost(message, optional, tag = "1")] scope: Option<Scope>,
    #[prost(message, repeated, tag = "2")] log_records: Vec<LogRecord>,
});

message!(LogRecord {
    #[prost(fixed64, tag = "1")] #[serde(serialize_with = "quoted")] time_unix_nano: u64,
    #[prost(int32, tag = "2")] severity_number: i32,
    #[prost(string, tag = "3")] severity_text: String,
    #[prost(message, optional, tag = "5")] body: Option<AnyValue>,
    #[prost(message, repeated, tag = "6")] attributes: Vec<KeyValue>,
    #[prost(bytes, tag = "9")] #[serde(serialize_with = "hex")] trace_id: Vec<u8>,
    #[prost(bytes, tag = "10")] #[serde(serialize_with = "hex")] span_id: Vec<u8>,
    #[prost(fixed64, tag = "11")] #[serde(serialize_with = "quoted")] observed_time_unix_nano: u64,
    #[prost(string, tag = "12")] event_name: String,
});

message!(Resource {
    #[prost(message, repeated, tag = "1")] attributes: Vec<KeyValue>,
});

message!(Scope {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    version: String,
});

message!(KeyValue {
    #[prost(string, tag = "1")] key: String,
    #[prost(message, optional, tag = "2")] value: Option<AnyValue>,
});

message!(ArrayValue {
    #[prost(message, repeated, tag = "1")] values: Vec<AnyValue>,
});

message!(KeyValueList {
    #[prost(message, repeated, tag = "1")] values: Vec<KeyValue>,
});

message!(AnyValue {
    #[prost(oneof = "Value", tags = "1, 2, 3, 4, 5, 6, 7")] #[serde(flatten)] value: Option<Value>,
});

#[derive(Clone, PartialEq, Oneof, Serialize)]
enum Value {
    /// As bytes, so that text which was cut inside a character does not cost the whole export.
    #[prost(bytes, tag = "1")]
    #[serde(rename = "stringValue", serialize_with = "lossy")]
    String(Vec<u8>),
    #[prost(bool, tag = "2")]
    #[serde(rename = "boolValue")]
    Bool(bool),
    #[prost(int64, tag = "3")]
    #[serde(rename = "intValue", serialize_with = "quoted")]
    Int(i64),
    #[prost(double, tag = "4")]
    #[serde(rename = "doubleValue")]
    Double(f64),
    #[prost(message, tag = "5")]
    #[serde(rename = "arrayValue")]
    Array(ArrayValue),
    #[prost(message, tag = "6")]
    #[serde(rename = "kvlistValue")]
    Map(KeyValueList),
    #[prost(bytes, tag = "7")]
    #[serde(rename = "bytesValue", serialize_with = "base64")]
    Bytes(Vec<u8>),
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn hex<S: Serializer>(id: &[u8], out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&crate::text::hex::encode(id))
}

fn quoted<S: Serializer>(number: &impl std::fmt::Display, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(number)
}

fn lossy<S: Serializer>(text: &[u8], out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&String::from_utf8_lossy(text))
}

fn base64<S: Serializer>(bytes: &[u8], out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&BASE64_STANDARD.encode(bytes))
}
