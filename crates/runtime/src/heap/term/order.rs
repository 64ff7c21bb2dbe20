//! The two orders of terms: that of `<`, and that of map keys.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::bits::compare_bytes;
use super::{Bits, Kind, Map, NESTING, Sort, Term, View};

impl<'a> Term<'a> {
    /// Compares as `<` and `==` do, so `1` equals `1.0`.
    #[inline]
    pub(crate) fn compare(self, other: Term<'_>) -> Ordering {
        at_a_glance(self, other).unwrap_or_else(|| compare(self, other, false, NESTING))
    }

    /// Compares as map keys: every integer is less than every float, `-0.0` is less than `0.0`,
    /// and only identical terms are equal.
    #[inline]
    pub(crate) fn compare_exact(self, other: Term<'_>) -> Ordering {
        at_a_glance(self, other).unwrap_or_else(|| compare(self, other, true, NESTING))
    }

    /// Erlang's `==`.
    #[inline]
    pub(crate) fn equals_loosely(self, other: Term<'_>) -> bool {
        // Only a float can equal an immediate that it is not identical to.
        let may_be_equal = match (self.as_immediate(), other.as_immediate()) {
            (None, None) => true,
            _ => self.as_float().or(other.as_float()).is_some(),
        };
        self.0 == other.0 || (may_be_equal && compare(self, other, false, NESTING).is_eq())
    }
}

#[inline(always)]
fn at_a_glance(a: Term<'_>, b: Term<'_>) -> Option<Ordering> {
    if a.as_small().is_some() && b.as_small().is_some() {
        return Some((a.0 as isize).cmp(&(b.0 as isize)));
    }
    if a.0 == b.0 {
        return Some(Ordering::Equal);
    }
    Some(a.as_atom()?.cmp(&b.as_atom()?))
}

/// What is compared next if all before it is equal, and whether exactly.
enum Pending<'a> {
    Terms(Term<'a>, Term<'a>, bool),
    Rows(&'a [Term<'a>], &'a [Term<'a>], bool),
}

type Stack<'a> = SmallVec<[Pending<'a>; 8]>;

/// Returns an order unless it is `Equal`.
macro_rules! decide {
    ($order:expr) => {
        match $order {
            Ordering::Equal => {}
            order => return order,
        }
    };
}

/// Binaries are common keys, and take none of the registers that the rest must save.
#[inline(never)]
fn compare<'a>(a: Term<'a>, b: Term<'a>, exact: bool, depth: u32) -> Ordering {
    match a.as_bits().and_then(|a| Some((a.aligned()?, b.as_bits()?.aligned()?))) {
        Some((a, b)) => compare_bytes(a, b),
        None => compare_nested(a, b, exact, depth),
    }
}

/// Most terms are settled here, on the native stack, before the cost of setting up a walk.
#[inline(never)]
fn compare_nested<'a>(mut a: Term<'a>, mut b: Term<'a>, exact: bool, depth: u32) -> Ordering {
    let parts = |x: Term<'a>, y: Term<'a>| match (at_a_glance(x, y), depth) {
        (Some(order), _) => order,
        (None, 0) => walk(x, y, exact),
        (None, _) => compare(x, y, exact, depth - 1),
    };
    if let (Some(left), Some(right)) = (a.as_tuple(), b.as_tuple()) {
        decide!(left.len().cmp(&right.len()));
        for (&x, &y) in left.iter().zip(right) {
            decide!(parts(x, y));
        }
        return Ordering::Equal;
    }
    if a.is_list() && b.is_list() {
        while let (Some((x, a_rest)), Some((y, b_rest))) = (a.as_cons(), b.as_cons()) {
            decide!(parts(x, y));
            (a, b) = (a_rest, b_rest);
            if a.0 == b.0 {
                return Ordering::Equal;
            }
        }
        return match a.is_list() && b.is_list() {
            true => b.is_nil().cmp(&a.is_nil()),
            false => walk(a, b, exact),
        };
    }
    if let (Some(a), Some(b)) = (a.as_float(), b.as_float())
        && a != b
    {
        return a.total_cmp(&b);
    }
    walk(a, b, exact)
}

