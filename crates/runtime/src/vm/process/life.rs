//! Whether a process can run, its flags, and how it waits.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::num::NonZeroU64;
use std::rc::Rc;

use super::remote::Remote;
use super::small_map::SmallMap;
use super::{Address, Process, Reply, Signal, Stop, Transfer};
use crate::heap::Fragment;
use crate::heap::term::{FunRecord, Reference, Term};
use crate::vm::scheduler::rounds::Ticket;
use crate::vm::scheduler::timers;
use crate::vm::tracing::tracee::Tracee;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Priority {
    Low,
    Normal,
    High,
    Max,
}

/// What a process needs before it can go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    Nothing,
    /// A message, or the timeout of its `receive`.
    Message,
    /// A message, after `hibernate` of this arity.
    Awakening(u8),
    /// A [`Reply`].
    Reply,
}

pub(crate) struct Life {
    pub(crate) need: Cell<Need>,
    pub(crate) priority: Cell<Priority>,
    pub(crate) traps_exits: Cell<bool>,
    is_exiting: Cell<bool>,
    is_suspended: Cell<bool>,
    /// When its `receive` times out.
    deadline: Cell<Option<NonZeroU64>>,
    /// The deadline of its timer. The timer is left to run when a `receive` ends, and serves all
    /// later ones that time out no sooner, so most timeouts cost one look at the clock.
    timer: Cell<Option<NonZeroU64>>,
    newest_reference: Cell<u64>,
    pub(crate) reductions: Cell<u64>,
    /// A bit for each shard of the timers that may have one for it.
    pub(crate) timer_shards: Cell<u16>,
    /// Nil if it is of another node, as is the parent.
    pub(super) group_leader: Cell<Term<'static>>,
    pub(crate) parent: Cell<Term<'static>>,
    /// The function that it started in, or nothing for a fun.
    pub(crate) spawned_as: Cell<Option<&'static FunRecord>>,
    /// Its registered name, or nil.
    pub(crate) name: Cell<Term<'static>>,
    pub(super) reply: Cell<Option<Box<Reply>>>,
    /// Why it exits, unless that is `normal`.
    pub(super) reason: Cell<Option<Box<Fragment>>>,
    rare: RefCell<Option<Box<Rare>>>,
}

/// What few processes have.
#[derive(Default)]
pub(crate) struct Rare {
    pub(crate) heap_limit: HeapLimit,
    /// The size above which the heap is next collected to compare it with its limit.
    pub(super) heap_check: usize,
    /// The reductions that count towards a collection, under `fullsweep_after`.
    pub(super) uncollected_work: usize,
    /// The turns that it has been offered at low priority, since it last took one.
    turns: u8,
    /// Whether `message_queue_data` is `off_heap`, so that a backlog does not count against that.
    pub(crate) is_mailbox_off_heap: bool,
    /// The other flags that have been set, by name.
    pub(crate) hints: Vec<(Term<'static>, Term<'static>)>,
    /// How often each process has suspended it.
    pub(crate) suspenders: SmallMap<Address, usize>,
    /// Whom it may have suspended, and how often.
    pub(crate) suspended: SmallMap<Address, usize>,
    pub(super) remote: Option<Box<Remote>>,
    pub(super) exit_hooks: Vec<fn(&Process)>,
    /// The signals that came after it began to exit.
    pub(super) late: Vec<Signal>,
    /// The sweep of literals that waits for its next collection.
    pub(super) ticket: Option<Ticket>,
    /// Only whoever holds the process has further counts of it.
    pub(crate) tracee: Option<Rc<Tracee>>,
}

/// The flag `max_heap_size`.
#[derive(Clone, Copy)]
pub(crate) struct HeapLimit {
    /// In words, or 0 for none.
    pub(crate) size: usize,
    pub(crate) kills: bool,
    pub(crate) logs: bool,
    pub(crate) counts_binaries: bool,
}

impl HeapLimit {
    pub(crate) const NONE: HeapLimit =
        HeapLimit { size: 0, kills: true, logs: true, counts_binaries: false };
}

impl Default for HeapLimit {
    fn default() -> HeapLimit {
        HeapLimit::NONE
    }
}

impl Life {
    #[inline]
    pub(super) fn new(pid: Term<'static>) -> Life {
        Life {
            need: Cell::new(Need::Nothing),
            priority: Cell::new(Priority::Normal),
            traps_exits: Cell::new(false),
            is_exiting: Cell::new(false),
            is_suspended: Cell::new(false),
            deadline: Cell::new(None),
            timer: Cell::new(None),
            newest_reference: Cell::new(0),
            reductions: Cell::new(0),
            timer_shards: Cell::new(0),
            group_leader: Cell::new(pid),
            parent: Cell::new(Term::NIL),
            spawned_as: Cell::new(None),
            name: Cell::new(Term::NIL),
            reply: Cell::new(None),
            reason: Cell::new(None),
            rare: RefCell::new(None),
        }
    }

    /// Whether a scheduler has anything to do for it.
    #[inline]
    pub(crate) fn is_runnable(&self) -> bool {
        (self.need.get() == Need::Nothing && !self.is_suspended()) || self.is_exiting()
    }

    #[inline]
    pub(crate) fn is_exiting(&self) -> bool {
        self.is_exiting.get()
    }

    #[inline]
    pub(crate) fn is_suspended(&self) -> bool {
        self.is_suspended.get()
    }

