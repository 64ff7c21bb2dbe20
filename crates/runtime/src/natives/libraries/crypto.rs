//! The NIFs of the module `crypto` for hashes, MACs, symmetric ciphers and random numbers.

mod aead;
mod aes;
mod cipher;
mod hash;
mod mac;

use std::borrow::Cow;
use std::sync::{Mutex, MutexGuard, PoisonError};

use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;
use subtle::ConstantTimeEq;

use crate::heap::term::Term;
use crate::natives::binaries::bitstrings::BIT_LIMIT;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "crypto":"hash_equals_nif"/2 => hash_equals;
    leaf "crypto":"do_exor"/2 => exor;
    leaf "crypto":"mod_exp_nif"/4 => |p, base, exponent, modulus, _| power(p, [base, exponent, modulus]);
    leaf "crypto":"strong_rand_bytes_nif"/1 => random_bytes;
    leaf "crypto":"strong_rand_range_nif"/1 => random_below;
}

/// The bytes that are hashed or enciphered for one reduction.
const BYTES_PER_REDUCTION: usize = 16;

/// The error that `crypto`'s Erlang code turns into `{Kind, {File, Line}, Message}`.
#[cold]
fn failure<'a>(p: &'a Process, kind: Term<'a>, argument: isize, message: &str) -> Error<'a> {
    let place = p.map([
        (atom!(c_file_name), p.string("crypto")),
        (atom!(c_file_line_num), Term::small(0)),
        (atom!(c_function_arg_num), Term::small(argument)),
    ]);
    Error::Reason(p.tuple(&[kind, place, p.string(message)]))
}

/// `.or_blame(p, 0, "Bad key")?` on an argument, counted from 0, that did not convert.
trait OrBlame<T> {
    fn or_blame<'a>(self, p: &'a Process, argument: isize, message: &str) -> Result<T, Error<'a>>;
}

impl<T> OrBlame<T> for Option<T> {
    fn or_blame<'a>(self, p: &'a Process, argument: isize, message: &str) -> Result<T, Error<'a>> {
        self.ok_or_else(|| failure(p, atom!(badarg), argument, message))
    }
}

/// The bytes of iodata, for which it charges.
fn input<'a>(p: &'a Process, data: Term<'a>) -> Option<Cow<'a, [u8]>> {
    data.as_iodata().inspect(|bytes| p.spend(bytes.len() / BYTES_PER_REDUCTION))
}

/// The state that a reference stands for, if calls change it in place.
fn state<T: 'static>(term: Term<'_>) -> Option<MutexGuard<'_, T>> {
    Some(term.as_resource::<Mutex<T>>()?.lock().unwrap_or_else(PoisonError::into_inner))
}

fn hash_equals<'a>(_: &'a Process, a: Term<'a>, b: Term<'a>) -> Outcome<'a> {
    let (a, b) = a.as_bytes().zip(b.as_bytes()).filter(|(a, b)| a.len() == b.len()).or_badarg()?;
    Ok(Term::bool(a.ct_eq(&b).into()))
}

fn exor<'a>(p: &'a Process, a: Term<'a>, b: Term<'a>) -> Outcome<'a> {
    let (a, b) = input(p, a).zip(b.as_iodata()).filter(|(a, b)| a.len() == b.len()).or_badarg()?;
    Ok(p.binary_from(a.len(), |out| out.extend(a.iter().zip(&*b).map(|(a, b)| a ^ b))))
}

/// Modular exponentiation on big-endian bytes. Its time depends on the numbers.
fn power<'a>(p: &'a Process, numbers: [Term<'a>; 3]) -> Outcome<'a> {
    let number = |term: Term<'_>| term.as_bytes().map(|it| UBig::from_be_bytes(&it)).or_badarg();
    let [base, exponent, modulus] = numbers.map(number);
    let (base, exponent, modulus) = (base?, exponent?, modulus?);
    if modulus == UBig::ZERO {
        return (exponent == UBig::ZERO).then(|| p.binary(&[1])).or_badarg();
    }
    if modulus == UBig::ONE {
        return Ok(p.binary(&[]));
    }
    p.spend(size_of_val(exponent.as_words()) * size_of_val(modulus.as_words()));
    Ok(p.binary(&ConstDivisor::new(modulus).reduce(base).pow(&exponent).residue().to_be_bytes()))
}

/// Tells whether the host had entropy.
fn random_fill(bytes: &mut [u8]) -> bool {
    crate::sys::random::fill(bytes).is_ok()
}

/// `false` if the host has no entropy.
fn random_bytes<'a>(p: &'a Process, size: Term<'a>) -> Outcome<'a> {
    let size = size.as_int::<u32>().map(|size| size as usize);
    let size = size.filter(|&size| size <= BIT_LIMIT / 8).or_badarg()?;
    p.spend(size / BYTES_PER_REDUCTION);
    let mut is_filled = false;
    let binary = p.bits_with(size * 8, |bytes| is_filled = random_fill(bytes));
    Ok(if is_filled { binary } else { Term::bool(false) })
}

/// A uniform number below `bound`, both as big-endian bytes, or `false`.
fn random_below<'a>(p: &'a Process, bound: Term<'a>) -> Outcome<'a> {
    let zeros = |bytes: &[u8]| bytes.iter().take_while(|&&byte| byte == 0).count();
    let bound = bound.as_bytes().or_badarg()?;
    let bound = &bound[zeros(&bound)..];
    let mut number = vec![0; bound.len()];
    while !bound.is_empty() && random_fill(&mut number) {
        number[0] &= u8::MAX >> bound[0].leading_zeros();
        if *number < *bound {
            return Ok(p.binary(&number[zeros(&number)..]));
        }
    }
    Ok(Term::bool(false))
}
