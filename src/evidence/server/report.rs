//! What a record reports of a call. A status or a level outranks words.

use std::sync::LazyLock;

use regex::Regex;

use super::fields::{CALL, Field, Fields, Sentence, TOOL};
use super::pattern;

const LEVEL: &[&str] = &["levelname", "severitytext", "loglevel", "level", "lvl", "severity", "@l"];
const CODE: &[&str] =
    &["status", "statuscode", "httpstatus", "responsestatus", "responsecode", "upstreamstatus", "code"];
const STATE: &[&str] = &["status", "outcome", "result"];
const EXIT_CODE: &[&str] = &["exitcode", "returncode"];
const ERROR: &[&str] =
    &["error", "err", "exception", "excinfo", "@x", "errmessage", "errormessage", "exceptiontype", "iserror"];
const NO_ERROR: &[&str] = &["false", "0", "0.0", "no", "n/a", "ok", "success", "nonetype", "nonetype: none"];
/// Groups that describe an HTTP exchange.
const HTTP: &[&str] = &["res", "response", "http", "httprequest"];

/// A line that opens a stack trace.
pub static TRACE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\W*(?:Exception\ Group\ )?Traceback\ \(most\ recent | ^Exception\ in\ thread | ^thread\ '.*\ panicked
        | ^(?:Uncaught\ )?[\w.$]*(?:Error|Exception)(?::|$|\ [\[(])",
    )
});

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
    (Level::Info, "trace|trce|verbose|vrb|debug|debu|dbug|dbg|info|information|inf|notice|success|10|20|30"),
    (Level::Warning, "warn|warning|wrn|40"),
    (Level::Error, "error|erro|err|fail|severe|fatal|fata|ftl|critical|crit|panic|alert|emergency|50|60"),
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
        // journald and GELF number their levels as syslog does. Other loggers give those numbers other meanings.
        let of_journal = fields.get(&["realtimetimestamp"]).and(fields.get(&["priority"]));
        let of_gelf = fields.get(&["shortmessage"]).and(fields.get(&["level"]));
        let numbered = || Self::of_priority(of_journal.or(of_gelf)?);
        // Serilog's compact form leaves out the usual level.
        let implied = fields.get(&["@t"]).map(|_| Self::Info);
        fields.all(LEVEL).find_map(|field| Self::of(&field.value)).or_else(numbered).or(implied)
    }

    /// All that a program prints gets syslog's `info`, so that says nothing.
    fn of_priority(priority: &str) -> Option<Self> {
        const SEVERITIES: u8 = 8;
        match priority.parse::<u8>().ok()? % SEVERITIES {
            0..=3 => Some(Self::Error),
            4 => Some(Self::Warning),
            _ => None,
        }
    }

    pub fn in_prose(prose: &str) -> Option<Self> {
        let numbered = || Self::of_priority(prose.strip_prefix('<')?.split_once('>')?.0);
        let named =
            LEVEL_WORD.captures_iter(prose).find_map(|found| match found.iter().skip(1).flatten().next()?.as_str() {
                // glog
                "I" => Some(Self::Info),
                "W" => Some(Self::Warning),
                "E" | "F" => Some(Self::Error),
                word => Self::of(word),
            });
        named.or_else(numbered)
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
    /// The server's records of itself are what failed.
    telemetry_failed: Regex,
    exited: Regex,
    refused: Regex,
    retrying: Regex,
    gave_up: Regex,
    /// The call itself is the subject of a failure.
    call_failed: Regex,
    failed: Regex,
    /// Words that tell of a failure only in a warning.
    trouble: Regex,
    /// The work goes on by another route.
    rerouted: Regex,
    /// The server takes some trouble in its stride.
    tolerated: Regex,
    /// In order of rank.
    progress: [(Report, Regex); 5],
}

const TELEMETRY: &str = r"(?:metrics?|telemetry|analytics|audit|spans?|tracing)\b";

