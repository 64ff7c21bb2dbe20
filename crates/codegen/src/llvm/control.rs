//! Blocks and branches.

use inkwell::values::{BasicValue, BasicValueEnum, FunctionValue};

use super::{Int, Label, Llvm, Operand, built};

/// Which way a branch mostly goes.
#[derive(Clone, Copy)]
pub(crate) enum Odds {
    Even,
    Likely,
    Unlikely,
}

impl<'ctx> Llvm<'ctx> {
    pub(crate) fn here(&self) -> Label<'ctx> {
        self.builder.get_insert_block().expect("the emitter is positioned")
    }

    /// A new block in the current function.
    pub(crate) fn label(&self) -> Label<'ctx> {
        self.context.append_basic_block(self.here().get_parent().expect("a function"), "")
    }

    /// Under `-g` blocks lie in the order in which they are begun, so that the code of a line is in
    /// one piece at `-O0`, and starts at its lowest address.
    pub(crate) fn at(&self, label: Label<'ctx>) {
        if self.options.debug && label.get_first_instruction().is_none() {
            let last = label.get_parent().and_then(FunctionValue::get_last_basic_block);
            if let Some(last) = last.filter(|&last| last != label) {
                label.move_after(last).expect("both are in the function");
            }
        }
        self.builder.position_at_end(label);
    }

    /// A new block that `emit` fills, without leaving the current one.
    pub(crate) fn aside(&self, emit: impl FnOnce()) -> Label<'ctx> {
        let (here, label) = (self.here(), self.label());
        self.at(label);
        emit();
        self.at(here);
        label
    }

    pub(crate) fn jump(&self, target: Label<'ctx>) {
        built(self.builder.build_unconditional_branch(target));
    }

    pub(crate) fn branch(
        &self,
        test: Int<'ctx>,
        odds: Odds,
        then: Label<'ctx>,
        other: Label<'ctx>,
    ) {
        let branch = built(self.builder.build_conditional_branch(test, then, other));
        let weights = match odds {
            Odds::Even => return,
            Odds::Likely => [2000, 1],
            Odds::Unlikely => [1, 2000],
        };
        let [then, other] = weights.map(|it| self.context.i32_type().const_int(it, false).into());
        let node = [self.context.metadata_string("branch_weights").into(), then, other];
        let kind = self.context.get_kind_id("prof");
        branch.set_metadata(self.context.metadata_node(&node), kind).expect("a node");
    }

    /// Goes on if `test` holds, and otherwise to `other`.
    pub(crate) fn require(&self, test: Int<'ctx>, odds: Odds, other: Label<'ctx>) {
        let next = self.label();
        self.branch(test, odds, next, other);
        self.at(next);
    }

    /// Goes to `then` if `test` holds, and otherwise on.
    pub(crate) fn divert(&self, test: Int<'ctx>, odds: Odds, then: Label<'ctx>) {
        let next = self.label();
        self.branch(test, odds, then, next);
        self.at(next);
    }

    /// Emits code that rarely runs.
    pub(crate) fn cold<T>(&self, emit: impl FnOnce() -> T) -> T {
        let before = self.is_cold.replace(true);
        let result = emit();
        self.is_cold.set(before);
        result
    }

    /// Runs what `emit` gives in the rare case that `test` holds.
    pub(crate) fn rarely(&self, test: Int<'ctx>, emit: impl FnOnce()) {
        let (rare, next) = (self.label(), self.label());
        self.branch(test, Odds::Unlikely, rare, next);
        self.at(rare);
        self.cold(emit);
        self.jump(next);
        self.at(next);
    }

    /// At a block that each of `ways` has jumped to: the value that came with the way taken.
    pub(crate) fn merge(&self, ways: [(Int<'ctx>, Label<'ctx>); 2]) -> Int<'ctx> {
        let phi = built(self.builder.build_phi(ways[0].0.get_type(), ""));
        ways.iter().for_each(|(value, from)| phi.add_incoming(&[(value, *from)]));
        phi.as_basic_value().into_int_value()
    }

    /// A loop whose `body` gets each number below `end`, from the highest, for as long as it goes to
    /// the block that it is given.
    pub(crate) fn count_down<T>(
        &self,
        end: Int<'ctx>,
        body: impl FnOnce(Int<'ctx>, Label<'ctx>) -> T,
    ) -> T {
        let (before, head) = (self.here(), self.label());
        self.jump(head);
        self.at(head);
        let previous = built(self.builder.build_phi(self.word, ""));
        let index = self.sub(previous.as_basic_value().into_int_value(), 1);
        let again = self.label();
        let result = body(index, again);
        let after = self.here();
        self.at(again);
        self.jump(head);
        previous.add_incoming(&[(&end, before), (&index, again)]);
        self.at(after);
        result
    }

    /// The result of `fast`, or of `slow` if `fast` goes to the block that it is given.
    pub(crate) fn either<T: BasicValue<'ctx>>(
        &self,
        fast: impl FnOnce(Label<'ctx>) -> T,
        slow: impl FnOnce() -> T,
    ) -> BasicValueEnum<'ctx> {
        let (fallback, join) = (self.label(), self.label());
        let (first, first_end) = (fast(fallback), self.here());
        self.jump(join);
        self.at(fallback);
        let (second, second_end) = (self.cold(slow), self.here());
        self.jump(join);
        self.at(join);
        let phi = built(self.builder.build_phi(first.as_basic_value_enum().get_type(), ""));
        phi.add_incoming(&[(&first, first_end), (&second, second_end)]);
        phi.as_basic_value()
    }

    pub(crate) fn switch(
        &self,
        value: Int<'ctx>,
        cases: &[(i64, Label<'ctx>)],
        other: Label<'ctx>,
    ) {
        let cases: Vec<_> = cases.iter().map(|&(case, label)| (case.like(value), label)).collect();
        built(self.builder.build_switch(value, other, &cases));
    }

    pub(crate) fn unreachable(&self) {
        built(self.builder.build_unreachable());
    }

    /// Emits assembly that has no operands, and that no pass removes.
    pub(crate) fn assembly(&self, text: String) {
        let ty = self.context.void_type().fn_type(&[], false);
        let code =
            self.context.create_inline_asm(ty, text, String::new(), true, false, None, false);
        built(self.builder.build_indirect_call(ty, code, &[], ""));
    }
}
