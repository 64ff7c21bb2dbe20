//! Two interpreters of the toy IR: a plain one, and a hostile one of frame form.
//!
//! Each step computes a hash of all that the run has read so far, and hashes choose the way.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use erlcast_frames::{Action, Block, Call, Class, Exit, Graph, Plan, Point, Slot, Value};

use crate::toy::Toy;

/// Where a run keeps its values. Errors say what went wrong.
trait Machine {
    fn read(&self, value: Value) -> Result<u64, String>;
    fn write(&mut self, value: Value, number: u64);
    fn enter(&mut self, _block: Block) -> Result<(), String> {
        Ok(())
    }
    fn before(&mut self, _at: Point) -> Result<(), String> {
        Ok(())
    }
    fn call(&mut self, _at: Point) -> Result<(), String> {
        Ok(())
    }
    fn edge(&mut self, _from: Block, _edge: u32) -> Result<(), String> {
        Ok(())
    }
    /// The block at which an exception from the last call resumes.
    fn unwind(&mut self, failure: Block) -> Result<Block, String> {
        Ok(failure)
    }
}

pub(crate) fn run_plain(toy: &Toy, seed: u64) -> Result<u64, String> {
    run(toy, seed, &mut HashMap::new())
}

pub(crate) fn run_framed(toy: &Toy, plan: &Plan, seed: u64) -> Result<u64, String> {
    let (registers, heap) = Default::default();
    run(
        toy,
        seed,
        &mut Framed { toy, plan, registers, heap, epoch: 0, frame: None, handler: 0, seed },
    )
}

