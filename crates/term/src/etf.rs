//! Erlang's external term format, as `term_to_binary/1` writes it.
//!
//! [`decode`] and [`encode`] handle whole terms. A [`Reader`] and a [`Writer`] go piece by piece,
//! for data that is too large or too deep to be worth building as a [`Term`].

mod reader;
mod writer;

use std::borrow::Cow;
use std::fmt;
use std::io::Read;

pub use self::reader::{Head, Reader};
pub use self::writer::Writer;
use crate::Term;

const VERSION: u8 = 131;

mod tag {
    pub(super) const NEW_FLOAT: u8 = 70;
    pub(super) const BIT_BINARY: u8 = 77;
    pub(super) const COMPRESSED: u8 = 80;
    pub(super) const SMALL_INTEGER: u8 = 97;
    pub(super) const INTEGER: u8 = 98;
    pub(super) const FLOAT: u8 = 99;
    pub(super) const ATOM: u8 = 100;
    pub(super) const SMALL_TUPLE: u8 = 104;
    pub(super) const LARGE_TUPLE: u8 = 105;
    pub(super) const NIL: u8 = 106;
    pub(super) const STRING: u8 = 107;
    pub(super) const LIST: u8 = 108;
    pub(super) const BINARY: u8 = 109;
    pub(super) const SMALL_BIG: u8 = 110;
    pub(super) const LARGE_BIG: u8 = 111;
    pub(super) const EXPORT: u8 = 113;
    pub(super) const SMALL_ATOM: u8 = 115;
    pub(super) const MAP: u8 = 116;
    pub(super) const ATOM_UTF8: u8 = 118;
    pub(super) const SMALL_ATOM_UTF8: u8 = 119;
}

/// Decodes the term at the start of `bytes`, compressed or not.
pub fn decode(bytes: &[u8]) -> Result<Term, Error> {
    Reader::new(&payload(bytes)?).term()
}

/// Encodes `term`, uncompressed.
pub fn encode(term: &Term) -> Vec<u8> {
    let mut writer = Writer::new();
    writer.term(term);
    writer.finish()
}

/// What follows the version byte, inflated if it is compressed: the input of a [`Reader`].
pub fn payload(bytes: &[u8]) -> Result<Cow<'_, [u8]>, Error> {
    match bytes {
        [VERSION, tag::COMPRESSED, rest @ ..] => {
            let (size, data) = rest.split_first_chunk().ok_or(Error::Truncated)?;
            let size = u32::from_be_bytes(*size) as usize;
            // A damaged size must not reserve memory that the data cannot fill.
            let mut inflated = Vec::with_capacity(size.min(data.len().saturating_mul(32)) + 1);
            let mut decoder = flate2::bufread::ZlibDecoder::new(data).take(size as u64 + 1);
            match decoder.read_to_end(&mut inflated) {
                Ok(length) if length == size => Ok(Cow::Owned(inflated)),
                _ => Err(Error::Invalid("compressed data")),
            }
        }
        [VERSION, rest @ ..] => Ok(Cow::Borrowed(rest)),
        [] => Err(Error::Truncated),
        _ => Err(Error::Invalid("version byte")),
    }
}

/// Why some bytes are not a [`Term`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// They end in the middle of a term.
    Truncated,
    /// The named part breaks the format's rules.
    Invalid(&'static str),
    /// The tag is unknown, or that of a value that cannot be written down, such as a pid.
    Unsupported(u8),
    /// The term nests beyond the limit.
    TooDeep,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Truncated => f.write_str("the data ends in the middle of a term"),
            Error::Invalid(what) => write!(f, "invalid {what}"),
            Error::Unsupported(tag) => write!(f, "unsupported kind of term (tag {tag})"),
            Error::TooDeep => f.write_str("a term is nested too deeply"),
        }
    }
}

impl std::error::Error for Error {}
