//! A process: its registers, stack and heap, and what else it holds.
//!
//! One thread at a time owns a process. Natives see it through a shared reference, which is what
//! their terms borrow, and only the collector needs it exclusively.

mod calls;
mod collect;
mod dictionary;
mod exception;
mod exit;
mod interpreting;
mod life;
mod links;
mod mailbox;
mod remote;
mod request;
mod run;
mod signal;
mod small_map;
mod stack;
mod stubs;
mod trace;

use std::cell::{Cell, RefCell};
use std::mem::offset_of;
use std::ops::Deref;

use erlcast_abi::process::Field;
use smallvec::SmallVec;

use self::dictionary::Dictionary;
pub(crate) use self::exit::survive_panics;
use self::life::Life;
pub(crate) use self::life::{HeapLimit, Need, Priority};
use self::links::Watches;
pub(crate) use self::links::{Address, DownFields, Links, Target, Unalias, Watch};
use self::mailbox::Mailbox;
pub(crate) use self::remote::{Arrival, SpawnRequest, Watched};
pub(crate) use self::request::{Call, Caller, Reply};
use self::run::Next;
pub(crate) use self::run::{Registers, Stop, Transfer};
pub(crate) use self::signal::{Exit, Signal, send_message, send_to_alias};
pub(crate) use self::stack::Frame;
use self::stack::Stack;
pub(crate) use self::trace::Top;
use crate::heap::term::Term;
use crate::heap::{Heap, Root};

/// Generated code reads and writes the fields up to the start of the heap.
#[repr(C)]
pub(crate) struct Process {
    /// The registers of the thread that runs it, and null while none does.
    x: Cell<*mut usize>,
    resume: Cell<usize>,
    reductions: Cell<isize>,
    pid: Term<'static>,
    frame: Cell<*mut usize>,
    stack_limit: Cell<*mut usize>,
    class: Root,
    reason: Root,
    trace: Root,
    pub(crate) heap: Heap,

    stack: Stack,
    dictionary: Dictionary,
    /// Reductions that are held back so that the next safepoint stops for a collection.
    set_aside: Cell<isize>,
    next: Cell<Next>,
    /// How often a native has said what comes next.
    arrangements: Cell<u32>,
    stop: Cell<Option<Stop>>,
    /// Whether an exception has gone to a handler since its code was last entered.
    is_unwinding: Cell<bool>,
    /// The live registers, while no thread runs it.
    saved: SmallVec<[Root; 2]>,

    pub(crate) life: Life,
    pub(crate) mailbox: RefCell<Mailbox>,
    pub(crate) links: RefCell<Links>,
    pub(crate) watches: RefCell<Watches>,
}

assert_fields!(Process {
    x: Field::X,
    resume: Field::Resume,
    reductions: Field::Reductions,
    pid: Field::Pid,
    frame: Field::Frame,
    stack_limit: Field::StackLimit,
    class: Field::Class,
    reason: Field::Reason,
    trace: Field::Trace,
    heap.top: Field::HeapTop,
    heap.limit: Field::HeapLimit,
    heap.old_start: Field::OldStart,
    heap.old_bytes: Field::OldBytes,
});

// SAFETY: it owns its stack and heap, and borrows a thread's registers only while it runs.
unsafe impl Send for Process {}

impl Process {
    /// A process that will call `fun` with `arguments`, both of which it copies.
    pub(crate) fn new(pid: Term<'static>, fun: Term<'_>, arguments: &[Term<'_>]) -> Process {
        let terms = || arguments.iter().copied().chain([fun]);
        // Many a process only waits, so it gets room for terms of its own when it makes the first.
        let heap = Heap::with_room(terms().map(Heap::copy_size).sum());
        // SAFETY: it is about to be the heap of this process.
        let saved =
            terms().map(|term| unsafe { Root::new(&heap, heap.import_message(term)) }).collect();
        let (stack, frame) = Stack::new();
        Process {
            x: Cell::new(std::ptr::null_mut()),
            resume: Cell::new(0),
            reductions: Cell::new(0),
            pid,
            frame: Cell::new(frame),
            stack_limit: Cell::new(stack.limit()),
            class: Root::default(),
            reason: Root::default(),
            trace: Root::default(),
            heap,
            stack,
            dictionary: Dictionary::default(),
            set_aside: Cell::new(0),
            next: Cell::new(Next::call(fun, arguments.len())),
            arrangements: Cell::new(0),
            stop: Cell::new(None),
            is_unwinding: Cell::new(false),
            saved,
            life: Life::new(pid),
            mailbox: RefCell::default(),
            links: RefCell::default(),
            watches: RefCell::default(),
        }
    }

    /// A process for a test to call natives on.
    #[cfg(test)]
    pub(crate) fn for_test() -> Process {
        Process::new(Term::pid(1), Term::NIL, &[])
    }

    #[inline]
    pub(crate) fn pid(&self) -> Term<'static> {
        self.pid
    }
}

/// So that a native can write `process.cons(head, tail)`.
impl Deref for Process {
    type Target = Heap;

    #[inline]
    fn deref(&self) -> &Heap {
        &self.heap
    }
}
