//! What a pattern alone gives away: vendors' tokens, logins in URLs, headers and commands, addresses and home paths.

use std::sync::LazyLock;

use regex::Regex;

use super::value::{is_literal, looks_like_password};
use super::{Private, Span, pattern};

/// Each group of the pattern that takes part in a match is private, if `accepts` agrees.
struct Shape {
    private: Private,
    pattern: Regex,
    accepts: fn(&str) -> bool,
}

/// These go even when they are too short or too regular to look random.
const TOKENS: &str = r"\b(
      sk-(?:ant|proj|or|svcacct|admin)-[\w-]{4,} | sk-[\w-]{20,} | [sr]k_(?:live|test)_\w{8,} | whsec_\w{16,}
    | gh[pousr]_[A-Za-z0-9]{8,} | github_pat_\w{8,} | gl(?:pat|rt|dt)-[\w.-]{12,} | xox[a-z]-[\w-]{8,} | xapp-\d[\w-]{8,}
    | (?:AKIA|ASIA)[A-Z0-9]{12,} | AIza[\w-]{20,} | ya29\.[\w.-]{16,} | GOCSPX-[\w-]{16,}
    | (?:npm|hf|gsk|r8|sbp|shpat|dop_v1|lin_api|ntn)_[A-Za-z0-9]{24,} | (?:xai|pplx|tvly|nvapi)-[\w-]{28,} | pypi-Ag[\w-]{16,}
    | SG\.[\w-]{16,}\.[\w-]{16,} | hvs\.[\w-]{20,} | dapi[0-9a-f]{32} | AGE-SECRET-KEY-\w{16,} | \d{8,10}:AA[\w-]{30,}
    | (?:sk|pk|key|pat|tok)[_-](?:[a-z]{2,8}[_-])?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}
    | 2[aby]\$[0-9]{2}\$[\w./]{53} | eyJ[\w-]{8,}\.[\w-]{2,}(?:\.[\w-]*)? )
    | (?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{16,})";
