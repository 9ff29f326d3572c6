//! `sightline tour`: the lessons in the inspector, or as text if there is no terminal.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::output::{BOLD, DIM, Output, PLAIN};
use super::preferences::{self, Appearance};
use crate::discovery::samples;
use crate::tui::app::App;
use crate::tui::tour::{self, Language, Lesson};

const EXAMPLES: &str = "\
Examples:
  sightline tour                       twelve lessons, in about fifteen minutes
  sightline tour 4 --lang ko           from the fourth, in Korean
  sightline tour 11                    the overview and diff, then Claude Code
  sightline tour --lessons onboarding  your team's lessons, on its own logs
  sightline tour > handout.txt         the questions and answers as text";

/// Learn what reaches the model, in guided lessons on built-in samples
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Tour {
    /// Start at the lesson with this number
    #[arg(value_name = "LESSON")]
    start: Option<usize>,
    /// The language of the lessons [default: the locale's]
    #[arg(long, value_name = "LANG")]
    lang: Option<Language>,
    /// Run your own lessons: a TOML file, or a folder of them
    #[arg(long, value_name = "FILE|FOLDER")]
    lessons: Option<PathBuf>,
}

impl Tour {
    pub fn run(self, appearance: &Appearance) -> Result<ExitCode> {
        let language = self.lang.unwrap_or_else(|| Language::of_locale(|name| std::env::var(name).ok()));
        let unpacked;
        let lessons = tour::load(&match self.lessons {
            Some(path) => path,
            None => {
                unpacked = samples::unpack().context("cannot write the samples to a temporary folder")?;
                unpacked.path().join("tour")
            }
        })?;
        let first = self.start.unwrap_or(1);
        let last = lessons.len();
        ensure!((1..=last).contains(&first), "there is no lesson {first}; they run from 1 to {last}");
        if !preferences::has_terminal() {
            let mut out = Output::new();
            (1..)
                .zip(&lessons)
                .skip(first - 1)
                .try_for_each(|(number, lesson)| print(number, lesson, language, &mut out))?;
            out.flush()?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut app = App::new(appearance.settings()?);
        let mut tour = tour::Tour::new(lessons, language, &app.waker())?;
        self.start.into_iter().for_each(|number| tour.start_at(number - 1));
        app.run(&mut tour)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn print(number: usize, lesson: &Lesson, language: Language, out: &mut Output) -> io::Result<()> {
    const INDENT: usize = 3;
    let words = language.words();
    out.line(BOLD, format_args!("{number}. {}", lesson.title.get(language)))?;
    for question in &lesson.questions {
        out.line(PLAIN, "")?;
        out.paragraph(PLAIN, INDENT, &format!("{} {}", question.story.get(language), question.ask.get(language)))?;
        let answer = format!("{}. {}", words.answer(question.truth.answer), question.explain.get(language));
        out.paragraph(PLAIN, 2 * INDENT, &answer)?;
        let log = question.inputs.log.path.file_name().unwrap_or_default().display();
        out.paragraph(DIM, 2 * INDENT, format!("{log}: {}", question.truth.proof(words)).trim_end_matches([':', ' ']))?;
    }
    if !lesson.takeaway.is_empty() {
        out.line(PLAIN, "")?;
        out.paragraph(BOLD, INDENT, lesson.takeaway.get(language))?;
    }
    out.line(PLAIN, "")
}
