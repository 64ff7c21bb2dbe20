//! What libraries have asked for at the end of the program.

use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};

use super::library::Library;
use crate::natives::system::halt;
use crate::sys::lock;
use crate::vm::scheduler;

struct State {
    libraries: Vec<Weak<Library>>,
    /// The running calls of the libraries that delay a halt.
    calls: usize,
    has_begun: bool,
}

static STATE: Mutex<State> =
    Mutex::new(State { libraries: Vec::new(), calls: 0, has_begun: false });
static CALL_ENDED: Condvar = Condvar::new();

/// Has a halt that flushes tell `library`, and wait for its calls if it wants that.
pub(super) fn enlist(library: &Arc<Library>) {
    let mut state = lock(&STATE);
    state.libraries.retain(|library| library.strong_count() != 0);
    state.libraries.push(Arc::downgrade(library));
    halt::FAREWELL.get_or_init(|| take_leave);
}

fn take_leave() {
    let mut state = lock(&STATE);
    state.has_begun = true;
    let libraries: Vec<_> = state.libraries.iter().filter_map(Weak::upgrade).collect();
    drop(state);
    // These come first, since they are how a library gets its calls to end.
    libraries.iter().for_each(|library| library.announce_halt());
    let waited = CALL_ENDED.wait_while(lock(&STATE), |state| state.calls != 0);
    drop(waited.unwrap_or_else(PoisonError::into_inner));
}

/// A call that a halt waits for.
pub(super) struct Delay(());

impl Delay {
    /// Never returns if the halt has begun.
    #[cold]
    pub(super) fn begin() -> Delay {
        let mut state = lock(&STATE);
        if state.has_begun {
            drop(state);
            loop {
                scheduler::step_aside(std::thread::park);
            }
        }
        state.calls += 1;
        Delay(())
    }
}

impl Drop for Delay {
    #[cold]
    fn drop(&mut self) {
        let mut state = lock(&STATE);
        state.calls -= 1;
        if state.has_begun {
            CALL_ENDED.notify_one();
        }
    }
}
