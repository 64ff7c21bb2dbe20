//! Moves, numbers, lists, tuples, funs and maps.

use erlcast_abi::code::Raise;
use erlcast_abi::term::{BOXED, CONS, TUPLE_LIMIT};

use super::operands::as_float_register;
use super::{Block, Flow, Translated, Translator, Work};
use crate::bytecode::module::{Import, WRONG_INDEX};
use crate::bytecode::natives;
use crate::bytecode::op::{FloatOperation, Op, Reg, Src};
use crate::bytecode::opcode::Opcode;
use crate::bytecode::operand::WRONG_OPERAND;
use crate::heap::term::{FunRecord, Term};

const WORD: i32 = size_of::<usize>() as i32;

impl Translator<'_> {
    pub(super) fn data(&mut self, opcode: Opcode) -> Translated {
        match opcode {
            Opcode::Move => {
                let (from, to) = (self.source()?, self.register()?);
                self.copy(from, to);
            }
            Opcode::Swap => {
                let op = Op::Swap(self.register()?, self.register()?);
                self.emit(op);
            }
            Opcode::Bif0 => self.built_in(0, 0)?,
            Opcode::Bif1 | Opcode::Bif2 | Opcode::Bif3 => {
                let label = self.label()?;
                self.built_in(label, opcode.operands() - 3)?;
            }
            Opcode::GcBif1 | Opcode::GcBif2 | Opcode::GcBif3 => {
                let (label, _live) = (self.label()?, self.rest.plain()?);
                self.built_in(label, opcode.operands() - 4)?;
            }

            Opcode::GetList => {
                let (cell, head, tail) = (self.subject()?, self.register()?, self.register()?);
                match self.last() {
                    Some(last) if matches!(*last, Op::IsCons(tested) if tested == cell) => {
                        *last = Op::TryUncons { cell, head, tail };
                    }
                    _ => self.emit(Op::Uncons { cell, head, tail }),
                }
            }
            Opcode::GetHd | Opcode::GetTl => {
                let offset = if opcode == Opcode::GetHd { 0 } else { WORD } - CONS as i32;
                let op = Op::Field { of: self.subject()?, offset, to: self.register()? };
                self.emit(op);
            }
            Opcode::PutList => {
                let op = Op::Cons(self.source()?, self.source()?, self.register()?);
                self.emit(op);
            }
            Opcode::GetTupleElement => {
                let (of, index, to) = (self.subject()?, self.tuple_index()?, self.register()?);
                self.emit(Op::Field { of, offset: (1 + index as i32) * WORD - BOXED as i32, to });
            }
            Opcode::PutTuple2 => {
                let (to, elements) = (self.register()?, self.groups(1, Self::source)?);
                self.emit(Op::Tuple { elements: elements.into(), to });
            }
            // Both of these may change a tuple where it lies, which the collector does not allow.
            Opcode::SetTupleElement => {
                let (value, tuple, index) = (self.source()?, self.register()?, self.tuple_index()?);
                self.emit(Op::UpdateTuple { tuple, changes: [(index, value)].into(), to: tuple });
            }
            Opcode::UpdateRecord => {
                self.skip(1)?;
                let (size, tuple, to) = (self.tuple_index()?, self.subject()?, self.register()?);
                let changes = self.groups(2, |this| {
                    let index = this.tuple_index()?.checked_sub(1).filter(|&index| index < size);
                    Ok((index.ok_or(WRONG_INDEX)?, this.source()?))
                })?;
                self.emit(Op::UpdateTuple { tuple, changes: changes.into(), to });
            }
            Opcode::MakeFun3 => self.make_fun()?,

            Opcode::HasMapFields => {
                let (failed, map) = (self.target()?, self.subject()?);
                for key in self.groups(1, Self::source)? {
                    self.branch(Op::MapGet { map, key, to: Reg::scratch(1) }, failed);
                }
            }
            Opcode::GetMapElements => {
                for (failed, map, key, to) in self.extractions()? {
                    self.branch(Op::MapGet { map, key, to }, failed);
                }
            }
            Opcode::PutMapAssoc | Opcode::PutMapExact => {
                let (failed, map, to) = (self.fail_label()?, self.subject()?, self.register()?);
                self.skip(1)?;
                let pairs = self.groups(2, |this| Ok([this.source()?, this.source()?]))?.concat();
                let must_exist = opcode == Opcode::PutMapExact;
                self.branch(Op::MapUpdate { map, pairs: pairs.into(), must_exist, to }, failed);
            }
            _ => return self.float(opcode),
        }
        Ok(Flow::Continues)
    }

    fn tuple_index(&mut self) -> Translated<usize> {
        Ok(Some(self.number()?).filter(|&index| index <= TUPLE_LIMIT).ok_or(WRONG_OPERAND)?)
    }

    /// Reads a label, a map or record, and a list of keys and the registers for their values. Gives
    /// the failure, the subject, the key and the register for each.
    pub(super) fn extractions(&mut self) -> Translated<Vec<(Block, Reg, Src, Reg)>> {
        let (failed, mut subject) = (self.target()?, self.subject()?);
        let pairs = self.groups(2, |this| Ok((this.source()?, this.register()?)))?;
        if pairs.iter().rev().skip(1).any(|pair| pair.1 == subject) {
            self.copy(subject.into(), Reg::scratch(0));
            subject = Reg::scratch(0);
        }
        Ok(pairs.into_iter().map(|(key, to)| (failed, subject, key, to)).collect())
    }

    fn built_in(&mut self, label: u32, count: usize) -> Translated<()> {
        let Import { module, name, arity } = self.import()?;
        if module.name() != "erlang" || usize::from(arity) != count {
            return Err(WRONG_OPERAND.into());
        }
        let mut arguments = (0..count).map(|_| self.source()).collect::<Translated<Vec<_>>>()?;
        // BEAM runs `+X` as `X + 0`, which for -0.0 is 0.0.
        arguments.extend(((name.name(), arity) == ("+", 1)).then(|| Src::constant(Term::small(0))));
        let (to, failed) = (self.register()?, self.failure(label)?);
        if let [a, b] = *arguments
            && let Some(make) = operator(name.name())
        {
            self.branch(make(a, b, to), failed);
            return Ok(());
        }
        let function = match natives::find(module, name, arity) {
            _ if (name.name(), arity) == ("length", 1) => natives::length as *const (),
            Some(native) if native.native.is_leaf() => native.function as *const (),
            _ => return Err("it uses a function as an instruction that is none".into()),
        };
        self.leaf(function, &arguments, to, Some(failed));
        Ok(())
    }

    fn make_fun(&mut self) -> Translated<()> {
        let lambda = self.module.lambdas.get(self.number::<usize>()?).ok_or(WRONG_INDEX)?;
        let (to, captured) = (self.register()?, self.groups(1, Self::source)?);
        if captured.len() != usize::from(lambda.stamp.captured) {
            return Err(WRONG_OPERAND.into());
        }
        let record =
            FunRecord::of_bytecode(lambda.stamp, self.module.functions[lambda.function].name);
        self.emit(Op::Fun { closure: Box::new((record, captured.into())), to });
        Ok(())
    }

    fn float(&mut self, opcode: Opcode) -> Translated {
        let operation = match opcode {
            Opcode::Fadd => FloatOperation::Add,
            Opcode::Fsub => FloatOperation::Subtract,
            Opcode::Fmul => FloatOperation::Multiply,
            Opcode::Fdiv => FloatOperation::Divide,
            Opcode::Fnegate => FloatOperation::Negate,
            Opcode::Fmove | Opcode::Fconv => return self.move_float(),
            _ => return self.bits(opcode),
        };
        let (_label, first) = (self.label()?, self.float_register()?);
        let second = if opcode == Opcode::Fnegate { first } else { self.float_register()? };
        let (to, failed) = (self.float_register()?, self.aside(Work::Raise(Raise::Badarith)));
        self.branch(Op::Float { operation, operands: [first, second], to }, failed);
        Ok(Flow::Continues)
    }

    fn move_float(&mut self) -> Translated {
        let (from, to) = (self.rest.operand()?, self.rest.operand()?);
        match (as_float_register(from), as_float_register(to)) {
            (Some(from), Some(to)) => self.emit(Op::MoveFloat(from, to)),
            (Some(from), None) => {
                let to =
                    Some(self.source_of(to)?).filter(|to| to.is_register()).ok_or(WRONG_OPERAND)?;
                self.emit(Op::FromFloat(from, to.register()));
            }
            (None, Some(to)) => {
                let (from, failed) =
                    (self.source_of(from)?, self.aside(Work::Raise(Raise::Badarith)));
                self.branch(Op::ToFloat(from, to), failed);
            }
            (None, None) => return Err(WRONG_OPERAND.into()),
        }
        Ok(Flow::Continues)
    }
}

/// The instruction for a function of `erlang` with two arguments, if it has one of its own.
fn operator(name: &str) -> Option<fn(Src, Src, Reg) -> Op> {
    Some(match name {
        "+" => Op::Add,
        "-" => Op::Subtract,
        "*" => Op::Multiply,
        "div" => Op::Divide,
        "rem" => Op::Remainder,
        "band" => Op::And,
        "bor" => Op::Or,
        "bxor" => Op::Xor,
        "bsl" => Op::ShiftLeft,
        "bsr" => Op::ShiftRight,
        "element" => Op::Element,
        _ => return None,
    })
}
