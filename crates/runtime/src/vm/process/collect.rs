//! Collecting a process: its roots, and what else happens at a collection.

use erlcast_abi::process::SLICE;

use super::{HeapLimit, Process};
use crate::heap::term::Term;
use crate::heap::{Collection, Heap, Tracer};
use crate::sys::exit;
use crate::sys::settings::SETTINGS;
use crate::vm::report;
use crate::vm::scheduler;
use crate::vm::scheduler::rounds::Ticket;
use crate::vm::tracing::{self, events};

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
            ticket.answer(self.copy_condemned());
        }
        self.enforce_heap_limit();
        self.heap.used_words() <= limit
    }

    /// Does the collection that a visitor has asked for or made necessary.
    #[inline]
    pub(crate) fn collect_if_wanted(&mut self) {
        if self.heap.wanted().is_some() && !self.life.is_exiting() {
            self.collect();
        }
    }

    /// A process sets `fullsweep_after` to be rid of binaries soon. Compiled code may work long and
    /// allocate nothing where OTP's would, so for such a process a reduction counts as a word.
    pub(super) fn collect_for_work(&mut self, reductions: usize) {
        if !self.heap.limits_minor_collections() || self.heap.shared_words() == 0 {
            return;
        }
        let mut rare = self.life.rare_mut();
        rare.uncollected_work += reductions;
        if rare.uncollected_work >= SLICE as usize + self.heap.used_words() + self.root_words() {
            rare.uncollected_work = 0;
            drop(rare);
            self.collect_now(Collection::Minor);
        }
    }

    pub(crate) fn set_heap_limit(&self, limit: HeapLimit) {
        let mut rare = self.life.rare_mut();
        (rare.heap_limit, rare.heap_check) = (limit, 0);
    }

    /// Acts on the flag `max_heap_size`, if what is live has passed it.
    #[inline]
    pub(super) fn enforce_heap_limit(&mut self) {
        let Some(rare) = self.life.rare().filter(|rare| rare.heap_limit.size != 0) else { return };
        let (limit, check) = (rare.heap_limit, rare.heap_check);
        drop(rare);
        if self.limited_words() > limit.size.max(check) && !self.life.is_exiting() {
            self.compare_with_limit(limit);
        }
    }

    #[cold]
    fn compare_with_limit(&mut self, limit: HeapLimit) {
        self.collect_now(Collection::Major);
        let live = self.limited_words();
        // However close to its limit it stays, a collection is paid for by growth.
        self.life.rare_mut().heap_check = live + live / 4;
        if live <= limit.size {
            return;
        }
        if limit.logs {
            let format = "     Process:          ~p~n     \
                Context:          maximum heap size reached~n     Max Heap Size:    ~p~n     \
                Total Heap Size:  ~p~n     Kill:             ~p~n";
            let facts = [self.pid, self.int(limit.size), self.int(live), Term::bool(limit.kills)];
            report::error(self, format, &facts);
        }
        if limit.kills {
            self.kill();
        }
    }

    /// The words that count against `max_heap_size`.
    fn limited_words(&self) -> usize {
        let mut words = self.heap.used_words() + self.stack_words().0;
        let Some(rare) = self.life.rare() else { return words };
        if rare.heap_limit.counts_binaries {
            words += self.heap.shared_words();
        }
        if !rare.is_mailbox_off_heap {
            words += self.mailbox.borrow().apart_words();
        }
        words
    }

    /// Has it do [`Process::copy_condemned`] at its next safepoint, and then drop the ticket.
    pub(crate) fn copy_condemned_soon(&self, ticket: Ticket) {
        self.life.rare_mut().ticket = Some(ticket);
        self.heap.request(Collection::Minor);
    }

    /// Gives it its own copy of all that it uses in condemned pools of literals, and tells how many
    /// words that had to read.
    pub(crate) fn copy_condemned(&mut self) -> usize {
        self.forget_caught_exception();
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
        if tracing::is_on() {
            return events::collect(self, Process::collect_untraced);
        }
        self.collect_untraced()
    }

    fn collect_untraced(&mut self) -> bool {
        self.forget_caught_exception();
        let before = self.heap.used_words();
        let roots = self.root_words();
        if SETTINGS.gc_stress.is_some() {
            self.verify(roots);
        }
        let was_major = self.with_heap(|process, heap| {
            heap.collect(roots, |collector| process.trace_roots(collector))
        });
        scheduler::count_collection(before.saturating_sub(self.heap.used_words()));
        was_major
    }

    /// The number of words outside the heap that a major collection visits.
    fn root_words(&self) -> usize {
        self.stack_words().0 + self.dictionary.roots() + self.mailbox.borrow().roots()
    }

    #[cold]
    fn verify(&self, roots: usize) {
        if let Err(fault) = self.heap.verify(roots, |tracer| self.trace_roots(tracer)) {
            exit::with_fault(&format!("internal error: in process {}, {fault}", self.number()));
        }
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
        self.mailbox.borrow_mut().trace(tracer);
    }
}
