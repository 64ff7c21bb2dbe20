//! The bit syntax against lists of booleans.

use erlcast_abi::bits::{Endian, Segment, SegmentType};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::build::{Field, build};
use super::{half, read};
use crate::heap::term::Term;
use crate::vm::process::Process;

#[derive(Clone, Debug)]
enum Part {
    Integer {
        value: i128,
        size: usize,
        little: bool,
    },
    /// The bits after the first `skip`, so that they start anywhere in a byte.
    Bits {
        bits: Vec<bool>,
        skip: usize,
    },
    Character(char, SegmentType, bool),
}

fn part() -> impl Strategy<Value = Part> {
    let value = (any::<i128>(), 0..128u32).prop_map(|(value, shift)| value >> shift);
    let utf = prop::sample::select(vec![SegmentType::Utf8, SegmentType::Utf16, SegmentType::Utf32]);
    prop_oneof![
        (value, 0..200usize, any::<bool>()).prop_map(|(value, size, little)| Part::Integer {
            value,
            size,
            little
        }),
        (prop::collection::vec(any::<bool>(), 8..900), 0..8usize)
            .prop_map(|(bits, skip)| Part::Bits { bits, skip }),
        (any::<char>(), utf, any::<bool>())
            .prop_map(|(c, ty, little)| Part::Character(c, ty, little)),
    ]
}

fn segment(ty: SegmentType, little: bool) -> Segment {
    let endian = if little { Endian::Little } else { Endian::Big };
    Segment { ty, endian, signed: true, sized: ty == SegmentType::Integer, unit: 1 }
}

fn integer_bits(value: i128, size: usize, little: bool) -> Vec<bool> {
    let low_first: Vec<bool> = (0..size).map(|at| value >> at.min(127) & 1 == 1).collect();
    let group = if little { 8 } else { size.max(1) };
    low_first.chunks(group).flat_map(|bits| bits.iter().rev().copied()).collect()
}

fn bitstring<'a>(p: &'a Process, bits: &[bool]) -> Term<'a> {
    p.bits_with(bits.len(), |bytes| {
        bits.iter()
            .enumerate()
            .for_each(|(at, &bit)| bytes[at / 8] |= u8::from(bit) << (7 - at % 8));
    })
}

impl Part {
    fn model(&self) -> Vec<bool> {
        let units = |units: Vec<u32>, size, little| {
            units.into_iter().flat_map(|unit| integer_bits(unit.into(), size, little)).collect()
        };
        match *self {
            Part::Integer { value, size, little } => integer_bits(value, size, little),
            Part::Bits { ref bits, skip } => bits[skip..].to_vec(),
            Part::Character(c, SegmentType::Utf8, _) => {
                units(c.to_string().bytes().map(u32::from).collect(), 8, false)
            }
            Part::Character(c, SegmentType::Utf16, little) => {
                units(c.to_string().encode_utf16().map(u32::from).collect(), 16, little)
            }
            Part::Character(c, _, little) => units(vec![c.into()], 32, little),
        }
    }

    fn field<'a>(&self, p: &'a Process) -> Field<'a> {
        let (segment, value, size) = match *self {
            Part::Integer { value, size, little } => {
                (segment(SegmentType::Integer, little), p.int(value), Some(p.int(size)))
            }
            Part::Bits { ref bits, skip } => {
                let part = bitstring(p, bits).as_bits().unwrap().slice(skip, bits.len() - skip);
                (segment(SegmentType::Bits, false), p.sub_bits(part), None)
            }
            Part::Character(c, ty, little) => (segment(ty, little), p.int(u32::from(c)), None),
        };
        Field { segment, value, size }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_is_built_reads_back(parts in prop::collection::vec(part(), 0..8)) {
        let p = &Process::for_test();
        let fields: Vec<_> = parts.iter().map(|part| part.field(p)).collect();
        let built = build(p, fields.iter().copied()).ok().unwrap();
        let model: Vec<_> = parts.iter().flat_map(Part::model).collect();
        prop_assert!(built == bitstring(p, &model));

        let (bits, mut at) = (built.as_bits().unwrap(), 0);
        for (part, field) in parts.iter().zip(fields) {
            match *part {
                Part::Integer { value, size, .. } => {
                    let unused = 128u32.saturating_sub(size as u32);
                    let expected = p.int(value.unbounded_shl(unused).unbounded_shr(unused));
                    let actual = read::number(p, bits.slice(at, size), field.segment);
                    prop_assert!(actual == Some(expected));
                }
                Part::Character(c, ..) => {
                    prop_assert_eq!(read::character(bits, at, field.segment), Some(c));
                }
                Part::Bits { .. } => {}
            }
            at += part.model().len();
        }
    }

    #[test]
    fn appending_leaves_earlier_values_alone(steps in prop::collection::vec((part(), 0..3usize), 1..12)) {
        let p = &Process::for_test();
        let mut values = vec![(p.binary(&[]), Vec::new())];
        for (part, back) in steps {
            let (value, model) = values[(values.len() - 1).saturating_sub(back / 2)].clone();
            let base = Field { segment: segment(SegmentType::Bits, false), value, size: None };
            let built = build(p, [base, part.field(p)].into_iter()).ok().unwrap();
            values.push((built, [model, part.model()].concat()));
        }
        prop_assert!(values.iter().all(|(value, model)| *value == bitstring(p, model)));
    }

    #[test]
    fn only_valid_utf8_matches(bytes in prop::collection::vec(prop_oneof![0x80..0xc0u8, any::<u8>()], 0..5)) {
        let p = &Process::for_test();
        let expected = bytes.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
        let bits = p.binary(&bytes).as_bits().unwrap();
        prop_assert_eq!(read::character(bits, 0, segment(SegmentType::Utf8, false)), expected);
    }
}

#[test]
fn half_floats_read_back_and_ties_go_to_even() {
    for code in 0..0x7c00 {
        let value = half::decode(code).unwrap();
        assert_eq!([half::encode(value), half::encode(-value)], [code, code | 0x8000]);
        let next = half::decode(code + 1).unwrap_or(65536.0);
        assert_eq!(half::encode(value.midpoint(next)), code + code % 2);
        assert_eq!(half::encode(value.midpoint(next).next_up()), code + 1);
        assert_eq!(half::encode(value.midpoint(next).next_down()), code);
    }
    assert_eq!(half::encode(f64::MAX), 0x7c00);
}
