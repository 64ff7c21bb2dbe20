//! Lists.
//!
//! A native that walks a list takes one stride of it at once, which is all of nearly any list. For
//! more it goes on in further steps, which carry the original arguments for a failure to show.

use hashbrown::HashTable;
use smallvec::SmallVec;

use crate::heap::ListBuilder;
use crate::heap::term::Term;
use crate::natives::terms::tuples;
use crate::vm::native::{Error, Name, OrBadarg, Outcome};
use crate::vm::process::{Process, Transfer};

natives! {
    leaf "erlang":"hd"/1 => |_, list| Ok(Term::as_cons(list).or_badarg()?.0);
    leaf "erlang":"tl"/1 => |_, list| Ok(Term::as_cons(list).or_badarg()?.1);
    leaf "erlcast":"length"/1 => length_at_once;
    transfer "erlang":"length"/1 => |p, list| length(p, list, list, Term::small(0));
    transfer "erlang":"++"/2 => append::<true>;
    transfer "erlang":"append"/2 => append::<false>;
    transfer "erlang":"--"/2 => |p, left, right| subtract(p, left, right).map(Transfer::Return);
    leaf "erlang":"subtract"/2 => subtract;
    transfer "lists":"reverse"/2 => |p, list, tail| reverse(p, list, tail, list, tail);
    transfer "lists":"member"/2 => |p, item, list| member(p, item, list, list);
    transfer "lists":"keyfind"/3 => |p, key, at, list| key_search::<FIND>(p, key, at, list, list);
    transfer "lists":"keymember"/3 => |p, key, at, list| key_search::<MEMBER>(p, key, at, list, list);
    transfer "lists":"keysearch"/3 => |p, key, at, list| key_search::<SEARCH>(p, key, at, list, list);
}

/// How many cells or words a native visits for one reduction.
pub(crate) const CELLS_PER_REDUCTION: usize = 16;
/// The most cells in one step.
const STRIDE: usize = CELLS_PER_REDUCTION * erlcast_abi::process::SLICE as usize;

type Ending<'a> = Result<Transfer<'a>, Error<'a>>;

#[cold]
fn badarg<'a>(p: &'a Process, name: &'static Name, arguments: &[Term<'a>]) -> Ending<'a> {
    Err(p.fail_as(name, arguments, Error::Badarg))
}

/// Walks one stride of `list`, until `visit` gives something. Otherwise gives what is left.
#[inline(always)]
fn stride<'a, T>(
    p: &Process,
    mut list: Term<'a>,
    mut visit: impl FnMut(Term<'a>) -> Option<T>,
) -> Result<T, Term<'a>> {
    let mut cells = 0;
    let outcome = loop {
        let Some((head, tail)) = list.as_cons().filter(|_| cells < STRIDE) else { break Err(list) };
        if let Some(found) = visit(head) {
            break Ok(found);
        }
        (list, cells) = (tail, cells + 1);
    };
    p.spend(cells / CELLS_PER_REDUCTION);
    outcome
}

/// Visits all of one stride, and gives what is left.
#[inline(always)]
fn stride_all<'a>(p: &Process, list: Term<'a>, mut visit: impl FnMut(Term<'a>)) -> Term<'a> {
    let Err(rest) = stride::<std::convert::Infallible>(p, list, |item| {
        visit(item);
        None
    });
    rest
}

fn length_at_once<'a>(p: &'a Process, list: Term<'a>) -> Outcome<'a> {
    let length = list.length()?;
    p.spend(length / CELLS_PER_REDUCTION);
    Ok(Term::small(length as isize))
}

#[inline]
fn length<'a>(p: &'a Process, list: Term<'a>, rest: Term<'a>, before: Term<'a>) -> Ending<'a> {
    let mut count = before.as_small().unwrap_or(0);
    let rest = stride_all(p, rest, |_| count += 1);
    if rest.is_nil() {
        Ok(Transfer::Return(Term::small(count)))
    } else if rest.is_list() {
        Ok(p.continue_with(step!("erlang":"length"/3 => length), &[list, rest, Term::small(count)]))
    } else {
        badarg(p, &Name { module: "erlang", name: "length" }, &[list])
    }
}

#[inline]
fn append<'a, const OPERATOR: bool>(p: &'a Process, left: Term<'a>, right: Term<'a>) -> Ending<'a> {
    let mut count = 0;
    let rest = stride_all(p, left, |_| count += 1);
    if rest.is_nil() {
        let result = if right.is_nil() { left } else { p.prepend(count, left.items(), right) };
        return Ok(Transfer::Return(result));
    }
    find_strides(p, left, right, Term::bool(OPERATOR), rest, p.list([left]))
}

/// Lists where each stride of a long `left` starts, the last first.
fn find_strides<'a>(
    p: &'a Process,
    left: Term<'a>,
    right: Term<'a>,
    is_operator: Term<'a>,
    rest: Term<'a>,
    starts: Term<'a>,
) -> Ending<'a> {
    if rest.is_nil() {
        copy_strides(p, starts, right)
    } else if rest.is_list() {
        let arguments = [left, right, is_operator, stride_all(p, rest, drop), p.cons(rest, starts)];
        Ok(p.continue_with(step!("erlang":"++"/5 => find_strides), &arguments))
    } else if is_operator == Term::bool(true) {
        badarg(p, &Name { module: "erlang", name: "++" }, &[left, right])
    } else {
        badarg(p, &Name { module: "erlang", name: "append" }, &[left, right])
    }
}

