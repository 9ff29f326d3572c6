//! What a record reports of a call. A status or a level outranks words.

use std::sync::LazyLock;

use regex::Regex;

use super::fields::{CALL, Field, Fields, Sentence, TOOL};
use super::pattern;

const LEVEL: &[&str] = &["levelname", "severitytext", "loglevel", "level", "lvl", "severity", "@l"];
const CODE: &[&str] = &["status", "statuscode", "httpstatus", "responsestatus", "responsecode", "code"];
const STATE: &[&str] = &["status", "outcome", "result"];
const EXIT_CODE: &[&str] = &["exitcode", "returncode"];
const ERROR: &[&str] =
    &["error", "err", "exception", "excinfo", "@x", "errmessage", "errormessage", "exceptiontype", "iserror"];
/// Groups that describe an HTTP exchange.
const HTTP: &[&str] = &["res", "response", "http", "httprequest"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Report {
    Approved,
    /// It runs, and nobody was asked.
    Ungated,
    Refused,
    Started,
    /// An attempt failed, and the server makes another.
    Retrying,
    Worked,
    Failed,
    /// It is over, whichever way it went.
    Finished,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Info,
    Warning,
    Error,
}

/// The numbers are pino's and bunyan's.
const LEVELS: [(Level, &str); 3] = [
    (Level::Info, "trace|trce|verbose|vrb|debug|dbug|dbg|info|information|inf|notice|success|10|20|30"),
    (Level::Warning, "warn|warning|wrn|40"),
    (Level::Error, "error|err|fail|severe|fatal|ftl|critical|crit|panic|alert|emergency|50|60"),
];

/// A word in capitals, in brackets, or at the start of a line.
static LEVEL_WORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^\W*([a-z]{3,8})[:\ ] | \[\s*([A-Za-z]{3,11})\s*\] | \b([A-Z]{3,11})\b | ^([IWEF])\d{4}\ ")
});

impl Level {
    pub fn of(word: &str) -> Option<Self> {
        let has_word = |(_, words): &&(Self, &str)| words.split('|').any(|known| known.eq_ignore_ascii_case(word));
        LEVELS.iter().find(has_word).map(|&(level, _)| level)
    }

    pub fn of_fields(fields: &Fields) -> Option<Self> {
        // Serilog's compact form leaves out the usual level.
        fields.all(LEVEL).find_map(|field| Self::of(&field.value)).or(fields.get(&["@t"]).map(|_| Self::Info))
    }

    pub fn in_prose(prose: &str) -> Option<Self> {
        LEVEL_WORD.captures_iter(prose).find_map(|found| match found.iter().skip(1).flatten().next()?.as_str() {
            // glog
            "I" => Some(Self::Info),
            "W" => Some(Self::Warning),
            "E" | "F" => Some(Self::Error),
            word => Self::of(word),
        })
    }

    /// Whether a text opens with a level in capitals.
    pub fn opens(text: &str) -> bool {
        let word = text.trim_start_matches('[').split(|c: char| !c.is_ascii_uppercase()).next();
        word.and_then(Self::of).is_some()
    }
}

/// The patterns for a record's words, which are in lower case.
struct Phrases {
    /// Counts of nothing, denials and data, which hold the words for a failure or a success and tell of none.
    void: Regex,
    /// A step beside the call, whose success is not the call's.
    aside: Regex,
    refused: Regex,
    retrying: Regex,
    gave_up: Regex,
    /// The call itself is the subject of a failure.
    call_failed: Regex,
    failed: Regex,
    /// Words that tell of a failure only in a warning.
    trouble: Regex,
    worked_around: Regex,
    /// In order of rank.
    progress: [(Report, Regex); 5],
}

