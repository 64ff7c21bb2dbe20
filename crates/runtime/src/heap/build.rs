//! Making terms.

use std::marker::PhantomData;

use erlcast_abi::term::{BOXED, CONS, header};

use super::Heap;
use super::copy::copy_words;
use crate::heap::term::{Identifier, Kind, Reference, Term};

impl Heap {
    #[inline]
    pub(crate) fn cons<'a>(&'a self, head: Term<'a>, tail: Term<'a>) -> Term<'a> {
        let cell = self.allocate(2);
        // SAFETY: the two words are new, and hold terms from here on.
        unsafe {
            cell.cast::<[Term<'a>; 2]>().write([head, tail]);
            Term::from_word(cell as usize + CONS as usize)
        }
    }

    #[inline]
    pub(crate) fn list<'a>(&'a self, items: impl IntoIterator<Item = Term<'a>>) -> Term<'a> {
        let mut list = ListBuilder::new(self);
        items.into_iter().for_each(|item| list.push(item));
        list.finish(Term::NIL)
    }

    /// The first `count` of `items` before `tail`, in one allocation.
    #[inline]
    pub(crate) fn prepend<'a>(
        &'a self,
        count: usize,
        items: impl IntoIterator<Item = Term<'a>>,
        tail: Term<'a>,
    ) -> Term<'a> {
        let first = self.allocate(count.saturating_mul(2));
        let mut cell = first;
        // SAFETY: there is room for `count` cells. Each points to the next, but for the last.
        unsafe {
            for item in items.into_iter().take(count) {
                cell.cast::<[usize; 2]>()
                    .write([item.word(), cell.add(2) as usize + CONS as usize]);
                cell = cell.add(2);
            }
            if cell == first {
                return tail;
            }
            cell.sub(1).write(tail.word());
            Term::from_word(first as usize + CONS as usize)
        }
    }

    /// The list of the characters of `text`.
    pub(crate) fn string(&self, text: &str) -> Term<'_> {
        self.list(text.chars().map(|c| Term::small(c as isize)))
    }

    #[inline]
    pub(crate) fn tuple<'a>(&'a self, elements: &[Term<'a>]) -> Term<'a> {
        self.object(Kind::Tuple, elements)
    }

    /// An object of a kind that holds only terms.
    #[inline]
    pub(crate) fn object<'a>(&'a self, kind: Kind, fields: &[Term<'a>]) -> Term<'a> {
        assert!(kind <= Kind::Record);
        // SAFETY: the fields fill the payload with terms before anything reads it.
        unsafe {
            let (term, payload) = self.boxed(kind, fields.len());
            copy_words(fields.as_ptr().cast(), payload, fields.len());
            term
        }
    }

    /// An object whose fields are `parts` end to end, after `edit` has changed them.
    #[inline]
    pub(crate) fn object_from<'a>(
        &'a self,
        kind: Kind,
        parts: &[&[Term<'a>]],
        edit: impl FnOnce(&mut [Term<'a>]),
    ) -> Term<'a> {
        assert!(kind <= Kind::Record);
        let size = parts.iter().map(|part| part.len()).sum();
        // SAFETY: the parts fill the payload with terms before anything reads it.
        unsafe {
            let (term, payload) = self.boxed(kind, size);
            let mut next = payload.cast::<Term<'a>>();
            for part in parts {
                copy_words(part.as_ptr().cast(), next.cast(), part.len());
                next = next.add(part.len());
            }
            edit(std::slice::from_raw_parts_mut(payload.cast(), size));
            term
        }
    }

    /// An object of `fields`, but for `value` in the place of the one at `at`.
    #[inline(always)]
    pub(crate) fn object_but<'a>(
        &'a self,
        kind: Kind,
        fields: &[Term<'a>],
        (at, value): (usize, Term<'a>),
    ) -> Term<'a> {
        assert!(kind <= Kind::Record && at < fields.len());
        // SAFETY: the fields fill the payload with terms before anything reads it.
        unsafe {
            let (term, payload) = self.boxed(kind, fields.len());
            copy_words(fields.as_ptr().cast(), payload, fields.len());
            payload.add(at).write(value.word());
            term
        }
    }

    /// An object of `fields` with `value` put in at `at`, after `edit` has changed it.
    #[inline(always)]
    pub(crate) fn object_around<'a>(
        &'a self,
        kind: Kind,
        fields: &[Term<'a>],
        (at, value): (usize, Term<'a>),
        edit: impl FnOnce(&mut [Term<'a>]),
    ) -> Term<'a> {
        const FEW_FIELDS: usize = 8;

        assert!(kind <= Kind::Record && at <= fields.len());
        // SAFETY: the fields and the value fill the payload with terms before anything reads it.
        unsafe {
            let (term, payload) = self.boxed(kind, fields.len() + 1);
            if fields.len() <= FEW_FIELDS {
                // One loop with no branch inside, since the place is hard to predict.
                for (from, field) in fields.iter().enumerate() {
                    payload.add(from + usize::from(from >= at)).write(field.word());
                }
            } else {
                copy_words(fields.as_ptr().cast(), payload.add(1), fields.len());
                copy_words(fields.as_ptr().cast(), payload, at);
            }
            payload.add(at).write(value.word());
            edit(std::slice::from_raw_parts_mut(payload.cast(), fields.len() + 1));
            term
        }
    }

    /// An object of `size` fields, each of which `field` gives for its index.
    #[inline(always)]
    pub(crate) fn object_by<'a>(
        &'a self,
        kind: Kind,
        size: usize,
        field: impl Fn(usize) -> Term<'a>,
    ) -> Term<'a> {
        assert!(kind <= Kind::Record);
        // SAFETY: the payload is filled with terms before anything reads it.
        unsafe {
            let (term, payload) = self.boxed(kind, size);
            (0..size).for_each(|at| payload.add(at).write(field(at).word()));
            term
        }
    }

    /// An object of `size` fields, which are nil until `fill` sets them.
    #[inline(always)]
    pub(crate) fn object_with<'a>(
        &'a self,
        kind: Kind,
        size: usize,
        fill: impl FnOnce(&mut [Term<'a>]),
    ) -> Term<'a> {
        assert!(kind <= Kind::Record);
        // SAFETY: the payload is filled with terms before anything reads it.
        unsafe {
            let (term, payload) = self.boxed(kind, size);
            (0..size).for_each(|at| payload.add(at).write(Term::NIL.word()));
            fill(std::slice::from_raw_parts_mut(payload.cast(), size));
            term
        }
    }

    /// The term for a float, which must be finite.
    #[inline]
    pub(crate) fn float(&self, value: f64) -> Term<'_> {
        debug_assert!(value.is_finite());
        // SAFETY: that is the payload of a float.
        unsafe { self.boxed_value(Kind::Float, value) }
    }

    #[inline]
    pub(crate) fn reference(&self, reference: Reference) -> Term<'_> {
        // SAFETY: that is the payload of a reference.
        unsafe { self.boxed_value(Kind::Reference, reference) }
    }

    /// The term for an identifier that no pid, port or reference of this node can stand for.
    pub(crate) fn foreign(&self, identifier: Identifier) -> Term<'_> {
        // SAFETY: that is the payload of this kind. Its one term is an atom, which never moves.
        unsafe { self.boxed_value(Kind::External, identifier) }
    }

    /// The term for any of Rust's integers that fits in an `i128`.
    #[inline]
    pub(crate) fn int(&self, value: impl TryInto<i128>) -> Term<'_> {
        let Ok(value) = value.try_into() else { unreachable!("an integer beyond i128") };
        Term::try_small(value).unwrap_or_else(|| self.wide_int(value))
    }

    fn wide_int(&self, value: i128) -> Term<'_> {
        const WORDS: usize = size_of::<i128>() / size_of::<usize>();
        let word = |at| (value.unsigned_abs() >> (at as u32 * usize::BITS)) as usize;
        self.big(value < 0, &std::array::from_fn::<_, WORDS, _>(word))
    }

    /// The integer with this sign and magnitude, least significant word first.
    #[inline]
    pub(crate) fn big(&self, negative: bool, magnitude: &[usize]) -> Term<'_> {
        let size = magnitude.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1);
        if size <= 1 {
            let value = magnitude.first().map_or(0, |&word| word as i128);
            if let Some(small) = Term::try_small(if negative { -value } else { value }) {
                return small;
            }
        }
        let kind = if negative { Kind::BigNegative } else { Kind::BigPositive };
        // SAFETY: the payload is the magnitude without its leading zeros.
        unsafe {
            let (term, payload) = self.boxed(kind, size);
            payload.copy_from_nonoverlapping(magnitude.as_ptr(), size);
            term
        }
    }

    /// The positive integer with these words, which have no leading zero and are too much for a small one.
    #[inline(always)]
    pub(super) fn natural<const N: usize>(&self, magnitude: [usize; N]) -> Term<'_> {
        // SAFETY: that is the payload of this kind.
        unsafe { self.boxed_value(Kind::BigPositive, magnitude) }
    }

    /// A new object, and the address of its payload.
    ///
    /// # Safety
    /// The caller fills the payload as `kind` needs before the term is used.
    #[inline]
    pub(super) unsafe fn boxed(&self, kind: Kind, words: usize) -> (Term<'_>, *mut usize) {
        let object = self.allocate(1 + words);
        // SAFETY: the words are new.
        unsafe {
            object.write(header(kind, words as u64) as usize);
            (Term::from_word(object as usize + BOXED as usize), object.add(1))
        }
    }

    /// # Safety
    /// `value` is the payload that `kind` needs.
    #[inline]
    unsafe fn boxed_value<T>(&self, kind: Kind, value: T) -> Term<'_> {
        // SAFETY: the payload has the size of the value.
        unsafe {
            let (term, payload) = self.boxed(kind, size_of::<T>() / size_of::<usize>());
            payload.cast::<T>().write_unaligned(value);
            term
        }
    }
}

