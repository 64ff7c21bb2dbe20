//! The compact encoding of operands. The low three bits of the first byte are a tag, and the rest
//! hold a number, or say how many bytes of it follow.

use super::Damage;
use super::container::Bytes;
use super::opcode::Opcode;

pub(super) const WRONG_OPERAND: Damage = "an instruction has a wrong operand";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand<'a> {
    Number(u64),
    Integer(i64),
    /// An integer of more than 64 bits, big-endian in two's complement.
    Wide(&'a [u8]),
    /// An index into the atoms, in which 0 stands for `[]`.
    Atom(u32),
    X(u32),
    Y(u32),
    Label(u32),
    /// So many operands follow.
    List(u32),
    FloatRegister(u32),
    /// What `test_heap` would reserve. Allocation never fails here.
    HeapNeed,
    Literal(u32),
}

impl<'a> Bytes<'a> {
    #[inline]
    pub(super) fn opcode(&mut self) -> Result<Opcode, Damage> {
        Opcode::new(self.byte()?).ok_or("it has an instruction that OTP 29 does not load")
    }

    #[inline]
    pub(super) fn operand(&mut self) -> Result<Operand<'a>, Damage> {
        let first = self.byte()?;
        let value = match first & 0b1_1000 {
            _ if first & 7 == 7 => return self.extended(first >> 4),
            0b0_0000 | 0b1_0000 => i64::from(first >> 4),
            0b0_1000 => i64::from(first >> 5) << 8 | i64::from(self.byte()?),
            _ => return self.long(first),
        };
        tagged(first, value)
    }

    fn long(&mut self, first: u8) -> Result<Operand<'a>, Damage> {
        let size = match first >> 5 {
            7 => 9 + usize::from(self.byte()? >> 4),
            size => 2 + usize::from(size),
        };
        let bytes = self.take(size)?;
        let sign = i128::from(bytes[0] as i8 >> 7);
        let value = bytes.iter().fold(sign, |value, &byte| value << 8 | i128::from(byte));
        match (first & 7, i64::try_from(value).ok().filter(|_| size <= 16)) {
            (_, Some(value)) => tagged(first, value),
            (1, None) => Ok(Operand::Wide(bytes)),
            (0, None) if size == 9 => value.try_into().map(Operand::Number).or(Err(WRONG_OPERAND)),
            _ => Err(WRONG_OPERAND),
        }
    }

    fn extended(&mut self, kind: u8) -> Result<Operand<'a>, Damage> {
        match kind {
            1 => self.plain().map(Operand::List),
            2 => self.plain().map(Operand::FloatRegister),
            3 => {
                for _ in 0..self.plain()? {
                    self.plain().and(self.plain())?;
                }
                Ok(Operand::HeapNeed)
            }
            4 => self.plain().map(Operand::Literal),
            // A register, and then the index of what the compiler knows of its type.
            5 if self.0.first().is_some_and(|first| matches!(first & 7, 3 | 4)) => {
                let register = self.operand()?;
                self.plain().and(Ok(register))
            }
            _ => Err(WRONG_OPERAND),
        }
    }

    /// An operand that is a number without a tag.
    #[inline]
    pub(super) fn plain(&mut self) -> Result<u32, Damage> {
        // The tag is tested first, so that extended operands cannot nest.
        match self.0.first().map(|first| first & 7) {
            Some(0) => match self.operand()? {
                Operand::Number(number) => number.try_into().or(Err(WRONG_OPERAND)),
                _ => Err(WRONG_OPERAND),
            },
            _ => Err(WRONG_OPERAND),
        }
    }

    /// Passes over so many operands, and shows `visit` each one, those in lists too.
    #[inline]
    pub(super) fn pass(
        &mut self,
        mut count: usize,
        mut visit: impl FnMut(Operand<'a>),
    ) -> Result<(), Damage> {
        while count > 0 {
            let operand = self.operand()?;
            count -= 1;
            if let Operand::List(more) = operand {
                count = count.checked_add(more as usize).ok_or(WRONG_OPERAND)?;
            }
            visit(operand);
        }
        Ok(())
    }
}

#[inline]
fn tagged<'a>(first: u8, value: i64) -> Result<Operand<'a>, Damage> {
    let index = u32::try_from(value).or(Err(WRONG_OPERAND));
    match first & 7 {
        0 => u64::try_from(value).map(Operand::Number).or(Err(WRONG_OPERAND)),
        1 => Ok(Operand::Integer(value)),
        2 => index.map(Operand::Atom),
        3 => index.map(Operand::X),
        4 => index.map(Operand::Y),
        5 => index.map(Operand::Label),
        _ => Err(WRONG_OPERAND),
    }
}
