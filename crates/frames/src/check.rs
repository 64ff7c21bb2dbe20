//! A checker of plans that shares no analysis with the passes.
//!
//! [`shape`] looks at the tables, the indices and the polls. [`demands`] follows every value
//! from its uses back to its definition, through the registers and slots that the plan names.

mod demands;
mod shape;

use std::fmt;

use crate::{Block, Exit, Graph, Plan, Point, Slot, Step, Value};

/// Checks that running `graph` under `plan` is safe on every path and computes the same.
///
/// # Errors
///
/// The first fault that it finds.
pub fn check(graph: &impl Graph, plan: &Plan) -> Result<(), CheckError> {
    let blocks = reachable(graph);
    shape::check(graph, &blocks, plan)?;
    demands::check(graph, &blocks, plan)
}

/// A fault in a plan, and where it shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CheckError {
    /// The step or exit. A fault on an edge or in a handler's actions is put at the exit that
    /// leads there, and one at a loop head at its first step.
    pub at: Point,
    /// What is wrong.
    pub fault: Fault,
}

/// What can be wrong with a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// The value is read from its register after this call or safepoint destroyed it.
    Destroyed(Value),
    /// The value is read on a path that has not defined it.
    Undefined(Value),
    /// The value is reloaded from a slot to which it was not saved since it was defined.
    NotSaved(Value, Slot),
    /// The value is reloaded from a slot that a save here overwrites.
    Overwritten(Value, Slot),
    /// The slot is outside the frame, or of another class than the value.
    WrongSlot(Value, Slot),
    /// The term slot is read later, but the collector would not update it.
    MissingRoot(u32),
    /// The term slot is a root, but nothing reads it later.
    DeadRoot(u32),
    /// Some path uses the frame without pushing it.
    NoFrame,
    /// The plan has no entry for this call.
    MissingCall,
    /// The plan has an entry for a place that cannot run it.
    StrayEntry,
    /// The call's handler index is not that of its failure block.
    WrongHandler,
    /// The resume index is taken twice, or lies outside the range for its kind.
    WrongResumeIndex(u32),
    /// A cycle, the entry, or a continuation that allocates gets here without polling.
    MissingPoll,
}

impl fmt::Display for CheckError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "block {}, step {}: {}", self.at.block.0, self.at.index, self.fault)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |slot: &Slot| match slot {
            Slot::Term(index) => format!("term slot {index}"),
            Slot::Raw(index) => format!("raw slot {index}"),
        };
        match self {
            Fault::Destroyed(v) => write!(f, "v{} is used later without a reload", v.0),
            Fault::Undefined(v) => write!(f, "v{} is used where it is not defined", v.0),
            Fault::NotSaved(v, slot) => write!(f, "v{} is not saved to {}", v.0, name(slot)),
            Fault::Overwritten(v, slot) => write!(f, "v{} is overwritten in {}", v.0, name(slot)),
            Fault::WrongSlot(v, slot) => write!(f, "v{} does not fit in {}", v.0, name(slot)),
            Fault::MissingRoot(index) => write!(f, "term slot {index} is live but not a root"),
            Fault::DeadRoot(index) => write!(f, "term slot {index} is a root but not live"),
            Fault::NoFrame => f.write_str("a path uses the frame without pushing it"),
            Fault::MissingCall => f.write_str("the call has no continuation"),
            Fault::StrayEntry => f.write_str("the plan has an entry that cannot run"),
            Fault::WrongHandler => f.write_str("the handler is not the call's failure block"),
            Fault::WrongResumeIndex(index) => write!(f, "resume index {index} is out of place"),
            Fault::MissingPoll => f.write_str("a path gets here without polling"),
        }
    }
}

impl std::error::Error for CheckError {}

/// The code of a reachable block.
struct Code {
    steps: Vec<Step>,
    exit: Exit,
    successors: Vec<Block>,
}

impl Code {
    /// The step at `index`, which may be the invoked one.
    fn step(&self, index: u32) -> Option<&Step> {
        match &self.exit {
            Exit::Invoke { step, .. } if index as usize == self.steps.len() => Some(step),
            _ => self.steps.get(index as usize),
        }
    }

    /// Every step, the invoked one included.
    fn all_steps(&self) -> impl Iterator<Item = &Step> {
        (0..).map_while(|index| self.step(index))
    }
}

/// The reachable blocks.
struct Blocks {
    code: Vec<Option<Code>>,
    postorder: Vec<Block>,
}

impl Blocks {
    fn get(&self, block: Block) -> Option<&Code> {
        self.code.get(block.0 as usize)?.as_ref()
    }

    fn iter(&self) -> impl Iterator<Item = (Block, &Code)> {
        self.postorder.iter().filter_map(|&block| Some((block, self.get(block)?)))
    }
}

fn reachable(graph: &impl Graph) -> Blocks {
    let mut code: Vec<_> = (0..graph.block_count()).map(|_| None).collect();
    let mut postorder = Vec::new();
    let mut pending = vec![(Block(0), false)];
    while let Some((block, is_finished)) = pending.pop() {
        if is_finished {
            postorder.push(block);
        } else if code[block.0 as usize].is_none() {
            let exit = graph.exit(block);
            let successors = match &exit {
                Exit::Jump { target, .. } => vec![*target],
                Exit::Branch { targets, .. } => targets.to_vec(),
                Exit::Invoke { next, failure, .. } => vec![*next, *failure],
                Exit::Return(_) | Exit::Leave(_) => Vec::new(),
            };
            pending.push((block, true));
            pending.extend(successors.iter().map(|&successor| (successor, false)));
            code[block.0 as usize] =
                Some(Code { steps: graph.steps(block).collect(), exit, successors });
        }
    }
    Blocks { code, postorder }
}

fn start(block: Block) -> Point {
    Point { block, index: 0 }
}

/// Fails with `fault` at `at` unless `holds`.
fn ensure(holds: bool, at: Point, fault: Fault) -> Result<(), CheckError> {
    if holds { Ok(()) } else { Err(CheckError { at, fault }) }
}
