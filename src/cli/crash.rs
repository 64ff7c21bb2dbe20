//! Reporting the compiler's own bugs: its panics, and crashes, which only LLVM should have.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::sync::Mutex;

/// Where the first panic since the last error happened.
static PANIC: Mutex<Option<String>> = Mutex::new(None);

pub(super) fn install_handlers() {
    hold_panics_back();
    #[cfg(unix)]
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGABRT] {
        // SAFETY: zeros are an action that blocks no signal, and `crashed` takes no lock.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = crashed as *const () as libc::sighandler_t;
            action.sa_flags = libc::SA_ONSTACK | libc::SA_RESETHAND;
            libc::sigaction(signal, &raw const action, std::ptr::null_mut());
        }
    }
}

pub(super) fn take_panic() -> Option<String> {
    PANIC.lock().ok()?.take()
}

/// Holds a panic's message back, to follow the error that names the function being compiled.
fn hold_panics_back() {
    std::panic::set_hook(Box::new(|info| {
        let trace = Backtrace::capture();
        let text = match trace.status() {
            BacktraceStatus::Captured => format!("{info}\n{trace}"),
            _ => info.to_string(),
        };
        if let Ok(mut first) = PANIC.lock() {
            first.get_or_insert(text);
        }
    }));
}

/// Names the function that this thread was compiling, and lets `signal` end the process.
#[cfg(unix)]
extern "C" fn crashed(signal: libc::c_int) {
    let say = |parts: &[&str]| {
        for part in parts {
            // SAFETY: the text has that length.
            unsafe { libc::write(libc::STDERR_FILENO, part.as_ptr().cast(), part.len()) };
        }
    };
    erlcast::codegen::with_current_name(|name| match name {
        Some(name) => say(&["error: internal compiler error in `", name, "`: LLVM crashed\n"]),
        None => say(&["error: internal compiler error: a crash\n"]),
    });
    say(&[erlcast::driver::Error::PLEASE_REPORT, "\n"]);
    // SAFETY: `raise` has no preconditions.
    unsafe { libc::raise(signal) };
}
