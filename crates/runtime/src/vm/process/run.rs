//! Running a process for a time slice.
//!
//! Generated code runs until it transfers to the runtime and the runtime gives it no code to go
//! on with. By then the process has recorded what comes [`Next`], so the loop here can collect,
//! and can hand the process back to the scheduler to go on later on any thread.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use erlcast_abi::process::{SLICE, X_REGISTERS};

use super::{Process, calls};
use crate::heap::Root;
use crate::heap::statics::Code;
use crate::heap::term::Term;
use crate::sys::settings::SETTINGS;
use crate::vm::code::{Descriptor, Site};
use crate::vm::native::{Error, Outcome, Step};
use crate::vm::program;

/// The registers of a scheduler thread. Native code has only the first [`X_REGISTERS`], and no
/// others are ever live when a process stops.
pub(crate) struct Registers(Box<[MaybeUninit<usize>]>);

impl Registers {
    /// Enough for the interpreter.
    pub(crate) const WORDS: usize = 4096;
}

impl Default for Registers {
    fn default() -> Registers {
        // Most of their pages are never touched.
        Registers(Box::new_uninit_slice(Registers::WORDS))
    }
}

/// Why a process has stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// It can go on at any time.
    Yield,
    /// A native has nothing to do until the process is woken.
    Wait,
    /// Its first call returned.
    Returned,
    /// Its first call raised [`Process::exception`].
    Raised,
    /// A native ended it, whatever its handlers.
    Exited,
    /// Its stack or heap passed a limit.
    ResourceLimit,
    /// A native panicked.
    Panicked,
}

/// How a transferring native ends.
#[must_use]
pub(crate) enum Transfer<'a> {
    /// It returns this to its caller.
    Return(Term<'a>),
    /// It has told the process what comes next.
    Arranged(Arrangement<'a>),
}

/// Shows that the terms which a native has put in the registers last for `'a`. A native can return
/// it only if they outlast its own call, which those of a local fragment or heap do not.
pub(crate) struct Arrangement<'a> {
    /// Only the latest tells what the registers hold.
    number: u32,
    terms: PhantomData<Term<'a>>,
}

/// Where a process goes on, and how many registers are live until then.
#[derive(Clone, Copy)]
pub(super) enum Next {
    /// At the entry of a function.
    Enter(Code, u16),
    /// At the entry of a function that it was stopped in.
    Reenter(Descriptor),
    /// In the innermost frame, at its resume index.
    Return(u16),
    /// In a native.
    Native(Step, u16),
}

impl Next {
    /// A call of the term in the register after `arity` arguments.
    #[inline]
    pub(super) fn call(fun: Term<'_>, arity: usize) -> Next {
        let live = arity as u16 + 1;
        match fun.as_fun().and_then(|fun| fun.record().code(arity)) {
            Some(code) => Next::Enter(code, live),
            None => Next::Native(Step(calls::pending), live),
        }
    }

    #[inline]
    pub(super) fn live(self) -> usize {
        match self {
            Next::Enter(_, live) | Next::Return(live) | Next::Native(_, live) => live.into(),
            Next::Reenter(descriptor) => descriptor.registers(),
        }
    }
}

impl Process {
    /// Runs it for at most one time slice. Gives why it stopped, and the reductions that it spent.
    pub(crate) fn run(&mut self, registers: &mut Registers) -> (Stop, usize) {
        let x = registers.0.as_mut_ptr().cast::<usize>();
        for (at, register) in self.saved.iter().enumerate() {
            // SAFETY: at most all the registers were saved.
            unsafe { x.add(at).write(register.get(&self.heap).word()) };
        }
        self.x.set(x);
        // A loop head goes on after its test, so its reduction is spent here.
        self.reductions
            .set(SLICE as isize - isize::from(matches!(self.next.get(), Next::Return(0))));
        self.set_aside.set(0);

        let stop = self.run_slice();

        self.x.set(std::ptr::null_mut());
        self.saved.clear();
        for at in 0..self.next.get().live() {
            // SAFETY: the live registers hold its own terms.
            self.saved.push(unsafe { Root::new(&self.heap, Term::from_word(*x.add(at))) });
        }
        (stop, self.spent())
    }

