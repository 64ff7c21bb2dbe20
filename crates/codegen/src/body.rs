//! One LLVM function for one body.
//!
//! ```text
//! entry:     resume index 0?  -> start, or else resumed
//! start:     take the arguments from x
//! top:       spend a reduction, test room <- a call to this same body branches here
//! b0 ...     the blocks
//! resumed:   take the result from x[0]
//! dispatch:  switch on the resume index   <- a return to this same body branches here
//! ```
//!
//! `base` is the caller's frame all along, and this body's own frame lies just below it whether
//! or not it is pushed. So popping the frame costs nothing, and a push is one store. The entry
//! tests the stack's limit for all pushes, and shares its way out with the test of the reductions.

mod arith;
mod bits;
mod build_bits;
mod calls;
mod conditions;
mod debugging;
mod descents;
mod failure;
mod floats;
mod formulas;
mod frame;
mod heap;
mod join_bytes;
mod lines;
mod maps;
mod natives;
mod ops;
mod values;

use std::cell::{Cell, OnceCell, RefCell};

use erlcast_abi::code::frame::{HANDLER_MASK, HEADER, RESUME_MASK};
use erlcast_abi::helpers::Stub;
use erlcast_abi::process::Field;
use erlcast_frames::{Action, Plan};
use erlcast_framing::{block, id, point};
use erlcast_ir::analysis::Cfg;
use erlcast_ir::{Block, BlockId, Body, BodyId, Failure, Inst, Op, Terminator, ValueId};
use inkwell::values::BasicValueEnum;
use la_arena::ArenaMap;

use self::debugging::Debugging;
use self::descents::Children;
use self::failure::Fail;
use self::floats::Untested;
use self::values::type_of;
use crate::Error;
use crate::convention::{Machine, State};
use crate::descriptor::Descriptor;
use crate::llvm::{Int, Label, Llvm, Odds, Variable};
use crate::unit::Shared;

pub(crate) fn emit<'a>(shared: &'a Shared<'a, '_>, id: BodyId) -> Result<(), Error> {
    let (body, plan) = (&shared.unit.bodies[id], shared.form.plan(id));
    let resumes = (plan.handlers.len() + plan.calls.len() + plan.safepoints.len()) as u32;
    let limits =
        [("calls", resumes, RESUME_MASK), ("handlers", plan.handlers.len() as u32, HANDLER_MASK)];
    if let Some((what, count, limit)) = limits.into_iter().find(|it| it.1 > it.2) {
        let message = format!("{} has {count} {what}, and the limit is {limit}", body.name);
        return Err(Error::Unsupported(message));
    }
    let emitter = Emitter::new(shared, id, plan, resumes);
    emitter.function();
    let code = emitter.return_address();
    let slot_names = emitter.debugging.as_ref().map(Debugging::slot_names);
    emitter.descriptor.into_inner().finish(code, slot_names)
}

struct Emitter<'a, 'ctx> {
    llvm: &'a Llvm<'ctx>,
    shared: &'a Shared<'a, 'ctx>,
    id: BodyId,
    body: &'a Body,
    cfg: Cfg,
    children: Children,
    plan: &'a Plan,
    machine: Machine<'a, 'ctx>,
    descriptor: RefCell<Descriptor<'a, 'ctx>>,
    frame_words: u32,
    /// Whether it calls itself, and not in tail position.
    is_recursive: OnceCell<bool>,
    debugging: Option<Debugging<'a, 'ctx>>,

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
    untested: RefCell<Vec<Untested<'ctx>>>,
    /// The link of an open list that no collection can have made old yet.
    young_link: Cell<Option<ValueId>>,

    labels: ArenaMap<BlockId, Label<'ctx>>,
    top: Label<'ctx>,
    dispatch: Label<'ctx>,
    resumes: RefCell<Vec<(i64, Label<'ctx>)>>,
    exits: Exits<'ctx>,
}

/// The latest copy of a way out, and the number of its uses.
type Exit<'ctx> = Cell<Option<(Label<'ctx>, u32)>>;

/// The most uses of one copy. LLVM's time is cubic in the number of edges that bring it values.
const EXIT_USES: u32 = 32;

/// The ways out that a body's blocks share, each emitted on first use.
#[derive(Default)]
struct Exits<'ctx> {
    returning: Exit<'ctx>,
    polling: Exit<'ctx>,
    failed: Exit<'ctx>,
    aborted: Exit<'ctx>,
}