fn mix(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn run(toy: &Toy, seed: u64, machine: &mut impl Machine) -> Result<u64, String> {
    let mut hash = seed;
    let mut block = Block(0);
    let mut operands: Vec<_> = toy.params(block).map(|param| mix((seed, param))).collect();
    for _ in 0..40 {
        toy.params(block).zip(&operands).for_each(|(param, &number)| machine.write(param, number));
        machine.enter(block)?;
        let code = toy.block(block);
        let steps = code.all_steps();
        for (step, index) in steps.iter().zip(0..) {
            let at = Point { block, index };
            machine.before(at)?;
            let read = |&value: &Value| match toy.class(value) {
                Class::Constant => Ok(0),
                _ => machine.read(value),
            };
            operands = step.uses.iter().map(read).collect::<Result<_, _>>()?;
            hash = mix((hash, at, &operands));
            if step.calls {
                machine.call(at)?;
            }
            if let Some(def) = step.def.filter(|_| (index as usize) < code.steps.len()) {
                machine.write(def, hash);
            }
        }
        let successors = code.successors();
        let Some(edge) = hash.checked_rem(successors.len() as u64) else { break };
        let next = successors[edge as usize];
        match &code.exit {
            Exit::Invoke { step, .. } if step.calls && edge == 1 => {
                block = machine.unwind(next)?;
                continue;
            }
            Exit::Invoke { step, .. } if edge == 0 => {
                step.def.into_iter().for_each(|def| machine.write(def, hash));
            }
            _ => {}
        }
        machine.edge(block, edge as u32)?;
        block = next;
    }
    Ok(hash)
}

impl Machine for HashMap<Value, u64> {
    fn read(&self, value: Value) -> Result<u64, String> {
        self.get(&value).copied().ok_or_else(|| format!("{value:?} is undefined"))
    }

    fn write(&mut self, value: Value, number: u64) {
        self.insert(value, number);
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Word {
    Poison,
    /// An address in the heap as it was after so many collections.
    Term {
        epoch: u32,
        address: usize,
    },
    /// The n-th word of a raw number.
    Raw {
        part: usize,
        number: u64,
    },
}

struct Frame {
    terms: Vec<Word>,
    raws: Vec<Word>,
}

struct Framed<'a> {
    toy: &'a Toy,
    plan: &'a Plan,
    registers: HashMap<Value, Vec<Word>>,
    heap: Vec<u64>,
    epoch: u32,
    frame: Option<Frame>,
    handler: u32,
    /// Decides which polls take their slow path.
    seed: u64,
}

impl Framed<'_> {
    fn width(&self, value: Value) -> usize {
        if let Class::Raw { words } = self.toy.class(value) { words as usize } else { 1 }
    }

    fn slot(&mut self, value: Value, slot: Slot) -> Result<&mut [Word], String> {
        let width = self.width(value);
        let frame = self.frame.as_mut().ok_or("no frame")?;
        let (words, first) = match (slot, self.toy.class(value)) {
            (Slot::Term(index), Class::Term) => (&mut frame.terms, index as usize),
            (Slot::Raw(index), Class::Raw { .. }) => (&mut frame.raws, index as usize),
            _ => return Err(format!("{value:?} in {slot:?}")),
        };
        words.get_mut(first..first + width).ok_or_else(|| format!("{slot:?} is outside the frame"))
    }

    fn perform(&mut self, actions: Option<&Vec<Action>>) -> Result<(), String> {
        for &action in actions.into_iter().flatten() {
            match action {
                Action::Push => {
                    self.frame.get_or_insert_with(|| Frame {
                        terms: vec![Word::Poison; self.plan.term_slots as usize],
                        raws: vec![Word::Poison; self.plan.raw_slots as usize],
                    });
                }
                Action::Save(value, slot) => {
                    let words = self.registers.get(&value).ok_or("saved poison")?.clone();
                    self.slot(value, slot)?.copy_from_slice(&words);
                }
                Action::Reload(value, slot) => {
                    let words = self.slot(value, slot)?.to_vec();
                    self.registers.insert(value, words);
                }
            }
        }
        Ok(())
    }

    /// Poisons the registers, and moves the frame and what its roots reach. The rest is lost.
    fn transfer(&mut self, call: &Call) -> Result<(), String> {
        let old = self.frame.take().ok_or("a call without a frame")?;
        let mut terms = vec![Word::Poison; old.terms.len()];
        let mut heap = Vec::new();
        for root in call.roots.iter() {
            let number =
                self.load(*old.terms.get(root as usize).ok_or("a root outside the frame")?)?;
            terms[root as usize] = Word::Term { epoch: self.epoch + 1, address: heap.len() };
            heap.push(number);
        }
        self.frame = Some(Frame { terms, raws: old.raws });
        (self.heap, self.epoch, self.handler) = (heap, self.epoch + 1, call.handler);
        self.registers.clear();
        Ok(())
    }

    fn load(&self, word: Word) -> Result<u64, String> {
        match word {
            Word::Term { epoch, address } if epoch == self.epoch => Ok(self.heap[address]),
            _ => Err(format!("{word:?} is not a term")),
        }
    }
}

impl Machine for Framed<'_> {
    fn read(&self, value: Value) -> Result<u64, String> {
        let words = self.registers.get(&value).ok_or_else(|| format!("{value:?} is poisoned"))?;
        let Word::Raw { number, .. } = words[0] else { return self.load(words[0]) };
        let is_whole =
            words.iter().enumerate().all(|(part, word)| *word == Word::Raw { part, number });
        if is_whole { Ok(number) } else { Err(format!("{value:?} is torn")) }
    }

    fn write(&mut self, value: Value, number: u64) {
        let words = if self.toy.class(value) == Class::Term {
            self.heap.push(number);
            vec![Word::Term { epoch: self.epoch, address: self.heap.len() - 1 }]
        } else {
            (0..self.width(value)).map(|part| Word::Raw { part, number }).collect()
        };
        self.registers.insert(value, words);
    }

    fn enter(&mut self, block: Block) -> Result<(), String> {
        self.seed = mix(self.seed);
        if let Some(safepoint) = self.plan.safepoints.get(&block).filter(|_| self.seed & 1 == 0) {
            self.perform(Some(&safepoint.suspend))?;
            self.transfer(&safepoint.call)?;
            self.perform(Some(&safepoint.restore))?;
        }
        Ok(())
    }

    fn before(&mut self, at: Point) -> Result<(), String> {
        self.perform(self.plan.before.get(&at))
    }

    fn call(&mut self, at: Point) -> Result<(), String> {
        self.transfer(self.plan.calls.get(&at).ok_or("an unknown call")?)
    }

    fn edge(&mut self, from: Block, edge: u32) -> Result<(), String> {
        self.perform(self.plan.edges.get(&(from, edge)))
    }

    fn unwind(&mut self, _failure: Block) -> Result<Block, String> {
        let mut handlers = self.plan.handlers.iter();
        let (&block, handler) =
            handlers.find(|(_, it)| it.resume == self.handler).ok_or("uncaught")?;
        self.perform(Some(&handler.actions))?;
        Ok(block)
    }
}
