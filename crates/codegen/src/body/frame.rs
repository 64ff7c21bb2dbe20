//! The frame: where its words are, and the actions that frame lowering asks for.

use erlcast_abi::code::frame;
use erlcast_abi::process::Field;
use erlcast_frames::{Action, Slot};
use erlcast_framing::{id, point};
use erlcast_ir::BlockId;

use super::Emitter;
use super::values::type_of;
use crate::llvm::{Int, Label, Odds};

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

    /// Goes to `full` unless the stack has room for the frame, if any path pushes that. The room
    /// stays, since the stack shrinks only while the frame is pushed.
    pub(super) fn require_room(&self, full: Label<'ctx>) {
        if self.may_push() {
            let limit = self.machine.field(Field::StackLimit);
            self.llvm.divert(self.llvm.below(self.own_frame(), limit), Odds::Unlikely, full);
        }
    }

    fn may_push(&self) -> bool {
        self.is_resumed() || self.plan.edges.values().flatten().any(|it| *it == Action::Push)
    }

    fn push(&self) {
        let (llvm, descriptor) = (self.llvm, self.descriptor.borrow().address());
        llvm.store(llvm.get(self.base), self.frame_word(frame::DESCRIPTOR), descriptor);
    }
}