fn copy_strides<'a>(p: &'a Process, starts: Term<'a>, tail: Term<'a>) -> Ending<'a> {
    let Some((start, earlier)) = starts.as_cons() else { return Ok(Transfer::Return(tail)) };
    let mut copy = ListBuilder::new(p);
    stride_all(p, start, |item| copy.push(item));
    Ok(p.continue_with(step!("erlang":"++"/2 => copy_strides), &[earlier, copy.finish(tail)]))
}

/// `left` without the first occurrence of each item of `right`, in linear time.
fn subtract<'a>(p: &'a Process, left: Term<'a>, right: Term<'a>) -> Outcome<'a> {
    /// Up to here, a search costs less than a hash.
    const FEW: usize = 16;

    let (length, count) = (left.length()?, right.length()?);
    p.spend((length + count) / 4);
    if count.min(length) <= FEW {
        let mut unused: SmallVec<[Term<'a>; FEW]> = right.items().collect();
        return Ok(without(p, left, count, |item| {
            unused.iter().position(|&it| it == item).map(|at| unused.swap_remove(at)).is_some()
        }));
    }
    let mut unused = HashTable::<(Term<'a>, usize)>::with_capacity(count);
    for item in right.items() {
        let entry = unused.entry(item.table_hash(), |it| it.0 == item, |it| it.0.table_hash());
        entry.or_insert((item, 0)).into_mut().1 += 1;
    }
    Ok(without(p, left, count, |item| {
        let found = unused.find_mut(item.table_hash(), |it| it.0 == item).filter(|it| it.1 != 0);
        found.map(|it| it.1 -= 1).is_some()
    }))
}

/// `list` without the first `count` items that `goes` holds for. It shares the cells after them.
#[inline]
fn without<'a>(
    p: &'a Process,
    list: Term<'a>,
    mut count: usize,
    mut goes: impl FnMut(Term<'a>) -> bool,
) -> Term<'a> {
    let (mut kept, mut items) = (ListBuilder::new(p), list.items());
    while count != 0
        && let Some(item) = items.next()
    {
        if goes(item) { count -= 1 } else { kept.push(item) }
    }
    kept.finish(items.rest)
}

#[inline]
fn reverse<'a>(
    p: &'a Process,
    list: Term<'a>,
    tail: Term<'a>,
    rest: Term<'a>,
    mut reversed: Term<'a>,
) -> Ending<'a> {
    let rest = stride_all(p, rest, |item| reversed = p.cons(item, reversed));
    if rest.is_nil() {
        Ok(Transfer::Return(reversed))
    } else if rest.is_list() {
        Ok(p.continue_with(step!("lists":"reverse"/4 => reverse), &[list, tail, rest, reversed]))
    } else {
        badarg(p, &Name { module: "lists", name: "reverse" }, &[list, tail])
    }
}

#[inline]
fn member<'a>(p: &'a Process, item: Term<'a>, list: Term<'a>, rest: Term<'a>) -> Ending<'a> {
    let found = match item.as_immediate() {
        Some(_) => stride(p, rest, |it| (it.word() == item.word()).then_some(())),
        None => stride(p, rest, |it| (it == item).then_some(())),
    };
    match found {
        Ok(()) => Ok(Transfer::Return(Term::bool(true))),
        Err(rest) if rest.is_nil() => Ok(Transfer::Return(Term::bool(false))),
        Err(rest) if rest.is_list() => {
            Ok(p.continue_with(step!("lists":"member"/3 => member), &[item, list, rest]))
        }
        Err(_) => badarg(p, &Name { module: "lists", name: "member" }, &[item, list]),
    }
}

const FIND: usize = 0;
const MEMBER: usize = 1;
const SEARCH: usize = 2;

#[inline]
fn key_search<'a, const WHICH: usize>(
    p: &'a Process,
    key: Term<'a>,
    position: Term<'a>,
    list: Term<'a>,
    rest: Term<'a>,
) -> Ending<'a> {
    static NAMES: [Name; 3] = [
        Name { module: "lists", name: "keyfind" },
        Name { module: "lists", name: "keymember" },
        Name { module: "lists", name: "keysearch" },
    ];
    let at = tuples::index(position, Term::SMALL_MAX as usize).or_badarg()?;
    let key_of = |item: Term<'a>| item.as_tuple()?.get(at).copied();
    // Only a number equals a term that is not identical to it.
    let found = match key.as_immediate().filter(|key| key.as_small().is_none()) {
        Some(_) => stride(p, rest, |it| (key_of(it)?.word() == key.word()).then_some(it)),
        None => stride(p, rest, |it| key_of(it)?.equals_loosely(key).then_some(it)),
    };
    Ok(Transfer::Return(match found {
        Ok(tuple) if WHICH == FIND => tuple,
        Ok(tuple) if WHICH == SEARCH => p.tuple(&[atom!(value), tuple]),
        Ok(_) => Term::bool(true),
        Err(rest) if rest.is_nil() => Term::bool(false),
        Err(rest) if rest.is_list() => {
            let step = match WHICH {
                FIND => step!("lists":"keyfind"/4 => key_search::<FIND>),
                MEMBER => step!("lists":"keymember"/4 => key_search::<MEMBER>),
                _ => step!("lists":"keysearch"/4 => key_search::<SEARCH>),
            };
            return Ok(p.continue_with(step, &[key, position, list, rest]));
        }
        Err(_) => return badarg(p, &NAMES[WHICH], &[key, position, list]),
    }))
}
