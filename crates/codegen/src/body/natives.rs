//! Leaf natives. The commonest have an inline path for the arguments that do not fail.

use erlcast_abi::code::fun;
use erlcast_abi::natives::{Class, Native};
use erlcast_abi::process::Field;
use erlcast_abi::term::{self, KIND_PAIR_MASK, Kind, SMALL_SHIFT};
use erlcast_ir::ValueId;

use super::{Emitter, Fail};
use crate::llvm::{Int, Label, Odds};

/// Gives the result for some arguments, and goes to the block for the rest.
type Inline<'a, 'ctx> = fn(&Emitter<'a, 'ctx>, &[Int<'ctx>], Label<'ctx>) -> Int<'ctx>;

impl<'a, 'ctx> Emitter<'a, 'ctx> {
    pub(super) fn native(&self, native: &Native, args: &[ValueId], fail: &Fail<'ctx>) -> Int<'ctx> {
        let (llvm, args) = (self.llvm, self.ints(args));
        let general = || {
            if native.class != Class::Pure {
                self.machine.set_field(Field::Frame, llvm.get(self.base));
            }
            self.fallible(&native.symbol(), &args, fail)
        };
        let inline: Inline<'a, 'ctx> = match (native.module, native.name, native.arity) {
            ("erlang", "self", 0) => return self.machine.field(Field::Pid),
            // Its argument is always a literal fun.
            ("erlcast", "has_nif", 1) => {
                let entry = llvm.load(self.word_of(args[0], 1), llvm.bytes(fun::ENTRY));
                return llvm.select(
                    llvm.eq(entry, 0),
                    self.tag(llvm.int(0)),
                    self.tag(llvm.int(1)),
                );
            }
            ("erlang", "hd", 1) => |this, args, slow| this.half_of(this.cell(args[0], slow), 0),
            ("erlang", "tl", 1) => |this, args, slow| this.half_of(this.cell(args[0], slow), 1),
            ("erlang", "element", 2) => Self::element,
            ("erlang", "tuple_size", 1) => {
                |this, args, slow| this.tag(this.tuple_size(args[0], slow))
            }
            ("erlang", "map_size", 1) => Self::flat_map_size,
            ("erlang", "bit_size", 1) => |this, args, slow| this.sized(args[0], 0, slow),
            ("erlang", "byte_size", 1) => |this, args, slow| this.sized(args[0], 3, slow),
            ("erlang", "abs", 1) => Self::abs,
            ("erlang", "min", 2) => |this, args, slow| this.extreme("llvm.smin", args, slow),
            ("erlang", "max", 2) => |this, args, slow| this.extreme("llvm.smax", args, slow),
            _ => return general(),
        };
        llvm.either(|slow| inline(self, &args, slow), general).into_int_value()
    }

    fn cell(&self, term: Int<'ctx>, slow: Label<'ctx>) -> Int<'ctx> {
        self.llvm.require(self.is_cons(term), Odds::Likely, slow);
        term
    }

    fn tuple_size(&self, term: Int<'ctx>, slow: Label<'ctx>) -> Int<'ctx> {
        self.require_kind(term, Kind::Tuple, Odds::Likely, slow);
        self.payload_words(term)
    }

    fn element(&self, args: &[Int<'ctx>], slow: Label<'ctx>) -> Int<'ctx> {
        let (llvm, size) = (self.llvm, self.tuple_size(args[1], slow));
        llvm.require(self.is_small(args[0]), Odds::Likely, slow);
        let index = self.untag(args[0]);
        llvm.require(llvm.below(llvm.sub(index, 1), size), Odds::Likely, slow);
        self.word_of(llvm.add(args[1], llvm.mul(index, llvm.word_bytes())), 0)
    }

    fn flat_map_size(&self, args: &[Int<'ctx>], slow: Label<'ctx>) -> Int<'ctx> {
        self.require_kind(args[0], Kind::FlatMap, Odds::Likely, slow);
        self.tag(self.llvm.sub(self.payload_words(args[0]), 1))
    }

    /// The size of a bitstring in units of `1 << shift` bits, rounded up.
    fn sized(&self, term: Int<'ctx>, shift: u32, slow: Label<'ctx>) -> Int<'ctx> {
        let (llvm, header) = (self.llvm, self.header(term, Odds::Likely, slow));
        let is_bits = llvm.has_bits(header, KIND_PAIR_MASK, term::header(Kind::Slice, 0));
        llvm.require(is_bits, Odds::Likely, slow);
        let size = llvm.shr(llvm.add(self.bit_size(term), (1 << shift) - 1), shift);
        // No machine has the memory for a size that is not small in a word of 64 bits.
        if llvm.word_bits() < 64 {
            let limit = 1_u64 << (llvm.word_bits() - SMALL_SHIFT - 1);
            llvm.require(llvm.below(size, limit), Odds::Likely, slow);
        }
        self.tag(size)
    }

    fn abs(&self, args: &[Int<'ctx>], slow: Label<'ctx>) -> Int<'ctx> {
        let llvm = self.llvm;
        llvm.require(self.is_small(args[0]), Odds::Likely, slow);
        let (negated, overflowed) = llvm.checked("llvm.ssub.with.overflow", llvm.int(0), args[0]);
        llvm.divert(overflowed, Odds::Unlikely, slow);
        llvm.select(llvm.less(args[0], 0), negated, args[0])
    }

    fn extreme(&self, intrinsic: &str, args: &[Int<'ctx>], slow: Label<'ctx>) -> Int<'ctx> {
        self.llvm.require(self.are_small(args[0], args[1]), Odds::Likely, slow);
        self.llvm.intrinsic(intrinsic, &[args[0].into(), args[1].into()]).into_int_value()
    }
}