    fn run_slice(&mut self) -> Stop {
        let enter = program::get().expect("a program is installed").enter;
        let stress = SETTINGS.gc_stress.map(|count| count.get().min(SLICE as usize) as isize);
        loop {
            let stop = self.stop.take();
            if let Some(stop) = stop.filter(|stop| !matches!(stop, Stop::Yield | Stop::Wait)) {
                return stop;
            }
            if (self.heap.wanted().is_some() || stress.is_some()) && !self.collect() {
                return Stop::ResourceLimit;
            }
            // The collection may have found it to be past its `max_heap_size`.
            if self.life.is_exiting() {
                return Stop::Exited;
            }
            let left = self.reductions.get() + self.set_aside.get();
            if let Some(stop) = stop.or((left <= 0).then_some(Stop::Yield)) {
                return stop;
            }
            self.reductions.set(stress.map_or(left, |stress| left.min(stress)));
            self.set_aside.set(left - self.reductions.get());
            self.is_unwinding.set(false);
            if let Some(code) = self.proceed() {
                // SAFETY: the registers and the resume index are those that the code expects.
                unsafe { enter(self, code) }
            }
        }
    }

    /// Starts on what comes next, and gives the code for it.
    #[inline]
    fn proceed(&self) -> Option<Code> {
        match self.next.get() {
            Next::Enter(code, _) => Some(self.enter(code)),
            // SAFETY: the registers that it reads were live when it was recorded.
            Next::Reenter(entry) if entry.behaviour().is_some() => unsafe {
                self.enter_made(entry)
            },
            Next::Reenter(entry) => Some(self.enter(entry.code())),
            Next::Return(_) => Some(self.resume_innermost()),
            // SAFETY: its arguments were put in the registers when it was recorded.
            Next::Native(step, _) => unsafe { step.0(self) },
        }
    }

    #[inline]
    pub(super) fn enter(&self, code: Code) -> Code {
        self.resume.set(0);
        code
    }

    #[inline]
    fn resume_innermost(&self) -> Code {
        self.resume.set(self.innermost().resume() as usize);
        self.innermost().descriptor().code()
    }

    /// The reductions that it has spent in this time slice.
    #[inline]
    pub(crate) fn spent(&self) -> usize {
        (SLICE as isize - self.reductions.get() - self.set_aside.get()).max(0) as usize
    }

    /// Charges a native's work to the time slice.
    #[inline]
    pub(crate) fn spend(&self, reductions: usize) {
        self.reductions.set(self.reductions.get() - reductions.min(SLICE as usize) as isize);
    }

    /// Makes the next safepoint stop, if the heap wants a collection.
    #[inline]
    pub(crate) fn notice_heap(&self) {
        if self.heap.wanted().is_some() {
            self.set_aside.set(self.set_aside.get() + self.reductions.replace(0));
        }
    }

    /// Ends the process at its next safepoint or exception, whatever its handlers.
    #[cold]
    pub(crate) fn abort(&self, stop: Stop) {
        self.stop.set(Some(stop));
        self.set_aside.set(self.set_aside.get() + self.reductions.replace(0));
    }

    /// The function at whose entry or loop head it was stopped.
    pub(super) fn stopped_at(&self) -> Option<Site> {
        match self.next.get() {
            _ if !self.x.get().is_null() => None,
            Next::Reenter(descriptor) => descriptor.entry(),
            Next::Return(0) => self.innermost().descriptor().entry(),
            _ => None,
        }
    }

    /// The first `count` registers.
    ///
    /// # Safety
    /// They hold terms, and are not written while the slice is in use.
    #[inline]
    pub(super) unsafe fn registers(&self, count: usize) -> &[Term<'_>] {
        // SAFETY: a running process has registers.
        unsafe { std::slice::from_raw_parts(self.x.get().cast(), count) }
    }

