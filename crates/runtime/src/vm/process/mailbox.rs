//! The messages that a process has not received yet, and the state of its `receive`.
//!
//! ```text
//! | priority messages | ordinary messages, oldest first |
//!                       ^ cursor               ^ end, once the timeout has passed
//! ```
//!
//! The first few messages lie in the process's own heap, and so do all that it sends itself. Any
//! other backlog stays in fragments, where it costs the collector nothing.

use std::collections::VecDeque;

use crate::heap::term::Term;
use crate::heap::{Fragment, Heap, Root, Tracer};

/// The most messages before one that is put in the heap.
const HEAP_MESSAGES: usize = 16;
/// An empty mailbox keeps room for this many.
const KEPT_ROOM: usize = 256;

pub(crate) enum Message {
    InHeap(Root),
    Apart(Fragment),
}

impl Message {
    #[inline]
    pub(super) fn term<'a>(&'a self, heap: &'a Heap) -> Term<'a> {
        match self {
            Message::InHeap(root) => root.get(heap),
            Message::Apart(fragment) => fragment.term(),
        }
    }
}

struct Entry {
    message: Message,
    /// The newest reference that the process had made when the message came. The message cannot
    /// hold a later one.
    newest: u64,
}

#[derive(Default)]
pub(crate) struct Mailbox {
    entries: VecDeque<Entry>,
    cursor: usize,
    /// Where the messages start that came too late for this `receive`, once it has expired.
    end: usize,
    has_expired: bool,
    /// The number of priority messages.
    urgent: u32,
    /// No message from here on is in the heap.
    heap_end: usize,
    /// No message before this one has come since the last collection.
    young_start: usize,
    /// The size of the messages in fragments.
    apart_words: usize,
    /// Whether a message has come since the `receive` last found none.
    has_news: bool,
}

impl Mailbox {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    /// The position of the message that a `receive` is looking at.
    pub(crate) fn cursor(&self) -> usize {
        self.cursor
    }

    /// The position that the next priority message gets.
    pub(super) fn urgent_len(&self) -> usize {
        self.urgent as usize
    }

    /// Whether the next message should be put in the heap.
    #[inline]
    pub(super) fn is_short(&self) -> bool {
        self.len() < HEAP_MESSAGES
    }

    #[inline]
    pub(super) fn push(&mut self, message: Message, newest: u64) {
        if self.entries.capacity() == 0 {
            // Most of a million processes never have two messages at once.
            self.entries.reserve_exact(1);
        }
        match &message {
            Message::InHeap(_) => self.heap_end = self.len() + 1,
            Message::Apart(fragment) => self.apart_words += fragment.words(),
        }
        self.entries.push_back(Entry { message, newest });
        self.has_news = true;
    }

    /// Puts a message before all the ordinary ones.
    pub(super) fn push_urgent(&mut self, message: Fragment) {
        let at = self.urgent_len();
        self.apart_words += message.words();
        self.entries.insert(at, Entry { message: Message::Apart(message), newest: 0 });
        self.urgent += 1;
        self.heap_end += usize::from(at < self.heap_end);
        self.young_start += usize::from(at < self.young_start);
        self.end += usize::from(at < self.end);
        self.cursor = self.cursor.min(at);
        self.has_news = true;
    }

    /// Passes over the messages that are older than the reference `id`, which this process made.
    #[inline]
    pub(crate) fn skip_older(&mut self, id: u64) {
        if self.urgent == 0 && !self.entries.is_empty() {
            self.cursor = self.entries.partition_point(|entry| entry.newest < id);
        }
    }

    /// The message at the cursor.
    #[inline]
    pub(crate) fn peek<'a>(&'a mut self, heap: &'a Heap) -> Option<Term<'a>> {
        let is_in_time = !self.has_expired || self.cursor < self.end;
        let entry = self.entries.get(self.cursor).filter(|_| is_in_time);
        self.has_news &= entry.is_some();
        entry.map(|entry| entry.message.term(heap))
    }

    #[inline]
    pub(crate) fn advance(&mut self) {
        self.cursor += 1;
    }

    /// Removes the message at the cursor, and ends the `receive`. What [`Mailbox::peek`] gave is
    /// then part of `heap`.
    #[inline]
    pub(crate) fn take(&mut self, heap: &Heap) {
        let at = self.cursor;
        let entry = if at == 0 { self.entries.pop_front() } else { self.entries.remove(at) };
        if let Some(Entry { message: Message::Apart(fragment), .. }) = entry {
            self.apart_words -= fragment.words();
            heap.adopt(fragment);
        }
        self.urgent -= u32::from(at < self.urgent_len());
        self.heap_end -= usize::from(at < self.heap_end);
        self.young_start -= usize::from(at < self.young_start);
        self.rewind();
    }

    /// Ends the `receive`.
    #[inline]
    pub(crate) fn rewind(&mut self) {
        (self.cursor, self.has_expired) = (0, false);
    }

    /// Keeps later messages from this `receive`, whose timeout has passed.
    #[inline]
    pub(crate) fn expire(&mut self) {
        if !self.has_expired {
            (self.end, self.has_expired) = (self.len(), true);
        }
    }

    #[inline]
    pub(crate) fn has_expired(&self) -> bool {
        self.has_expired
    }

