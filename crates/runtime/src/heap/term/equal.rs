//! Exact equality.
//!
//! Integers, floats and maps each have one representation for a value, hash tries included, so
//! most objects are equal just when their headers and payloads are.

use super::{Kind, NESTING, Term, is_pointer};
use crate::heap::work_list::Room;

impl<'b> PartialEq<Term<'b>> for Term<'_> {
    #[inline]
    fn eq(&self, other: &Term<'b>) -> bool {
        same(*self, *other, NESTING)
    }
}

impl Eq for Term<'_> {}

#[inline(always)]
fn same<'a>(a: Term<'a>, b: Term<'a>, depth: u32) -> bool {
    a.0 == b.0 || (is_pointer(a.0) && is_pointer(b.0) && equal(a, b, depth))
}

/// Most terms are settled here, on the native stack, before the cost of setting up a walk.
fn equal<'a>(mut a: Term<'a>, mut b: Term<'a>, depth: u32) -> bool {
    if let (Some(a), Some(b)) = (a.as_bits(), b.as_bits()) {
        return a == b;
    }
    let Some(depth) = depth.checked_sub(1) else { return walk(a, b) };
    if a.as_cons().is_none() {
        let Some((left, right)) = parts(a, b) else { return false };
        return left.iter().zip(right).all(|(&x, &y)| same(x, y, depth));
    }
    while let (Some((x, a_rest)), Some((y, b_rest))) = (a.as_cons(), b.as_cons()) {
        if !same(x, y, depth) {
            return false;
        }
        (a, b) = (a_rest, b_rest);
        if a.0 == b.0 {
            return true;
        }
    }
    a.as_cons().is_none() && same(a, b, depth)
}

#[inline(never)]
fn walk<'a>(mut a: Term<'a>, mut b: Term<'a>) -> bool {
    let mut room = Room::new();
    let mut pending = room.list();
    loop {
        // The first pair that is left to compare goes next, so a long list takes no room.
        let mut next = None;
        let mut compare = |a: Term<'a>, b: Term<'a>| {
            let may_be_equal = is_pointer(a.0) && is_pointer(b.0);
            if a.0 != b.0
                && may_be_equal
                && let Some(later) = next.replace((a, b))
            {
                pending.push(later);
            }
            a.0 == b.0 || may_be_equal
        };
        let may_be_equal = match (a.as_cons(), b.as_cons()) {
            (Some(left), Some(right)) => compare(left.1, right.1) && compare(left.0, right.0),
            (None, None) => parts(a, b).is_some_and(|(left, right)| {
                left.iter().zip(right).rev().all(|(&a, &b)| compare(a, b))
            }),
            _ => false,
        };
        match next.or_else(|| pending.pop()) {
            Some(pair) if may_be_equal => (a, b) = pair,
            _ => return may_be_equal,
        }
    }
}

/// The terms inside two boxed terms, if nothing else tells them apart.
#[inline(always)]
fn parts<'a>(a: Term<'a>, b: Term<'a>) -> Option<(&'a [Term<'a>], &'a [Term<'a>])> {
    let same_header = a.header() == b.header();
    let equal = match a.kind()? {
        Kind::Fun => {
            let (a, b) = (a.as_fun()?, b.as_fun()?);
            return (same_header && a.identity() == b.identity())
                .then(|| (a.captured(), b.captured()));
        }
        kind if kind <= Kind::Record => return same_header.then(|| (a.fields(), b.fields())),
        Kind::Slice | Kind::InlineBits => a.as_bits() == b.as_bits(),
        Kind::Reference | Kind::Resource => a.as_reference() == b.as_reference(),
        Kind::External => a.as_foreign() == b.as_foreign(),
        _ => same_header && a.payload() == b.payload(),
    };
    equal.then_some((&[], &[]))
}
