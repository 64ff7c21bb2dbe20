//! Random bytes and numbers. They come straight from the host, which spares a program that needs
//! no more than these the start of the library, and if it is closed, the library itself.

use super::openssl::{self, Number};
use super::{BYTES_PER_REDUCTION, input};
use crate::heap::term::Term;
use crate::natives::binaries::bitstrings::BIT_LIMIT;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "crypto":"strong_rand_bytes_nif"/1 => bytes;
    leaf "crypto":"strong_rand_range_nif"/1 => range;
    leaf "crypto":"rand_uniform_nif"/2 => uniform;
    leaf "crypto":"rand_seed_nif"/1 => seed;
}

pub(super) fn fill(bytes: &mut [u8]) -> Option<()> {
    crate::sys::random::fill(bytes).ok()
}

/// `false` if the host has no entropy.
fn bytes<'a>(p: &'a Process, size: Term<'a>) -> Outcome<'a> {
    let size = size.as_int::<u32>().map(|size| size as usize);
    let size = size.filter(|&size| size <= BIT_LIMIT / 8).or_badarg()?;
    p.spend(size / BYTES_PER_REDUCTION);
    let mut filled = None;
    let binary = p.bits_with(size * 8, |bytes| filled = fill(bytes));
    Ok(filled.map_or(Term::bool(false), |()| binary))
}

fn range<'a>(p: &'a Process, bound: Term<'a>) -> Outcome<'a> {
    let number = below(&bound.as_bytes().or_badarg()?);
    Ok(number.map_or(Term::bool(false), |number| p.binary(significant(&number))))
}

/// Its numbers have their size in front, in four bytes.
fn uniform<'a>(p: &'a Process, from: Term<'a>, to: Term<'a>) -> Outcome<'a> {
    let number = |term: Term<'_>| {
        let bytes = term.as_bytes()?;
        let (size, digits) = bytes.split_first_chunk()?;
        Some(digits)
            .filter(|_| u32::from_be_bytes(*size) as usize == digits.len())
            .map(<[u8]>::to_vec)
    };
    let (from, to) = number(from).zip(number(to)).or_badarg()?;
    let (from, to) = (significant(&from), significant(&to));
    if (from.len(), from) >= (to.len(), to) {
        return Err(Error::Badarg);
    }
    let choose = || {
        let from = Number::new(from)?;
        let offset = below(&Number::new(to)?.minus(&from)?.to_bytes(0))?;
        Some(Number::new(&offset)?.plus(&from)?.to_bytes(0))
    };
    let chosen = choose().or_badarg()?;
    Ok(p.binary(&[&(chosen.len() as u32).to_be_bytes(), &*chosen].concat()))
}

fn seed<'a>(p: &'a Process, bytes: Term<'a>) -> Outcome<'a> {
    openssl::seed(&input(p, bytes).or_badarg()?).or_badarg()?;
    Ok(atom!(ok))
}

/// A uniform number below `bound`, both as big-endian bytes.
fn below(bound: &[u8]) -> Option<Vec<u8>> {
    let bound = significant(bound);
    let mask = u8::MAX >> bound.first()?.leading_zeros();
    let mut number = vec![0; bound.len()];
    loop {
        fill(&mut number)?;
        number[0] &= mask;
        if *number < *bound {
            return Some(number);
        }
    }
}

fn significant(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.iter().take_while(|&&byte| byte == 0).count()..]
}