    /// Whether the `receive` should look again. If so, it is taken to do that.
    #[inline]
    pub(crate) fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.has_news)
    }

    /// Gives back the room of a backlog that is gone, or with `tightly` all spare room.
    #[inline]
    pub(crate) fn shrink(&mut self, tightly: bool) {
        if tightly || (self.entries.capacity() > KEPT_ROOM && self.entries.is_empty()) {
            self.entries.shrink_to_fit();
        }
    }

    pub(crate) fn messages<'a>(&'a self, heap: &'a Heap) -> impl Iterator<Item = Term<'a>> {
        self.entries.iter().map(|entry| entry.message.term(heap))
    }

    /// The memory that it takes outside the heap.
    pub(crate) fn bytes(&self) -> usize {
        self.entries.capacity() * size_of::<Entry>() + self.apart_words * size_of::<usize>()
    }

    /// The size of the messages that lie outside the heap.
    pub(super) fn apart_words(&self) -> usize {
        self.apart_words
    }

    /// The number of messages that a major collection visits.
    pub(super) fn roots(&self) -> usize {
        self.heap_end
    }

    /// Moves the messages that point into condemned pools to `heap`, and tells how many words it
    /// had to read.
    pub(super) fn adopt_condemned(&mut self, heap: &Heap) -> usize {
        let mut words = 0;
        for (at, entry) in self.entries.iter_mut().enumerate() {
            let Message::Apart(fragment) = &mut entry.message else { continue };
            words += size_of::<Entry>() / size_of::<usize>() + fragment.words();
            if fragment.points_to_condemned() {
                let fragment = std::mem::replace(fragment, Fragment::new(Term::NIL));
                self.apart_words -= fragment.words();
                // SAFETY: the heap has just taken it, and `trace` will show it.
                entry.message = Message::InHeap(unsafe { Root::new(heap, heap.adopt(fragment)) });
                self.young_start = self.young_start.min(at);
                self.heap_end = self.heap_end.max(at + 1);
            }
        }
        words
    }

    pub(super) fn trace<T: Tracer>(&mut self, tracer: &mut T) {
        let start = if tracer.is_minor() { self.young_start.min(self.heap_end) } else { 0 };
        for entry in self.entries.range(start..self.heap_end) {
            if let Message::InHeap(root) = &entry.message {
                tracer.root(root);
            }
        }
        if T::IS_COLLECTOR {
            self.young_start = self.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use crate::heap::term::Term;
    use crate::heap::{Collection, Fragment};
    use crate::vm::process::Process;

    #[derive(Clone, Debug)]
    enum Action {
        Send(isize),
        SendUrgently(isize),
        SendToSelf(isize),
        /// Takes the first message with this number, as a selective `receive` does.
        Receive(isize),
        Collect(bool),
    }

    fn action() -> impl Strategy<Value = Action> {
        prop_oneof![
            5 => (0..8_isize).prop_map(Action::Send),
            1 => (0..8_isize).prop_map(Action::SendUrgently),
            2 => (0..8_isize).prop_map(Action::SendToSelf),
            3 => (0..8_isize).prop_map(Action::Receive),
            1 => any::<bool>().prop_map(Action::Collect),
        ]
    }

    fn number(message: Term<'_>) -> isize {
        message.as_array::<1>().and_then(|[number]| number.as_small()).unwrap()
    }

    fn receive(process: &Process, wanted: isize) -> bool {
        let mut mailbox = process.mailbox.borrow_mut();
        while let Some(message) = mailbox.peek(process) {
            if number(message) == wanted {
                mailbox.take(process);
                return true;
            }
            mailbox.advance();
        }
        mailbox.rewind();
        false
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_mailbox_is_two_queues(actions in prop::collection::vec(action(), 0..200)) {
            let (mut process, mut urgent, mut ordinary) = (Process::for_test(), vec![], vec![]);
            let message = |number| Fragment::build(|heap| heap.tuple(&[Term::small(number)]));
            for action in actions {
                match action {
                    Action::Send(number) => {
                        process.deliver(message(number).term());
                        ordinary.push(number);
                    }
                    Action::SendToSelf(number) => {
                        // SAFETY: the tuple is its own.
                        unsafe { process.deliver_own(process.tuple(&[Term::small(number)])) };
                        ordinary.push(number);
                    }
                    Action::SendUrgently(number) => {
                        process.mailbox.borrow_mut().push_urgent(message(number));
                        urgent.push(number);
                    }
                    Action::Receive(number) => {
                        let found = [&mut urgent, &mut ordinary].into_iter().find_map(|queue| {
                            queue.iter().position(|&it| it == number).map(|at| queue.remove(at))
                        });
                        prop_assert_eq!(receive(&process, number), found.is_some());
                    }
                    Action::Collect(is_major) => {
                        process.request(if is_major { Collection::Major } else { Collection::Minor });
                        process.collect();
                    }
                }
                let actual: Vec<_> = process.mailbox.borrow().messages(&process).map(number).collect();
                prop_assert_eq!(actual, [&urgent[..], &ordinary[..]].concat());
            }
        }
    }

    #[test]
    fn a_new_reference_skips_the_backlog_only() {
        let process = Process::for_test();
        let send = |number| process.deliver(process.tuple(&[Term::small(number)]));
        (0..100).for_each(send);
        let reference = process.make_reference();
        send(100);
        process.make_reference();
        send(101);
        let mut mailbox = process.mailbox.borrow_mut();
        mailbox.skip_older(reference.id);
        assert_eq!(mailbox.peek(&process).map(number), Some(100));
    }
}
