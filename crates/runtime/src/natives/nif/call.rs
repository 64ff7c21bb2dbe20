//! Calling a NIF.
//!
//! Each has a descriptor that is entered as a function of bytecode is. An ordinary call passes the
//! registers as `argv` and an environment on the native stack, so it allocates and locks nothing.
//!
//! A call that goes on later, in a further step or on a dirty thread, stops at a second descriptor
//! of the NIF. That gives the process its `current_function` meanwhile.

use std::ffi::c_int;
use std::mem::offset_of;
use std::sync::{Arc, Mutex};

use super::dirty::{self, Lane};
use super::env::{Env, Environment, Role};
use super::library::Library;
use super::pointers::{Array, Text};
use super::{deferred, halting};
use crate::heap::atom::{Atom, LENGTH_LIMIT};
use crate::heap::statics::Code;
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap, Resource};
use crate::sys::lock;
use crate::vm::code::{Behaviour, Descriptor, MadeDescriptor, Place, Site};
use crate::vm::process::{Need, Process, Signal, Stop, Top, Transfer};

pub(super) type Function =
    for<'a> unsafe extern "C" fn(Env<'a>, c_int, *const Term<'a>) -> Term<'a>;

/// A function of C, and where it runs.
#[derive(Clone, Copy)]
pub(super) struct Step {
    function: Function,
    lane: Option<Lane>,
}

/// What to do with the term that a step ends with.
#[derive(Clone, Copy)]
pub(super) enum Verdict {
    Return,
    Raise,
    /// It is the tuple of the arguments of a further step.
    Continue(Step),
}

#[repr(C)]
pub(super) struct Nif {
    entry: MadeDescriptor,
    /// Its registers are the list of the first arguments, a [`Paused`], and the last step's term.
    later: MadeDescriptor,
    first: Step,
    library: *const Library,
    pub(super) name: Atom,
    pub(super) arity: u8,
}

// SAFETY: it lies in the library that it points to, and never changes.
unsafe impl Send for Nif {}
// SAFETY: as above.
unsafe impl Sync for Nif {}

/// A call between two steps. It is empty while a dirty thread has the call.
struct Paused(Mutex<Option<Progress>>);

struct Progress {
    /// A purge does not wait for the call, so this keeps its code.
    library: Arc<Library>,
    verdict: Verdict,
    /// The term of a dirty step. That of any other is in a register.
    term: Option<Fragment>,
}

static ENTRY: Behaviour = Behaviour { resume: enter, site: |_| None };

static LATER: Behaviour = Behaviour {
    resume: go_on,
    site: |descriptor| {
        // SAFETY: only the second descriptor of a NIF has this behaviour.
        let nif = unsafe { Nif::around(descriptor, offset_of!(Nif, later)) };
        let (module, name, arity) = (nif.library().module, nif.name, nif.arity);
        Some(Site::lasting(Place { module, name, arity, line: None }, 0))
    },
};

unsafe fn enter(p: &Process, entry: Descriptor, _: u32) -> Option<Code> {
    // SAFETY: only a NIF has this behaviour, and its arguments are in the registers.
    let (nif, arguments) = unsafe {
        let nif = Nif::around(entry, offset_of!(Nif, entry));
        (nif, std::slice::from_raw_parts(p.first_register().cast(), nif.arity.into()))
    };
    if nif.first.lane.is_some() {
        return nif.conclude_first(p, Verdict::Continue(nif.first), None);
    }
    match nif.first.run_in_turn(p, nif.library(), arguments) {
        (Verdict::Return, term) => p.follow(Transfer::Return(term)),
        (verdict, term) => nif.conclude_first(p, verdict, Some(term)),
    }
}

unsafe fn go_on(p: &Process, later: Descriptor, _: u32) -> Option<Code> {
    // SAFETY: only a NIF has this behaviour, and `Nif::pause` has filled the registers.
    let (nif, [first_arguments, paused, term]) =
        unsafe { (Nif::around(later, offset_of!(Nif, later)), p.arguments()) };
    let progress = paused.as_resource::<Paused>().and_then(|paused| lock(&paused.0).take());
    let Progress { library, verdict, term: brought } = progress.expect("its last step has ended");
    let term = brought.map_or(term, |term| p.adopt(term));
    let (verdict, term) = match verdict {
        Verdict::Continue(step) => step.run_in_turn(p, &library, elements(term)),
        _ => (verdict, term),
    };
    nif.conclude(p, first_arguments, verdict, term)
}

