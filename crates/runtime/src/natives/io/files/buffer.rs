//! `prim_buffer`: a queue of bytes, for reading ahead and for delayed writes.

use std::sync::{Mutex, MutexGuard};

use super::ok;
use crate::heap::term::Term;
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

#[derive(Default)]
struct Queue {
    bytes: Vec<u8>,
    /// How many of the bytes have been taken.
    start: usize,
    /// The last byte that was searched for, and the position before which there is none. Without
    /// it, reading a long line would search its start once for each further block.
    searched: (u8, usize),
    is_locked: bool,
}

impl Queue {
    fn take(&mut self, count: Term<'_>) -> Result<&[u8], Error<'static>> {
        let taken = self.bytes[self.start..].get(..count.as_int().or_badarg()?).or_badarg()?;
        self.start += taken.len();
        Ok(taken)
    }
}

fn queue(buffer: Term<'_>) -> Result<MutexGuard<'_, Queue>, Error<'static>> {
    buffer.as_resource().map(lock).or_badarg()
}

fn new(p: &Process) -> Outcome<'_> {
    Ok(p.wrap(Mutex::new(Queue::default()), size_of::<Queue>()))
}

fn size<'a>(p: &'a Process, buffer: Term<'a>) -> Outcome<'a> {
    let queue = queue(buffer)?;
    Ok(p.int(queue.bytes.len() - queue.start))
}

fn read<'a>(p: &'a Process, buffer: Term<'a>, count: Term<'a>) -> Outcome<'a> {
    Ok(p.binary(queue(buffer)?.take(count)?))
}

fn read_iovec<'a>(p: &'a Process, buffer: Term<'a>, count: Term<'a>) -> Outcome<'a> {
    Ok(p.list([read(p, buffer, count)?]))
}

fn skip<'a>(_: &'a Process, buffer: Term<'a>, count: Term<'a>) -> Outcome<'a> {
    queue(buffer)?.take(count).map(|_| atom!(ok))
}

fn write<'a>(_: &'a Process, buffer: Term<'a>, data: Term<'a>) -> Outcome<'a> {
    let (data, queue) = (data.as_iodata().or_badarg()?, &mut *queue(buffer)?);
    if queue.start >= queue.bytes.len() / 2 {
        queue.bytes.drain(..queue.start);
        queue.searched.1 = queue.searched.1.saturating_sub(queue.start);
        queue.start = 0;
    }
    queue.bytes.extend_from_slice(&data);
    Ok(atom!(ok))
}

fn find_byte_index<'a>(p: &'a Process, buffer: Term<'a>, byte: Term<'a>) -> Outcome<'a> {
    let (byte, mut queue) = (byte.as_int().or_badarg()?, queue(buffer)?);
    let from = queue.start.max(if queue.searched.0 == byte { queue.searched.1 } else { 0 });
    let found = memchr::memchr(byte, &queue.bytes[from..]).map(|at| from + at);
    queue.searched = (byte, found.unwrap_or(queue.bytes.len()));
    Ok(found.map_or(atom!(not_found), |at| ok(p, p.int(at - queue.start))))
}

fn try_lock<'a>(_: &'a Process, buffer: Term<'a>) -> Outcome<'a> {
    let was_locked = std::mem::replace(&mut queue(buffer)?.is_locked, true);
    Ok(if was_locked { atom!(busy) } else { atom!(acquired) })
}

fn unlock<'a>(_: &'a Process, buffer: Term<'a>) -> Outcome<'a> {
    std::mem::take(&mut queue(buffer)?.is_locked).then(|| atom!(ok)).or_badarg()
}
