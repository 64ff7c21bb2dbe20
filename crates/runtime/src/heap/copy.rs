//! Copying a term out of one heap, as a send does. Literals stay where they are, and sharing is
//! lost, as in OTP.

mod sharing;

use erlcast_abi::bits::{
    INLINE_BYTES, INLINE_LIMIT, SIZE, SLICE_ADDRESS, SLICE_OFFSET, SLICE_OWNER,
};
use erlcast_abi::term::{BOXED, CONS, PRIMARY_MASK, header};

pub(super) use self::sharing::with_sharing;
use super::Heap;
use super::binary::inline_words;
use super::literal::{Condemned, Literals};
use super::shared::{Handle, Handles};
use super::work_list::Room;
use crate::heap::term::{
    Bits, Kind, Term, header_kind, header_words, is_cell, is_header, is_pointer,
};

impl Heap {
    /// A copy of a term from anywhere.
    #[inline]
    pub(crate) fn import<'a>(&'a self, term: Term<'_>) -> Term<'a> {
        term.as_immediate().unwrap_or_else(|| self.import_but_for(term, &Uncopied::permanent()))
    }

    /// A copy of a term from anywhere, which may point into pools of literals.
    ///
    /// # Safety
    /// This is the heap of a process.
    #[inline]
    pub(crate) unsafe fn import_message<'a>(&'a self, term: Term<'_>) -> Term<'a> {
        term.as_immediate().unwrap_or_else(|| self.import_but_for(term, &Uncopied::in_process()))
    }

    #[inline]
    fn import_but_for<'a>(&'a self, term: Term<'_>, uncopied: &Uncopied) -> Term<'a> {
        let room = self.allocate(size(term, uncopied));
        let earlier = self.young_handles.newest();
        // SAFETY: the room has the term's size, and is in the young generation.
        let copy = unsafe { Term::from_word(copy(term, uncopied, room, &self.young_handles)) };
        self.count_copied_handles(earlier);
        copy
    }

    /// The words that a copy of `term` in another process takes.
    pub(crate) fn copy_size(term: Term<'_>) -> usize {
        size(term, &Uncopied::in_process())
    }
}

/// The literals that a copy goes on pointing to.
pub(super) struct Uncopied {
    literals: Literals,
    except: Condemned,
}

impl Uncopied {
    /// For a copy that may outlive any pool.
    #[inline]
    pub(super) fn permanent() -> Uncopied {
        Uncopied { literals: Literals::permanent(), except: Condemned::NONE }
    }

    /// For a copy that belongs to a process, where a sweep will find it.
    #[inline]
    pub(super) fn in_process() -> Uncopied {
        Uncopied { literals: Literals::all(), except: Condemned::now() }
    }

    #[inline(always)]
    fn contains(&self, word: usize) -> bool {
        self.literals.contains(word) && !self.except.contains(word)
    }
}

/// What a copy knows of the objects that it reaches more than once.
trait Sharing {
    fn is_shared(&self, word: usize) -> bool;

    /// The copy that `word` has already. If it has none, `copy` is about to be it.
    fn earlier_copy(&mut self, word: usize, copy: usize) -> Option<usize>;
}

/// Copies an object each time that it is reached.
struct NoSharing;

impl Sharing for NoSharing {
    #[inline(always)]
    fn is_shared(&self, _: usize) -> bool {
        false
    }

    #[inline(always)]
    fn earlier_copy(&mut self, _: usize, _: usize) -> Option<usize> {
        None
    }
}

