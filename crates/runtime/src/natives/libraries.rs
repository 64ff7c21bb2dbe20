//! Natives that stand on a library: OTP's compression, cryptography and regular expressions.

pub(crate) mod checksums;
pub(crate) mod crypto;
pub(crate) mod regex;
pub(crate) mod zlib;
pub(crate) mod zstd;
