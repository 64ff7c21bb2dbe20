//! What each thread has LLVM working on. A bug in LLVM ends the process, so only a handler of
//! signals can tell the user which function it was.

use std::cell::Cell;
use std::ptr::NonNull;

thread_local! {
    static NAME: Cell<Option<NonNull<str>>> = const { Cell::new(None) };
}

/// Gives `read` the name of what this thread is generating code for, if anything. It neither
/// allocates nor locks, so a handler of signals may call it.
pub fn with_current_name<T>(read: impl FnOnce(Option<&str>) -> T) -> T {
    // SAFETY: a name is set only while a call of `named` on this thread borrows it.
    read(NAME.get().map(|name| unsafe { name.as_ref() }))
}

/// Does `work` with `name` as the current one.
pub(crate) fn named<T>(name: &str, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<NonNull<str>>);

    impl Drop for Restore {
        fn drop(&mut self) {
            NAME.set(self.0);
        }
    }

    let _outer = Restore(NAME.replace(Some(name.into())));
    work()
}
