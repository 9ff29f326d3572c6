//! `sightline explain`, and the manual's page of rules, which is made from the same text.

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::output::{BOLD, DIM, Output, PLAIN, level_style};
use crate::rules::{GROUPS, RULES, Rule};

/// Say what a rule means and how to fix its cause
#[derive(Args)]
#[command(after_help = "Examples:\n  sightline explain\n  sightline explain dropped-failure")]
pub struct Explain {
    /// A rule's name [default: list them all]
    #[arg(value_parser = super::levels::rule)]
    rule: Option<&'static Rule>,
    /// Print one JSON object for each rule
    #[arg(long)]
    json: bool,
}

impl Explain {
    pub fn run(self) -> Result<ExitCode> {
        let mut out = Output::new();
        for rule in RULES.iter().filter(|rule| self.rule.is_none_or(|wanted| wanted == **rule)) {
            if self.json {
                let Rule { name, level, summary, meaning, example, fix, .. } = rule;
                out.json(&json!({"rule": name, "level": level.into_str(), "summary": summary, "meaning": meaning, "example": example, "fix": fix}))?;
                continue;
            }
            let opened = GROUPS.iter().find(|group| self.rule.is_none() && group.rules[0] == *rule);
            if let Some(group) = opened {
                if *rule != RULES[0] {
                    out.line(PLAIN, "")?;
                }
                out.line(DIM, group.question)?;
            }
            out.put(BOLD, rule.name)?.line(level_style(rule.level), format_args!("  {}", rule.level.into_str()))?;
            out.paragraph(PLAIN, 2, &format!("Fires when {}.", rule.summary))?;
            if self.rule.is_some() {
                details(rule, &mut out)?;
            }
        }
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}

fn details(rule: &Rule, out: &mut Output) -> io::Result<()> {
    for (heading, text) in
        [("What it means", rule.meaning), ("Example", rule.example), ("How to fix the cause", rule.fix)]
    {
        out.line(PLAIN, "")?;
        out.line(BOLD, heading)?;
        out.paragraph(PLAIN, 2, text)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::Group;

    /// What follows this line in the page is generated.
    const MARK: &str = "<!-- Generated from the rules' own text: UPDATE_DOCS=1 cargo test rules_page -->\n";

    fn generated() -> String {
        let row = |rule: &&Rule| {
            format!(
                "| [`{0}`](#{0}) | {1} | {2} |\n",
                rule.name,
                rule.level.into_str(),
                rule.summary.replace('|', "\\|")
            )
        };
        let section = |rule: &&Rule| {
            format!(
                "\n### {}\n\n{}\n\n**Example.** {}\n\n**Fix.** {}\n",
                rule.name, rule.meaning, rule.example, rule.fix
            )
        };
        let group = |group: &Group| {
            let (rows, sections): (String, String) =
                group.rules.iter().map(|rule| (row(rule), section(rule))).collect();
            format!(
                "
## {}

| Rule | Level | Fires when |
|---|---|---|
{rows}{sections}",
                group.question
            )
        };
        GROUPS.iter().map(group).collect()
    }

    #[test]
    fn the_rules_page_is_up_to_date() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules.md");
        let page = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
        let wanted = format!("{}{MARK}{}", page.split_once(MARK).unwrap().0, generated());
        if std::env::var_os("UPDATE_DOCS").is_some() {
            return std::fs::write(path, wanted).unwrap();
        }
        assert!(page == wanted, "docs/rules.md is stale: run UPDATE_DOCS=1 cargo test rules_page");
    }

    #[test]
    fn every_rule_is_well_named_and_explained() {
        for (index, rule) in RULES.iter().enumerate() {
            assert!(rule.name.chars().all(|c| c.is_ascii_lowercase() || c == '-') && !RULES[..index].contains(rule));
            assert!(
                [rule.summary, rule.meaning, rule.example, rule.fix].iter().all(|text| text.len() > 20),
                "{rule:?}"
            );
        }
    }
}
