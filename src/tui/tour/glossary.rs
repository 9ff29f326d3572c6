//! The inspector's titles and badges that the lessons speak of, in the words of their Korean prose.

use crate::tui::inspector::Glossary;

pub const KOREAN: Glossary = &[
    // Panes and lists.
    ("You saw", "사용자가 본 것"),
    ("The model got", "모델이 받은 것"),
    ("You saw · the model got", "사용자가 본 것 · 모델이 받은 것"),
    ("in request", "· 요청"),
    ("Tools", "도구"),
    ("Diff", "차이"),
    ("Overview", "개요"),
    // The overview's topics.
    ("Context", "컨텍스트"),
    ("Findings", "진단"),
    ("Failures", "실패"),
    ("Last reply", "마지막 답변"),
    ("Sources", "출처"),
    ("Hidden", "숨김"),
    ("Hooks", "훅"),
    ("Compactions", "압축"),
    ("Turns", "턴"),
    // What a row is, and what became of it.
    ("message", "메시지"),
    ("entry", "엔트리"),
    ("notification", "알림"),
    ("entry, only stored", "엔트리, 저장만 됨"),
    ("entry, stored only", "엔트리, 저장만 됨"),
    ("stored", "저장된 내용"),
    ("not shown", "표시 안 됨"),
    ("never sent", "전달 안 됨"),
    ("Compaction", "압축"),
    ("compacted", "압축됨"),
    ("✗ failed", "✗ 실패"),
    ("blocked", "차단됨"),
    ("marked as an error", "오류 표시 있음"),
    ("not marked as an error", "오류 표시 없음"),
    // How a tool is held back.
    ("soft", "소프트"),
    ("hook", "훅"),
    ("hard", "하드"),
    // Findings.
    ("hidden but sent", "숨긴 채 전달"),
    ("dropped failure", "사라진 실패"),
    ("false success", "거짓 성공"),
    ("false failure", "거짓 실패"),
    ("false inability", "거짓 불가"),
    ("flag lost", "플래그 유실"),
    ("ungated call", "승인 없는 호출"),
    ("missing result", "결과 없음"),
    ("unknown tool", "모르는 도구"),
    ("evicted", "밀려남"),
    ("truncated", "잘림"),
];
