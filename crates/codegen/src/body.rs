//! One LLVM function for one body.
//!
//! ```text
//! entry:     resume index 0?  -> start, or else resumed
//! start:     take the arguments from x
//! top:       spend a reduction            <- a call to this same body branches here
//! b0 ...     the blocks
//! resumed:   take the result from x[0]
//! dispatch:  switch on the resume index   <- a return to this same body branches here
//! ```
//!
//! `base` is the caller's frame all along, and this body's own frame lies just below it whether
//! or not it is pushed. So popping the frame costs nothing, and a push is a test of the limit.

mod arith;
mod bits;
mod build_bits;
mod calls;
mod conditions;
mod failure;
mod heap;
mod maps;
mod natives;
mod ops;

use std::cell::{OnceCell, RefCell};

use erlcast_abi::code::frame;
use erlcast_abi::helpers::{Helper, Stub};
use erlcast_abi::process::Field;
use erlcast_frames::{Action, Plan, Slot};
use erlcast_ir::analysis::Cfg;
use erlcast_ir::{BlockId, Body, BodyId, Failure, Inst, Op, Repr, Terminator, ValueId};
use erlcast_term::{Term, etf};
use inkwell::AtomicOrdering;
use inkwell::types::BasicTypeEnum;
use inkwell::values::{BasicValue, BasicValueEnum, FloatValue};
use la_arena::ArenaMap;

use self::failure::Fail;
use crate::convention::{Machine, State};
use crate::descriptor::Descriptor;
use crate::frame_form::{block, id, point};
use crate::llvm::{Int, Label, Llvm, Odds, Variable};
use crate::unit::Shared;
use crate::{Error, data};

pub(crate) fn emit<'a>(shared: &'a Shared<'a, '_>, id: BodyId, plan: Plan) -> Result<(), Error> {
    let body = &shared.unit.bodies[id];
    let resumes = (plan.handlers.len() + plan.calls.len() + plan.safepoints.len()) as u32;
    let limits = [
        ("calls", resumes, frame::RESUME_MASK),
        ("handlers", plan.handlers.len() as u32, frame::HANDLER_MASK),
    ];
    if let Some((what, count, limit)) = limits.into_iter().find(|it| it.1 > it.2) {
        let message = format!("{} has {count} {what}, and the limit is {limit}", body.name);
        return Err(Error::Unsupported(message));
    }
    let emitter = Emitter::new(shared, id, plan, resumes);
    emitter.function();
    let arity = body.blocks[Body::ENTRY].params.len();
    emitter.descriptor.into_inner().finish(shared.code(id), arity)
}

struct Emitter<'a, 'ctx> {
    llvm: &'a Llvm<'ctx>,
    shared: &'a Shared<'a, 'ctx>,
    id: BodyId,
    body: &'a Body,
    cfg: Cfg,
    plan: Plan,
    machine: Machine<'a, 'ctx>,
    descriptor: RefCell<Descriptor<'a, 'ctx>>,
    frame_words: u32,

    base: Variable<'ctx>,
    heap_top: Variable<'ctx>,
    reductions: Variable<'ctx>,
    /// The result of the call that has just returned, or of this body on its way out.
    result: Variable<'ctx>,
    resume: Variable<'ctx>,
    /// The site on the way to [`Exits::failed`].
    site: Variable<'ctx>,
    /// The operands of a helper that takes any number.
    scratch: Option<Variable<'ctx>>,
    /// The parameters, and the values that are loaded again after a call.
    variables: ArenaMap<ValueId, Variable<'ctx>>,
    /// Every other value.
    values: RefCell<ArenaMap<ValueId, BasicValueEnum<'ctx>>>,

    labels: ArenaMap<BlockId, Label<'ctx>>,
    top: Label<'ctx>,
    dispatch: Label<'ctx>,
    resumes: RefCell<Vec<(i64, Label<'ctx>)>>,
    exits: Exits<'ctx>,
}

/// The ways out that a body's blocks share, each emitted on first use.
#[derive(Default)]
struct Exits<'ctx> {
    returning: OnceCell<Label<'ctx>>,
    polling: OnceCell<Label<'ctx>>,
    failed: OnceCell<Label<'ctx>>,
    aborted: OnceCell<Label<'ctx>>,
}