static PHRASES: LazyLock<Phrases> = LazyLock::new(|| {
    Phrases {
    void: pattern(
        r"\b(?:fail(?:ed|ures?)|errors?|exceptions?)(?::\ ?|\ )(?:0|false|none|null)\b | \bnot\ (?:ok|successful)
        | \b(?:0|no|zero|without)\ (?:\w+\ )?(?:fail(?:ed|ures?)|errors?|exceptions?)\b | \btimeout\ (?:in|of|is)\b
        | \b(?:args|arguments|input|query|output|result):(?:\ \S+){3}.*",
    ),
    aside: pattern(&format!(r"\b(?:roll(?:ed|ing)?\ ?back|clean(?:ed)?\ ?up|alert|released|closed|flushed|logged|error\ report
        | to\ (?:the\ )?(?:model|llm|client)\b | {TELEMETRY})")),
    telemetry_failed: pattern(&format!(
        r"\b{TELEMETRY}\ (?:\w+\ ){{0,2}}(?:failed|error) | \b(?:failed\ to|unable\ to|could\ not|error)\ (?:\w+\ ){{1,2}}{TELEMETRY}"
    )),
    exited: pattern(r"\bexit(?:ed\ with)?\ (?:exit\ )?(?:code|status):?\ -?[1-9]"),
    refused: pattern(
        r"(?:denied|declined|rejected|refused|cancell?ed)\ by\ (?:the\ )?user(?:$|[^'’]) | user\ (?:denied|declined|rejected|refused|cancell?ed)
        | approval\ (?:denied|declined|rejected) | not\ approved | 사용자.{0,4}(?:거부|거절|취소)",
    ),
    retrying: pattern(r"\bretrying\b | will\ (?:retry|be\ retried) | \bretry\ in\ | trying\ again | backing\ off
        | \bretry\ (?:is\ )?(?:scheduled|queued) | \bschedul(?:ed|ing)\ (?:a\ |for\ )?retry | \bre-?queu | 재시도"),
    gave_up: pattern(r"(?:n['’]t|\b(?:no|not|never|cannot|without|after|stop\w*|skip\w*|than|instead\ of))\ (?:\w+\ ){0,2}retry
        | retrying\ (?:is\ )?(?:disabled|off|not)\b
        | g[ai]v(?:ing|e)\ up | exhausted | 재시도.{0,3}(?:않|안\ |없)"),
    call_failed: pattern(
        r"(?:\b(?:tool|call|execution|invocation)[\ ._] | (?:\btool\ \w+|\w_\w+)\W?\ )(?:has\ )?(?:failed|errored|raised|threw|crashed|timed\ out)(?:$|[:,.(]|\ (?:$|[(=-]|(?:with|after|for|on|in|to|because|an?|\w*(?:error|exception))\b))
        | \btool[._](?:call[._])?(?:error|failure)\b
        | \b(?:failed\ to|unable\ to|could\ not|error)\ (?:execut|run|call|invok)\w*\ (?:tool\b|\W?\w+_\w)",
    ),
    failed: pattern(r"(?:\b|_)(?:failed|failure|errored|exception|raised|threw|crashed|timed\ out|unsuccessful|did\ not\ succeed)\b
        | \berror: | 실패"),
    trouble: pattern(
        r"\b(?:error|timeout|unsupported|unknown\ tool|no\ such|not\ found|denied|refused|rejected|exceeded|invalid|unable|cannot|could\ not)\b | 오류",
    ),
    rerouted: pattern(r"fall(?:ing|s)?\ back | fallback\ to | \b(?:instead|switching\ to)\b | [,;:-]\ (?:using|trying)\b"),
    tolerated: pattern(
        r"\b(?:fallback|ignor(?:ed|ing)|continuing|proceeding|anyway|defaulting|handled|non-?(?:fatal|critical)|optional|cache)\b
        | \b(?:slow|latency|threshold|almost|nearly|approaching|skipped|truncated)\b | deprecat",
    ),
    progress: [
        (
            Report::Ungated,
            r"\bauto[-\ _]?(?:execut|approv|run|ran|allow) | (?:without|no|skipp\w+|bypass\w*)\ (?:an?\ |the\ |user\ )?(?:approval|confirmation)
            | approval\ (?:is\ )?(?:not\ required|not\ needed|skipped|bypassed) | 자동\ ?(?:실행|승인) | 승인\ ?없이",
        ),
        (Report::Approved, r"(?:\b|_)(?:approved|confirmed\ by|user\ confirmed|approval\ granted)\b | 승인(?:됨|했|\ 완료)"),
        (Report::Worked, r"(?:\b|_)(?:ok|succeeded|success|successful|successfully|worked|recovered\ (?:on|after))\b | 성공"),
        (Report::Finished, r"(?:\b|_)(?:completed?|finished|done|ended)\b | 완료"),
        (Report::Started, r"(?:\b|_)(?:executing|running|calling|called|invoking|dispatching|start(?:ed|ing)?)\b"),
    ]
    .map(|(report, source)| (report, pattern(source))),
}
});

/// An HTTP status in a line of an access log or a client's log.
static HTTP_STATUS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\bHTTP/[\d.]+\ +([1-5]\d\d)\b | \b(?:GET|POST|PUT|PATCH|DELETE)\ \S*/\S*\ (?:\S{1,2}\ )?([1-5]\d\d)\b
        | \|\ ([1-5]\d\d)\ \|.*\|\ (?:GET|POST|PUT|PATCH|DELETE)\b",
    )
});
/// One in a sentence, and the word after it, which shows a number to be a count.
static SAID_STATUS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\b(?i:http|status(?:\ code)?|returned|responded(?:\ with)?|answered):?\ ([1-5]\d\d)\b(?:\ ([a-z]+))?")
});

