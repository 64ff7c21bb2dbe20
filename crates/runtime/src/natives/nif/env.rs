//! `ErlNifEnv`: the heap that a library makes terms in, and on whose behalf it runs.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{c_int, c_void};
use std::ops::Deref;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use erlcast_abi::process::SLICE;
use erlcast_abi::term::NONE;

use super::call::Verdict;
use super::load::Loading;
use super::pointers::Out;
use super::threads::ThreadKind;
use crate::heap::Heap;
use crate::heap::term::Term;
use crate::vm::process::Process;

/// What C passes as an `ErlNifEnv *`.
pub(super) type Env<'a> = &'a Environment<'a>;

pub(super) struct Environment<'a> {
    /// Not a reference, since an independent environment replaces its heap.
    heap: *const Heap,
    pub(super) role: Role<'a>,
    /// The library's private data.
    private: Option<&'a AtomicPtr<c_void>>,
    /// How the call ends, and with which term, if it does not return its result.
    ending: Cell<Option<(Verdict, usize)>>,
}

#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    /// A NIF that runs in the turn of this process, on its heap.
    Call(&'a Process),
    /// The same for `load` or `upgrade`.
    Load(&'a Process, &'a Loading),
    /// A dirty NIF, which runs while the process with this pid waits.
    Dirty(Term<'static>),
    /// A destructor, or another callback that no process has asked for.
    Callback,
    /// It is the start of an [`Independent`].
    Independent,
}

/// What `enif_alloc_env` makes.
#[repr(C)]
pub(super) struct Independent {
    env: Environment<'static>,
    heap: UnsafeCell<Heap>,
    /// The terms as they were at the last send.
    sent: Cell<Option<Heap>>,
}

impl<'a> Environment<'a> {
    #[inline]
    pub(super) fn new(heap: &'a Heap, role: Role<'a>, private: &'a AtomicPtr<c_void>) -> Self {
        Environment { heap, role, private: Some(private), ending: Cell::new(None) }
    }

    /// Runs a callback of the library with this private data, in an environment of its own.
    pub(super) fn call_back(private: &AtomicPtr<c_void>, callback: impl FnOnce(Env<'_>)) {
        let heap = Heap::default();
        let env = Environment::new(&heap, Role::Callback, private);
        // On BEAM a scheduler runs these, and libraries choose how to send by that.
        ThreadKind::current().max(ThreadKind::Scheduler).during(|| callback(&env));
    }

    /// The process that it runs in the turn of.
    #[inline]
    pub(super) fn process(&self) -> Option<&'a Process> {
        match self.role {
            Role::Call(process) | Role::Load(process, _) => Some(process),
            _ => None,
        }
    }

    /// The pid of the process that has called the NIF.
    pub(super) fn caller(&self) -> Option<Term<'static>> {
        match self.role {
            Role::Dirty(pid) => Some(pid),
            _ => self.process().map(Process::pid),
        }
    }

    /// Has the call end as `verdict` says, and gives the word that the NIF should return.
    pub(super) fn end_with(&self, verdict: Verdict, term: Term<'_>) -> Term<'static> {
        if matches!(verdict, Verdict::Raise) || self.exception().is_none() {
            self.ending.set(Some((verdict, term.word())));
        }
        // SAFETY: this word points nowhere, and the ending takes its place before Erlang sees it.
        unsafe { Term::from_word(NONE as usize) }
    }

    pub(super) fn badarg(&self) -> Term<'static> {
        self.end_with(Verdict::Raise, atom!(badarg))
    }

    /// How the call ends, given what the NIF has returned.
    #[inline]
    pub(super) fn outcome(&self, returned: Term<'a>) -> (Verdict, Term<'a>) {
        match self.ending.get() {
            // SAFETY: the library gave that term of this environment.
            Some((verdict, word)) => (verdict, unsafe { Term::from_word(word) }),
            None if returned.word() == NONE as usize => (Verdict::Raise, atom!(badarg)),
            None => (Verdict::Return, returned),
        }
    }

    fn exception(&self) -> Option<Term<'a>> {
        let (verdict, term) = self.outcome(Term::NIL);
        matches!(verdict, Verdict::Raise).then_some(term)
    }

    fn as_independent(&self) -> Option<&Independent> {
        let whole = std::ptr::with_exposed_provenance(std::ptr::from_ref(self).addr());
        // SAFETY: only an independent environment has this role, and it starts with this field.
        matches!(self.role, Role::Independent).then(|| unsafe { &*whole })
    }

    /// Empties it after a send.
    ///
    /// BEAM hands its memory to the receiver. So a library that never clears it does not leak there,
    /// and one that reads a term just after sending it gets away with that. Keeping the terms until
    /// the next send serves both.
    ///
    /// # Safety
    /// No reference to its heap is in use.
    pub(super) unsafe fn hand_over(&self) {
        if let Some(whole) = self.as_independent() {
            // SAFETY: as the caller promises.
            whole.sent.set(Some(std::mem::take(unsafe { &mut *whole.heap.get() })));
        }
    }
}

impl Deref for Environment<'_> {
    type Target = Heap;

    #[inline]
    fn deref(&self) -> &Heap {
        // SAFETY: the heap outlasts the environment.
        unsafe { &*self.heap }
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_alloc_env() -> *mut Independent {
    let (role, ending) = (Role::Independent, Cell::new(None));
    let env = Environment { heap: std::ptr::null(), role, private: None, ending };
    let whole = Independent { env, heap: UnsafeCell::default(), sent: Cell::new(None) };
    let whole = Box::into_raw(Box::new(whole));
    whole.expose_provenance();
    // SAFETY: nothing else has it yet.
    unsafe { (*whole).env.heap = (*whole).heap.get() };
    whole
}

#[unsafe(no_mangle)]
extern "C" fn enif_free_env(env: Option<Box<Independent>>) {
    drop(env);
}

#[unsafe(no_mangle)]
extern "C" fn enif_clear_env(whole: &Independent) {
    // SAFETY: one thread at a time uses an environment, and this one is not making a term.
    unsafe { *whole.heap.get() = Heap::default() };
    whole.sent.set(None);
    whole.env.ending.set(None);
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_copy<'a>(env: Env<'a>, term: Term<'_>) -> Term<'a> {
    env.import(term)
}

#[unsafe(no_mangle)]
extern "C" fn enif_priv_data(env: Env<'_>) -> *mut c_void {
    env.private.map_or(null_mut(), |private| private.load(Ordering::Relaxed))
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_badarg(env: Env<'_>) -> Term<'static> {
    env.badarg()
}

#[unsafe(no_mangle)]
extern "C" fn enif_raise_exception(env: Env<'_>, reason: Term<'_>) -> Term<'static> {
    env.end_with(Verdict::Raise, reason)
}

#[unsafe(no_mangle)]
extern "C" fn enif_has_pending_exception<'a>(env: Env<'a>, reason: Out<Term<'a>>) -> c_int {
    reason.fill(env.exception())
}

#[unsafe(no_mangle)]
extern "C" fn enif_is_exception(env: Env<'_>, term: Term<'_>) -> c_int {
    (term.word() == NONE as usize && env.exception().is_some()).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_consume_timeslice(env: Env<'_>, percent: c_int) -> c_int {
    // A dirty NIF has no time slice.
    let Some(process) = env.process() else { return 0 };
    process.spend(SLICE as usize * percent.clamp(1, 100) as usize / 100);
    (process.spent() >= SLICE as usize).into()
}
