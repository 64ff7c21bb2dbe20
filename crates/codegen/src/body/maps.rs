//! Reading and updating maps.

use erlcast_abi::helpers::Helper;
use erlcast_abi::term::Kind;
use erlcast_ir::ValueId;

use super::{Emitter, Fail};
use crate::llvm::{Int, Odds, built};

impl<'ctx> Emitter<'_, 'ctx> {
    /// An immediate key is found in a flat map by a scan, which is shorter than a call.
    pub(super) fn map_get(&self, map: ValueId, key: ValueId, fail: &Fail<'ctx>) -> Int<'ctx> {
        let llvm = self.llvm;
        let is_immediate = self.body.constant(key).is_some_and(|key| llvm.is_immediate(key));
        let (map, key) = (self.int(map), self.int(key));
        let general = || self.found(llvm.call_c(Helper::MapGet.symbol(), &[map, key]), fail);
        let (&Fail::Guard(missing), true) = (fail, is_immediate) else { return general() };

        let scan = |other| {
            llvm.require(self.is_kind(self.word_of(map, 0), Kind::FlatMap), Odds::Likely, other);
            let (words, keys) = (self.payload_words(map), self.word_of(map, 1));
            let (before, again) = (llvm.here(), llvm.label());
            llvm.jump(again);
            llvm.at(again);
            let previous = built(llvm.builder.build_phi(llvm.word, ""));
            let index = llvm.sub(previous.as_basic_value().into_int_value(), 1);
            llvm.require(llvm.ne(index, 0), Odds::Even, missing);
            previous.add_incoming(&[(&words, before), (&index, llvm.here())]);
            let offset = llvm.mul(index, llvm.word_bytes());
            llvm.require(llvm.eq(self.word_of(llvm.add(keys, offset), 0), key), Odds::Even, again);
            self.word_of(llvm.add(map, offset), 1)
        };
        llvm.either(scan, general).into_int_value()
    }

    pub(super) fn map_update(
        &self,
        exact: &[bool],
        args: &[ValueId],
        fail: &Fail<'ctx>,
    ) -> Int<'ctx> {
        let llvm = self.llvm;
        let flags: Vec<u8> = exact.iter().map(|&exact| exact.into()).collect();
        let (count, flags) = (llvm.int(flags.len() as u64), llvm.constant_bytes(&flags));
        let operands = [self.int(args[0]), count, flags, self.spread(&self.ints(&args[1..]))];
        self.fallible(Helper::MapUpdate.symbol(), &operands, fail)
    }
}
