//! The lines and variables of a body, for DWARF.
//!
//! gdb sets a breakpoint at the lowest address of a line in each scope that has the line. So each
//! [`Op::Line`] opens a scope, which holds all the code that it dominates, and its code comes first.
//! A scope without a variable would be dropped, so each has at least `self`.
//!
//! Variables are copies, in an array on the native stack. That does not outlast a call, and is
//! filled again from the frame when the body is resumed.

use std::cell::RefCell;

use erlcast_abi::term::NONE;
use erlcast_ir::analysis::{Cfg, Dominators};
use erlcast_ir::{BlockId, Body, BodyId, Location, SiteId, Unit, ValueId};
use erlcast_term::{Atom, Mfa};
use inkwell::debug_info::{AsDIScope, DILocation, DIScope};
use inkwell::values::PointerValue;
use la_arena::ArenaMap;

use crate::debug::Dwarf;
use crate::llvm::{Int, Llvm, built};
use crate::unit::Shared;

pub(super) struct Lines<'a, 'ctx> {
    llvm: &'a Llvm<'ctx>,
    dwarf: &'a Dwarf<'a, 'ctx>,
    body: &'a Body,
    dominators: Dominators,
    /// The start of the function.
    head: DILocation<'ctx>,
    /// `self`, and then the variables.
    array: PointerValue<'ctx>,
    indices: ArenaMap<ValueId, u32>,
    here: RefCell<Position<'a, 'ctx>>,
    block_ends: RefCell<ArenaMap<BlockId, Position<'a, 'ctx>>>,
}

#[derive(Clone)]
struct Position<'a, 'ctx> {
    location: DILocation<'ctx>,
    /// The latest mark of this body, and of each copy of another, that dominates it.
    marks: Vec<Mark<'a, 'ctx>>,
}

#[derive(Clone, Copy)]
struct Mark<'a, 'ctx> {
    instance: Instance<'a>,
    location: DILocation<'ctx>,
    inlined_at: Option<DILocation<'ctx>>,
}

/// A function whose code is in this body, and the call that brought it. The body's own has neither.
type Instance<'a> = (Option<&'a Mfa>, Option<SiteId>);

const OWN: Instance<'static> = (None, None);

impl<'a, 'ctx> Lines<'a, 'ctx> {
    /// Starts the lines of a body, in its first block, if its source is known. `named` are the
    /// values of its variables.
    pub(super) fn new(
        shared: &'a Shared<'a, 'ctx>,
        id: BodyId,
        cfg: &Cfg,
        named: impl Iterator<Item = ValueId>,
    ) -> Option<Self> {
        let (llvm, dwarf, body) = (shared.llvm, shared.dwarf?, &shared.unit.bodies[id]);
        let own = dwarf.source(&shared.unit.name)?;
        let sites = body.sites.values().filter(|it| is_own(body, &it.function));
        let lines = sites.filter_map(|site| dwarf.line(site.location.as_ref()?));
        let first = lines.min_by_key(|it| it.1).filter(|_| id != Unit::MAIN);
        let (source, line) = first.unwrap_or((own, own.start));
        let function = dwarf.function(&body.name.to_string(), source, line);
        shared.functions[id].set_subprogram(function);
        let head = dwarf.location(line, function.as_debug_info_scope(), None);
        llvm.builder.set_current_debug_location(head);

        let indices: ArenaMap<_, _> = named.zip(1..).collect();
        let words = llvm.word.array_type(1 + indices.values().count() as u32);
        Some(Lines {
            llvm,
            dwarf,
            body,
            dominators: Dominators::new(cfg),
            head,
            array: built(llvm.builder.build_alloca(words, "")),
            indices,
            here: RefCell::new(Position { location: head, marks: Vec::new() }),
            block_ends: RefCell::default(),
        })
    }

    /// Starts afresh after a transfer to this body, when all but `self` are the non-value.
    pub(super) fn arrive(&self, pid: Int<'ctx>) {
        self.llvm.store_volatile(self.array, pid);
        self.indices.iter().for_each(|(value, _)| self.show(value, || self.llvm.int(NONE)));
    }

    /// Stores what `term` gives, if `value` is that of a variable.
    pub(super) fn show(&self, value: ValueId, term: impl FnOnce() -> Int<'ctx>) {
        if let Some(&index) = self.indices.get(value) {
            self.llvm.store_volatile(self.llvm.past(self.array, self.llvm.bytes(index)), term());
        }
    }

