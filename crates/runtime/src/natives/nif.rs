//! NIFs: functions in shared libraries that were built against OTP's `erl_nif.h`.
//!
//! [`load`] opens a library and puts its functions in the place of a module's, [`call`] runs them,
//! and the other modules are the `enif_*` functions that they call back. A term is the same word on
//! both sides. Since allocation never collects, the terms of a call stay put until it returns.
//!
//! Nothing else in the runtime names this code, so only a program that can load a NIF links it.
//!
//! An `enif_*` function relies on the contract in OTP's manual, as BEAM's does. One that is not
//! `unsafe` takes only types whose values that contract makes valid, and no Rust code calls it with
//! others.

mod binaries;
mod call;
mod deferred;
mod dirty;
mod env;
mod halting;
mod library;
mod load;
mod maps;
mod messages;
mod monitors;
mod pointers;
mod print;
mod resource_types;
mod resources;
mod select;
mod system;
mod terms;
mod text;
mod threads;
mod vectors;
