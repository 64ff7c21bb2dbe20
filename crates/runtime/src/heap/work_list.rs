//! What a walk over a term has yet to visit.
//!
//! A `SmallVec` would do, but it keeps its length in memory and asks at each step where its items
//! are, which is most of the time of a short walk. Here the memory is a value of its own, so the
//! list itself stays in registers.

use std::mem::MaybeUninit;

/// How many items need no allocation.
const NEAR: usize = 32;

/// The memory of a [`WorkList`].
pub(crate) struct Room<T> {
    near: [MaybeUninit<T>; NEAR],
    far: Vec<T>,
}

impl<T: Copy> Room<T> {
    #[inline(always)]
    pub(crate) fn new() -> Room<T> {
        Room { near: [const { MaybeUninit::uninit() }; NEAR], far: Vec::new() }
    }

    #[inline(always)]
    pub(crate) fn list(&mut self) -> WorkList<'_, T> {
        WorkList { room: self, len: 0 }
    }
}

/// A stack of any depth.
pub(crate) struct WorkList<'r, T> {
    room: &'r mut Room<T>,
    len: usize,
}

impl<T: Copy> WorkList<'_, T> {
    #[inline(always)]
    pub(crate) fn push(&mut self, item: T) {
        #[cold]
        fn push_far<T>(far: &mut Vec<T>, item: T) {
            far.push(item);
        }
        match self.room.near.get_mut(self.len) {
            Some(place) => _ = place.write(item),
            None => push_far(&mut self.room.far, item),
        }
        self.len += 1;
    }

    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        match self.room.near.get(self.len) {
            // SAFETY: `push` has written every place below the length.
            Some(place) => Some(unsafe { place.assume_init() }),
            None => self.room.far.pop(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{NEAR, Room};

    #[test]
    fn items_come_back_in_reverse_at_any_depth() {
        let mut room = Room::new();
        let mut list = room.list();
        for depth in [0, 1, NEAR, NEAR + 1, 5 * NEAR] {
            (0..depth).for_each(|item| list.push(item));
            assert!(std::iter::from_fn(|| list.pop()).eq((0..depth).rev()));
        }
    }
}
