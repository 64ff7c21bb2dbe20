//! Matching and building bitstrings.

use erlcast_abi::bits::{Endian, Segment, SegmentType};

use super::{Flow, Translated, Translator, Work};
use crate::bytecode::module::WRONG_INDEX;
use crate::bytecode::op::{Match, Op, Reg, Segments, Src};
use crate::bytecode::opcode::Opcode;
use crate::bytecode::operand::{Operand, WRONG_OPERAND};
use crate::bytecode::{Damage, natives};
use crate::heap::term::Term;

/// The most bytes of an unsigned integer that is always small.
const SMALL_BYTES: usize = size_of::<usize>() - 1;
/// The most segments that a construction in the source is taken to have.
const SEGMENT_LIMIT: usize = 1 << 16;

/// A segment whose size is given, is big-endian and is unsigned.
fn plain(ty: SegmentType, unit: u16) -> Segment {
    Segment { ty, endian: Endian::Big, signed: false, sized: true, unit }
}

fn small(value: usize) -> Result<Src, Damage> {
    Term::try_small(value).map(Src::constant).ok_or(WRONG_OPERAND)
}

impl<'a> Translator<'a> {
    pub(super) fn bits(&mut self, opcode: Opcode) -> Translated {
        match opcode {
            Opcode::BsStartMatch3 => {
                let (failed, bits) = (self.target()?, self.subject()?);
                self.skip(1)?;
                let to = self.register()?;
                self.branch(Op::StartMatch { bits, to }, failed);
            }
            Opcode::BsStartMatch4 => {
                // In the place of a label, an atom says that it cannot fail.
                let failed = match self.rest.operand()? {
                    Operand::Label(label) => self.block(label)?,
                    _ => self.failure(0)?,
                };
                self.skip(1)?;
                let op = Op::StartMatch { bits: self.subject()?, to: self.register()? };
                self.branch(op, failed);
            }
            Opcode::BsGetPosition | Opcode::BsGetTail => {
                let (context, to, _live) = (self.register()?, self.register()?, self.rest.plain()?);
                let step =
                    if opcode == Opcode::BsGetTail { Match::Rest } else { Match::GetPosition };
                self.emit(Op::Match(context, step(to)));
            }
            Opcode::BsSetPosition => {
                let op = Op::Match(self.register()?, Match::SetPosition(self.subject()?));
                self.emit(op);
            }
            Opcode::BsMatch => self.commands()?,
            Opcode::BsInitWritable => {
                self.leaf(natives::empty_binary as *const (), &[], Reg::x(0), None)
            }
            Opcode::BsCreateBin => self.build()?,

            Opcode::BsGetInteger2 => self.step(|this| this.field(SegmentType::Integer))?,
            Opcode::BsGetFloat2 => self.step(|this| this.field(SegmentType::Float))?,
            Opcode::BsGetBinary2 => self.step(|this| this.field(SegmentType::Bits))?,
            Opcode::BsSkipBits2 => self.step(|this| {
                let (size, unit, _flags) = (this.source()?, this.unit()?, this.rest.plain()?);
                Ok(Match::Skip { unit, size })
            })?,
            Opcode::BsTestTail2 => self.step(|this| Ok(Match::Exactly(this.number()?)))?,
            Opcode::BsMatchString => self.step(|this| {
                let (count, offset) = (this.number::<usize>()?, this.number()?);
                Ok(Match::String(Box::new((count, this.string(offset, count.div_ceil(8))?.into()))))
            })?,
            Opcode::BsGetUtf8 => self.step(|this| this.character(SegmentType::Utf8, true))?,
            Opcode::BsGetUtf16 => self.step(|this| this.character(SegmentType::Utf16, true))?,
            Opcode::BsGetUtf32 => self.step(|this| this.character(SegmentType::Utf32, true))?,
            Opcode::BsSkipUtf8 => self.step(|this| this.character(SegmentType::Utf8, false))?,
            Opcode::BsSkipUtf16 => self.step(|this| this.character(SegmentType::Utf16, false))?,
            Opcode::BsSkipUtf32 => self.step(|this| this.character(SegmentType::Utf32, false))?,
            _ => return self.record(opcode),
        }
        Ok(Flow::Continues)
    }

