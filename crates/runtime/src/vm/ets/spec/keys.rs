//! What a match specification says about keys, before it runs.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::{Clause, Operation, Spec, is_wild, variable};
use crate::heap::term::Term;
use crate::heap::work_list::Room;

/// The keys that a specification can match.
pub(crate) enum Keys<'a> {
    /// Only these, which may repeat.
    Known(SmallVec<[Term<'a>; 2]>),
    /// Only those that [`compare_with_pattern`] finds equal to this.
    Like(Term<'a>),
    Any,
}

impl<'a> Spec<'a> {
    /// For objects whose key is at `index`.
    pub(crate) fn keys(&self, index: usize) -> Keys<'a> {
        if self.clauses.iter().any(|clause| is_wild(clause.head)) {
            return Keys::Any;
        }
        let mut patterns = SmallVec::new();
        self.clauses.iter().filter_map(|it| it.key(index)).for_each(|it| patterns.push(it));
        match *patterns {
            _ if patterns.iter().all(|&it| is_constant(it)) => Keys::Known(patterns),
            [first, ..] if !is_wild(first) && patterns.iter().all(|&it| it == first) => {
                Keys::Like(first)
            }
            _ => Keys::Any,
        }
    }

    /// Whether every result is the object itself.
    pub(crate) fn gives_objects(&self) -> bool {
        let body = |it: &Clause<'_>| matches!(it.operations[it.guards..], [Operation::Object]);
        self.clauses.iter().all(body)
    }

    /// Whether every result is written as a tuple with the key of its object.
    pub(crate) fn keeps_keys(&self, index: usize) -> bool {
        self.clauses.iter().all(|clause| clause.keeps_key(index).unwrap_or(false))
    }
}

impl<'a> Clause<'a> {
    fn key(&self, index: usize) -> Option<Term<'a>> {
        self.head.as_tuple()?.get(index).copied()
    }

    fn keeps_key(&self, index: usize) -> Option<bool> {
        let (result, rest) = self.body.as_cons()?;
        if !rest.is_nil() || result == atom!("$_") {
            return Some(rest.is_nil());
        }
        let key = self.key(index)?;
        let at_key = |tuple: Term<'a>| tuple.as_tuple()?.get(index).copied();
        if let Some(constant) = quoted(result) {
            return Some(is_constant(key) && at_key(constant)? == key);
        }
        let new_key = at_key(result.as_array::<1>()?[0])?;
        let position = Term::try_small(index + 1)?;
        if new_key.as_array() == Some([atom!(element), position, atom!("$_")]) {
            return Some(true);
        }
        let mut pending = vec![(key, new_key)];
        while let Some((pattern, expression)) = pending.pop() {
            if let Some(constant) = quoted(expression) {
                (is_constant(pattern) && pattern == constant).then_some(())?;
            } else if let Some(patterns) = pattern.as_tuple() {
                let elements = expression.as_array::<1>()?[0].as_tuple()?;
                (patterns.len() == elements.len()).then_some(())?;
                pending.extend(patterns.iter().copied().zip(elements.iter().copied()));
            } else if let Some((head, tail)) = pattern.as_cons() {
                let (first, rest) = expression.as_cons()?;
                pending.extend([(head, first), (tail, rest)]);
            } else {
                let is_special = matches!(pattern.atom_name(), Some("$_" | "$$"));
                let is_plain = variable(pattern).is_some() || (is_constant(pattern) && !is_special);
                (is_plain && pattern == expression).then_some(())?;
            }
        }
        Some(true)
    }
}

/// The `Term` of `{const, Term}`.
fn quoted(expression: Term<'_>) -> Option<Term<'_>> {
    expression.as_array().and_then(|[tag, term]| (tag == atom!("const")).then_some(term))
}

/// Whether a pattern matches only itself. A map also matches larger maps.
pub(crate) fn is_constant(pattern: Term<'_>) -> bool {
    !has_part(pattern, |part| is_wild(part) || part.is_map())
}

/// Whether a pattern is sure to compile. Only the keys of a map can be wrong.
pub(crate) fn is_plainly_valid(pattern: Term<'_>) -> bool {
    !has_part(pattern, Term::is_map)
}

/// Whether `is_sought` holds for a pattern, or for anything in its tuples and lists.
#[inline(always)]
fn has_part<'a>(mut pattern: Term<'a>, is_sought: impl Fn(Term<'a>) -> bool) -> bool {
    let mut room = Room::new();
    let mut pending = room.list();
    loop {
        if is_sought(pattern) {
            return true;
        }
        let cell = pattern.as_cons().map(<[_; 2]>::from);
        for &part in pattern.as_tuple().or(cell.as_ref().map(|it| &it[..])).unwrap_or_default() {
            if part.as_immediate().is_none() {
                pending.push(part);
            } else if is_sought(part) {
                return true;
            }
        }
        let Some(next) = pending.pop() else { return false };
        pattern = next;
    }
}

/// Compares a pattern with a key, as far as the pattern is constant. The keys that it may match
/// are equal to it, and are adjacent in term order.
pub(crate) fn compare_with_pattern<'a>(pattern: Term<'a>, key: Term<'a>) -> Ordering {
    // Most keys are tuples, and the first elements that differ settle it.
    let (Some(patterns), Some(keys)) = (pattern.as_tuple(), key.as_tuple()) else {
        return walk_with_pattern(pattern, key).unwrap_or(Ordering::Equal);
    };
    if patterns.len() != keys.len() {
        return patterns.len().cmp(&keys.len());
    }
    for (&pattern, &key) in patterns.iter().zip(keys) {
        let order = match pattern.as_immediate() {
            Some(_) if is_wild(pattern) => None,
            Some(_) => Some(pattern.compare(key)),
            None => walk_with_pattern(pattern, key),
        };
        if order != Some(Ordering::Equal) {
            return order.unwrap_or(Ordering::Equal);
        }
    }
    Ordering::Equal
}

/// The same for any terms. It gives nothing if the constant part ends before they differ.
fn walk_with_pattern<'a>(pattern: Term<'a>, key: Term<'a>) -> Option<Ordering> {
    let mut room = Room::new();
    let mut pending = room.list();
    let mut next = Some((pattern, key));
    while let Some((pattern, key)) = next.take().or_else(|| pending.pop()) {
        let order = if is_wild(pattern) || pattern.is_map() {
            return None;
        } else if let (Some(patterns), Some(keys)) = (pattern.as_tuple(), key.as_tuple()) {
            for (&pattern, &key) in patterns.iter().zip(keys).rev() {
                if let Some(later) = next.replace((pattern, key)) {
                    pending.push(later);
                }
            }
            patterns.len().cmp(&keys.len())
        } else if let (Some(pattern), Some(key)) = (pattern.as_cons(), key.as_cons()) {
            pending.push((pattern.1, key.1));
            next = Some((pattern.0, key.0));
            Ordering::Equal
        } else {
            pattern.compare(key)
        };
        if order.is_ne() {
            return Some(order);
        }
    }
    Some(Ordering::Equal)
}
