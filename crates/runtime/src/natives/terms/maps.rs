//! Maps.

use erlcast_abi::natives::INTERNAL;
use erlcast_abi::term::{FLAT_MAP_LIMIT, NONE};

use crate::heap::term::{Kind, Map, Pairs, Term};
use crate::natives::terms::lists::CELLS_PER_REDUCTION;
use crate::vm::native::{self, Error, Name, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "erlang":"map_size"/1 => |p, map| Ok(Term::small(checked(p, map)?.len() as isize));
    leaf "erlang":"map_get"/2 => get;
    leaf "erlang":"is_map_key"/2 => is_key;
    leaf "maps":"get"/2 => get;
    leaf "maps":"is_key"/2 => is_key;
    leaf "maps":"find"/2 => find;
    leaf "maps":"put"/3 => |p, key, value, map| Ok(checked(p, map)?.put(p, key, value).term());
    leaf "maps":"update"/3 => update;
    leaf "maps":"remove"/2 => remove;
    leaf "maps":"take"/2 => take;
    leaf "maps":"merge"/2 => merge;
    leaf "maps":"keys"/1 => |p, map| list_of(p, map, Term::NIL, |(key, _)| key);
    leaf "maps":"values"/1 => |p, map| list_of(p, map, Term::NIL, |(_, value)| value);
    leaf "maps":"from_list"/1 => |p, list| build(p, list, |item| item.as_array().map(Into::into));
    leaf "maps":"from_keys"/2 => |p, list, value| build(p, list, |key| Some((key, value)));
    leaf "erts_internal":"map_next"/3 => next;
    leaf "erts_internal":"map_to_tuple_keys"/1 => tuple_of_keys;
    leaf "erts_internal":"map_hashmap_children"/1 => leaves;
    leaf "erlcast":"map_chain"/1 => |p, source| Ok(chain(p, source).unwrap_or(Term::NIL));
}

#[unsafe(no_mangle)]
extern "C" fn erlcast_map_get(map: Term<'_>, key: Term<'_>) -> usize {
    map.as_map().and_then(|map| map.get(key)).map_or(NONE as usize, Term::word)
}

/// # Safety
/// `exact` has `count` bytes and `operands` as many pairs.
#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_map_update<'a>(
    p: &'a Process,
    map: Term<'a>,
    count: usize,
    exact: *const bool,
    operands: *const [Term<'a>; 2],
) -> usize {
    // SAFETY: as the caller promises.
    let (exact, pairs) = unsafe {
        (std::slice::from_raw_parts(exact, count), std::slice::from_raw_parts(operands, count))
    };
    if let (&[is_exact], &[[key, value]]) = (exact, pairs) {
        return update_one(p, map, key, value, is_exact);
    }
    native::leaf(p, UPDATE, [], || update_all(p, map, exact, pairs))
}

const UPDATE: &Name = &Name { module: INTERNAL, name: "map_update" };

#[unsafe(no_mangle)]
extern "C" fn erlcast_map_put<'a>(
    p: &'a Process,
    map: Term<'a>,
    key: Term<'a>,
    value: Term<'a>,
) -> usize {
    update_one(p, map, key, value, false)
}

#[unsafe(no_mangle)]
extern "C" fn erlcast_map_replace<'a>(
    p: &'a Process,
    map: Term<'a>,
    key: Term<'a>,
    value: Term<'a>,
) -> usize {
    update_one(p, map, key, value, true)
}

fn update_one<'a>(
    p: &'a Process,
    map: Term<'a>,
    key: Term<'a>,
    value: Term<'a>,
    is_exact: bool,
) -> usize {
    native::leaf(p, UPDATE, [], || {
        let map = checked(p, map)?;
        Ok(match map.set_in_flat(p, key, value, !is_exact) {
            Some(changed) => changed.term(),
            None if is_exact => map.update(p, key, value).ok_or_else(|| bad_key(p, key))?.term(),
            None => map.put(p, key, value).term(),
        })
    })
}

#[inline(never)]
fn update_all<'a>(
    p: &'a Process,
    map: Term<'a>,
    exact: &[bool],
    pairs: &[[Term<'a>; 2]],
) -> Outcome<'a> {
    let (mut map, done) = checked(p, map)?.update_many(p, pairs);
    let (exact, pairs) = (&exact[done..], &pairs[done..]);
    // Adding keys one by one would copy a flat map for each.
    if pairs.len() > 1 && map.len() < FLAT_MAP_LIMIT && !exact.contains(&true) {
        let added = Map::new(p, &mut pairs.iter().map(|&pair| pair.into()).collect::<Pairs>());
        return Ok(map.merge(p, added).term());
    }
    for (&exact, &[key, value]) in exact.iter().zip(pairs) {
        map = match exact {
            true => map.update(p, key, value).ok_or_else(|| bad_key(p, key))?,
            false => map.put(p, key, value),
        };
    }
    Ok(map.term())
}

/// The map that `term` is, or the error `{badmap, Term}`.
#[inline]
pub(crate) fn checked<'a>(p: &'a Process, term: Term<'a>) -> Result<Map<'a>, Error<'a>> {
    term.as_map().ok_or_else(|| tagged(p, atom!(badmap), term))
}

fn bad_key<'a>(p: &'a Process, key: Term<'a>) -> Error<'a> {
    tagged(p, atom!(badkey), key)
}

/// The error `{Tag, Term}`.
#[cold]
pub(crate) fn tagged<'a>(p: &'a Process, tag: Term<'a>, term: Term<'a>) -> Error<'a> {
    Error::Reason(p.tuple(&[tag, term]))
}

#[inline]
fn get<'a>(p: &'a Process, key: Term<'a>, map: Term<'a>) -> Outcome<'a> {
    checked(p, map)?.get(key).ok_or_else(|| bad_key(p, key))
}

