//! A toy compiler that uses nothing of erlcast but frame lowering.
//!
//! It compiles a recursive function over integers to its own IR, asks for a plan, and runs the
//! result on an explicit stack of frames. Registers are wiped at every transfer, and the
//! recursion can be far deeper than the native stack allows.

use erlcast_frames::{Action, Block, Class, Exit, Graph, Plan, Point, Slot, Step, Value};

fn main() {
    println!("fib(20) = {}", run(&compile(&fib()), 20));
    println!("sum(100000) = {}", run(&compile(&sum()), 100_000));
}

/// The body of a function of one argument.
enum Expr {
    Argument,
    Number(i64),
    Add(Box<Expr>, Box<Expr>),
    /// A call of the function itself.
    Recur(Box<Expr>),
    /// The second if the first is positive, and else the third.
    IfPositive(Box<[Expr; 3]>),
}

fn add(left: Expr, right: Expr) -> Expr {
    Expr::Add(Box::new(left), Box::new(right))
}

fn less(by: i64) -> Expr {
    add(Expr::Argument, Expr::Number(-by))
}

fn fib() -> Expr {
    let both = add(Expr::Recur(Box::new(less(1))), Expr::Recur(Box::new(less(2))));
    Expr::IfPositive(Box::new([less(1), both, Expr::Argument]))
}

fn sum() -> Expr {
    let rest = add(Expr::Argument, Expr::Recur(Box::new(less(1))));
    Expr::IfPositive(Box::new([Expr::Argument, rest, Expr::Number(0)]))
}

#[derive(Clone, Copy)]
enum Inst {
    Number(i64),
    Add(Value, Value),
    Recur(Value),
}

#[derive(Default)]
struct Code {
    param: Option<Value>,
    insts: Vec<(Value, Inst)>,
    exit: Option<Exit>,
}

struct Function {
    blocks: Vec<Code>,
    values: u32,
}

const ARGUMENT: Value = Value(0);

fn compile(body: &Expr) -> Function {
    let mut function = Function { blocks: Vec::new(), values: 1 };
    let mut block = function.new_block(Some(ARGUMENT));
    let result = function.expr(body, &mut block);
    function.code(block).exit = Some(Exit::Return(result));
    function
}

impl Function {
    fn code(&mut self, block: Block) -> &mut Code {
        &mut self.blocks[block.0 as usize]
    }

    fn new_block(&mut self, param: Option<Value>) -> Block {
        self.blocks.push(Code { param, ..Code::default() });
        Block(self.blocks.len() as u32 - 1)
    }

    /// Adds `expr` to `block`, which becomes the block in which it ends.
    fn expr(&mut self, expr: &Expr, block: &mut Block) -> Value {
        let result = Value(self.values);
        self.values += 1;
        let inst = match expr {
            Expr::Argument => return ARGUMENT,
            Expr::Number(number) => Inst::Number(*number),
            Expr::Add(left, right) => Inst::Add(self.expr(left, block), self.expr(right, block)),
            Expr::Recur(argument) => Inst::Recur(self.expr(argument, block)),
            Expr::IfPositive(parts) => {
                let uses = vec![self.expr(&parts[0], block)].into();
                let arms = [self.new_block(None), self.new_block(None)];
                self.code(*block).exit = Some(Exit::Branch { uses, targets: arms.into() });
                *block = self.new_block(Some(result));
                for (mut arm, part) in arms.into_iter().zip(&parts[1..]) {
                    let args = vec![self.expr(part, &mut arm)].into();
                    self.code(arm).exit = Some(Exit::Jump { target: *block, args });
                }
                return result;
            }
        };
        self.code(*block).insts.push((result, inst));
        result
    }
}

impl Graph for Function {
    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    fn value_count(&self) -> usize {
        self.values as usize
    }

    fn class(&self, _: Value) -> Class {
        Class::Raw { words: 1 }
    }

    fn params(&self, block: Block) -> impl Iterator<Item = Value> {
        self.blocks[block.0 as usize].param.into_iter()
    }

    fn steps(&self, block: Block) -> impl Iterator<Item = Step> {
        self.blocks[block.0 as usize].insts.iter().map(|&(result, inst)| {
            let (uses, calls) = match inst {
                Inst::Number(_) => (vec![], false),
                Inst::Add(left, right) => (vec![left, right], false),
                Inst::Recur(argument) => (vec![argument], true),
            };
            Step { uses: uses.into(), def: Some(result), calls, allocates: false }
        })
    }

