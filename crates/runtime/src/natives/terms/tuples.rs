//! Tuples.

use erlcast_abi::term::TUPLE_LIMIT;

use crate::heap::term::{Kind, Term};
use crate::natives::terms::lists::CELLS_PER_REDUCTION;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "erlang":"element"/2 => element;
    leaf "erlang":"setelement"/3 => set_element;
    leaf "erlang":"tuple_size"/1 => |_, tuple| Ok(Term::small(elements(tuple)?.len() as isize));
    leaf "erlang":"size"/1 => size;
    leaf "erlang":"make_tuple"/2 => |p, size, value| make_tuple(p, size, value, Term::NIL);
    leaf "erlang":"make_tuple"/3 => make_tuple;
    leaf "erlang":"append_element"/2 => append_element;
    leaf "erlang":"insert_element"/3 => insert_element;
    leaf "erlang":"delete_element"/2 => delete_element;
    leaf "erlang":"tuple_to_list"/1 => tuple_to_list;
    leaf "erlang":"list_to_tuple"/1 => list_to_tuple;
}

#[inline]
fn elements(tuple: Term<'_>) -> Result<&[Term<'_>], Error<'static>> {
    tuple.as_tuple().or_badarg()
}

/// The index from 0 of a position from 1 to `last`.
#[inline]
pub(crate) fn index(position: Term<'_>, last: usize) -> Option<usize> {
    Some((position.as_small()? as usize).wrapping_sub(1)).filter(|&index| index < last)
}

/// The tuple of `parts` end to end.
#[inline]
fn join<'a>(p: &'a Process, parts: &[&[Term<'a>]]) -> Outcome<'a> {
    let size: usize = parts.iter().map(|part| part.len()).sum();
    p.spend(size / CELLS_PER_REDUCTION);
    (size <= TUPLE_LIMIT).then(|| p.object_from(Kind::Tuple, parts, |_| {})).or_badarg()
}

#[inline]
fn element<'a>(_: &'a Process, position: Term<'a>, tuple: Term<'a>) -> Outcome<'a> {
    let elements = elements(tuple)?;
    Ok(elements[index(position, elements.len()).or_badarg()?])
}

#[inline]
fn set_element<'a>(
    p: &'a Process,
    position: Term<'a>,
    tuple: Term<'a>,
    value: Term<'a>,
) -> Outcome<'a> {
    let elements = elements(tuple)?;
    let at = index(position, elements.len()).or_badarg()?;
    Ok(p.object_from(Kind::Tuple, &[elements], |it| it[at] = value))
}

fn size<'a>(p: &'a Process, term: Term<'a>) -> Outcome<'a> {
    let size = term.as_tuple().map(<[_]>::len).or_else(|| Some(term.as_bits()?.len() / 8));
    Ok(p.int(size.or_badarg()?))
}

fn make_tuple<'a>(
    p: &'a Process,
    size: Term<'a>,
    default: Term<'a>,
    given: Term<'a>,
) -> Outcome<'a> {
    let size = size.as_int().filter(|&size| size <= TUPLE_LIMIT).or_badarg()?;
    let mut rest = given;
    let tuple = p.object_with(Kind::Tuple, size, |elements| {
        elements.fill(default);
        while let Some((head, tail)) = rest.as_cons()
            && let Some([position, value]) = head.as_array()
            && let Some(at) = index(position, size)
        {
            (elements[at], rest) = (value, tail);
        }
    });
    p.spend(size / CELLS_PER_REDUCTION);
    rest.is_nil().then_some(tuple).or_badarg()
}

fn append_element<'a>(p: &'a Process, tuple: Term<'a>, value: Term<'a>) -> Outcome<'a> {
    join(p, &[elements(tuple)?, &[value]])
}

fn insert_element<'a>(
    p: &'a Process,
    position: Term<'a>,
    tuple: Term<'a>,
    value: Term<'a>,
) -> Outcome<'a> {
    let elements = elements(tuple)?;
    let (before, after) = elements.split_at(index(position, elements.len() + 1).or_badarg()?);
    join(p, &[before, &[value], after])
}

fn delete_element<'a>(p: &'a Process, position: Term<'a>, tuple: Term<'a>) -> Outcome<'a> {
    let elements = elements(tuple)?;
    let at = index(position, elements.len()).or_badarg()?;
    join(p, &[&elements[..at], &elements[at + 1..]])
}

fn tuple_to_list<'a>(p: &'a Process, tuple: Term<'a>) -> Outcome<'a> {
    let elements = elements(tuple)?;
    p.spend(elements.len() / CELLS_PER_REDUCTION);
    Ok(p.prepend(elements.len(), elements.iter().copied(), Term::NIL))
}

fn list_to_tuple<'a>(p: &'a Process, list: Term<'a>) -> Outcome<'a> {
    let size = Some(list.length()?).filter(|&size| size <= TUPLE_LIMIT).or_badarg()?;
    p.spend(size / CELLS_PER_REDUCTION);
    Ok(p.object_with(Kind::Tuple, size, |elements| {
        elements.iter_mut().zip(list.items()).for_each(|(element, item)| *element = item);
    }))
}
