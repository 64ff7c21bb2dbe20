//! The runtime that erlcast links into every program: terms, heaps, the collector, stacks, the
//! scheduler and the natives.
//!
//! Generated code reaches it through the C symbols that `erlcast-abi` names, so it has no Rust
//! interface, and it knows nothing of any compiler crate.

/// Checks that fields lie at the offsets, in words, that `erlcast_abi` gives.
macro_rules! assert_fields {
    ($type:ty { $($($field:ident).+: $word:expr),+ $(,)? }) => {
        $(const _: () = assert!(
            offset_of!($type, $($field).+) == $word as usize * size_of::<usize>()
        );)+
    };
}

#[macro_use]
mod heap;
#[macro_use]
mod vm;

mod bytecode;
mod dump;
mod entry;
mod host;
mod io;
mod launch;
mod natives;
mod sys;

#[cfg(feature = "fuzzing")]
pub use {
    bytecode::check_loading, natives::distribution::fuzzing::check_packets,
    natives::terms::external::fuzzing::check_round_trip,
};
