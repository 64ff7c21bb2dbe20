//! Threads and locks for C code, which unlocks without a guard and may end a thread from within.
//!
//! A function that can fail gives an `errno`. The methods of a lock are `unsafe`: it must not move
//! once it is in use, and only its holder may unlock it or wait with it.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::null_mut;

/// A smaller stack may not even hold the thread-local data of the program and its libraries.
const LEAST_STACK: usize = 128 << 10;

pub(crate) type Start = extern "C" fn(*mut c_void) -> *mut c_void;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub(crate) struct Thread(usize);

fn checked(code: c_int) -> Result<(), c_int> {
    if code == 0 { Ok(()) } else { Err(code) }
}

impl Thread {
    pub(crate) fn current() -> Thread {
        // SAFETY: any thread may ask.
        Thread(unsafe { libc::pthread_self() } as usize)
    }

    /// # Safety
    /// `start` may be called with `argument` on another thread.
    pub(crate) unsafe fn start(
        start: Start,
        argument: *mut c_void,
        stack_bytes: Option<usize>,
    ) -> Result<Thread, c_int> {
        let (mut thread, mut attributes) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        let attributes = attributes.as_mut_ptr();
        // SAFETY: the attributes are set up first, and the thread is read only if there is one.
        unsafe {
            checked(libc::pthread_attr_init(attributes))?;
            if let Some(bytes) = stack_bytes {
                libc::pthread_attr_setstacksize(attributes, bytes.max(LEAST_STACK));
            }
            let code = libc::pthread_create(thread.as_mut_ptr(), attributes, start, argument);
            libc::pthread_attr_destroy(attributes);
            checked(code).map(|()| Thread(thread.assume_init() as usize))
        }
    }

    /// # Safety
    /// It was started by [`Thread::start`], and has not been joined.
    pub(crate) unsafe fn join(self) -> Result<*mut c_void, c_int> {
        let mut result = null_mut();
        // SAFETY: as the caller promises.
        checked(unsafe { libc::pthread_join(self.0 as libc::pthread_t, &raw mut result) })?;
        Ok(result)
    }
}

// The `libc` crate declares it as a function that does not unwind.
unsafe extern "C-unwind" {
    /// Ends this thread. No frame on its stack may have a value to drop.
    #[link_name = "pthread_exit"]
    pub(crate) fn exit(result: *mut c_void) -> !;
}

/// The key of a pointer of which each thread has its own.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Key(c_int);

impl Key {
    pub(crate) fn new() -> Result<Key, c_int> {
        let mut key = 0;
        // SAFETY: it writes the key.
        checked(unsafe { libc::pthread_key_create(&raw mut key, None) })?;
        Ok(Key(key as c_int))
    }

    pub(crate) fn delete(self) {
        // SAFETY: the key is one that the system gave.
        unsafe { libc::pthread_key_delete(self.0 as libc::pthread_key_t) };
    }

    pub(crate) fn get(self) -> *mut c_void {
        // SAFETY: the key is one that the system gave.
        unsafe { libc::pthread_getspecific(self.0 as libc::pthread_key_t) }
    }

    pub(crate) fn set(self, value: *mut c_void) {
        // SAFETY: the key is one that the system gave, and nothing reads through the value.
        unsafe { libc::pthread_setspecific(self.0 as libc::pthread_key_t, value) };
    }
}

macro_rules! locks {
    ($($name:ident($type:ident = $initial:ident, $destroy:ident) {
        $($method:ident => $function:ident $(-> $result:ty)?;)*
    })*) => {$(
        pub(crate) struct $name(UnsafeCell<libc::$type>);

        impl $name {
            pub(crate) fn new() -> $name {
                $name(UnsafeCell::new(libc::$initial))
            }

            $(
                pub(crate) unsafe fn $method(&self) $(-> $result)? {
                    // SAFETY: as the caller promises.
                    let _code = unsafe { libc::$function(self.0.get()) };
                    $(<$result>::from(_code))?
                }
            )*
        }

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: nothing uses it any more.
                unsafe { libc::$destroy(self.0.get()) };
            }
        }
    )*};
}

locks! {
    CMutex(pthread_mutex_t = PTHREAD_MUTEX_INITIALIZER, pthread_mutex_destroy) {
        lock => pthread_mutex_lock;
        try_lock => pthread_mutex_trylock -> c_int;
        unlock => pthread_mutex_unlock;
    }
    CCondition(pthread_cond_t = PTHREAD_COND_INITIALIZER, pthread_cond_destroy) {
        signal => pthread_cond_signal;
        broadcast => pthread_cond_broadcast;
    }
    CRwLock(pthread_rwlock_t = PTHREAD_RWLOCK_INITIALIZER, pthread_rwlock_destroy) {
        read => pthread_rwlock_rdlock;
        try_read => pthread_rwlock_tryrdlock -> c_int;
        write => pthread_rwlock_wrlock;
        try_write => pthread_rwlock_trywrlock -> c_int;
        unlock => pthread_rwlock_unlock;
    }
}

impl CCondition {
    pub(crate) unsafe fn wait(&self, mutex: &CMutex) {
        // SAFETY: as the caller promises.
        unsafe { libc::pthread_cond_wait(self.0.get(), mutex.0.get()) };
    }
}
