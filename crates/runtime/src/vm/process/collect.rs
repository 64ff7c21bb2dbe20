//! Collecting a process: its roots, and what else happens at a collection.

use super::Process;
use crate::heap::{Collection, Heap, Tracer};
use crate::sys::settings::SETTINGS;
use crate::vm::literals::Ticket;
use crate::vm::scheduler;

impl Process {
    /// Does the collection that is wanted, whether or not it is running. Tells whether the heap
    /// is then within its limit.
    pub(crate) fn collect(&mut self) -> bool {
        let limit = SETTINGS.heap_limit.map_or(usize::MAX, usize::from);
        let compact = self.heap.wanted() == Some(Collection::Compact);
        let mut was_major = self.collect_once();
        if !was_major && self.heap.used_words() > limit {
            self.heap.request(Collection::Major);
            was_major = self.collect_once();
        }
        if was_major {
            self.shrink_stack(compact);
        }
        if let Some(ticket) = self.life.take_ticket() {
            ticket.count(self.copy_condemned());
        }
        self.heap.used_words() <= limit
    }

    /// Does the collection that a visitor has asked for or made necessary.
    #[inline]
    pub(crate) fn collect_if_wanted(&mut self) {
        if self.heap.wanted().is_some() && !self.life.is_exiting() {
            self.collect();
        }
    }

    /// Has it do [`Process::copy_condemned`] at its next safepoint, and then drop the ticket.
    pub(crate) fn copy_condemned_soon(&self, ticket: Ticket) {
        self.life.rare_mut().ticket = Some(ticket);
        self.heap.request(Collection::Minor);
    }

    /// Gives it its own copy of all that it uses in condemned pools of literals, and tells how many
    /// words that had to read.
    pub(crate) fn copy_condemned(&mut self) -> usize {
        let message_words = self.mailbox.get_mut().adopt_condemned(&self.heap);
        // This must not make a process grow that has never been collected, or that hibernates.
        let (young, old) = self.heap.capacity();
        let is_tight = young == 0 || old == 0;
        let tightly = |collection| if is_tight { Collection::Compact } else { collection };
        if self.heap.has_young_terms() {
            self.collect_now(tightly(Collection::Minor));
        }
        if self.heap.points_to_condemned(|search| self.trace_roots(search)) {
            // What only garbage points to may be large, and many processes may have such garbage.
            self.collect_now(Collection::Major);
            self.with_heap(|process, heap| {
                heap.copy_condemned(|search| process.trace_roots(search))
            });
            if self.heap.wanted().is_some() || is_tight {
                self.collect_now(tightly(Collection::Major));
            }
        }
        message_words + self.heap.used_words() + self.stack_words().0
    }

    fn collect_now(&mut self, collection: Collection) {
        self.heap.request(collection);
        self.collect_once();
    }

    /// Tells whether the collection was a major one.
    fn collect_once(&mut self) -> bool {
        let before = self.heap.used_words();
        let was_major = self.with_heap(|process, heap| {
            heap.collect(process.stack_words().0, |collector| process.trace_roots(collector))
        });
        scheduler::count_collection(before.saturating_sub(self.heap.used_words()));
        let minors = self.life.minor_collections.get_mut();
        *minors = if was_major { 0 } else { minors.saturating_add(1) };
        was_major
    }

    /// The roots are in the process, so the heap steps out of it for a moment.
    #[inline]
    fn with_heap<R>(&mut self, work: impl FnOnce(&Process, &mut Heap) -> R) -> R {
        let mut heap = std::mem::take(&mut self.heap);
        let result = work(self, &mut heap);
        self.heap = heap;
        result
    }

    fn trace_roots(&self, tracer: &mut impl Tracer) {
        if self.x.get().is_null() {
            self.saved.iter().for_each(|register| tracer.root(register));
        } else {
            for at in 0..self.next.get().live() {
                // SAFETY: the live registers hold terms.
                unsafe { tracer.visit(self.x.get().add(at)) };
            }
        }
        self.trace_stack(tracer);
        for root in [&self.class, &self.reason, &self.trace] {
            tracer.root(root);
        }
        self.dictionary.trace(tracer);
        self.mailbox.borrow().trace(tracer);
    }
}
