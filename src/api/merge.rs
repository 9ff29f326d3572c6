//! What every format needs to merge the events of a stream into one body.

use serde_json::{Map, Value};

use crate::text::json::Document;

#[derive(Default)]
pub struct Assembled {
    pub body: Value,
    /// Whether the API's closing event arrived.
    pub finished: bool,
    pub error: Option<String>,
}

/// Going through the lenient reader lets half an emoji cost one character and not the event.
pub(super) fn parse(bytes: &[u8]) -> Option<Value> {
    Some(Document::parse(bytes)?.root().to_value())
}

pub(super) type Events<'a> = &'a mut dyn Iterator<Item = Value>;

/// Objects that events address by an index, in order of first mention. No index is trusted as a size.
#[derive(Default)]
pub(super) struct Slots(Vec<(Value, Map<String, Value>)>);

impl Slots {
    pub fn at(&mut self, index: &Value) -> &mut Map<String, Value> {
        let at = self.0.iter().rposition(|(known, _)| known == index).unwrap_or_else(|| {
            self.0.push((index.clone(), Map::new()));
            self.0.len() - 1
        });
        &mut self.0[at].1
    }

    pub fn take(&mut self, index: &Value) -> Option<Map<String, Value>> {
        Some(self.0.remove(self.0.iter().rposition(|(known, _)| known == index)?).1)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Map<String, Value>> {
        self.0.iter_mut().map(|(_, object)| object)
    }

    pub fn into_array(self) -> Value {
        self.0.into_iter().map(|(_, object)| Value::Object(object)).collect()
    }
}

pub(super) fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
}

pub(super) fn elements(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Later values replace earlier ones; objects are merged.
pub(super) fn overlay(target: &mut Map<String, Value>, newer: &Value) {
    for (key, value) in members(newer) {
        match target.get_mut(key) {
            Some(Value::Object(inner)) if value.is_object() => overlay(inner, value),
            _ => drop(target.insert(key.clone(), value.clone())),
        }
    }
}

/// Strings and arrays grow, inside objects too; anything else is replaced.
pub(super) fn append(target: &mut Map<String, Value>, key: &str, more: &Value) {
    match (target.get_mut(key), more) {
        (_, Value::Null) => {}
        (Some(Value::String(text)), Value::String(more)) => text.push_str(more),
        (Some(Value::Array(values)), Value::Array(more)) => values.extend_from_slice(more),
        (Some(Value::Object(inner)), Value::Object(_)) => {
            members(more).for_each(|(key, more)| append(inner, key, more))
        }
        _ => drop(target.insert(key.to_owned(), more.clone())),
    }
}
