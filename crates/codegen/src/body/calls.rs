//! Calls, tail calls and returns.

use erlcast_abi::code::{descriptor, frame, fun};
use erlcast_abi::helpers::Stub;
use erlcast_abi::term::Kind;
use erlcast_frames::Call;
use erlcast_ir::{Block, Callee, Inst, Op, SiteId, Unit, ValueId};

use super::Emitter;
use crate::llvm::{Int, Label, Odds};
use crate::unit::symbol;

impl<'ctx> Emitter<'_, 'ctx> {
    /// Transfers to `callee`, and goes on in the block that its return resumes.
    pub(super) fn call(&self, callee: &Callee, inst: &Inst, call: &Call) {
        self.go(callee, &inst.args, self.enter_call(call, inst.site));
        self.resume_here(call.resume);
    }

    /// Records `call` in the frame, and gives the frame's address.
    pub(super) fn enter_call(&self, call: &Call, site: Option<SiteId>) -> Int<'ctx> {
        let llvm = self.llvm;
        self.descriptor.borrow_mut().call(call, site);
        let indices = llvm.int(frame::indices(call.resume, call.handler));
        llvm.store(llvm.get(self.base), self.frame_word(frame::INDICES), indices);
        self.own_frame()
    }

    /// Whether a call of `callee`, and the return from it, are branches within this function.
    fn is_local(&self, callee: &Callee) -> bool {
        match callee {
            // A debugger learns the state from transfers.
            _ if self.debugging.is_some() => false,
            Callee::Function(name) => self.id == Unit::MAIN && *name == self.shared.unit.name,
            Callee::Body(body) => *body == self.id,
            Callee::Remote(_) | Callee::Fun | Callee::Native(_) => false,
        }
    }

    /// Transfers to `callee`, which will return to `frame`.
    pub(super) fn go(&self, callee: &Callee, args: &[ValueId], frame: Int<'ctx>) {
        let (llvm, x) = (self.llvm, self.ints(args));
        if self.is_local(callee) {
            let params = self.body.params();
            params.iter().zip(x).for_each(|(&param, arg)| self.define(param, arg));
            llvm.set(self.base, frame);
            return llvm.jump(self.top);
        }
        let code = match callee {
            Callee::Function(name) | Callee::Remote(name) => llvm.code_address(&symbol(name)),
            Callee::Body(body) => self.shared.code(*body),
            Callee::Native(native) => {
                return self.stub(Stub::Native, frame, llvm.code_of_native(native), &x);
            }
            Callee::Fun => {
                let arity = x.len() as u32 - 1;
                let bad = llvm.aside(|| self.stub(Stub::DivertedCall, frame, llvm.int(arity), &x));
                let record = self.fun_record(x[arity as usize], Odds::Likely, bad);
                let callable = llvm.load(record, llvm.bytes(fun::CALLABLE_ARITY));
                llvm.require(llvm.eq(callable, arity), Odds::Likely, bad);
                llvm.load(record, llvm.bytes(fun::CODE))
            }
        };
        self.machine.transfer(code, self.state(frame, llvm.int(0)), &x);
    }

    /// The record of a fun. Any other term goes to `other`.
    pub(super) fn fun_record(&self, term: Int<'ctx>, odds: Odds, other: Label<'ctx>) -> Int<'ctx> {
        self.require_kind(term, Kind::Fun, odds, other);
        self.word_of(term, 1)
    }

    /// Returns `result` to the caller.
    pub(super) fn leave(&self, result: Int<'ctx>, polls: bool) {
        self.llvm.set(self.result, result);
        self.llvm.jump(if polls { self.polling() } else { self.returning() });
    }

    fn polling(&self) -> Label<'ctx> {
        let llvm = self.llvm;
        self.exit(&self.exits.polling, || {
            let exhausted = llvm.less(llvm.get(self.reductions), 1);
            llvm.require(exhausted, Odds::Unlikely, self.returning());
            let (base, result) = (llvm.get(self.base), llvm.get(self.result));
            self.stub(Stub::PreemptReturn, base, llvm.int(1), &[result]);
        })
    }

    fn returning(&self) -> Label<'ctx> {
        let llvm = self.llvm;
        self.exit(&self.exits.returning, || {
            let base = llvm.get(self.base);
            let caller = llvm.load(base, llvm.bytes(frame::DESCRIPTOR));
            let resume = llvm.and(llvm.load(base, llvm.bytes(frame::INDICES)), frame::RESUME_MASK);
            let calls_itself = |inst: &Inst| matches!(&inst.op, Op::Call(it) if self.is_local(it));
            let mut insts = self.body.blocks.values().flat_map(Block::all_insts);
            if *self.is_recursive.get_or_init(|| insts.any(calls_itself)) {
                llvm.set(self.resume, resume);
                let same = llvm.eq(caller, self.descriptor.borrow().address());
                llvm.divert(same, Odds::Even, self.dispatch);
            }
            let code = llvm.load(caller, llvm.bytes(descriptor::CODE));
            self.machine.transfer(code, self.state(base, resume), &[llvm.get(self.result)]);
        })
    }
}
