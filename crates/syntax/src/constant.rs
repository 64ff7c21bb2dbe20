//! The terms that constant expressions stand for, in attributes and in files of terms.

mod operators;

use std::cell::Cell;
use std::sync::Arc;

use erlcast_term::{BigInt, Bits, MAX_DEPTH, Mfa, Term, with_stack};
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
            let layout = Layout::of(segment, eval)?;
            let mut append = |value: &Term| {
                let stated = layout.bits.filter(|&bits| bits > 64).unwrap_or(0);
                self.stated_bits.update(|sum| sum.saturating_add(stated));
                (self.stated_bits.get() <= MAX_STATED_BITS)
                    .then(|| layout.append(value, &mut bits))?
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
        Some(Layout { kind, little, unit, bits })
    }

    fn append(&self, value: &Term, out: &mut Bits) -> Option<()> {
        match (self.kind, self.bits, value) {
            ("integer", bits, _) => {
                out.push_integer(&value.to_bigint()?, bits.unwrap_or(8), self.little);
            }
            ("float", None | Some(64), _) => self.append_word(64, value.to_float()?.to_bits(), out),
            ("float", Some(32), _) => {
                self.append_word(32, (value.to_float()? as f32).to_bits().into(), out);
            }
            ("float", Some(16), _) => self.append_word(16, half_float(value.to_float()?), out),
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
                out.push_prefix(value, length);
            }
            _ => return None,
        }
        Some(())
    }

    fn append_word(&self, size: u64, word: u64, out: &mut Bits) {
        out.push_integer(&BigInt::from(word), size, self.little);
    }
}

/// The bits of the nearest 16-bit float.
fn half_float(value: f64) -> u64 {
    let sign = value.to_bits() >> 63 << 15;
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).max(-14);
    let mantissa = (value.abs() / 2f64.powi(exponent - 10)).round_ties_even() as u64;
    sign | (((exponent + 14) as u64 * 1024) + mantissa).min(0x7c00)
}