impl<'a, 'ctx> Emitter<'a, 'ctx> {
    fn new(shared: &'a Shared<'a, 'ctx>, body_id: BodyId, plan: Plan, resumes: u32) -> Self {
        let (llvm, body) = (shared.llvm, &shared.unit.bodies[body_id]);
        let machine = Machine::begin(llvm, shared.functions[body_id]);
        let cfg = Cfg::new(body);
        let frame_words = frame::HEADER + plan.term_slots + plan.raw_slots;

        let actions = (plan.before.values().chain(plan.edges.values()))
            .chain(plan.handlers.values().map(|handler| &handler.actions))
            .chain(plan.safepoints.values().flat_map(|it| [&it.suspend, &it.restore]));
        let reloaded = actions.flatten().filter_map(|action| match action {
            Action::Reload(value, _) => Some(id(value.0)),
            Action::Push | Action::Save(..) => None,
        });
        let mut variables = ArenaMap::default();
        for value in body.blocks.values().flat_map(|it| it.params.iter().copied()).chain(reloaded) {
            variables.entry(value).or_insert_with(|| llvm.variable(type_of(llvm, body, value)));
        }
        let scratch = instructions(body)
            .filter(|inst| matches!(inst.op, Op::MapUpdate(_) | Op::BitsBuild(_)))
            .map(|inst| inst.args.len() as u32)
            .max();

        Emitter {
            llvm,
            shared,
            id: body_id,
            body,
            plan,
            machine,
            descriptor: RefCell::new(Descriptor::new(llvm, body, frame_words, resumes)),
            frame_words,
            base: llvm.variable(llvm.word),
            heap_top: llvm.variable(llvm.word),
            reductions: llvm.variable(llvm.word),
            result: llvm.variable(llvm.word),
            resume: llvm.variable(llvm.word),
            site: llvm.variable(llvm.word),
            scratch: scratch.map(|words| llvm.variable(llvm.word.array_type(words))),
            variables,
            values: RefCell::default(),
            top: llvm.label(),
            labels: cfg.reverse_postorder().iter().map(|&block| (block, llvm.label())).collect(),
            dispatch: llvm.label(),
            cfg,
            resumes: RefCell::default(),
            exits: Exits::default(),
        }
    }

    fn function(&self) {
        let (llvm, state) = (self.llvm, self.machine.incoming());
        llvm.set(self.base, state.frame);
        llvm.set(self.heap_top, state.heap_top);
        llvm.set(self.reductions, state.reductions);
        if !self.plan.calls.is_empty() || !self.plan.safepoints.is_empty() {
            let resumed = llvm.aside(|| {
                llvm.set(self.result, self.machine.incoming_x(0));
                llvm.set(self.resume, state.resume);
                llvm.jump(self.dispatch);
            });
            let odds = if self.plan.calls.is_empty() { Odds::Likely } else { Odds::Even };
            llvm.require(llvm.eq(state.resume, 0), odds, resumed);
        }
        let params = &self.body.blocks[Body::ENTRY].params;
        params
            .iter()
            .enumerate()
            .for_each(|(at, &it)| self.define(it, self.machine.incoming_x(at)));
        llvm.jump(self.top);

        llvm.at(self.top);
        if self.plan.polls_at_entry {
            self.poll(llvm.aside(|| {
                let descriptor = self.descriptor.borrow().address();
                self.stub(Stub::PreemptEntry, llvm.get(self.base), descriptor, &self.ints(params));
            }));
        }
        llvm.jump(self.labels[Body::ENTRY]);
        self.cfg.reverse_postorder().iter().for_each(|&block| self.block(block));

        for (block, handler) in &self.plan.handlers {
            self.resume_here(handler.resume);
            self.perform(&handler.actions);
            llvm.jump(self.labels[id(block.0)]);
        }
        llvm.at(self.dispatch);
        llvm.set(self.base, llvm.add(llvm.get(self.base), llvm.bytes(self.frame_words)));
        llvm.switch(
            llvm.get(self.resume),
            &self.resumes.borrow(),
            llvm.aside(|| llvm.unreachable()),
        );
    }

    /// Spends a reduction, or goes to `exhausted` if there is none.
    fn poll(&self, exhausted: Label<'ctx>) {
        let left = self.llvm.sub(self.llvm.get(self.reductions), 1);
        self.llvm.set(self.reductions, left);
        self.llvm.divert(self.llvm.less(left, 0), Odds::Unlikely, exhausted);
    }

    fn block(&self, id: BlockId) {
        let (llvm, insts) = (self.llvm, &self.body.blocks[id].insts);
        llvm.at(self.labels[id]);
        if let Some(safepoint) = self.plan.safepoints.get(&block(id)) {
            let (slow, next) = (llvm.label(), llvm.label());
            self.poll(slow);
            llvm.jump(next);
            llvm.at(slow);
            self.perform(&safepoint.suspend);
            self.stub(
                Stub::PreemptReturn,
                self.enter_call(&safepoint.call, None),
                llvm.int(0),
                &[],
            );
            self.resume_here(safepoint.call.resume);
            self.perform(&safepoint.restore);
            llvm.jump(next);
            llvm.at(next);
        }
        let reservations = self.reservations(insts);
        for (index, inst) in insts.iter().enumerate() {
            self.perform_before(id, index);
            self.reserve(reservations[index]);
            self.inst(id, index, inst, &Fail::leave(inst.site));
        }
        self.perform_before(id, insts.len());
        self.terminator(id);
    }

