//! Tests of type, comparisons and switches.

use erlcast_abi::term::{TUPLE_LIMIT, header};

use super::{Block, Flow, Translated, Translator};
use crate::bytecode::op::{Op, Reg, Src};
use crate::bytecode::opcode::Opcode;
use crate::bytecode::operand::WRONG_OPERAND;
use crate::bytecode::{Damage, natives};
use crate::heap::term::{Kind, Term};
use crate::sys::sort;

impl Translator<'_> {
    pub(super) fn test(&mut self, opcode: Opcode) -> Translated {
        let test: fn(Term<'_>) -> bool = match opcode {
            Opcode::IsFloat => |term| term.as_float().is_some(),
            Opcode::IsNumber => |term| term.is_integer() || term.as_float().is_some(),
            Opcode::IsBinary => |term| term.as_bits().is_some_and(|bits| bits.is_binary()),
            Opcode::IsBitstr => |term| term.as_bits().is_some(),
            Opcode::IsBoolean => |term| term.as_bool().is_some(),
            Opcode::IsFunction => |term| term.as_fun().is_some(),
            Opcode::IsList => |term| term.is_list(),
            Opcode::IsMap => |term| term.is_map(),
            Opcode::IsAnyNativeRecord => |term| term.as_record().is_some(),
            _ => return self.other_test(opcode),
        };
        self.unary(|_, subject| Ok(Op::Is { subject, test }))
    }

    fn other_test(&mut self, opcode: Opcode) -> Translated {
        match opcode {
            Opcode::IsAtom => self.unary(|_, subject| Ok(Op::IsAtom(subject))),
            Opcode::IsInteger => self.unary(|_, subject| Ok(Op::IsInteger(subject))),
            Opcode::IsNonemptyList => self.unary(|_, subject| Ok(Op::IsCons(subject))),
            Opcode::IsTuple => self.unary(|_, subject| Ok(Op::IsTuple(subject))),
            Opcode::IsNil => {
                self.unary(|_, subject| Ok(Op::IsWord { subject, word: Src::constant(Term::NIL) }))
            }
            Opcode::TestArity => self.test_arity(),
            Opcode::IsTaggedTuple => self.unary(|this, subject| {
                let (size, tag) =
                    (this.number()?, this.constant()?.as_atom().ok_or(WRONG_OPERAND)?);
                let header = tuple_header(size).ok().filter(|_| size > 0).ok_or(WRONG_OPERAND)?;
                Ok(Op::IsTagged { subject, header, tag: tag.term().word() })
            }),
            Opcode::IsPid => self.ask(natives::is_pid as *const (), 1),
            Opcode::IsPort => self.ask(natives::is_port as *const (), 1),
            Opcode::IsReference => self.ask(natives::is_reference as *const (), 1),
            Opcode::IsFunction2 => self.ask(natives::is_function as *const (), 2),

            Opcode::IsLt => self.binary(Op::IsLess),
            Opcode::IsGe => self.binary(Op::IsAtLeast),
            Opcode::IsEq => self.binary(|a, b| Op::IsEqual(a, b, true)),
            Opcode::IsNe => self.binary(|a, b| Op::IsEqual(a, b, false)),
            Opcode::IsEqExact => self.binary(|a, b| exact(a, b, true)),
            Opcode::IsNeExact => self.binary(|a, b| exact(a, b, false)),
            Opcode::SelectVal => self.select_value(),
            Opcode::SelectTupleArity => {
                let (subject, default) = (self.subject()?, self.target()?);
                let cases =
                    self.groups(2, |this| Ok((tuple_header(this.number()?)?, this.target()?)))?;
                self.branch(Op::SelectHeader { subject, cases: sorted(cases) }, default);
                Ok(Flow::Ends)
            }
            _ => self.data(opcode),
        }
    }

    fn unary(&mut self, make: impl FnOnce(&mut Self, Reg) -> Translated<Op>) -> Translated {
        let (failed, subject) = (self.target()?, self.subject()?);
        let op = make(self, subject)?;
        self.branch(op, failed);
        Ok(Flow::Continues)
    }

    fn binary(&mut self, make: impl FnOnce(Src, Src) -> Op) -> Translated {
        let (failed, a, b) = (self.target()?, self.source()?, self.source()?);
        self.branch(make(a, b), failed);
        Ok(Flow::Continues)
    }

    fn test_arity(&mut self) -> Translated {
        let (failed, subject) = (self.target()?, self.subject()?);
        let header = tuple_header(self.number()?)?;
        // The header tells the type too.
        let is_implied = matches!(self.last(), Some(&mut Op::IsTuple(tested)) if tested == subject);
        self.code.pop_if(|last| is_implied && last.jump == failed.0);
        self.branch(Op::HasHeader { subject, header }, failed);
        Ok(Flow::Continues)
    }

    /// A test that is a native of so many arguments.
    fn ask(&mut self, native: *const (), arity: usize) -> Translated {
        let (failed, subject) = (self.target()?, Reg::scratch(0));
        let arguments = (0..arity).map(|_| self.source()).collect::<Translated<Vec<_>>>()?;
        self.leaf(native, &arguments, subject, Some(failed));
        self.branch(Op::IsWord { subject, word: Src::constant(Term::bool(true)) }, failed);
        Ok(Flow::Continues)
    }

    fn select_value(&mut self) -> Translated {
        let (subject, default) = (self.subject()?, self.target()?);
        let mut cases = Vec::new();
        for (value, block) in self.groups(2, |this| Ok((this.constant()?, this.target()?)))? {
            match value.as_immediate() {
                Some(value) => cases.push((value.word(), block)),
                None => {
                    self.branch(Op::IsExact(subject.into(), Src::constant(value), false), block)
                }
            }
        }
        self.branch(Op::Select { subject, cases: sorted(cases) }, default);
        Ok(Flow::Ends)
    }
}

fn exact(a: Src, b: Src, wanted: bool) -> Op {
    let word =
        b.as_constant().and_then(Term::as_immediate).filter(|_| a.is_register()).map(Src::constant);
    match (word, wanted) {
        (Some(word), true) => Op::IsWord { subject: a.register(), word },
        (Some(word), false) => Op::IsNotWord { subject: a.register(), word },
        (None, _) => Op::IsExact(a, b, wanted),
    }
}

fn tuple_header(size: usize) -> Result<usize, Damage> {
    (size <= TUPLE_LIMIT).then(|| header(Kind::Tuple, size as u64) as usize).ok_or(WRONG_OPERAND)
}

fn sorted(mut cases: Vec<(usize, Block)>) -> Box<[(usize, i32)]> {
    sort::by_key(&mut cases, |case| case.0);
    cases.into_iter().map(|(word, block)| (word, block.0)).collect()
}
