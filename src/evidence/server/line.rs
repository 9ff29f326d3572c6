//! What one line of a server's log says, whether it is plain text, logfmt or JSON.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::json::{Document, Json};
use crate::text::time::{self, Millis};

const TOOL: &[&str] = &["tool", "tool_name", "toolname", "tool.name", "function", "function_name", "gen_ai.tool.name"];
const CALL: &[&str] = &["call_id", "callid", "tool_call_id", "toolcallid", "tool_use_id", "gen_ai.tool.call.id"];
const STATUS: &[&str] = &["status", "status_code", "statuscode", "http_status", "code", "outcome", "result"];
const MESSAGE: &[&str] = &["msg", "message", "event"];
const TIME: &[&str] = &["time", "timestamp", "ts", "@timestamp", "asctime"];
const LEVEL: &[&str] = &["level", "lvl", "severity", "levelname"];

/// What a line reports of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Report {
    Approved,
    /// It runs, and nobody was asked.
    Ungated,
    Refused,
    Started,
    Worked,
    Failed,
    Other,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Line {
    pub time: Option<Millis>,
    /// Whether the time says which zone it is in.
    pub has_zone: bool,
    pub tool: Option<String>,
    pub call_id: Option<String>,
    pub report: Report,
    /// Where the line goes on after a leading time.
    pub start: usize,
    /// A JSON line's message and error.
    pub message: Option<String>,
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

static STAMP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(\d{4})[-/](\d\d)[-/](\d\d)[T ](\d\d:\d\d:\d\d)(?:[.,](\d{1,9}))?(?: ?(Z|[+-]\d\d:?\d\d)\b)?\]?\s*")
});
static FIELD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"([\w.@]+)=(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s,;)\]]*))"#));
static SEVERITY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL|CRITICAL)\b"));
static WORDS: LazyLock<[(Report, Regex); 7]> = LazyLock::new(|| {
    [
        (Report::Refused, r"(denied|declined|rejected|refused|cancell?ed) by (the )?user|user (denied|declined|rejected|refused|cancell?ed)|approval (denied|declined|rejected)|not approved|사용자.{0,4}(거부|거절|취소)"),
        (Report::Other, r"\bretrying\b|will retry|재시도"),
        (Report::Failed, r"\b(failed|failure|errored|exception|raised|threw|crashed|timed out)\b|\berror:|실패"),
        (Report::Ungated, r"\bauto[- _]?(execut|approv|run|ran|allow)|(without|no|skipp\w+|bypass\w*) (an? |the |user )?(approval|confirmation)|approval (is )?(not required|not needed|skipped|bypassed)|자동 ?(실행|승인)|승인 ?없이"),
        (Report::Approved, r"\b(approved|confirmed by|user confirmed|approval granted)\b|승인(됨|했| 완료)"),
        (Report::Worked, r"\b(ok|succeeded|success|successful|successfully|completed|finished)\b|성공|완료"),
        (Report::Started, r"\b(executing|running|calling|invoking|dispatching)\b"),
    ]
    .map(|(report, source)| (report, pattern(source)))
});
static EXIT_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(error|timeout|unsupported|unknown tool|no such|not found|denied|refused|rejected|invalid|unable|cannot|could not|(http|status|returned) [45]\d\d)\b|오류",
    )
});

/// A line's fields, with keys in lower case.
struct Fields(Vec<(String, String)>);

impl Fields {
    fn of_text(text: &str) -> Self {
        let field = |found: regex::Captures| {
            let value = found.iter().skip(2).flatten().next().map_or("", |value| value.as_str());
            (found[1].to_lowercase(), value.to_owned())
        };
        Self(FIELD.captures_iter(text).map(field).collect())
    }

    /// Loggers nest their fields under a key of their choice, so those one level down count too.
    fn of_json(record: Json) -> Self {
        let inner = record.members().flat_map(|(outer, value)| {
            value
                .members()
                .map(move |(key, value)| (if key == "name" { format!("{outer}.name").into() } else { key }, value))
        });
        let text = |value: Json| if value.is_string() { value.text().into_owned() } else { value.compact() };
        let scalars = record.members().chain(inner).filter(|(key, value)| !value.is_object() || key.starts_with("err"));
        Self(scalars.map(|(key, value)| (key.to_lowercase(), text(value))).collect())
    }

    fn get(&self, keys: &[&str]) -> Option<&str> {
        let is_set = |value: &&str| !["", "null", "none", "nil", "<nil>", "-", "{}"].contains(&&*value.to_lowercase());
        keys.iter()
            .find_map(|key| self.0.iter().filter(|(name, _)| name == key).map(|(_, value)| &**value).find(is_set))
    }

    fn is(&self, keys: &[&str], values: &[&str]) -> bool {
        keys.iter().filter_map(|key| self.get(&[key])).any(|value| values.contains(&&*value.to_lowercase()))
    }

