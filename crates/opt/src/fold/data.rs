//! The rules for lists, tuples, maps and funs.

use std::collections::BTreeMap;

use erlcast_abi::natives::Native;
use erlcast_ir::evaluate::{self, Fault};
use erlcast_ir::{Callee, Op, ValueId, Values};
use erlcast_term::Term;

use super::Folder;
use crate::types::kind;

/// The most updates or cells that a rule looks through, and the most elements that it spells out.
const REACH: usize = 16;

impl Folder<'_> {
    pub(super) fn fold_data(&mut self, op: &Op, args: &[ValueId]) -> Option<ValueId> {
        match (op, args) {
            (Op::Native(native) | Op::Call(Callee::Native(native)), _) => self.native(native, args),
            (Op::Head | Op::Tail, &[cell]) => match self.definitions.get(cell)? {
                (Op::Cons, parts) => Some(parts[usize::from(*op == Op::Tail)]),
                _ => None,
            },
            (Op::Element(at), &[tuple]) => self.element(*at, tuple),
            (Op::TupleSize, &[tuple]) => {
                Some(self.term(Term::Int(self.ty(tuple).tuple_size()?.into())))
            }
            (Op::UpdateTuple { size, indices }, [tuple, values @ ..]) => self.update_tuple(
                *size,
                *tuple,
                indices.iter().copied().zip(values.iter().copied()).collect(),
            ),
            (Op::MapGet, &[map, key]) => self.look_up(map, key)?,
            (Op::MapUpdate(_), [map, pairs @ ..]) => self.update_map(*map, pairs),
            (Op::Captured(at), &[fun]) => match self.definitions.get(fun)? {
                (Op::Fun(_), captured) => captured.get(*at as usize).copied(),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether an operation is known to fail.
    pub(super) fn must_fail(&mut self, op: &Op, args: &[ValueId]) -> bool {
        match self.as_constants(args) {
            Some(args) => matches!(
                evaluate::operation(op, &args, self.word),
                Err(Fault::Error(_) | Fault::Quiet)
            ),
            None => *op == Op::MapGet && self.look_up(args[0], args[1]) == Some(None),
        }
    }

    fn native(&mut self, native: &Native, args: &[ValueId]) -> Option<ValueId> {
        // The index from 0 of an element that a tuple is known to have, and its size.
        let place = |index, tuple| {
            let at = u32::try_from(self.as_int(index)?).ok()?.checked_sub(1)?;
            self.ty(tuple).tuple_size().filter(|&size| at < size).map(|size| (at, size))
        };
        Some(match (native.module, native.name, args) {
            ("erlang", "hd", &[list]) if self.ty(list).is(kind::CONS) => self.emit(Op::Head, args),
            ("erlang", "tl", &[list]) if self.ty(list).is(kind::CONS) => self.emit(Op::Tail, args),
            ("erlang", "tuple_size" | "size", &[it]) if self.ty(it).is(kind::TUPLE) => {
                self.emit(Op::TupleSize, args)
            }
            ("erlang", "element", &[index, tuple]) => {
                let (at, _) = place(index, tuple)?;
                self.emit(Op::Element(at), &[tuple])
            }
            ("erlang", "setelement", &[index, tuple, value]) => {
                let (at, size) = place(index, tuple)?;
                self.emit(Op::UpdateTuple { size, indices: [at].into() }, &[tuple, value])
            }
            ("erlang", "map_get", &[key, map]) | ("maps", "get", &[key, map]) => {
                self.look_up(map, key)??
            }
            ("maps", "put", &[key, value, map]) if self.ty(map).is(kind::MAP) => {
                self.emit(Op::MapUpdate([false].into()), &[map, key, value])
            }
            ("erlang", "++", &[front, back]) | ("lists", "reverse", &[front, back]) => {
                let mut items = self.short_list(front)?;
                if native.name == "++" {
                    items.reverse();
                }
                items.into_iter().fold(back, |list, item| self.emit(Op::Cons, &[item, list]))
            }
            _ => return None,
        })
    }

    /// The elements of a proper list that is known to have a few.
    fn short_list(&mut self, mut list: ValueId) -> Option<Values> {
        let mut items = Values::new();
        while let Some((Op::Cons, &[head, tail])) =
            self.definitions.get(list).filter(|_| items.len() < 4)
        {
            items.push(head);
            list = tail;
        }
        let rest = self.body.constant(list)?.as_list().filter(|it| it.len() <= 2)?.to_vec();
        items.extend(rest.into_iter().map(|it| self.term(it)));
        Some(items)
    }

    fn element(&mut self, at: u32, mut tuple: ValueId) -> Option<ValueId> {
        let updated = tuple;
        for _ in 0..REACH {
            match self.definitions.get(tuple) {
                Some((Op::Tuple, items)) => return items.get(at as usize).copied(),
                Some((Op::UpdateTuple { indices, .. }, args)) => match indices.binary_search(&at) {
                    Ok(found) => return Some(args[1 + found]),
                    Err(_) => tuple = args[0],
                },
                _ => break,
            }
        }
        // Reading the old tuple after a call would keep it alive, unless the element is known.
        let key = (Op::Element(at), [tuple].into_iter().collect());
        let earlier = self
            .available
            .get(&key)
            .filter(|it| self.graph.dominators.dominates(it.1, self.at.home));
        match earlier {
            _ if tuple == updated => None,
            Some(&(value, ..)) if self.flow.single(self.ty(value)).is_some() => Some(value),
            _ if self.is_since_last_call(updated) => Some(self.share(key.0, key.1)),
            _ => None,
        }
    }

    fn is_since_last_call(&self, value: ValueId) -> bool {
        let made = self.definitions.0.get(value).and_then(|it| self.available.get(it));
        made.is_some_and(|&(latest, _, calls)| latest == value && calls == self.at.calls)
    }

    fn update_tuple(
        &mut self,
        size: u32,
        tuple: ValueId,
        mut new: BTreeMap<u32, ValueId>,
    ) -> Option<ValueId> {
        let is_literal = self.body.constant(tuple).is_some() && size as usize <= REACH;
        let earlier = self.definition(tuple).filter(|_| self.is_since_last_call(tuple));
        match earlier {
            Some((Op::UpdateTuple { indices, .. }, args)) if indices.len() <= REACH => {
                indices
                    .iter()
                    .zip(&args[1..])
                    .for_each(|(&at, &value)| _ = new.entry(at).or_insert(value));
                let args: Values = [args[0]].into_iter().chain(new.values().copied()).collect();
                return Some(
                    self.emit(Op::UpdateTuple { size, indices: new.into_keys().collect() }, &args),
                );
            }
            Some((Op::Tuple, items)) if items.len() <= REACH => {}
            _ if is_literal || new.len() == size as usize => {}
            _ => return None,
        }
        let item =
            |at| new.get(&at).copied().unwrap_or_else(|| self.emit(Op::Element(at), &[tuple]));
        let items: Values = (0..size).map(item).collect();
        Some(self.emit(Op::Tuple, &items))
    }

    /// Whether `map` has `key` and with what value, if that is known.
    fn look_up(&mut self, mut map: ValueId, key: ValueId) -> Option<Option<ValueId>> {
        let wanted = self.body.constant(key);
        for _ in 0..REACH {
            match self.definitions.get(map)? {
                (Op::Map, [keys, values @ ..]) => {
                    let (keys, wanted) = (self.body.constant(*keys)?.as_tuple()?, wanted?);
                    return Some(keys.iter().position(|it| it == wanted).map(|at| values[at]));
                }
                (Op::MapUpdate(_), [old, pairs @ ..]) => {
                    for pair in pairs.chunks(2).rev() {
                        if pair[0] == key {
                            return Some(Some(pair[1]));
                        }
                        // Distinct constants are distinct values, but any other two may be equal.
                        wanted.and(self.body.constant(pair[0]))?;
                    }
                    map = *old;
                }
                _ => break,
            }
        }
        None
    }

    /// Makes a new map afresh instead of updating it, if the keys stay the same.
    fn update_map(&mut self, map: ValueId, pairs: &[ValueId]) -> Option<ValueId> {
        let (Op::Map, mut args) = self.definition(map).filter(|_| self.is_since_last_call(map))?
        else {
            return None;
        };
        let keys = self.body.constant(args[0])?.as_tuple()?;
        for pair in pairs.chunks(2) {
            let key = self.body.constant(pair[0])?;
            args[1 + keys.iter().position(|it| it == key)?] = pair[1];
        }
        Some(self.emit(Op::Map, &args))
    }
}
