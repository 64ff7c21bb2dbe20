//! What a body does for a debugger: [`crate::debug`] says why.

use std::collections::BTreeMap;

use erlcast_abi::process::Field;
use erlcast_frames::Slot;
use erlcast_ir::analysis::Cfg;
use erlcast_ir::{Block, BodyId, Inst, Op, ValueId};
use erlcast_term::Atom;
use la_arena::ArenaMap;

use super::Emitter;
use super::lines::Lines;
use crate::llvm::Int;
use crate::unit::Shared;

pub(super) struct Debugging<'a, 'ctx> {
    /// A variable's name for each value that has one.
    names: ArenaMap<ValueId, &'a Atom>,
    saved: BTreeMap<u32, Vec<(ValueId, u32)>>,
    lines: Option<Lines<'a, 'ctx>>,
}

impl<'a, 'ctx> Debugging<'a, 'ctx> {
    /// The position must be in the first block of the body's function.
    pub(super) fn new(shared: &'a Shared<'a, 'ctx>, id: BodyId, cfg: &Cfg) -> Self {
        let (llvm, body) = (shared.llvm, &shared.unit.bodies[id]);
        let mut names = ArenaMap::default();
        for inst in body.blocks.values().flat_map(Block::all_insts) {
            if let Op::Line(variables) = &inst.op {
                for (&value, name) in inst.args.iter().zip(variables) {
                    names.entry(value).or_insert(name);
                }
            }
        }
        llvm.start_with(shared.functions[id], llvm.options.target.processor().facts().nop);
        let lines = Lines::new(shared, id, cfg, names.iter().map(|(value, _)| value));
        let saved = shared.form.saved_terms(id);
        Debugging { names, saved, lines }
    }

    /// The names of the slots, as [`erlcast_abi::code::origin`] describes them.
    pub(super) fn slot_names(&self) -> String {
        let last = self.saved.keys().last().copied().unwrap_or(0);
        let name =
            |&(value, slot): &(ValueId, u32)| Some(format!("{slot}={} ", self.names.get(value)?));
        let line =
            |resume| self.saved.get(&resume).into_iter().flatten().filter_map(name).collect();
        (1..=last).map(line).collect::<Vec<String>>().join("\n")
    }
}

impl<'a, 'ctx> Emitter<'a, 'ctx> {
    pub(super) fn lines(&self) -> Option<&Lines<'a, 'ctx>> {
        self.debugging.as_ref()?.lines.as_ref()
    }

    /// Where a return enters this body. Under `-g` that is past an instruction that only calls
    /// run. gdb steps on from the middle of a line, so it does not stop at the function's first.
    pub(super) fn return_address(&self) -> Int<'ctx> {
        let skipped = self
            .debugging
            .as_ref()
            .map_or(0, |_| self.llvm.options.target.processor().facts().nop.len());
        self.llvm.address(self.shared.functions[self.id].as_global_value(), skipped as u64)
    }

    /// Tells a debugger where this body's terms are from now on.
    pub(super) fn publish(&self, terms: impl FnOnce() -> Int<'ctx>) {
        if self.debugging.is_some() {
            self.machine.set_field(Field::Frame, self.llvm.get(self.base));
            self.machine.set_field(Field::Resume, terms());
        }
    }

    /// Shows the variables that the frame has kept for resume index `index`.
    pub(super) fn show_saved(&self, index: u32) {
        let Some(Debugging { saved, lines: Some(lines), .. }) = &self.debugging else { return };
        for &(value, slot) in saved.get(&index).into_iter().flatten() {
            let offset = self.slot(Slot::Term(slot));
            lines.show(value, || self.llvm.load(self.llvm.get(self.base), offset));
        }
    }

    /// Emits an [`Op::Line`].
    pub(super) fn mark(&self, inst: &Inst, names: &[Atom]) {
        if let Some((lines, site)) = self.lines().zip(inst.site) {
            inst.args.iter().for_each(|&value| lines.show(value, || self.int(value)));
            lines.mark(site, names, &inst.args);
        }
    }
}
