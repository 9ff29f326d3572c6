//! How the set-ups of two sessions differ: system prompt, context files, tools, servers, skills, hooks and injections.
//!
//! Each session becomes a [`Profile`] of components. Those pair by what they are, and are compared line by line.

mod component;
mod coverage;
pub mod mentions;
mod profile;
mod sections;
#[cfg(test)]
mod tests;
pub mod tool;
mod volatile;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

pub use component::{Category, Component, State};
pub use coverage::Side;
pub use profile::Profile;

use crate::analysis::outcome::file_name;
use crate::session::{Session, ThreadId};
use component::canonical;
use coverage::{Coverage, is_observed};
use volatile::{Author, Line, Mask};

/// After this long, what is left of one text is compared more coarsely.
const TIMEOUT: Duration = Duration::from_secs(1);

/// Lines of A, and the lines of B that stand in their place.
pub type Hunk = [Vec<String>; 2];

#[derive(Debug)]
pub struct Difference {
    /// In A and in B. At least one has it.
    pub sides: [Option<Component>; 2],
    pub hunks: Vec<Hunk>,
    /// How many lines both have.
    pub same_lines: usize,
}

impl Difference {
    /// Whether only one of the two has it.
    pub fn is_lone(&self) -> bool {
        self.sides.iter().any(Option::is_none)
    }
}

/// The result for one category.
#[derive(Debug)]
pub struct Group {
    pub category: Category,
    pub differences: Vec<Difference>,
    pub same: usize,
    /// For each side, its components of which the other log cannot tell.
    pub unverified: [Vec<Component>; 2],
    /// For each side, whether its log may lack some of this category.
    pub is_unknown: [bool; 2],
}

pub struct Comparison<'s> {
    pub sides: [Side<'s>; 2],
    mask: Mask,
}

impl<'s> Comparison<'s> {
    pub fn new(threads: [(&'s Session, ThreadId); 2]) -> Self {
        let is_same_harness = threads[0].0.about.harness == threads[1].0.about.harness;
        let prefers_log = is_same_harness && !threads.iter().all(|&(session, thread)| is_observed(&session[thread]));
        let mut profiles = threads.map(|(session, thread)| Profile::of(session, thread, prefers_log));
        for side in 0..2 {
            let servers: Vec<Component> = profiles[1 - side].all(Category::Server).cloned().collect();
            profiles[side].recognise_servers(&servers);
        }
        let sides = profiles.map(|profile| Side { coverage: Coverage::of(&profile), profile });
        Self { sides, mask: Mask::of(threads.map(|(session, _)| session)) }
    }

    /// In the order of [`Category::ALL`].
    pub fn groups(&self) -> [Group; 7] {
        Category::ALL.map(|category| self.group(category))
    }

    fn group(&self, category: Category) -> Group {
        let mut group = Group {
            category,
            differences: Vec::new(),
            same: 0,
            unverified: Default::default(),
            is_unknown: [false; 2],
        };
        let pairs = match category {
            Category::SystemPrompt => self.pair_prompts(),
            _ => self.pair(category),
        };
        for pair in pairs {
            let lone = (0..2).find(|&side| pair[1 - side].is_none());
            if let Some(side) = lone
                && let Some(component) = &pair[side]
                && !self.sides[1 - side].would_record(&self.sides[side], category, component.item)
            {
                group.unverified[side].push(component.clone());
                continue;
            }
            match self.difference(pair) {
                Some(difference) => group.differences.push(difference),
                None => group.same += 1,
            }
        }
        let is_silent = group.differences.is_empty() || category == Category::Tool;
        group.is_unknown = [0, 1].map(|side| {
            !group.unverified[1 - side].is_empty() || (is_silent && !self.sides[side].coverage.covers(category))
        });
        group
    }

    fn lines<'a>(&self, component: &'a Component) -> Vec<Line<'a>> {
        self.mask.lines(component.body.as_deref().unwrap_or_default(), component.category.author())
    }

    /// Equal for components that say the same; `None` for one that says nothing.
    fn content(&self, component: &Component) -> Option<String> {
        let keys: Vec<String> = self.lines(component).into_iter().map(|line| line.key).collect();
        (!keys.is_empty()).then(|| keys.join("\n"))
    }

    /// Each pass pairs what the stricter ones before it have left.
    fn pair(&self, category: Category) -> Vec<[Option<Component>; 2]> {
        let is_volatile =
            |it: &Component| category == Category::Injection && it.body.is_some() && self.content(it).is_none();
        let all = self.sides.each_ref().map(|side| side.profile.all(category).filter(|it| !is_volatile(it)).collect());
        let mut pairing = Pairing { rest: all, pairs: Vec::new() };
        let name = |it: &Component| Some(self.mask.key(&it.name, Author::Program));
        match category {
            Category::ContextFile => {
                pairing.pass(|it| Some((it.name.clone(), self.content(it)?)));
                pairing.pass(|it| is_path(&it.name).then(|| it.name.clone()));
                pairing.pass(|it| self.content(it));
                pairing.pass(|it| Some(it.name.clone()));
                pairing.pass(standing);
            }
            Category::Hook | Category::Injection => {
                pairing.pass(name);
                pairing.pass(|it| self.content(it));
                pairing.pass(|it| Some(it.name.split_whitespace().map(file_name).map(canonical).collect::<Vec<_>>()));
            }
            _ => {
                pairing.pass(|it| Some(it.name.clone()));
                pairing.pass(|it| Some(canonical(&it.name)));
            }
        }
        pairing.finish()
    }

