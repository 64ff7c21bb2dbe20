//! The natives that work on one key, or step from one to the next.

use smallvec::SmallVec;

use super::{copy_out, end_of_table, readable, writable};
use crate::heap::Fragment;
use crate::heap::integer;
use crate::heap::term::{Kind, Term};
use crate::natives::terms::tuples;
use crate::vm::ets::{Cursor, Row, Scan, Table, Type};
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "ets":"insert"/2 => |p, table, objects| insert(p, table, objects, false);
    leaf "ets":"insert_new"/2 => |p, table, objects| insert(p, table, objects, true);
    leaf "ets":"lookup"/2 => lookup;
    leaf "ets":"member"/2 => member;
    leaf "ets":"lookup_element"/3 => |p, table, key, at| lookup_element(p, table, key, at, None);
    leaf "ets":"lookup_element"/4 => |p, table, key, at, or| lookup_element(p, table, key, at, Some(or));
    leaf "ets":"delete"/2 => delete;
    leaf "ets":"delete_object"/2 => delete_object;
    leaf "ets":"take"/2 => take;
    leaf "ets":"internal_delete_all"/2 => |p, table, _| delete_all(p, table);
    leaf "ets":"update_counter"/3 => |p, table, key, how| update_counter(p, table, key, how, None);
    leaf "ets":"update_counter"/4 => |p, table, key, how, or| update_counter(p, table, key, how, Some(or));
    leaf "ets":"update_element"/3 => |p, table, key, how| update_element(p, table, key, how, None);
    leaf "ets":"update_element"/4 => |p, table, key, how, or| update_element(p, table, key, how, Some(or));

    leaf "ets":"first"/1 => |p, table| step::<false, false>(p, table, None);
    leaf "ets":"last"/1 => |p, table| step::<true, false>(p, table, None);
    leaf "ets":"next"/2 => |p, table, key| step::<false, false>(p, table, Some(key));
    leaf "ets":"prev"/2 => |p, table, key| step::<true, false>(p, table, Some(key));
    leaf "ets":"first_lookup"/1 => |p, table| step::<false, true>(p, table, None);
    leaf "ets":"last_lookup"/1 => |p, table| step::<true, true>(p, table, None);
    leaf "ets":"next_lookup"/2 => |p, table, key| step::<false, true>(p, table, Some(key));
    leaf "ets":"prev_lookup"/2 => |p, table, key| step::<true, true>(p, table, Some(key));
    leaf "ets":"slot"/2 => slot;
}

#[inline]
fn insert<'a>(p: &'a Process, table: Term<'a>, objects: Term<'a>, only_new: bool) -> Outcome<'a> {
    let table = writable(p, table)?;
    if objects.is_list() {
        let mut keyed = Vec::with_capacity(objects.length()?);
        for object in objects.items() {
            keyed.push((table.key_of(object).or_badarg()?, object));
        }
        p.spend(keyed.len());
        return Ok(Term::bool(table.storage.insert_all(&keyed, only_new)));
    }
    let (key, object) = (table.key_of(objects).or_badarg()?, Fragment::new(objects));
    p.spend(1 + object.words() / 64);
    Ok(Term::bool(table.storage.change(key, |row| {
        let goes_in = !only_new || row.objects().is_empty();
        if goes_in {
            row.insert(table.options.ty, object);
        }
        goes_in
    })))
}

fn lookup<'a>(p: &'a Process, table: Term<'a>, key: Term<'a>) -> Outcome<'a> {
    Ok(readable(p, table)?.storage.read(key, |objects| copy_out(p, objects)))
}

fn member<'a>(p: &'a Process, table: Term<'a>, key: Term<'a>) -> Outcome<'a> {
    Ok(Term::bool(!readable(p, table)?.storage.read(key, <[_]>::is_empty)))
}

#[inline]
fn lookup_element<'a>(
    p: &'a Process,
    table: Term<'a>,
    key: Term<'a>,
    position: Term<'a>,
    default: Option<Term<'a>>,
) -> Outcome<'a> {
    let table = readable(p, table)?;
    let at = tuples::index(position, Term::SMALL_MAX as usize).or_badarg()?;
    let element = |object: &Fragment| {
        object.term().as_tuple().and_then(|it| it.get(at)).map(|&it| p.import(it)).or_badarg()
    };
    table.storage.read(key, |objects| match objects {
        [] => default.ok_or_else(|| Error::Cause(atom!(badkey))),
        [object] if table.is_set() => element(object),
        _ => objects.iter().try_rfold(Term::NIL, |list, object| Ok(p.cons(element(object)?, list))),
    })
}