fn elements(tuple: Term<'_>) -> &[Term<'_>] {
    tuple.as_tuple().unwrap_or_default()
}

impl Nif {
    pub(super) fn new(library: *const Library, name: Atom, arity: u8, first: Step) -> Nif {
        let entry = MadeDescriptor::new(&ENTRY, 0, arity.into());
        Nif { entry, later: MadeDescriptor::new(&LATER, 0, 3), first, library, name, arity }
    }

    pub(super) fn entry(&self) -> Descriptor {
        self.descriptor(offset_of!(Nif, entry))
    }

    /// Runs its first step here and now, and gives the result if that is an atom.
    pub(super) fn call_back(&self, arguments: &[Term<'_>]) -> Option<Atom> {
        match self.first.run(&Heap::default(), Role::Callback, self.library(), arguments) {
            (Verdict::Return, result) => result.as_atom(),
            _ => None,
        }
    }

    fn descriptor(&self, offset: usize) -> Descriptor {
        // SAFETY: both callers give the offset of a descriptor.
        unsafe { Descriptor::at(std::ptr::from_ref(self) as usize + offset) }
    }

    /// # Safety
    /// `descriptor` lies at `offset` in a NIF, whose library lasts for `'a`.
    #[inline]
    unsafe fn around<'a>(descriptor: Descriptor, offset: usize) -> &'a Nif {
        // SAFETY: as the caller promises.
        unsafe { &*((descriptor.address() - offset) as *const Nif) }
    }

    #[inline]
    fn library(&self) -> &Library {
        // SAFETY: it lies in its library.
        unsafe { &*self.library }
    }

    /// Acts on a first step that has given `term` and no result, or that is yet to run as a dirty
    /// one. The arguments are still in the registers.
    #[cold]
    #[inline(never)]
    fn conclude_first<'a>(
        &self,
        p: &'a Process,
        verdict: Verdict,
        term: Option<Term<'a>>,
    ) -> Option<Code> {
        // SAFETY: the one caller is the NIF's entry, and nothing has changed the registers.
        let arguments =
            unsafe { std::slice::from_raw_parts(p.first_register().cast(), self.arity.into()) };
        let term = term.unwrap_or_else(|| p.tuple(arguments));
        self.conclude(p, p.list(arguments.iter().copied()), verdict, term)
    }

    /// Acts on the end of a step.
    #[inline(never)]
    fn conclude<'a>(
        &self,
        p: &'a Process,
        first_arguments: Term<'a>,
        verdict: Verdict,
        term: Term<'a>,
    ) -> Option<Code> {
        match verdict {
            Verdict::Return => p.follow(Transfer::Return(term)),
            Verdict::Continue(step) => p.follow(self.pause(p, first_arguments, step, term)),
            Verdict::Raise => {
                let module = self.library().module.term();
                let entry = p.tuple(&[module, self.name.term(), first_arguments, Term::NIL]);
                // SAFETY: both terms are on the process's heap.
                unsafe { p.raise(atom!(error), term, Top::Entry(entry)) };
                p.unwind(None)
            }
        }
    }

    /// Ends the turn, and has `step` run after that.
    fn pause<'a>(
        &self,
        p: &'a Process,
        first_arguments: Term<'a>,
        step: Step,
        arguments: Term<'a>,
    ) -> Transfer<'a> {
        let (library, later) = (self.library().shared(), self.descriptor(offset_of!(Nif, later)));
        let Some(lane) = step.lane else {
            let progress = Progress { library, verdict: Verdict::Continue(step), term: None };
            let paused = p.wrap(Paused(Mutex::new(Some(progress))), 0);
            return p
                .suspend(Stop::Yield, p.call_entry(later, &[first_arguments, paused, arguments]));
        };
        let paused = p.wrap(Paused(Mutex::new(None)), 0);
        let waiting =
            p.wait(Need::Reply, p.call_entry(later, &[first_arguments, paused, Term::NIL]));
        // The step has a copy of its arguments, so the process can be collected or killed meanwhile.
        let call = DirtyCall {
            pid: p.pid(),
            paused: Resource::shared(paused).expect("it is a resource"),
            library,
            step,
            arguments: Fragment::new(arguments),
        };
        call.enqueue(lane);
        waiting
    }
}

