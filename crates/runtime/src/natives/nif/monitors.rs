//! Monitors that resources have on processes. They do not keep a resource alive.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::Ordering;

use super::env::Env;
use super::messages::{self, Pid};
use super::pointers::Out;
use super::resources::Object;
use super::terms::AnyEnv;
use crate::heap::term::{Reference, Term};
use crate::sys::lock;
use crate::vm::process::{Process, Signal};

/// `ErlNifMonitor`: four words of any alignment, of which the first bytes are an id.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Monitor([u8; size_of::<[usize; 4]>()]);

/// The active monitors, from both ends. An object is here only until its destruction begins.
struct Monitors {
    /// By the number of the process and the id.
    of_process: BTreeMap<(usize, u64), Object>,
    of_object: BTreeMap<(Object, u64), usize>,
}

static MONITORS: Mutex<Monitors> =
    Mutex::new(Monitors { of_process: BTreeMap::new(), of_object: BTreeMap::new() });

impl Monitor {
    fn new(id: u64) -> Monitor {
        let mut monitor = Monitor([0; _]);
        monitor.0[..size_of::<u64>()].copy_from_slice(&id.to_ne_bytes());
        monitor
    }

    fn id(&self) -> u64 {
        self.0.first_chunk().map_or(0, |&bytes| u64::from_ne_bytes(bytes))
    }
}

impl Monitors {
    /// Tells whether the monitor was active.
    fn remove(&mut self, object: Object, id: u64) -> bool {
        let Some(process) = self.of_object.remove(&(object, id)) else { return false };
        self.of_process.remove(&(process, id));
        true
    }
}

pub(super) fn remove_all(object: Object) {
    if !object.header().has_monitored.load(Ordering::Relaxed) {
        return;
    }
    let mut monitors = lock(&MONITORS);
    while let Some((&(_, id), _)) =
        monitors.of_object.range((object, 0)..=(object, u64::MAX)).next()
    {
        monitors.remove(object, id);
    }
}

/// Calls `down` for each monitor of a process that is exiting or gone.
fn fire(process: usize) {
    let pid = Term::pid(process);
    loop {
        let mut monitors = lock(&MONITORS);
        let next = monitors.of_process.range((process, 0)..=(process, u64::MAX)).next();
        let Some((&(_, id), &object)) = next else { return };
        monitors.remove(object, id);
        // A resource whose destructor is due hears no more.
        let Some(_alive) = object.header().resource.upgrade() else { continue };
        drop(monitors);
        messages::while_ending(pid, || {
            object.header().kind.call_back(
                |it| it.down,
                // SAFETY: the type gives this callback for the object, which is alive.
                |down, env| unsafe { down(env, object.pointer(), &pid, &Monitor::new(id)) },
            );
        });
    }
}

/// Gives 0, or more if the process is not alive, or less if the type has no `down`.
#[unsafe(no_mangle)]
extern "C" fn enif_monitor_process(
    _: AnyEnv<'_>,
    object: Object,
    target: &Pid,
    monitor: Out<Monitor>,
) -> c_int {
    let header = object.header();
    if header.kind.callbacks().down.is_none() {
        return -1;
    }
    let Some(process) = target.as_pid().filter(|_| messages::is_alive(*target)) else { return 1 };
    let id = Reference::id_after(0);
    // From here on `down` may run on another thread, and compare what it gets with this.
    monitor.set(Monitor::new(id));
    header.has_monitored.store(true, Ordering::Relaxed);
    let mut monitors = lock(&MONITORS);
    monitors.of_process.insert((process, id), object);
    monitors.of_object.insert((object, id), process);
    drop(monitors);
    let watch = move |target: Option<&Process>| match target {
        Some(target) => target.at_exit(|target| fire(target.number())),
        None => fire(process),
    };
    let is_gone = Signal::Visit(Box::new(watch)).try_send(*target).is_err();
    (is_gone && lock(&MONITORS).remove(object, id)).into()
}

/// Gives 0 if the monitor was active.
#[unsafe(no_mangle)]
extern "C" fn enif_demonitor_process(_: AnyEnv<'_>, object: Object, monitor: &Monitor) -> c_int {
    (!lock(&MONITORS).remove(object, monitor.id())).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_compare_monitors(left: &Monitor, right: &Monitor) -> c_int {
    left.id().cmp(&right.id()) as c_int
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_monitor_term<'a>(env: Env<'a>, monitor: &Monitor) -> Term<'a> {
    env.reference(Reference { id: monitor.id(), owner: 0 })
}
