//! The frame: where its words are, and the actions that frame lowering asks for.

use erlcast_abi::code::frame;
use erlcast_abi::helpers::Helper;
use erlcast_abi::process::Field;
use erlcast_frames::{Action, Slot};
use erlcast_framing::{id, point};
use erlcast_ir::BlockId;

use super::Emitter;
use super::values::type_of;
use crate::llvm::{Int, Odds};

impl<'ctx> Emitter<'_, 'ctx> {
    pub(super) fn perform_before(&self, block: BlockId, index: usize) {
        self.perform(self.plan.before.get(&point(block, index)).map_or(&[], Vec::as_slice));
    }

    pub(super) fn perform(&self, actions: &[Action]) {
        let llvm = self.llvm;
        for action in actions {
            match *action {
                Action::Push => self.push(),
                Action::Save(value, slot) => {
                    llvm.store(llvm.get(self.base), self.slot(slot), self.value(id(value.0)));
                }
                Action::Reload(value, slot) => {
                    let (ty, base) = (type_of(llvm, self.body, id(value.0)), llvm.get(self.base));
                    self.define(
                        id(value.0),
                        llvm.load_as(ty, base, self.slot(slot), llvm.word_bytes()),
                    );
                }
            }
        }
    }

    /// The offset from `base` of a word of this body's frame.
    pub(super) fn frame_word(&self, index: u32) -> i64 {
        self.llvm.bytes(index) - self.llvm.bytes(self.frame_words)
    }

    pub(super) fn slot(&self, slot: Slot) -> i64 {
        match slot {
            Slot::Term(index) => self.frame_word(frame::HEADER + index),
            Slot::Raw(index) => self.frame_word(frame::HEADER + self.plan.term_slots + index),
        }
    }

    pub(super) fn own_frame(&self) -> Int<'ctx> {
        self.llvm.add(self.llvm.get(self.base), self.frame_word(0))
    }

    fn push(&self) {
        let llvm = self.llvm;
        llvm.rarely(llvm.below(self.own_frame(), self.machine.field(Field::StackLimit)), || {
            let args = [self.machine.process, llvm.get(self.base), llvm.int(self.frame_words)];
            self.machine.set_field(Field::HeapTop, llvm.get(self.heap_top));
            let base = llvm.call_c(Helper::GrowStack.symbol(), &args);
            llvm.require(llvm.ne(base, 0), Odds::Likely, self.aborted());
            llvm.set(self.base, base);
        });
        let descriptor = self.descriptor.borrow().address();
        llvm.store(llvm.get(self.base), self.frame_word(frame::DESCRIPTOR), descriptor);
    }
}
