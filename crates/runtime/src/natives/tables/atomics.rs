//! `atomics`, and the arrays behind `counters` with `write_concurrency`.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use crate::heap::Resource;
use crate::heap::term::Term;
use crate::natives::terms::tuples;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;
use crate::vm::scheduler;

natives! {
    leaf "erts_internal":"atomics_new"/2 => new_atomics;
    leaf "atomics":"get"/2 => |p, array, at| cell(array, at).map(|it| it.term(p, it.word.load(SeqCst)));
    leaf "atomics":"put"/3 => |p, array, at, value| exchange(p, array, at, value).map(|_| atom!(ok));
    leaf "atomics":"exchange"/3 => exchange;
    leaf "atomics":"add"/3 => |p, array, at, step| add(p, array, at, step).map(|_| atom!(ok));
    leaf "atomics":"add_get"/3 => add;
    leaf "atomics":"compare_exchange"/4 => compare_exchange;
    leaf "atomics":"info"/1 => atomics_info;

    leaf "erts_internal":"counters_new"/1 => new_counters;
    leaf "erts_internal":"counters_get"/2 => get_counter;
    leaf "erts_internal":"counters_add"/3 => add_to_counter;
    leaf "erts_internal":"counters_put"/3 => set_counter;
    leaf "erts_internal":"counters_info"/1 => counters_info;
}

struct Atomics {
    words: Box<[AtomicU64]>,
    is_signed: bool,
}

/// One of an [`Atomics`].
struct Cell<'a> {
    word: &'a AtomicU64,
    is_signed: bool,
}

impl Cell<'_> {
    #[inline]
    fn term<'a>(&self, p: &'a Process, word: u64) -> Term<'a> {
        if self.is_signed { p.int(word as i64) } else { p.int(word) }
    }

    #[inline]
    fn word_for(&self, value: Term<'_>) -> Result<u64, Error<'static>> {
        if self.is_signed { value.as_int::<i64>().map(|it| it as u64) } else { value.as_int() }
            .or_badarg()
    }
}

/// A step may be of either kind, since the sum wraps.
#[inline]
fn step_word(step: Term<'_>) -> Result<u64, Error<'static>> {
    step.as_int::<i64>().map(|it| it as u64).or_else(|| step.as_int()).or_badarg()
}

/// The size of a new array, each of whose elements takes `bytes`.
fn size(term: Term<'_>, bytes: usize) -> Result<usize, Error<'static>> {
    if !term.is_integer() || term.compare(Term::small(0)).is_le() {
        return Err(Error::Badarg);
    }
    term.as_int().filter(|&size| size < isize::MAX as usize / 2 / bytes).ok_or(Error::SystemLimit)
}

fn share<'a>(p: &'a Process, bytes: usize, array: impl Any + Send + Sync) -> Term<'a> {
    p.resource(Arc::new(Resource { id: p.make_reference().id, bytes, value: Box::new(array) }))
}

fn new_atomics<'a>(p: &'a Process, count: Term<'a>, options: Term<'a>) -> Outcome<'a> {
    let count = size(count, size_of::<u64>())?;
    let is_signed = options.as_small().or_badarg()? & 1 != 0;
    let words: Box<[_]> = (0..count).map(|_| AtomicU64::new(0)).collect();
    Ok(share(p, size_of_val(&*words), Atomics { words, is_signed }))
}

#[inline]
fn cell<'a>(array: Term<'a>, position: Term<'a>) -> Result<Cell<'a>, Error<'static>> {
    let Atomics { words, is_signed } = array.as_resource().or_badarg()?;
    Ok(Cell {
        word: &words[tuples::index(position, words.len()).or_badarg()?],
        is_signed: *is_signed,
    })
}

#[inline]
fn exchange<'a>(p: &'a Process, array: Term<'a>, at: Term<'a>, value: Term<'a>) -> Outcome<'a> {
    let cell = cell(array, at)?;
    Ok(cell.term(p, cell.word.swap(cell.word_for(value)?, SeqCst)))
}

#[inline]
fn add<'a>(p: &'a Process, array: Term<'a>, at: Term<'a>, step: Term<'a>) -> Outcome<'a> {
    let (cell, step) = (cell(array, at)?, step_word(step)?);
    Ok(cell.term(p, cell.word.fetch_add(step, SeqCst).wrapping_add(step)))
}