    /// An instruction that starts with a label and a context.
    fn step(&mut self, read: impl FnOnce(&mut Self) -> Translated<Match>) -> Translated<()> {
        let (failed, context) = (self.target()?, self.register()?);
        let step = read(self)?;
        self.branch(Op::Match(context, step), failed);
        Ok(())
    }

    fn field(&mut self, ty: SegmentType) -> Translated<Match> {
        let (_live, size, unit) = (self.rest.plain()?, self.source()?, self.unit()?);
        let segment = self.flags(plain(ty, unit))?;
        Ok(Match::Field { segment: segment.encode(), size, to: self.register()? })
    }

    fn character(&mut self, ty: SegmentType, is_kept: bool) -> Translated<Match> {
        let (_live, segment) = (self.rest.plain()?, self.flags(plain(ty, 1))?);
        let to = if is_kept { self.register()? } else { Reg::scratch(0) };
        Ok(Match::Character { segment: segment.encode(), to })
    }

    /// A segment that has no unit gives 0.
    fn unit(&mut self) -> Result<u16, Damage> {
        Some(self.number::<u16>()?.max(1)).filter(|&unit| unit <= 256).ok_or(WRONG_OPERAND)
    }

    /// Reads the flags of a segment, which are bits of a number or a list of atoms.
    fn flags(&mut self, segment: Segment) -> Translated<Segment> {
        const LITTLE: u64 = 0x02;
        const SIGNED: u64 = 0x04;
        const NATIVE: u64 = 0x10;

        let bit = |flag: Term<'_>| match flag.atom_name() {
            Some("little") => LITTLE,
            Some("signed") => SIGNED,
            Some("native") => NATIVE,
            _ => 0,
        };
        let flags = match self.rest.operand()? {
            Operand::Number(flags) => flags,
            list => {
                let list = self.source_of(list)?.as_constant().ok_or(WRONG_OPERAND)?;
                list.items().fold(0, |flags, flag| flags | bit(flag))
            }
        };
        let endian = if flags & (LITTLE | NATIVE) == 0 { Endian::Big } else { Endian::Little };
        Ok(Segment { endian, signed: flags & SIGNED != 0, ..segment })
    }

    fn string(&self, offset: usize, size: usize) -> Result<&'a [u8], Damage> {
        self.module.strings.get(offset..).and_then(|rest| rest.get(..size)).ok_or(WRONG_INDEX)
    }

    /// The commands of `bs_match`, each as a step of its own.
    fn commands(&mut self) -> Translated<()> {
        let (label, mut context) = (self.label()?, self.register()?);
        let (mut operands, mut steps) = (self.list()?, Vec::new());
        while operands > 0 {
            let (step, width) = self.command()?;
            operands = operands.checked_sub(width).ok_or(WRONG_OPERAND)?;
            steps.push(step);
        }
        let overwrites = |step: &Match| match *step {
            Match::Small { to, .. } | Match::Field { to, .. } | Match::Rest(to) => to == context,
            _ => false,
        };
        if steps.iter().rev().skip(1).any(overwrites) {
            self.copy(context.into(), Reg::scratch(0));
            context = Reg::scratch(0);
        }
        let failed = self.failure(label)?;
        steps.into_iter().for_each(|step| self.branch(Op::Match(context, step), failed));
        Ok(())
    }

    /// One command, and the number of operands that it took.
    fn command(&mut self) -> Translated<(Match, u32)> {
        Ok(match self.atom_name()? {
            "ensure_at_least" => (Match::AtLeast { bits: self.number()?, unit: self.unit()? }, 3),
            "ensure_exactly" => (Match::Exactly(self.number()?), 2),
            "=:=" => {
                self.skip(1)?;
                let (count @ ..=64, Operand::Number(value)) =
                    (self.number()?, self.rest.operand()?)
                else {
                    return Err(WRONG_OPERAND.into());
                };
                (Match::Bits { count, value }, 4)
            }
            "skip" => (Match::Skip { unit: 1, size: small(self.number()?)? }, 2),
            "get_tail" => {
                self.skip(2)?;
                (Match::Rest(self.register()?), 4)
            }
            name @ ("integer" | "binary") => {
                let ty = if name == "integer" { SegmentType::Integer } else { SegmentType::Bits };
                let (_live, segment) = (self.rest.plain()?, self.flags(plain(ty, 1))?);
                let count = self.number::<usize>()?.saturating_mul(self.unit()?.into());
                let to = self.register()?;
                if segment == plain(SegmentType::Integer, 1) && count <= 8 * SMALL_BYTES {
                    return Ok((Match::Small { count: count as u8, to }, 6));
                }
                (Match::Field { segment: segment.encode(), size: small(count)?, to }, 6)
            }
            _ => return Err(WRONG_OPERAND.into()),
        })
    }

    fn build(&mut self) -> Translated<()> {
        let label = self.label()?;
        self.skip(3)?;
        let to = self.register()?;

        // An error names a segment by its number in the source, where the compiler may have joined
        // some. So a failure is repeated on segments that are padded to those numbers.
        let (mut segments, mut numbered) = (Segments::default(), Segments::default());
        let (mut is_renumbered, mut appended_to) = (false, None);
        for Source { number, parts, is_private } in self.groups(6, Self::segment)? {
            appended_to = appended_to.or(parts.first().filter(|_| is_private).map(|part| part.1));
            is_renumbered |= number != 0 && number != segments.codes.len() + 1;
            parts.iter().for_each(|part| segments.push(*part));
            // Number 0 is a literal, which cannot fail.
            if let Some(&part) = parts.first().filter(|_| number != 0) {
                while numbered.codes.len() + 1 < number {
                    numbered.push((plain(SegmentType::Integer, 1), small(0)?, small(0)?));
                }
                numbered.push(part);
            }
        }
        let failed = match label {
            0 if is_renumbered => self.aside(Work::Rebuild(numbered)),
            _ => self.failure(label)?,
        };
        self.branch(Op::Build { segments: segments.into(), to }, failed);
        // BEAM changes such a binary where it lies, and its compiler may go on with the old register.
        if let Some(old) = appended_to.filter(|old| old.is_register()) {
            self.copy(to.into(), old.register());
        }
        Ok(())
    }

    fn segment(&mut self) -> Translated<Source> {
        let (name, number, unit) = (self.atom_name()?, self.number::<usize>()?, self.unit()?);
        if number > SEGMENT_LIMIT {
            return Err(WRONG_OPERAND.into());
        }
        let ty = match name {
            "integer" | "string" => SegmentType::Integer,
            "float" => SegmentType::Float,
            "binary" | "append" | "private_append" => SegmentType::Bits,
            "utf8" => SegmentType::Utf8,
            "utf16" => SegmentType::Utf16,
            "utf32" => SegmentType::Utf32,
            _ => return Err(WRONG_OPERAND.into()),
        };
        let segment = self.flags(plain(ty, unit))?;
        if name == "string" {
            let (offset, size) = (self.number()?, self.constant()?.as_int().ok_or(WRONG_OPERAND)?);
            let part = |bytes: &[u8]| {
                let value = bytes.iter().fold(0, |value, &byte| value << 8 | usize::from(byte));
                Ok((plain(ty, 8), small(value)?, small(bytes.len())?))
            };
            let parts = self.string(offset, size)?.chunks(SMALL_BYTES).map(part);
            return Ok(Source {
                number: 0,
                parts: parts.collect::<Result<_, Damage>>()?,
                is_private: false,
            });
        }
        let (value, size) = (self.source()?, self.source()?);
        let sized = match ty {
            SegmentType::Integer | SegmentType::Float => true,
            SegmentType::Bits => size != Src::constant(atom!(all)),
            SegmentType::Utf8 | SegmentType::Utf16 | SegmentType::Utf32 => false,
        };
        let parts = vec![(Segment { sized, ..segment }, value, size)];
        Ok(Source { number, parts, is_private: name == "private_append" })
    }
}

/// A segment of the source, and what it becomes.
struct Source {
    number: usize,
    parts: Vec<Part>,
    /// Whether it is a binary that nothing else uses, and that the rest is appended to.
    is_private: bool,
}

/// A segment with its value and its size.
type Part = (Segment, Src, Src);

impl Segments {
    fn push(&mut self, (segment, value, size): Part) {
        self.codes.push(segment.encode().to_le_bytes());
        self.operands.push(value);
        self.operands.extend(segment.sized.then_some(size));
    }
}
