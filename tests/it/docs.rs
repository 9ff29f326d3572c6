//! The manual: its links, and the worked example of a capture.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::scratch::{Scratch, project};

fn pages() -> Vec<PathBuf> {
    let files = |folder, depth| walkdir::WalkDir::new(project(folder)).max_depth(depth);
    let paths = files("", 1).into_iter().chain(files("docs", usize::MAX)).map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "md")).collect()
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let mut anchors = Vec::new();
    let mut heading = None;
    for event in Parser::new(&fs::read_to_string(page).unwrap()) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading = Some(String::new()),
            Event::Text(text) | Event::Code(text) => heading.iter_mut().for_each(|heading| heading.push_str(&text)),
            Event::End(TagEnd::Heading(_)) => anchors.extend(heading.take()),
            _ => {}
        }
    }
    let is_dropped = |c: char| !c.is_alphanumeric() && !" -_".contains(c);
    anchors.iter().map(|heading| heading.to_lowercase().replace(is_dropped, "").replace(' ', "-")).collect()
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let mut links = Vec::new();
    for page in pages() {
        for event in Parser::new_ext(&fs::read_to_string(&page).unwrap(), Options::ENABLE_TABLES) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event {
                links.push((page.clone(), dest_url.into_string()));
            }
        }
    }
    links.retain(|(_, link)| !link.contains("://"));
    assert!(!links.is_empty());
    links.retain(|(page, link)| {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
        !target.exists() || !anchor.is_empty() && !anchors(&target).iter().any(|known| known == anchor)
    });
    assert!(links.is_empty(), "broken links: {links:#?}");
}

#[test]
fn the_worked_example_of_a_capture_prints_what_its_page_shows() {
    let scratch = Scratch::new();
    for file in ["session.jsonl", "capture.jsonl"] {
        scratch.write(file, fs::read(project(&format!("tests/fixtures/wire/{file}"))).unwrap());
    }
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let page = fs::read_to_string(project("docs/wire.md")).unwrap();
    let examples: Vec<_> = page.split("$ sightline ").skip(1).map(|rest| rest.split_once('\n').unwrap()).collect();
    assert!(!examples.is_empty());
    for (command, rest) in examples {
        let printed = words(&scratch.run(command.split_whitespace()).stdout);
        for shown in rest.split("```").next().unwrap().split('…') {
            assert!(printed.contains(&words(shown)), "{command} prints:\n{printed}\nand not:\n{shown}");
        }
    }
}
