//! The attributes of a span, an event or a log record, whichever exporter wrote them.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::text::json::Json;

/// Steps of a numbered key that only say what kind of thing an element is.
const WRAPPERS: [&str; 4] = ["message.", "message_content.", "tool_call.", "tool."];
/// Real keys have about eight steps.
const MAX_KEY_STEPS: usize = 32;

/// Keys and values in the order written. A list or a map is still in the wrapping that OTLP gives it.
#[derive(Default)]
pub struct Attributes<'a>(pub Vec<(&'a str, Json<'a>)>);

impl<'a> Attributes<'a> {
    /// From OTLP's list of pairs, or the console exporter's object.
    pub fn of(attributes: Json<'a>) -> Self {
        let pairs = attributes.elements().map(|pair| (pair.get("key").word(), scalar(pair.get("value"))));
        Self(pairs.chain(attributes.fields()).collect())
    }

    pub fn get(&self, key: &str) -> Json<'a> {
        self.0.iter().find(|(own, _)| *own == key).map_or(Json::ABSENT, |&(_, value)| value)
    }

    /// The elements of a list that is spelt `prefix.0.key`, `prefix.1.key` and so on, in the order of their numbers.
    pub fn numbered(&self, prefix: &str) -> Vec<Self> {
        let element = |&(key, value): &(&'a str, Json<'a>)| {
            let (number, rest) = key.strip_prefix(prefix)?.split_once('.')?;
            let rest = WRAPPERS.iter().find_map(|wrapper| rest.strip_prefix(wrapper)).unwrap_or(rest);
            Some((number.parse::<u32>().ok()?, (rest, value)))
        };
        let mut all: Vec<_> = self.0.iter().filter_map(element).collect();
        all.sort_by_key(|&(number, _)| number);
        let elements = all.chunk_by(|one, other| one.0 == other.0);
        elements.map(|pairs| Self(pairs.iter().map(|&(_, pair)| pair).collect())).collect()
    }

    /// The object that the dotted keys spell.
    pub fn nested(&self) -> Value {
        let mut object = Map::new();
        let mut groups: BTreeMap<&str, Self> = BTreeMap::new();
        for &(key, value) in self.0.iter().filter(|(key, _)| key.matches('.').count() < MAX_KEY_STEPS) {
            match key.split_once('.') {
                Some((name, rest)) => groups.entry(name).or_default().0.push((rest, value)),
                None => _ = object.insert(key.into(), plain(value)),
            }
        }
        for (name, group) in groups {
            let list = group.numbered("");
            let value = if list.is_empty() { group.nested() } else { list.iter().map(Self::nested).collect() };
            object.entry(name).or_insert(value);
        }
        object.into()
    }
}

/// Takes OTLP's wrapping off a string, a number or a boolean.
pub fn scalar(value: Json) -> Json {
    match value.fields().next() {
        Some(("stringValue" | "intValue" | "doubleValue" | "boolValue" | "bytesValue", inner)) => inner,
        _ => value,
    }
}

/// The elements of a list, wrapped or not.
pub fn elements(list: Json) -> impl Iterator<Item = Json> {
    list.get("arrayValue").get("values").or(list).elements().map(scalar)
}

/// OTLP's JSON has 64-bit numbers in strings, and some exporters write them bare.
pub fn integer(value: Json) -> Option<i64> {
    value.int().or_else(|| value.word().parse().ok())
}

/// A value with none of OTLP's wrapping.
pub fn plain(value: Json) -> Value {
    match value.fields().next() {
        Some(("intValue", number)) => integer(number).into(),
        Some(("arrayValue", list)) => list.get("values").elements().map(plain).collect(),
        Some(("kvlistValue", map)) => {
            map.get("values").elements().map(|pair| (pair.get("key").text(), plain(pair.get("value")))).collect()
        }
        _ if scalar(value).is_string() => scalar(value).text().into(),
        _ => serde_json::from_slice(scalar(value).raw()).unwrap_or_default(),
    }
}
