//! Intervals of integers, and arithmetic on them.

use erlcast_abi::Word;
use erlcast_abi::term::small_max;
use erlcast_ir::Arith;

/// The integers from `low` to `high`. The least `low` and the greatest `high` mean no bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    pub(crate) low: i64,
    pub(crate) high: i64,
}

/// Stands for no bound in wide arithmetic: adding or multiplying never brings it back in range.
const INFINITY: i128 = 1 << 100;

impl Range {
    pub(crate) const ALL: Range = Range::new(i64::MIN, i64::MAX);

    pub(crate) const fn new(low: i64, high: i64) -> Range {
        Range { low, high }
    }

    pub(crate) fn small(word: Word) -> Range {
        Range::new(!small_max(word), small_max(word))
    }

    /// The integers that fit in `bits` bits.
    pub(crate) fn of_bits(bits: i64, signed: bool) -> Range {
        let power = |bits: i64| if bits < 64 { 1i128 << bits.max(0) } else { INFINITY };
        let half = power(bits.saturating_sub(1));
        if signed { Range::around([-half, half - 1]) } else { Range::around([0, power(bits) - 1]) }
    }

    fn around<const N: usize>(values: [i128; N]) -> Range {
        let clamped = values.map(|it| it.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
        clamped
            .into_iter()
            .fold(Range::new(i64::MAX, i64::MIN), |all, it| all.join(Range::new(it, it)))
    }

    fn wide(self) -> (i128, i128) {
        let low = if self.low == i64::MIN { -INFINITY } else { self.low.into() };
        (low, if self.high == i64::MAX { INFINITY } else { self.high.into() })
    }

    pub(crate) fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub(crate) fn is_bounded(self) -> bool {
        self.low != i64::MIN && self.high != i64::MAX
    }

    pub(crate) fn single(self) -> Option<i64> {
        (self.low == self.high && self.is_bounded()).then_some(self.low)
    }

    pub(crate) fn contains(self, other: Range) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub(crate) fn has_zero(self) -> bool {
        self.contains(Range::new(0, 0))
    }

    pub(crate) fn join(self, other: Range) -> Range {
        Range::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub(crate) fn meet(self, other: Range) -> Range {
        Range::new(self.low.max(other.low), self.high.min(other.high))
    }

    /// An interval with all of this one that is not in `other`, which is bounded or everything.
    pub(super) fn without(self, other: Range) -> Range {
        match (other.low <= self.low, self.high <= other.high) {
            (true, true) => Range::new(1, 0),
            (true, false) => Range::new(self.low.max(other.high + 1), self.high),
            (false, true) => Range::new(self.low, self.high.min(other.low - 1)),
            (false, false) => self,
        }
    }

    /// The integers that are at least `gap` below one of these.
    pub(super) fn below(self, gap: i64) -> Range {
        Range::around([-INFINITY, self.wide().1 - i128::from(gap)])
    }

    /// The integers that are at least `gap` above one of these.
    pub(super) fn above(self, gap: i64) -> Range {
        Range::around([self.wide().0 + i128::from(gap), INFINITY])
    }

    /// Moves each bound that has grown since `old` to the next of a few, so that growth ends.
    pub(super) fn widened(self, old: Range, word: Word) -> Range {
        let Range { low, high } = Range::small(word);
        let lower = [old.low, 0, low].into_iter().find(|&it| it <= self.low);
        let upper = [old.high, high].into_iter().find(|&it| it >= self.high);
        Range::new(lower.unwrap_or(i64::MIN), upper.unwrap_or(i64::MAX))
    }

    /// The results of `op` on integers. One that takes a single operand ignores `other`.
    pub(crate) fn apply(self, op: Arith, other: Range) -> Range {
        let ((a, b), (c, d)) = (self.wide(), other.wide());
        let times = |c: i128, d: i128| {
            Range::around([(a, c), (a, d), (b, c), (b, d)].map(|(x, y)| x.saturating_mul(y)))
        };
        let power = |bits: i128| if bits < 64 { 1 << bits } else { INFINITY };
        let shrink =
            |x: i128, by: &dyn Fn(i128) -> i128| if x.abs() == INFINITY { x } else { by(x) };
        match op {
            Arith::Add => Range::around([a + c, b + d]),
            Arith::Sub => Range::around([a - d, b - c]),
            Arith::Mul => times(c, d),
            Arith::Div if c > 0 => {
                Range::around([(a, c), (a, d), (b, c), (b, d)].map(|(x, y)| shrink(x, &|x| x / y)))
            }
            Arith::Div if a >= 0 && c >= 0 => Range::around([0, b]),
            Arith::Div => Range::around([a, b, -a, -b]),
            Arith::Rem => {
                let most = (c.abs().max(d.abs()) - 1).max(0);
                Range::around([a.clamp(-most, 0), b.clamp(0, most)])
            }
            Arith::Band if a >= 0 && c >= 0 => Range::around([0, b.min(d)]),
            Arith::Band if a >= 0 => Range::around([0, b]),
            Arith::Band if c >= 0 => Range::around([0, d]),
            Arith::Band | Arith::Bor | Arith::Bxor => {
                let magnitude = [!a, b, !c, d].into_iter().fold(0, i128::max);
                let bits = i64::from(128 - magnitude.leading_zeros());
                let signed = a < 0 || c < 0;
                Range::of_bits(bits + i64::from(signed), signed)
            }
            Arith::Bsl if c >= 0 => times(power(c), power(d)),
            Arith::Bsr if c >= 0 => Range::around(
                [(a, c), (a, d), (b, c), (b, d)].map(|(x, y)| shrink(x, &|x| x >> y.min(127))),
            ),
            Arith::Bsl | Arith::Bsr if a >= 0 => Range::new(0, i64::MAX),
            Arith::Bsl | Arith::Bsr | Arith::Divide => Range::ALL,
            Arith::Plus => self,
            Arith::Negate => Range::around([-a, -b]),
            Arith::Bnot => Range::around([!a, !b]),
        }
    }
}

#[cfg(test)]
mod tests {
    use erlcast_term::{BigInt, Term};

    use super::*;
    use erlcast_ir::{Op, evaluate};

    fn has(range: Range, value: &BigInt) -> bool {
        (range.low == i64::MIN || *value >= range.low.into())
            && (range.high == i64::MAX || *value <= range.high.into())
    }

    #[test]
    fn every_result_is_in_the_range_of_its_operator() {
        let bounds = [i64::MIN, -(1 << 40), -3, 0, 1, 70, i64::MAX];
        let pairs = bounds.iter().flat_map(|&low| bounds.map(|high| Range::new(low, high)));
        let ranges: Vec<_> = pairs.filter(|it| !it.is_empty()).collect();
        let huge = BigInt::from(1) << 120u32;
        let values: Vec<_> = bounds.map(BigInt::from).into_iter().chain([-&huge, huge]).collect();
        for (op, x) in Arith::ALL.into_iter().flat_map(|op| values.iter().map(move |x| (op, x))) {
            for y in &values {
                let args = [x, y].map(|it| Term::integer(it.clone()));
                let args = &args[..op.function().1.into()];
                let result = evaluate::operation(&Op::Arith(op), args, Word::Bits64);
                let Some(result) = result.ok().and_then(|it| it.to_bigint()) else { continue };
                for a in ranges.iter().filter(|&&it| has(it, x)) {
                    for b in ranges.iter().filter(|&&it| has(it, y)) {
                        assert!(
                            has(a.apply(op, *b), &result),
                            "{op:?} on {x} in {a:?}, {y} in {b:?}"
                        );
                    }
                }
            }
        }
    }
}
