//! What the translator makes of the code that OTP's compiler gives.

use std::fmt::{self, Debug, Formatter, Write};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use erlcast_abi::code::frame;
use erlcast_abi::term::NIL;
use expect_test::{Expect, expect};

use super::module::Module;
use super::natives::Linked;
use super::op::{Continuation, FloatReg, Instruction, LeafCall, Reg, Segments, Src};
use super::translate;
use crate::heap::term::FunRecord;
use crate::vm::code::Descriptor;
use crate::vm::modules::Provenance;
use crate::vm::native::Step;

#[test]
fn a_loop_pushes_no_frame() {
    check(
        "f([X | Xs], Sum) -> f(Xs, Sum + X); f([], Sum) -> Sum.",
        expect![[r#"
            00 TryUncons { cell: x0, head: x2, tail: x0 } -> 6
            01 Add(x1, x2, x1) -> 3
            02 Enter(f/2, 0)
            03 Push(2)
            04 Link(no handler)
            05 Raise(Pending, 0)
            06 IsWord { subject: x0, word: [] } -> 9
            07 Move { from: x1, to: x0 }
            08 Return(0)
            09 Push(2)
            10 Link(no handler)
            11 Raise(FunctionClause, 2)
        "#]],
    );
}

#[test]
fn a_call_in_a_try_has_its_handler() {
    check(
        "f(G, X) -> try G() catch throw:_ -> X end.",
        expect![[r#"
            00 Push(4)
            01 Move { from: x1, to: y0 }
            02 Load { constant: [], to: y1 }
            03 Link(handler) -> 6
            04 EnterFun(0)
            05 Return(4)
            06 Caught
            07 Tuple { elements: [x0, x2], to: x2 }
            08 IsWord { subject: x0, word: throw } -> 11
            09 Move { from: y0, to: x0 }
            10 Return(4)
            11 MoveTwo { from: [x2, x1], to: [x1024, x1] }
            12 Load { constant: error, to: x0 }
            13 Element(1, x1024, x0)
            14 RawTrace { from: x1024, to: x2 }
            15 Link(no handler)
            16 Raise(Again, 3)
        "#]],
    );
}

#[test]
fn a_failure_in_a_guard_jumps_to_the_next_clause() {
    check(
        "f(T, _) when element(2, T) < 3 -> small; f(_, _) -> other.",
        expect![[r#"
            00 Element(2, x0, x0) -> 4
            01 IsLess(x0, 3) -> 4
            02 Load { constant: small, to: x0 }
            03 Return(0)
            04 Load { constant: other, to: x0 }
            05 Return(0)
        "#]],
    );
}

#[test]
fn a_binary_is_matched_in_steps() {
    check(
        "f(<<1, N:16, Rest/bits>>, _) -> {N, Rest}.",
        expect![[r#"
            00 StartMatch { bits: x0, to: x2 } -> 10
            01 Match(x2, GetPosition(x0))
            02 Match(x2, AtLeast { bits: 24, unit: 1 }) -> 8
            03 Match(x2, Bits { count: 8, value: 1 }) -> 8
            04 Match(x2, Small { count: 16, to: x0 }) -> 8
            05 Match(x2, Rest(x1)) -> 8
            06 Tuple { elements: [x0, x1], to: x0 }
            07 Return(0)
            08 Match(x2, SetPosition(x0))
            09 Match(x2, Rest(x0))
            10 Push(2)
            11 Link(no handler)
            12 Raise(FunctionClause, 2)
        "#]],
    );
}

/// Lists the instructions of `f/2`.
#[track_caller]
fn check(source: &str, expect: Expect) {
    let module = Module::load(&compile(source), Provenance::Carried).unwrap();
    let function = module.functions.iter().find(|it| it.name.name() == "f").unwrap();
    let mut listing = String::new();
    for (at, Instruction { op, jump }) in (0..).zip(&translate::function(function).unwrap()) {
        let op = format!("{op:?}").replace(&format!("{function:p}"), "f/2");
        let jump = if *jump == 1 { String::new() } else { format!(" -> {}", at + jump) };
        writeln!(listing, "{at:02} {op}{jump}").unwrap();
    }
    expect.assert_eq(&listing);
}

fn compile(source: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("m.erl"), format!("-module(m). -export([f/2]). {source}"))
        .unwrap();
    let otp = env::var_os("ERLCAST_OTP");
    let erlc = otp.map_or("erlc".into(), |otp| PathBuf::from(otp).join("bin/erlc"));
    let status = Command::new(erlc).arg("m.erl").current_dir(&folder).status();
    assert!(status.expect("this test needs OTP 29, in ERLCAST_OTP or on the PATH").success());
    fs::read(folder.path().join("m.beam")).unwrap()
}

impl Debug for Reg {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let index = u32::from(self.0) / size_of::<usize>() as u32;
        if self.is_x() { write!(f, "x{index}") } else { write!(f, "y{}", index - frame::HEADER) }
    }
}

impl Debug for FloatReg {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "f{}", usize::from(self.0 - FloatReg::new(0).0) / size_of::<f64>())
    }
}

impl Debug for Src {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some(term) = self.as_constant() else { return self.register().fmt(f) };
        match (term.as_small(), term.as_atom()) {
            (Some(number), _) => number.fmt(f),
            (_, Some(atom)) => atom.fmt(f),
            _ if self.0 == NIL as usize => f.write_str("[]"),
            _ => f.write_str("literal"),
        }
    }
}

impl Debug for Continuation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let has_handler = self.indices != frame::indices(Descriptor::RETURNED, 0) as usize;
        f.write_str(if has_handler { "handler" } else { "no handler" })
    }
}

impl Debug for LeafCall {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} to {:?}", &self.arguments[..self.arity.into()], self.to)
    }
}

impl Debug for Segments {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.operands.fmt(f)
    }
}

impl Debug for FunRecord {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}:{:?}/{}", self.module(), self.name(), self.arity())
    }
}

impl Debug for Linked {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(self.native.name)
    }
}

impl Debug for Step {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("step")
    }
}
