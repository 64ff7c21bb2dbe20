//! The messages of the one process, and the cursor that a `receive` moves along them.

use erlcast_term::Term;

use crate::evaluate::{Evaluated, Fault};

#[derive(Default)]
pub(super) struct Mailbox {
    messages: Vec<Term>,
    cursor: usize,
}

impl Mailbox {
    pub(super) fn deliver(&mut self, message: Term) {
        self.messages.push(message);
    }

    pub(super) fn peek(&self) -> Evaluated {
        self.messages.get(self.cursor).cloned().ok_or(Fault::Quiet)
    }

    pub(super) fn pass_over(&mut self) -> Evaluated {
        self.peek().or(Err(Fault::Undefined))?;
        self.cursor += 1;
        Ok(Term::Nil)
    }

    pub(super) fn take(&mut self) -> Evaluated {
        self.peek().or(Err(Fault::Undefined))?;
        self.messages.remove(self.cursor);
        self.cursor = 0;
        Ok(Term::Nil)
    }

    /// Nobody else sends, so any timeout passes, and a wait without one has no end to interpret.
    pub(super) fn wait(&mut self, timeout: &Term) -> Evaluated {
        if timeout.is_atom("infinity") {
            return Err(Fault::Unknown);
        }
        self.cursor = 0;
        match timeout.as_int().map(u32::try_from) {
            Some(Ok(_)) => Ok(Term::boolean(true)),
            _ => Err(Fault::Error(Term::atom("timeout_value"))),
        }
    }
}