#[inline(never)]
fn walk<'a>(mut a: Term<'a>, mut b: Term<'a>, mut exact: bool) -> Ordering {
    let mut stack = Stack::new();
    'terms: loop {
        while let (Some((left, a_rest)), Some((right, b_rest))) = (a.as_cons(), b.as_cons()) {
            if let Some(order) = at_a_glance(left, right) {
                decide!(order);
                (a, b) = (a_rest, b_rest);
            } else {
                if a_rest.0 != b_rest.0 {
                    stack.push(Pending::Terms(a_rest, b_rest, exact));
                }
                (a, b) = (left, right);
            }
        }
        let (mut left, mut right): (&[Term<'a>], &[Term<'a>]) = (&[], &[]);
        if let Some(order) = at_a_glance(a, b) {
            decide!(order);
        } else if let (Some(a), Some(b)) = (a.as_tuple(), b.as_tuple()) {
            decide!(a.len().cmp(&b.len()));
            (left, right) = (a, b);
        } else {
            decide!(compare_outsides(a, b, exact, &mut stack));
        }
        loop {
            while let ([x, left_rest @ ..], [y, right_rest @ ..]) = (left, right) {
                (left, right) = (left_rest, right_rest);
                let Some(order) = at_a_glance(*x, *y) else {
                    if !left.is_empty() {
                        stack.push(Pending::Rows(left, right, exact));
                    }
                    (a, b) = (*x, *y);
                    continue 'terms;
                };
                decide!(order);
            }
            match stack.pop() {
                None => return Ordering::Equal,
                Some(Pending::Rows(x, y, how)) => (left, right, exact) = (x, y, how),
                Some(Pending::Terms(x, y, how)) => {
                    (a, b, exact) = (x, y, how);
                    continue 'terms;
                }
            }
        }
    }
}

/// Compares all but the terms inside `a` and `b`, and pushes those.
fn compare_outsides<'a>(a: Term<'a>, b: Term<'a>, exact: bool, stack: &mut Stack<'a>) -> Ordering {
    if let (Some(a), Some(b)) = (a.as_bits(), b.as_bits()) {
        return compare_bits(a, b);
    }
    match (a.view(), b.view()) {
        (View::Float(a), View::Float(b)) if !exact && a == b => Ordering::Equal,
        (View::Float(a), View::Float(b)) => a.total_cmp(&b),
        (View::Small(_) | View::Big { .. }, View::Float(_)) if exact => Ordering::Less,
        (View::Float(_), View::Small(_) | View::Big { .. }) if exact => Ordering::Greater,
        (View::Small(_) | View::Big { .. }, View::Float(b)) => compare_with_float(a, b),
        (View::Float(a), View::Small(_) | View::Big { .. }) => compare_with_float(b, a).reverse(),
        (View::Small(_), View::Big { negative, .. }) => signed(!negative, Ordering::Greater),
        (View::Big { negative, .. }, View::Small(_)) => signed(negative, Ordering::Greater),
        (View::Big { negative, magnitude: a }, View::Big { negative: other, magnitude: b }) => {
            other.cmp(&negative).then_with(|| signed(negative, compare_magnitudes(a, b)))
        }
        (View::Reference(a), View::Reference(b)) => a.cmp(&b),
        (View::Port(a), View::Port(b)) | (View::Pid(a), View::Pid(b)) => a.cmp(&b),
        (View::Fun(a), View::Fun(b)) => {
            stack.push(Pending::Rows(a.captured(), b.captured(), exact));
            a.identity().cmp(&b.identity()).then(a.captured().len().cmp(&b.captured().len()))
        }
        // A definition has the module, name, visibility and fields in the order that they count.
        (View::Record(..), View::Record(..)) => {
            stack.push(Pending::Rows(a.fields(), b.fields(), exact));
            Ordering::Equal
        }
        (View::Map, View::Map) => compare_maps(Map::of(a), Map::of(b), exact, stack),
        (left, right) => rank(left).cmp(&rank(right)).then_with(|| compare_identifiers(a, b)),
    }
}

/// Compares two identifiers of one sort, of which at least one is foreign.
#[cold]
fn compare_identifiers(a: Term<'_>, b: Term<'_>) -> Ordering {
    match (a.as_identifier(), b.as_identifier()) {
        (Some(a), Some(b)) => a.compare(&b),
        _ => Ordering::Equal,
    }
}

