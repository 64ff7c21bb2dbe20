//! The sizes and parts of bitstrings, and conversions to and from lists.

use std::mem::MaybeUninit;
use std::ops::Range;

use crate::heap::term::{BitWriter, Bits, Piece, Term};
use crate::heap::{Filler, ListBuilder};
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "erlang":"bit_size"/1 => |p, bits| size(p, bits, 1);
    leaf "erlang":"byte_size"/1 => |p, bits| size(p, bits, 8);
    leaf "erlang":"binary_part"/2 => part_at;
    leaf "erlang":"binary_part"/3 => part;
    leaf "binary":"part"/2 => part_at;
    leaf "binary":"part"/3 => part;
    leaf "erlang":"split_binary"/2 => split_binary;
    leaf "erlang":"binary_to_list"/1 => |p, binary| Ok(to_list(p, as_binary(binary)?));
    leaf "erlang":"binary_to_list"/3 => part_to_list;
    leaf "erlang":"bitstring_to_list"/1 => |p, bits| Ok(to_list(p, Term::as_bits(bits).or_badarg()?));
    leaf "erlang":"list_to_binary"/1 => list_to_binary;
    leaf "binary":"list_to_bin"/1 => list_to_binary;
    leaf "erlang":"list_to_bitstring"/1 => list_to_bitstring;
    leaf "erlang":"iolist_to_binary"/1 => iolist_to_binary;
    leaf "erlang":"iolist_size"/1 => iolist_size;
    leaf "erlang":"iolist_to_iovec"/1 => iolist_to_iovec;
}

/// The most bits in a bitstring.
pub(crate) const BIT_LIMIT: usize = isize::MAX as usize;
/// The bytes that are copied or searched for one reduction.
pub(crate) const BYTES_PER_REDUCTION: usize = 128;
/// The cells that are walked or made for one reduction.
pub(crate) const CELLS_PER_REDUCTION: usize = 8;
/// The most bytes that are joined on the native stack.
const SHORT_JOIN: usize = 16 << 10;
/// The longest binary that `iolist_to_iovec/1` joins with its neighbours.
const JOINED_BYTES: usize = 512;
/// The size at which it starts a further binary, so that it never holds much twice.
const MOST_JOINED: usize = 1 << 20;

#[inline]
pub(crate) fn as_binary(term: Term<'_>) -> Result<Bits<'_>, Error<'static>> {
    term.as_bits().filter(|bits| bits.is_binary()).or_badarg()
}

/// The term for a range of the bytes of a binary.
#[inline]
pub(crate) fn sub_binary<'a>(p: &'a Process, binary: Bits<'a>, range: Range<usize>) -> Term<'a> {
    p.sub_bits(binary.slice(range.start * 8, range.len() * 8))
}

/// The range that a position and a length, which may be negative, stand for within `size`.
#[inline]
pub(crate) fn part_range(start: Term<'_>, len: Term<'_>, size: usize) -> Option<Range<usize>> {
    let start: usize = start.as_int()?;
    let end = start.checked_add_signed(len.as_int()?)?;
    (start.max(end) <= size).then(|| start.min(end)..start.max(end))
}

#[inline]
fn size<'a>(p: &'a Process, bits: Term<'a>, unit: usize) -> Outcome<'a> {
    Ok(p.int(bits.as_bits().or_badarg()?.len().div_ceil(unit)))
}

fn part_at<'a>(p: &'a Process, binary: Term<'a>, place: Term<'a>) -> Outcome<'a> {
    let [start, len] = place.as_array().or_badarg()?;
    part(p, binary, start, len)
}

#[inline]
fn part<'a>(p: &'a Process, binary: Term<'a>, start: Term<'a>, len: Term<'a>) -> Outcome<'a> {
    let binary = as_binary(binary)?;
    Ok(sub_binary(p, binary, part_range(start, len, binary.len() / 8).or_badarg()?))
}

fn split_binary<'a>(p: &'a Process, bits: Term<'a>, at: Term<'a>) -> Outcome<'a> {
    let bits = bits.as_bits().or_badarg()?;
    let at = 8 * at.as_int::<usize>().filter(|&at| at <= bits.len() / 8).or_badarg()?;
    Ok(p.tuple(&[p.sub_bits(bits.slice(0, at)), p.sub_bits(bits.slice(at, bits.len() - at))]))
}

/// The bytes, and then any bits that are left over as one bitstring.
#[inline]
fn to_list<'a>(p: &'a Process, bits: Bits<'a>) -> Term<'a> {
    let whole = bits.len() / 8 * 8;
    let tail = match bits.len() - whole {
        0 => Term::NIL,
        rest => p.cons(p.sub_bits(bits.slice(whole, rest)), Term::NIL),
    };
    p.spend(whole / 8 / CELLS_PER_REDUCTION);
    p.byte_list(&bits.slice(0, whole).to_bytes(), tail)
}

fn part_to_list<'a>(
    p: &'a Process,
    bits: Term<'a>,
    first: Term<'a>,
    last: Term<'a>,
) -> Outcome<'a> {
    let bits = as_binary(bits)?;
    let (first, last): (usize, usize) = first.as_int().zip(last.as_int()).or_badarg()?;
    if first < 1 || first > last || last > bits.len() / 8 {
        return Err(Error::Badarg);
    }
    Ok(to_list(p, bits.slice((first - 1) * 8, (last - first + 1) * 8)))
}

