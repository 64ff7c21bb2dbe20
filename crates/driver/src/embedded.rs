//! What the build script puts inside the compiler.

/// A hash of the code that turns source text into final IR, and of this crate's.
pub(crate) const FRONT_END: (&str, &str) = (erlcast_db::FRONT_END, env!("ERLCAST_DRIVER_HASH"));

/// A hash of the code that turns final IR into objects.
pub(crate) const BACK_END: &str = env!("ERLCAST_BACK_END_HASH");

/// The runtime's static library, for the machine that the compiler runs on.
pub(crate) static RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.a"));

/// OpenSSL's library, which the natives of `crypto` call.
pub(crate) static LIBCRYPTO: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libcrypto.a"));

/// A hash of [`RUNTIME`] and [`LIBCRYPTO`].
pub(crate) const RUNTIME_HASH: &str = env!("ERLCAST_RUNTIME_HASH");
