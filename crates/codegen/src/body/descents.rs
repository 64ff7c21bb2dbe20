//! Loops that go down a tree.
//!
//! Which child comes next is a branch that the processor guesses wrong half the time, and only then
//! does it start to wait for the right one. So each turn asks for all the children at once.

use std::collections::BTreeSet;

use erlcast_ir::{Body, Op, Terminator, Test, TypeTest, ValueId};
use la_arena::ArenaMap;

use super::Emitter;
use crate::llvm::Label;

/// Of more children, too many would be fetched in vain.
const MOST_CHILDREN: usize = 3;

/// For each parameter of a loop, the indices of its own elements that it may be in the next turn.
pub(super) type Children = ArenaMap<ValueId, BTreeSet<u32>>;

pub(super) fn children(body: &Body) -> Children {
    let mut children = Children::default();
    for block in body.blocks.values() {
        let Terminator::Jump { target, args } = &block.terminator else { continue };
        for inst in &block.insts {
            let Op::Element(index) = inst.op else { continue };
            let mut passed = body.blocks[*target].params.iter().zip(args);
            if passed.any(|it| it == (&inst.args[0], &inst.result)) {
                children.entry(inst.args[0]).or_default().insert(index);
            }
        }
    }
    children
}

impl<'ctx> Emitter<'_, 'ctx> {
    /// The way to `then`, which fetches the children of a node that has passed `test`.
    pub(super) fn descend(&self, test: Test, subject: ValueId, then: Label<'ctx>) -> Label<'ctx> {
        let (Test::Is(TypeTest::TupleOf(size)), Some(all)) = (test, self.children.get(subject))
        else {
            return then;
        };
        let indices = all.range(..size);
        if !(2..=MOST_CHILDREN).contains(&indices.clone().count()) {
            return then;
        }
        let node = self.int(subject);
        self.llvm.aside(|| {
            indices.for_each(|index| self.llvm.prefetch(self.word_of(node, 1 + index)));
            self.llvm.jump(then);
        })
    }
}
