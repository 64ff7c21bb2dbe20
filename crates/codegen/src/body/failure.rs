//! Calls into the runtime, and what happens when an instruction fails.

use erlcast_abi::code::Raise;
use erlcast_abi::helpers::{Helper, Stub};
use erlcast_abi::process::Field;
use erlcast_abi::term::NONE;
use erlcast_ir::SiteId;

use super::Emitter;
use crate::debug::NO_TERMS;
use crate::llvm::{Int, Label, Odds};

/// Where the failure of an instruction leads.
pub(super) enum Fail<'ctx> {
    /// To a block, with no exception.
    Guard(Label<'ctx>),
    /// To a handler in this body, or else out of it.
    Raise { site: Option<SiteId>, handler: Option<Label<'ctx>> },
}

impl Fail<'_> {
    pub(super) fn leave(site: Option<SiteId>) -> Self {
        Fail::Raise { site, handler: None }
    }
}

impl<'ctx> Emitter<'_, 'ctx> {
    /// Calls a C function that takes the process first, and may allocate or spend reductions.
    pub(super) fn runtime(&self, symbol: &str, args: &[Int<'ctx>]) -> Int<'ctx> {
        self.with_process(args, |args| self.llvm.call_c(symbol, args))
    }

    /// The same for any `call`, which is given all the arguments.
    pub(super) fn with_process(
        &self,
        args: &[Int<'ctx>],
        call: impl FnOnce(&[Int<'ctx>]) -> Int<'ctx>,
    ) -> Int<'ctx> {
        let (llvm, machine) = (self.llvm, self.machine);
        let state = [(Field::HeapTop, self.heap_top), (Field::Reductions, self.reductions)];
        state
            .into_iter()
            .for_each(|(field, variable)| machine.set_field(field, llvm.get(variable)));
        let result = call(&[&[machine.process], args].concat());
        state.into_iter().for_each(|(field, variable)| llvm.set(variable, machine.field(field)));
        result
    }

    /// The same for one that fails by giving the non-value.
    pub(super) fn fallible(
        &self,
        symbol: &str,
        args: &[Int<'ctx>],
        fail: &Fail<'ctx>,
    ) -> Int<'ctx> {
        self.found(self.runtime(symbol, args), fail)
    }

    /// Goes on unless `word` is the non-value.
    pub(super) fn found(&self, word: Int<'ctx>, fail: &Fail<'ctx>) -> Int<'ctx> {
        let odds = if matches!(fail, Fail::Guard(_)) { Odds::Even } else { Odds::Likely };
        self.llvm.require(self.llvm.ne(word, NONE), odds, self.failure(fail, Raise::Pending));
        word
    }

    /// The block to go to on failure. [`Raise::Pending`] must directly follow [`Self::runtime`].
    pub(super) fn failure(&self, fail: &Fail<'ctx>, kind: Raise) -> Label<'ctx> {
        match *fail {
            Fail::Guard(label) => label,
            Fail::Raise { site, handler } => {
                self.llvm.aside(|| self.raise(kind, &[], site, handler))
            }
        }
    }

    /// Ends the block with an exception.
    pub(super) fn raise(
        &self,
        kind: Raise,
        operands: &[Int<'ctx>],
        site: Option<SiteId>,
        handler: Option<Label<'ctx>>,
    ) {
        let (llvm, base) = (self.llvm, self.llvm.get(self.base));
        let site = self.descriptor.borrow_mut().raise(site, kind, operands.len());
        match handler {
            Some(handler) => {
                self.publish(|| llvm.int(NO_TERMS));
                self.machine.store_x(0, operands);
                self.machine.set_field(Field::Frame, base);
                let caught = llvm.ne(self.runtime(Helper::Catch.symbol(), &[site]), 0);
                llvm.branch(caught, Odds::Likely, handler, self.aborted());
            }
            None if kind == Raise::Pending => {
                llvm.set(self.site, site);
                llvm.jump(self.failed());
            }
            None => self.stub(Stub::Raise, base, site, operands),
        }
    }

    /// Raises what the runtime has just recorded. The process has the heap top and the reductions
    /// then, so the many ways here need not bring them.
    fn failed(&self) -> Label<'ctx> {
        let llvm = self.llvm;
        self.exit(&self.exits.failed, || {
            llvm.set(self.heap_top, self.machine.field(Field::HeapTop));
            llvm.set(self.reductions, self.machine.field(Field::Reductions));
            self.stub(Stub::Raise, llvm.get(self.base), llvm.get(self.site), &[]);
        })
    }

    /// Returns to the scheduler, after the runtime has said that the process must stop.
    pub(super) fn aborted(&self) -> Label<'ctx> {
        self.exit(&self.exits.aborted, || self.machine.suspend())
    }
}
