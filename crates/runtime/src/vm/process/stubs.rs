//! What generated code calls to stop, grow or raise: see `erlcast_abi::helpers`.

use erlcast_abi::term::CONS;

use super::run::Next;
use super::{Process, Stop, Top};
use crate::heap::term::Term;
use crate::vm::code::{Code, Descriptor, Site};

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_preempt_entry(process: &Process) -> Option<Code> {
    // SAFETY: the operand of this stub is a descriptor.
    process.next.set(Next::Reenter(unsafe { Descriptor::at(process.resume.get()) }));
    // The entry will spend its reduction again.
    process.reductions.set(process.reductions.get() + 1);
    None
}

#[unsafe(no_mangle)]
extern "C" fn erlcast_preempt_return(process: &Process) -> Option<Code> {
    process.next.set(Next::Return(process.resume.get() as u16));
    None
}

#[unsafe(no_mangle)]
extern "C" fn erlcast_bottom(process: &Process) -> Option<Code> {
    let returned = process.resume.get() == Descriptor::RETURNED as usize;
    process.next.set(Next::Return(returned.into()));
    let stop = if returned { Stop::Returned } else { Stop::Raised };
    process.stop.set(process.stop.get().or(Some(stop)));
    None
}

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_raise(process: &Process) -> Option<Code> {
    // SAFETY: the operand of this stub is a site, whose own operands are in the registers.
    let site = unsafe { Site::at(process.resume.get()) };
    // SAFETY: as above.
    unsafe { process.record_raise(site) };
    process.unwind(Some(site))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_catch(process: &Process, site: Site) -> usize {
    if process.is_aborted() {
        return 0;
    }
    // SAFETY: the site's operands are in the registers.
    unsafe { process.record_raise(site) };
    process.capture_trace(Some(site), false);
    process.notice_heap();
    1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_bad_call(process: &Process) -> Option<Code> {
    // SAFETY: the operand of this stub is the number of arguments.
    unsafe { bad_call(process, process.resume.get()) }
}

/// The step of a call that the runtime arranged, of something that cannot be called so.
pub(super) unsafe extern "C" fn bad_pending_call(process: &Process) -> Option<Code> {
    // SAFETY: the live registers are the arguments and the callee.
    unsafe { bad_call(process, process.next.get().live() - 1) }
}

/// # Safety
/// The registers hold `arity` arguments and then the callee.
unsafe fn bad_call(process: &Process, arity: usize) -> Option<Code> {
    // SAFETY: as the caller promises.
    let (&callee, arguments) = unsafe { process.registers(arity + 1) }.split_last()?;
    let arguments = process.list(arguments.iter().copied());
    let (reason, top) = match callee.as_fun() {
        None => (process.tuple(&[atom!(badfun), callee]), Top::Caller),
        Some(fun) if usize::from(fun.arity()) == arity => {
            let (module, name) = (fun.module().term(), fun.name().term());
            (atom!(undef), Top::Entry(process.tuple(&[module, name, arguments, Term::NIL])))
        }
        Some(_) => {
            (process.tuple(&[atom!(badarity), process.tuple(&[callee, arguments])]), Top::Caller)
        }
    };
    // SAFETY: the registers hold its own terms.
    unsafe { process.raise(atom!(error), reason, top) };
    process.unwind(None)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_grow_stack(
    process: &Process,
    frame: *mut usize,
    words: usize,
) -> *mut usize {
    process.frame.set(frame);
    // SAFETY: generated code calls it, so no native is looking at the frames.
    if unsafe { process.grow_stack(words) } {
        return process.frame.get();
    }
    process.next.set(Next::Return(0));
    process.abort(Stop::ResourceLimit);
    std::ptr::null_mut()
}

#[unsafe(no_mangle)]
extern "C" fn erlcast_grow_heap(process: &Process, words: usize) -> *mut usize {
    let room = process.heap.allocate(words);
    process.notice_heap();
    room
}

#[unsafe(no_mangle)]
extern "C" fn erlcast_remember(process: &Process, cell: usize) {
    process.heap.remember(((cell - CONS as usize) as *mut usize).wrapping_add(1));
    process.notice_heap();
}