    /// Harnesses and captures cut a prompt at different places, so the sections with no twin are compared as one text.
    fn pair_prompts(&self) -> Vec<[Option<Component>; 2]> {
        let sections = |side: usize| self.sides[side].profile.all(Category::SystemPrompt);
        let rest = [0, 1].map(|side| sections(side).filter(|it| self.content(it).is_some()).collect());
        let mut pairing = Pairing { rest, pairs: Vec::new() };
        pairing.pass(|it| self.content(it));
        let joined = pairing.rest.each_ref().map(|sections| {
            let first = *sections.first()?;
            let text = sections.iter().map(|section| section.text.as_str()).collect::<Vec<_>>().join("\n");
            let name = if sections.len() == 1 { first.name.clone() } else { "system prompt".to_owned() };
            Some(Component { source: name.clone(), name, body: Some(text.clone()), text, ..first.clone() })
        });
        match joined {
            [None, None] => pairing.finish().into_iter().take(1).collect(),
            joined => vec![joined],
        }
    }

    fn difference(&self, sides: [Option<Component>; 2]) -> Option<Difference> {
        let lines = sides.each_ref().map(|side| side.as_ref().map(|it| self.lines(it)).unwrap_or_default());
        let [Some(a), Some(b)] = &sides else {
            let hunks = vec![lines.map(|lines| distinct(&lines, &HashSet::default()))];
            return Some(Difference { sides, hunks, same_lines: 0 });
        };
        let is_unrecorded = |side: usize, own: &Component, other: &Component| {
            let may_hide = own.category == Category::Server && lines[side].is_empty() && !lines[1 - side].is_empty();
            own.body.is_none()
                || (may_hide && !self.sides[side].would_record(&self.sides[1 - side], own.category, other.item))
        };
        let is_comparable = !is_unrecorded(0, a, b) && !is_unrecorded(1, b, a);
        let (hunks, same_lines) = if is_comparable { hunks(&lines, a.category) } else { (Vec::new(), 0) };
        let has_other_state = a.state.is_some() && b.state.is_some() && a.state != b.state;
        (has_other_state || !hunks.is_empty()).then_some(Difference { sides, hunks, same_lines })
    }
}

struct Pairing<'a> {
    rest: [Vec<&'a Component>; 2],
    pairs: Vec<[&'a Component; 2]>,
}

impl Pairing<'_> {
    /// Pairs those with the same key, in order.
    fn pass<K: Eq + std::hash::Hash>(&mut self, key: impl Fn(&Component) -> Option<K>) {
        let [first, second] = &mut self.rest;
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::default();
        for (at, key) in second.iter().enumerate().filter_map(|(at, it)| Some((at, key(it)?))) {
            waiting.entry(key).or_default().push_back(at);
        }
        let mut free: Vec<_> = second.drain(..).map(Some).collect();
        first.retain(|&one| {
            let other = key(one).and_then(|key| free[waiting.get_mut(&key)?.pop_front()?].take());
            self.pairs.extend(other.map(|other| [one, other]));
            other.is_none()
        });
        second.extend(free.into_iter().flatten());
    }

    fn finish(self) -> Vec<[Option<Component>; 2]> {
        let [first, second] = self.rest;
        let paired = self.pairs.into_iter().map(|pair| pair.map(Some));
        let lone = first.into_iter().map(|it| [Some(it), None]).chain(second.into_iter().map(|it| [None, Some(it)]));
        paired.chain(lone).map(|pair| pair.map(Option::<&Component>::cloned)).collect()
    }
}

fn is_path(name: &str) -> bool {
    name.contains('.')
}

/// What a context file is, whatever its harness calls it: the main instructions of a folder, or of the user.
fn standing(file: &Component) -> Option<String> {
    const MAIN_FILES: [&str; 4] = ["CLAUDE.md", "AGENTS.md", "GEMINI.md", "copilot-instructions.md"];
    const UNNAMED: [&str; 3] = ["project_context", "instructions", "instruction file"];
    let name = file_name(&file.name);
    let kind = if MAIN_FILES.contains(&name) || UNNAMED.contains(&name) { "" } else { name };
    let folder = file.name.strip_suffix(name)?;
    let scope = match folder {
        _ if folder.starts_with("~/.") => "the user's",
        // One above the working folder is the project's too.
        _ if folder.starts_with(['.', '~', '/']) || folder.contains(':') => "",
        nested => nested,
    };
    Some(format!("{scope}/{kind}"))
}

/// The lines that differ, and how many do not. Only in a person's text does a line's place or repetition count.
fn hunks(lines: &[Vec<Line>; 2], category: Category) -> (Vec<Hunk>, usize) {
    let keys = lines.each_ref().map(|lines| lines.iter().map(|line| line.key.as_str()).collect::<Vec<_>>());
    let anywhere: [HashSet<&str>; 2] = keys.each_ref().map(|keys| match category.author() {
        Author::Person => HashSet::default(),
        Author::Program => keys.iter().copied().collect(),
    });
    let mut hunks = Vec::new();
    let mut same = 0;
    for op in capture_diff_slices_deadline(Algorithm::Patience, &keys[0], &keys[1], Some(Instant::now() + TIMEOUT)) {
        if op.tag() == DiffTag::Equal {
            same += op.old_range().len();
            continue;
        }
        let hunk =
            [distinct(&lines[0][op.old_range()], &anywhere[1]), distinct(&lines[1][op.new_range()], &anywhere[0])];
        if hunk.iter().any(|lines| !lines.is_empty()) {
            hunks.push(hunk);
        }
    }
    (hunks, same)
}

/// Each line once, apart from those in `except`.
fn distinct(lines: &[Line], except: &HashSet<&str>) -> Vec<String> {
    let mut seen = HashSet::default();
    let kept = lines.iter().filter(|line| !except.contains(line.key.as_str()) && seen.insert(&line.key));
    kept.map(|line| line.text.to_owned()).collect()
}
