//! The threads and locks of the NIF API. No library is ever [opened](super::dynamic), so nothing
//! calls these.

use std::ffi::{c_int, c_void};

pub(crate) type Start = extern "C" fn(*mut c_void) -> *mut c_void;

macro_rules! uncalled {
    ($($name:ident { $([$($signature:tt)*])* })*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        #[repr(transparent)]
        pub(crate) struct $name(usize);

        impl $name {
            $(pub(crate) $($signature)* { no_library() })*
        }
    )*};
}

uncalled! {
    Thread {
        [fn current() -> Thread]
        [unsafe fn start(_: Start, _: *mut c_void, _: Option<usize>) -> Result<Thread, c_int>]
        [unsafe fn join(self) -> Result<*mut c_void, c_int>]
    }
    Key {
        [fn new() -> Result<Key, c_int>]
        [fn delete(self)]
        [fn get(self) -> *mut c_void]
        [fn set(self, _: *mut c_void)]
    }
    CMutex {
        [fn new() -> CMutex]
        [unsafe fn lock(&self)]
        [unsafe fn try_lock(&self) -> c_int]
        [unsafe fn unlock(&self)]
    }
    CCondition {
        [fn new() -> CCondition]
        [unsafe fn signal(&self)]
        [unsafe fn broadcast(&self)]
        [unsafe fn wait(&self, _: &CMutex)]
    }
    CRwLock {
        [fn new() -> CRwLock]
        [unsafe fn read(&self)]
        [unsafe fn try_read(&self) -> c_int]
        [unsafe fn write(&self)]
        [unsafe fn try_write(&self) -> c_int]
        [unsafe fn unlock(&self)]
    }
}

pub(crate) unsafe fn exit(_: *mut c_void) -> ! {
    no_library()
}

fn no_library() -> ! {
    unreachable!("only a NIF calls this")
}
