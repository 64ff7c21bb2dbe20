//! Reading two binaries side by side, for [equality](crate::equality) and [order](crate::order).

use erlcast_abi::bits::{INLINE_BYTES, INLINE_LIMIT, SIZE, SLICE_ADDRESS, SLICE_OFFSET};
use erlcast_abi::term::{BOXED, KIND_MASK, KIND_PAIR_MASK, Kind, header};

use crate::llvm::{Int, Label, Llvm, Odds};

impl<'ctx> Llvm<'ctx> {
    /// A word of a boxed term, whose header is word 0.
    pub(crate) fn word_of(&self, boxed: Int<'ctx>, index: u32) -> Int<'ctx> {
        self.load(boxed, self.bytes(index) - BOXED as i64)
    }

    pub(crate) fn is_bitstring(&self, boxed: Int<'ctx>) -> Int<'ctx> {
        self.has_bits(self.word_of(boxed, 0), KIND_PAIR_MASK, header(Kind::Slice, 0))
    }

    /// The first words that differ in the first `size` bits of two bitstrings, as big-endian numbers.
    /// It goes to `same` if there are none, and to `other` if the bits are many or not aligned.
    pub(crate) fn first_difference(
        &self,
        bitstrings: [Int<'ctx>; 2],
        size: Int<'ctx>,
        [same, other]: [Label<'ctx>; 2],
    ) -> [Int<'ctx>; 2] {
        self.require(self.below(size, INLINE_LIMIT * 8 + 1), Odds::Likely, other);
        let starts = bitstrings.map(|bits| self.first_byte(bits, other));
        let words = self.shr(self.add(size, self.word_bits() - 1), self.word_bits().ilog2());
        self.count_down(words, |left, again| {
            self.divert(self.less(left, 0), Odds::Even, same);
            let offset = self.mul(self.sub(self.sub(words, 1), left), self.word_bytes());
            let padding = self.and(self.sub(self.int(0), size), self.word_bits() - 1);
            let beyond_end = self.select(self.eq(left, 0), padding, self.int(0));
            // A word can be read at any byte of a bitstring.
            let [a, b] = starts.map(|start| {
                let word = self.load_as(self.word, self.add(start, offset), 0, 1);
                self.shr(self.intrinsic("llvm.bswap", &[word]).into_int_value(), beyond_end)
            });
            self.require(self.ne(a, b), Odds::Even, again);
            [a, b]
        })
    }

    pub(crate) fn bit_size(&self, bitstring: Int<'ctx>) -> Int<'ctx> {
        self.word_of(bitstring, SIZE)
    }

    fn first_byte(&self, bits: Int<'ctx>, unaligned: Label<'ctx>) -> Int<'ctx> {
        let is_slice = self.has_bits(self.word_of(bits, 0), KIND_MASK, header(Kind::Slice, 0));
        let offset = self.select(is_slice, self.word_of(bits, SLICE_OFFSET), self.int(0));
        self.require(self.eq(offset, 0), Odds::Likely, unaligned);
        let inline = self.add(bits, self.bytes(INLINE_BYTES) - BOXED as i64);
        self.select(is_slice, self.word_of(bits, SLICE_ADDRESS), inline)
    }
}