    /// What fields with a fixed meaning say.
    fn report(&self) -> Option<Report> {
        let code = STATUS[..5]
            .iter()
            .find_map(|key| self.get(&[key])?.parse::<u16>().ok().filter(|code| (100..600).contains(code)));
        let has_error = self
            .get(&["error", "err", "exception"])
            .is_some_and(|error| !["false", "0"].contains(&&*error.to_lowercase()));
        let is_failed = code >= Some(400)
            || has_error
            || self.is(STATUS, &["error", "failed", "failure"])
            || self.is(&["ok", "success"], &["false"])
            || self.is(&["is_error"], &["true"]);
        match () {
            () if is_failed => Some(Report::Failed),
            () if self.is(&["approval", "gate"], &["auto", "skipped", "bypassed", "not_required"]) => {
                Some(Report::Ungated)
            }
            () if self.is(&["approved"], &["true"]) || self.is(&["approval"], &["granted", "approved", "user"]) => {
                Some(Report::Approved)
            }
            () => (code.is_some() || self.is(STATUS, &["ok", "success"]) || self.is(&["ok", "success"], &["true"]))
                .then_some(Report::Worked),
        }
    }
}

impl Line {
    pub fn parse(text: &str) -> Self {
        let record = text.starts_with('{').then(|| Document::parse(text)).flatten();
        let mut fields = record.as_ref().map_or_else(|| Fields::of_text(text), |record| Fields::of_json(record.root()));
        let prose = match fields.get(MESSAGE) {
            Some(message) => message.to_owned(),
            None if record.is_some() => String::new(),
            None => FIELD.replace_all(text, "").into_owned(),
        };
        fields.0.extend(Fields::of_text(&prose).0);
        let dated = fields.get(TIME).filter(|_| record.is_some() || !STAMP.is_match(text)).unwrap_or(text);
        let stamp = STAMP.captures(dated);
        let number = Document::parse(dated).and_then(|number| time::millis(number.root()));
        let whole = stamp.as_ref().and_then(|stamp| stamp.get(0));
        let level = fields.get(LEVEL).or_else(|| SEVERITY.find(text).map(|level| level.as_str())).unwrap_or_default();
        let message = [fields.get(MESSAGE), fields.get(&["error", "err", "exception"])].into_iter().flatten();
        Self {
            time: stamp.as_ref().and_then(instant).or(number),
            has_zone: stamp.as_ref().is_none_or(|stamp| stamp.get(6).is_some()),
            tool: fields.get(TOOL).map(str::to_owned),
            call_id: fields.get(CALL).map(str::to_owned),
            report: report(&FIELD.replace_all(&prose, "").to_lowercase(), &level.to_lowercase(), &fields),
            start: whole
                .filter(|whole| record.is_none() && whole.start() <= 1 && whole.end() < text.len())
                .map_or(0, |whole| whole.end()),
            message: Some(message.collect::<Vec<_>>().join(": "))
                .filter(|message| record.is_some() && !message.is_empty()),
        }
    }
}

fn instant(stamp: &regex::Captures) -> Option<Millis> {
    let [fraction, zone] =
        [(5, "0"), (6, "Z")].map(|(group, default)| stamp.get(group).map_or(default, |found| found.as_str()));
    time::parse(&format!("{}-{}-{}T{}.{fraction}{zone}", &stamp[1], &stamp[2], &stamp[3], &stamp[4]))
}

/// Numeric levels are pino's.
fn report(prose: &str, level: &str, fields: &Fields) -> Report {
    let prose = prose.replace(" 0 failed", "").replace("tool_", "tool ").replace("_failed", " failed");
    let said = WORDS.iter().find(|(_, words)| words.is_match(&prose)).map(|&(report, _)| report);
    let is_error = ["error", "fatal", "critical", "50", "60"].contains(&level);
    let is_trouble = ["warn", "warning", "40"].contains(&level) && EXIT_ERROR.is_match(&prose);
    match (said, fields.report()) {
        (Some(report @ (Report::Refused | Report::Other)), _) => report,
        (_, Some(Report::Failed)) => Report::Failed,
        (Some(report @ (Report::Ungated | Report::Approved)), _) => report,
        _ if is_error || is_trouble => Report::Failed,
        // A line about a call that worked may quote its output.
        (_, Some(report)) | (Some(report), None) => report,
        (None, None) => Report::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_gives_the_time_the_tool_and_the_failure() {
        for text in [
            "2026-03-01T09:00:00.250Z WARN [chat] tool failed: no tool=save status=400",
            "2026-03-01 09:00:00,250 ERROR app: something broke tool=save",
            r#"ts=2026-03-01T18:00:00.25+09:00 level=warn msg="upstream returned 503" tool="save""#,
            r#"{"time":1772355600250,"level":40,"msg":"done","ctx":{"tool":"save","status":500}}"#,
            r#"{"timestamp":"2026-03-01T09:00:00.250Z","event":"tool_failed","tool":{"name":"save"}}"#,
        ] {
            let line = Line::parse(text);
            assert_eq!(
                (line.time, line.tool.as_deref(), line.report),
                (Some(1_772_355_600_250), Some("save"), Report::Failed),
                "{text}"
            );
        }
    }

    #[test]
    fn words_about_a_call_are_told_apart() {
        for (text, report) in [
            ("INFO approved by user tool=a", Report::Approved),
            ("INFO auto-approved tool=a", Report::Ungated),
            ("WARN unknown tool, running without approval tool=a", Report::Ungated),
            ("INFO waiting for approval tool=a", Report::Other),
            ("WARN rejected by user tool=a status=403", Report::Refused),
            ("WARN attempt failed, retrying tool=a", Report::Other),
            ("WARN slow call tool=a", Report::Other),
            ("INFO tool ok tool=a status=200 error=null failed=0", Report::Worked),
            ("INFO listed the failed payments tool=a status=200", Report::Worked),
        ] {
            assert_eq!(Line::parse(text).report, report, "{text}");
        }
    }
}
