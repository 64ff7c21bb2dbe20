//! One pass over a module's code, which finds its functions.

use super::{Function, arity, atom};
use crate::bytecode::Damage;
use crate::bytecode::container::Bytes;
use crate::bytecode::opcode::Opcode;
use crate::bytecode::operand::{Operand, WRONG_OPERAND};
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::sys::sort;

#[derive(Default)]
pub(super) struct Outline<'a> {
    /// In the order of their labels.
    pub(super) functions: Vec<Function>,
    pub(super) on_load: Option<usize>,
    /// The operands that are integers but no immediate terms.
    pub(super) wide_integers: Vec<Operand<'a>>,
}

impl<'a> Outline<'a> {
    /// A function starts with the label before its `func_info`, and is entered at the one after.
    pub(super) fn read(code: &'a [u8], atoms: &[Atom]) -> Result<Outline<'a>, Damage> {
        const NO_ENTRY: u32 = 0;

        let (mut outline, mut rest) = (Outline::default(), Bytes(code));
        let (mut last_label, mut on_load) = (0, None);
        loop {
            let offset = code.len() - rest.0.len();
            let last = outline.functions.last_mut();
            match rest.opcode()? {
                Opcode::Label => {
                    let label = rest.plain()?;
                    last_label = offset;
                    if let Some(function) = last.filter(|function| function.label == NO_ENTRY) {
                        function.label = label;
                    }
                }
                Opcode::FuncInfo => {
                    let (_module, Operand::Atom(name)) = (rest.operand()?, rest.operand()?) else {
                        return Err(WRONG_OPERAND);
                    };
                    if let Some(previous) = last {
                        previous.code.end = last_label;
                    }
                    let (name, arity) = (atom(atoms, name)?, arity(rest.plain()?)?);
                    outline.functions.push(Function::new(name, arity, NO_ENTRY, last_label..0));
                }
                Opcode::OnLoad => on_load = last.filter(|it| it.arity == 0).map(|it| it.label),
                Opcode::NifStart => {
                    if let Some(function) = last {
                        function.may_be_nif = true;
                    }
                }
                Opcode::IntCodeEnd => {
                    if let Some(function) = last {
                        function.code.end = offset;
                    }
                    break;
                }
                other => rest.pass(other.operands(), |operand| match operand {
                    Operand::Integer(value) if Term::try_small(value).is_some() => {}
                    Operand::Integer(_) | Operand::Wide(_) => outline.wide_integers.push(operand),
                    _ => {}
                })?,
            }
        }
        if outline.functions.iter().any(|it| it.label == NO_ENTRY || it.code.is_empty()) {
            return Err("a function has no entry");
        }
        sort::by_key(&mut outline.functions, |function| function.label);
        outline.on_load = outline.functions.iter().position(|it| Some(it.label) == on_load);
        Ok(outline)
    }
}