    /// # Safety
    /// The first `N` registers hold terms.
    #[inline]
    pub(crate) unsafe fn arguments<const N: usize>(&self) -> [Term<'_>; N] {
        // SAFETY: a running process has registers.
        unsafe { self.x.get().cast::<[Term<'_>; N]>().read() }
    }

    #[inline]
    pub(super) fn load<'a>(&'a self, first: usize, terms: &[Term<'a>]) {
        assert!(!self.x.get().is_null() && first + terms.len() <= X_REGISTERS);
        for (at, term) in terms.iter().enumerate() {
            // SAFETY: that register exists.
            unsafe { self.x.get().add(first + at).write(term.word()) };
        }
    }

    /// Ends a native with a tail call of `fun`, which may be any term, on at most 255 arguments.
    #[inline]
    pub(crate) fn call<'a>(&'a self, fun: Term<'a>, arguments: &[Term<'a>]) -> Transfer<'a> {
        self.load(0, arguments);
        self.load(arguments.len(), &[fun]);
        self.arrange(Next::call(fun, arguments.len()))
    }

    /// The same on the items of `list`, of what `callee` gives for their number.
    #[inline(always)]
    pub(crate) fn apply<'a>(
        &'a self,
        list: Term<'a>,
        callee: impl FnOnce(usize) -> Outcome<'a>,
    ) -> Result<Transfer<'a>, Error<'a>> {
        let (mut rest, mut arity) = (list, 0);
        while let Some((argument, tail)) = rest.as_cons() {
            if arity == usize::from(u8::MAX) {
                rest.length()?;
                return Err(Error::SystemLimit);
            }
            self.load(arity, &[argument]);
            (rest, arity) = (tail, arity + 1);
        }
        if !rest.is_nil() {
            return Err(Error::Badarg);
        }
        let fun = callee(arity)?;
        self.load(arity, &[fun]);
        Ok(self.arrange(Next::call(fun, arity)))
    }

    /// Ends a native so that `step` goes on with `arguments`, after a collection or a turn of the
    /// scheduler if either is due.
    #[inline]
    pub(crate) fn continue_with<'a>(&'a self, step: Step, arguments: &[Term<'a>]) -> Transfer<'a> {
        self.load(0, arguments);
        self.arrange(Next::Native(step, arguments.len() as u16))
    }

    /// Ends a native with `next`, whose registers it has loaded with terms that last as long.
    #[inline]
    pub(super) fn arrange(&self, next: Next) -> Transfer<'_> {
        self.next.set(next);
        self.arrangements.set(self.arrangements.get().wrapping_add(1));
        Transfer::Arranged(Arrangement { number: self.arrangements.get(), terms: PhantomData })
    }

    /// Ends a native so that the scheduler gets `stop`, and `then` happens when it next runs.
    #[inline]
    pub(crate) fn suspend<'a>(&'a self, stop: Stop, then: Transfer<'a>) -> Transfer<'a> {
        self.stop.set(Some(stop));
        then
    }

    /// Does what a native asked for, at once if nothing is due.
    #[inline]
    pub(crate) fn follow<'a>(&'a self, transfer: Transfer<'a>) -> Option<Code> {
        self.spend(1);
        let may_go_on = self.may_go_on();
        match transfer {
            Transfer::Return(result) => {
                self.load(0, &[result]);
                if may_go_on {
                    return Some(self.resume_innermost());
                }
                self.next.set(Next::Return(1));
                None
            }
            // A step is left to the loop, so that steps do not nest on the native stack.
            Transfer::Arranged(arrangement) => {
                assert!(arrangement.number == self.arrangements.get(), "a native ends only once");
                match self.next.get() {
                    Next::Enter(code, _) if may_go_on => Some(self.enter(code)),
                    _ => None,
                }
            }
        }
    }

    #[inline]
    fn may_go_on(&self) -> bool {
        self.reductions.get() > 0 && self.heap.wanted().is_none() && self.stop.get().is_none()
    }
}
