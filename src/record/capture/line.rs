//! The lines of a capture, as they are written.

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::RequestId;
use super::parts::{PartId, Stored};
use crate::text::time::Millis;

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
}

impl Line<'_> {
    pub fn push(&self, out: &mut Vec<u8>) -> serde_json::Result<()> {
        serde_json::to_writer(&mut *out, self)?;
        out.push(b'\n');
        Ok(())
    }
}

/// What watched the program.
#[derive(Clone, Copy, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    #[value(skip)]
    Proxy,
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
