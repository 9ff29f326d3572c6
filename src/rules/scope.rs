//! All that a rule can read.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use crate::analysis::claims::Review;
use crate::analysis::expectations::Tracker;
use crate::analysis::{Analysis, Failure};
use crate::session::{Gate, ItemId, Part, Session};

pub struct Scope<'a> {
    pub session: &'a Session,
    pub analysis: &'a Analysis,
    pub expected: &'a Tracker,
    /// The last one, since three rules ask for it in a row.
    review: RefCell<Option<(ItemId, Rc<Review<'a>>)>>,
    /// The text of the last reply, which four rules ask for.
    reply: RefCell<Option<(ItemId, Rc<String>)>>,
    approved: OnceCell<Option<ItemId>>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(session: &'a Session, analysis: &'a Analysis, expected: &'a Tracker) -> Self {
        let (review, reply, approved) = Default::default();
        Self { session, analysis, expected, review, reply, approved }
    }

    /// The failure that an item shows.
    pub fn failure(&self, id: ItemId) -> Option<&'a Failure> {
        self.analysis.failure(self.session, id)
    }

    /// The first call that needed the user's approval.
    pub fn approved_call(&self) -> Option<ItemId> {
        *self.approved.get_or_init(|| self.session.ids().find(|&id| self.session[id].gate() == Gate::Approved))
    }

    pub fn review(&self, reply: ItemId) -> Rc<Review<'a>> {
        let mut last = self.review.borrow_mut();
        last.take_if(|(id, _)| *id != reply);
        let review = || self.analysis.review_text(self.session, reply, || self.reply(reply));
        last.get_or_insert_with(|| (reply, Rc::new(review()))).1.clone()
    }

    /// The text of a reply.
    pub fn reply(&self, reply: ItemId) -> Rc<String> {
        let mut last = self.reply.borrow_mut();
        last.take_if(|(id, _)| *id != reply);
        last.get_or_insert_with(|| (reply, Rc::new(self.session.read(reply, Part::Content)))).1.clone()
    }
}
