//! Maps, and iterators over them.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use super::env::Env;
use super::pointers::{Array, Out};
use super::terms::AnyEnv;
use crate::heap::term::{Map, Pairs, Term};

/// The most pairs that an iterator finds in the map itself. BEAM's allocates nothing for such a
/// map either, so a library that does not destroy it has no leak there.
const SMALL_MAP: usize = 32;

#[unsafe(no_mangle)]
extern "C" fn enif_make_new_map(env: Env<'_>) -> Term<'_> {
    env.map([])
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_make_map_from_arrays<'a>(
    env: Env<'a>,
    keys: Array<'_, Term<'a>>,
    values: Array<'_, Term<'a>>,
    count: usize,
    out: Out<Term<'a>>,
) -> c_int {
    // SAFETY: C gives that many of each.
    let (keys, values) = unsafe { (keys.take(count), values.take(count)) };
    let mut pairs: Pairs<'a> = keys.iter().copied().zip(values.iter().copied()).collect();
    let map = Map::new(env, &mut pairs);
    let has_distinct_keys = map.len() == count;
    out.fill(has_distinct_keys.then(|| map.term()))
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_map_size(_: AnyEnv<'_>, map: Term<'_>, size: Out<usize>) -> c_int {
    size.fill(map.as_map().map(Map::len))
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_map_value<'a>(
    _: AnyEnv<'_>,
    map: Term<'a>,
    key: Term<'_>,
    value: Out<Term<'a>>,
) -> c_int {
    value.fill(map.as_map().and_then(|map| map.get(key)))
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_map_put<'a>(
    env: Env<'a>,
    map: Term<'a>,
    key: Term<'a>,
    value: Term<'a>,
    out: Out<Term<'a>>,
) -> c_int {
    out.fill(map.as_map().map(|map| map.put(env, key, value).term()))
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_map_update<'a>(
    env: Env<'a>,
    map: Term<'a>,
    key: Term<'a>,
    value: Term<'a>,
    out: Out<Term<'a>>,
) -> c_int {
    out.fill(map.as_map().and_then(|map| map.update(env, key, value)).map(Map::term))
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_map_remove<'a>(
    env: Env<'a>,
    map: Term<'a>,
    key: Term<'_>,
    out: Out<Term<'a>>,
) -> c_int {
    let without = |map: Map<'a>| map.take(env, key).map_or(map, |(_, rest)| rest).term();
    out.fill(map.as_map().map(without))
}

/// `ErlNifMapIterator`, which has room for seven words.
struct Cursor<'a> {
    map: Map<'a>,
    size: usize,
    /// 0 is the head, before the first pair, and `size + 1` is the tail.
    position: usize,
    /// The pairs of a large map.
    pairs: Vec<(Term<'a>, Term<'a>)>,
}

const _: () = assert!(size_of::<Cursor<'_>>() <= size_of::<[usize; 7]>());

#[unsafe(no_mangle)]
extern "C" fn enif_map_iterator_create<'a>(
    _: AnyEnv<'_>,
    map: Term<'a>,
    cursor: &mut MaybeUninit<Cursor<'a>>,
    entry: c_int,
) -> c_int {
    const FIRST: c_int = 1;
    const LAST: c_int = 2;
    let Some(map) = map.as_map() else { return 0 };
    let size = map.len();
    let position = match entry {
        FIRST => 1,
        LAST => size,
        _ => return 0,
    };
    let pairs = if size > SMALL_MAP { map.iter().collect() } else { Vec::new() };
    cursor.write(Cursor { map, size, position, pairs });
    1
}

#[unsafe(no_mangle)]
extern "C" fn enif_map_iterator_destroy(_: AnyEnv<'_>, cursor: &mut Cursor<'_>) {
    cursor.pairs = Vec::new();
}

#[unsafe(no_mangle)]
extern "C" fn enif_map_iterator_is_head(_: AnyEnv<'_>, cursor: &Cursor<'_>) -> c_int {
    (cursor.size == 0 || cursor.position == 0).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_map_iterator_is_tail(_: AnyEnv<'_>, cursor: &Cursor<'_>) -> c_int {
    (cursor.size == 0 || cursor.position > cursor.size).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_map_iterator_next(_: AnyEnv<'_>, cursor: &mut Cursor<'_>) -> c_int {
    cursor.position = (cursor.position + 1).min(cursor.size + 1);
    (cursor.position <= cursor.size).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_map_iterator_prev(_: AnyEnv<'_>, cursor: &mut Cursor<'_>) -> c_int {
    cursor.position = cursor.position.saturating_sub(1);
    (cursor.position > 0).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_map_iterator_get_pair<'a>(
    _: AnyEnv<'_>,
    cursor: &Cursor<'a>,
    key: Out<Term<'a>>,
    value: Out<Term<'a>>,
) -> c_int {
    let pair = cursor.position.checked_sub(1).and_then(|index| match cursor.size {
        ..=SMALL_MAP => cursor.map.iter().nth(index),
        _ => cursor.pairs.get(index).copied(),
    });
    let Some(pair) = pair else { return 0 };
    key.set(pair.0);
    value.set(pair.1);
    1
}
