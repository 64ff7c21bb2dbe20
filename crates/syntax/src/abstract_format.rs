//! The syntax tree to and from Erlang's abstract format, annotations included.
//!
//! The format nests one level for each element of a list, so a long literal is far deeper than a
//! [`Term`] should be. [`encode`] and [`decode`] therefore work on the external term format
//! directly and have no such limit, while [`to_terms`] and [`from_terms`] are built on them.

mod decode;
mod encode;

use std::fmt;

use erlcast_term::{Term, etf};

pub(crate) use self::decode::{expr_from_term, read_forms};
pub(crate) use self::encode::expr_to_term;
use crate::FileId;
use crate::ast::Module;

/// The list of the module's forms and a last `{eof, Location}`, in the external term format.
///
/// A missing node becomes the atom `'$missing'`.
pub fn encode(module: &Module) -> Vec<u8> {
    encode::module(module)
}

/// Reads a list of forms from the external term format. Their empty spans are in `file`.
pub fn decode(file: FileId, bytes: &[u8]) -> Result<Module, Error> {
    read_forms(file, etf::Reader::new(&etf::payload(bytes)?))
}

/// The forms of [`encode`] as terms, unless one nests deeper than [`erlcast_term::MAX_DEPTH`].
pub fn to_terms(module: &Module) -> Result<Vec<Term>, Error> {
    Ok(etf::decode(&encode(module))?.as_list().unwrap_or_default().to_vec())
}

/// The module that `forms` describe. Their empty spans are in `file`.
pub fn from_terms(file: FileId, forms: &[Term]) -> Result<Module, Error> {
    decode(file, &etf::encode(&Term::list(forms.iter().cloned())))
}

/// Why a term is not a list of forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// It is no sound term, or is nested too deeply.
    Term(etf::Error),
    /// Something else stands where the named part should.
    Expected(&'static str),
}

impl From<etf::Error> for Error {
    fn from(error: etf::Error) -> Error {
        Error::Term(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Term(error) => error.fmt(f),
            Error::Expected(what) => write!(f, "expected {what} in the abstract format"),
        }
    }
}

impl std::error::Error for Error {}
