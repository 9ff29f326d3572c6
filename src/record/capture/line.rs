//! The lines of a capture, as they are written.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::RequestId;
use crate::api::Note;
use crate::text::time::Millis;

pub type PartId = u32;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Line<'a> {
    Capture {
        version: u32,
        time: String,
        source: Source,
        #[serde(skip_serializing_if = "Option::is_none")]
        harness: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cwd: Option<String>,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        notes: &'a [Note],
    },
    Session {
        time: String,
        id: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        log: Option<&'a str>,
    },
    Part {
        id: PartId,
        value: &'a RawValue,
    },
    Request {
        id: RequestId,
        time: String,
        #[serde(flatten)]
        origin: &'a Origin,
        #[serde(flatten)]
        stored: Stored,
    },
    Response {
        request: RequestId,
        time: String,
        #[serde(flatten)]
        response: &'a Response,
    },
    Gap(Gap),
}

/// A body with its long values taken out.
#[derive(Serialize)]
pub struct Stored {
    pub body: Box<RawValue>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parts: BTreeMap<String, PartId>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub lists: BTreeMap<String, List>,
}

#[derive(Serialize)]
pub struct List {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<RequestId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub add: Vec<ListElement>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum ListElement {
    Part(PartId),
    /// A start and a count in the base's list.
    Run(usize, usize),
}

impl Line<'_> {
    pub fn push(&self, out: &mut Vec<u8>) {
        serde_json::to_writer(&mut *out, self).expect("every key is a string, and memory takes any write");
        out.push(b'\n');
    }
}

/// What could not be recorded.
#[derive(Serialize)]
pub struct Gap {
    time: String,
    pub requests: usize,
    pub responses: usize,
    pub events: usize,
    error: String,
}

impl Gap {
    pub fn new(time: Millis, cause: &str) -> Self {
        Self { time: stamp(time), requests: 0, responses: 0, events: 0, error: cause.to_owned() }
    }
}

/// What watched the program.
#[derive(Clone, Copy, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    #[value(skip)]
    Proxy,
    #[value(skip)]
    Otlp,
    Companion,
    InstalledCompanion,
}

/// Where a request went and whose it was.
#[derive(Default, Serialize)]
pub struct Origin {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leaf: Option<String>,
    #[serde(skip_serializing_if = "Seen::is_wire")]
    pub seen: Seen,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Seen {
    #[default]
    Wire,
    /// As pi built it, since the route that it took cannot be watched.
    Hook,
}

impl Seen {
    fn is_wire(&self) -> bool {
        *self == Self::Wire
    }
}

#[derive(Serialize)]
pub struct Response {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    pub end: Ending,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Only the start of the body is stored.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Complete,
    /// The provider's side broke off.
    Cut,
    /// The program stopped listening.
    Abandoned,
    /// No connection was made.
    Unreachable,
}

pub fn stamp(time: Millis) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(time).unwrap_or_default())
}