/// The bits of a slice that its copy holds inline, so as not to keep a large buffer alive.
#[inline]
fn short_slice(term: Term<'_>) -> Option<Bits<'_>> {
    let bits = term.as_bits().filter(|bits| bits.len() <= INLINE_LIMIT as usize * 8)?;
    // A binary that a NIF has made of a resource keeps that alive, however short it is.
    (bits.owner().kind() != Some(Kind::Resource)).then_some(bits)
}

/// The words that [`copy`] needs.
pub(super) fn size(term: Term<'_>, uncopied: &Uncopied) -> usize {
    measure(term, uncopied, |_| true)
}

/// The words of the copied objects that `is_new` holds for. It is asked once for each pointer.
#[inline(always)]
fn measure(term: Term<'_>, uncopied: &Uncopied, mut is_new: impl FnMut(usize) -> bool) -> usize {
    let mut is_copied = |term: &Term<'_>| {
        is_pointer(term.word()) && !uncopied.contains(term.word()) && is_new(term.word())
    };
    let mut room = Room::new();
    let mut pending = room.list();
    let (mut next, mut words) = (Some(term).filter(&mut is_copied), 0_usize);
    while let Some(mut term) = next.take().or_else(|| pending.pop()) {
        while let Some((head, tail)) = term.as_cons() {
            words += 2;
            if is_copied(&head) {
                if is_copied(&tail) {
                    pending.push(tail);
                }
                term = head;
            } else {
                term = if is_copied(&tail) { tail } else { Term::NIL };
            }
        }
        let Some(kind) = term.kind() else { continue };
        words += 1 + term.payload().len();
        if kind <= Kind::Record {
            for &field in term.as_object(kind).unwrap_or_default().iter().filter(|it| is_copied(it))
            {
                if let Some(earlier) = next.replace(field) {
                    pending.push(earlier);
                }
            }
        } else if kind == Kind::Slice {
            match short_slice(term) {
                Some(bits) => words = words - 1 - term.payload().len() + inline_words(bits.len()),
                None => next = term.as_bits().map(Bits::owner).filter(&mut is_copied),
            }
        }
    }
    words
}

/// Copies `term`, and gives the copy.
///
/// # Safety
/// `room` has [`size`] free words, which outlive their handles' places in `handles`.
pub(super) unsafe fn copy(
    term: Term<'_>,
    uncopied: &Uncopied,
    room: *mut usize,
    handles: &Handles,
) -> usize {
    let mut copier = Copier { top: room, uncopied, sharing: NoSharing };
    // SAFETY: as the caller promises.
    unsafe {
        let root = copier.shallow(term.word());
        copier.finish(room, handles);
        root
    }
}

struct Copier<'u, S> {
    top: *mut usize,
    uncopied: &'u Uncopied,
    sharing: S,
}

impl<S: Sharing> Copier<'_, S> {
    /// Copies all that the shallow copies from `scan` on point to, as in Cheney's algorithm.
    ///
    /// # Safety
    /// There is room for that, which outlives the handles' places in `handles`.
    #[inline(always)]
    unsafe fn finish(&mut self, mut scan: *mut usize, handles: &Handles) {
        // SAFETY: what lies between `scan` and the top is a sequence of shallow copies.
        unsafe {
            while scan < self.top {
                let word = *scan;
                if !is_header(word) {
                    // A tail that leads to the next cell is one that `shallow` has set.
                    if word != scan.add(1) as usize + CONS as usize {
                        *scan = self.shallow(word);
                    }
                } else if header_kind(word) > Kind::Record {
                    match header_kind(word) {
                        // The owner of a long slice is a buffer or static, so its bytes stay put.
                        Kind::Slice => {
                            let owner = scan.add(SLICE_OWNER as usize);
                            seal_if_byte_is_shared(scan);
                            *owner = self.shallow(*owner);
                        }
                        Kind::Buffer | Kind::Resource => handles.push_copy(scan),
                        _ => {}
                    }
                    scan = scan.add(header_words(word));
                }
                scan = scan.add(1);
            }
        }
    }

    /// Copies an object, or all the cells of a list, so that those stay in one piece.
    ///
    /// # Safety
    /// `word` is a term, and there is room for its copy.
    #[inline(always)]
    unsafe fn shallow(&mut self, word: usize) -> usize {
        if !is_pointer(word) || self.uncopied.contains(word) {
            return word;
        }
        let target = self.top;
        let tag = word & PRIMARY_MASK as usize;
        if let Some(copy) = self.sharing.earlier_copy(word, target as usize + tag) {
            return copy;
        }
        // SAFETY: the tag and the header say what lies there.
        unsafe {
            if word & CONS as usize != 0 {
                let mut rest = word;
                loop {
                    let (cell, head): (*mut [usize; 2], _);
                    [head, rest] = *((rest - CONS as usize) as *const [usize; 2]);
                    (cell, self.top) = (self.top.cast(), self.top.add(2));
                    if !is_cell(rest)
                        || self.uncopied.contains(rest)
                        || self.sharing.is_shared(rest)
                    {
                        *cell = [head, rest];
                        return target as usize + CONS as usize;
                    }
                    *cell = [head, self.top as usize + CONS as usize];
                }
            }
            let source = (word - BOXED as usize) as *const usize;
            let mut words = 1 + header_words(*source);
            if header_kind(*source) == Kind::Slice
                && let Some(bits) = short_slice(Term::from_word(word))
            {
                words = inline_words(bits.len());
                *target = header(Kind::InlineBits, words as u64 - 1) as usize;
                *target.add(SIZE as usize) = bits.len();
                let bytes = target.add(INLINE_BYTES as usize).cast::<u8>();
                bytes.write_bytes(0, bits.len().div_ceil(8));
                bits.copy_to(std::slice::from_raw_parts_mut(bytes, bits.len().div_ceil(8)));
            } else {
                copy_words(source, target, words);
            }
            self.top = target.add(words);
            target as usize + BOXED as usize
        }
    }
}