    fn exit(&self, block: Block) -> Exit {
        self.blocks[block.0 as usize].exit.clone().expect("every block is finished")
    }
}

struct Frame {
    resume: u32,
    slots: Vec<i64>,
}

struct Machine<'a> {
    plan: &'a Plan,
    registers: Vec<Option<i64>>,
    /// The frame of the running function, once it has pushed one.
    frame: Option<Frame>,
    callers: Vec<Frame>,
}

impl Machine<'_> {
    fn get(&self, value: Value) -> i64 {
        self.registers[value.0 as usize].expect("the plan reloads what is used")
    }

    fn set(&mut self, value: Value, number: i64) {
        self.registers[value.0 as usize] = Some(number);
    }

    /// Starts or resumes a function, which finds only `value` in the registers.
    fn transfer(&mut self, value: Value, number: i64) {
        self.registers.fill(None);
        self.set(value, number);
    }

    fn slot(&mut self, slot: Slot) -> &mut i64 {
        let (Slot::Raw(index) | Slot::Term(index)) = slot;
        &mut self.frame.as_mut().expect("the plan pushes first").slots[index as usize]
    }

    fn perform(&mut self, actions: Option<&Vec<Action>>) {
        for &action in actions.into_iter().flatten() {
            match action {
                Action::Push => {
                    let slots = vec![0; self.plan.raw_slots as usize];
                    self.frame.get_or_insert(Frame { resume: 0, slots });
                }
                Action::Save(value, slot) => *self.slot(slot) = self.get(value),
                Action::Reload(value, slot) => {
                    let number = *self.slot(slot);
                    self.set(value, number);
                }
            }
        }
    }
}

fn run(function: &Function, argument: i64) -> i64 {
    let plan = &erlcast_frames::lower(function);
    erlcast_frames::check(function, plan).expect("the plan is right");
    let registers = vec![None; function.value_count()];
    let mut machine = Machine { plan, registers, frame: None, callers: Vec::new() };
    let start = |block| Point { block, index: 0 };
    let inst = |at: Point| function.blocks[at.block.0 as usize].insts.get(at.index as usize);

    let mut at = start(Block(0));
    machine.transfer(ARGUMENT, argument);
    loop {
        machine.perform(plan.before.get(&at));
        match inst(at) {
            Some(&(result, Inst::Number(number))) => machine.set(result, number),
            Some(&(result, Inst::Add(left, right))) => {
                machine.set(result, machine.get(left) + machine.get(right));
            }
            Some(&(_, Inst::Recur(argument))) => {
                let frame = machine.frame.take().expect("the plan pushes before a call");
                machine.callers.push(Frame { resume: plan.calls[&at].resume, ..frame });
                machine.transfer(ARGUMENT, machine.get(argument));
                at = start(Block(0));
                continue;
            }
            None => match function.exit(at.block) {
                Exit::Branch { uses, targets } => {
                    let edge = u32::from(machine.get(uses[0]) <= 0);
                    machine.perform(plan.edges.get(&(at.block, edge)));
                    at = start(targets[edge as usize]);
                    continue;
                }
                Exit::Jump { target, args } => {
                    let number = machine.get(args[0]);
                    machine.perform(plan.edges.get(&(at.block, 0)));
                    function.params(target).for_each(|param| machine.set(param, number));
                    at = start(target);
                    continue;
                }
                Exit::Return(value) => {
                    let number = machine.get(value);
                    let Some(caller) = machine.callers.pop() else { return number };
                    let call = plan.calls.iter().find(|(_, call)| call.resume == caller.resume);
                    at = *call.expect("a resume index names a call").0;
                    machine.frame = Some(caller);
                    machine.transfer(inst(at).expect("a call is an instruction").0, number);
                }
                Exit::Invoke { .. } | Exit::Leave(_) => unreachable!("the toy has no exceptions"),
            },
        }
        at.index += 1;
    }
}

#[test]
fn runs_on_explicit_frames() {
    assert_eq!(run(&compile(&fib()), 20), 6765);
    assert_eq!(run(&compile(&sum()), 100_000), 5_000_050_000);
}
