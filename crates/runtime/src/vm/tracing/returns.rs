//! What happens when a traced call ends, and the accounts of time and memory.
//!
//! To learn of the end of a call, a probe pushes a frame under it, which stack traces do not show.
//! Its slots hold only immediate terms, so it needs no cleaning up if the stack is discarded.
//!
//! ```text
//! purpose | id of the session | address of a probe, or 0 | meta tracer, or nil
//! ```

use std::sync::LazyLock;

use erlcast_abi::code::frame;
use erlcast_abi::term::SMALL_SHIFT;

use super::probe::Probe;
use super::spec::Verdict;
use super::{Tracer, flags, session, tracee};
use crate::heap::Heap;
use crate::heap::statics::Code;
use crate::heap::term::Term;
use crate::sys::clock;
use crate::vm::code::{Behaviour, Descriptor, MadeDescriptor, Place};
use crate::vm::process::{Frame, Process, Transfer};

const SLOTS: usize = 4;

static MARK: Behaviour = Behaviour { resume: end_call, site: |_| None };

/// What a frame is there for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// To report the result, and perhaps an exception. Without a tracer, the process's flags decide.
    Result {
        wants_exception: bool,
        meta: Option<Tracer>,
    },
    ReturnTo,
    /// To go back to charging its probe, which is the caller's.
    Account,
}

impl Purpose {
    pub(super) fn of(verdict: Verdict<'_>, meta: Option<Tracer>) -> Option<Purpose> {
        let Verdict { wants_return, wants_exception, .. } = verdict;
        (wants_return || wants_exception).then_some(Purpose::Result { wants_exception, meta })
    }
}

#[derive(Clone, Copy)]
struct Mark {
    purpose: Purpose,
    session: usize,
    probe: Option<&'static Probe>,
}

impl Mark {
    fn slots(self) -> [Term<'static>; SLOTS] {
        let (code, meta) = match self.purpose {
            Purpose::Result { wants_exception, meta } => (wants_exception.into(), meta),
            Purpose::ReturnTo => (2, None),
            Purpose::Account => (3, None),
        };
        // An address is aligned, and so passes for a small integer.
        let address = self.probe.map_or(0, |probe| std::ptr::from_ref(probe) as isize);
        let [code, session, probe] =
            [code, self.session as isize, address >> SMALL_SHIFT].map(Term::small);
        [code, session, probe, meta.map_or(Term::NIL, Tracer::term)]
    }

