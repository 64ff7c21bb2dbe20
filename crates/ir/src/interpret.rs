//! The reference interpreter: what a unit means.
//!
//! It runs one process, with a dictionary and a mailbox, and is written to be plainly right, not
//! fast. Where generated code would trust an earlier test, it checks. No term here is a pid, so the
//! process counts as registered under the name `self`, and `self ! Message` reaches it.
//!
//! ```
//! use erlcast_abi::Word;
//! use erlcast_ir::{interpret::Interpreter, parse};
//! use erlcast_term::Term;
//!
//! let units = [parse("body0 m:double/1 { b0(%0): %1 = add(%0, %0) return %1 }")?];
//! let mut interpreter = Interpreter::new(&units, Word::Bits64, 1_000);
//! assert_eq!(interpreter.call(&units[0].name, vec![Term::Int(21)]), Ok(Term::Int(42)));
//! # Ok::<(), erlcast_ir::ParseError>(())
//! ```

mod effects;
mod mailbox;
#[cfg(test)]
mod tests;
mod trace;

use erlcast_abi::Word;
use erlcast_abi::code::Raise;
use erlcast_term::{MAX_DEPTH, Mfa, Term};
use la_arena::ArenaMap;
use rustc_hash::FxHashMap;

use self::effects::State;
use crate::evaluate::{self, Fault};
use crate::{
    BlockId, Body, BodyId, Callee, Caught, Failure, Inst, Op, SiteId, Terminator, Unit, ValueId,
};

/// Why a call gave no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It raised an exception that nothing caught.
    Raised(Exception),
    /// It ran for too long, or made too large a term.
    OutOfFuel,
    /// It needs something that the interpreter lacks.
    Unsupported(String),
    /// It did what has no meaning, such as taking the head of an atom.
    Undefined(String),
}

/// An exception.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exception {
    /// `error`, `exit` or `throw`.
    pub class: Term,
    /// The reason.
    pub reason: Term,
    /// A list of `{Module, Function, Arity | Arguments, [{row, Row}]}`, without frames for natives.
    pub trace: Term,
}

/// Runs verified units.
///
/// A closure appears in a result as an external fun, whose name stands for its body's name and
/// its captured values.
pub struct Interpreter<'a> {
    units: FxHashMap<&'a Mfa, &'a Unit>,
    word: Word,
    fuel: u64,
    stack: Vec<Frame<'a>>,
    state: State<'a>,
    /// What the latest handler was entered for.
    caught: Option<Exception>,
}

#[derive(Clone, Copy)]
struct Code<'a> {
    unit: &'a Unit,
    body: &'a Body,
}

impl<'a> Code<'a> {
    fn new(unit: &'a Unit, body: BodyId) -> Code<'a> {
        Code { unit, body: &unit.bodies[body] }
    }
}

struct Frame<'a> {
    code: Code<'a>,
    values: ArenaMap<ValueId, Term>,
    block: BlockId,
    /// The instruction that is running. The terminator follows the last.
    at: usize,
}

impl<'a> Frame<'a> {
    fn terminator(&self) -> Option<&'a Terminator> {
        let block = &self.code.body.blocks[self.block];
        (self.at == block.insts.len()).then_some(&block.terminator)
    }

    fn inst(&self) -> Option<&'a Inst> {
        let block = &self.code.body.blocks[self.block];
        block.insts.get(self.at).or(block.terminator.inst())
    }

    fn site(&self) -> Option<SiteId> {
        match self.terminator() {
            Some(Terminator::Raise { site, .. }) => *site,
            _ => self.inst()?.site,
        }
    }

    fn read(&self, values: &[ValueId]) -> Vec<Term> {
        let read = |&it| self.code.body.constant(it).unwrap_or_else(|| &self.values[it]).clone();
        values.iter().map(read).collect()
    }

    fn enter(&mut self, block: BlockId, args: Vec<Term>) {
        (self.block, self.at) = (block, 0);
        self.values.extend(self.code.body.blocks[block].params.iter().copied().zip(args));
    }

    fn finish_inst(&mut self, result: Term) {
        self.values.insert(self.inst().expect("an instruction is running").result, result);
        match self.terminator() {
            Some(Terminator::Invoke { next, .. }) => self.enter(*next, Vec::new()),
            _ => self.at += 1,
        }
    }
}

/// What a step leaves to do.
enum Next {
    Continue,
    /// Gives a result to the instruction that the top frame is running.
    Deliver(Term),
}

