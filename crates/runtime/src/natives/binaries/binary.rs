//! The module `binary`.

mod pattern;

use std::ops::Range;

use smallvec::SmallVec;

use self::pattern::Pattern;
use crate::heap::integer;
use crate::heap::term::Term;
use crate::heap::{Heap, ListBuilder};
use crate::natives::binaries::bitstrings::{
    BIT_LIMIT, BYTES_PER_REDUCTION, as_binary, part_range, sub_binary,
};
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "binary":"at"/2 => |_, binary, at| byte(binary, |_| Term::as_int(at));
    leaf "binary":"first"/1 => |_, binary| byte(binary, |_| Some(0));
    leaf "binary":"last"/1 => |_, binary| byte(binary, |size| size.checked_sub(1));
    leaf "binary":"copy"/1 => |p, binary| copy(p, binary, Term::small(1));
    leaf "binary":"copy"/2 => copy;
    leaf "binary":"referenced_byte_size"/1 => referenced_byte_size;
    leaf "binary":"encode_unsigned"/1 => |p, integer| encode_unsigned(p, integer, false);
    leaf "binary":"encode_unsigned"/2 => |p, n, order| encode_unsigned(p, n, is_little(order)?);
    leaf "binary":"decode_unsigned"/1 => |p, binary| decode_unsigned(p, binary, false);
    leaf "binary":"decode_unsigned"/2 => |p, bytes, order| decode_unsigned(p, bytes, is_little(order)?);
    leaf "binary":"longest_common_prefix"/1 =>
        |p, list| longest_common(p, list, |a, b| same(a.iter().zip(b)));
    leaf "binary":"longest_common_suffix"/1 =>
        |p, list| longest_common(p, list, |a, b| same(a.iter().rev().zip(b.iter().rev())));
    leaf "binary":"compile_pattern"/1 => pattern::compile;
    leaf "binary":"match"/2 => |p, subject, pattern| first_match(p, subject, pattern, Term::NIL);
    leaf "binary":"match"/3 => first_match;
    leaf "binary":"matches"/2 => |p, subject, pattern| matches(p, subject, pattern, Term::NIL);
    leaf "binary":"matches"/3 => matches;
    leaf "binary":"split"/2 => |p, subject, pattern| split(p, subject, pattern, Term::NIL);
    leaf "binary":"split"/3 => split;
}

/// The byte at the position that `at` gives for the size.
#[inline]
fn byte(binary: Term<'_>, at: impl FnOnce(usize) -> Option<usize>) -> Outcome<'static> {
    let binary = as_binary(binary)?;
    let size = binary.len() / 8;
    let at = at(size).filter(|&at| at < size).or_badarg()?;
    Ok(Term::small(binary.slice(at * 8, 8).read(0, 8) as isize))
}

fn copy<'a>(p: &'a Process, binary: Term<'a>, count: Term<'a>) -> Outcome<'a> {
    let (bytes, count) = binary.as_bytes().zip(count.as_int::<usize>()).or_badarg()?;
    let size = bytes.len().checked_mul(count).filter(|&size| size <= BIT_LIMIT / 8);
    let size = size.ok_or(Error::SystemLimit)?;
    p.spend(size / BYTES_PER_REDUCTION);
    Ok(p.binary_from(size, |out| match *bytes {
        [] => {}
        [byte] => out.extend(std::iter::repeat_n(byte, count)),
        _ => (0..count).for_each(|_| out.extend_from_slice(&bytes)),
    }))
}

fn referenced_byte_size<'a>(p: &'a Process, bits: Term<'a>) -> Outcome<'a> {
    Ok(p.int(Heap::referenced_bytes(bits.as_bits().or_badarg()?)))
}

fn is_little(order: Term<'_>) -> Result<bool, Error<'static>> {
    match order.atom_name() {
        Some("little") => Ok(true),
        Some("big") => Ok(false),
        _ => Err(Error::Badarg),
    }
}

fn encode_unsigned<'a>(p: &'a Process, integer: Term<'a>, little: bool) -> Outcome<'a> {
    let integer = integer.as_integer().filter(|it| !it.negative).or_badarg()?;
    let size = integer.bit_len().div_ceil(8).max(1);
    p.spend(size / BYTES_PER_REDUCTION);
    Ok(p.bits_with(size * 8, |bytes| {
        for (chunk, word) in bytes.chunks_mut(size_of::<usize>()).zip(integer.magnitude()) {
            chunk.copy_from_slice(&word.to_le_bytes()[..chunk.len()]);
        }
        if !little {
            bytes.reverse();
        }
    }))
}

fn decode_unsigned<'a>(p: &'a Process, binary: Term<'a>, little: bool) -> Outcome<'a> {
    let bytes = binary.as_bytes().or_badarg()?;
    p.spend(bytes.len() / BYTES_PER_REDUCTION);
    Ok(match little {
        true => integer::from_bytes(p, bytes.iter().copied()),
        false => integer::from_bytes(p, bytes.iter().copied().rev()),
    })
}

fn same<'a>(pairs: impl Iterator<Item = (&'a u8, &'a u8)>) -> usize {
    pairs.take_while(|(a, b)| a == b).count()
}