    fn of(frame: Frame<'_>) -> Option<Mark> {
        frame.descriptor().behaves_as(&MARK).then_some(())?;
        // SAFETY: `push` has written the slots of such a frame, and a probe is never freed.
        let ([code, session, _, meta], probe) = unsafe {
            let slots = frame.slots().cast::<[Term<'static>; SLOTS]>().read();
            (slots, (slots[2].word() as *const Probe).as_ref())
        };
        let purpose = match code.as_small()? {
            2 => Purpose::ReturnTo,
            3 => Purpose::Account,
            code => Purpose::Result { wants_exception: code == 1, meta: Tracer::of_term(meta) },
        };
        Some(Mark { purpose, session: session.as_int()?, probe })
    }

    fn is_like(self, other: Mark) -> bool {
        (self.purpose, self.session) == (other.purpose, other.session)
    }
}

/// Pushes a frame under the call that is being entered. It gives nothing if the stack is full.
pub(super) fn push(
    p: &Process,
    session: usize,
    probe: Option<&'static Probe>,
    purpose: Purpose,
) -> Option<()> {
    static DESCRIPTOR: LazyLock<MadeDescriptor> =
        LazyLock::new(|| MadeDescriptor::new(&MARK, SLOTS as u32, 0));

    // One such frame serves a chain of tail calls, so that a loop runs in constant stack.
    let mark = Mark { purpose, session, probe };
    let is_shared = !matches!(purpose, Purpose::Result { .. });
    if is_shared && p.frames().map_while(Mark::of).any(|other| mark.is_like(other)) {
        return Some(());
    }
    let descriptor = std::ptr::from_ref(&*DESCRIPTOR) as usize;
    let indices = frame::indices(Descriptor::RETURNED, Descriptor::RAISED) as usize;
    // SAFETY: no frame is in use, and the new one is whole before it becomes the innermost.
    unsafe {
        let new = p.push_frame(p.innermost_frame(), frame::HEADER as usize + SLOTS)?;
        new.add(frame::DESCRIPTOR as usize).write(descriptor);
        new.add(frame::INDICES as usize).write(indices);
        new.add(frame::HEADER as usize).cast::<[Term<'_>; SLOTS]>().write(mark.slots());
        p.set_innermost_frame(new);
    }
    Some(())
}

unsafe fn end_call(p: &Process, descriptor: Descriptor, index: u32) -> Option<Code> {
    let mark = p.frames().next().and_then(Mark::of)?;
    // SAFETY: the frame under this one is in a call.
    unsafe { p.set_innermost_frame(p.innermost_frame().add(descriptor.frame_words())) };
    // SAFETY: a call that has returned has left its result in the first register.
    let result = (index == Descriptor::RETURNED).then(|| unsafe { p.arguments::<1>()[0] });

    match mark.purpose {
        Purpose::Result { wants_exception, meta } if result.is_some() || wants_exception => {
            report_end(p, mark, meta, result);
        }
        Purpose::Result { .. } => {}
        Purpose::ReturnTo => report_return_to(p, mark, result.is_none()),
        Purpose::Account => _ = switch_account(p, mark.session, mark.probe),
    }
    match result {
        Some(result) => p.follow(Transfer::Return(result)),
        None => p.unwind(None),
    }
}

/// Tells of a call's end, unless the process has stopped being traced or has been silenced.
fn tell(p: &Process, session: usize, flag: flags::Flags, fields: &[Term<'_>]) {
    for listener in tracee::listeners(p, flag) {
        if listener.session.id == session && listener.flags & flags::SILENT == 0 {
            listener.tell(p, fields);
        }
    }
}

fn report_end(p: &Process, mark: Mark, meta: Option<Tracer>, result: Option<Term<'_>>) {
    let Some(&Probe { function: (module, name, arity), .. }) = mark.probe else { return };
    let heap = Heap::default();
    let function = heap.tuple(&[module.term(), name.term(), heap.int(arity)]);
    let fields = match result {
        Some(result) => [atom!(return_from), function, result],
        None => [atom!(exception_from), function, heap.tuple(&p.caught()[..2])],
    };
    match meta {
        None => tell(p, mark.session, flags::CALL, &fields),
        Some(tracer) if session::find(mark.session).is_some() => {
            tracee::tell(p, tracer, flags::TIMESTAMP, &fields, clock::monotonic());
        }
        Some(_) => {}
    }
}

fn report_return_to(p: &Process, mark: Mark, has_raised: bool) {
    let mut place = None;
    for frame in p.frames() {
        match Mark::of(frame) {
            // The exception has yet to pass that one, which will tell where it is caught.
            Some(other) if has_raised && mark.is_like(other) => return,
            Some(_) => {}
            None if has_raised && frame.handler().is_none() => {}
            None => {
                place = place_of(frame);
                break;
            }
        }
    }
    let heap = Heap::default();
    let function = place.map_or(atom!(undefined), |place| heap.tuple(&function_of(place)));
    tell(p, mark.session, flags::RETURN_TO, &[atom!(return_to), function]);
}

fn place_of(frame: Frame<'_>) -> Option<Place> {
    frame.site()?.chain().find_map(|site| site.place())
}

/// Where the call that is being entered will return to.
pub(super) fn caller(p: &Process) -> Option<Place> {
    p.frames().find_map(place_of)
}

pub(super) fn function_of(place: Place) -> [Term<'static>; 3] {
    [place.module.term(), place.name.term(), Term::small(place.arity.into())]
}

/// The function that a process's time and memory go to in one session, and since when.
#[derive(Clone, Copy, Default)]
pub(super) struct Account {
    probe: Option<&'static Probe>,
    time: u64,
    /// The size of the heap then, less what collections have freed since.
    words: isize,
}

/// Charges what `p` has spent so far, and has the rest go to `probe`. Gives the one that it went to.
pub(super) fn switch_account(
    p: &Process,
    session: usize,
    probe: Option<&'static Probe>,
) -> Option<&'static Probe> {
    let now = Account { probe, time: clock::now(), words: p.heap.used_words() as isize };
    let mut before = Account::default();
    tracee::update(p, session, &mut |it| before = std::mem::replace(&mut it.account, now));
    let spent = [now.time.saturating_sub(before.time), (now.words - before.words).max(0) as u64];
    before.probe?.setting(session).charge(p, 0, spent);
    before.probe
}

/// At the end of a turn.
pub(super) fn settle_accounts(p: &Process) {
    for it in tracee::subscriptions(p).iter().filter(|it| it.account.probe.is_some()) {
        switch_account(p, it.session.id, it.account.probe);
    }
}

/// At the start of a turn: neither the wait nor the messages that came meanwhile are charged.
pub(super) fn resume_accounts(p: &Process) {
    for it in tracee::subscriptions(p).iter().filter(|it| it.account.probe.is_some()) {
        let now = Account { time: clock::now(), words: p.heap.used_words() as isize, ..it.account };
        tracee::update(p, it.session.id, &mut |it| it.account = now);
    }
}

pub(super) fn notice_collection(p: &Process, freed_words: isize) {
    for it in tracee::subscriptions(p) {
        tracee::update(p, it.session.id, &mut |it| it.account.words -= freed_words);
    }
}