static PHRASES: LazyLock<Phrases> = LazyLock::new(|| {
    Phrases {
    void: pattern(
        r"\b(?:fail(?:ed|ures?)|errors?|exceptions?):?\ (?:0|false|none|null)\b | \bnot\ (?:ok|successful)
        | \b(?:0|no|zero|without)\ (?:\w+\ )?(?:fail(?:ed|ures?)|errors?|exceptions?)\b | \btimeout\ (?:in|of|is)\b
        | \b(?:args|arguments|input|query|output|result):(?:\ \S+){3}.*",
    ),
    aside: pattern(r"\b(?:roll(?:ed|ing)?\ ?back|clean(?:ed)?\ ?up|audit|alert|released|error\ report)"),
    refused: pattern(
        r"(?:denied|declined|rejected|refused|cancell?ed)\ by\ (?:the\ )?user | user\ (?:denied|declined|rejected|refused|cancell?ed)
        | approval\ (?:denied|declined|rejected) | not\ approved | 사용자.{0,4}(?:거부|거절|취소)",
    ),
    retrying: pattern(r"\bretrying\b | will\ (?:retry|be\ retried) | \bretry\ in\ | trying\ again | backing\ off | 재시도"),
    gave_up: pattern(r"(?:n't|\b(?:no|not|never|cannot|without|after|stop\w*|skip\w*))\ (?:\w+\ )?retry | retrying\ (?:is\ )?(?:disabled|off|not)\b
        | g[ai]v(?:ing|e)\ up | exhausted | 재시도.{0,3}(?:않|안\ |없)"),
    call_failed: pattern(
        r"(?:\b(?:tool|call|execution|invocation)[\ ._] | (?:\btool\ \w+|\w_\w+)\W?\ )(?:has\ )?(?:failed|errored|raised|threw|crashed|timed\ out)(?:$|[:,.(]|\ (?:$|[(-]|(?:with|after|for|on|in|to|because|an?|\w*(?:error|exception))\b))
        | \btool[._](?:call[._])?(?:error|failure)\b",
    ),
    failed: pattern(r"(?:\b|_)(?:failed|failure|errored|exception|raised|threw|crashed|timed\ out)\b | \berror: | 실패"),
    trouble: pattern(
        r"\b(?:error|timeout|unsupported|unknown\ tool|no\ such|not\ found|denied|refused|rejected|exceeded|invalid|unable|cannot|could\ not)\b | 오류",
    ),
    worked_around: pattern(r"fall(?:ing|s)?\ ?back | \bignor(?:ed|ing)\b | \bcontinuing\b | \binstead\b | deprecat"),
    progress: [
        (
            Report::Ungated,
            r"\bauto[-\ _]?(?:execut|approv|run|ran|allow) | (?:without|no|skipp\w+|bypass\w*)\ (?:an?\ |the\ |user\ )?(?:approval|confirmation)
            | approval\ (?:is\ )?(?:not\ required|not\ needed|skipped|bypassed) | 자동\ ?(?:실행|승인) | 승인\ ?없이",
        ),
        (Report::Approved, r"(?:\b|_)(?:approved|confirmed\ by|user\ confirmed|approval\ granted)\b | 승인(?:됨|했|\ 완료)"),
        (Report::Worked, r"(?:\b|_)(?:ok|succeeded|success|successful|successfully)\b | 성공"),
        (Report::Finished, r"(?:\b|_)(?:completed?|finished|done|ended)\b | 완료"),
        (Report::Started, r"(?:\b|_)(?:executing|running|calling|called|invoking|dispatching|start(?:ed|ing)?)\b"),
    ]
    .map(|(report, source)| (report, pattern(source))),
}
});

/// An HTTP status in a line of an access log or a client's log.
static HTTP_STATUS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\bHTTP/[\d.]+\ +([1-5]\d\d)\b | \b(?:GET|POST|PUT|PATCH|DELETE)\ \S*/\S*\ (?:\S{1,2}\ )?([1-5]\d\d)\b")
});
/// One in a sentence, and the word after it, which shows a number to be a count.
static SAID_STATUS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\b(?i:http|status(?:\ code)?|returned|responded(?:\ with)?|answered):?\ ([1-5]\d\d)\b(?:\ ([a-z]+))?")
});

/// All that bears on what a record reports.
pub struct Signs {
    level: Option<Level>,
    /// What an HTTP status, an exit code or an error field says.
    status: Option<Report>,
    /// What a field says in a word, such as `status=failed`.
    state: Option<Report>,
    gate: Option<Report>,
    words: String,
}

