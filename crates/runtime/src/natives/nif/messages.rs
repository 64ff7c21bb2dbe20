//! Pids and ports, and sending to them from any thread.

use std::cell::Cell;
use std::ffi::c_int;
use std::mem::MaybeUninit;

use super::env::{Env, Environment, Role};
use super::pointers::Out;
use super::terms::AnyEnv;
use crate::heap::Heap;
use crate::heap::term::{Reference, Term};
use crate::io::ports;
use crate::vm::process::send_message;
use crate::vm::registry;
use crate::vm::scheduler::table;

/// `ErlNifPid`, which holds a local pid or `undefined`. The header's macros read it as a term.
pub(super) type Pid = Term<'static>;
/// `ErlNifPort`.
type Port = Term<'static>;

thread_local! {
    /// The process whose monitors this thread is calling back. It is still in the table.
    static ENDING: Cell<Option<Pid>> = const { Cell::new(None) };
}

pub(super) fn while_ending(pid: Pid, callback: impl FnOnce()) {
    let outer = ENDING.replace(Some(pid));
    callback();
    ENDING.set(outer);
}

pub(super) fn is_alive(pid: Pid) -> bool {
    let Some(number) = pid.as_pid() else { return false };
    match table::try_hold(number) {
        Some(mut held) => !held.process().life.is_exiting(),
        None => table::contains(number) && ENDING.get() != Some(pid),
    }
}

/// Whether the process that has called the NIF is alive, if there is one.
fn is_caller_alive(env: &Environment<'_>) -> bool {
    match env.role {
        Role::Dirty(pid) => is_alive(pid),
        _ => env.process().is_none_or(|process| !process.life.is_exiting()),
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_self<'a>(env: Env<'_>, place: &'a mut MaybeUninit<Pid>) -> Option<&'a mut Pid> {
    Some(place.write(env.caller()?))
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_local_pid(_: AnyEnv<'_>, term: Term<'_>, pid: Out<Pid>) -> c_int {
    pid.fill(term.as_pid().and(term.as_immediate()))
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_local_port(_: AnyEnv<'_>, term: Term<'_>, port: Out<Port>) -> c_int {
    port.fill(term.as_port().and(term.as_immediate()))
}

#[unsafe(no_mangle)]
extern "C" fn enif_set_pid_undefined(pid: Out<Pid>) {
    pid.set(atom!(undefined));
}

#[unsafe(no_mangle)]
extern "C" fn enif_is_pid_undefined(pid: &Pid) -> c_int {
    (pid.word() == atom!(undefined).word()).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_is_process_alive(_: AnyEnv<'_>, pid: &Pid) -> c_int {
    is_alive(*pid).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_is_current_process_alive(env: Env<'_>) -> c_int {
    (env.caller().is_some() && is_caller_alive(env)).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_is_port_alive(_: AnyEnv<'_>, port: &Port) -> c_int {
    port.as_port().is_some_and(ports::exists).into()
}

fn whereis(env: AnyEnv<'_>, name: Term<'_>) -> Option<Term<'static>> {
    match env.and_then(Environment::process) {
        Some(process) => registry::find(process, name.as_atom()?),
        None => registry::whereis(name.as_atom()?),
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_whereis_pid(env: AnyEnv<'_>, name: Term<'_>, pid: Out<Pid>) -> c_int {
    pid.fill(whereis(env, name).filter(|owner| owner.as_pid().is_some()))
}

#[unsafe(no_mangle)]
extern "C" fn enif_whereis_port(env: AnyEnv<'_>, name: Term<'_>, port: Out<Port>) -> c_int {
    port.fill(whereis(env, name).filter(|owner| owner.as_port().is_some()))
}

#[unsafe(no_mangle)]
extern "C" fn enif_send(env: AnyEnv<'_>, to: &Pid, home: AnyEnv<'_>, message: Term<'_>) -> c_int {
    if !env.is_none_or(is_caller_alive) || !is_alive(*to) {
        return 0;
    }
    send_message(*to, message);
    if let Some(home) = home {
        // SAFETY: the message has been copied, and one thread at a time uses an environment.
        unsafe { home.hand_over() };
    }
    1
}

#[unsafe(no_mangle)]
extern "C" fn enif_port_command(_: AnyEnv<'_>, to: &Port, _: AnyEnv<'_>, data: Term<'_>) -> c_int {
    if !to.as_port().is_some_and(ports::exists) || data.iodata_runs(|_| ()).is_none() {
        return 0;
    }
    // This is what `port_command/2` sends, but with a tag that is no alias, so no answer comes.
    let heap = Heap::default();
    let tag = heap.reference(Reference { id: Reference::id_after(0), owner: 0 });
    send_message(*to, heap.tuple(&[atom!(erlcast_port), tag, heap.tuple(&[atom!(command), data])]));
    1
}