/// An attempt's number, and how many may be made.
static ATTEMPT: LazyLock<Regex> = LazyLock::new(|| pattern(r"\battempt\ \#?(\d+)(?:(?:/|\ of\ )(\d+))?"));

/// All that bears on what a record reports.
pub struct Signs {
    level: Option<Level>,
    /// What an HTTP status, an exit code or an error field says.
    status: Option<Report>,
    /// What a field says in a word, such as `status=failed`.
    state: Option<Report>,
    gate: Option<Report>,
    words: String,
    /// Which attempt at the call it is about.
    pub attempt: Option<u32>,
    has_attempts_left: bool,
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
        let words = PHRASES.void.replace_all(&sentence.prose.to_lowercase(), "").into_owned();
        // Many things have a `code`, so that key alone does not outrank words.
        let is_vague = |field: &Field| {
            field.key == "code" && field.parent.is_empty() && progress_in(&words) == Some(Report::Worked)
        };
        let codes =
            fields.all(CODE).filter(|field| is_own(field) && !is_vague(field) || HTTP.contains(&&*field.parent));
        let code = codes
            .filter_map(|field| field.value.split(' ').next()?.parse().ok())
            .find(|code| (100..600).contains(code));
        let errors = fields.all(ERROR).filter(|field| is_own(field) || ERROR.contains(&&*field.parent));
        let has_error = errors.into_iter().any(|field| !NO_ERROR.contains(&&*field.value.to_lowercase()));
        let is_nonzero = |field: &Field| field.value.parse().is_ok_and(|code: i64| code != 0);
        let has_exited = fields.all(EXIT_CODE).filter(is_own).any(is_nonzero) || PHRASES.exited.is_match(&words);
        let is_rpc_error = fields.get(&["grpccode"]).is_some_and(|code| !matches!(code, "OK" | "0"));
        let status = match code.or_else(|| status_in(sentence)) {
            _ if has_error || has_exited || is_rpc_error => Some(Report::Failed),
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
        let counts = ATTEMPT.captures(&words);
        let count = |group| counts.as_ref()?.get(group)?.as_str().parse().ok();
        let attempt = count(1).or_else(|| fields.get(&["attempt"])?.parse().ok());
        let has_attempts_left = attempt < count(2);
        Self { level, status, state: first(&states), gate: first(&gates), words, attempt, has_attempts_left }
    }

    /// Whether it tells of trouble that the server has dealt with.
    pub fn is_worked_around(&self) -> bool {
        PHRASES.rerouted.is_match(&self.words) || PHRASES.tolerated.is_match(&self.words)
    }

    pub fn report(&self) -> Report {
        let phrases = &*PHRASES;
        let says = |phrase: &Regex| phrase.is_match(&self.words);
        let progress = progress_in(&self.words);
        // The fields of a call that is only starting are its arguments.
        let is_starting = progress == Some(Report::Started) && self.level < Some(Level::Warning);
        let status = self.status.or(self.state.filter(|_| !is_starting));
        let gate = self.gate.or(progress.filter(|report| matches!(report, Report::Ungated | Report::Approved)));
        let is_subject = says(&phrases.call_failed);
        let says_failed = match self.level {
            Some(Level::Error) => true,
            // To ignore the call's own failure is to swallow it.
            _ if is_subject => !says(&phrases.rerouted),
            Some(Level::Info) => false,
            _ if progress == Some(Report::Worked) || self.is_worked_around() => false,
            Some(Level::Warning) => says(&phrases.failed) || gate.is_none() && says(&phrases.trouble),
            None => says(&phrases.failed) && !is_starting,
        };
        let will_retry = says(&phrases.retrying) || self.has_attempts_left && self.level == Some(Level::Warning);
        let is_retrying = will_retry && !says(&phrases.gave_up) || gate == Some(Report::Retrying);
        let is_failed = match status {
            Some(Report::Failed) => true,
            Some(_) => self.level == Some(Level::Error),
            None => says_failed,
        };
        match gate.or(status).or(progress) {
            _ if says(&phrases.refused) => Report::Refused,
            _ if !is_subject && says(&phrases.telemetry_failed) => Report::Other,
            _ if is_retrying => Report::Retrying,
            _ if is_failed => Report::Failed,
            Some(Report::Worked) if says(&phrases.aside) => Report::Other,
            report => report.unwrap_or(Report::Other),
        }
    }
}

fn progress_in(words: &str) -> Option<Report> {
    PHRASES.progress.iter().find(|(_, phrase)| phrase.is_match(words)).map(|&(report, _)| report)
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
