//! Building lists, tuples and maps.
//!
//! A wide one is mostly a table with a few variables in it. Its constants stay data, so that they
//! cost no code:
//!
//! ```text
//! {1, 2, X, 4, ...}        %1 = update_tuple[..., 2]({1,2,[],4,...}, %0)
//! ```

use erlcast_abi::term::FLAT_MAP_LIMIT;
use erlcast_ir::{Op, Test, TypeTest, ValueId, Values};
use erlcast_syntax::ast::{Expr, ExprId, MapField};
use erlcast_term::Term;
use rustc_hash::FxHashSet;

use super::code::native;
use super::{Lowerer, Use, at};

/// More parts than this make a literal wide. It is also the most that a helper of the runtime gets
/// at once, since they are passed on the native stack.
pub(super) const WIDE: usize = 256;
/// The longest constant list that `++` puts in front of its right side cell by cell.
const PREPEND_LIMIT: usize = 8;

impl<'a> Lowerer<'a> {
    pub(super) fn tuple(&mut self, items: &[ExprId]) -> ValueId {
        if items.len() <= WIDE {
            let items = self.operands(items.iter().copied());
            return self.code.pure(Op::Tuple, &items);
        }
        let computed = self.operands(self.computed(items));
        self.filled_in(items, computed)
    }

    /// Those of `items` that are not constants.
    fn computed(&self, items: &[ExprId]) -> Vec<ExprId> {
        items.iter().copied().filter(|&it| self.source.constant(it).is_none()).collect()
    }

    /// The tuple of `items`, given the values of those that are not constants.
    fn filled_in(&mut self, items: &[ExprId], mut computed: Values) -> ValueId {
        if computed.len() == items.len() {
            return self.code.pure(Op::Tuple, &computed);
        }
        let constants = items.iter().map(|&it| self.source.constant(it));
        let indices = constants.clone().zip(0..).filter(|it| it.0.is_none()).map(|it| it.1);
        let op = Op::UpdateTuple { size: items.len() as u32, indices: indices.collect() };
        let template = Term::tuple(constants.map(|it| it.cloned().unwrap_or(Term::Nil)));
        computed.insert(0, self.code.constant(template));
        self.code.pure(op, &computed)
    }

    /// `[Items | Tail]`.
    pub(super) fn list(&mut self, items: &[ExprId], tail: ExprId) -> ValueId {
        // `++` is a call, which a guard cannot make.
        let is_proper = self.source.constant(tail) == Some(&Term::Nil);
        if items.len() <= WIDE || !is_proper && self.code.guard_failure().is_some() {
            let values = self.operands(items.iter().copied().chain([tail]));
            return self.cells(&values[..items.len()], values[items.len()]);
        }
        let mut computed = self.operands(self.computed(items).into_iter().chain([tail]));
        let tail = computed.pop().expect("the tail has a value");
        let list = if computed.is_empty() {
            let items = items.iter().filter_map(|&it| self.source.constant(it));
            self.code.constant(Term::list(items.cloned()))
        } else {
            let tuple = self.filled_in(items, computed);
            self.emit(native("erlang", "tuple_to_list", 1), &[tuple], None)
        };
        if is_proper { list } else { self.emit(native("erlang", "++", 2), &[list, tail], None) }
    }

    /// A cell for each item, but for a constant end, which stays one constant.
    pub(super) fn cells(&mut self, mut items: &[ValueId], mut tail: ValueId) -> ValueId {
        if self.code.known(tail) == Some(&Term::Nil) {
            let is_atomic = |it: &&Term| matches!(it, Term::Atom(_) | Term::Int(_) | Term::Nil);
            let end = items.iter().rev().map_while(|&it| self.code.known(it).filter(is_atomic));
            let end: Vec<Term> = end.cloned().collect();
            items = &items[..items.len() - end.len()];
            tail = self.code.constant(Term::list(end.into_iter().rev()));
        }
        items.iter().rfold(tail, |tail, &item| self.code.pure(Op::Cons, &[item, tail]))
    }

