//! Picks one session without asking.

use rayon::prelude::*;

use super::{Candidate, Found, Search};

/// The sessions whose id is or opens with this text. An exact match stands alone.
pub fn by_id(search: &Search, prefix: &str) -> Vec<Found> {
    let matching = |candidates: Vec<Candidate>| -> Vec<Found> {
        let sessions = candidates.into_par_iter().filter_map(|file| search.identify(file));
        sessions.filter(|session| session.about.id.as_deref().is_some_and(|id| id.starts_with(prefix))).collect()
    };
    // Nearly every harness puts the id, or its first eight characters, into the path, which spares reading the rest.
    let start = &prefix[..prefix.floor_char_boundary(8)];
    let is_likely =
        |candidate: &Candidate| candidate.listed.is_some() || candidate.target.path.to_string_lossy().contains(start);
    let (likely, others) = search.candidates().into_iter().partition(is_likely);
    let mut found = matching(likely);
    if found.is_empty() {
        found = matching(others);
    }
    search.arrange(&mut found);
    match found.iter().position(|session| session.about.id.as_deref() == Some(prefix)) {
        Some(exact) => vec![found.swap_remove(exact)],
        None => found,
    }
}

/// The newest session of the project in this folder.
pub fn latest(search: &Search) -> Option<Found> {
    search.candidates().into_iter().filter_map(|file| search.identify(file)).find(|session| session.is_in(&search.here))
}
