//! Building bitstrings.
//!
//! The runtime builds any bitstring from a description of its segments, at some cost for each.
//! Where the values of integer segments of constant sizes are small, the code here packs them
//! first: into the whole bitstring if there is nothing else, and otherwise into fewer segments.
//! Segments of whole bytes are [joined](super::join_bytes) without the runtime.

use erlcast_abi::bits::{Endian, INLINE_LIMIT, Segment, SegmentType};
use erlcast_abi::helpers::Helper;
use erlcast_abi::term::{Kind, NONE, SMALL_SHIFT};
use erlcast_ir::ValueId;

use super::{Emitter, Fail};
use crate::llvm::{Int, Label, Odds, built};

/// A segment with its operands.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub(super) segment: Segment,
    pub(super) operands: &'a [ValueId],
    /// The size of an integer that can be packed.
    pub(super) width: Option<u32>,
}

const PACKED: Segment =
    Segment { ty: SegmentType::Integer, endian: Endian::Big, signed: false, sized: true, unit: 1 };

impl<'ctx> Emitter<'_, 'ctx> {
    pub(super) fn build_bits(
        &self,
        segments: &[Segment],
        args: &[ValueId],
        fail: &Fail<'ctx>,
    ) -> Int<'ctx> {
        let (llvm, parts) = (self.llvm, self.parts(segments, args));
        let general = || self.found(self.call_builder(segments, &self.ints(args)), fail);
        let runs = runs(&parts, llvm.word_bits() - SMALL_SHIFT - 1);
        let packed = || match runs.len() < parts.len() {
            true => {
                llvm.either(|slow| self.build_packed(&parts, &runs, slow), general).into_int_value()
            }
            false => general(),
        };
        let result = match (short_size(&parts), self.byte_sources(&parts)) {
            (Some(size), _) => llvm.either(|slow| self.build_whole(&parts, size, slow), general),
            (None, Some(sources)) => llvm.either(|slow| self.join_bytes(&sources, slow), packed),
            (None, None) => return packed(),
        };
        result.into_int_value()
    }

    fn parts<'p>(&self, segments: &[Segment], mut args: &'p [ValueId]) -> Vec<Part<'p>> {
        let part = |&segment: &Segment| {
            let operands = args.split_off(..1 + usize::from(segment.sized)).unwrap_or_default();
            let width = (segment.ty == SegmentType::Integer)
                .then(|| self.constant_size(operands[1])?.checked_mul(segment.unit.into()))
                .flatten()
                .filter(|width| (1..=64).contains(width))
                .filter(|width| segment.endian == Endian::Big || width % 8 == 0);
            Part { segment, operands, width }
        };
        segments.iter().map(part).collect()
    }

    fn call_builder(&self, segments: &[Segment], operands: &[Int<'ctx>]) -> Int<'ctx> {
        let llvm = self.llvm;
        let codes: Vec<u8> = segments.iter().flat_map(|it| it.encode().to_le_bytes()).collect();
        let (count, codes) = (llvm.int(segments.len() as u64), llvm.constant_bytes(&codes));
        self.runtime(Helper::BitsBuild.symbol(), &[count, codes, self.spread(operands)])
    }

    /// Goes to `slow` unless all that can be packed is small.
    pub(super) fn require_small(&self, parts: &[Part], slow: Label<'ctx>) {
        let values =
            parts.iter().filter(|it| it.width.is_some()).map(|it| self.int(it.operands[0]));
        let all = values.fold(self.llvm.int(0), |all, value| self.llvm.or(all, value));
        self.llvm.require(self.is_small(all), Odds::Likely, slow);
    }

    /// The bits of `parts`, which can all be packed, from the top of one 64-bit chunk after another.
    pub(super) fn pack(&self, parts: &[Part]) -> Vec<Int<'ctx>> {
        let (llvm, long) = (self.llvm, self.llvm.context.i64_type());
        let (mut chunks, mut used) = (vec![long.const_zero()], 0);
        for (part, width) in parts.iter().filter_map(|part| Some((part, part.width?))) {
            let value = self.untag(self.int(part.operands[0]));
            let value = built(llvm.builder.build_int_cast_sign_flag(value, long, true, ""));
            let top = match part.segment.endian {
                Endian::Big => llvm.shl(value, 64 - width),
                _ => llvm.and(self.swapped(value), u64::MAX << (64 - width)),
            };
            let last = chunks.len() - 1;
            chunks[last] = llvm.or(chunks[last], llvm.shr(top, used));
            if used + width >= 64 {
                chunks.push(if used == 0 { long.const_zero() } else { llvm.shl(top, 64 - used) });
            }
            used = (used + width) % 64;
        }
        chunks
    }

    fn build_whole(&self, parts: &[Part], size: u32, slow: Label<'ctx>) -> Int<'ctx> {
        let llvm = self.llvm;
        self.require_small(parts, slow);
        // Every target is little-endian, so a chunk's first bytes are its low word once swapped.
        let words = self.pack(parts).into_iter().map(|it| self.swapped(it)).flat_map(|chunk| {
            let shifts = (0..64).step_by(llvm.word_bits() as usize);
            shifts.map(move |shift| llvm.resize(llvm.shr(chunk, shift), llvm.word))
        });
        let words = words.take(size.div_ceil(llvm.word_bits()) as usize);
        let payload: Vec<_> = [llvm.int(size)].into_iter().chain(words).collect();
        self.reserve(1 + payload.len() as u32);
        self.new_object(Kind::InlineBits, &payload)
    }

    /// A failure goes to `slow` too, so that the error names the segment as the source has it.
    fn build_packed(&self, parts: &[Part], runs: &[&[Part]], slow: Label<'ctx>) -> Int<'ctx> {
        let (llvm, mut segments, mut operands) = (self.llvm, Vec::new(), Vec::new());
        self.require_small(parts, slow);
        for &run in runs {
            if let [part] = run {
                segments.push(part.segment);
                operands.extend(self.ints(part.operands));
            } else {
                let width: u32 = run.iter().filter_map(|part| part.width).sum();
                let value = llvm.resize(llvm.shr(self.pack(run)[0], 64 - width), llvm.word);
                segments.push(PACKED);
                operands.extend([self.tag(value), llvm.int(width << SMALL_SHIFT)]);
            }
        }
        let result = self.call_builder(&segments, &operands);
        llvm.require(llvm.ne(result, NONE), Odds::Likely, slow);
        result
    }
}

/// The size of `parts`, if all can be packed and would fit in an inline bitstring.
pub(super) fn short_size(parts: &[Part]) -> Option<u32> {
    let size = parts.iter().try_fold(0, |size, part| Some(size + part.width?))?;
    (size <= INLINE_LIMIT * 8).then_some(size)
}

/// Groups neighbours that can be packed into at most `limit` bits. Any other part stands alone.
fn runs<'p, 'a>(mut parts: &'p [Part<'a>], limit: u32) -> Vec<&'p [Part<'a>]> {
    let next = || {
        let sizes = parts.iter().scan(0, |size, part| {
            *size += part.width?;
            (*size <= limit).then_some(())
        });
        parts.split_off(..sizes.count().max(1))
    };
    std::iter::from_fn(next).collect()
}