/// The number of bits in a deep list whose bitstrings are whole numbers of `unit` bits.
#[inline]
fn deep_size(p: &Process, list: Term<'_>, unit: usize) -> Result<u128, Error<'static>> {
    let (mut bytes, mut bits) = (0u64, 0u128);
    let cells = list.pieces(|piece| {
        match piece {
            Piece::Byte(_) => bytes += 1,
            Piece::Bits(piece) if piece.len().is_multiple_of(unit) => bits += piece.len() as u128,
            Piece::Bits(_) => return None,
        }
        Some(())
    });
    p.spend(cells.or_badarg()? / CELLS_PER_REDUCTION);
    Ok(bits + u128::from(bytes) * 8)
}

/// The same, for a bitstring that is about to be made.
#[inline]
fn joined_size(p: &Process, list: Term<'_>, unit: usize) -> Result<usize, Error<'static>> {
    let size = usize::try_from(deep_size(p, list, unit)?).ok().filter(|&size| size <= BIT_LIMIT);
    size.inspect(|size| p.spend(size / 8 / BYTES_PER_REDUCTION)).ok_or(Error::SystemLimit)
}

fn iolist_size<'a>(p: &'a Process, data: Term<'a>) -> Outcome<'a> {
    Ok(p.int(deep_size(p, data, 8)? / 8))
}

fn list_to_binary<'a>(p: &'a Process, list: Term<'a>) -> Outcome<'a> {
    if list.is_list() { iolist_to_binary(p, list) } else { Err(Error::Badarg) }
}

pub(crate) fn iolist_to_binary<'a>(p: &'a Process, data: Term<'a>) -> Outcome<'a> {
    let only = data.as_cons().filter(|(_, tail)| tail.is_nil()).map_or(data, |(head, _)| head);
    if as_binary(only).is_ok() {
        return Ok(only);
    }
    if let Some(binary) = join_short(p, data) {
        return Ok(binary);
    }
    Ok(p.binary_from(joined_size(p, data, 8)? / 8, |out| {
        data.pieces(
            #[inline(always)]
            |piece| {
                match piece {
                    Piece::Byte(byte) => out.push(byte),
                    Piece::Bits(bits) => match bits.aligned() {
                        Some(bytes) => out.extend_from_slice(bytes),
                        None => out.extend(bits.to_bytes().iter().copied()),
                    },
                }
                Some(())
            },
        );
    }))
}

/// The binary for iodata of up to [`SHORT_JOIN`] bytes. To learn the size first would take a second
/// walk, and a walk costs far more than a copy.
#[inline(never)]
fn join_short<'a>(p: &'a Process, data: Term<'a>) -> Option<Term<'a>> {
    let mut room = [MaybeUninit::uninit(); SHORT_JOIN];
    let mut bytes = Filler::over(&mut room);
    let cells = data.pieces(
        #[inline(always)]
        |piece| match piece {
            Piece::Byte(byte) => (bytes.room() != 0).then(|| bytes.push(byte)),
            Piece::Bits(bits) => bytes.try_extend(bits),
        },
    )?;
    p.spend(cells / CELLS_PER_REDUCTION + bytes.filled().len() / BYTES_PER_REDUCTION);
    Some(p.binary(bytes.filled()))
}

fn list_to_bitstring<'a>(p: &'a Process, list: Term<'a>) -> Outcome<'a> {
    if !list.is_list() {
        return Err(Error::Badarg);
    }
    Ok(p.bits_with(joined_size(p, list, 1)?, |bytes| {
        let mut out = BitWriter::new(bytes, 0);
        list.pieces(|piece| {
            match piece {
                Piece::Byte(byte) => out.put(byte.into(), 8),
                Piece::Bits(bits) => out.put_bits(bits),
            }
            Some(())
        });
    }))
}

fn iolist_to_iovec<'a>(p: &'a Process, data: Term<'a>) -> Outcome<'a> {
    let (mut vector, mut joined) = (ListBuilder::new(p), Vec::new());
    let flush = |vector: &mut ListBuilder<'a>, joined: &mut Vec<u8>| {
        if !joined.is_empty() {
            vector.push(p.binary(joined));
            joined.clear();
        }
    };
    let cells = data.pieces(|piece| {
        match piece {
            Piece::Byte(byte) => joined.push(byte),
            Piece::Bits(bits) if !bits.is_binary() => return None,
            Piece::Bits(bits) if bits.len() / 8 <= JOINED_BYTES => {
                joined.extend_from_slice(&bits.to_bytes());
            }
            Piece::Bits(bits) => {
                flush(&mut vector, &mut joined);
                vector.push(p.sub_bits(bits));
            }
        }
        if joined.len() >= MOST_JOINED {
            flush(&mut vector, &mut joined);
        }
        Some(())
    });
    p.spend(cells.or_badarg()? / CELLS_PER_REDUCTION);
    flush(&mut vector, &mut joined);
    Ok(vector.finish(Term::NIL))
}
