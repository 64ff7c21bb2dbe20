//! From BEAM's instructions for one function to the interpreter's.
//!
//! BEAM finds the size of a frame and the handler in force while it runs. Here a descriptor must
//! give both, so the translator follows the paths of the function and carries them along as a
//! [`State`]. The compiler lets paths in different states share a block that only raises, so a
//! label is translated once for each state that reaches it.
//!
//! ```text
//! allocate 1 1                  Push 3
//! try y0 L2                     Load [] y0
//! call 1 f                      Call f, a continuation of 1 slot whose handler is L2
//! try_end y0
//! deallocate 1; return          Return 3
//! ```
//!
//! The compiler also knows that some calls never return, and puts any code after them. So where a
//! path does not fit its state, the translation raises `badfile` there, and the file is not refused.

mod bits;
mod calls;
mod data;
mod operands;
mod predicates;
mod records;

use erlcast_abi::code::{Raise, frame};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::container::Bytes;
use super::module::{Function, Module};
use super::op::{Continuation, Instruction, Op, Reg, Segments, Src};
use super::opcode::Opcode;
use super::{Damage, natives};
use crate::heap::term::Term;

/// How many instructions a byte of code may become. No compiler's output comes near it.
const GROWTH_LIMIT: usize = 32;
const NO_JUMP: i32 = -1;

pub(super) fn function(function: &Function) -> Result<Box<[Instruction]>, Damage> {
    let module = function.module();
    let mut translator = Translator {
        function,
        module,
        labels: labels(&module.code[function.code.clone()])?,
        rest: Bytes(&[]),
        state: State::default(),
        location: 0,
        code: Vec::new(),
        fence: 0,
        blocks: FxHashMap::default(),
        starts: Vec::new(),
        pending: Vec::new(),
    };
    match module.literals.records().filter(|_| function.code.is_empty()) {
        Some(records) => {
            translator.copy(Src::constant(records), Reg::x(0));
            translator.emit(Op::Return(0));
        }
        None if translator.forward_to_native() => {}
        None => translator.all_paths()?,
    }
    Ok(translator.finish())
}

struct Translator<'a> {
    function: &'a Function,
    module: &'a Module,
    labels: FxHashMap<u32, Mark<'a>>,

    /// What follows the part of the path that has been read, and what holds there.
    rest: Bytes<'a>,
    state: State,
    location: u32,

    /// Until [`Translator::finish`], a jump in here is a [`Block`].
    code: Vec<Instruction>,
    /// Something jumps or returns to this index, so nothing before it may absorb what comes after.
    fence: usize,
    blocks: FxHashMap<(u32, State), Block>,
    /// The index of each block's first instruction, once it has one.
    starts: Vec<Option<usize>>,
    pending: Vec<Pending>,
}

/// The code after a label, and the operand of the last `line` before it.
#[derive(Clone, Copy)]
struct Mark<'a> {
    code: Bytes<'a>,
    location: u32,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct State {
    /// The number of `y` registers, if the function has a frame.
    slots: Option<u32>,
    /// The innermost last.
    handlers: SmallVec<[Handler; 2]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Handler {
    Try(u32),
    Catch(u32),
}

/// An index into the starts.
#[derive(Clone, Copy)]
struct Block(i32);

/// A block that something jumps to.
struct Pending {
    block: Block,
    state: State,
    location: u32,
    work: Work,
}

enum Work {
    Label(u32),
    /// Makes the value of a `catch` from an exception, and goes to this label.
    Caught(u32),
    /// Raises from no registers.
    Raise(Raise),
    /// Fails to build a bitstring once more, from segments that are numbered as in the source.
    Rebuild(Segments),
    /// Fails a call of so many arguments, after which come a module and a name that are not atoms.
    RefuseCall(u8),
}

/// Why an instruction was not translated.
enum Fault {
    Damaged(Damage),
    /// It does not fit the state, and so can only be on a path that nothing takes.
    Misfit,
}

impl From<Damage> for Fault {
    fn from(damage: Damage) -> Fault {
        Fault::Damaged(damage)
    }
}

/// Whether a path goes on after an instruction.
#[derive(PartialEq, Eq)]
enum Flow {
    Continues,
    Ends,
}

type Translated<T = Flow> = Result<T, Fault>;

fn labels(code: &[u8]) -> Result<FxHashMap<u32, Mark<'_>>, Damage> {
    let (mut rest, mut location, mut labels) = (Bytes(code), 0, FxHashMap::default());
    while !rest.0.is_empty() {
        match rest.opcode()? {
            Opcode::Label => {
                let label = rest.plain()?;
                labels.insert(label, Mark { code: rest, location });
            }
            opcode @ (Opcode::Line | Opcode::ExecutableLine | Opcode::DebugLine) => {
                location = read_location(&mut rest, opcode)?;
            }
            other => rest.pass(other.operands(), drop)?,
        }
    }
    Ok(labels)
}

