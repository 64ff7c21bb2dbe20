//! Reading and updating maps.

use erlcast_abi::helpers::Helper;
use erlcast_abi::term::{BOXED, Kind};
use erlcast_ir::ValueId;
use erlcast_term::Term;

use super::{Emitter, Fail};
use crate::llvm::{Int, Label, Odds};

/// The most keys that an update sets without a call.
const INLINE_KEYS: usize = 4;
/// About half of the keys in programs have a name that comes before this.
const MIDDLE_NAME: &str = "n";

impl<'ctx> Emitter<'_, 'ctx> {
    /// An immediate key is found in a flat map by a scan, which is shorter than a call.
    pub(super) fn map_get(&self, map: ValueId, key: ValueId, fail: &Fail<'ctx>) -> Int<'ctx> {
        let (llvm, is_immediate) = (self.llvm, self.is_immediate_constant(key));
        let map = self.int(map);
        let general =
            || self.found(llvm.call_c(Helper::MapGet.symbol(), &[map, self.int(key)]), fail);
        let (&Fail::Guard(missing), true) = (fail, is_immediate) else { return general() };

        let scan = |other| {
            llvm.require(self.is_kind(self.word_of(map, 0), Kind::FlatMap), Odds::Likely, other);
            self.word_of(llvm.add(map, self.find_key(map, key, missing)), 1)
        };
        llvm.either(scan, general).into_int_value()
    }

    /// A flat map that has all the keys, which are immediate, is copied without a call.
    pub(super) fn map_update(
        &self,
        exact: &[bool],
        args: &[ValueId],
        fail: &Fail<'ctx>,
    ) -> Int<'ctx> {
        let (llvm, map, pairs) = (self.llvm, self.int(args[0]), args[1..].as_chunks().0);
        let general = || {
            if let &[is_exact] = exact {
                let helper = if is_exact { Helper::MapReplace } else { Helper::MapPut };
                return self.fallible(helper.symbol(), &self.ints(args), fail);
            }
            let flags: Vec<u8> = exact.iter().map(|&exact| exact.into()).collect();
            let (count, flags) = (llvm.int(flags.len() as u64), llvm.constant_bytes(&flags));
            let operands = [map, count, flags, self.spread(&self.ints(&args[1..]))];
            self.fallible(Helper::MapUpdate.symbol(), &operands, fail)
        };
        let is_plain = |&[key, _]: &[ValueId; 2]| self.is_immediate_constant(key);
        if !(1..=INLINE_KEYS).contains(&pairs.len()) || !pairs.iter().all(is_plain) {
            return general();
        }
        let replace = |other| {
            self.require_kind(map, Kind::FlatMap, Odds::Likely, other);
            let find = |&[key, _]: &[ValueId; 2]| self.find_key(map, key, other);
            let offsets: Vec<_> = pairs.iter().map(find).collect();
            let copy = self.new_copy_of_any_size(map, other);
            for (offset, &[_, value]) in offsets.into_iter().zip(pairs) {
                llvm.store(llvm.add(copy, offset), llvm.bytes(1) - BOXED as i64, self.int(value));
            }
            copy
        };
        llvm.either(replace, general).into_int_value()
    }

    fn is_immediate_constant(&self, value: ValueId) -> bool {
        self.body.constant(value).is_some_and(|term| self.llvm.is_immediate(term))
    }

    /// The offset in bytes of an immediate key in the tuple of a flat map's keys. Its value lies one
    /// word further into the map.
    fn find_key(&self, map: Int<'ctx>, key: ValueId, missing: Label<'ctx>) -> Int<'ctx> {
        let (llvm, keys, end) = (self.llvm, self.word_of(map, 1), self.payload_words(map));
        // Keys are in the order of their names, so the name tells which end is nearer. Elixir's
        // `__struct__` is nearly always the first.
        let name = self.body.constant(key).and_then(Term::as_atom);
        let is_late = name.is_some_and(|name| name.as_str() >= MIDDLE_NAME);
        llvm.count_down(end, |left, again| {
            llvm.require(llvm.ne(left, 0), Odds::Even, missing);
            let index = if is_late { left } else { llvm.sub(end, left) };
            let offset = llvm.mul(index, llvm.word_bytes());
            let found = self.word_of(llvm.add(keys, offset), 0);
            llvm.require(llvm.eq(found, self.int(key)), Odds::Even, again);
            offset
        })
    }
}