impl<'a, 'ctx> Emitter<'a, 'ctx> {
    fn new(shared: &'a Shared<'a, 'ctx>, body_id: BodyId, plan: &'a Plan, resumes: u32) -> Self {
        let (llvm, body) = (shared.llvm, &shared.unit.bodies[body_id]);
        let machine = Machine::begin(llvm, shared.functions[body_id]);
        let cfg = Cfg::new(body);
        let debugging = llvm.options.debug.then(|| Debugging::new(shared, body_id, &cfg));
        let frame_words = HEADER + plan.term_slots + plan.raw_slots;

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
        let scratch = (body.blocks.values().flat_map(Block::all_insts))
            .filter(|inst| {
                matches!(&inst.op, Op::MapUpdate(exact) if exact.len() != 1)
                    || matches!(inst.op, Op::BitsBuild(_))
            })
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
            is_recursive: OnceCell::new(),
            debugging,
            base: llvm.variable(llvm.word),
            heap_top: llvm.variable(llvm.word),
            reductions: llvm.variable(llvm.word),
            result: llvm.variable(llvm.word),
            resume: llvm.variable(llvm.word),
            site: llvm.variable(llvm.word),
            scratch: scratch.map(|words| llvm.variable(llvm.word.array_type(words))),
            variables,
            values: RefCell::default(),
            untested: RefCell::default(),
            young_link: Cell::new(None),
            top: llvm.label(),
            labels: cfg.reverse_postorder().iter().map(|&block| (block, llvm.label())).collect(),
            dispatch: llvm.label(),
            cfg,
            children: descents::children(body),
            resumes: RefCell::default(),
            exits: Exits::default(),
        }
    }

    fn function(&self) {
        let (llvm, state) = (self.llvm, self.machine.incoming());
        llvm.set(self.base, state.frame);
        llvm.set(self.heap_top, state.heap_top);
        llvm.set(self.reductions, state.reductions);
        self.lines().inspect(|lines| lines.arrive(self.machine.field(Field::Pid)));
        if self.is_resumed() {
            let resumed = llvm.aside(|| {
                llvm.set(self.result, self.machine.incoming_x(0));
                llvm.set(self.resume, state.resume);
                llvm.jump(self.dispatch);
            });
            let odds = if self.plan.calls.is_empty() { Odds::Likely } else { Odds::Even };
            llvm.require(llvm.eq(state.resume, 0), odds, resumed);
        }
        let params = self.body.params();
        params
            .iter()
            .enumerate()
            .for_each(|(at, &it)| self.define(it, self.machine.incoming_x(at)));
        llvm.jump(self.top);

        llvm.at(self.top);
        let stop = llvm.aside(|| {
            let descriptor = self.descriptor.borrow().address();
            self.stub(Stub::PreemptEntry, llvm.get(self.base), descriptor, &self.ints(params));
        });
        if self.plan.polls_at_entry {
            self.poll(stop);
        }
        self.require_room(stop);
        llvm.jump(self.labels[Body::ENTRY]);
        self.cfg.reverse_postorder().iter().for_each(|&block| self.block(block));

        for (block, handler) in &self.plan.handlers {
            self.lines().inspect(|lines| lines.enter(id(block.0)));
            self.resume_here(handler.resume);
            self.perform(&handler.actions);
            llvm.jump(self.labels[id(block.0)]);
        }
        llvm.at(self.dispatch);
        self.lines().inspect(|lines| lines.enter(Body::ENTRY));
        llvm.set(self.base, llvm.add(llvm.get(self.base), llvm.bytes(self.frame_words)));
        self.publish(|| self.own_frame());
        llvm.switch(
            llvm.get(self.resume),
            &self.resumes.borrow(),
            llvm.aside(|| llvm.unreachable()),
        );
    }

    fn is_resumed(&self) -> bool {
        !self.plan.calls.is_empty() || !self.plan.safepoints.is_empty()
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
        self.lines().inspect(|lines| lines.enter(id));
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
        self.young_link.set(None);
        let reservations = self.reservations(insts);
        let mut index = 0;
        while let Some(inst) = insts.get(index) {
            self.test_floats_before(inst);
            self.perform_before(id, index);
            self.reserve(reservations[index]);
            let length = self.formula_length(id, index).max(1);
            match length {
                1 => self.inst(id, index, inst, &Fail::leave(inst.site)),
                _ => self.formula(id, index, length),
            }
            index += length;
        }
        self.test_floats();
        self.perform_before(id, insts.len());
        self.terminator(id);
        self.lines().inspect(|lines| lines.leave(id));
    }

    fn inst(&self, block: BlockId, index: usize, inst: &'a Inst, fail: &Fail<'ctx>) {
        self.llvm.step();
        if !matches!(inst.op, Op::Line(_)) {
            self.lines().inspect(|lines| lines.locate(inst.site));
        }
        match &inst.op {
            Op::Call(callee) => {
                self.call(callee, inst, &self.plan.calls[&point(block, index)]);
                self.define(inst.result, self.llvm.get(self.result));
                self.young_link.set(None);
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
                let then = self.descend(*test, args[0], self.edge(id, 0, *then));
                self.test(*test, args, then, self.edge(id, 1, *otherwise));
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
                self.lines().inspect(|lines| lines.locate(*site));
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

    /// Starts the block that resume index `index` leads to.
    fn resume_here(&self, index: u32) {
        let label = self.llvm.label();
        self.resumes.borrow_mut().push((index.into(), label));
        self.llvm.at(label);
        self.show_saved(index);
    }

    /// One of the [`Exits`]. Under `-g` each use has its own, so that it is on the line of that use.
    fn exit(&self, shared: &Exit<'ctx>, emit: impl FnOnce()) -> Label<'ctx> {
        let most = if self.debugging.is_some() { 1 } else { EXIT_USES };
        let open = shared.get().filter(|&(_, uses)| uses < most);
        let (label, uses) = open.unwrap_or_else(|| (self.llvm.aside(emit), 0));
        shared.set(Some((label, uses + 1)));
        label
    }

    fn state(&self, frame: Int<'ctx>, resume: Int<'ctx>) -> State<'ctx> {
        let (heap_top, reductions) = (self.llvm.get(self.heap_top), self.llvm.get(self.reductions));
        State { frame, heap_top, reductions, resume }
    }

    fn stub(&self, stub: Stub, frame: Int<'ctx>, operand: Int<'ctx>, x: &[Int<'ctx>]) {
        self.machine.transfer(self.llvm.code_address(stub.symbol()), self.state(frame, operand), x);
    }
}