fn delete<'a>(p: &'a Process, table: Term<'a>, key: Term<'a>) -> Outcome<'a> {
    p.spend(writable(p, table)?.storage.change(key, |row| row.remove(|_| true)));
    Ok(Term::bool(true))
}

fn delete_object<'a>(p: &'a Process, table: Term<'a>, object: Term<'a>) -> Outcome<'a> {
    let table = writable(p, table)?;
    let key = table.key_of(object).or_badarg()?;
    p.spend(table.storage.change(key, |row| row.remove(|it| it.term() == object)));
    Ok(Term::bool(true))
}

fn take<'a>(p: &'a Process, table: Term<'a>, key: Term<'a>) -> Outcome<'a> {
    Ok(writable(p, table)?.storage.change(key, |row| {
        let objects = copy_out(p, row.objects());
        row.remove(|_| true);
        objects
    }))
}

fn delete_all<'a>(p: &'a Process, table: Term<'a>) -> Outcome<'a> {
    let count = writable(p, table)?.storage.clear();
    p.spend(count);
    Ok(p.int(count))
}

/// Elements of an object, by index, with their new values. A later one counts.
type Changes<'a> = SmallVec<[(usize, Term<'a>); 4]>;

/// Changes the object with `key`, which starts as `default` if there is none. `plan` gets its
/// elements. Gives nothing if there is neither.
#[inline]
fn update<'a>(
    p: &'a Process,
    table: &Table,
    key: Term<'a>,
    default: Option<Term<'a>>,
    plan: impl FnOnce(&[Term<'_>]) -> Result<Changes<'a>, Error<'a>>,
) -> Result<Option<Changes<'a>>, Error<'a>> {
    let default = default.map(|it| table.key_of(it).and(it.as_tuple()));
    let default = default.map(|it| it.ok_or_else(|| Error::Cause(atom!(default)))).transpose()?;
    let rebuild = |elements: &[Term<'_>], key: Option<Term<'a>>, changes: &Changes<'a>| {
        Fragment::new(p.object_from(Kind::Tuple, &[elements], |elements| {
            let key = key.map(|key| (table.options.key, key));
            key.iter().chain(changes).for_each(|&(at, value)| elements[at] = value);
        }))
    };
    fn elements<'r>(row: &'r Row<'_>) -> Option<&'r [Term<'r>]> {
        row.objects().first()?.term().as_tuple()
    }
    table.storage.change(key, |row| {
        let Some(old) = elements(row).or(default) else { return Ok(None) };
        let changes = plan(old)?;
        if !row.set_in_place(&changes) {
            let object = match elements(row) {
                Some(old) => rebuild(old, None, &changes),
                None => rebuild(default.unwrap_or_default(), Some(key), &changes),
            };
            row.insert(table.options.ty, object);
        }
        Ok(Some(changes))
    })
}

/// The index of an element that an update may change.
#[inline]
fn changeable(table: &Table, position: Term<'_>, size: usize) -> Result<usize, Error<'static>> {
    position.as_small().or_badarg()?;
    match tuples::index(position, size) {
        Some(at) if at == table.options.key => Err(Error::Cause(atom!(keypos))),
        at => at.ok_or_else(|| Error::Cause(atom!(position))),
    }
}

/// Visits a list's items, or a term that is no list.
#[inline]
fn each<'a>(
    terms: Term<'a>,
    mut visit: impl FnMut(Term<'a>) -> Result<(), Error<'a>>,
) -> Result<(), Error<'a>> {
    if !terms.is_list() {
        return visit(terms);
    }
    let mut items = terms.items();
    items.try_for_each(visit)?;
    Ok(items.end()?)
}

#[inline]
fn update_counter<'a>(
    p: &'a Process,
    table: Term<'a>,
    key: Term<'a>,
    operations: Term<'a>,
    default: Option<Term<'a>>,
) -> Outcome<'a> {
    let table = writable(p, table)?;
    if !table.is_set() {
        return Err(Error::Cause(atom!(table_type)));
    }
    let short = [Term::small(table.options.key as isize + 2), operations];
    let plan = |elements: &[Term<'_>]| {
        let mut changes = Changes::new();
        each(operations, |operation| {
            let parts =
                if operations.is_integer() { Some(&short[..]) } else { operation.as_tuple() };
            let (position, step, limit) = match *parts.or_badarg()? {
                [position, step] => (position, step, None),
                [position, step, bound, reset] if bound.is_integer() && reset.is_integer() => {
                    (position, step, Some((bound, reset)))
                }
                _ => return Err(Error::Badarg),
            };
            let at = changeable(&table, position, elements.len())?;
            let old = changes.iter().rfind(|it| it.0 == at).map_or(elements[at], |it| it.1);
            changes.push((at, count(p, old, step, limit)?));
            Ok(())
        })?;
        Ok(changes)
    };
    let changes =
        update(p, &table, key, default, plan)?.ok_or_else(|| Error::Cause(atom!(badkey)))?;
    Ok(if operations.is_list() { p.list(changes.iter().map(|it| it.1)) } else { changes[0].1 })
}

