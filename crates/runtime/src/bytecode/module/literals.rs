//! The constants of a module that are not immediate. They lie in one pool, and outlast the module
//! in whatever still has them.

use std::borrow::Cow;

use super::{WRONG_INDEX, atom, inflate};
use crate::bytecode::Damage;
use crate::bytecode::container::{Bytes, Container};
use crate::bytecode::opcode::Opcode;
use crate::bytecode::operand::{Operand, WRONG_OPERAND};
use crate::heap::atom::Atom;
use crate::heap::term::{Record, Term};
use crate::heap::{Heap, external};
use crate::vm::literals::LiteralPool;

pub(crate) struct Literals {
    /// The table of literals, the wide integers of the code, and then the records or nil.
    pool: LiteralPool,
    table_size: usize,
}

impl Literals {
    pub(super) fn read(
        file: &Container<'_>,
        module: Atom,
        atoms: &[Atom],
        wide_integers: &[Operand<'_>],
    ) -> Result<Literals, Damage> {
        let heap = Heap::default();
        let mut terms = file.chunk(b"LitT").map_or(Ok(Vec::new()), |it| read_table(&heap, it))?;
        let table_size = terms.len();
        let records = match file.chunk(b"Recs") {
            Some(chunk) => read_records(&heap, Bytes(chunk), module, atoms, &terms)?,
            None => Term::NIL,
        };
        for &operand in wide_integers {
            terms.push(integer(&heap, operand)?);
        }
        terms.push(records);
        Ok(Literals { pool: LiteralPool::new(&terms), table_size })
    }

    /// The term for an operand that is neither a register nor an atom.
    pub(crate) fn constant(&self, operand: Operand<'_>) -> Result<Term<'_>, Damage> {
        let (table, rest) = self.pool.terms().split_at(self.table_size);
        if let Operand::Literal(index) = operand {
            return table.get(index as usize).copied().ok_or(WRONG_INDEX);
        }
        let heap = Heap::default();
        let wanted = integer(&heap, operand)?;
        let pooled = || rest.iter().copied().find(|&term| term == wanted);
        wanted.as_immediate().or_else(pooled).ok_or(WRONG_OPERAND)
    }

    /// The value of [`RECORDS_FUNCTION`](erlcast_abi::natives::RECORDS_FUNCTION), if the module
    /// has native records.
    pub(crate) fn records(&self) -> Option<Term<'_>> {
        self.pool.terms().last().copied().filter(|records| records.is_map())
    }
}

fn read_table<'h>(heap: &'h Heap, chunk: &[u8]) -> Result<Vec<Term<'h>>, Damage> {
    let mut chunk = Bytes(chunk);
    let table = match chunk.word()? {
        0 => Cow::Borrowed(chunk.0),
        _inflated_size => Cow::Owned(inflate(flate2::bufread::ZlibDecoder::new(chunk.0))?),
    };
    Bytes(&table).table(|row| external::decode(heap, row.counted()?).ok_or("a literal is damaged"))
}

fn integer<'h>(heap: &'h Heap, operand: Operand<'_>) -> Result<Term<'h>, Damage> {
    let bytes = match operand {
        Operand::Integer(value) => return Ok(heap.int(value)),
        Operand::Wide(bytes) => bytes,
        _ => return Err(WRONG_OPERAND),
    };
    let is_negative = (bytes[0] as i8) < 0;
    let (sign, mut carry) = (if is_negative { usize::MAX } else { 0 }, is_negative);
    let magnitude = bytes.rchunks(size_of::<usize>()).map(|part| {
        let word = part.iter().fold(sign, |word, &byte| word << 8 | usize::from(byte));
        let negated;
        (negated, carry) = (word ^ sign).overflowing_add(carry.into());
        negated
    });
    Ok(heap.big(is_negative, &magnitude.collect::<Vec<_>>()))
}

/// Each record is written as an instruction whose operands are its name, whether it is exported,
/// and a list of each field and its default, or else the number 0.
fn read_records<'h>(
    heap: &'h Heap,
    mut chunk: Bytes<'_>,
    module: Atom,
    atoms: &[Atom],
    table: &[Term<'h>],
) -> Result<Term<'h>, Damage> {
    let name = |operand| match operand {
        Operand::Atom(index) => atom(atoms, index).map(Atom::term),
        _ => Err(WRONG_OPERAND),
    };
    let default = |operand| match operand {
        Operand::Number(_) => Ok(None),
        Operand::Atom(0) => Ok(Some(Term::NIL)),
        Operand::Atom(_) => name(operand).map(Some),
        Operand::Literal(index) => table.get(index as usize).copied().ok_or(WRONG_INDEX).map(Some),
        _ => integer(heap, operand).map(Some),
    };

    let [_version, count, _fields] = [chunk.word()?, chunk.word()?, chunk.word()?];
    let mut records = Vec::new();
    for _ in 0..count {
        let (opcode, record, is_exported) =
            (chunk.opcode()?, name(chunk.operand()?)?, name(chunk.operand()?)?);
        let (Opcode::CallLast, Operand::List(length)) = (opcode, chunk.operand()?) else {
            return Err(WRONG_OPERAND);
        };
        let (mut fields, mut declared) = (Vec::new(), Vec::new());
        for _ in 0..length / 2 {
            let field = name(chunk.operand()?)?;
            fields.push(field);
            declared.push(default(chunk.operand()?)?.map_or(field, |it| heap.tuple(&[field, it])));
        }
        if !Record::are_fields(&fields) || is_exported.as_bool().is_none() {
            return Err("a record is damaged");
        }
        let definition = heap.tuple(&[module.term(), record, is_exported, heap.tuple(&fields)]);
        records.push((record, heap.tuple(&[definition, heap.list(declared)])));
    }
    Ok(heap.map(records))
}
