//! The NIFs of the module `crypto`, on OpenSSL's libcrypto.
//!
//! An error has OTP's kind, argument and message, since programs match on all three.

mod aead;
mod agreement;
mod cipher;
mod curve;
mod encryption;
mod hash;
mod info;
mod keys;
mod mac;
mod numbers;
mod openssl;
mod random;
mod signatures;

use std::borrow::Cow;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};
use crate::vm::native::{Error, Name, OrBadarg, Outcome};
use crate::vm::process::{Call, Process, Transfer};
use crate::vm::scheduler::pool;

natives! {
    leaf "crypto":"hash_equals_nif"/2 => hash_equals;
    leaf "crypto":"do_exor"/2 => exor;
}

/// The bytes that are hashed or enciphered for one reduction.
const BYTES_PER_REDUCTION: usize = 16;

/// What an operation on keys costs if a scheduler does it.
const REDUCTIONS_PER_OPERATION: usize = 1000;

/// In an error, for a fault of no one argument.
const NO_ARGUMENT: isize = -1;

fn hash_equals<'a>(_: &'a Process, a: Term<'a>, b: Term<'a>) -> Outcome<'a> {
    let (a, b) = a.as_bytes().zip(b.as_bytes()).filter(|(a, b)| a.len() == b.len()).or_badarg()?;
    Ok(Term::bool(openssl::are_equal(&a, &b)))
}

fn exor<'a>(p: &'a Process, a: Term<'a>, b: Term<'a>) -> Outcome<'a> {
    let (a, b) = input(p, a).zip(b.as_iodata()).filter(|(a, b)| a.len() == b.len()).or_badarg()?;
    Ok(p.binary_from(a.len(), |out| out.extend(a.iter().zip(&*b).map(|(a, b)| a ^ b))))
}

/// The error that `crypto`'s Erlang code turns into `{Kind, {File, Line}, Message}`. Arguments
/// count from 0.
#[cold]
fn failure<'a>(heap: &'a Heap, kind: Term<'a>, argument: isize, message: &str) -> Error<'a> {
    let place = heap.map([
        (atom!(c_file_name), heap.string("crypto")),
        (atom!(c_file_line_num), Term::small(0)),
        (atom!(c_function_arg_num), Term::small(argument)),
    ]);
    Error::Reason(heap.tuple(&[kind, place, heap.string(message)]))
}

#[cold]
fn blame<'a>(heap: &'a Heap, argument: isize, message: &str) -> Error<'a> {
    failure(heap, atom!(badarg), argument, message)
}

#[cold]
fn fail<'a>(heap: &'a Heap, message: &str) -> Error<'a> {
    failure(heap, atom!(error), NO_ARGUMENT, message)
}

trait OrFailure<T> {
    /// For an argument that did not convert.
    fn or_blame<'a>(self, heap: &'a Heap, argument: isize, message: &str) -> Result<T, Error<'a>>;
    /// For something that the library would not do.
    fn or_fail<'a>(self, heap: &'a Heap, message: &str) -> Result<T, Error<'a>>;
    /// The same, where an argument is the cause.
    fn or_fail_at<'a>(self, heap: &'a Heap, argument: isize, message: &str)
    -> Result<T, Error<'a>>;
}

impl<T> OrFailure<T> for Option<T> {
    fn or_blame<'a>(self, heap: &'a Heap, argument: isize, message: &str) -> Result<T, Error<'a>> {
        self.ok_or_else(|| blame(heap, argument, message))
    }

    fn or_fail<'a>(self, heap: &'a Heap, message: &str) -> Result<T, Error<'a>> {
        self.ok_or_else(|| fail(heap, message))
    }

    fn or_fail_at<'a>(
        self,
        heap: &'a Heap,
        argument: isize,
        message: &str,
    ) -> Result<T, Error<'a>> {
        self.ok_or_else(|| failure(heap, atom!(error), argument, message))
    }
}

/// The bytes of iodata, for which it charges.
fn input<'a>(p: &'a Process, data: Term<'a>) -> Option<Cow<'a, [u8]>> {
    data.as_iodata().inspect(|bytes| p.spend(bytes.len() / BYTES_PER_REDUCTION))
}

/// A binary of at most `room` bytes. `fill` writes them in place, and gives their number.
fn output<'a, E>(
    heap: &'a Heap,
    room: usize,
    fill: impl FnOnce(&mut [u8]) -> Result<usize, E>,
) -> Result<Term<'a>, E> {
    let mut size = Ok(0);
    let whole = heap.bits_with(room * 8, |out| size = fill(out));
    let size = size?;
    if size == room {
        return Ok(whole);
    }
    Ok(heap.sub_bits(whole.as_bits().expect("it is a binary").slice(0, size * 8)))
}

/// The state that a reference stands for, if calls change it in place.
fn state<T: 'static>(term: Term<'_>) -> Option<MutexGuard<'_, T>> {
    Some(term.as_resource::<Mutex<T>>()?.lock().unwrap_or_else(PoisonError::into_inner))
}

/// The size of a binary, or 0, for guessing how long an operation will take.
fn size_of_binary(term: Term<'_>) -> usize {
    term.as_bits().map_or(0, |bits| bits.len() / 8)
}

/// A native that may take long, and so needs only a heap.
struct Work<const N: usize> {
    name: Name,
    /// Whether it is likely to take more than about a millisecond, which is what a time slice is.
    is_slow: fn([Term<'_>; N]) -> bool,
    run: for<'a> fn(&'a Heap, [Term<'a>; N]) -> Outcome<'a>,
}

impl<const N: usize> Work<N> {
    const fn new(
        name: &'static str,
        is_slow: fn([Term<'_>; N]) -> bool,
        run: for<'a> fn(&'a Heap, [Term<'a>; N]) -> Outcome<'a>,
    ) -> Self {
        Work { name: Name { module: "crypto", name }, is_slow, run }
    }

    /// Does it at once, or else off the schedulers. Then, as on OTP's dirty schedulers, the
    /// process can be killed meanwhile, and the work goes on.
    fn call<'a>(
        &'static self,
        p: &'a Process,
        arguments: [Term<'a>; N],
    ) -> Result<Transfer<'a>, Error<'a>> {
        if !(self.is_slow)(arguments) {
            p.spend(REDUCTIONS_PER_OPERATION);
            return (self.run)(p, arguments).map(Transfer::Return);
        }
        let copy = Fragment::new(p.tuple(&arguments));
        let (caller, transfer) = p.await_reply(Call(&self.name, &arguments));
        pool::run(move || {
            let heap = Heap::default();
            let arguments = heap.adopt(copy).as_array().expect("it is the tuple of arguments");
            match (self.run)(&heap, arguments) {
                Ok(result) => caller.reply(Ok(Fragment::new(result))),
                Err(Error::Reason(reason)) => caller.raise(Fragment::new(reason)),
                Err(_) => caller.reply(Err(Error::Badarg)),
            }
        });
        Ok(transfer)
    }
}