/// A password may hold `/`, `#` and `@`. Digits before a slash in a web address are a port.
const URL_LOGIN: &str = r#"(?:https?|wss?)://[\w.-]+:[0-9]{1,5}[/?\#]
    | ://( [^\s/:"'<>\\\[]* : ( [^\s"'`<>\\]+ ) | [\w.~%-]{16,} ) @ [\w.\[\]:,${}%-]* (?:[^\w.\[\]:,${}%@!\#^&*+=~-]|$)
    | \b\w+:([^\s"'<>\\/]+)@(?:tcp|unix)\("#;
const HEADER: &str = r#"(?i)(?:authorization|\b(?:set-)?cookie)["']?\]?\ *(?:[:=]\ *["'`]?|,\ *["'`])
    (?:(?:bearer|basic|token|digest|negotiate|bot|api-?key|key)\ +([^\s"'`\\]+(?:,\ [^\s\\]+)*)
      | ([^\s"'`\\=]+=[^\s"'`\\]*(?:\ [^\s"'`\\]*=[^\s"'`\\]*)*))"#;
const COOKIE_VALUE: &str = r#"(?i)\bcookie:[^\n]{0,400}?(?:session|sid)\w*=([^\s;"'\\]+)"#;
const LOGIN_PAIR: &str = r"(?i)\b(?:login|account|credentials|creds|user)[*_]*:[*_]*\ +\S+\ /\ `?([^\s`\\]+)";
const BEARER: &str = r"(?i)\bbearer\ +([\w+/=.%~-]{8,})";
/// Programs that take a password by a short option or by position. `<args>` is the rest of the command.
const COMMANDS: [&str; 14] = [
    r#"\b(?:curl|http|wget)<args>(?:-u|-U|--user|--proxy-user|--auth)[\ =]?["']?([^\s"':]+:([^\s"'\\]+))"#,
    r"\b(?:mysql\w*|mariadb[\w-]*|7z[az]?|(?:un)?rar)<args>-p<word>",
    r"\b(?:sshpass|mongo\w*|(?:docker|podman|az|oc|cf|helm\ registry)\ login|twine\ upload)<args>-p\ ?<word>",
    r"\b(?:redis|valkey)-cli<args>(?:-a|AUTH)\ <word>",
    r#"\b(?:net\ user|rabbitmqctl\ (?:add_user|change_password))\ \S+\ ([^\s"'\\/*][^\s"'\\]*)"#,
    r#"(?:\bsqlplus\ (?:-\w\ )?|:thin:)\w+/([^\s"'\\]+)@"#,
    r"\b(?:sqlcmd|bcp|(?:un)?zip|ipmitool|mosquitto_[ps]ub)<args>-P\ ?<word>",
    r"\b(?:ldap[a-z]+|security\ add-\w+-password)<args>-w\ <word>",
    r"\bhtpasswd\ -\w*b\w*\ \S+\ \S+\ <word> | \bopenssl<args>(?:-k\ |pass:)<word>",
    r#"\b(?:smb|rpc)client<args>-U\ ?["']?[^\s%]+%([^\s"'\\]+)"#,
    r"\b(?:echo|printf)\ (?:-n\ )?<word>\ *\|\ *(?:sudo\ -\w*S|[^|\n]*--(?:password-stdin|with-token))",
    r#"\becho\ ["']?\w+:([^\s"']+)["']?\ *\|\ *(?:sudo\ )?chpasswd"#,
    r"(?i)\bidentified\ (?:with\ \w+\ )?by\ '([^'\n]+)' | \bmachine\ \S+\s+login\ \S+\s+password\ ([^\s\\]+)",
    r#"(?:\bauth\ ?=\ ?|(?:Basic|Digest)Auth|\.login)\(\ *["'][^"'\n]*["'],\ *["']([^"'\n]+)["']"#,
];
const ARGS: &str = r"(?:\ (?:[^\n|;&]|\\\n){0,300}?)??[\ \t]";
const WORD: &str = r#"(?: "([^"\n]+)" | '([^'\n]+)' | ([^\s"'`\\-][^\s"'`\\]*) )"#;

/// A URL's password and host look like an address, and are passed over.
const EMAIL: &str = r#"://[^\s/:"'<>\\]*:[^\s/"<>\\]+@ | (?:\\[nrt])?([\w.+-]+@(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,})"#;
const HOME: &str = r#"(?: (?:^|[^\w.\]-]|\b[a-zA-Z]|/(?:var|usr|export|data|mnt|nfs))/home | /Users )/([\pL\pN_][\pL\pN_.@-]*)
    | (?i: (?:\b[a-z]:|\\)[\\/]+(?:users|home|documents\ and\ settings) | \\users )[\\/]+
      (?: ([\pL\pN_.-]+(?:\ [\pL\pN_.-]+){1,2})[\\/] | ([\pL\pN_][\pL\pN_.~-]*) )"#;
/// Harnesses name a project's folder after its path, with dashes for the separators.
const HOME_IN_NAME: &str = r"(?: [/\\-]Users | (?:^|[^\w-]|[/\\]-|-var)-home )-([\pL\pN_.]+) | --home-([\pL\pN_.]+)-";

static SECRETS: LazyLock<Vec<Shape>> = LazyLock::new(|| {
    let shape = |source: &str, accepts| Shape { private: Private::Secret, pattern: pattern(source), accepts };
    let mut shapes = vec![
        shape(TOKENS, |_| true),
        shape(URL_LOGIN, is_literal),
        shape(HEADER, is_literal),
        shape(COOKIE_VALUE, is_literal),
        shape(LOGIN_PAIR, looks_like_password),
        shape(BEARER, looks_like_password),
    ];
    shapes.extend(COMMANDS.map(|source| shape(&source.replace("<args>", ARGS).replace("<word>", WORD), is_literal)));
    shapes
});

static PEOPLE: LazyLock<[Shape; 3]> = LazyLock::new(|| {
    [
        Shape { private: Private::Email, pattern: pattern(EMAIL), accepts: is_address },
        Shape { private: Private::User, pattern: pattern(HOME), accepts: |_| true },
        Shape { private: Private::User, pattern: pattern(HOME_IN_NAME), accepts: |_| true },
    ]
});

pub fn secrets(text: &str) -> Vec<Span> {
    find(&SECRETS, text)
}

pub fn people(text: &str) -> Vec<Span> {
    find(&*PEOPLE, text)
}

fn find(shapes: &[Shape], text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    for shape in shapes {
        for groups in shape.pattern.captures_iter(text) {
            let accepted = groups.iter().skip(1).flatten().filter(|group| (shape.accepts)(group.as_str()));
            spans.extend(accepted.map(|group| Span { private: shape.private, ..Span::certain(group.range()) }));
        }
    }
    spans
}

/// Git's login and the names of images for dense screens have the same shape.
fn is_address(text: &str) -> bool {
    !text.starts_with("git@") && !["@2x.", "@3x."].iter().any(|scale| text.contains(scale))
}