impl Step {
    /// Nothing if `flags` are neither 0 nor one of the two for dirty NIFs.
    pub(super) fn new(function: Function, flags: c_int) -> Option<Step> {
        let lane = match flags {
            0 => None,
            1 => Some(Lane::Cpu),
            2 => Some(Lane::Io),
            _ => return None,
        };
        Some(Step { function, lane })
    }

    #[inline]
    fn run_in_turn<'a>(
        self,
        p: &'a Process,
        library: &Library,
        arguments: &[Term<'a>],
    ) -> (Verdict, Term<'a>) {
        deferred::catch_up();
        self.run(p, Role::Call(p), library, arguments)
    }

    #[inline]
    fn run<'a>(
        self,
        heap: &'a Heap,
        role: Role<'a>,
        library: &Library,
        arguments: &[Term<'a>],
    ) -> (Verdict, Term<'a>) {
        let _delay = library.delays_halt().then(halting::Delay::begin);
        let env = Environment::new(heap, role, &library.private);
        // SAFETY: the library is loaded, and gave this function for these arguments.
        let returned =
            unsafe { (self.function)(&env, arguments.len() as c_int, arguments.as_ptr()) };
        let (verdict, term) = env.outcome(returned);
        // SAFETY: the terms of an environment lie in its heap, which outlasts it.
        (verdict, unsafe { Term::from_word(term.word()) })
    }
}

/// A call whose next step is dirty.
struct DirtyCall {
    pid: Term<'static>,
    paused: Arc<Resource>,
    library: Arc<Library>,
    step: Step,
    arguments: Fragment,
}

impl DirtyCall {
    fn enqueue(self, lane: Lane) {
        dirty::run(lane, Box::new(move || self.run()));
    }

    fn run(self) {
        let DirtyCall { pid, paused, library, step, arguments } = self;
        let (verdict, term) = if super::messages::is_alive(pid) {
            let heap = Heap::default();
            let arguments = elements(heap.adopt(arguments));
            let (verdict, term) = step.run(&heap, Role::Dirty(pid), &library, arguments);
            (verdict, Fragment::new(term))
        } else {
            (Verdict::Return, Fragment::new(Term::NIL))
        };
        if let Verdict::Continue(step @ Step { lane: Some(lane), .. }) = verdict {
            return DirtyCall { pid, paused, library, step, arguments: term }.enqueue(lane);
        }
        let Paused(progress) = paused.value.downcast_ref().expect("it is a paused call");
        *lock(progress) = Some(Progress { library, verdict, term: Some(term) });
        let wake = |process: Option<&Process>| {
            if let Some(process) = process {
                process.life.need.set(Need::Nothing);
            }
        };
        Signal::Visit(Box::new(wake)).send(pid);
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        // Its process was killed, and this may be all that keeps the library from unloading.
        if let Some(progress) = lock(&self.0).take() {
            deferred::run(move || drop(progress));
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_schedule_nif<'a>(
    env: Env<'a>,
    name: Text<'_>,
    flags: c_int,
    function: Function,
    count: c_int,
    arguments: Array<'_, Term<'a>>,
) -> Term<'a> {
    let (Some(step), Ok(count)) = (Step::new(function, flags), u8::try_from(count)) else {
        return env.badarg();
    };
    if name.bytes().len() > LENGTH_LIMIT {
        return env.badarg();
    }
    // SAFETY: C gives that many arguments.
    env.end_with(Verdict::Continue(step), env.tuple(unsafe { arguments.take(count.into()) }))
}
