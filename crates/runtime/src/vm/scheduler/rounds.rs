//! Coming to every process in turn, from a thread that may block.

use std::sync::mpsc;

use super::table;
use crate::heap::term::Term;
use crate::vm::process::{Process, Signal};

/// Holds up a round until it is used or dropped, as it is when its process exits.
pub(crate) struct Ticket(mpsc::Sender<usize>);

impl Ticket {
    /// Adds to the round's sum.
    pub(crate) fn answer(self, amount: usize) {
        self.0.send(amount).expect("a round waits for all its tickets");
    }
}

/// Comes to every process, after all the signals that it has been sent: with `at_rest` if it can be
/// held at once, and otherwise with `busy`, on whichever thread holds it. Gives the sum of their
/// answers.
pub(crate) fn round(at_rest: fn(&mut Process) -> usize, busy: fn(&Process, Ticket)) -> usize {
    let (sender, answers) = mpsc::channel();
    let mut sum = 0;
    for number in table::numbers() {
        if let Some(mut held) = table::try_hold(number)
            && !held.process().life.is_exiting()
        {
            sum += at_rest(held.process());
            continue;
        }
        let ticket = Ticket(sender.clone());
        let visit = move |process: Option<&Process>| {
            if let Some(process) = process {
                busy(process, ticket);
            }
        };
        Signal::Visit(Box::new(visit)).send(Term::pid(number));
    }
    drop(sender);
    sum + answers.iter().sum::<usize>()
}
