//! The checker of the rules that every pass may assume, and must keep.

use std::fmt;

use erlcast_abi::bits::SegmentType;
use erlcast_abi::code::Raise;
use erlcast_abi::term::FLAT_MAP_LIMIT;
use erlcast_term::{Mfa, Term};
use la_arena::{Arena, ArenaMap, Idx};
use rustc_hash::FxHashSet;

use crate::analysis::{Cfg, Dominators, index};
use crate::text::Printer;
use crate::{
    BlockId, Body, Callee, Failure, FloatOp, Inst, Op, Repr, Terminator, Test, Unit, ValueId,
};

/// A rule that a unit breaks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyError {
    /// The name of the body at fault.
    pub body: Mfa,
    /// The block and instruction at fault, as the printer shows them, or nothing.
    pub place: String,
    /// What is wrong.
    pub message: String,
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let VerifyError { body, place, message } = self;
        let comma = if place.is_empty() { "" } else { ", " };
        write!(f, "in {body}{comma}{place}: {message}")
    }
}

impl std::error::Error for VerifyError {}

/// Checks that `unit` is well formed. Of a block that the entry does not reach, it asks only that
/// what it names exists.
pub fn verify(unit: &Unit) -> Result<(), VerifyError> {
    let whole =
        |body: &Mfa, message| VerifyError { body: body.clone(), place: String::new(), message };
    for body in unit.bodies.values() {
        check_ids(unit, body).map_err(|message| whole(&body.name, message))?;
    }
    let is_function = |main: &Body| !main.is_fun && main.params().len() == unit.name.arity.into();
    ensure(
        unit.bodies.values().next().is_some_and(is_function),
        "the first body is not the function",
    )
    .map_err(|message| whole(&unit.name, message))?;
    for body in unit.bodies.values() {
        check_header(body).map_err(|message| whole(&body.name, message))?;
        let cfg = Cfg::new(body);
        let dominators = Dominators::new(&cfg);
        Verifier { unit, body, cfg, dominators, definitions: ArenaMap::new() }.run()?;
    }
    Ok(())
}

type Checked = Result<(), String>;

fn ensure(holds: bool, message: &str) -> Checked {
    if holds { Ok(()) } else { Err(message.to_owned()) }
}

fn exists<T>(arena: &Arena<T>, id: Idx<T>, kind: &str) -> Checked {
    if index(id) < arena.len() { Ok(()) } else { Err(format!("there is no {kind}{}", index(id))) }
}

