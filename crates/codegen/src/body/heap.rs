//! Reading terms, and allocating them. Neighbouring allocations share one test of the limit.

use erlcast_abi::bits::SegmentType;
use erlcast_abi::helpers::Helper;
use erlcast_abi::process::{Field, SLICE};
use erlcast_abi::term::{self, BOXED, CONS, Kind};
use erlcast_ir::{Inst, Op, ValueId};
use erlcast_target::Processor;
use inkwell::values::FloatValue;

use super::Emitter;
use crate::llvm::{Int, Label, Odds};

impl<'ctx> Emitter<'_, 'ctx> {
    /// The most words that `inst` takes from a reservation, unless it leaves allocation to the runtime.
    pub(super) fn inline_words(&self, inst: &Inst) -> Option<u32> {
        let operands = inst.args.len() as u32;
        match &inst.op {
            Op::Cons | Op::ListOpen | Op::ListAppend => Some(2),
            Op::Tuple | Op::Map => Some(1 + operands),
            Op::UpdateTuple { size, .. } => Some(1 + size),
            Op::Fun(_) if operands == 0 => Some(0),
            Op::Fun(_) => Some(2 + operands),
            Op::BoxFloat => Some(self.float_words()),
            Op::BitsRead(segment) if segment.ty == SegmentType::Bits => Some(self.part_words()),
            op => (!op.allocates()).then_some(0),
        }
    }

    pub(super) fn float_words(&self) -> u32 {
        1 + self.llvm.options.target.word().float_words()
    }

    /// The words to reserve before each instruction.
    pub(super) fn reservations(&self, insts: &[Inst]) -> Vec<u32> {
        let (mut words, mut open) = (vec![0; insts.len()], None);
        for (index, inst) in insts.iter().enumerate() {
            match self.inline_words(inst) {
                Some(0) => {}
                Some(more) => words[*open.get_or_insert(index)] += more,
                None => open = None,
            }
        }
        words
    }

    /// Makes sure that the heap has room for `words`.
    pub(super) fn reserve(&self, words: u32) {
        let llvm = self.llvm;
        if words != 0 {
            let end = llvm.add(llvm.get(self.heap_top), llvm.bytes(words));
            llvm.rarely(llvm.below(self.machine.field(Field::HeapLimit), end), || {
                let args = [self.machine.process, llvm.get(self.heap_top), llvm.int(words)];
                llvm.set(self.heap_top, llvm.call_c(Helper::GrowHeap.symbol(), &args));
                llvm.set(self.reductions, llvm.sub(llvm.get(self.reductions), SLICE));
            });
        }
    }

    /// Takes reserved words, and gives their address.
    fn take(&self, words: u32) -> Int<'ctx> {
        let start = self.llvm.get(self.heap_top);
        self.llvm.set(self.heap_top, self.llvm.add(start, self.llvm.bytes(words)));
        start
    }

    fn new_words(&self, words: &[Int<'ctx>], tag: u64) -> Int<'ctx> {
        let (llvm, start) = (self.llvm, self.take(words.len() as u32));
        (0..).zip(words).for_each(|(at, &word)| llvm.store(start, llvm.bytes(at), word));
        llvm.add(start, tag)
    }

    pub(super) fn new_cell(&self, head: Int<'ctx>, tail: Int<'ctx>) -> Int<'ctx> {
        self.new_words(&[head, tail], CONS)
    }

    pub(super) fn new_object(&self, kind: Kind, payload: &[Int<'ctx>]) -> Int<'ctx> {
        let header = self.llvm.int(term::header(kind, payload.len() as u64));
        self.new_words(&[&[header], payload].concat(), BOXED)
    }

    pub(super) fn new_float(&self, value: FloatValue<'ctx>) -> Int<'ctx> {
        let (llvm, words) = (self.llvm, self.float_words());
        let start = self.take(words);
        llvm.store(start, 0, llvm.int(term::header(Kind::Float, (words - 1).into())));
        llvm.store(start, llvm.bytes(1), value);
        llvm.add(start, BOXED)
    }

    /// A copy of a boxed term of `words` words, its header included, with some replaced.
    pub(super) fn new_copy(
        &self,
        source: Int<'ctx>,
        words: u32,
        changes: impl Iterator<Item = (u32, Int<'ctx>)>,
    ) -> Int<'ctx> {
        /// A longer copy is LLVM's to choose instructions for.
        const WORD_BY_WORD: u32 = 16;

        let (llvm, start) = (self.llvm, self.take(words));
        let changes: Vec<_> = changes.collect();
        if words <= WORD_BY_WORD {
            // Single words, since a wider load would wait for the narrower stores before it.
            for at in (0..words).filter(|at| changes.iter().all(|change| change.0 != *at)) {
                llvm.store(start, llvm.bytes(at), self.word_of(source, at));
            }
        } else {
            let (from, to) = (llvm.pointer(llvm.sub(source, BOXED)), llvm.pointer(start));
            let (size, align) = (llvm.int(llvm.bytes(words)), llvm.word_bytes());
            llvm.builder.build_memcpy(to, align, from, align, size).expect("a power of two");
        }
        changes.into_iter().for_each(|(at, word)| llvm.store(start, llvm.bytes(at), word));
        llvm.add(start, BOXED)
    }

    /// A copy of a short boxed term. It needs no reservation, and goes to `full` if it has no room.
    pub(super) fn new_copy_of_any_size(&self, source: Int<'ctx>, full: Label<'ctx>) -> Int<'ctx> {
        let (llvm, start) = (self.llvm, self.llvm.get(self.heap_top));
        let words = llvm.add(self.payload_words(source), 1);
        let end = llvm.add(start, llvm.mul(words, llvm.word_bytes()));
        llvm.divert(llvm.below(self.machine.field(Field::HeapLimit), end), Odds::Unlikely, full);
        llvm.set(self.heap_top, end);
        llvm.count_down(words, |index, again| {
            let offset = llvm.mul(index, llvm.word_bytes());
            let word = llvm.load_alone(
                llvm.word,
                llvm.add(llvm.sub(source, BOXED), offset),
                llvm.word_bytes(),
            );
            llvm.store(llvm.add(start, offset), 0, word);
            llvm.require(llvm.eq(index, 0), Odds::Even, again);
        });
        llvm.add(start, BOXED)
    }

    /// Sets the tail of the last cell of an open list.
    pub(super) fn set_tail(&self, link: ValueId, tail: Int<'ctx>) {
        let (llvm, machine, cell) = (self.llvm, self.machine, self.int(link));
        llvm.store(cell, llvm.bytes(1) - CONS as i64, tail);
        if self.young_link.get() == Some(link) {
            return;
        }
        let offset = llvm.sub(cell, machine.field(Field::OldStart));
        llvm.rarely(llvm.below(offset, machine.field(Field::OldBytes)), || {
            llvm.call_c(Helper::Remember.symbol(), &[machine.process, cell]);
        });
    }

    /// The head of a cell for 0, and its tail for 1.
    pub(super) fn half_of(&self, cell: Int<'ctx>, index: u32) -> Int<'ctx> {
        self.llvm.load(cell, self.llvm.bytes(index) - CONS as i64)
    }

    /// A word of a boxed term, whose header is word 0.
    pub(super) fn word_of(&self, boxed: Int<'ctx>, index: u32) -> Int<'ctx> {
        self.llvm.word_of(boxed, index)
    }

    /// The raw number of words after the header of a boxed term.
    pub(super) fn payload_words(&self, boxed: Int<'ctx>) -> Int<'ctx> {
        self.llvm.shr(self.word_of(boxed, 0), term::SIZE_SHIFT)
    }

    pub(super) fn float_of(&self, boxed: Int<'ctx>) -> FloatValue<'ctx> {
        let (llvm, ty) = (self.llvm, self.llvm.context.f64_type());
        let offset = llvm.bytes(1) - BOXED as i64;
        // At `-O0`, LLVM 22 rounds the offset of a `vldr` down to a multiple of four.
        let (address, offset) = match llvm.options.target.processor() {
            Processor::Armv7 => (llvm.add(boxed, llvm.int(offset)), 0),
            _ => (boxed, offset),
        };
        llvm.load_as(ty, address, offset, llvm.word_bytes()).into_float_value()
    }
}
