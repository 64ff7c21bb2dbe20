//! Between files and binaries, without a second copy of what is large.

use std::io::{self, IoSlice};

use smallvec::SmallVec;

use crate::heap::Heap;
use crate::heap::term::Term;
use crate::natives::binaries::bitstrings::BIT_LIMIT;
use crate::sys::files::File;

/// The first block of a file whose size is unknown. Each further one is twice as large.
const FIRST_BLOCK: usize = 1 << 12;
/// The largest block. The C library gives one of this size back to the host as soon as it is freed.
const LARGEST_BLOCK: usize = 1 << 25;

/// The binary of up to `most` bytes from `at`, or else from the file's position.
pub(super) fn read<'h>(
    heap: &'h Heap,
    file: &File,
    at: Option<u64>,
    most: usize,
) -> io::Result<Term<'h>> {
    // A size is often only an upper bound, so memory follows what there is.
    let size = match most {
        ..=FIRST_BLOCK => most,
        _ => file.expected(at).try_into().unwrap_or(usize::MAX).min(most),
    };
    ensure_room(size)?;
    let mut count = Ok(0);
    let binary = heap.bits_with(size * 8, |room| count = file.read(room, at));
    let (count, bits) = (count?, binary.as_bits().expect("it was made as a bitstring"));
    if count < size {
        return Ok(heap.binary(&bits.to_bytes()[..count]));
    }
    let blocks = read_blocks(file, at.map(|at| at + size as u64), most - size)?;
    if blocks.is_empty() {
        return Ok(binary);
    }
    let total = size + blocks.iter().map(Vec::len).sum::<usize>();
    ensure_room(total)?;
    Ok(heap.binary_from(total, |whole| {
        whole.extend_from_slice(&bits.to_bytes());
        for block in blocks {
            whole.extend_from_slice(&block);
        }
    }))
}

fn read_blocks(file: &File, at: Option<u64>, most: usize) -> io::Result<Vec<Vec<u8>>> {
    let (mut blocks, mut done) = (Vec::new(), 0);
    while done < most {
        let size = done.clamp(FIRST_BLOCK, LARGEST_BLOCK).min(most - done);
        let mut block = vec![0; size];
        let count = file.read(&mut block, at.map(|at| at + done as u64))?;
        done += count;
        block.truncate(count);
        if count > 0 {
            blocks.push(block);
        }
        if count < size {
            break;
        }
    }
    Ok(blocks)
}

fn ensure_room(bytes: usize) -> io::Result<()> {
    if bytes > BIT_LIMIT / 8 { Err(io::ErrorKind::OutOfMemory.into()) } else { Ok(()) }
}

/// The bytes in a list of binaries, as `iolist_to_iovec/1` makes it.
pub(super) fn vector_size(vector: Term<'_>) -> Option<usize> {
    let mut parts = vector.items();
    let size = |part: Term<'_>| Some(part.as_bits().filter(|bits| bits.is_binary())?.len() / 8);
    let total = parts.by_ref().map(size).sum();
    parts.end().ok().and(total)
}

/// Writes such a list.
pub(super) fn write(file: &File, vector: Term<'_>, at: Option<u64>) -> io::Result<()> {
    let parts = vector.items().filter_map(Term::as_bytes).filter(|part| !part.is_empty());
    let parts: SmallVec<[_; 4]> = parts.collect();
    let mut slices: SmallVec<[_; 4]> = parts.iter().map(|part| IoSlice::new(part)).collect();
    file.write(&mut slices, at)
}