fn compare_exchange<'a>(
    p: &'a Process,
    array: Term<'a>,
    at: Term<'a>,
    expected: Term<'a>,
    desired: Term<'a>,
) -> Outcome<'a> {
    let cell = cell(array, at)?;
    let (expected, desired) = (cell.word_for(expected)?, cell.word_for(desired)?);
    let outcome = cell.word.compare_exchange(expected, desired, SeqCst, SeqCst);
    Ok(outcome.map_or_else(|actual| cell.term(p, actual), |_| atom!(ok)))
}

fn atomics_info<'a>(p: &'a Process, array: Term<'a>) -> Outcome<'a> {
    let Atomics { words, is_signed } = array.as_resource().or_badarg()?;
    let (min, max) = match is_signed {
        true => (p.int(i64::MIN), p.int(i64::MAX)),
        false => (p.int(u64::MIN), p.int(u64::MAX)),
    };
    let (size, memory) = (p.int(words.len()), p.int(size_of::<Resource>() + size_of_val(&**words)));
    Ok(p.map([(atom!(max), max), (atom!(memory), memory), (atom!(min), min), (atom!(size), size)]))
}

/// Each scheduler adds to a share of its own, in cache lines that no other writes.
struct Counters {
    /// For each [`Line::WORDS`] counters, a line for each share.
    lines: Box<[Line]>,
    shares: usize,
    size: usize,
}

#[derive(Default)]
#[repr(align(64))]
struct Line([AtomicU64; Line::WORDS]);

impl Line {
    const WORDS: usize = 8;
}

/// One of [`Counters`].
struct Counter<'a> {
    lines: &'a [Line],
    at: usize,
}

impl Counter<'_> {
    fn sum(&self) -> i64 {
        self.lines.iter().fold(0_u64, |sum, line| sum.wrapping_add(line.0[self.at].load(SeqCst)))
            as i64
    }

    #[inline]
    fn add(&self, step: u64) {
        let line = self.lines.get(scheduler::current().unwrap_or(0)).unwrap_or(&self.lines[0]);
        line.0[self.at].fetch_add(step, Relaxed);
    }
}

fn new_counters<'a>(p: &'a Process, count: Term<'a>) -> Outcome<'a> {
    // The last share is no scheduler's, and takes what `put` changes.
    let shares = scheduler::count() + 1;
    let size = size(count, shares * size_of::<u64>())?;
    let lines: Box<[_]> =
        (0..size.div_ceil(Line::WORDS) * shares).map(|_| Line::default()).collect();
    Ok(share(p, size_of_val(&*lines), Counters { lines, shares, size }))
}

#[inline]
fn counter<'a>(array: Term<'a>, position: Term<'a>) -> Result<Counter<'a>, Error<'static>> {
    let Counters { lines, shares, size } = array.as_resource().or_badarg()?;
    let at = tuples::index(position, *size).or_badarg()?;
    Ok(Counter { lines: &lines[at / Line::WORDS * shares..][..*shares], at: at % Line::WORDS })
}

fn get_counter<'a>(p: &'a Process, array: Term<'a>, at: Term<'a>) -> Outcome<'a> {
    Ok(p.int(counter(array, at)?.sum()))
}

fn add_to_counter<'a>(
    _: &'a Process,
    array: Term<'a>,
    at: Term<'a>,
    step: Term<'a>,
) -> Outcome<'a> {
    counter(array, at)?.add(step_word(step)?);
    Ok(atom!(ok))
}

/// Of two at once one wins, and an addition meanwhile counts as either before or after.
fn set_counter<'a>(_: &'a Process, array: Term<'a>, at: Term<'a>, value: Term<'a>) -> Outcome<'a> {
    let (Counter { lines, at }, value) = (counter(array, at)?, value.as_int::<i64>().or_badarg()?);
    let (base, lines) = lines.split_last().or_badarg()?;
    base.0[at].store(value.wrapping_sub(Counter { lines, at }.sum()) as u64, SeqCst);
    Ok(atom!(ok))
}

fn counters_info<'a>(p: &'a Process, array: Term<'a>) -> Outcome<'a> {
    let Counters { lines, size, .. } = array.as_resource().or_badarg()?;
    let memory = p.int(size_of::<Resource>() + size_of_val(&**lines));
    Ok(p.map([(atom!(memory), memory), (atom!(size), p.int(*size))]))
}