/// `old + step`, or the value to reset to if that passes the bound.
#[inline]
fn count<'a>(
    p: &'a Process,
    old: Term<'_>,
    step: Term<'a>,
    limit: Option<(Term<'a>, Term<'a>)>,
) -> Outcome<'a> {
    let sum = match (old.as_small(), step.as_small()) {
        (Some(old), Some(step)) => p.int(old + step),
        _ => integer::add(p, old.as_integer().or_badarg()?, step.as_integer().or_badarg()?)?,
    };
    let passes = |bound: Term<'a>| match step.compare(Term::small(0)).is_lt() {
        true => sum.compare(bound).is_lt(),
        false => sum.compare(bound).is_gt(),
    };
    Ok(limit.filter(|&(bound, _)| passes(bound)).map_or(sum, |(_, reset)| reset))
}

fn update_element<'a>(
    p: &'a Process,
    table: Term<'a>,
    key: Term<'a>,
    operations: Term<'a>,
    default: Option<Term<'a>>,
) -> Outcome<'a> {
    let table = writable(p, table)?;
    table.is_set().then_some(()).or_badarg()?;
    let plan = |elements: &[Term<'_>]| {
        let mut changes = Changes::new();
        each(operations, |operation| {
            let [position, value] = operation.as_array().or_badarg()?;
            changes.push((changeable(&table, position, elements.len())?, value));
            Ok(())
        })?;
        Ok(changes)
    };
    Ok(Term::bool(update(p, &table, key, default, plan)?.is_some()))
}

/// The key next to `key` or at an end, perhaps with its objects.
#[inline]
fn step<'a, const DESCENDING: bool, const WITH_OBJECTS: bool>(
    p: &'a Process,
    table: Term<'a>,
    key: Option<Term<'a>>,
) -> Outcome<'a> {
    let table = readable(p, table)?;
    let cursor =
        key.map_or(Some(Cursor::Start), |key| table.storage.cursor_after(key)).or_badarg()?;
    let mut found = None;
    let next =
        table.storage.scan(p, cursor, Scan { descending: DESCENDING, pattern: None }, |row| {
            found = if WITH_OBJECTS {
                let objects = copy_out(p, row);
                let key = objects.as_cons().and_then(|(first, _)| table.key_of(first));
                key.map(|key| p.tuple(&[key, objects]))
            } else if table.options.ty != Type::OrderedSet {
                table.key_of(row[0].term()).map(|key| p.import(key))
            } else {
                None
            };
            false
        });
    Ok(match (found, next) {
        (Some(found), _) | (_, Some(Cursor::Key(found))) => found,
        _ => end_of_table(),
    })
}

fn slot<'a>(p: &'a Process, table: Term<'a>, slot: Term<'a>) -> Outcome<'a> {
    let table = readable(p, table)?;
    match table.storage.slot(slot.as_int().or_badarg()?, |objects| copy_out(p, objects)) {
        Ok(objects) => Ok(objects),
        Err(0) => Ok(end_of_table()),
        Err(_) => Err(Error::Badarg),
    }
}
