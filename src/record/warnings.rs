//! What goes wrong while a recording goes on.

use std::sync::Arc;

use parking_lot::Mutex;

/// Says each distinct message once, at once, from any thread.
#[derive(Clone)]
pub struct Warnings {
    print: fn(&str),
    said: Arc<Mutex<Vec<String>>>,
}

impl Warnings {
    pub fn new(print: fn(&str)) -> Self {
        Self { print, said: Arc::default() }
    }

    pub fn say(&self, message: impl Into<String>) {
        let message = message.into();
        let mut said = self.said.lock();
        if !said.contains(&message) {
            (self.print)(&message);
            said.push(message);
        }
    }

    /// Says everything again, for a terminal that a program has drawn over.
    pub fn repeat(&self) {
        self.said.lock().iter().for_each(|message| (self.print)(message));
    }

    #[cfg(test)]
    pub fn said(&self) -> Vec<String> {
        self.said.lock().clone()
    }
}
