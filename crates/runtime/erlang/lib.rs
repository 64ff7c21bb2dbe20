//! The Erlang half of erlcast's runtime, as text. It is a crate of its own so that the compiler's
//! queries can read these modules without depending on the runtime's Rust.
//!
//! ```
//! assert!(erlcast_shipped::FILES.iter().any(|(name, _)| *name == "erlcast_boot.erl"));
//! ```

#![forbid(unsafe_code)]

/// The file name and text of each module and header.
pub static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));
