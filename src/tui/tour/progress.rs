//! Where the viewer is in the lessons, and what they have guessed.

use std::collections::HashMap;

use super::lesson::{Lesson, Question};

/// A lesson's index, and a question's in it.
pub type Spot = (usize, usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slide {
    Contents,
    Question(Spot),
    Answer(Spot),
    Recap,
}

impl Slide {
    pub fn spot(self) -> Option<Spot> {
        match self {
            Self::Question(spot) | Self::Answer(spot) => Some(spot),
            Self::Contents | Self::Recap => None,
        }
    }
}

pub struct Progress {
    pub lessons: Vec<Lesson>,
    pub slide: Slide,
    /// The lesson that is open, or that the contents point at.
    pub lesson: usize,
    /// For each question whose answer was seen, the guess if there was one.
    guesses: HashMap<Spot, Option<bool>>,
}

/// How a question has gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Unseen,
    /// Revealed without a guess, or without an answer to hold it against.
    Seen,
    Right,
    Wrong,
}

impl Progress {
    pub fn new(lessons: Vec<Lesson>) -> Self {
        Self { lessons, slide: Slide::Contents, lesson: 0, guesses: HashMap::new() }
    }

    pub fn question(&self, (lesson, index): Spot) -> &Question {
        &self.lessons[lesson].questions[index]
    }

    pub fn spots_in(&self, lesson: usize) -> impl Iterator<Item = Spot> {
        (0..self.lessons[lesson].questions.len()).map(move |index| (lesson, index))
    }

    pub fn spots(&self) -> impl Iterator<Item = Spot> {
        (0..self.lessons.len()).flat_map(|lesson| self.spots_in(lesson))
    }

    fn go(&mut self, slide: Slide) {
        self.slide = slide;
        self.lesson = slide.spot().map_or(self.lesson, |(lesson, _)| lesson);
        if let Slide::Answer(spot) = slide {
            self.guesses.entry(spot).or_default();
        }
    }

    /// Opens a lesson, if there is one with this index.
    pub fn open(&mut self, lesson: usize) {
        if lesson < self.lessons.len() {
            self.go(Slide::Question((lesson, 0)));
        }
    }

    pub fn forward(&mut self) {
        self.go(match self.slide {
            Slide::Contents => Slide::Question((self.lesson, 0)),
            Slide::Question(spot) => Slide::Answer(spot),
            Slide::Answer(spot) => self.spots().find(|&later| later > spot).map_or(Slide::Recap, Slide::Question),
            Slide::Recap => Slide::Recap,
        });
    }

    /// A question that was jumped over is come back to with its answer still covered.
    pub fn back(&mut self) {
        let resume = |spot| if self.guesses.contains_key(&spot) { Slide::Answer(spot) } else { Slide::Question(spot) };
        self.go(match self.slide {
            Slide::Contents => Slide::Contents,
            Slide::Question(spot) => self.spots().filter(|&other| other < spot).last().map_or(Slide::Contents, resume),
            Slide::Answer(spot) => Slide::Question(spot),
            Slide::Recap => self.spots().last().map_or(Slide::Contents, resume),
        });
    }

    pub fn guess(&mut self, guess: bool) {
        if let Slide::Question(spot) = self.slide {
            self.guesses.insert(spot, Some(guess));
            self.forward();
        }
    }

    pub fn outcome(&self, spot: Spot) -> Outcome {
        match (self.guesses.get(&spot), self.question(spot).truth.answer) {
            (None, _) => Outcome::Unseen,
            (Some(&Some(guess)), Some(answer)) if guess == answer => Outcome::Right,
            (Some(Some(_)), Some(_)) => Outcome::Wrong,
            _ => Outcome::Seen,
        }
    }

    /// How many guesses were right, and how many were made.
    pub fn score(&self) -> (usize, usize) {
        let count = |outcome| self.spots().filter(|&spot| self.outcome(spot) == outcome).count();
        (count(Outcome::Right), count(Outcome::Right) + count(Outcome::Wrong))
    }
}