    /// The elements of a list that is written out, and has no tail.
    pub(super) fn written_list(&self, id: ExprId) -> Option<&'a [ExprId]> {
        match self.node(id) {
            Expr::Literal(Term::Nil) => Some(&[]),
            Expr::List { items, tail } if self.source.constant(*tail) == Some(&Term::Nil) => {
                Some(items)
            }
            _ => None,
        }
    }

    pub(super) fn append(
        &mut self,
        id: ExprId,
        left: ExprId,
        right: ExprId,
        usage: Use,
    ) -> ValueId {
        if let Some(items) = self.source.constant(left).and_then(Term::as_list) {
            if items.len() <= PREPEND_LIMIT {
                let items: Values = items.iter().map(|it| self.code.constant(it.clone())).collect();
                let tail = self.value(right);
                return self.cells(&items, tail);
            }
        } else if let Some(items) = self.written_list(left) {
            return self.list(items, right);
        } else if let Expr::ListComprehension { .. } = self.node(left) {
            // OTP too evaluates the right side of `[...] ++ Tail` before the comprehension.
            let mut tail = None;
            return self.siblings([right, left], |this, operand| match tail {
                None => *tail.insert(this.value(operand)),
                Some(_) => this.comprehension(operand, tail, Use::Value),
            })[1];
        }
        let call = self.prepare_call(id, false);
        self.call(call, usage, at(id))
    }

    pub(super) fn map(&mut self, id: ExprId, base: Option<ExprId>, fields: &[MapField]) -> ValueId {
        let is_wide = base.is_none() && fields.len() > WIDE;
        let (constant, fields) = if is_wide {
            self.constant_part(fields)
        } else {
            (Vec::new(), fields.iter().collect())
        };
        let pairs = fields.iter().flat_map(|field| [field.key, field.value]);
        let mut args = self.operands(base.into_iter().chain(pairs));
        if base.is_some() {
            let bad = self.code.block();
            self.code.require(Test::Is(TypeTest::Map), &args[..1], bad);
            self.fail_in(bad, "badmap", args[0], at(id));
        } else if !is_wide && let Some(map) = self.map_with_constant_keys(&args) {
            return map;
        } else {
            args.insert(0, self.code.constant(Term::map(constant)));
        }
        fields.chunks(WIDE).zip(args[1..].chunks(2 * WIDE)).fold(args[0], |map, (fields, pairs)| {
            let exact = fields.iter().map(|field| field.exact).collect();
            self.emit(Op::MapUpdate(exact), &[&[map], pairs].concat(), at(id))
        })
    }

    /// The constant pairs that a new map can start with, and its other fields.
    fn constant_part<'f>(&self, fields: &'f [MapField]) -> (Vec<(Term, Term)>, Vec<&'f MapField>) {
        let (mut pairs, mut others) = (Vec::new(), Vec::new());
        // Of equal keys the last counts, so no pair can pass a field that may have its key.
        let mut passed = FxHashSet::default();
        for field in fields {
            let [key, value] = [field.key, field.value].map(|it| self.source.constant(it));
            match key.zip(value).filter(|_| !passed.contains(&None) && !passed.contains(&key)) {
                Some((key, value)) => pairs.push((key.clone(), value.clone())),
                None => {
                    passed.insert(key);
                    others.push(field);
                }
            }
        }
        (pairs, others)
    }

    /// A flat map, given each key and then its value.
    fn map_with_constant_keys(&mut self, pairs: &[ValueId]) -> Option<ValueId> {
        let mut sorted = Vec::new();
        // Reversed, so that the last value of a repeated key is the one that stays.
        for pair in pairs.chunks(2).rev() {
            sorted.push((self.code.known(pair[0])?.clone(), pair[1]));
        }
        sorted.sort_by(|a, b| a.0.compare_exact(&b.0));
        sorted.dedup_by(|a, b| a.0 == b.0);
        if sorted.len() > FLAT_MAP_LIMIT {
            return None;
        }
        let (keys, mut args): (Vec<Term>, Values) = sorted.into_iter().unzip();
        args.insert(0, self.code.constant(Term::tuple(keys)));
        Some(self.code.pure(Op::Map, &args))
    }
}
