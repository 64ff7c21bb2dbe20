//! `prim_buffer`: a queue of bytes, for reading ahead and for delayed writes.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

use super::{contents, ok};
use crate::heap::term::{Bits, Term};
use crate::heap::{Fragment, ListBuilder};
use crate::natives::binaries::bitstrings::sub_binary;
use crate::sys::lock;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "prim_buffer":"new"/0 => new;
    leaf "prim_buffer":"size"/1 => size;
    leaf "prim_buffer":"read"/2 => read;
    leaf "prim_buffer":"read_iovec"/2 => read_iovec;
    leaf "prim_buffer":"write"/2 => write;
    leaf "prim_buffer":"skip"/2 => skip;
    leaf "prim_buffer":"find_byte_index"/2 => find_byte_index;
    leaf "prim_buffer":"try_lock"/1 => try_lock;
    leaf "prim_buffer":"unlock"/1 => unlock;
}

/// From this size on a binary is shared, not copied.
const LARGE: usize = 1 << 16;

#[derive(Default)]
struct Queue {
    parts: VecDeque<Part>,
    /// How many bytes of the first part have been taken.
    start: usize,
    /// How many are left in all.
    size: usize,
    /// The last byte that was searched for, and how many of those left are known not to be it.
    /// Without that, reading a long line would search its start once for each further block.
    searched: (u8, usize),
    is_locked: bool,
}

enum Part {
    Copied(Vec<u8>),
    /// A binary that starts at a byte.
    Shared(Fragment),
}

impl Part {
    fn bytes(&self) -> &[u8] {
        match self {
            Part::Copied(bytes) => bytes,
            Part::Shared(binary) => binary.term().as_bits().and_then(Bits::aligned).unwrap_or(&[]),
        }
    }
}

impl Queue {
    fn push(&mut self, binary: Term<'_>) -> Option<()> {
        let bytes = binary.as_bytes()?;
        self.size += bytes.len();
        match (bytes, self.parts.back_mut()) {
            (Cow::Borrowed(bytes), _) if bytes.len() >= LARGE => {
                self.parts.push_back(Part::Shared(Fragment::new(binary)));
            }
            (bytes, Some(Part::Copied(last))) if last.len() < LARGE => {
                last.extend_from_slice(&bytes)
            }
            (bytes, _) => self.parts.push_back(Part::Copied(bytes.into_owned())),
        }
        Some(())
    }

    /// A number of bytes that it has.
    fn count(&self, count: Term<'_>) -> Result<usize, Error<'static>> {
        count.as_int().filter(|&count| count <= self.size).or_badarg()
    }

    /// Removes `count` bytes, and shows each part with the range of it that they were.
    fn take(&mut self, mut count: usize, mut visit: impl FnMut(&Part, Range<usize>)) {
        self.size -= count;
        self.searched.1 = self.searched.1.saturating_sub(count);
        while count > 0 {
            let part = &self.parts[0];
            let end = part.bytes().len().min(self.start + count);
            visit(part, self.start..end);
            (count, self.start) = (count - (end - self.start), end);
            if end == part.bytes().len() {
                self.parts.pop_front();
                self.start = 0;
            }
        }
    }

    fn find(&mut self, byte: u8) -> Option<usize> {
        let from = if self.searched.0 == byte { self.searched.1 } else { 0 };
        // The parts that have not been searched are the last ones, and few.
        let (mut left, mut found) = (self.size - from, None);
        let mut end = self.size;
        for part in self.parts.iter().rev() {
            if left == 0 {
                break;
            }
            let bytes = part.bytes();
            let bytes = &bytes[bytes.len().saturating_sub(left)..];
            (left, end) = (left - bytes.len(), end - bytes.len());
            found = memchr::memchr(byte, bytes).map(|at| end + at).or(found);
        }
        self.searched = (byte, found.unwrap_or(self.size));
        found
    }
}

fn queue(buffer: Term<'_>) -> Result<MutexGuard<'_, Queue>, Error<'static>> {
    buffer.as_resource().map(lock).or_badarg()
}

fn new(p: &Process) -> Outcome<'_> {
    Ok(p.wrap(Mutex::new(Queue::default()), size_of::<Queue>()))
}

fn size<'a>(p: &'a Process, buffer: Term<'a>) -> Outcome<'a> {
    Ok(p.int(queue(buffer)?.size))
}

fn read<'a>(p: &'a Process, buffer: Term<'a>, count: Term<'a>) -> Outcome<'a> {
    let mut queue = queue(buffer)?;
    let count = queue.count(count)?;
    Ok(p.binary_from(count, |binary| {
        queue.take(count, |part, range| binary.extend_from_slice(&part.bytes()[range]));
    }))
}

fn read_iovec<'a>(p: &'a Process, buffer: Term<'a>, count: Term<'a>) -> Outcome<'a> {
    let (mut queue, mut vector) = (queue(buffer)?, ListBuilder::new(p));
    let count = queue.count(count)?;
    queue.take(count, |part, range| {
        let shared =
            if let Part::Shared(binary) = part { p.copy_fragment(binary).as_bits() } else { None };
        vector.push(match shared {
            Some(bits) => sub_binary(p, bits, range),
            None => p.binary(&part.bytes()[range]),
        });
    });
    Ok(vector.finish(Term::NIL))
}

fn skip<'a>(_: &'a Process, buffer: Term<'a>, count: Term<'a>) -> Outcome<'a> {
    let mut queue = queue(buffer)?;
    let count = queue.count(count)?;
    queue.take(count, |_, _| {});
    Ok(atom!(ok))
}

fn write<'a>(_: &'a Process, buffer: Term<'a>, vector: Term<'a>) -> Outcome<'a> {
    let mut queue = queue(buffer)?;
    contents::vector_size(vector).or_badarg()?;
    vector.items().try_for_each(|binary| queue.push(binary)).or_badarg()?;
    Ok(atom!(ok))
}

fn find_byte_index<'a>(p: &'a Process, buffer: Term<'a>, byte: Term<'a>) -> Outcome<'a> {
    let found = queue(buffer)?.find(byte.as_int().or_badarg()?);
    Ok(found.map_or(atom!(not_found), |at| ok(p, p.int(at))))
}

fn try_lock<'a>(_: &'a Process, buffer: Term<'a>) -> Outcome<'a> {
    let was_locked = std::mem::replace(&mut queue(buffer)?.is_locked, true);
    Ok(if was_locked { atom!(busy) } else { atom!(acquired) })
}

fn unlock<'a>(_: &'a Process, buffer: Term<'a>) -> Outcome<'a> {
    std::mem::take(&mut queue(buffer)?.is_locked).then(|| atom!(ok)).or_badarg()
}
