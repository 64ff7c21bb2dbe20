//! What generated code calls to stop, grow or raise: see `erlcast_abi::helpers`.

use erlcast_abi::process::SLICE;
use erlcast_abi::term::CONS;

use super::run::Next;
use super::{Process, Stop};
use crate::heap::statics::Code;
use crate::vm::code::{Descriptor, Site};

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_preempt_entry(process: &Process) -> Option<Code> {
    // SAFETY: the operand of this stub is a descriptor.
    let entry = unsafe { Descriptor::at(process.resume.get()) };
    process.next.set(Next::Reenter(entry));
    // The entry will spend its reduction again.
    process.reductions.set(process.reductions.get() + 1);
    let (used, size) = process.stack_words();
    if size - used < entry.frame_words() {
        // SAFETY: generated code calls this, so no native is looking at the frames.
        unsafe { process.make_room_below(process.frame.get(), entry.frame_words()) };
    }
    None
}

#[unsafe(no_mangle)]
extern "C" fn erlcast_preempt_return(process: &Process) -> Option<Code> {
    process.next.set(Next::Return(process.resume.get() as u16));
    None
}

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_resume(process: &Process) -> Option<Code> {
    let descriptor = process.innermost().descriptor();
    if let Some(behaviour) = descriptor.behaviour() {
        // SAFETY: the registers hold what the frame's call has given.
        return unsafe { (behaviour.resume)(process, descriptor, process.resume_index()) };
    }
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
    let (kind, operands) = site.raise();
    // SAFETY: as above.
    unsafe { process.record_raise(kind, operands) };
    process.unwind(Some(site))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_catch(process: &Process, site: Site) -> usize {
    if process.is_aborted() {
        return 0;
    }
    let (kind, operands) = site.raise();
    // SAFETY: the site's operands are in the registers.
    unsafe { process.record_raise(kind, operands) };
    process.capture_trace(Some(site), false);
    process.notice_heap();
    1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_diverted_call(process: &Process) -> Option<Code> {
    // SAFETY: the operand of this stub is the number of arguments.
    unsafe { process.call_diverted(process.resume.get()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_grow_heap(
    process: &Process,
    top: *mut usize,
    words: usize,
) -> *mut usize {
    process.heap.top.set(top);
    process.set_aside.set(process.set_aside.get() + SLICE as isize);
    process.heap.allocate(words)
}

#[unsafe(no_mangle)]
extern "C" fn erlcast_remember(process: &Process, cell: usize) {
    process.heap.remember(((cell - CONS as usize) as *mut usize).wrapping_add(1));
}