fn read_location(rest: &mut Bytes<'_>, opcode: Opcode) -> Result<u32, Damage> {
    let before = usize::from(opcode == Opcode::DebugLine);
    rest.pass(before, drop)?;
    let location = rest.plain()?;
    rest.pass(opcode.operands() - before - 1, drop)?;
    Ok(location)
}

impl Translator<'_> {
    fn all_paths(&mut self) -> Result<(), Damage> {
        if self.function.may_be_nif {
            self.emit(Op::EnterNif(self.function));
        }
        self.block(self.function.label)?;
        self.pending_paths()
    }

    fn pending_paths(&mut self) -> Result<(), Damage> {
        while let Some(Pending { block, state, location, work }) = self.pending.pop() {
            if self.starts[block.0 as usize].is_some() {
                continue;
            }
            (self.state, self.location) = (state, location);
            self.start(block);
            match self.path(work) {
                Ok(()) => {}
                Err(Fault::Damaged(damage)) => return Err(damage),
                Err(Fault::Misfit) => {
                    self.copy(Src::constant(atom!(badfile)), Reg::x(0));
                    self.raise(Raise::Error, 1)?;
                }
            }
            if self.code.len() > GROWTH_LIMIT * self.function.code.len() {
                return Err("its frames are inconsistent");
            }
        }
        Ok(())
    }

    /// Translates from the start of a block until the path ends or joins an earlier one.
    fn path(&mut self, work: Work) -> Translated<()> {
        let mut flow = match work {
            Work::Label(label) => self.seek(label)?,
            Work::Caught(label) => {
                self.emit(Op::Caught);
                let exception = [0, 1, 2].map(|index| Reg::x(index).into());
                self.leaf(natives::caught as *const (), &exception, Reg::x(0), None);
                self.go_to(label)?
            }
            Work::Raise(kind) => self.raise(kind, 0)?,
            Work::RefuseCall(arity) => return self.refuse_call(arity),
            Work::Rebuild(segments) => {
                let failed = self.failure(0)?;
                self.branch(Op::Build { segments: segments.into(), to: Reg::scratch(0) }, failed);
                return Err(Fault::Misfit);
            }
        };
        while flow == Flow::Continues {
            if self.rest.0.is_empty() {
                return Err(Fault::Misfit);
            }
            let opcode = self.rest.opcode()?;
            flow = self.instruction(opcode)?;
        }
        Ok(())
    }

    /// Each family passes on the instructions that are not its own.
    fn instruction(&mut self, opcode: Opcode) -> Translated {
        match opcode {
            Opcode::Label => {
                let label = self.rest.plain()?;
                return Ok(self.go_to(label)?);
            }
            Opcode::Jump => {
                let label = self.label()?;
                return Ok(self.go_to(label)?);
            }
            Opcode::Line | Opcode::ExecutableLine | Opcode::DebugLine => {
                self.location = read_location(&mut self.rest, opcode)?;
            }
            Opcode::TestHeap
            | Opcode::OnLoad
            | Opcode::NifStart
            | Opcode::RecvMarkerBind
            | Opcode::RecvMarkerClear => self.skip(opcode.operands())?,

            Opcode::Allocate | Opcode::AllocateHeap => {
                let slots = self.slot_count()?;
                self.skip(opcode.operands() - 1)?;
                self.state.slots.is_none().then_some(()).ok_or(Fault::Misfit)?;
                self.grow(slots);
            }
            Opcode::Deallocate => self.deallocate()?,
            Opcode::Trim => {
                let (dropped, _remaining) = (self.slot_count()?, self.rest.plain()?);
                let slots = self.state.slots.and_then(|slots| slots.checked_sub(dropped));
                self.resize(Some(slots.ok_or(Fault::Misfit)?));
            }
            Opcode::InitYregs => {
                for _ in 0..self.list()? {
                    let slot = self.register()?;
                    self.copy(Src::constant(Term::NIL), slot);
                }
            }
            Opcode::Return => return self.leave(),

            Opcode::Try | Opcode::Catch => {
                let (slot, label) = (self.register()?, self.label()?);
                self.state.slots.ok_or(Fault::Misfit)?;
                self.copy(Src::constant(Term::NIL), slot);
                let handler = if opcode == Opcode::Try { Handler::Try } else { Handler::Catch };
                self.state.handlers.push(handler(label));
            }
            Opcode::TryEnd | Opcode::CatchEnd | Opcode::TryCase => {
                self.register()?;
                self.state.handlers.pop().ok_or(Fault::Misfit)?;
                if opcode == Opcode::TryCase {
                    // BEAM's raw trace knows its class, which `raise` needs.
                    let elements = [Reg::x(0).into(), Reg::x(2).into()].into();
                    self.emit(Op::Caught);
                    self.emit(Op::Tuple { elements, to: Reg::x(2) });
                }
            }
            _ => return self.call(opcode),
        }
        Ok(Flow::Continues)
    }

    /// The block for a label in the present state.
    fn block(&mut self, label: u32) -> Result<Block, Damage> {
        let key = (label, self.state.clone());
        if let Some(&block) = self.blocks.get(&key) {
            return Ok(block);
        }
        self.labels.get(&label).ok_or("it jumps out of a function")?;
        let block = self.aside(Work::Label(label));
        self.blocks.insert(key, block);
        Ok(block)
    }

    /// A new block, which the caller starts itself.
    fn unplaced(&mut self) -> Block {
        self.starts.push(None);
        Block(self.starts.len() as i32 - 1)
    }

    /// A new block, which is translated later from the present state.
    fn aside(&mut self, work: Work) -> Block {
        let block = self.unplaced();
        self.pending.push(Pending {
            block,
            state: self.state.clone(),
            location: self.location,
            work,
        });
        block
    }

    /// Where an instruction goes that has failed: to a label, or for label 0 to its exception.
    fn failure(&mut self, label: u32) -> Result<Block, Damage> {
        if label == 0 { Ok(self.aside(Work::Raise(Raise::Pending))) } else { self.block(label) }
    }

    /// Goes on at a label, by a jump only if it has been translated already.
    fn go_to(&mut self, label: u32) -> Result<Flow, Damage> {
        let block = self.block(label)?;
        if self.starts[block.0 as usize].is_some() {
            self.branch(Op::Jump, block);
            return Ok(Flow::Ends);
        }
        self.start(block);
        self.seek(label)
    }

    fn seek(&mut self, label: u32) -> Result<Flow, Damage> {
        let mark = self.labels.get(&label).ok_or("it jumps out of a function")?;
        (self.rest, self.location) = (mark.code, mark.location);
        Ok(Flow::Continues)
    }

    fn start(&mut self, block: Block) {
        self.fence = self.code.len();
        self.starts[block.0 as usize] = Some(self.fence);
    }

    fn emit(&mut self, op: Op) {
        self.code.push(Instruction { op, jump: NO_JUMP });
    }

    fn branch(&mut self, op: Op, to: Block) {
        self.code.push(Instruction { op, jump: to.0 });
    }

    /// The last instruction, if it alone leads here and so may absorb the next.
    fn last(&mut self) -> Option<&mut Op> {
        self.code[self.fence..].last_mut().map(|instruction| &mut instruction.op)
    }

    fn copy(&mut self, source: Src, to: Reg) {
        let from = source.register();
        if !source.is_register() {
            self.emit(Op::Load { constant: source, to });
        } else if let Some(last) = self.last()
            && let Op::Move { from: first_from, to: first_to } = *last
        {
            *last = Op::MoveTwo { from: [first_from, from], to: [first_to, to] };
        } else if from != to {
            self.emit(Op::Move { from, to });
        }
    }

    fn frame_words(&self) -> u32 {
        self.state.slots.map_or(0, |slots| frame::HEADER + slots)
    }

    /// Changes the frame at the end that has `y0`.
    fn resize(&mut self, slots: Option<u32>) {
        let before = self.frame_words();
        self.state.slots = slots;
        let after = self.frame_words();
        match self.last() {
            _ if after == before => {}
            _ if after > before => self.emit(Op::Push(after - before)),
            Some(Op::Pop(words)) => *words += before - after,
            _ => self.emit(Op::Pop(before - after)),
        }
    }

    /// Adds slots before `y0`, and a frame for them if there is none.
    fn grow(&mut self, slots: u32) {
        self.resize(Some(self.state.slots.unwrap_or(0) + slots));
    }

    fn deallocate(&mut self) -> Translated<()> {
        let slots = self.slot_count()?;
        if self.state.slots != Some(slots) || !self.state.handlers.is_empty() {
            return Err(Fault::Misfit);
        }
        self.resize(None);
        Ok(())
    }

    /// Takes back a pop that the next instruction does itself, and gives its words.
    fn absorb_pop(&mut self) -> u32 {
        let Some(&mut Op::Pop(words)) = self.last() else { return 0 };
        self.code.pop();
        words
    }

    fn leave(&mut self) -> Translated {
        self.state.slots.is_none().then_some(()).ok_or(Fault::Misfit)?;
        let words = self.absorb_pop();
        self.emit(Op::Return(words));
        Ok(Flow::Ends)
    }

    /// Emits the instruction that `make` builds around a continuation for the present frame.
    fn link(&mut self, make: impl FnOnce(Box<Continuation>) -> Op) -> Result<(), Damage> {
        let handler = match self.state.handlers.last() {
            Some(&Handler::Try(label)) => self.block(label)?,
            Some(&Handler::Catch(label)) => self.aside(Work::Caught(label)),
            None => Block(NO_JUMP),
        };
        let (slots, has_handler) = (self.state.slots.unwrap_or(0), handler.0 != NO_JUMP);
        let place = (self.location, self.code.len() as u32 + 1);
        self.branch(make(Continuation::new(self.function, slots, has_handler, place)), handler);
        Ok(())
    }

    /// Raises in a frame, so that the trace shows this function.
    fn raise(&mut self, kind: Raise, operands: u8) -> Result<Flow, Damage> {
        self.grow(0);
        self.link(Op::Link)?;
        self.emit(Op::Raise(kind, operands));
        Ok(Flow::Ends)
    }

    /// Turns blocks into distances, and tells the continuations where they go on.
    fn finish(self) -> Box<[Instruction]> {
        let mut code = self.code.into_boxed_slice();
        let first = code.as_ptr();
        for (index, Instruction { op, jump }) in code.iter_mut().enumerate() {
            let distance = |block: &mut i32| {
                let start = usize::try_from(*block).ok().and_then(|block| self.starts[block]);
                *block = start.map_or(1, |start| start as i32 - index as i32);
            };
            distance(jump);
            let (continuation, length) = match op {
                Op::Select { cases, .. } | Op::SelectHeader { cases, .. } => {
                    cases.iter_mut().for_each(|case| distance(&mut case.1));
                    continue;
                }
                Op::Link(continuation) => (continuation, 2),
                Op::Call(_, continuation) => (continuation, 1),
                _ => continue,
            };
            continuation.next = first.wrapping_add(index + length);
            continuation.handler = first.wrapping_add(index).wrapping_offset(*jump as isize);
        }
        code
    }
}
