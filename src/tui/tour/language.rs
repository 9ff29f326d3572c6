//! The tour's languages, and the words of its own that it says in each.

use super::glossary;
use crate::config::document::{Error, Value};
use crate::tui::inspector::Glossary;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    /// English
    En,
    /// 한국어
    Ko,
}

impl Language {
    /// The language of the locale, given a way to read the environment.
    pub fn of_locale(variable: impl Fn(&str) -> Option<String>) -> Self {
        let locale = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().filter_map(variable).find(|value| !value.is_empty());
        match locale.unwrap_or_default().split(['_', '-', '.']).next() {
            Some("ko") => Self::Ko,
            _ => Self::En,
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::En => Self::Ko,
            Self::Ko => Self::En,
        }
    }

    pub fn words(self) -> &'static Words {
        match self {
            Self::En => &ENGLISH,
            Self::Ko => &KOREAN,
        }
    }
}

/// One paragraph of a lesson. Where a language is missing, the other one stands in.
#[derive(Debug, Default)]
pub struct Prose([String; 2]);

impl Prose {
    /// From a string, or from a table with a string for each language.
    pub fn read(value: &Value) -> Result<Self, Error> {
        let paragraph = |value: &Value| Ok(value.word()?.text().split_whitespace().collect::<Vec<_>>().join(" "));
        let Ok(entries) = value.entries() else { return Ok(Self([paragraph(value)?, String::new()])) };
        let mut prose = Self::default();
        for (code, value) in entries {
            prose.0[code.one_of("language", &["en", "ko"])?] = paragraph(&value)?;
        }
        Ok(prose)
    }

    pub fn get(&self, language: Language) -> &str {
        let own = &self.0[language as usize];
        if own.is_empty() { &self.0[language.other() as usize] } else { own }
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(String::is_empty)
    }

    #[cfg(test)]
    pub fn is_translated(&self) -> bool {
        self.0[0].is_empty() == self.0[1].is_empty()
    }
}

/// `{}` stands for a value.
pub struct Words {
    pub name: &'static str,
    pub glossary: Glossary,
    pub headline: &'static str,
    pub welcome: &'static str,
    pub recap: &'static str,
    pub score: &'static str,
    pub farewell: &'static str,
    pub exploring: &'static str,
    pub yes: &'static str,
    pub no: &'static str,
    pub unknown: &'static str,
    pub right: &'static str,
    pub wrong: &'static str,
    pub line: &'static str,
    pub in_request: &'static str,
    pub in_requests: &'static str,
    pub not_in_request: &'static str,
    pub in_no_request: &'static str,
    pub screen: &'static str,
    pub fixed: &'static str,
    pub not_fixed: &'static str,
    pub calls: &'static str,
    pub finding: &'static str,
    pub no_finding: &'static str,
    pub by_log: &'static str,
    pub by_wire: &'static str,
    pub by_author: &'static str,
    pub start: &'static str,
    pub choose: &'static str,
    pub reveal: &'static str,
    pub next: &'static str,
    pub back: &'static str,
    pub explore: &'static str,
    pub lessons: &'static str,
    pub quit: &'static str,
}

const ENGLISH: Words = Words {
    name: "English",
    glossary: &[],
    headline: "Did the model get this?",
    welcome: "What you see of an agent's session is not what the model gets. Each lesson opens a session with the \
        model's side covered. Guess, then look.",
    recap: "A display is not evidence",
    score: "{} guesses right",
    farewell: "Now open a session of your own: run `sightline`.",
    exploring: "Exploring. {} returns to the lesson.",
    yes: "Yes",
    no: "No",
    unknown: "The inputs cannot tell",
    right: "You were right.",
    wrong: "You guessed otherwise.",
    line: "line {}",
    in_request: "in request {}",
    in_requests: "in requests {}",
    not_in_request: "not in {}",
    in_no_request: "in no request",
    screen: "screen: {}",
    fixed: "fixed at line {}",
    not_fixed: "no later success",
    calls: "calls: {}",
    finding: "finding: {}",
    no_finding: "no {} finding",
    by_log: "by the log",
    by_wire: "by the request itself",
    by_author: "by the lesson's author",
    start: "start",
    choose: "choose",
    reveal: "reveal",
    next: "next",
    back: "back",
    explore: "explore",
    lessons: "contents",
    quit: "quit",
};

const KOREAN: Words = Words {
    name: "한국어",
    glossary: glossary::KOREAN,
    headline: "모델도 이걸 받았을까요?",
    welcome: "화면에 보이는 것과 모델이 받는 것은 다릅니다. 왼쪽은 사용자가 본 것, 오른쪽은 모델이 받은 것입니다. \
        오른쪽을 가려 둘 테니 먼저 맞혀 보세요.",
    recap: "화면은 증거가 아닙니다",
    score: "{} 정답",
    farewell: "이제 `sightline` 명령으로 내 세션을 열어 보세요.",
    exploring: "둘러보는 중입니다. {} 키를 누르면 레슨으로 돌아갑니다.",
    yes: "예",
    no: "아니요",
    unknown: "이 기록으로는 알 수 없습니다",
    right: "맞혔습니다.",
    wrong: "예상과 달랐네요.",
    line: "{}행",
    in_request: "요청 {}에 포함",
    in_requests: "요청 {}에 포함",
    not_in_request: "요청 {}에는 없음",
    in_no_request: "어느 요청에도 없음",
    screen: "화면: {}",
    fixed: "{}행에서 해결",
    not_fixed: "이후 성공 없음",
    calls: "호출 {}회",
    finding: "진단: {}",
    no_finding: "{} 진단 없음",
    by_log: "로그 기준",
    by_wire: "실제 요청 기준",
    by_author: "레슨 작성자의 답",
    start: "시작",
    choose: "선택",
    reveal: "정답 보기",
    next: "다음",
    back: "이전",
    explore: "둘러보기",
    lessons: "목차",
    quit: "종료",
};

impl Words {
    pub fn answer(&self, answer: Option<bool>) -> &'static str {
        answer.map_or(self.unknown, |answer| if answer { self.yes } else { self.no })
    }
}

pub fn fill(template: &str, value: impl ToString) -> String {
    template.replacen("{}", &value.to_string(), 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_locale_variable_that_is_set_decides() {
        let of = |set: &[(&str, &str)]| {
            Language::of_locale(|name| set.iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_string()))
        };
        assert_eq!(of(&[("LC_ALL", ""), ("LANG", "ko_KR.UTF-8")]), Language::Ko);
        assert_eq!(of(&[("LC_ALL", "C"), ("LANG", "ko_KR.UTF-8")]), Language::En);
        assert_eq!([of(&[("LANG", "kok_IN")]), of(&[])], [Language::En; 2]);
    }
}
