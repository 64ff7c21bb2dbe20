//! What the build script puts inside the compiler.

/// A hash of the code that turns source text into final IR, and of this crate's.
pub(crate) const FRONT_END: (&str, &str) = (erlcast_db::FRONT_END, DRIVER);

/// A hash of this crate's code.
pub(crate) const DRIVER: &str = env!("ERLCAST_DRIVER_HASH");

/// A hash of the code that turns final IR into objects.
pub(crate) const BACK_END: &str = env!("ERLCAST_BACK_END_HASH");

/// The runtime's static library, for the machine that the compiler runs on.
pub(crate) static RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.a"));

/// OpenSSL's library, which the natives of `crypto` call.
pub(crate) static LIBCRYPTO: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libcrypto.a"));

/// An archive of what a link takes in the place of this machine's glibc, or nothing.
pub(crate) static OLD_GLIBC: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/glibc.a"));

/// A hash of the sources that a runtime for another target must have been built from.
pub(crate) const RUNTIME_SOURCES: &str = env!("ERLCAST_RUNTIME_SOURCES_HASH");

/// A hash of [`RUNTIME`], [`LIBCRYPTO`] and [`OLD_GLIBC`].
pub(crate) const RUNTIME_HASH: &str = env!("ERLCAST_RUNTIME_HASH");
