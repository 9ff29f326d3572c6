//! Takes apart the texts in which harnesses bundle several things: context files, skills, servers' instructions.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::volatile::compile;

/// One file of a bundle. Its path is `None` where the bundle does not name it.
pub struct File<'a> {
    pub path: Option<&'a str>,
    pub text: &'a str,
}

static FILE_HEADER: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"(?mRx) ^(?: Contents\ of\ (.+?\.\w+)(?:\ \(.*\))?:
                     | ---\ Context\ from:\ (.+)\ ---
                     | <project_instructions\ path="(.+)">
                     | Instructions\ from:\ (\S.*)
                     | Custom\ instructions\ from\ (.+?)\.\ Apply\ .*
                     | \#\#\ ((?:/|[A-Z]:\\).+\.md) )$"#,
    )
});

/// Whether a text of unknown origin is a context file.
pub fn starts_with_file(text: &str) -> bool {
    FILE_HEADER.find(text).is_some_and(|header| header.start() == 0)
}

/// The files, without the harness's words around them.
pub fn files(bundle: &str) -> Vec<File<'_>> {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| compile(r"\A\s*# AGENTS\.md instructions.*"));
    static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r"(?mx) ^(?: ---\ End\ of\ Context\ from: | </project_instructions> | </system-reminder>
                       | \#\ (?:currentDate|userEmail|gitStatus)$ | \ +IMPORTANT:\ this\ context\ may )",
        )
    });
    let headers: Vec<_> = FILE_HEADER.captures_iter(bundle).collect();
    if headers.is_empty() {
        let start = OPENING.find(bundle).map_or(0, |opening| opening.end());
        return vec![File { path: None, text: unwrapped(&bundle[start..]) }];
    }
    let ends = headers.iter().skip(1).map(|next| next.get_match().start()).chain([bundle.len()]);
    let files = headers.iter().zip(ends).map(|(header, end)| {
        let text = &bundle[header.get_match().end()..end];
        let text = &text[..CLOSING.find(text).map_or(text.len(), |closing| closing.start())];
        File { path: header.iter().skip(1).flatten().next().map(|path| path.as_str()), text: text.trim() }
    });
    files.collect()
}

/// A text without the lines at its ends that are only a tag.
pub fn unwrapped(text: &str) -> &str {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| compile(r"\A(?:\s*<[\w*-]+>[ \r]*\n)+"));
    static CLOSING: LazyLock<Regex> = LazyLock::new(|| compile(r"(?:(?:\A|\n)\s*</[\w*-]+>)+\s*\z"));
    let text = &text[OPENING.find(text).map_or(0, |opening| opening.end())..];
    text[..CLOSING.find(text).map_or(text.len(), |closing| closing.start())].trim()
}

/// A context file that ends with the list of skills, as the file and the list.
pub fn split_off_skills(text: &str) -> (&str, &str) {
    text.split_at(text.rfind("\n## Skills\n").map_or(text.len(), |at| at + 1))
}

/// The name and description of each skill in a list, which is in XML or has one bullet a skill.
pub fn skills(list: &str) -> Vec<(&str, &str)> {
    static ELEMENT: LazyLock<Regex> =
        LazyLock::new(|| compile(r"(?s)<name>\s*(.*?)\s*</name>(?:\s*<description>\s*(.*?)\s*</description>)?"));
    static BULLET: LazyLock<Regex> = LazyLock::new(|| compile(r"(?mR)^- (\S+?)(?:: |:?$)"));
    if list.contains("<skill>") {
        let elements = ELEMENT.captures_iter(list);
        return elements.filter_map(|it| Some((it.get(1)?.as_str(), it.get(2).map_or("", |it| it.as_str())))).collect();
    }
    let list = match list.split_once("# Available skills") {
        Some((_, rest)) => rest.split("\n#").next().unwrap_or(rest),
        None => list,
    };
    let list = unwrapped(list);
    let bullets: Vec<_> = BULLET.captures_iter(list).collect();
    let ends = bullets.iter().skip(1).map(|next| next.get_match().start()).chain([list.len()]);
    let entries = bullets.iter().zip(ends).filter_map(|(bullet, end)| {
        let about = &list[bullet.get_match().end()..end];
        Some((bullet.get(1)?.as_str(), about.rsplit_once("(file: ").map_or(about, |(about, _)| about).trim()))
    });
    entries.collect()
}

/// One server's part of a text that has the instructions of `all` of them.
pub fn instructions<'a>(bundle: &'a str, server: &str, all: &[&str]) -> &'a str {
    let bundle = unwrapped(bundle);
    let heading = |server: &str| format!("## {server}\n");
    if let Some((_, rest)) = bundle.split_once(&heading(server)) {
        let end = all.iter().filter_map(|other| rest.find(&heading(other))).min();
        return rest[..end.unwrap_or(rest.len())].trim();
    }
    match bundle.split_once(&format!("- mcp__{server}: ")) {
        Some((_, rest)) => rest.split("\n- ").next().unwrap_or(rest).trim(),
        None => bundle,
    }
}

/// A tool's description, and then one line for each fact of its parameters, in the same form for every API.
/// `None` if the text is only a name.
pub fn definition(json: &str) -> Option<String> {
    const SCHEMA_KEYS: [&str; 4] = ["input_schema", "parameters", "parametersJsonSchema", "inputSchema"];
    let whole: Value = serde_json::from_str(json).ok().filter(Value::is_object)?;
    let tool = whole.get("function").or(whole.get("toolSpec")).unwrap_or(&whole);
    let mut lines = Vec::new();
    if let Some(schema) = SCHEMA_KEYS.iter().find_map(|key| tool.get(key)) {
        let schema = schema.get("json").unwrap_or(schema);
        for (name, parameter) in schema["properties"].as_object().into_iter().flatten() {
            flatten(name, parameter, &mut lines);
        }
        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        lines.extend(required.map(|name| format!("{name}: required")));
    }
    lines.sort();
    lines.insert(0, tool["description"].as_str().unwrap_or_default().to_owned());
    Some(lines.join("\n"))
}

fn flatten(path: &str, value: &Value, lines: &mut Vec<String>) {
    match value {
        Value::Object(members) if !members.is_empty() => {
            members.iter().for_each(|(key, member)| flatten(&format!("{path}.{key}"), member, lines));
        }
        Value::String(text) => lines.push(format!("{path}: {text}")),
        other => lines.push(format!("{path}: {other}")),
    }
}
