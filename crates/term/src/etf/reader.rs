//! Reading the external term format.

use std::sync::Arc;

use num_bigint::{BigInt, Sign};

use super::{Error, tag};
use crate::{Atom, Bits, MAX_ATOM_LENGTH, MAX_DEPTH, MAX_INTEGER_BITS, Mfa, Term, with_stack};

/// A cursor in an encoded term. Clone it to look ahead.
#[derive(Clone, Debug)]
pub struct Reader<'a> {
    rest: &'a [u8],
}

/// The start of a term, up to its first subterm. No count exceeds the bytes that are left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Head<'a> {
    /// An integer that is encoded in at most 32 bits.
    Int(i32),
    /// An atom whose name is encoded as UTF-8 or is ASCII. The bytes are not yet checked.
    Atom(&'a [u8]),
    /// A tuple, with this many elements to follow.
    Tuple(usize),
    /// `[]`.
    Nil,
    /// A list, with this many elements and then its tail to follow.
    List(usize),
    /// A whole proper list of bytes.
    Bytes(&'a [u8]),
    /// Anything else. Nothing has been consumed: [`Reader::term`] reads it.
    Other,
}

impl<'a> Reader<'a> {
    /// Starts at the first byte of a [`payload`](super::payload).
    pub fn new(payload: &'a [u8]) -> Reader<'a> {
        Reader { rest: payload }
    }

    /// Reads the start of the next term.
    #[inline]
    pub fn head(&mut self) -> Result<Head<'a>, Error> {
        let (head, rest) = match *self.rest {
            [tag::SMALL_TUPLE, n, ref rest @ ..] if usize::from(n) <= rest.len() => {
                (Head::Tuple(n.into()), rest)
            }
            [tag::SMALL_INTEGER, value, ref rest @ ..] => (Head::Int(value.into()), rest),
            [tag::SMALL_ATOM_UTF8, n, ref rest @ ..] if usize::from(n) <= rest.len() => {
                let (name, rest) = rest.split_at(n.into());
                (Head::Atom(name), rest)
            }
            [tag::NIL, ref rest @ ..] => (Head::Nil, rest),
            _ => return self.rarer_head(),
        };
        self.rest = rest;
        Ok(head)
    }

    fn rarer_head(&mut self) -> Result<Head<'a>, Error> {
        let start = self.rest;
        let head = match self.byte()? {
            tag::INTEGER => Head::Int(i32::from_be_bytes(self.array()?)),
            tag::LARGE_TUPLE => Head::Tuple(self.count::<4>()?),
            tag::LIST => Head::List(self.count::<4>()?),
            tag::STRING => Head::Bytes(self.counted::<2>()?),
            tag::ATOM_UTF8 => Head::Atom(self.counted::<2>()?),
            tag::ATOM => ascii_atom(self.counted::<2>()?),
            tag::SMALL_ATOM => ascii_atom(self.counted::<1>()?),
            tag::SMALL_TUPLE | tag::SMALL_INTEGER | tag::SMALL_ATOM_UTF8 => {
                return Err(Error::Truncated);
            }
            _ => Head::Other,
        };
        if head == Head::Other {
            self.rest = start;
        }
        Ok(head)
    }

    /// Reads the next term, which may nest [`MAX_DEPTH`] deep.
    pub fn term(&mut self) -> Result<Term, Error> {
        self.term_within(MAX_DEPTH)
    }

    /// Reads the next term, which may nest `depth` deep. The caller's stack must suffice to drop it.
    pub fn term_within(&mut self, depth: usize) -> Result<Term, Error> {
        let depth = depth.checked_sub(1).ok_or(Error::TooDeep)?;
        Ok(match self.head()? {
            Head::Int(value) => Term::Int(value.into()),
            Head::Atom(name) => match std::str::from_utf8(name) {
                Ok(name) => atom(Atom::new(name))?,
                Err(_) => return Err(Error::Invalid("atom")),
            },
            Head::Tuple(count) => Term::Tuple(self.terms(count, depth)?.into()),
            Head::Nil => Term::Nil,
            Head::List(count) => {
                let items = self.terms(count, depth)?;
                Term::list_with_tail(items, with_stack(|| self.term_within(depth))?)
            }
            Head::Bytes(bytes) => Term::list(bytes.iter().map(|&byte| Term::Int(byte.into()))),
            Head::Other => self.other(depth)?,
        })
    }

    fn terms(&mut self, count: usize, depth: usize) -> Result<Vec<Term>, Error> {
        let mut terms = Vec::with_capacity(count.min(256));
        with_stack(|| {
            for _ in 0..count {
                terms.push(self.term_within(depth)?);
            }
            Ok(terms)
        })
    }

    fn other(&mut self, depth: usize) -> Result<Term, Error> {
        let latin1 = |name: &[u8]| atom(name.iter().map(|&byte| char::from(byte)).collect());
        match self.byte()? {
            tag::ATOM => latin1(self.counted::<2>()?),
            tag::SMALL_ATOM => latin1(self.counted::<1>()?),
            tag::NEW_FLOAT => {
                Term::float(f64::from_be_bytes(self.array()?)).ok_or(Error::Invalid("float"))
            }
            tag::FLOAT => std::str::from_utf8(self.take(31)?)
                .ok()
                .and_then(|text| Term::float(text.trim_end_matches('\0').parse().ok()?))
                .ok_or(Error::Invalid("float")),
            kind @ (tag::SMALL_BIG | tag::LARGE_BIG) => {
                let size =
                    if kind == tag::SMALL_BIG { self.count::<1>() } else { self.count::<4>() }?;
                let sign = if self.byte()? == 0 { Sign::Plus } else { Sign::Minus };
                let value = BigInt::from_bytes_le(sign, self.take(size)?);
                let fits = value.bits() <= MAX_INTEGER_BITS;
                fits.then(|| Term::integer(value)).ok_or(Error::Invalid("size of an integer"))
            }
            tag::BINARY => Ok(Term::binary(self.counted::<4>()?)),
            tag::BIT_BINARY => {
                let (size, used) = (self.count::<4>()?, self.byte()?);
                let mut bytes = self.take(size)?.to_vec();
                match (bytes.last_mut(), used) {
                    (None, 0) => return Ok(Term::binary([])),
                    (Some(last), 1..=8) => *last &= 0xff << (8 - used),
                    _ => return Err(Error::Invalid("bitstring")),
                }
                let len = size as u64 * 8 - u64::from(8 - used);
                Ok(Term::Bits(Arc::new(Bits { bytes, len })))
            }
            tag::MAP => {
                let count = self.count::<4>()?;
                let mut parts = self.terms(count * 2, depth)?.into_iter();
                match Term::map(std::iter::from_fn(|| Some((parts.next()?, parts.next()?)))) {
                    Term::Map(pairs) if pairs.len() == count => Ok(Term::Map(pairs)),
                    _ => Err(Error::Invalid("map")),
                }
            }
            tag::EXPORT => match &self.terms(3, depth)?[..] {
                [Term::Atom(module), Term::Atom(function), Term::Int(arity @ 0..=255)] => {
                    let mfa = Mfa::new(module.clone(), function.clone(), *arity as u8);
                    Ok(Term::ExternalFun(Arc::new(mfa)))
                }
                _ => Err(Error::Invalid("fun")),
            },
            other => Err(Error::Unsupported(other)),
        }
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8], Error> {
        self.rest.split_off(..count).ok_or(Error::Truncated)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        self.take(N)?.try_into().map_err(|_| Error::Truncated)
    }

    fn byte(&mut self) -> Result<u8, Error> {
        self.array().map(|[byte]| byte)
    }

    /// Reads an `N`-byte count of things that take at least a byte each.
    fn count<const N: usize>(&mut self) -> Result<usize, Error> {
        let count = self.array::<N>()?.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
        if count <= self.rest.len() { Ok(count) } else { Err(Error::Truncated) }
    }

    fn counted<const N: usize>(&mut self) -> Result<&'a [u8], Error> {
        let count = self.count::<N>()?;
        self.take(count)
    }
}

fn ascii_atom(name: &[u8]) -> Head<'_> {
    if name.is_ascii() { Head::Atom(name) } else { Head::Other }
}

fn atom(name: Atom) -> Result<Term, Error> {
    if name.len() > MAX_ATOM_LENGTH && name.chars().count() > MAX_ATOM_LENGTH {
        return Err(Error::Invalid("atom"));
    }
    Ok(Term::Atom(name))
}
