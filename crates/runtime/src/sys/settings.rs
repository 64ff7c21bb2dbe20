//! What a program reads from its environment.

use std::num::NonZeroUsize;
use std::sync::LazyLock;

/// The `ERLCAST_` variables.
pub(crate) struct Settings {
    /// The number of scheduler threads.
    pub(crate) schedulers: Option<NonZeroUsize>,
    /// The most words in one stack.
    pub(crate) stack_limit: Option<NonZeroUsize>,
    /// The most live words in one heap.
    pub(crate) heap_limit: Option<NonZeroUsize>,
    /// Verify and collect the heap at every so many safepoints.
    pub(crate) gc_stress: Option<NonZeroUsize>,
    /// At the end, name so many of the modules that were interpreted most.
    pub(crate) profile: Option<NonZeroUsize>,
}

pub(crate) static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings {
    schedulers: count("ERLCAST_SCHEDULERS"),
    stack_limit: count("ERLCAST_STACK_LIMIT"),
    heap_limit: count("ERLCAST_HEAP_LIMIT"),
    gc_stress: count("ERLCAST_GC_STRESS"),
    profile: count("ERLCAST_PROFILE"),
});

/// Reads a number. Empty and 0 mean the default, and anything else that is no number is fatal.
fn count(name: &str) -> Option<NonZeroUsize> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
    let Some(count) = value.to_str().and_then(|text| text.parse().ok()) else {
        eprintln!("erlcast: {name} must be a whole number, not {value:?}");
        std::process::exit(2)
    };
    NonZeroUsize::new(count)
}