impl Signs {
    pub fn of(fields: &Fields, sentence: &Sentence, level: Option<Level>) -> Self {
        // In any other group, such a field describes something else.
        let home = fields.all(TOOL).chain(fields.all(CALL)).next().map_or("", |field| &field.parent);
        let is_own = |field: &&Field| field.parent.is_empty() || field.parent == home;
        let is = |keys: &[&str], values: &[&str]| {
            fields
                .all(keys)
                .filter(is_own)
                .any(|field| values.iter().any(|value| field.value.eq_ignore_ascii_case(value)))
        };
        let codes = fields.all(CODE).filter(|field| is_own(field) || HTTP.contains(&&*field.parent));
        let code = codes.filter_map(|field| field.value.parse().ok()).find(|code| (100..600).contains(code));
        let errors = fields.all(ERROR).filter(|field| is_own(field) || ERROR.contains(&&*field.parent));
        let has_error = errors.into_iter().any(|field| !matches!(&*field.value.to_lowercase(), "false" | "0"));
        let has_exited =
            fields.all(EXIT_CODE).filter(is_own).any(|field| field.value.parse().is_ok_and(|code: i64| code != 0));
        let status = match code.or_else(|| status_in(sentence)) {
            _ if has_error || has_exited => Some(Report::Failed),
            Some(400..) => Some(Report::Failed),
            // Accepted, and still to be done.
            Some(202) => Some(Report::Started),
            Some(200..300) => Some(Report::Worked),
            _ => None,
        };
        let states = [
            (Report::Failed, is(STATE, &["error", "failed", "failure", "timeout"])),
            (Report::Failed, is(&["ok", "success"], &["false"]) || is(&["failed"], &["true"])),
            (Report::Retrying, is(STATE, &["retrying"])),
            (Report::Worked, is(STATE, &["ok", "success", "succeeded"]) || is(&["ok", "success"], &["true"])),
        ];
        let gates = [
            (Report::Retrying, is(&["willretry", "retrying"], &["true"])),
            (Report::Ungated, is(&["approval", "gate"], &["auto", "skipped", "bypassed", "not_required"])),
            (Report::Approved, is(&["approved"], &["true"]) || is(&["approval"], &["granted", "approved", "user"])),
        ];
        let first = |signs: &[(Report, bool)]| signs.iter().find(|(_, holds)| *holds).map(|&(report, _)| report);
        let words = PHRASES.void.replace_all(&sentence.prose.to_lowercase(), "").into_owned();
        Self { level, status, state: first(&states), gate: first(&gates), words }
    }

    pub fn report(&self) -> Report {
        let phrases = &*PHRASES;
        let says = |phrase: &Regex| phrase.is_match(&self.words);
        let progress = phrases.progress.iter().find(|(_, phrase)| says(phrase)).map(|&(report, _)| report);
        // The fields of a call that is only starting are its arguments.
        let is_starting = progress == Some(Report::Started) && self.level < Some(Level::Warning);
        let status = self.status.or(self.state.filter(|_| !is_starting));
        let gate = self.gate.or(progress.filter(|report| matches!(report, Report::Ungated | Report::Approved)));
        let says_failed = match self.level {
            Some(Level::Error) => true,
            Some(Level::Warning) if says(&phrases.worked_around) => false,
            Some(Level::Warning) => says(&phrases.failed) || gate.is_none() && says(&phrases.trouble),
            Some(Level::Info) => says(&phrases.call_failed),
            None => says(&phrases.failed) && !is_starting,
        };
        let is_retrying = says(&phrases.retrying) && !says(&phrases.gave_up) || gate == Some(Report::Retrying);
        let is_failed = match status {
            Some(Report::Failed) => true,
            Some(_) => self.level == Some(Level::Error),
            None => says_failed,
        };
        match gate.or(status).or(progress) {
            _ if says(&phrases.refused) => Report::Refused,
            _ if is_retrying => Report::Retrying,
            _ if is_failed => Report::Failed,
            Some(Report::Worked) if says(&phrases.aside) => Report::Other,
            report => report.unwrap_or(Report::Other),
        }
    }
}

fn status_in(sentence: &Sentence) -> Option<u16> {
    const PREPOSITIONS: &[&str] = &["in", "for", "from", "after", "on", "with", "while"];
    // An access log quotes the request, and has the status straight after it.
    let is_access = sentence.quotes.iter().any(|quote| quote.contains(" HTTP/"));
    let after_request = sentence.prose.split(' ').filter(|_| is_access).filter_map(|word| word.parse().ok());
    let of_http = |text: &String| HTTP_STATUS.captures(text)?.iter().skip(1).flatten().next()?.as_str().parse().ok();
    let said = || {
        let found = SAID_STATUS.captures(&sentence.prose)?;
        let is_count = found.get(2).is_some_and(|next| !PREPOSITIONS.contains(&next.as_str()));
        found[1].parse().ok().filter(|_| !is_count)
    };
    let responses = sentence.quotes.iter().filter(|quote| quote.starts_with("HTTP/"));
    let mut codes = responses.chain([&sentence.prose]).filter_map(of_http).chain(after_request);
    codes.find(|code| (100..600).contains(code)).or_else(said)
}
