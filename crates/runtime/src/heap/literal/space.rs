//! The free parts of a range of addresses.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Gives out the smallest run that fits, and joins the runs that come back.
pub(super) struct Space {
    /// The size of each free run, by its start.
    runs: BTreeMap<usize, usize>,
    /// The same runs, as size and start.
    by_size: BTreeSet<(usize, usize)>,
}

impl Space {
    pub(super) fn new(range: Range<usize>) -> Space {
        let mut space = Space { runs: BTreeMap::new(), by_size: BTreeSet::new() };
        space.insert(range);
        space
    }

    /// The start of `size` addresses, if there is room.
    pub(super) fn take(&mut self, size: usize) -> Option<usize> {
        let &(_, start) = self.by_size.range((size, 0)..).next()?;
        let run = self.remove(start)?;
        self.insert(start + size..run.end);
        Some(start)
    }

    /// Takes `range` back, and gives the whole free run that it is now part of.
    pub(super) fn give_back(&mut self, mut range: Range<usize>) -> Range<usize> {
        if let Some((&start, &size)) = self.runs.range(..range.start).next_back()
            && start + size == range.start
        {
            self.remove(start);
            range.start = start;
        }
        if let Some(next) = self.remove(range.end) {
            range.end = next.end;
        }
        self.insert(range.clone());
        range
    }

    fn insert(&mut self, run: Range<usize>) {
        if !run.is_empty() {
            self.runs.insert(run.start, run.len());
            self.by_size.insert((run.len(), run.start));
        }
    }

    fn remove(&mut self, start: usize) -> Option<Range<usize>> {
        let size = self.runs.remove(&start)?;
        self.by_size.remove(&(size, start));
        Some(start..start + size)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::Space;
    use crate::heap::term::strategy::config;

    proptest! {
        #![proptest_config(config(100))]

        #[test]
        fn nothing_is_given_twice_and_all_comes_back(
            steps in prop::collection::vec((1..40_usize, any::<Option<Index>>()), 0..100)
        ) {
            let (mut space, mut taken) = (Space::new(10..500), Vec::<std::ops::Range<usize>>::new());
            for (size, freed) in steps {
                if let Some(start) = space.take(size) {
                    prop_assert!(taken.iter().all(|run| run.end <= start || start + size <= run.start));
                    taken.push(start..start + size);
                }
                if let Some(index) = freed.filter(|_| !taken.is_empty()) {
                    space.give_back(taken.swap_remove(index.index(taken.len())));
                }
            }
            for run in taken {
                space.give_back(run);
            }
            prop_assert_eq!(space.take(490), Some(10));
        }
    }
}