    fn inst(&self, block: BlockId, index: usize, inst: &'a Inst, fail: &Fail<'ctx>) {
        match &inst.op {
            Op::Call(callee) => {
                self.call(callee, inst, &self.plan.calls[&point(block, index)]);
                self.define(inst.result, self.llvm.get(self.result));
            }
            _ => self.define(inst.result, self.op(inst, fail)),
        }
    }

    fn terminator(&self, id: BlockId) {
        let (llvm, data) = (self.llvm, &self.body.blocks[id]);
        match &data.terminator {
            Terminator::Jump { target, args } => {
                let args: Vec<_> = args.iter().map(|&arg| self.value(arg)).collect();
                self.perform(self.plan.edges.get(&(block(id), 0)).map_or(&[], Vec::as_slice));
                let params = &self.body.blocks[*target].params;
                params.iter().zip(args).for_each(|(&param, arg)| self.define(param, arg));
                llvm.jump(self.labels[*target]);
            }
            Terminator::Branch { test, args, then, otherwise } => {
                self.test(*test, args, self.edge(id, 0, *then), self.edge(id, 1, *otherwise));
            }
            Terminator::Switch { value, cases, default } => {
                let edges =
                    cases.iter().enumerate().map(|(at, it)| (&it.0, self.edge(id, at, it.1)));
                self.switch(*value, edges.collect(), self.edge(id, cases.len(), *default));
            }
            Terminator::Invoke { inst, next, failure } => {
                let fail = match (failure, &inst.op) {
                    (_, Op::Call(_)) => Fail::leave(inst.site),
                    (Failure::Guard(to), _) => Fail::Guard(self.edge(id, 1, *to)),
                    (Failure::Catch(to), _) => {
                        Fail::Raise { site: inst.site, handler: Some(self.edge(id, 1, *to)) }
                    }
                };
                self.reserve(self.inline_words(inst).unwrap_or(0));
                self.inst(id, data.insts.len(), inst, &fail);
                llvm.jump(self.edge(id, 0, *next));
            }
            Terminator::Return(result) => {
                self.leave(self.int(*result), self.plan.polling_returns.contains(&block(id)));
            }
            Terminator::TailCall { callee, args } => self.go(callee, args, llvm.get(self.base)),
            Terminator::Raise { kind, args, site, handler } => {
                let handler = handler.map(|to| self.edge(id, 0, to));
                self.raise(*kind, &self.ints(args), *site, handler);
            }
            Terminator::Unreachable => llvm.unreachable(),
        }
    }