fn check_ids(unit: &Unit, body: &Body) -> Checked {
    exists(&body.blocks, Body::ENTRY, "b")?;
    for block in body.blocks.values() {
        block.definitions().chain(block.uses()).try_for_each(|it| exists(&body.values, it, "%"))?;
        block.terminator.successors().iter().try_for_each(|&it| exists(&body.blocks, it, "b"))?;
        for inst in block.all_insts() {
            inst.site.iter().try_for_each(|&it| exists(&body.sites, it, "@"))?;
            if let Op::Fun(fun) | Op::Call(Callee::Body(fun)) = inst.op {
                exists(&unit.bodies, fun, "body")?;
            }
        }
        match block.terminator {
            Terminator::Raise { site: Some(site), .. } => exists(&body.sites, site, "@")?,
            Terminator::TailCall { callee: Callee::Body(it), .. } => {
                exists(&unit.bodies, it, "body")?
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_header(body: &Body) -> Checked {
    for (id, site) in body.sites.iter() {
        ensure(site.inlined_at.is_none_or(|at| at < id), "a site precedes the call that holds it")?;
    }
    for value in body.values.values() {
        let fits = matches!(
            (value.repr, &value.constant),
            (Repr::Term, _)
                | (_, None)
                | (Repr::Int, Some(Term::Int(_)))
                | (Repr::Float, Some(Term::Float(_)))
        );
        ensure(fits, "a raw constant is not a number of its kind")?;
    }
    let params = body.params();
    ensure(params.iter().all(|&it| body.values[it].repr == Repr::Term), "an argument is raw")?;
    ensure(params.len() <= 256, "there are too many arguments")?;
    ensure(!body.is_fun || !params.is_empty(), "a fun does not take itself")
}

struct Verifier<'a> {
    unit: &'a Unit,
    body: &'a Body,
    cfg: Cfg,
    dominators: Dominators,
    /// The block of each value, and how many of its instructions cannot use the value.
    definitions: ArenaMap<ValueId, (BlockId, usize)>,
}

impl Verifier<'_> {
    fn run(&mut self) -> Result<(), VerifyError> {
        let (body, printer) = (self.body, Printer::new(self.body));
        let error = |block, text: String, message| {
            let place = format!("b{}{text}", index(block));
            VerifyError { body: body.name.clone(), place, message }
        };
        for id in self.cfg.reverse_postorder().to_vec() {
            self.define(id).and(self.check_edges(id)).map_err(|it| error(id, String::new(), it))?;
        }
        for &id in self.cfg.reverse_postorder() {
            let block = &body.blocks[id];
            for (at, inst) in block.insts.iter().enumerate() {
                self.check_uses(&inst.args, id, at)
                    .and_then(|()| self.check_inst(inst))
                    .and_then(|()| self.check_place(id, at))
                    .map_err(|it| error(id, format!(", `{}`", printer.inst(inst)), it))?;
            }
            let end = &block.terminator;
            self.check_uses(end.uses(), id, block.insts.len())
                .and_then(|()| self.check_terminator(end))
                .map_err(|it| error(id, format!(", `{}`", printer.terminator(end)), it))?;
        }
        Ok(())
    }

    fn define(&mut self, id: BlockId) -> Checked {
        let block = &self.body.blocks[id];
        let params = block.params.iter().map(|&param| (param, (id, 0)));
        let results = block.insts.iter().zip(1..).map(|(inst, after)| (inst.result, (id, after)));
        let invoked = match &block.terminator {
            Terminator::Invoke { inst, next, .. } => Some((inst.result, (*next, 0))),
            _ => None,
        };
        for (value, place) in params.chain(results).chain(invoked) {
            if self.body.constant(value).is_some()
                || self.definitions.insert(value, place).is_some()
            {
                return Err(format!("%{} is defined twice", index(value)));
            }
        }
        Ok(())
    }

    fn check_edges(&self, id: BlockId) -> Checked {
        let sources = self.cfg.predecessors(id);
        let mut ends = sources.iter().map(|&it| &self.body.blocks[it].terminator);
        ensure(id != Body::ENTRY || sources.is_empty(), "an edge leads to the entry")?;
        ensure(
            self.body.blocks[id].params.is_empty()
                || ends.clone().all(|it| matches!(it, Terminator::Jump { .. })),
            "an edge that is no jump leads to a block with parameters",
        )?;
        ensure(
            ends.all(|it| (it.handler() == Some(id)) == self.is_handler(id)),
            "an edge without an exception leads to a handler",
        )
    }

    fn is_handler(&self, id: BlockId) -> bool {
        let first = self.cfg.predecessors(id).first();
        first.is_some_and(|&it| self.body.blocks[it].terminator.handler() == Some(id))
    }

    fn check_uses(&self, values: &[ValueId], block: BlockId, at: usize) -> Checked {
        for &value in values.iter().filter(|&&it| self.body.constant(it).is_none()) {
            let is_available = self.definitions.get(value).is_some_and(|&(home, from)| {
                if home == block { from <= at } else { self.dominators.dominates(home, block) }
            });
            if !is_available {
                return Err(format!("no definition of %{} dominates this use", index(value)));
            }
        }
        Ok(())
    }

    fn check_place(&self, id: BlockId, at: usize) -> Checked {
        let insts = &self.body.blocks[id].insts;
        let is_caught = |at: usize| matches!(insts[at].op, Op::Caught(_));
        ensure(!insts[at].op.fails_quietly(), "it fails quietly, so a guard must invoke it")?;
        ensure(
            !is_caught(at) || self.is_handler(id) && (at == 0 || is_caught(at - 1)),
            "it is not at the start of a handler",
        )
    }

    fn check_inst(&self, inst: &Inst) -> Checked {
        use Repr::{Float, Int, Term as T};
        let args = &inst.args[..];
        let result = self.body.values[inst.result].repr;
        ensure(result == inst.op.result(), "its result is held in the wrong way")?;
        match &inst.op {
            Op::Call(callee) => self.check_call(callee, args),
            Op::Native(native) => {
                ensure(native.is_leaf(), "a native that transfers must be called")?;
                self.terms(args, native.arity.into())
            }
            Op::Arith(op) => self.terms(args, op.function().1.into()),
            Op::Caught(_) | Op::ListOpen => self.terms(args, 0),
            Op::Head | Op::Tail | Op::Element(_) | Op::TupleSize | Op::Captured(_) => {
                self.terms(args, 1)
            }
            Op::BitSize | Op::SegmentBits(_) | Op::UtfBits(_) => self.terms(args, 1),
            Op::Untag | Op::UnboxFloat | Op::ToFloat => self.terms(args, 1),
            Op::Cons | Op::ListAppend | Op::MapGet => self.terms(args, 2),
            Op::ListClose => self.terms(args, 3),
            Op::Tuple => self.terms(args, args.len()),
            Op::Line(names) => self.terms(args, names.len()),
            Op::UpdateTuple { size, indices } => {
                let ascend = indices.is_sorted_by(|a, b| a < b) && indices.last() < Some(size);
                ensure(ascend, "its indices do not ascend within the tuple")?;
                self.terms(args, 1 + indices.len())
            }
            Op::Map => match args.first().and_then(|&keys| self.body.constant(keys)) {
                Some(Term::Tuple(keys)) if keys.len() <= FLAT_MAP_LIMIT => {
                    self.terms(args, 1 + keys.len())
                }
                _ => ensure(false, "its keys are not a constant tuple of a flat map's size"),
            },
            Op::MapUpdate(exact) => self.terms(args, 1 + 2 * exact.len()),
            Op::Fun(fun) => {
                ensure(self.unit.bodies[*fun].is_fun, "its body is not that of a fun")?;
                self.terms(args, args.len())
            }
            Op::BitsRead(segment) => {
                use SegmentType::{Bits, Float, Integer};
                ensure(matches!(segment.ty, Integer | Float | Bits), "it reads a character")?;
                self.reprs(args, &[T, Int, Int])
            }
            Op::BitsReadUtf(_) => self.reprs(args, &[T, Int]),
            Op::BitsBuild(segments) => {
                self.terms(args, segments.iter().map(|it| 1 + usize::from(it.sized)).sum())
            }
            Op::Tag | Op::BoxInt | Op::IntToFloat => self.reprs(args, &[Int]),
            Op::Int(_) => self.reprs(args, &[Int, Int]),
            Op::BoxFloat | Op::Float(FloatOp::Negate | FloatOp::Sqrt) => self.reprs(args, &[Float]),
            Op::Float(_) => self.reprs(args, &[Float, Float]),
        }
    }

    fn check_call(&self, callee: &Callee, args: &[ValueId]) -> Checked {
        let count = match callee {
            Callee::Function(name) | Callee::Remote(name) => name.arity.into(),
            Callee::Body(body) => self.unit.bodies[*body].params().len(),
            Callee::Fun => args.len().clamp(1, 256),
            Callee::Native(native) => {
                ensure(!native.is_leaf(), "a leaf native is not called")?;
                native.arity.into()
            }
        };
        self.terms(args, count)
    }

    fn check_terminator(&self, terminator: &Terminator) -> Checked {
        let repr = |value: &ValueId| self.body.values[*value].repr;
        match terminator {
            Terminator::Jump { target, args } => self.reprs(
                args,
                &self.body.blocks[*target].params.iter().map(repr).collect::<Vec<_>>(),
            ),
            Terminator::Branch { test: Test::Is(_), args, .. } => self.terms(args, 1),
            Terminator::Branch { test: Test::Compare(_), args, .. } => {
                self.reprs(args, &[args.first().map_or(Repr::Term, repr); 2])
            }
            Terminator::Switch { value, cases, .. } => {
                ensure(repr(value) != Repr::Float, "it switches on a raw float")?;
                let mut seen = FxHashSet::default();
                cases.iter().try_for_each(|(case, _)| {
                    let fits = match case {
                        Term::Int(_) => true,
                        Term::Big(_) | Term::Atom(_) | Term::Nil => repr(value) == Repr::Term,
                        _ => false,
                    };
                    ensure(fits, "a case is of the wrong type")?;
                    ensure(seen.insert(case), "a case is repeated")
                })
            }
            Terminator::Invoke { inst, next, failure } => {
                ensure(
                    self.cfg.predecessors(*next).len() == 1,
                    "another edge leads to its success",
                )?;
                match (&inst.op, failure) {
                    (Op::Caught(_), _) => ensure(false, "it is not at the start of a handler"),
                    (Op::Call(_), Failure::Guard(_)) => ensure(false, "a guard calls"),
                    (op, Failure::Catch(_)) if op.fails_quietly() => {
                        ensure(false, "it fails quietly, so a guard must invoke it")
                    }
                    _ => self.check_inst(inst),
                }
            }
            Terminator::Return(value) => self.terms(&[*value], 1),
            Terminator::TailCall { callee, args } => self.check_call(callee, args),
            Terminator::Raise { kind, args, .. } => match kind {
                Raise::Pending => ensure(false, "only a native leaves an exception pending"),
                Raise::Error => self.terms(args, args.len().clamp(1, 3)),
                Raise::Exit | Raise::Throw => self.terms(args, 1),
                Raise::Tagged => self.terms(args, args.len().clamp(1, 255)),
                Raise::FunctionClause => self.terms(args, args.len().min(255)),
                Raise::Badarith => self.terms(args, 0),
                Raise::Again => self.terms(args, 3),
            },
            Terminator::Unreachable => Ok(()),
        }
    }

    fn terms(&self, args: &[ValueId], count: usize) -> Checked {
        self.operands(args, std::iter::repeat_n(Repr::Term, count))
    }

    fn reprs(&self, args: &[ValueId], expected: &[Repr]) -> Checked {
        self.operands(args, expected.iter().copied())
    }

    fn operands(&self, args: &[ValueId], expected: impl ExactSizeIterator<Item = Repr>) -> Checked {
        if args.len() != expected.len() {
            return Err(format!("it has {} operands, and needs {}", args.len(), expected.len()));
        }
        for (at, (&arg, expected)) in args.iter().zip(expected).enumerate() {
            let found = self.body.values[arg].repr;
            if found != expected {
                return Err(format!("operand {at} is held as {found:?}, and not as {expected:?}"));
            }
        }
        Ok(())
    }
}
