//! IEEE 754 floats of 16 bits.

use half::f16;

/// The nearest one, which is infinite if `value` is too large.
pub(super) fn encode(value: f64) -> u16 {
    // `f16::from_f64` of half 2.4 rounds twice, and so can make a tie of what is none. Cutting the
    // value to the precision of an `f32`, and making it odd if that lost anything, cannot.
    const LOST: u64 = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) - 1;
    let bits = value.to_bits();
    let odd = if bits & LOST == 0 { bits } else { bits & !LOST | (LOST + 1) };
    f16::from_f32(f64::from_bits(odd) as f32).to_bits()
}

/// Its value, if it is finite.
pub(super) fn decode(bits: u16) -> Option<f64> {
    Some(f16::from_bits(bits).to_f64()).filter(|value| value.is_finite())
}