    /// Where to branch to take an edge.
    fn edge(&self, from: BlockId, successor: usize, to: BlockId) -> Label<'ctx> {
        let Some(actions) = self.plan.edges.get(&(block(from), successor as u32)) else {
            return self.labels[to];
        };
        self.llvm.aside(|| {
            self.perform(actions);
            self.llvm.jump(self.labels[to]);
        })
    }

    // Frames.

    fn perform_before(&self, block: BlockId, index: usize) {
        self.perform(self.plan.before.get(&point(block, index)).map_or(&[], Vec::as_slice));
    }

    fn perform(&self, actions: &[Action]) {
        let llvm = self.llvm;
        for action in actions {
            match *action {
                Action::Push => self.push(),
                Action::Save(value, slot) => {
                    llvm.store(llvm.get(self.base), self.slot(slot), self.value(id(value.0)));
                }
                Action::Reload(value, slot) => {
                    let (ty, base) = (type_of(llvm, self.body, id(value.0)), llvm.get(self.base));
                    self.define(
                        id(value.0),
                        llvm.load_as(ty, base, self.slot(slot), llvm.word_bytes()),
                    );
                }
            }
        }
    }

    /// The offset from `base` of a word of this body's frame.
    fn frame_word(&self, index: u32) -> i64 {
        self.llvm.bytes(index) - self.llvm.bytes(self.frame_words)
    }

    fn slot(&self, slot: Slot) -> i64 {
        match slot {
            Slot::Term(index) => self.frame_word(frame::HEADER + index),
            Slot::Raw(index) => self.frame_word(frame::HEADER + self.plan.term_slots + index),
        }
    }

    fn own_frame(&self) -> Int<'ctx> {
        self.llvm.add(self.llvm.get(self.base), self.frame_word(0))
    }

    fn push(&self) {
        let llvm = self.llvm;
        llvm.rarely(llvm.below(self.own_frame(), self.machine.field(Field::StackLimit)), || {
            let args = [self.machine.process, llvm.get(self.base), llvm.int(self.frame_words)];
            self.machine.set_field(Field::HeapTop, llvm.get(self.heap_top));
            let base = llvm.call_c(Helper::GrowStack.symbol(), &args);
            llvm.require(llvm.ne(base, 0), Odds::Likely, self.aborted());
            llvm.set(self.base, base);
        });
        let descriptor = self.descriptor.borrow().address();
        llvm.store(llvm.get(self.base), self.frame_word(frame::DESCRIPTOR), descriptor);
    }

    /// Starts the block that resume index `index` leads to.
    fn resume_here(&self, index: u32) {
        let label = self.llvm.label();
        self.resumes.borrow_mut().push((index.into(), label));
        self.llvm.at(label);
    }

    fn state(&self, frame: Int<'ctx>, resume: Int<'ctx>) -> State<'ctx> {
        let (heap_top, reductions) = (self.llvm.get(self.heap_top), self.llvm.get(self.reductions));
        State { frame, heap_top, reductions, resume }
    }

    fn stub(&self, stub: Stub, frame: Int<'ctx>, operand: Int<'ctx>, x: &[Int<'ctx>]) {
        self.machine.transfer(self.llvm.code_address(stub.symbol()), self.state(frame, operand), x);
    }

    // Values.

    fn define(&self, value: ValueId, definition: impl BasicValue<'ctx>) {
        match self.variables.get(value) {
            Some(&variable) => self.llvm.set(variable, definition),
            None => drop(self.values.borrow_mut().insert(value, definition.as_basic_value_enum())),
        }
    }

    fn value(&self, id: ValueId) -> BasicValueEnum<'ctx> {
        let llvm = self.llvm;
        match (self.body.values[id].repr, self.body.constant(id)) {
            (Repr::Int, Some(Term::Int(number))) => llvm.int(*number).into(),
            (Repr::Float, Some(Term::Float(it))) => {
                llvm.context.f64_type().const_float(it.0).into()
            }
            (_, Some(term)) if data::is_static(term) => self.shared.literal(term).into(),
            (_, Some(term)) => self.lazy_literal(term),
            (_, None) => match self.variables.get(id) {
                Some(&variable) => llvm.read(variable),
                None => self.values.borrow()[id],
            },
        }
    }

    fn int(&self, id: ValueId) -> Int<'ctx> {
        self.value(id).into_int_value()
    }

    fn ints(&self, ids: &[ValueId]) -> Vec<Int<'ctx>> {
        ids.iter().map(|&id| self.int(id)).collect()
    }

    fn float(&self, id: ValueId) -> FloatValue<'ctx> {
        self.value(id).into_float_value()
    }

    /// A literal that the runtime builds on first use.
    fn lazy_literal(&self, term: &'a Term) -> BasicValueEnum<'ctx> {
        let llvm = self.llvm;
        let arguments = self.shared.lazy_literal(term, || {
            let (cell, bytes) = (llvm.constant(llvm.int(0)), etf::encode(term));
            cell.set_constant(false);
            [llvm.address(cell, 0), llvm.constant_bytes(&bytes), llvm.int(bytes.len() as u64)]
        });
        let built = |missing| {
            let word = llvm.load(arguments[0], 0);
            let load = word.as_instruction().expect("a load is an instruction");
            load.set_atomic_ordering(AtomicOrdering::Acquire).expect("a load can be atomic");
            llvm.require(llvm.ne(word, 0), Odds::Likely, missing);
            word
        };
        llvm.either(built, || llvm.call_c(Helper::Literal.symbol(), &arguments))
    }
}

fn type_of<'ctx>(llvm: &Llvm<'ctx>, body: &Body, value: ValueId) -> BasicTypeEnum<'ctx> {
    match body.values[value].repr {
        Repr::Term | Repr::Int => llvm.word.into(),
        Repr::Float => llvm.context.f64_type().into(),
    }
}

/// Every instruction of `body`, the invoked ones too.
fn instructions(body: &Body) -> impl Iterator<Item = &Inst> {
    body.blocks.values().flat_map(|block| {
        block.insts.iter().chain(match &block.terminator {
            Terminator::Invoke { inst, .. } => Some(inst),
            _ => None,
        })
    })
}