    /// Goes on from the end of the block that dominates `block`, or else from the function's start.
    pub(super) fn enter(&self, block: BlockId) {
        let before = self.dominators.parent(block).map(|it| self.block_ends.borrow()[it].clone());
        let position = before.unwrap_or(Position { location: self.head, marks: Vec::new() });
        self.llvm.builder.set_current_debug_location(position.location);
        self.here.replace(position);
    }

    pub(super) fn leave(&self, block: BlockId) {
        self.block_ends.borrow_mut().insert(block, self.here.borrow().clone());
    }

    /// Gives the code that follows the line of `site`, if it has one.
    pub(super) fn locate(&self, site: Option<SiteId>) {
        site.and_then(|it| self.location(it)).inspect(|&it| self.move_to(it));
    }

    /// Emits the place to stop at for an [`Op::Line`], whose variables have been shown.
    pub(super) fn mark(&self, site: SiteId, names: &[Atom], values: &[ValueId]) -> Option<()> {
        let (source, line) = self.dwarf.line(self.body.sites[site].location.as_ref()?)?;
        let (instance, (function, inlined_at)) = (self.instance(site), self.function(site)?);
        let scope = self.dwarf.block(function, source, line);
        let location = self.dwarf.location(line, scope, inlined_at);
        self.move_to(location);
        let marks = &mut self.here.borrow_mut().marks;
        // LLVM 22 starts a statement only where the line changes, and gdb stops nowhere else.
        let follows_head = marks.is_empty() && line == self.head.get_line();
        let directive = self.dwarf.statement_directive(source, line).filter(|_| follows_head);
        marks.retain(|mark| mark.instance != instance);
        marks.push(Mark { instance, location, inlined_at });

        let indices = values.iter().map(|&value| self.indices[value]);
        for (name, index) in names.iter().map(Atom::as_str).zip(indices).chain([("self", 0)]) {
            self.dwarf.variable(name, source, location, (self.array, index));
        }
        self.llvm.assembly(directive.unwrap_or_default() + "nop");
        Some(())
    }

    fn move_to(&self, location: DILocation<'ctx>) {
        self.here.borrow_mut().location = location;
        self.llvm.builder.set_current_debug_location(location);
    }

    fn instance(&self, site: SiteId) -> Instance<'a> {
        let site = &self.body.sites[site];
        let is_own = site.inlined_at.is_none() && is_own(self.body, &site.function);
        if is_own { OWN } else { (Some(&site.function), site.inlined_at) }
    }

    fn mark_of(&self, instance: Instance<'a>) -> Option<Mark<'a, 'ctx>> {
        self.here.borrow().marks.iter().find(|mark| mark.instance == instance).copied()
    }

    fn location(&self, site: SiteId) -> Option<DILocation<'ctx>> {
        let (_, line) = self.dwarf.line(self.body.sites[site].location.as_ref()?)?;
        let (scope, inlined_at) = match self.mark_of(self.instance(site)) {
            Some(mark) => (mark.location.get_scope(), mark.inlined_at),
            None => self.function(site)?,
        };
        Some(self.dwarf.location(line, scope, inlined_at))
    }

    /// The function that `site` is in, and where that was inlined.
    fn function(&self, site: SiteId) -> Option<(DIScope<'ctx>, Option<DILocation<'ctx>>)> {
        let instance @ (Some(function), call) = self.instance(site) else {
            return Some((self.head.get_scope(), None));
        };
        let Location { unit, .. } = self.body.sites[site].location.as_ref()?;
        let scope = self.dwarf.inlined(function, unit, self.dwarf.source(unit)?);
        // A tail call has no site, so it counts as made by this body's latest statement.
        let inlined_at = (self.mark_of(instance).and_then(|mark| mark.inlined_at))
            .or_else(|| self.location(call?))
            .unwrap_or_else(|| self.mark_of(OWN).map_or(self.head, |mark| mark.location));
        Some((scope, Some(inlined_at)))
    }
}

/// Whether sites of `function` are those of `body`. In a fun's, the arity counts what it captures.
fn is_own(body: &Body, function: &Mfa) -> bool {
    let Mfa { module, function, arity } = function;
    (module, function) == (&body.name.module, &body.name.function)
        && (body.is_fun || *arity == body.name.arity)
}
