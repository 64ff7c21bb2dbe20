//! Making binaries, large integers and lists straight in their final place, with no clearing first.

use std::mem::MaybeUninit;

use erlcast_abi::bits::SLACK;
use erlcast_abi::term::{BOXED, CONS, header};

use super::Heap;
use crate::heap::term::{Bits, Kind, Term, copy_short};

/// New memory that is filled from its start. What does not fit is a panic.
pub(crate) struct Filler<'a, T> {
    room: &'a mut [MaybeUninit<T>],
    len: usize,
}

impl<'a, T: Copy> Filler<'a, T> {
    #[inline]
    pub(crate) fn over(room: &'a mut [MaybeUninit<T>]) -> Self {
        Filler { room, len: 0 }
    }

    /// How many more items fit.
    #[inline]
    pub(crate) fn room(&self) -> usize {
        self.room.len() - self.len
    }

    /// # Safety
    /// There is room for `capacity` items at `start`, which nothing else uses meanwhile.
    #[inline]
    unsafe fn new(start: *mut T, capacity: usize) -> Self {
        // SAFETY: as the caller promises.
        Filler { room: unsafe { std::slice::from_raw_parts_mut(start.cast(), capacity) }, len: 0 }
    }

    #[inline]
    pub(crate) fn push(&mut self, item: T) {
        self.room[self.len].write(item);
        self.len += 1;
    }

    #[inline(always)]
    pub(crate) fn extend_from_slice(&mut self, items: &[T]) {
        // SAFETY: the two types have one layout, and the items are only read.
        let items = unsafe { &*(std::ptr::from_ref(items) as *const [MaybeUninit<T>]) };
        copy_short(items, &mut self.room[self.len..][..items.len()]);
        self.len += items.len();
    }

    #[inline]
    pub(crate) fn extend(&mut self, items: impl ExactSizeIterator<Item = T>) {
        let room = &mut self.room[self.len..][..items.len()];
        self.len += room.iter_mut().zip(items).fold(0, |count, (place, item)| {
            place.write(item);
            count + 1
        });
    }

    /// What it holds so far.
    #[inline]
    pub(crate) fn filled(&mut self) -> &mut [T] {
        // SAFETY: the first `len` items have been written.
        unsafe { self.room[..self.len].assume_init_mut() }
    }
}

impl Filler<'_, u8> {
    /// Adds the bytes of a binary, if they are aligned and fit. A short one takes one move, with what
    /// lies after it, since its length is hard to predict.
    #[inline(always)]
    pub(crate) fn try_extend(&mut self, binary: Bits<'_>) -> Option<()> {
        type Piece = [MaybeUninit<u8>; SLACK as usize];
        let bytes = binary.aligned()?;
        match self.room[self.len..].first_chunk_mut() {
            Some(room) if bytes.len() <= size_of::<Piece>() => {
                // SAFETY: the slack follows the bytes of any bitstring.
                *room = unsafe { bytes.as_ptr().cast::<Piece>().read() };
                self.len += bytes.len();
            }
            _ => (bytes.len() <= self.room()).then(|| self.extend_from_slice(bytes))?,
        }
        Some(())
    }
}

impl Heap {
    /// The binary of `size` bytes, all of which `fill` gives.
    #[inline]
    pub(crate) fn binary_from(&self, size: usize, fill: impl FnOnce(&mut Filler<u8>)) -> Term<'_> {
        // SAFETY: the term is given out only once all its bytes are written.
        unsafe {
            let (term, start) = self.new_bits(size * 8);
            let mut bytes = Filler::new(start, size);
            fill(&mut bytes);
            assert_eq!(bytes.len, size);
            term
        }
    }

    /// The integer whose magnitude `fill` gives, in at most `words` and least significant first.
    #[inline]
    pub(crate) fn big_from(
        &self,
        negative: bool,
        words: usize,
        fill: impl FnOnce(&mut Filler<usize>),
    ) -> Term<'_> {
        let object = self.allocate(1 + words);
        // SAFETY: the words after the header are new.
        let mut magnitude = unsafe { Filler::new(object.add(1), words) };
        fill(&mut magnitude);
        let magnitude = magnitude.filled();
        let size = magnitude.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1);
        let low = magnitude.first().map_or(0, |&word| word as i128);
        let small = Term::try_small(if negative { -low } else { low }).filter(|_| size <= 1);
        if self.top.get() == object.wrapping_add(1 + words) {
            self.top.set(object.wrapping_add(if small.is_some() { 0 } else { 1 + size }));
        }
        small.unwrap_or_else(|| {
            let kind = if negative { Kind::BigNegative } else { Kind::BigPositive };
            // SAFETY: the payload is the magnitude without its leading zeros.
            unsafe {
                object.write(header(kind, size as u64) as usize);
                Term::from_word(object as usize + BOXED as usize)
            }
        })
    }

    /// The list of `bytes`, ending in `tail`.
    #[inline]
    pub(crate) fn byte_list<'a>(&'a self, bytes: &[u8], tail: Term<'a>) -> Term<'a> {
        if bytes.is_empty() {
            return tail;
        }
        let cells = self.allocate(2 * bytes.len()).cast::<[usize; 2]>();
        // SAFETY: there is a new cell for each byte, and each points to the next or to `tail`.
        unsafe {
            for (at, &byte) in bytes.iter().enumerate() {
                let next = cells.add(at + 1) as usize + CONS as usize;
                cells.add(at).write([Term::small(byte.into()).word(), next]);
            }
            (*cells.add(bytes.len() - 1))[1] = tail.word();
            Term::from_word(cells as usize + CONS as usize)
        }
    }
}
