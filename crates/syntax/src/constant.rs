//! The terms that constant expressions stand for, in attributes and in files of terms.

mod operators;

use std::cell::Cell;
use std::sync::Arc;

use erlcast_term::eval::{self, SegmentType};
use erlcast_term::{Bits, MAX_DEPTH, Mfa, Term, with_stack};
use num_traits::ToPrimitive;

use crate::ast::{BinaryOp, Expr, ExprId, Nodes, Segment, UnaryOp};

/// The most bits that the wide segments of one constant may state in all.
const MAX_STATED_BITS: u64 = 1 << 24;

type Eval<'a> = &'a dyn Fn(ExprId) -> Option<Term>;

/// Makes the parts of one constant.
pub(crate) struct Constructor<'a> {
    nodes: &'a Nodes,
    stated_bits: Cell<u64>,
}

/// The term that `id` spells out, if it does. With `functions`, `f/1` counts as `{f, 1}`.
pub(crate) fn term(nodes: &Nodes, id: ExprId, functions: bool) -> Option<Term> {
    Constructor::new(nodes).term(id, functions, MAX_DEPTH)
}

impl<'a> Constructor<'a> {
    pub(crate) fn new(nodes: &'a Nodes) -> Constructor<'a> {
        Constructor { nodes, stated_bits: Cell::new(0) }
    }

    fn term(&self, id: ExprId, functions: bool, depth: usize) -> Option<Term> {
        let (nodes, depth) = (self.nodes, depth.checked_sub(1)?);
        match nodes[id] {
            Expr::Unary { op: op @ (UnaryOp::Plus | UnaryOp::Minus), operand } => {
                op.apply(&nodes[operand].literal()?)
            }
            Expr::Binary { op: BinaryOp::FloatDiv, left, right } if functions => {
                match (nodes[left].as_atom()?, &nodes[right]) {
                    (name, Expr::Literal(arity @ (Term::Int(_) | Term::Big(_)))) => {
                        Some(Term::tuple([Term::Atom(name.clone()), arity.clone()]))
                    }
                    _ => None,
                }
            }
            Expr::ExternalFun { module, function, arity } => {
                let arity = nodes[arity].literal()?.as_int()?.try_into().ok()?;
                let (module, function) = (nodes[module].as_atom()?, nodes[function].as_atom()?);
                Some(Term::ExternalFun(Arc::new(Mfa::new(module.clone(), function.clone(), arity))))
            }
            _ => with_stack(|| self.construct(id, &|id| self.term(id, functions, depth))),
        }
    }

    /// The value of a literal, or of a tuple, list, map or bitstring whose parts `eval` evaluates.
    pub(crate) fn construct(&self, id: ExprId, eval: Eval<'_>) -> Option<Term> {
        let all = |ids: &[ExprId]| ids.iter().map(|&id| eval(id)).collect::<Option<Vec<_>>>();
        match &self.nodes[id] {
            Expr::Tuple(items) => Some(Term::tuple(all(items)?)),
            Expr::List { items, tail } => Some(Term::list_with_tail(all(items)?, eval(*tail)?)),
            Expr::Map { base: None, fields } if fields.iter().all(|field| !field.exact) => {
                let pairs = fields.iter().map(|field| Some((eval(field.key)?, eval(field.value)?)));
                pairs.collect::<Option<Vec<_>>>().map(Term::map)
            }
            Expr::Bits(segments) => self.bits(segments, eval).map(|it| Term::Bits(Arc::new(it))),
            expr => expr.literal(),
        }
    }

    fn bits(&self, segments: &[Segment], eval: Eval<'_>) -> Option<Bits> {
        let mut bits = Bits::default();
        for segment in segments {
            let layout = layout(segment, eval)?;
            let mut append = |value: &Term| {
                let stated = layout.bits.filter(|&bits| bits > 64).unwrap_or(0);
                self.stated_bits.update(|sum| sum.saturating_add(stated));
                if self.stated_bits.get() > MAX_STATED_BITS {
                    return None;
                }
                layout.append(value, &mut bits)
            };
            match &self.nodes[segment.value] {
                Expr::String(text) => {
                    text.chars().try_for_each(|c| append(&Term::Int(u32::from(c).into())))?;
                }
                _ => append(&eval(segment.value)?)?,
            }
        }
        Some(bits)
    }
}

/// What a segment's size and specifiers say.
fn layout(segment: &Segment, eval: Eval<'_>) -> Option<eval::Segment> {
    let (mut ty, mut is_little) = (SegmentType::Integer, false);
    let (mut unit, mut default_unit) = (None, 1);
    for specifier in &segment.specifiers {
        match (specifier.name.as_str(), specifier.value) {
            ("unit", Some(value @ 1..=256)) => unit = Some(value as u64),
            ("little" | "native", None) => is_little = true,
            ("big" | "signed" | "unsigned", None) => {}
            ("integer", None) => ty = SegmentType::Integer,
            ("float", None) => ty = SegmentType::Float,
            ("binary" | "bytes", None) => (ty, default_unit) = (SegmentType::Bits, 8),
            ("bitstring" | "bits", None) => ty = SegmentType::Bits,
            ("utf8", None) => ty = SegmentType::Utf8,
            ("utf16", None) => ty = SegmentType::Utf16,
            ("utf32", None) => ty = SegmentType::Utf32,
            _ => return None,
        }
    }
    let unit = unit.unwrap_or(default_unit);
    let bits = match segment.size {
        Some(size) => Some(eval(size)?.as_int()?.to_u64()?.checked_mul(unit)?),
        None => None,
    };
    Some(eval::Segment { ty, is_little, unit, bits })
}
