//! The two orders of terms: that of `<`, and that of map keys.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_traits::FromPrimitive;

use crate::{Float, List, Term, with_stack};

impl Term {
    /// Compares as `<` and `==` do, so `1` equals `1.0`.
    pub fn compare(&self, other: &Term) -> Ordering {
        compare(self, other, false)
    }

    /// Compares as map keys: every integer is less than every float, `-0.0` is less than `0.0`,
    /// and only identical terms are equal.
    pub fn compare_exact(&self, other: &Term) -> Ordering {
        compare(self, other, true)
    }
}

fn compare(a: &Term, b: &Term, exact: bool) -> Ordering {
    match (a, b) {
        (Term::Int(a), Term::Int(b)) => a.cmp(b),
        (Term::Int(a), Term::Big(b)) => BigInt::from(*a).cmp(b),
        (Term::Big(a), Term::Int(b)) => (**a).cmp(&BigInt::from(*b)),
        (Term::Big(a), Term::Big(b)) => a.cmp(b),
        (Term::Float(a), Term::Float(b)) if !exact && a.0 == b.0 => Ordering::Equal,
        (Term::Float(a), Term::Float(b)) => a.0.total_cmp(&b.0),
        (Term::Int(_) | Term::Big(_), Term::Float(_)) if exact => Ordering::Less,
        (Term::Int(_) | Term::Big(_), Term::Float(Float(b))) => {
            let fraction = if b.fract() == 0.0 { Ordering::Equal } else { 0f64.total_cmp(b) };
            a.to_bigint().cmp(&BigInt::from_f64(b.trunc())).then(fraction)
        }
        (Term::Float(_), Term::Int(_) | Term::Big(_)) => compare(b, a, exact).reverse(),
        (Term::Atom(a), Term::Atom(b)) => a.cmp(b),
        (Term::ExternalFun(a), Term::ExternalFun(b)) => a.cmp(b),
        (Term::Tuple(a), Term::Tuple(b)) => {
            a.len().cmp(&b.len()).then_with(|| first_difference(a.iter().zip(&**b), exact))
        }
        (Term::Map(a), Term::Map(b)) => {
            let pairs = || a.iter().zip(&**b);
            (a.len().cmp(&b.len()))
                .then_with(|| first_difference(pairs().map(|(a, b)| (&a.0, &b.0)), true))
                .then_with(|| first_difference(pairs().map(|(a, b)| (&a.1, &b.1)), exact))
        }
        (Term::List(a), Term::List(b)) => compare_lists(a, b, exact),
        // The padding is zeros, so a prefix never has greater bytes than what it begins.
        (Term::Bits(a), Term::Bits(b)) => a.bytes.cmp(&b.bytes).then(a.len.cmp(&b.len)),
        _ => rank(a).cmp(&rank(b)),
    }
}

fn first_difference<'a>(
    pairs: impl Iterator<Item = (&'a Term, &'a Term)>,
    exact: bool,
) -> Ordering {
    with_stack(|| pairs.map(|(a, b)| compare(a, b, exact)).find(|order| order.is_ne()))
        .unwrap_or(Ordering::Equal)
}

fn compare_lists(a: &List, b: &List, exact: bool) -> Ordering {
    first_difference(a.items.iter().zip(&b.items), exact).then_with(|| {
        match a.items.len().cmp(&b.items.len()) {
            Ordering::Equal => compare(&a.tail, &b.tail, exact),
            Ordering::Less => rank(&a.tail).cmp(&LIST_RANK),
            Ordering::Greater => LIST_RANK.cmp(&rank(&b.tail)),
        }
    })
}

const LIST_RANK: u8 = 6;

fn rank(term: &Term) -> u8 {
    match term {
        Term::Int(_) | Term::Big(_) | Term::Float(_) => 0,
        Term::Atom(_) => 1,
        Term::ExternalFun(_) => 2,
        Term::Tuple(_) => 3,
        Term::Map(_) => 4,
        Term::Nil => 5,
        Term::List(_) => LIST_RANK,
        Term::Bits(_) => 7,
    }
}
