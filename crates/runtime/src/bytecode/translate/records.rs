//! Native records.

use super::calls::Callee;
use super::{Flow, Translated, Translator};
use crate::bytecode::op::{Op, Reg, Src};
use crate::bytecode::opcode::Opcode;
use crate::bytecode::{natives, records};
use crate::heap::atom::Atom;
use crate::heap::term::{FunRecord, Term};

const ENTRY: Reg = Reg::scratch(0);
const FIELDS: Reg = Reg::scratch(1);
const VALUES: Reg = Reg::scratch(2);

impl Translator<'_> {
    pub(super) fn record(&mut self, opcode: Opcode) -> Translated {
        let module = Src::constant(self.module.name.term());
        match opcode {
            Opcode::IsNativeRecord => {
                let failed = self.target()?;
                let arguments = [self.source()?, self.source()?, self.source()?];
                self.leaf(records::is_named as *const (), &arguments, ENTRY, Some(failed));
            }
            Opcode::IsRecordAccessible => {
                let (failed, record) = (self.target()?, self.source()?);
                let is_external = self.atom_name()? == "external";
                let insider = if is_external { Src::constant(Term::NIL) } else { module };
                self.leaf(
                    records::is_open_to as *const (),
                    &[record, insider],
                    ENTRY,
                    Some(failed),
                );
            }
            Opcode::GetRecordElements => {
                for (failed, record, field, to) in self.extractions()? {
                    self.leaf(
                        records::field as *const (),
                        &[record.into(), field],
                        to,
                        Some(failed),
                    );
                }
            }
            Opcode::GetRecordField => {
                let failed = self.fail_label()?;
                let arguments = [self.source()?, module, self.source()?, self.source()?];
                let to = self.register()?;
                self.leaf(records::read as *const (), &arguments, to, Some(failed));
            }
            Opcode::PutRecord => self.put_record()?,
            _ => return Err("an instruction is out of place".into()),
        }
        Ok(Flow::Continues)
    }

    fn put_record(&mut self) -> Translated<()> {
        let (label, id, base) = (self.label()?, self.constant()?, self.source()?);
        let (to, live) = (self.register()?, self.slot_count()?);
        let pairs = self.groups(2, |this| Ok((this.source()?, this.source()?)))?;
        let is_new = base == Src::constant(Term::NIL);
        match id.as_array() {
            Some(names) if is_new => self.fetch_definition(names, live)?,
            _ => {
                let entry = self.module.literals.records().and_then(|all| all.as_map()?.get(id));
                self.copy(Src::constant(entry.unwrap_or(Term::NIL)), ENTRY);
            }
        }

        let (fields, values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        self.emit(Op::Tuple { elements: fields.into(), to: FIELDS });
        self.emit(Op::Tuple { elements: values.into(), to: VALUES });
        let failed = Some(self.failure(label)?);
        if is_new {
            let arguments = [ENTRY.into(), Src::constant(id), FIELDS.into(), VALUES.into()];
            self.leaf(records::create as *const (), &arguments, to, failed);
        } else {
            self.leaf(
                natives::record_update as *const (),
                &[base, FIELDS.into(), VALUES.into()],
                to,
                failed,
            );
        }
        Ok(())
    }

    /// Asks another module for the definition of a record. That is a call where BEAM has none, so
    /// the `live` registers go into further slots meanwhile.
    fn fetch_definition(&mut self, names: [Term<'_>; 2], live: u32) -> Translated<()> {
        let slots = self.state.slots;
        self.grow(live);
        (0..live).for_each(|index| self.copy(Reg::x(index).into(), Reg::y(index)));
        self.copy(Src::constant(names[0]), Reg::x(0));
        self.copy(Src::constant(names[1]), Reg::x(1));
        let fetch = FunRecord::export(Atom::known("erlcast_records"), Atom::known("exported"), 2);
        self.call_and_return_here(Callee::Export(fetch))?;
        self.copy(Reg::x(0).into(), ENTRY);
        (0..live).for_each(|index| self.copy(Reg::y(index).into(), Reg::x(index)));
        self.resize(slots);
        Ok(())
    }
}