fn longest_common<'a>(
    p: &'a Process,
    list: Term<'a>,
    common: impl Fn(&[u8], &[u8]) -> usize,
) -> Outcome<'a> {
    let mut items = list.items();
    let first = items.next().and_then(Term::as_bytes).or_badarg()?;
    let mut longest = first.len();
    for item in items.by_ref() {
        let shared = common(&first, &item.as_bytes().or_badarg()?);
        p.spend(1 + shared / BYTES_PER_REDUCTION);
        longest = longest.min(shared);
    }
    items.end()?;
    Ok(p.int(longest))
}

#[derive(Default)]
struct Options {
    scope: Range<usize>,
    global: bool,
    trim: bool,
    trim_all: bool,
}

impl Options {
    /// Only a split has options besides the scope.
    #[inline]
    fn of(list: Term<'_>, size: usize, is_split: bool) -> Option<Options> {
        let mut options = Options { scope: 0..size, ..Options::default() };
        // OTP ignores the tail of an improper list here.
        for item in list.items() {
            match item.atom_name().filter(|_| is_split) {
                Some("global") => options.global = true,
                Some("trim") => options.trim = true,
                Some("trim_all") => options.trim_all = true,
                _ => {
                    let [_, scope] = item.as_array().filter(|[key, _]| *key == atom!(scope))?;
                    let [start, len] = scope.as_array()?;
                    options.scope = part_range(start, len, size)?;
                }
            }
        }
        list.is_list().then_some(options)
    }
}

/// Shows the matches in order, or only the first.
#[inline]
fn search(
    p: &Process,
    subject: Term<'_>,
    pattern: Term<'_>,
    options: &Options,
    mut visit: impl FnMut(Range<usize>),
) -> Result<(), Error<'static>> {
    let Range { start, end } = options.scope;
    let bytes = as_binary(subject)?.slice(start * 8, (end - start) * 8).to_bytes();
    Pattern::with(pattern, |pattern| {
        let mut at = 0;
        while let Some(found) = pattern.find(&bytes[at..]) {
            visit(start + at + found.start..start + at + found.end);
            p.spend(1 + found.end / BYTES_PER_REDUCTION);
            if !options.global {
                return;
            }
            at += found.end;
        }
        p.spend((bytes.len() - at) / BYTES_PER_REDUCTION);
    })
    .or_badarg()
}

fn place(p: &Process, range: Range<usize>) -> Term<'_> {
    p.tuple(&[p.int(range.start), p.int(range.len())])
}

#[inline]
fn first_match<'a>(
    p: &'a Process,
    subject: Term<'a>,
    pattern: Term<'a>,
    options: Term<'a>,
) -> Outcome<'a> {
    let options = Options::of(options, as_binary(subject)?.len() / 8, false).or_badarg()?;
    let mut result = atom!(nomatch);
    search(p, subject, pattern, &options, |found| result = place(p, found))?;
    Ok(result)
}

#[inline]
fn matches<'a>(
    p: &'a Process,
    subject: Term<'a>,
    pattern: Term<'a>,
    options: Term<'a>,
) -> Outcome<'a> {
    let options = Options::of(options, as_binary(subject)?.len() / 8, false).or_badarg()?;
    let mut list = ListBuilder::new(p);
    let options = Options { global: true, ..options };
    search(p, subject, pattern, &options, |found| list.push(place(p, found)))?;
    Ok(list.finish(Term::NIL))
}

fn split<'a>(
    p: &'a Process,
    subject: Term<'a>,
    pattern: Term<'a>,
    options: Term<'a>,
) -> Outcome<'a> {
    let binary = as_binary(subject)?;
    let size = binary.len() / 8;
    let options = Options::of(options, size, true).or_badarg()?;
    let (mut parts, mut start) = (SmallVec::<[Range<usize>; 16]>::new(), 0);
    search(p, subject, pattern, &options, |found| {
        parts.push(start..found.start);
        start = found.end;
    })?;
    parts.push(start..size);
    Ok(parts.into_iter().rfold(Term::NIL, |rest, part| match part.len() {
        0 if options.trim_all || (options.trim && rest.is_nil()) => rest,
        len if len == size => p.cons(subject, rest),
        _ => p.cons(sub_binary(p, binary, part), rest),
    }))
}
