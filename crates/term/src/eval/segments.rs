//! The segments that bitstrings are built from.

use crate::{Bits, Term};

/// How a value is written into a bitstring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    /// The type.
    pub ty: SegmentType,
    /// Whether the order of bytes is `little`, as `native` is on every target.
    pub is_little: bool,
    /// What the size of a bitstring that is taken whole must be a multiple of.
    pub unit: u64,
    /// The size in bits, if one is stated. The caller bounds it, since it costs that much memory.
    pub bits: Option<u64>,
}

/// The type of a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SegmentType {
    /// `integer`.
    Integer,
    /// `float`.
    Float,
    /// `binary` or `bitstring`, which differ in their unit.
    Bits,
    /// `utf8`.
    Utf8,
    /// `utf16`.
    Utf16,
    /// `utf32`.
    Utf32,
}

impl Segment {
    /// Appends `value` to `out`. `None` stands for `badarg`.
    pub fn append(self, value: &Term, out: &mut Bits) -> Option<()> {
        let mut push = |word: u64, size| out.push_integer(&word.into(), size, self.is_little);
        match (self.ty, self.bits, value) {
            // Each character of a long string comes this way.
            (SegmentType::Integer, None | Some(8), Term::Int(byte)) => {
                out.push_bytes(&[*byte as u8]);
            }
            (SegmentType::Integer, size, _) => {
                out.push_integer(&value.to_bigint()?, size.unwrap_or(8), self.is_little);
            }
            (SegmentType::Float, None | Some(64), _) => push(value.to_float()?.to_bits(), 64),
            (SegmentType::Float, Some(32), _) => {
                push((value.to_float()? as f32).to_bits().into(), 32);
            }
            (SegmentType::Float, Some(16), _) => push(half_float(value.to_float()?), 16),
            (SegmentType::Bits, size, Term::Bits(bits)) => {
                let size = size.unwrap_or(bits.len);
                if size > bits.len || !size.is_multiple_of(self.unit) {
                    return None;
                }
                out.push_prefix(bits, size);
            }
            (SegmentType::Utf8, None, _) => {
                out.push_bytes(value.as_char()?.encode_utf8(&mut [0; 4]).as_bytes());
            }
            (SegmentType::Utf16, None, _) => {
                for &mut unit in value.as_char()?.encode_utf16(&mut [0; 2]) {
                    push(unit.into(), 16);
                }
            }
            (SegmentType::Utf32, None, _) => push(value.as_char()?.into(), 32),
            _ => return None,
        }
        Some(())
    }
}

/// The bits of the nearest 16-bit float. OTP rounds once, and the crate `half` (2.7) twice, which
/// gives another result for 1.00048828125 + 2^-40.
fn half_float(value: f64) -> u64 {
    const INFINITY: u64 = 0x7c00;
    let sign = value.to_bits() >> 63 << 15;
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).max(-14);
    let mantissa = (value.abs() / 2f64.powi(exponent - 10)).round_ties_even() as u64;
    sign | (((exponent + 14) as u64 * 1024) + mantissa).min(INFINITY)
}