fn rank(view: View<'_>) -> u8 {
    match view {
        View::Small(_) | View::Big { .. } | View::Float(_) => 0,
        View::Atom(_) => 1,
        View::Reference(_) => 2,
        View::Fun(_) => 3,
        View::Port(_) => 4,
        View::Pid(_) => 5,
        View::Foreign(foreign) => match foreign.sort {
            Sort::Reference => 2,
            Sort::Port => 4,
            Sort::Pid => 5,
        },
        View::Tuple(_) => 6,
        View::Record(..) => 7,
        View::Map => 8,
        View::Nil => 9,
        View::Cons(..) => 10,
        View::Bits(_) => 11,
    }
}

/// Maps compare by size, then by their keys in key order, then by their values in that order.
fn compare_maps<'a>(a: Map<'a>, b: Map<'a>, exact: bool, stack: &mut Stack<'a>) -> Ordering {
    decide!(a.len().cmp(&b.len()));
    if let (Some(a), Some(b)) =
        (a.term().as_object(Kind::FlatMap), b.term().as_object(Kind::FlatMap))
    {
        stack.push(Pending::Rows(&a[1..], &b[1..], exact));
        stack.push(Pending::Terms(a[0], b[0], true));
        return Ordering::Equal;
    }
    let (mut only_in_a, mut changed) = (Vec::new(), Vec::new());
    a.for_each(|key, value| match b.get(key) {
        None => only_in_a.push(key),
        Some(other) if other.0 != value.0 => changed.push((key, value, other)),
        Some(_) => {}
    });
    // The least key that only one of them has is where their sorted keys first differ.
    if let Some(least) = only_in_a.into_iter().min_by(|x, y| x.compare_exact(*y)) {
        let only_in_b = b.iter().map(|(key, _)| key).filter(|&key| a.get(key).is_none());
        let other = only_in_b.min_by(|x, y| x.compare_exact(*y));
        stack.extend(other.map(|other| Pending::Terms(least, other, true)));
    } else {
        changed.sort_unstable_by(|x, y| y.0.compare_exact(x.0));
        stack.extend(changed.into_iter().map(|(_, x, y)| Pending::Terms(x, y, exact)));
    }
    Ordering::Equal
}

#[inline]
fn compare_bits(a: Bits<'_>, b: Bits<'_>) -> Ordering {
    if let (Some(a), Some(b)) = (a.aligned(), b.aligned()) {
        return compare_bytes(a, b);
    }
    let common = a.len().min(b.len());
    let (left, right) = (a.slice(0, common).to_bytes(), b.slice(0, common).to_bytes());
    left.cmp(&right).then(a.len().cmp(&b.len()))
}

fn signed(negative: bool, order: Ordering) -> Ordering {
    if negative { order.reverse() } else { order }
}

fn compare_magnitudes(a: &[usize], b: &[usize]) -> Ordering {
    a.len().cmp(&b.len()).then_with(|| a.iter().rev().cmp(b.iter().rev()))
}

/// Compares an integer with a float, rounding neither.
fn compare_with_float(integer: Term<'_>, float: f64) -> Ordering {
    if let Some(value) = integer.as_int::<i64>() {
        // The cast saturates far beyond any such value.
        let fraction = 0.0_f64.partial_cmp(&float.fract()).unwrap_or(Ordering::Equal);
        return i128::from(value).cmp(&(float as i128)).then(fraction);
    }
    let negative = integer.kind() == Some(Kind::BigNegative);
    const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
    if negative != (float < 0.0) || float.abs() < (1_u64 << FRACTION_BITS) as f64 {
        return signed(negative, Ordering::Greater);
    }
    let bits = float.abs().to_bits();
    let mantissa = bits & ((1 << FRACTION_BITS) - 1) | 1 << FRACTION_BITS;
    let shift = (bits >> FRACTION_BITS) as u32 - (f64::MAX_EXP as u32 - 1) - FRACTION_BITS;
    let mut words = SmallVec::<[usize; 32]>::from_elem(0, (shift / usize::BITS) as usize);
    let mut rest = u128::from(mantissa) << (shift % usize::BITS);
    while rest != 0 {
        words.push(rest as usize);
        rest >>= usize::BITS;
    }
    signed(negative, compare_magnitudes(integer.payload(), &words))
}
