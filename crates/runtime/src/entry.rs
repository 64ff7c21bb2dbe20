//! Where a program starts.

use std::ffi::{c_char, c_int};

use erlcast_abi::program::FAULT_STATUS;

use crate::dump;
use crate::heap::Heap;
use crate::heap::atom::Atom;
use crate::heap::term::{Fun, Term};
use crate::launch::{self, Start};
use crate::natives::system::os_signals;
use crate::sys::signals::{self, Arrival};
use crate::sys::stdio;
use crate::sys::{clock, environment, exit};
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
    program::install(program);
    std::panic::set_hook(Box::new(|panic| {
        stdio::flush_last_words();
        eprintln!("erlcast: internal error: {panic}");
        exit::now(FAULT_STATUS)
    }));
    signals::install_defaults();
    stdio::prepare();
    // SAFETY: the arguments are as the caller promises, and no thread has been started.
    boot(&unsafe { launch::prepare(environment::arguments(argc, argv)) })
}

/// Makes this thread the first scheduler, and starts the first process on it.
pub(crate) fn boot(launch: &Start) -> ! {
    clock::now();
    crate::vm::tracing::patterns::interpret_tracers();
    signals::deliver_to(|arrival| match arrival {
        Arrival::Signal(name) => os_signals::notify(name),
        Arrival::DumpRequest => pool::run(dump::processes),
    });
    scheduler::run(|| {
        let heap = Heap::default();
        let arguments = launch.term(&heap);
        let start = Fun::external(&heap, Atom::known("erlcast_boot"), Atom::known("start"), 1);
        table::insert(|number| Process::new(Term::pid(number), start.term(), &[arguments]));
    })
}
