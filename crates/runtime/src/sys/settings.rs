//! What a program reads from its environment, and from the flags for the emulator.

use std::num::NonZeroUsize;
use std::sync::{LazyLock, OnceLock};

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

/// What the flags that start with `+` have chosen.
#[derive(Clone, Copy, Default)]
pub(crate) struct Emulator {
    /// The number of scheduler threads, unless [`Settings`] has one.
    pub(crate) schedulers: Option<usize>,
    pub(crate) process_limit: Option<usize>,
    pub(crate) port_limit: Option<usize>,
    pub(crate) atom_limit: Option<usize>,
    /// The bytes that a connection to another node queues before it suspends senders.
    pub(crate) dist_busy_limit: Option<usize>,
    /// Whether `~tp` shows a list of any characters as a string.
    pub(crate) prints_unicode: bool,
    /// The encoding of names and arguments, if that is not the locale's.
    pub(crate) names_are_utf8: Option<bool>,
    pub(crate) bad_names: BadNames,
    pub(crate) ignores_break: bool,
}

/// What a listing does about a file whose name is not UTF-8.
#[derive(Clone, Copy, Default)]
pub(crate) enum BadNames {
    #[default]
    Warning,
    Ignore,
    Error,
}

static EMULATOR: OnceLock<Emulator> = OnceLock::new();

/// This comes before the first process.
pub(crate) fn set_emulator(emulator: Emulator) {
    EMULATOR.get_or_init(|| emulator);
}

#[inline]
pub(crate) fn emulator() -> Emulator {
    EMULATOR.get().copied().unwrap_or_default()
}

/// Reads a number. Empty and 0 mean the default, and anything else that is no number is fatal.
fn count(name: &str) -> Option<NonZeroUsize> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
    let Some(count) = value.to_str().and_then(|text| text.parse().ok()) else {
        eprintln!("erlcast: {name} must be a whole number, not {value:?}");
        std::process::exit(2)
    };
    NonZeroUsize::new(count)
}
