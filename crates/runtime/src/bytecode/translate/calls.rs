//! Calls, exceptions and `receive`.

use erlcast_abi::code::Raise;
use erlcast_abi::natives::Class;

use super::{Block, Fault, Flow, Translated, Translator, Work};
use crate::bytecode::module::{Function, Import};
use crate::bytecode::natives::{self, Linked};
use crate::bytecode::op::{LEAF_ARITY_LIMIT, LeafCall, Op, Reg, Src};
use crate::bytecode::opcode::Opcode;
use crate::bytecode::operand::WRONG_OPERAND;
use crate::heap::term::{FunRecord, Term};
use crate::vm::modules::Provenance;
use crate::vm::native::Step;
use crate::vm::program;

const X0: Reg = Reg::x(0);
const X1: Reg = Reg::x(1);
const X2: Reg = Reg::x(2);

#[derive(Clone, Copy)]
pub(super) enum Callee<'a> {
    Local(&'a Function),
    Export(&'static FunRecord),
    /// The fun in the register after so many arguments.
    Fun(u8),
    Native(&'static Linked),
    /// A function of `erlang` that only raises, from so many registers.
    Raiser(Raise, u8),
    /// The mark of a function that OTP has in C.
    Stub,
    /// `erlang:load_nif/2`, which must be told who calls it.
    LoadNif,
}

impl<'a> Translator<'a> {
    pub(super) fn call(&mut self, opcode: Opcode) -> Translated {
        match opcode {
            Opcode::Call | Opcode::CallLast | Opcode::CallOnly => {
                let (arity, label) = (self.number::<u8>()?, self.label()?);
                let function = self.module.function_at(label)?;
                if function.arity != arity {
                    return Err(WRONG_OPERAND.into());
                }
                let callee = self.local(function);
                self.call_in_position(callee, opcode == Opcode::Call, opcode == Opcode::CallLast)
            }
            Opcode::CallExt | Opcode::CallExtLast | Opcode::CallExtOnly => {
                let (arity, import) = (self.number::<u8>()?, self.import()?);
                if import.arity != arity {
                    return Err(WRONG_OPERAND.into());
                }
                let callee = self.remote(import);
                self.call_in_position(
                    callee,
                    opcode == Opcode::CallExt,
                    opcode == Opcode::CallExtLast,
                )
            }
            Opcode::Apply | Opcode::ApplyLast => {
                let arity = self.number::<u8>()?;
                let (module, name) = (Reg::x(arity.into()), Reg::x(u32::from(arity) + 1));
                let names = [module.into(), name.into(), Src::constant(Term::small(arity.into()))];
                let failed = self.aside(Work::RefuseCall(arity));
                self.leaf(natives::lookup as *const (), &names, module, Some(failed));
                let is_last = opcode == Opcode::ApplyLast;
                self.call_in_position(Callee::Fun(arity), !is_last, is_last)
            }
            Opcode::CallFun => {
                let arity = self.number()?;
                self.call_fun(arity)
            }
            Opcode::CallFun2 => {
                self.skip(1)?;
                let (arity, fun) = (self.number::<u8>()?, self.source()?);
                self.copy(fun, Reg::x(arity.into()));
                self.call_fun(arity)
            }
            _ => self.exception(opcode),
        }
    }

    pub(super) fn refuse_call(&mut self, arity: u8) -> Translated<()> {
        let (arity, list) = (u32::from(arity), Reg::scratch(0));
        self.copy(Src::constant(Term::NIL), list);
        (0..arity).rev().for_each(|at| self.emit(Op::Cons(Reg::x(at).into(), list.into(), list)));
        let call = [Reg::x(arity), Reg::x(arity + 1), list].map(Src::from);
        let failed = self.failure(0)?;
        self.leaf(natives::refuse_call as *const (), &call, list, Some(failed));
        Err(Fault::Misfit)
    }

    /// What a local call reaches: native code, if the runtime has its own form of the function.
    fn local(&self, function: &'a Function) -> Callee<'a> {
        let (module, name, arity) = (self.module.name, function.name, function.arity);
        if let Some(native) = natives::find(module, name, arity) {
            return Callee::Native(native);
        }
        if (module.name(), name.name()) == ("erlang", "nif_error") && matches!(arity, 1 | 2) {
            return Callee::Raiser(Raise::Error, arity);
        }
        let is_meant =
            |it: &&FunRecord| (it.module(), it.name(), it.arity()) == (module, name, arity);
        match program::overrides().iter().copied().find(is_meant) {
            Some(record) if self.module.provenance == Provenance::CarriedFromOtp => {
                Callee::Export(record)
            }
            _ => Callee::Local(function),
        }
    }

    /// Makes the function a call of its native form, for the funs that name it, if it has one.
    pub(super) fn forward_to_native(&mut self) -> bool {
        if matches!(self.local(self.function), Callee::Local(_)) {
            return false;
        }
        let entry = self.unplaced();
        self.start(entry);
        let is_done = self.tail_call(self.local(self.function)).is_ok();
        is_done && self.pending_paths().is_ok()
    }

    fn remote(&self, Import { module, name, arity }: Import) -> Callee<'a> {
        let is_otp = self.module.provenance == Provenance::CarriedFromOtp;
        match (module.name(), name.name(), arity) {
            ("erlang", "nif_error", 1 | 2) if is_otp => Callee::Stub,
            ("erlang", "error", 1..=3) | ("erlang", "nif_error", 1 | 2) => {
                Callee::Raiser(Raise::Error, arity)
            }
            ("erlang", "load_nif", 2) if !is_otp => Callee::LoadNif,
            ("erlang", "exit", 1) => Callee::Raiser(Raise::Exit, 1),
            ("erlang", "throw", 1) => Callee::Raiser(Raise::Throw, 1),
            _ => natives::find(module, name, arity).map_or_else(
                || Callee::Export(FunRecord::export(module, name, arity)),
                Callee::Native,
            ),
        }
    }

    fn call_in_position(&mut self, callee: Callee<'a>, returns: bool, pops: bool) -> Translated {
        // Before a call that only raises, the compiler may name a size that the frame does not have.
        if returns || matches!(callee, Callee::Raiser(..)) {
            return self.call_and_return_here(callee);
        }
        if pops {
            self.deallocate()?;
        }
        self.tail_call(callee)
    }

    /// BEAM has no instruction for a tail call of a fun, but takes these three for one.
    fn call_fun(&mut self, arity: u8) -> Translated {
        let mut ahead = self.rest;
        let is_last = ahead.opcode() == Ok(Opcode::Deallocate)
            && ahead.plain().is_ok()
            && ahead.opcode() == Ok(Opcode::Return);
        if is_last {
            self.rest.opcode()?;
        }
        self.call_in_position(Callee::Fun(arity), !is_last, is_last)
    }

    pub(super) fn call_and_return_here(&mut self, callee: Callee<'a>) -> Translated {
        let op = match callee {
            Callee::Raiser(kind, operands) => return Ok(self.raise(kind, operands)?),
            Callee::Stub => {
                let (module, Function { name, arity, .. }) = (self.module.name, self.function);
                let names = [module.term(), name.term(), Term::small((*arity).into())];
                self.leaf(natives::missing as *const (), &names.map(Src::constant), X0, None);
                return Ok(self.raise(Raise::Pending, 0)?);
            }
            Callee::LoadNif => {
                let code = Term::small(std::ptr::from_ref(self.module).addr() as isize);
                let [module, code] = [self.module.name.term(), code].map(Src::constant);
                let failed = self.failure(0)?;
                self.leaf(
                    natives::load_nif(),
                    &[X0.into(), X1.into(), module, code],
                    X0,
                    Some(failed),
                );
                return Ok(Flow::Continues);
            }
            Callee::Native(native) if native.native.is_leaf() => return self.call_leaf(native),
            Callee::Local(function) => {
                self.state.slots.ok_or(Fault::Misfit)?;
                self.link(|continuation| Op::Call(function, continuation))?;
                self.fence = self.code.len();
                return Ok(Flow::Continues);
            }
            _ => entry(callee).ok_or(Fault::Misfit)?,
        };
        self.in_frame(op)
    }

    /// Emits a call of a leaf, and the detour that is taken while that is traced.
    fn call_leaf(&mut self, native: &'static Linked) -> Translated {
        let (failed, frame_words, at) = (self.failure(0)?, self.frame_words(), self.code.len());
        self.branch(Op::BuiltIn { native, frame_words, detour: 0 }, failed);
        self.in_frame(Op::EnterExport(native.cell()))?;
        self.fence = self.code.len();
        self.code[at].op = Op::BuiltIn { native, frame_words, detour: (self.fence - at - 1) as u8 };
        Ok(Flow::Continues)
    }

    /// Emits a call that returns here, with a frame for the while if the function has none.
    fn in_frame(&mut self, call: Op) -> Translated {
        let slots = self.state.slots;
        self.grow(0);
        self.link(Op::Link)?;
        self.emit(call);
        self.fence = self.code.len();
        self.resize(slots);
        Ok(Flow::Continues)
    }

    fn tail_call(&mut self, callee: Callee<'a>) -> Translated {
        self.state.slots.is_none().then_some(()).ok_or(Fault::Misfit)?;
        let op = match callee {
            Callee::Local(function) => Some(Op::Enter(function, self.absorb_pop())),
            // Any native but `apply` shows its caller in a trace.
            Callee::Native(native) if native.native.class != Class::Tail => None,
            _ => entry(callee),
        };
        match op {
            Some(op) => self.emit(op),
            None if self.call_and_return_here(callee)? == Flow::Continues => return self.leave(),
            None => {}
        }
        Ok(Flow::Ends)
    }

    /// Calls a C function that takes the process and `arguments`. Without a block for its failure,
    /// that changes nothing.
    pub(super) fn leaf(
        &mut self,
        function: *const (),
        arguments: &[Src],
        to: Reg,
        failed: Option<Block>,
    ) {
        let mut call = Box::new(LeafCall {
            function: function as usize,
            arguments: [Src::constant(Term::NIL); LEAF_ARITY_LIMIT],
            arity: arguments.len() as u8,
            frame_words: self.frame_words(),
            to,
        });
        call.arguments[..arguments.len()].copy_from_slice(arguments);
        match failed {
            Some(failed) => self.branch(Op::Leaf(call), failed),
            None => self.emit(Op::Leaf(call)),
        }
    }

    fn exception(&mut self, opcode: Opcode) -> Translated {
        let tag = match opcode {
            Opcode::Badmatch => atom!(badmatch),
            Opcode::CaseEnd => atom!(case_clause),
            Opcode::TryCaseEnd => atom!(try_clause),
            Opcode::Badrecord => atom!(badrecord),
            Opcode::IfEnd => {
                self.copy(Src::constant(atom!(if_clause)), X0);
                return Ok(self.raise(Raise::Error, 1)?);
            }
            Opcode::FuncInfo => return Ok(self.raise(Raise::FunctionClause, self.function.arity)?),
            Opcode::Raise => {
                let (raw, reason) = (self.source()?, self.source()?);
                self.copy(raw, Reg::scratch(0));
                self.copy(reason, X1);
                self.copy(Src::constant(atom!(error)), X0);
                // Without a pair there is no class, and the jump of a failure is to what follows.
                self.emit(Op::Element(Src::constant(Term::small(1)), Reg::scratch(0).into(), X0));
                self.emit(Op::RawTrace { from: Reg::scratch(0), to: X2 });
                return Ok(self.raise(Raise::Again, 3)?);
            }
            Opcode::RawRaise => return self.raise_with_class(),
            Opcode::BuildStacktrace => {
                self.emit(Op::RawTrace { from: X0, to: X0 });
                self.leaf(natives::stacktrace as *const (), &[X0.into()], X0, None);
                return Ok(Flow::Continues);
            }
            _ => return self.receive(opcode),
        };
        let value = self.source()?;
        self.copy(value, X1);
        self.copy(Src::constant(tag), X0);
        Ok(self.raise(Raise::Tagged, 2)?)
    }

    /// As `erlang:raise/3` does, this gives `badarg` for a wrong class and does not raise it.
    fn raise_with_class(&mut self) -> Translated {
        let is_class =
            |term: Term<'_>| matches!(term.atom_name(), Some("error" | "exit" | "throw"));
        let (wrong, slots) = (self.unplaced(), self.state.slots);
        self.branch(Op::Is { subject: X0, test: is_class }, wrong);
        self.emit(Op::RawTrace { from: X2, to: X2 });
        self.raise(Raise::Again, 3)?;

        self.state.slots = slots;
        self.start(wrong);
        self.copy(Src::constant(atom!(badarg)), X0);
        Ok(Flow::Continues)
    }

    fn receive(&mut self, opcode: Opcode) -> Translated {
        let (nil, ignored) = (Src::constant(Term::NIL), Reg::scratch(0));
        match opcode {
            Opcode::Send => {
                let failed = self.failure(0)?;
                self.leaf(natives::send as *const (), &[X0.into(), X1.into()], X0, Some(failed));
            }
            Opcode::RecvMarkerReserve => {
                let marker = self.register()?;
                self.copy(nil, marker);
            }
            Opcode::RecvMarkerUse => {
                let reference = self.source()?;
                self.leaf(natives::receive_from as *const (), &[reference], ignored, None);
            }
            Opcode::LoopRec => {
                let (empty, message) = (self.target()?, self.register()?);
                self.leaf(natives::receive_peek as *const (), &[], message, Some(empty));
            }
            Opcode::RemoveMessage => {
                self.leaf(natives::receive_take as *const (), &[], ignored, None)
            }
            Opcode::Timeout => self.leaf(natives::receive_end as *const (), &[], ignored, None),
            Opcode::LoopRecEnd => {
                let again = self.label()?;
                self.leaf(natives::receive_next as *const (), &[], X0, None);
                self.in_frame(Op::Poll)?;
                return Ok(self.go_to(again)?);
            }
            Opcode::Wait => {
                let again = self.label()?;
                self.copy(Src::constant(atom!(infinity)), X0);
                self.in_frame(Op::EnterNative(Step(natives::receive_wait_for)))?;
                return Ok(self.go_to(again)?);
            }
            Opcode::WaitTimeout => {
                let (again, timeout) = (self.target()?, self.source()?);
                self.copy(timeout, X0);
                self.in_frame(Op::EnterNative(Step(natives::receive_wait_for)))?;
                // A `receive` without clauses comes back here, and reads an `x` register again.
                if timeout.is_register() && timeout.register().is_x() {
                    self.copy(X0.into(), timeout.register());
                }
                let word = Src::constant(Term::bool(true));
                self.branch(Op::IsWord { subject: X0, word }, again);
                // The wait has ended the `receive` already, and has told any tracer so.
                let mut ahead = self.rest;
                if ahead.opcode() == Ok(Opcode::Timeout) {
                    self.rest = ahead;
                }
            }
            _ => return self.test(opcode),
        }
        Ok(Flow::Continues)
    }
}

/// The instruction that enters `callee` with the frame as it is.
fn entry(callee: Callee<'_>) -> Option<Op> {
    match callee {
        Callee::Export(record) => Some(Op::EnterExport(record)),
        Callee::Fun(arity) => Some(Op::EnterFun(arity)),
        Callee::Native(native) => native.step().map(|_| Op::EnterBuiltIn(native)),
        Callee::Local(_) | Callee::Raiser(..) | Callee::Stub | Callee::LoadNif => None,
    }
}
