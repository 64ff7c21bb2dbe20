//! The objects that share a key.

use smallvec::SmallVec;

use super::Type;
use crate::heap::Fragment;
use crate::heap::term::Term;

/// In the order of insertion.
pub(super) type Objects = SmallVec<[Fragment; 1]>;

/// The key of some objects, which is at `index` in each.
#[inline]
pub(super) fn key_of(objects: &[Fragment], index: usize) -> Option<Term<'_>> {
    objects.first()?.term().as_tuple()?.get(index).copied()
}

/// How much a table or a stripe holds.
#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    pub(crate) objects: usize,
    pub(crate) words: usize,
}

impl std::ops::Add for Totals {
    type Output = Totals;

    fn add(self, other: Totals) -> Totals {
        Totals { objects: self.objects + other.objects, words: self.words + other.words }
    }
}

impl Totals {
    #[inline]
    pub(super) fn count(&mut self, object: &Fragment) {
        self.objects += 1;
        self.words += object.words();
    }

    #[inline]
    fn remove(&mut self, object: &Fragment) {
        self.objects -= 1;
        self.words -= object.words();
    }
}

/// The objects with one key, for changing. All that is put in it must have that key.
pub(crate) struct Row<'r> {
    pub(super) objects: &'r mut Objects,
    pub(super) totals: &'r mut Totals,
}

impl Row<'_> {
    #[inline]
    pub(crate) fn objects(&self) -> &[Fragment] {
        self.objects
    }

    /// Adds an object as a table of type `ty` does.
    #[inline]
    pub(crate) fn insert(&mut self, ty: Type, object: Fragment) {
        match ty {
            Type::Set | Type::OrderedSet if !self.objects.is_empty() => self.replace(0, object),
            Type::Bag if self.objects.iter().any(|it| it.term() == object.term()) => {}
            _ => {
                self.totals.count(&object);
                self.objects.push(object);
            }
        }
    }

    #[inline]
    pub(crate) fn replace(&mut self, at: usize, object: Fragment) {
        self.totals.count(&object);
        self.totals.remove(&std::mem::replace(&mut self.objects[at], object));
    }

    /// See [`Fragment::set_elements`], which this does to the first object.
    #[inline]
    pub(crate) fn set_in_place(&mut self, changes: &[(usize, Term<'_>)]) -> bool {
        self.objects.first_mut().is_some_and(|object| object.set_elements(changes))
    }

    /// Removes the objects that `goes` holds for, and counts them.
    #[inline]
    pub(crate) fn remove(&mut self, mut goes: impl FnMut(&Fragment) -> bool) -> usize {
        let before = self.objects.len();
        self.objects.retain(|object| {
            let goes = goes(object);
            if goes {
                self.totals.remove(object);
            }
            !goes
        });
        if self.objects.spilled() && self.objects.len() < self.objects.capacity() / 4 + 1 {
            self.objects.shrink_to_fit();
        }
        before - self.objects.len()
    }
}
