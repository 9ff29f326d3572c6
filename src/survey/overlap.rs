//! What several logs have in common, so that it counts once: a fork and its parent, copies of one session, and a
//! capture beside its log.

use foldhash::{HashMap, HashSet};

use super::digest::{Digest, RequestKeys, Shared};

fn keys(log: &Digest) -> impl Iterator<Item = &RequestKeys> {
    log.request_keys.iter().flatten()
}

/// Takes out each file of requests that answers with the very responses of a harness's log.
pub fn drop_captures(logs: &mut Vec<(usize, Digest)>) {
    if !logs.iter().any(|(_, log)| log.is_capture) {
        return;
    }
    let others = logs.iter().filter(|(_, log)| !log.is_capture);
    let logged: HashMap<u64, &str> =
        others.flat_map(|(_, log)| keys(log).map(|it| (it.response, log.harness))).collect();
    let is_logged = |log: &Digest, it: &RequestKeys| {
        it.response != 0 && logged.get(&it.response).is_some_and(|&by| by != log.harness)
    };
    logs.retain(|(_, log)| !(log.is_capture && keys(log).any(|it| is_logged(log, it))));
}

/// The logs that must be read again, each with what others count of it. `firsts` gives the first log of each one's session.
pub fn shared(logs: &[(usize, Digest)], firsts: &[usize]) -> Vec<(usize, Shared)> {
    let digests = || logs.iter().map(|(_, log)| log);
    let mut counted: HashSet<u64> = HashSet::default();
    if digests().any(|log| log.inherited > 0) {
        counted.extend(digests().flat_map(|log| keys(log).skip(log.inherited)).map(|it| it.in_fork));
    }
    let repeated: HashSet<usize> =
        firsts.iter().enumerate().filter(|(at, first)| at != *first).map(|it| *it.1).collect();
    let mut seen: HashSet<(usize, u64)> = HashSet::default();
    let mut overlaps = Vec::new();
    for ((at, log), &first) in digests().enumerate().zip(firsts) {
        let copied = |thread: &Vec<RequestKeys>| {
            thread.iter().rposition(|it| seen.contains(&(first, it.in_session))).map_or(0, |last| last as u32 + 1)
        };
        let mut requests: Vec<u32> = log.request_keys.iter().map(copied).collect();
        if repeated.contains(&first) {
            seen.extend(keys(log).filter(|it| it.in_session != 0).map(|it| (first, it.in_session)));
        }
        let inherited = || keys(log).take(log.inherited).map(|it| it.in_fork);
        let in_parent = inherited().take_while(|key| *key == 0 || counted.contains(key)).count();
        let is_heir = in_parent < log.inherited;
        if is_heir {
            counted.extend(inherited());
            requests[0] = requests[0].max(in_parent as u32);
        }
        if is_heir || requests.iter().any(|&count| count > 0) {
            overlaps.push((at, Shared { requests, is_heir }));
        }
    }
    overlaps
}
