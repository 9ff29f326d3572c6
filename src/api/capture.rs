//! Reads the capture format, in which each message is stored once and requests refer to it.

use foldhash::HashMap;

use super::lists::Element;
use super::traffic::element;
use super::{Exchange, Line, List, Lists, Note, Reply, Traffic};
use crate::session::{Answer, Place, fingerprint};
use crate::source::Store;
use crate::text::json::{Address, Document, Json};
use crate::text::time::{self, Millis};

const VERSION: i64 = 1;
/// No model takes this many messages. Runs that copy themselves could otherwise double a list with every line.
const MAX_MESSAGES: usize = 1 << 20;

const GAP: &str = "The capture has a gap where the recorder could not write. What was sent during it is unknown.";
const TRUNCATED: &str = "A response was too long to store whole, so the capture has only its start.";

/// A capture's first line.
#[derive(Clone, Debug, Default)]
pub struct Header {
    pub harness: String,
    pub cwd: String,
    pub time: Option<Millis>,
    /// Whether pi's notifications are in it too.
    pub has_events: bool,
}

impl Header {
    pub fn of(record: Json) -> Option<Self> {
        (record.get("type").word() == "capture" && record.get("version").exists()).then(|| Self {
            harness: record.get("harness").text().into_owned(),
            cwd: record.get("cwd").text().into_owned(),
            time: time::millis(record.get("time")),
            has_events: record.get("source").word().ends_with("companion"),
        })
    }
}

#[derive(Default)]
pub(super) struct Capture {
    /// Where each part's value is stored. What it is becomes known when a request uses it.
    parts: HashMap<i64, (Address, usize)>,
    /// For each request, its exchange.
    requests: HashMap<i64, usize>,
    /// Lists as they were sent, before any history that the provider keeps is put in front.
    lists: HashMap<(i64, Element), List>,
}

/// What a line says that its capture cannot tell.
pub(super) fn caveats(record: Json) -> Vec<&'static str> {
    let note = |name: Json| serde_json::from_slice(name.raw()).unwrap_or(Note::Other).text();
    match record.get("type").word() {
        "capture" => record.get("notes").elements().map(note).collect(),
        "gap" => vec![GAP],
        "response" if record.get("truncated").is_true() => vec![TRUNCATED],
        _ => Vec::new(),
    }
}

impl Capture {
    /// Whether a record can only be from a capture, should the first line be lost.
    pub fn owns(record: Json) -> bool {
        match record.get("type").word() {
            "capture" => Header::of(record).is_some(),
            "part" => record.get("id").int().is_some() && record.get("value").exists(),
            _ => false,
        }
    }

    pub fn read(&mut self, record: Json, place: Place, traffic: &mut Traffic, store: &Store) -> Line {
        let id = record.get("id").int().unwrap_or(0);
        match record.get("type").word() {
            "capture" if record.get("version").int() != Some(VERSION) => return Line::TooNew,
            // Captures can be joined end to end, and each counts from 1.
            "capture" => *self = Self::default(),
            "part" => {
                let value = record.get("value");
                self.parts.extend(value.address().map(|address| (id, (address, value.raw().len()))));
            }
            "request" => return Line::Request(self.request(id, record, place, traffic, store)),
            "response" => {
                let request = record.get("request").int().and_then(|request| self.requests.get(&request));
                let Some(&index) = request else { return Line::Unknown };
                let status = record.get("status").int();
                let body = record.get("body");
                traffic.answer(index, reply(record, place), status, body, store);
                return Line::Response(index);
            }
            "notification" | "status" | "widget" | "tool-result" => return Line::Event,
            "gap" => return Line::Gap,
            _ => {}
        }
        Line::Bookkeeping
    }

    fn request(&mut self, id: i64, record: Json, place: Place, traffic: &mut Traffic, store: &Store) -> usize {
        let session = Some(record.get("thread").or(record.get("session")).text().into_owned())
            .filter(|session| !session.is_empty());
        let mut exchange = Exchange { place, session, ..Exchange::default() };
        for (pointer, recipe) in record.get("parts").members().chain(record.get("lists").members()) {
            let Some(element) = pointer.rsplit('/').next().and_then(element) else { continue };
            let list = match recipe.int() {
                Some(part) => self.add_part(List::default(), part, element, &mut traffic.lists, store),
                None => self.list(recipe, element, &mut traffic.lists, store),
            };
            self.lists.extend(list.map(|list| ((id, element), list)));
            exchange.partial |= list.is_none();
            if let Some(list) = list.filter(|&list| traffic.lists.len(list) > 0) {
                *exchange.list_mut(element) = list;
            }
        }
        let index = traffic.add(exchange, &record.get("path").text(), record.get("body"), store);
        self.requests.insert(id, index);
        index
    }

    /// `None` if it refers to a line that is missing.
    fn list(&self, recipe: Json, element: Element, lists: &mut Lists, store: &Store) -> Option<List> {
        let count = |value: Json| usize::try_from(value.int()?).ok();
        let base = match recipe.get("base").int() {
            Some(request) => *self.lists.get(&(request, element))?,
            None => List::default(),
        };
        let mut list = lists.start(base, count(recipe.get("keep")).unwrap_or(0))?;
        let mut of_base = None;
        let mut copied = 0;
        for entry in recipe.get("add").elements() {
            if let Some(part) = entry.int() {
                list = self.add_part(list, part, element, lists, store)?;
                continue;
            }
            let messages = of_base.get_or_insert_with(|| lists.messages(base));
            let run = messages.get(count(entry.at(0))?..)?.get(..count(entry.at(1))?)?;
            copied += run.len();
            if copied > messages.len() || lists.len(list) > MAX_MESSAGES {
                return None;
            }
            let push = if element == Element::Input { Lists::push_unshared } else { Lists::push };
            list = run.iter().fold(list, |list, &message| push(lists, list, message));
        }
        Some(list)
    }

    fn add_part(&self, list: List, part: i64, element: Element, lists: &mut Lists, store: &Store) -> Option<List> {
        let (&(address, length), mut bytes) = (self.parts.get(&part)?, Vec::new());
        store.read(address, length, &mut bytes);
        let message = lists.decode(element, Document::parse(bytes)?.stored_at(Some(address)).root(), store);
        Some(lists.push(list, message))
    }
}

fn reply(record: Json, place: Place) -> Reply {
    let end = record.get("end").word();
    let id = record.get("id");
    let error = record.get("error");
    let answer = match end {
        "abandoned" => Answer::Aborted,
        "complete" if !error.exists() => Answer::Given,
        _ => Answer::Failed,
    };
    let id = if id.is_empty() { 0 } else { fingerprint(id.escaped()) };
    Reply {
        place,
        answer,
        id,
        error: error.or(record.get("text")).into(),
        unsent: end == "unreachable",
        ..Reply::default()
    }
}
