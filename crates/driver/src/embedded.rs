//! What the build script puts inside the compiler.

/// A hash of the code that turns source text into final IR.
pub(crate) const FRONT_END: &str = env!("ERLCAST_FRONT_END_HASH");

/// A hash of the code that turns final IR into objects.
#[cfg(feature = "codegen")]
pub(crate) const BACK_END: &str = env!("ERLCAST_BACK_END_HASH");

/// The runtime's static library, for the machine that the compiler runs on.
#[cfg(feature = "codegen")]
pub(crate) static RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.a"));

/// A hash of [`RUNTIME`].
#[cfg(feature = "codegen")]
pub(crate) const RUNTIME_HASH: &str = env!("ERLCAST_RUNTIME_HASH");

/// The folder that the shipped files appear to lie in.
pub(crate) const SHIPPED_FOLDER: &str = "<erlcast>";

/// The name and text of each Erlang module and header that ships with the runtime.
pub(crate) static SHIPPED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/shipped.rs"));
