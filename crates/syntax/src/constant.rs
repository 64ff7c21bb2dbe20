//! The terms that constant expressions stand for, in attributes and in files of terms.

use std::sync::Arc;

use erlcast_term::{Bits, MAX_DEPTH, Mfa, Term, with_stack};
use num_traits::ToPrimitive;

use crate::ast::{BinaryOp, Expr, ExprId, Nodes, Segment, UnaryOp};

/// The largest size that a segment of a constant may state, in bits.
const MAX_SEGMENT_BITS: u64 = 1 << 24;

type Eval<'a> = &'a dyn Fn(ExprId) -> Option<Term>;

/// The term that `id` spells out, if it does. With `functions`, `f/1` counts as `{f, 1}`.
pub(crate) fn term(nodes: &Nodes, id: ExprId, functions: bool) -> Option<Term> {
    term_within(nodes, id, functions, MAX_DEPTH)
}

fn term_within(nodes: &Nodes, id: ExprId, functions: bool, depth: usize) -> Option<Term> {
    let depth = depth.checked_sub(1)?;
    match nodes[id] {
        Expr::Unary { op: op @ (UnaryOp::Plus | UnaryOp::Minus), operand } => {
            unary(op, &nodes[operand].literal()?)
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
        _ => with_stack(|| construct(nodes, id, &|id| term_within(nodes, id, functions, depth))),
    }
}

/// The value of a literal, or of a tuple, list, map or bitstring whose parts `eval` evaluates.
pub(crate) fn construct(nodes: &Nodes, id: ExprId, eval: Eval<'_>) -> Option<Term> {
    let all = |ids: &[ExprId]| ids.iter().map(|&id| eval(id)).collect::<Option<Vec<_>>>();
    match &nodes[id] {
        Expr::Tuple(items) => Some(Term::tuple(all(items)?)),
        Expr::List { items, tail } => Some(Term::list_with_tail(all(items)?, eval(*tail)?)),
        Expr::Map { base: None, fields } if fields.iter().all(|field| !field.exact) => {
            let pairs = fields.iter().map(|field| Some((eval(field.key)?, eval(field.value)?)));
            pairs.collect::<Option<Vec<_>>>().map(Term::map)
        }
        Expr::Bits(segments) => {
            let mut bits = Bits::default();
            for segment in segments {
                let layout = Layout::of(segment, eval)?;
                match &nodes[segment.value] {
                    Expr::String(text) => text.chars().try_for_each(|c| {
                        layout.append(&Term::Int(u32::from(c).into()), &mut bits)
                    })?,
                    _ => layout.append(&eval(segment.value)?, &mut bits)?,
                }
            }
            Some(Term::Bits(Arc::new(bits)))
        }
        expr => expr.literal(),
    }
}

pub(crate) fn unary(op: UnaryOp, operand: &Term) -> Option<Term> {
    match (op, operand) {
        (UnaryOp::Not, _) => operand.as_bool().map(|value| Term::boolean(!value)),
        (UnaryOp::Plus, Term::Int(_) | Term::Big(_) | Term::Float(_)) => Some(operand.clone()),
        (UnaryOp::Plus, _) => None,
        (UnaryOp::Minus, Term::Float(value)) => Term::float(-value.0),
        (UnaryOp::Minus, _) => operand.to_bigint().map(|value| Term::integer(-value)),
        (UnaryOp::Bnot, _) => operand.to_bigint().map(|value| Term::integer(!value)),
    }
}

pub(crate) fn to_float(number: &Term) -> Option<f64> {
    match number {
        Term::Float(value) => Some(value.0),
        _ => number.to_bigint()?.to_f64().filter(|value| value.is_finite()),
    }
}

/// What a segment's size and specifiers say.
struct Layout<'a> {
    kind: &'a str,
    little: bool,
    unit: u64,
    bits: Option<u64>,
}

impl<'a> Layout<'a> {
    fn of(segment: &'a Segment, eval: Eval<'_>) -> Option<Layout<'a>> {
        let (mut kind, mut little, mut unit) = ("integer", false, None);
        for specifier in &segment.specifiers {
            match (specifier.name.as_str(), specifier.value) {
                ("unit", Some(value @ 1..=256)) => unit = Some(value as u64),
                // Every target is little-endian.
                ("little" | "native", None) => little = true,
                ("big" | "signed" | "unsigned", None) => {}
                (name, None) => kind = name,
                _ => return None,
            }
        }
        let unit = unit.unwrap_or(if matches!(kind, "binary" | "bytes") { 8 } else { 1 });
        let bits = match segment.size {
            Some(size) => Some(eval(size)?.as_int()?.to_u64()?.checked_mul(unit)?),
            None => None,
        };
        (bits <= Some(MAX_SEGMENT_BITS)).then_some(Layout { kind, little, unit, bits })
    }

    fn append(&self, value: &Term, out: &mut Bits) -> Option<()> {
        match (self.kind, self.bits, value) {
            ("integer", bits, _) => {
                let value = value.to_bigint()?;
                self.append_integer(bits.unwrap_or(8), |index| value.bit(index), out);
            }
            ("float", None | Some(64), _) => self.append_word(64, to_float(value)?.to_bits(), out),
            ("float", Some(32), _) => {
                self.append_word(32, (to_float(value)? as f32).to_bits().into(), out);
            }
            ("float", Some(16), _) => self.append_word(16, half_float(to_float(value)?), out),
            ("utf8", None, _) => {
                out.push_bytes(value.as_char()?.encode_utf8(&mut [0; 4]).as_bytes())
            }
            ("utf16", None, _) => {
                for &mut unit in value.as_char()?.encode_utf16(&mut [0; 2]) {
                    self.append_word(16, unit.into(), out);
                }
            }
            ("utf32", None, _) => self.append_word(32, value.as_char()?.into(), out),
            ("binary" | "bytes" | "bitstring" | "bits", bits, Term::Bits(value)) => {
                let length = bits.unwrap_or(value.len);
                if length > value.len || !length.is_multiple_of(self.unit) {
                    return None;
                }
                (0..length).for_each(|index| out.push_bit(value.bit(index)));
            }
            _ => return None,
        }
        Some(())
    }

    fn append_word(&self, size: u64, word: u64, out: &mut Bits) {
        self.append_integer(size, |index| word >> index & 1 != 0, out);
    }

    fn append_integer(&self, size: u64, bit: impl Fn(u64) -> bool, out: &mut Bits) {
        let group = if self.little { 8 } else { size.max(1) };
        for low in (0..size).step_by(group as usize) {
            (low..size.min(low + group)).rev().for_each(|index| out.push_bit(bit(index)));
        }
    }
}

/// The bits of the nearest 16-bit float.
fn half_float(value: f64) -> u64 {
    let sign = value.to_bits() >> 63 << 15;
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).max(-14);
    let mantissa = (value.abs() / 2f64.powi(exponent - 10)).round_ties_even() as u64;
    sign | (((exponent + 14) as u64 * 1024) + mantissa).min(0x7c00)
}
