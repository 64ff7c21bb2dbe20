//! Reading the operands of the instruction that is being translated.

use super::{Block, Fault, Translated, Translator};
use crate::bytecode::Damage;
use crate::bytecode::module::{Import, WRONG_INDEX};
use crate::bytecode::op::{FloatReg, REGISTER_LIMIT, Reg, Src};
use crate::bytecode::operand::{Operand, WRONG_OPERAND};
use crate::heap::term::Term;

impl<'a> Translator<'a> {
    pub(super) fn skip(&mut self, count: usize) -> Result<(), Damage> {
        self.rest.pass(count, drop)
    }

    /// A label, or 0 for none.
    pub(super) fn label(&mut self) -> Result<u32, Damage> {
        match self.rest.operand()? {
            Operand::Label(label) => Ok(label),
            _ => Err(WRONG_OPERAND),
        }
    }

    /// The block of a label.
    pub(super) fn target(&mut self) -> Result<Block, Damage> {
        let label = self.label()?;
        self.block(label)
    }

    /// The [failure](Translator::failure) for a label.
    pub(super) fn fail_label(&mut self) -> Result<Block, Damage> {
        let label = self.label()?;
        self.failure(label)
    }

    /// The number of operands in the list that starts here.
    pub(super) fn list(&mut self) -> Result<u32, Damage> {
        match self.rest.operand()? {
            Operand::List(length) => Ok(length),
            _ => Err(WRONG_OPERAND),
        }
    }

    /// A list of groups of `width` operands, each of which `read` takes.
    pub(super) fn groups<T>(
        &mut self,
        width: u32,
        mut read: impl FnMut(&mut Self) -> Translated<T>,
    ) -> Translated<Vec<T>> {
        let length = self.list()?;
        if !length.is_multiple_of(width) {
            return Err(WRONG_OPERAND.into());
        }
        (0..length / width).map(|_| read(self)).collect()
    }

    /// A number without a tag that fits in `T`.
    pub(super) fn number<T: TryFrom<u32>>(&mut self) -> Result<T, Damage> {
        self.rest.plain()?.try_into().or(Err(WRONG_OPERAND))
    }

    pub(super) fn slot_count(&mut self) -> Result<u32, Damage> {
        Some(self.rest.plain()?).filter(|&count| count <= REGISTER_LIMIT).ok_or(WRONG_OPERAND)
    }

    pub(super) fn import(&mut self) -> Result<Import, Damage> {
        self.module.imports.get(self.number::<usize>()?).copied().ok_or(WRONG_INDEX)
    }

    pub(super) fn source(&mut self) -> Translated<Src> {
        let operand = self.rest.operand()?;
        self.source_of(operand)
    }

    pub(super) fn source_of(&self, operand: Operand<'_>) -> Translated<Src> {
        Ok(match operand {
            Operand::X(index @ ..REGISTER_LIMIT) => Reg::x(index).into(),
            Operand::Y(index) if index < self.state.slots.unwrap_or(0) => Reg::y(index).into(),
            Operand::Y(..REGISTER_LIMIT) => return Err(Fault::Misfit),
            Operand::Atom(0) => Src::constant(Term::NIL),
            Operand::Atom(index) => Src::constant(self.module.atom(index)?.term()),
            Operand::Integer(value) if let Some(small) = Term::try_small(value) => {
                Src::constant(small)
            }
            other => Src::constant(self.module.literals.constant(other)?),
        })
    }

    pub(super) fn register(&mut self) -> Translated<Reg> {
        let source = self.source()?;
        if source.is_register() { Ok(source.register()) } else { Err(WRONG_OPERAND.into()) }
    }

    /// An operand in a register, which is the first scratch register if it was a constant.
    pub(super) fn subject(&mut self) -> Translated<Reg> {
        let source = self.source()?;
        if source.is_register() {
            return Ok(source.register());
        }
        self.copy(source, Reg::scratch(0));
        Ok(Reg::scratch(0))
    }

    pub(super) fn constant(&mut self) -> Translated<Term<'a>> {
        Ok(self.source()?.as_constant().ok_or(WRONG_OPERAND)?)
    }

    pub(super) fn atom_name(&mut self) -> Translated<&'static str> {
        Ok(self.constant()?.atom_name().ok_or(WRONG_OPERAND)?)
    }

    pub(super) fn float_register(&mut self) -> Result<FloatReg, Damage> {
        as_float_register(self.rest.operand()?).ok_or(WRONG_OPERAND)
    }
}

pub(super) fn as_float_register(operand: Operand<'_>) -> Option<FloatReg> {
    match operand {
        Operand::FloatRegister(index @ ..REGISTER_LIMIT) => Some(FloatReg::new(index)),
        _ => None,
    }
}
