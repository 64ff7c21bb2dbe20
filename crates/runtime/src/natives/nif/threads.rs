//! Threads, locks and thread-specific data, which are the system's own with a name attached.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::Mutex;

use super::pointers::{Out, Text};
use crate::sys::c_threads::{self, CCondition, CMutex, CRwLock, Key, Start, Thread};
use crate::sys::lock;
use crate::vm::scheduler;

/// What `enif_thread_type` gives.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C)]
pub(super) enum ThreadKind {
    Other,
    Scheduler,
    DirtyCpu,
    DirtyIo,
}

thread_local! {
    /// What a thread of the pool stands in for.
    static KIND: Cell<Option<ThreadKind>> = const { Cell::new(None) };
}

impl ThreadKind {
    pub(super) fn current() -> ThreadKind {
        let own = || scheduler::current().map_or(ThreadKind::Other, |_| ThreadKind::Scheduler);
        KIND.get().unwrap_or_else(own)
    }

    /// Has this thread be of this kind while it does `work`.
    pub(super) fn during(self, work: impl FnOnce()) {
        let outer = KIND.replace(Some(self));
        work();
        KIND.set(outer);
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_thread_type() -> ThreadKind {
    ThreadKind::current()
}

/// The names of the threads that libraries have started and not joined.
static NAMES: Mutex<BTreeMap<Thread, CString>> = Mutex::new(BTreeMap::new());

fn own_name(name: Text<'_>) -> CString {
    name.get().unwrap_or(c"unknown").into()
}

/// `ErlNifThreadOpts`.
#[repr(C)]
struct Options {
    /// In units of 1024 words, or negative for the default.
    stack_size: c_int,
}

#[unsafe(no_mangle)]
extern "C" fn enif_thread_opts_create(_name: Text<'_>) -> Box<Options> {
    Box::new(Options { stack_size: -1 })
}

#[unsafe(no_mangle)]
extern "C" fn enif_thread_opts_destroy(options: Option<Box<Options>>) {
    drop(options);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_thread_create(
    name: Text<'_>,
    thread: Out<Thread>,
    start: Start,
    argument: *mut c_void,
    options: Option<&Options>,
) -> c_int {
    let units = options.and_then(|options| usize::try_from(options.stack_size).ok());
    let stack_bytes = units.map(|units| units.saturating_mul(1024 * size_of::<usize>()));
    // The new thread may ask for its name at once.
    let mut names = lock(&NAMES);
    // SAFETY: the library gives a function for that argument.
    match unsafe { Thread::start(start, argument, stack_bytes) } {
        Ok(started) => {
            names.insert(started, own_name(name));
            thread.set(started);
            0
        }
        Err(code) => code,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_thread_join(thread: Thread, result: Out<*mut c_void>) -> c_int {
    // Once it is joined, a new thread may get its identity.
    let name = lock(&NAMES).get(&thread).map(|name| name.as_ptr());
    // SAFETY: the library joins a thread of its own, once.
    let value = match unsafe { thread.join() } {
        Ok(value) => value,
        Err(code) => return code,
    };
    let mut names = lock(&NAMES);
    if names.get(&thread).map(|name| name.as_ptr()) == name {
        names.remove(&thread);
    }
    result.set(value);
    0
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn enif_thread_exit(result: *mut c_void) -> ! {
    // SAFETY: only a thread of the library's calls this, so the other frames are its own.
    unsafe { c_threads::exit(result) }
}

#[unsafe(no_mangle)]
extern "C" fn enif_thread_self() -> Thread {
    Thread::current()
}

#[unsafe(no_mangle)]
extern "C" fn enif_equal_tids(left: Thread, right: Thread) -> c_int {
    (left == right).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_thread_name(thread: Thread) -> *const c_char {
    lock(&NAMES).get(&thread).map_or(std::ptr::null(), |name| name.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn enif_tsd_key_create(_name: Text<'_>, key: Out<Key>) -> c_int {
    Key::new().map(|new| key.set(new)).err().unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn enif_tsd_key_destroy(key: Key) {
    key.delete();
}

#[unsafe(no_mangle)]
extern "C" fn enif_tsd_set(key: Key, value: *mut c_void) {
    key.set(value);
}

#[unsafe(no_mangle)]
extern "C" fn enif_tsd_get(key: Key) -> *mut c_void {
    key.get()
}

struct Named<T> {
    inner: T,
    name: Box<CStr>,
}

/// Defines the functions that make, free and name a kind of lock, and those that take only the lock.
macro_rules! locks {
    ($($type:ty: $create:ident, $destroy:ident, $name:ident {
        $($function:ident => $method:ident $(-> $result:ty)?;)*
    })*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $create(name: Text<'_>) -> Box<Named<$type>> {
            Box::new(Named { inner: <$type>::new(), name: own_name(name).into() })
        }

        #[unsafe(no_mangle)]
        extern "C" fn $destroy(lock: Option<Box<Named<$type>>>) {
            drop(lock);
        }

        #[unsafe(no_mangle)]
        extern "C" fn $name(lock: &Named<$type>) -> *const c_char {
            lock.name.as_ptr()
        }

        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $function(lock: &Named<$type>) $(-> $result)? {
                // SAFETY: it stays in its box, and the library unlocks only what it has locked.
                unsafe { lock.inner.$method() }
            }
        )*
    )*};
}

locks! {
    CMutex: enif_mutex_create, enif_mutex_destroy, enif_mutex_name {
        enif_mutex_lock => lock;
        enif_mutex_trylock => try_lock -> c_int;
        enif_mutex_unlock => unlock;
    }
    CCondition: enif_cond_create, enif_cond_destroy, enif_cond_name {
        enif_cond_signal => signal;
        enif_cond_broadcast => broadcast;
    }
    CRwLock: enif_rwlock_create, enif_rwlock_destroy, enif_rwlock_name {
        enif_rwlock_rlock => read;
        enif_rwlock_tryrlock => try_read -> c_int;
        enif_rwlock_runlock => unlock;
        enif_rwlock_rwlock => write;
        enif_rwlock_tryrwlock => try_write -> c_int;
        enif_rwlock_rwunlock => unlock;
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_cond_wait(condition: &Named<CCondition>, mutex: &Named<CMutex>) {
    // SAFETY: both stay in their boxes, and the library holds the mutex.
    unsafe { condition.inner.wait(&mutex.inner) }
}
