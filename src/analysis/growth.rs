//! How a thread's context grew from request to request.

use crate::session::{Request, Session, Share, ThreadId};

pub const SHARES: [Share; 5] = [Share::System, Share::Tools, Share::Messages, Share::Results, Share::Hidden];
/// A rule of thumb for English and code.
const BYTES_PER_TOKEN: u64 = 4;

pub fn estimate_tokens(bytes: u64) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub request: u32,
    /// Tokens by share, estimated from the text that the inputs hold.
    pub estimated: [u32; SHARES.len()],
    /// The provider's count, or 0.
    pub reported: u32,
}

impl Size {
    pub fn total(&self) -> u32 {
        self.estimated.iter().fold(0, |sum, &tokens| sum.saturating_add(tokens))
    }

    pub fn height(&self) -> u32 {
        self.total().max(self.reported)
    }
}

/// Adds up what enters and leaves, since listing each request's context would take quadratic time.
pub fn growth(session: &Session, id: ThreadId) -> Vec<Size> {
    let thread = &session[id];
    let mut changes = vec![[0_i64; SHARES.len()]; thread.requests().len() + 2];
    for &item in thread.items() {
        let share = session[item].share() as usize;
        let size = i64::from(session[item].size);
        for stay in session.timeline().requests(id, item) {
            for (request, change) in [(stay.start, size), (stay.end, -size)] {
                changes.get_mut(request as usize).into_iter().for_each(|changes| changes[share] += change);
            }
        }
    }
    let mut bytes = [0_i64; SHARES.len()];
    let size = |(number, request): (u32, &Request)| {
        bytes.iter_mut().zip(changes[number as usize]).for_each(|(sum, change)| *sum += change);
        let estimated = bytes.map(|bytes| u32::try_from(estimate_tokens(bytes as u64)).unwrap_or(u32::MAX));
        Size { request: number, estimated, reported: request.usage.input }
    };
    (1..).zip(thread.requests()).map(size).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::{Builder, Draft, Kind, Usage, Why};

    #[test]
    fn a_context_grows_by_what_enters_and_shrinks_by_what_leaves() {
        let mut session = Session::default();
        let mut out = Builder::new(&mut session, ThreadId::MAIN);
        out.push(Draft::new(Kind::Prompt, "12345678"));
        out.request(Request { usage: Usage { input: 9, ..Default::default() }, ..Request::default() });
        let hidden = out.push(Draft::new(Kind::Injection, "1234"));
        out.request(Request::default());
        out.exclude(hidden, Why::Removed, None);
        out.request(Request::default());
        drop(out);
        let sizes: Vec<_> =
            growth(&session, ThreadId::MAIN).iter().map(|size| (size.estimated, size.reported)).collect();
        assert_eq!(sizes, [([0, 0, 2, 0, 0], 9), ([0, 0, 2, 0, 1], 0), ([0, 0, 2, 0, 0], 0)]);
    }
}