#[inline]
fn is_key<'a>(p: &'a Process, key: Term<'a>, map: Term<'a>) -> Outcome<'a> {
    Ok(Term::bool(checked(p, map)?.get(key).is_some()))
}

fn find<'a>(p: &'a Process, key: Term<'a>, map: Term<'a>) -> Outcome<'a> {
    Ok(checked(p, map)?.get(key).map_or_else(|| atom!(error), |it| p.tuple(&[atom!(ok), it])))
}

fn update<'a>(p: &'a Process, key: Term<'a>, value: Term<'a>, map: Term<'a>) -> Outcome<'a> {
    checked(p, map)?.update(p, key, value).map(Map::term).ok_or_else(|| bad_key(p, key))
}

fn remove<'a>(p: &'a Process, key: Term<'a>, map: Term<'a>) -> Outcome<'a> {
    Ok(checked(p, map)?.take(p, key).map_or(map, |(_, rest)| rest.term()))
}

fn take<'a>(p: &'a Process, key: Term<'a>, map: Term<'a>) -> Outcome<'a> {
    let taken = checked(p, map)?.take(p, key);
    Ok(taken.map_or_else(|| atom!(error), |(value, rest)| p.tuple(&[value, rest.term()])))
}

fn merge<'a>(p: &'a Process, left: Term<'a>, right: Term<'a>) -> Outcome<'a> {
    let (left, right) = (checked(p, left)?, checked(p, right)?);
    p.spend(left.len().min(right.len()) / 4);
    Ok(left.merge(p, right).term())
}

#[inline]
fn list_of<'a>(
    p: &'a Process,
    map: Term<'a>,
    tail: Term<'a>,
    item: impl Fn((Term<'a>, Term<'a>)) -> Term<'a>,
) -> Outcome<'a> {
    let map = checked(p, map)?;
    p.spend(map.len() / CELLS_PER_REDUCTION);
    Ok(map.fold_back(tail, |pair, rest| p.cons(item(pair), rest)))
}

#[inline]
fn build<'a>(
    p: &'a Process,
    list: Term<'a>,
    pair: impl Fn(Term<'a>) -> Option<(Term<'a>, Term<'a>)>,
) -> Outcome<'a> {
    let mut pairs = Pairs::with_capacity(list.length()?);
    for item in list.items() {
        pairs.push(pair(item).or_badarg()?);
    }
    p.spend(pairs.len() / 2);
    Ok(Map::new(p, &mut pairs).term())
}

/// With `iterator`, a chain of some of the pairs from `path` on, which ends in an iterator for
/// the others. With a list, all the pairs before that list.
fn next<'a>(p: &'a Process, path: Term<'a>, map: Term<'a>, mode: Term<'a>) -> Outcome<'a> {
    let source = map.as_map().or_badarg()?;
    if mode.is_list() && path == Term::small(0) {
        return list_of(p, map, mode, |(key, value)| p.tuple(&[key, value]));
    }
    if mode != atom!(iterator) {
        return Err(Error::Badarg);
    }
    if path == Term::small(0) && source.len() <= FLAT_MAP_LIMIT {
        return chain(p, map).or_badarg();
    }
    let mut pairs = Pairs::new();
    let rest = batch(source, path, &mut pairs).or_badarg()?;
    p.spend(pairs.len() / CELLS_PER_REDUCTION);
    Ok(link(p, &pairs, rest.map_or_else(|| atom!(none), |path| p.cons(path, map))))
}

/// Adds the next pairs on a path, which is a position or a list of keys. Gives the path after
/// them, if there is more, and nothing at all for a bad path.
fn batch<'a>(map: Map<'a>, path: Term<'a>, pairs: &mut Pairs<'a>) -> Option<Option<Term<'a>>> {
    if let Some(position) = path.as_int() {
        let next = map.batch(position, pairs)?;
        return Some((next != 0).then(|| Term::small(next as isize)));
    }
    let mut keys = path.items();
    for key in keys.by_ref().take(FLAT_MAP_LIMIT) {
        pairs.push((key, map.get(key)?));
    }
    keys.rest.is_list().then(|| (!keys.rest.is_nil()).then_some(keys.rest))
}

fn link<'a>(p: &'a Process, pairs: &[(Term<'a>, Term<'a>)], end: Term<'a>) -> Term<'a> {
    pairs.iter().rfold(end, |rest, &(key, value)| p.tuple(&[key, value, rest]))
}

fn chain<'a>(p: &'a Process, mut source: Term<'a>) -> Option<Term<'a>> {
    if let Some(map) = source.as_map() {
        p.spend(map.len() / CELLS_PER_REDUCTION);
        return Some(map.fold_back(atom!(none), |(key, value), rest| p.tuple(&[key, value, rest])));
    }
    let mut pairs = Pairs::new();
    while let Some([key, value, rest]) = source.as_array() {
        pairs.push((key, value));
        source = rest;
    }
    if source != atom!(none) {
        let (mut path, map) = source.as_cons()?;
        while let Some(rest) = batch(map.as_map()?, path, &mut pairs)? {
            path = rest;
        }
    }
    Some(link(p, &pairs, atom!(none)))
}

fn tuple_of_keys<'a>(p: &'a Process, map: Term<'a>) -> Outcome<'a> {
    Ok(checked(p, map)?.term().as_object(Kind::FlatMap).or_badarg()?[0])
}

/// What `erts_debug:size/1` counts of a large map. The nodes of its trie are no terms.
fn leaves<'a>(p: &'a Process, map: Term<'a>) -> Outcome<'a> {
    list_of(p, map, Term::NIL, |(key, value)| p.cons(key, value))
}
