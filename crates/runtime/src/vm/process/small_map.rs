//! An ordered map that is as small as a vector while it has few entries, as most do.

use std::collections::BTreeMap;

const FEW: usize = 16;

pub(crate) enum SmallMap<K, V> {
    Few(Vec<(K, V)>),
    #[expect(clippy::box_collection, reason = "the box keeps the enum at three words")]
    Many(Box<BTreeMap<K, V>>),
}

impl<K, V> Default for SmallMap<K, V> {
    fn default() -> Self {
        SmallMap::Few(Vec::new())
    }
}

impl<K: Ord + Copy, V> SmallMap<K, V> {
    #[inline]
    pub(crate) fn get_mut(&mut self, key: K) -> Option<&mut V> {
        match self {
            SmallMap::Few(few) => few.iter_mut().find(|it| it.0 == key).map(|it| &mut it.1),
            SmallMap::Many(many) => many.get_mut(&key),
        }
    }

    #[inline]
    pub(crate) fn insert(&mut self, key: K, value: V) -> Option<V> {
        let few = match self {
            SmallMap::Few(few) => few,
            SmallMap::Many(many) => return many.insert(key, value),
        };
        match few.binary_search_by_key(&key, |it| it.0) {
            Ok(at) => return Some(std::mem::replace(&mut few[at].1, value)),
            Err(_) if few.len() == FEW => {
                *self = SmallMap::Many(Box::new(few.drain(..).chain([(key, value)]).collect()));
            }
            Err(at) => {
                few.reserve_exact(1);
                few.insert(at, (key, value));
            }
        }
        None
    }

    #[inline]
    pub(crate) fn remove(&mut self, key: K) -> Option<V> {
        match self {
            SmallMap::Few(few) => few.iter().position(|it| it.0 == key).map(|at| few.remove(at).1),
            SmallMap::Many(many) => many.remove(&key),
        }
    }

    /// The entries, in the order of their keys.
    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = (K, &V)> {
        let (few, many) = match self {
            SmallMap::Few(few) => (&few[..], None),
            SmallMap::Many(many) => (&[][..], Some(many.iter())),
        };
        let many = many.into_iter().flatten().map(|(key, value)| (*key, value));
        few.iter().map(|(key, value)| (*key, value)).chain(many)
    }
}
