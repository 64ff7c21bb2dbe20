//! Modular powers, and the three formulas of SRP in RFC 5054. Numbers are big-endian bytes.

use super::keys::LARGEST_QUICK_MODULUS;
use super::openssl::{Number, Owned};
use super::{Work, size_of_binary};
use crate::heap::Heap;
use crate::heap::term::Term;
use crate::vm::native::{Error, OrBadarg, Outcome};

natives! {
    transfer "crypto":"mod_exp_nif"/4 => |p, a, b, c, d| POWER.call(p, [a, b, c, d]);
    transfer "crypto":"srp_value_B_nif"/5 => |p, a, b, c, d, e| HOST_KEY.call(p, [a, b, c, d, e]);
    transfer "crypto":"srp_host_secret_nif"/5 => |p, a, b, c, d, e| HOST_SECRET.call(p, [a, b, c, d, e]);
    transfer "crypto":"srp_user_secret_nif"/7 => |p, a, b, c, d, e, f, g| USER_SECRET.call(p, [a, b, c, d, e, f, g]);
}

static POWER: Work<4> = Work::new("mod_exp_nif", any_is_large, power);
static HOST_KEY: Work<5> = Work::new("srp_value_B_nif", any_is_large, host_key);
static HOST_SECRET: Work<5> = Work::new("srp_host_secret_nif", any_is_large, host_secret);
static USER_SECRET: Work<7> = Work::new("srp_user_secret_nif", any_is_large, user_secret);

fn any_is_large<const N: usize>(numbers: [Term<'_>; N]) -> bool {
    numbers.into_iter().any(|number| size_of_binary(number) > LARGEST_QUICK_MODULUS)
}

fn numbers<const N: usize>(terms: [Term<'_>; N]) -> Result<[Owned<Number>; N], Error<'static>> {
    let numbers: Option<Vec<_>> = terms.iter().map(|term| Number::new(&term.as_bytes()?)).collect();
    numbers.and_then(|numbers| numbers.try_into().ok()).or_badarg()
}

fn power<'a>(heap: &'a Heap, [base, exponent, modulus, _]: [Term<'a>; 4]) -> Outcome<'a> {
    let [base, exponent, modulus] = numbers([base, exponent, modulus])?;
    Ok(heap.binary(&base.power(&exponent, &modulus).or_badarg()?.to_bytes(0)))
}

/// `k*v + g^b`.
fn host_key<'a>(heap: &'a Heap, arguments: [Term<'a>; 5]) -> Outcome<'a> {
    let [multiplier, verifier, generator, private, prime] = numbers(arguments)?;
    or_error(heap, || {
        let power = generator.secret_power(&private, &prime)?;
        nonzero(&*multiplier.times(&verifier)?.plus(&power)?, &prime)
    })
}

/// `(A * v^u)^b`.
fn host_secret<'a>(heap: &'a Heap, arguments: [Term<'a>; 5]) -> Outcome<'a> {
    let [verifier, private, scrambler, user_key, prime] = numbers(arguments)?;
    or_error(heap, || {
        let base = verifier.power(&scrambler, &prime)?.times(&*nonzero(&user_key, &prime)?)?;
        base.modulo(&prime)?.secret_power(&private, &prime)
    })
}

/// `(B - k*g^x)^(a + u*x)`.
fn user_secret<'a>(heap: &'a Heap, arguments: [Term<'a>; 7]) -> Outcome<'a> {
    let [private, scrambler, host_key, multiplier, generator, password, prime] =
        numbers(arguments)?;
    or_error(heap, || {
        let mask = generator.secret_power(&password, &prime)?.times(&multiplier)?;
        let base = nonzero(&host_key, &prime)?.minus(&mask)?.modulo(&prime)?;
        base.secret_power(&*scrambler.times(&password)?.plus(&private)?, &prime)
    })
}

/// A public key of zero would fix the secret, whatever the password.
fn nonzero(number: &Number, prime: &Number) -> Option<Owned<Number>> {
    number.modulo(prime).filter(|residue| !residue.is_zero())
}

fn or_error(heap: &Heap, compute: impl FnOnce() -> Option<Owned<Number>>) -> Outcome<'_> {
    Ok(compute().map_or(atom!(error), |number| heap.binary(&number.to_bytes(0))))
}