/// Builds a list from its first element to its last.
pub(crate) struct ListBuilder<'a> {
    heap: &'a Heap,
    first: usize,
    /// The tail of the last cell, or null.
    open: *mut usize,
    terms: PhantomData<fn(Term<'a>)>,
}

impl<'a> ListBuilder<'a> {
    #[inline]
    pub(crate) fn new(heap: &'a Heap) -> ListBuilder<'a> {
        let (first, open) = (Term::NIL.word(), std::ptr::null_mut());
        ListBuilder { heap, first, open, terms: PhantomData }
    }

    #[inline]
    pub(crate) fn push(&mut self, item: Term<'a>) {
        let cell = self.heap.cons(item, Term::NIL);
        self.link(cell);
        self.open = ((cell.word() - CONS as usize) as *mut usize).wrapping_add(1);
    }

    #[inline]
    pub(crate) fn finish(mut self, tail: Term<'a>) -> Term<'a> {
        self.link(tail);
        // SAFETY: it is `tail` or a cell of this heap.
        unsafe { Term::from_word(self.first) }
    }

    #[inline]
    fn link(&mut self, rest: Term<'a>) {
        // SAFETY: the last cell is young, and nothing else has seen it.
        *unsafe { self.open.as_mut() }.unwrap_or(&mut self.first) = rest.word();
    }
}
