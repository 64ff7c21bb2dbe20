//! Where a program starts.

use std::ffi::{CStr, c_char, c_int};

use erlcast_abi::program::FAULT_STATUS;

use crate::dump;
use crate::heap::Heap;
use crate::heap::atom::Atom;
use crate::heap::term::{Fun, Term};
use crate::natives::system::os_signals;
use crate::sys::signals::{self, Arrival};
use crate::sys::stdio;
use crate::sys::{allocator, clock, exit};
use crate::vm::process::Process;
use crate::vm::program::{self, Program};
use crate::vm::scheduler::{self, pool, table};

/// What a program's `main` calls. It ends the program rather than return.
///
/// # Safety
/// `argv` has `argc` C strings.
#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_main(
    argc: c_int,
    argv: *const *const c_char,
    program: &'static Program,
) -> c_int {
    allocator::configure();
    program::install(program);
    std::panic::set_hook(Box::new(|panic| {
        stdio::flush_last_words();
        eprintln!("erlcast: internal error: {panic}");
        exit::now(FAULT_STATUS)
    }));
    signals::install_defaults();
    // SAFETY: as the caller promises.
    boot((1..argc as usize).map(|at| unsafe { CStr::from_ptr(*argv.add(at)) }))
}

/// Makes this thread the first scheduler, and starts the first process on it.
pub(crate) fn boot<'a>(arguments: impl Iterator<Item = &'a CStr>) -> ! {
    clock::now();
    stdio::open_missing();
    signals::deliver_to(|arrival| match arrival {
        Arrival::Signal(name) => os_signals::notify(name),
        Arrival::DumpRequest => pool::run(dump::processes),
    });
    scheduler::run(|| {
        let heap = Heap::default();
        let arguments = heap.list(arguments.map(|it| argument(&heap, it.to_bytes())));
        let start = Fun::external(&heap, Atom::known("erlcast_boot"), Atom::known("start"), 1);
        table::insert(|number| Process::new(Term::pid(number), start.term(), &[arguments]));
    })
}

/// The characters of an argument, or its bytes if the locale or the argument is not UTF-8.
fn argument<'a>(heap: &'a Heap, bytes: &[u8]) -> Term<'a> {
    match std::str::from_utf8(bytes) {
        Ok(text) if stdio::locale_is_utf8() => heap.string(text),
        _ => heap.list(bytes.iter().map(|&byte| Term::small(byte.into()))),
    }
}