impl<'a> Interpreter<'a> {
    /// An interpreter for `units`. Each step, and each part of a new term, costs a unit of `fuel`.
    pub fn new(
        units: impl IntoIterator<Item = &'a Unit>,
        word: Word,
        fuel: u64,
    ) -> Interpreter<'a> {
        let units = units.into_iter().map(|unit| (&unit.name, unit)).collect();
        Interpreter { units, word, fuel, stack: Vec::new(), state: State::default(), caught: None }
    }

    /// Calls the function `name`.
    pub fn call(&mut self, name: &Mfa, args: Vec<Term>) -> Result<Term, Stop> {
        self.stack.clear();
        let mut outcome = self.enter_function(name, args);
        loop {
            match outcome {
                Ok(Next::Continue) => {}
                Ok(Next::Deliver(result)) => match self.stack.last_mut() {
                    Some(frame) => frame.finish_inst(result),
                    None => return Ok(result),
                },
                Err(Stop::Raised(exception)) => self.unwind(exception)?,
                Err(stop) => return Err(stop),
            }
            outcome = self.spend().and_then(|()| self.step());
        }
    }

    fn spend(&mut self) -> Result<(), Stop> {
        self.fuel = self.fuel.checked_sub(1).ok_or(Stop::OutOfFuel)?;
        Ok(())
    }

    /// Pays for a new term, so that no term is too deep or too large to compare.
    fn spend_on(&mut self, term: &Term) -> Result<(), Stop> {
        let mut work = vec![(term, 0)];
        while let Some((term, depth)) = work.pop() {
            self.spend()?;
            let inner = |it| (it, depth + 1);
            match term {
                _ if depth > MAX_DEPTH => return Err(Stop::OutOfFuel),
                Term::Tuple(items) => work.extend(items.iter().map(inner)),
                Term::List(list) => work.extend(list.items.iter().chain([&list.tail]).map(inner)),
                Term::Map(pairs) => work.extend(pairs.iter().flat_map(|(k, v)| [k, v]).map(inner)),
                Term::Bits(bits) => (0..bits.len / 8).try_for_each(|_| self.spend())?,
                _ => {}
            }
        }
        Ok(())
    }

    fn top(&mut self) -> &mut Frame<'a> {
        self.stack.last_mut().expect("a function is running")
    }

    fn step(&mut self) -> Result<Next, Stop> {
        let word = self.word;
        let frame = self.top();
        if let Some(inst) = frame.inst() {
            return self.run(inst);
        }
        let (unit, terminator) =
            (frame.code.unit, frame.terminator().expect("no instruction is left"));
        let mut args = frame.read(terminator.uses());
        match terminator {
            Terminator::Jump { target, .. } => frame.enter(*target, args),
            Terminator::Branch { test, then, otherwise, .. } => {
                frame.enter(
                    if evaluate::test(*test, &args, word) { *then } else { *otherwise },
                    args,
                );
            }
            Terminator::Switch { cases, default, .. } => {
                let case = cases.iter().find(|(case, _)| *case == args[0]);
                frame.enter(case.map_or(*default, |(_, block)| *block), args);
            }
            Terminator::Return(_) => {
                self.stack.pop();
                return Ok(Next::Deliver(args.remove(0)));
            }
            Terminator::TailCall { callee, .. } => {
                self.stack.pop();
                return self.transfer(unit, callee, args);
            }
            Terminator::Raise { kind, .. } => return Err(self.raise(*kind, args)),
            Terminator::Invoke { .. } | Terminator::Unreachable => {
                return Err(Stop::Undefined(format!("`unreachable` in {}", frame.code.body.name)));
            }
        }
        Ok(Next::Continue)
    }

    fn run(&mut self, inst: &Inst) -> Result<Next, Stop> {
        let frame = self.top();
        let (code, args) = (frame.code, frame.read(&inst.args));
        let result = match &inst.op {
            Op::Call(callee) => return self.transfer(code.unit, callee, args),
            Op::Caught(part) => self.caught.clone().ok_or(Fault::Undefined).map(|it| match part {
                Caught::Class => it.class,
                Caught::Reason => it.reason,
                Caught::Trace => it.trace,
            }),
            op => self.state.apply(code.unit, op, &args, self.word),
        };
        let guard = match self.top().terminator() {
            Some(Terminator::Invoke { failure: Failure::Guard(block), .. }) => Some(*block),
            _ => None,
        };
        if let (Err(Fault::Error(_) | Fault::Quiet), Some(block)) = (&result, guard) {
            self.top().enter(block, Vec::new());
            return Ok(Next::Continue);
        }
        self.conclude(&inst.op, &args, result)
    }

    fn conclude(
        &mut self,
        op: &Op,
        args: &[Term],
        result: evaluate::Evaluated,
    ) -> Result<Next, Stop> {
        let describe = || format!("{op:?} on {}", Term::list(args.to_vec()));
        match result {
            Ok(result) if op.allocates() => self.spend_on(&result).map(|()| Next::Deliver(result)),
            Ok(result) => Ok(Next::Deliver(result)),
            Err(Fault::Error(reason)) => Err(self.raise(Raise::Error, vec![reason])),
            Err(Fault::Quiet | Fault::Undefined) => Err(Stop::Undefined(describe())),
            Err(Fault::Unknown) => Err(match op {
                Op::Native(native) if native.module == "erlang" => match (native.name, args) {
                    ("error", _) => self.raise(Raise::Error, args.to_vec()),
                    ("exit", [_]) => self.raise(Raise::Exit, args.to_vec()),
                    ("throw", _) => self.raise(Raise::Throw, args.to_vec()),
                    ("raise", _) => self.raise(Raise::Again, args.to_vec()),
                    _ => Stop::Unsupported(describe()),
                },
                _ => Stop::Unsupported(describe()),
            }),
        }
    }

    fn transfer(&mut self, unit: &'a Unit, callee: &Callee, args: Vec<Term>) -> Result<Next, Stop> {
        match (callee, &args[..]) {
            (Callee::Function(name) | Callee::Remote(name), _) => self.enter_function(name, args),
            (Callee::Body(body), _) => self.enter(Code::new(unit, *body), args),
            (Callee::Fun, _) => self.enter_fun(args),
            (Callee::Native(native), [fun, list])
                if (native.module, native.name) == ("erlang", "apply") =>
            {
                match list.as_list() {
                    Some(args) => self.enter_fun(args.iter().chain([fun]).cloned().collect()),
                    None => Err(self.raise(Raise::Error, vec![Term::atom("badarg")])),
                }
            }
            (Callee::Native(native), _) => {
                let op = Op::Native(native);
                let result = self.state.apply(unit, &op, &args, self.word);
                self.conclude(&op, &args, result)
            }
        }
    }

    fn enter_fun(&mut self, mut args: Vec<Term>) -> Result<Next, Stop> {
        let fun = args.pop().expect("the last operand is the fun");
        let reason = match &fun {
            Term::ExternalFun(name) if usize::from(name.arity) == args.len() => {
                let Some(code) = self.state.code(name) else {
                    return self.enter_function(name, args);
                };
                args.push(fun);
                return self.enter(code, args);
            }
            Term::ExternalFun(_) => [Term::atom("badarity"), Term::tuple([fun, Term::list(args)])],
            _ => [Term::atom("badfun"), fun],
        };
        Err(self.raise(Raise::Tagged, reason.into()))
    }

    fn enter_function(&mut self, name: &Mfa, args: Vec<Term>) -> Result<Next, Stop> {
        match self.units.get(name) {
            Some(unit) if args.len() == name.arity.into() => {
                self.enter(Code::new(unit, Unit::MAIN), args)
            }
            _ => Err(Stop::Raised(trace::undefined(&self.stack, name, args))),
        }
    }

    fn enter(&mut self, code: Code<'a>, args: Vec<Term>) -> Result<Next, Stop> {
        self.stack.push(Frame { code, values: ArenaMap::new(), block: Body::ENTRY, at: 0 });
        self.top().enter(Body::ENTRY, args);
        Ok(Next::Continue)
    }

    fn raise(&self, kind: Raise, args: Vec<Term>) -> Stop {
        Stop::Raised(trace::exception(&self.stack, kind, args))
    }

    fn unwind(&mut self, exception: Exception) -> Result<(), Stop> {
        while let Some(frame) = self.stack.last_mut() {
            if let Some(handler) = frame.terminator().and_then(Terminator::handler) {
                frame.enter(handler, Vec::new());
                self.caught = Some(exception);
                return Ok(());
            }
            self.stack.pop();
        }
        Err(Stop::Raised(exception))
    }
}