    /// Marks it as exiting, unless it is already.
    #[inline]
    pub(super) fn begin_exit(&self, reason: Option<Fragment>) {
        if !self.is_exiting.replace(true) {
            self.reason.set(reason.map(Box::new));
        }
    }

    /// The signal, unless it must wait until the process is gone: whoever learns of an exit may
    /// count on its name and its tables being free.
    #[inline]
    pub(super) fn unless_exiting(&self, signal: Signal) -> Option<Signal> {
        if !self.is_exiting() {
            return Some(signal);
        }
        self.rare_mut().late.push(signal);
        None
    }

    #[inline]
    pub(super) fn notice_message(&self) {
        if self.need.get() != Need::Reply {
            self.need.set(Need::Nothing);
        }
    }

    /// Counts a turn, and tells whether it is the last of `every`.
    pub(crate) fn count_turn(&self, every: u8) -> bool {
        let mut rare = self.rare_mut();
        rare.turns = (rare.turns + 1) % every;
        rare.turns == 0
    }

    /// The module, name and arity of the function that it started in, unless that was a fun.
    pub(crate) fn initial_call(&self) -> Option<(Term<'static>, Term<'static>, u8)> {
        let function = self.spawned_as.get()?;
        Some((function.module().term(), function.name().term(), function.arity()))
    }

    #[inline]
    pub(super) fn newest_reference(&self) -> u64 {
        self.newest_reference.get()
    }

    #[inline]
    pub(crate) fn rare(&self) -> Option<Ref<'_, Rare>> {
        Ref::filter_map(self.rare.borrow(), |rare| rare.as_deref()).ok()
    }

    pub(crate) fn rare_mut(&self) -> RefMut<'_, Rare> {
        RefMut::map(self.rare.borrow_mut(), |rare| &mut **rare.get_or_insert_default())
    }

    #[inline]
    pub(super) fn take_ticket(&mut self) -> Option<Ticket> {
        self.rare.get_mut().as_mut()?.ticket.take()
    }

    #[inline]
    pub(super) fn take_rare(&self) -> Option<Box<Rare>> {
        self.rare.take()
    }
}

impl Process {
    #[inline]
    pub(crate) fn number(&self) -> usize {
        Address::number_of(self.pid).unwrap_or_default()
    }

    #[inline]
    pub(crate) fn address(&self) -> Address {
        Address::own(self.pid)
    }

    /// The memory that it takes, but for shared binaries.
    pub(crate) fn bytes(&self) -> usize {
        let (young, old) = self.heap.capacity();
        let words = young + old + self.stack_words().1;
        size_of::<Process>() + words * size_of::<usize>() + self.mailbox.borrow().bytes()
    }

    /// A new reference, which is later than all that this process has made.
    #[inline]
    pub(crate) fn make_reference(&self) -> Reference {
        let id = Reference::id_after(self.life.newest_reference.get());
        self.life.newest_reference.set(id);
        Reference { id, owner: self.number() }
    }

    /// Ends a native so that `then` happens once the process has what it needs.
    #[inline]
    pub(crate) fn wait<'a>(&'a self, need: Need, then: Transfer<'a>) -> Transfer<'a> {
        self.life.need.set(need);
        self.heap.rest();
        self.suspend(Stop::Wait, then)
    }

    /// Gives its `receive` a deadline, unless it has one.
    #[inline]
    pub(crate) fn set_timeout(&self, deadline: impl FnOnce() -> u64) {
        if self.life.deadline.get().is_none() {
            self.life.deadline.set(NonZeroU64::new(deadline()));
            self.keep_timer();
        }
    }

    #[inline]
    pub(crate) fn clear_timeout(&self) {
        self.life.deadline.set(None);
    }

    /// Sees that its timer fires no later than its deadline.
    #[inline]
    fn keep_timer(&self) {
        let (Some(deadline), timer) = (self.life.deadline.get(), self.life.timer.get()) else {
            return;
        };
        if timer.is_none_or(|timer| timer > deadline) {
            self.life.timer.set(Some(deadline));
            timers::wake_at(self, deadline.get(), timer.map(u64::from));
        }
    }

    /// The deadline of the timer for its `receive`.
    pub(crate) fn receive_timer(&self) -> Option<u64> {
        self.life.timer.get().map(u64::from)
    }

    pub(super) fn take_timeout(&self, due: u64) {
        if self.life.timer.get() == NonZeroU64::new(due) {
            self.life.timer.set(None);
        }
        if self.life.deadline.get().is_some_and(|deadline| deadline.get() <= due) {
            self.mailbox.borrow_mut().expire();
            self.life.notice_message();
        } else {
            self.keep_timer();
        }
    }

    /// Sets how often `suspender` has suspended it to what `change` makes of that, and gives what
    /// it was.
    pub(crate) fn change_suspension(
        &self,
        suspender: Address,
        change: impl FnOnce(usize) -> usize,
    ) -> usize {
        let suspenders = &mut self.life.rare_mut().suspenders;
        let before = suspenders.remove(suspender).unwrap_or(0);
        if let count @ 1.. = change(before) {
            suspenders.insert(suspender, count);
            // If it is running, it is handling its signals.
            self.spend(usize::MAX);
        }
        self.life.is_suspended.set(suspenders.iter().next().is_some());
        before
    }
}
