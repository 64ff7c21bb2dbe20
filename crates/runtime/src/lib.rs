//! The runtime that erlcast links into every program: terms, heaps, the collector, stacks, the
//! scheduler and the natives.
//!
//! Generated code reaches it through the C symbols that `erlcast-abi` names, so it has no Rust
//! interface, and it knows nothing of any compiler crate.

#[macro_use]
mod atom;
#[macro_use]
mod native;

mod code;
mod fault;
mod float_text;
mod heap;
mod integer;
mod natives;
mod process;
mod program;
mod settings;
mod term;
