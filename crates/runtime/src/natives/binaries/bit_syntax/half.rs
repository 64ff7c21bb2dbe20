//! IEEE 754 floats of 16 bits.

const INFINITY: u16 = 0x7c00;

/// The nearest one, which is infinite if `value` is too large.
pub(super) fn encode(value: f64) -> u16 {
    let sign = u16::from(value.is_sign_negative()) << 15;
    let exponent = ((value.to_bits() >> 52 & 0x7ff) as i32 - 1023).clamp(-14, 16);
    // With its leading one, which carries into the exponent's field.
    let mantissa = (value.abs() * 2f64.powi(10 - exponent)).round_ties_even().min(2048.0) as u16;
    sign | ((((exponent + 14) as u16) << 10) + mantissa).min(INFINITY)
}

/// Its value, if it is finite.
pub(super) fn decode(half: u16) -> Option<f64> {
    let (exponent, fraction) = (i32::from(half >> 10 & 0x1f), half & 0x3ff);
    let size = match exponent {
        0 => f64::from(fraction) * 2f64.powi(-24),
        0x1f => return None,
        _ => f64::from(fraction | 0x400) * 2f64.powi(exponent - 25),
    };
    Some(if half >> 15 == 1 { -size } else { size })
}
