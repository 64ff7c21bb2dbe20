//! Exact equality.
//!
//! Integers, floats and maps each have one representation for a value, hash tries included, so
//! most objects are equal just when their headers and payloads are.

use smallvec::SmallVec;

use super::{Kind, Term, is_pointer};

impl<'b> PartialEq<Term<'b>> for Term<'_> {
    #[inline]
    fn eq(&self, other: &Term<'b>) -> bool {
        self.0 == other.0 || (is_pointer(self.0) && is_pointer(other.0) && equal(*self, *other))
    }
}

impl Eq for Term<'_> {}

fn equal<'a>(mut a: Term<'a>, mut b: Term<'a>) -> bool {
    let mut pending = SmallVec::<[(Term<'a>, Term<'a>); 16]>::new();
    loop {
        let cells;
        let (left, right): (&[Term<'a>], &[Term<'a>]) = match (a.as_cons(), b.as_cons()) {
            (Some(left), Some(right)) => {
                cells = [[left.0, left.1], [right.0, right.1]];
                (&cells[0], &cells[1])
            }
            (None, None) => match parts(a, b) {
                Some(parts) => parts,
                None => return false,
            },
            _ => return false,
        };
        // Backwards, so that a head comes off before its tail, and a long list takes no room.
        for (&a, &b) in left.iter().zip(right).rev().filter(|(a, b)| a.0 != b.0) {
            if !is_pointer(a.0) || !is_pointer(b.0) {
                return false;
            }
            pending.push((a, b));
        }
        let Some(next) = pending.pop() else { return true };
        (a, b) = next;
    }
}

/// The terms inside two boxed terms, if nothing else tells them apart.
#[inline]
fn parts<'a>(a: Term<'a>, b: Term<'a>) -> Option<(&'a [Term<'a>], &'a [Term<'a>])> {
    let same_header = a.header() == b.header();
    let equal = match a.kind()? {
        Kind::Fun => {
            let (a, b) = (a.as_fun()?, b.as_fun()?);
            return (same_header && a.identity() == b.identity())
                .then(|| (a.captured(), b.captured()));
        }
        kind if kind <= Kind::Record => return same_header.then(|| (a.fields(), b.fields())),
        Kind::Slice | Kind::InlineBits => {
            let (a, b) = (a.as_bits()?, b.as_bits()?);
            a.len() == b.len() && a.to_bytes() == b.to_bytes()
        }
        Kind::Reference | Kind::Resource => a.as_reference() == b.as_reference(),
        _ => same_header && a.payload() == b.payload(),
    };
    equal.then_some((&[], &[]))
}