/// If a slice ends within a byte, an append in place would write to that byte while the thread that
/// has the copy reads it. So the original's buffer takes no more appends.
///
/// # Safety
/// `slice` is a shallow copy of a slice.
#[inline]
unsafe fn seal_if_byte_is_shared(slice: *const usize) {
    // SAFETY: a slice has these words, and its owner is still the original's.
    unsafe {
        let end = *slice.add(SLICE_OFFSET as usize) + *slice.add(SIZE as usize);
        let owner = Term::from_word(*slice.add(SLICE_OWNER as usize));
        if !end.is_multiple_of(8)
            && let Some(handle) = Handle::of(owner, Kind::Buffer)
        {
            handle.seal();
        }
    }
}

/// Copies an object. Most are so short that a call to `memcpy` would cost more than the copy.
///
/// # Safety
/// The ranges are valid and apart.
#[inline(always)]
pub(super) unsafe fn copy_words(source: *const usize, target: *mut usize, words: usize) {
    // SAFETY: each arm stays within `words`, with two copies that may overlap each other.
    unsafe {
        let both_ends = |part: usize| {
            target.copy_from_nonoverlapping(source, part);
            target.add(words - part).copy_from_nonoverlapping(source.add(words - part), part);
        };
        match words {
            0 => {}
            1 => both_ends(1),
            2..=4 => both_ends(2),
            5..=8 => both_ends(4),
            9..=16 => both_ends(8),
            _ => target.copy_from_nonoverlapping(source, words),
        }
    }
}

/// Copies `words` words that [`copy`] filled, which is quicker than walking the term again.
///
/// # Safety
/// `target` has `words` free words, which outlive their handles' places in `handles`.
#[inline]
pub(super) unsafe fn relocate(
    source: *const usize,
    target: *mut usize,
    words: usize,
    handles: &Handles,
) {
    let area = super::literal::Area { start: source as usize, bytes: words * size_of::<usize>() };
    let distance = (target as usize).wrapping_sub(source as usize);
    let moved = |word| match is_pointer(word) && area.contains(word) {
        true => word.wrapping_add(distance),
        false => word,
    };
    let mut at = 0;
    // SAFETY: the source is a sequence of cells and objects.
    unsafe {
        while at < words {
            let word = *source.add(at);
            *target.add(at) = moved(word);
            if is_header(word) && header_kind(word) > Kind::Record {
                let object = target.add(at);
                copy_words(source.add(at), object, 1 + header_words(word));
                match header_kind(word) {
                    Kind::Slice => {
                        debug_assert!(!area.contains(*object.add(SLICE_ADDRESS as usize)));
                        let owner = object.add(SLICE_OWNER as usize);
                        *owner = moved(*owner);
                    }
                    Kind::Buffer | Kind::Resource => {
                        debug_assert_eq!(1 + header_words(word), Handle::WORDS);
                        handles.push_copy(object);
                    }
                    _ => {}
                }
                at += header_words(word);
            }
            at += 1;
        }
    }
}
