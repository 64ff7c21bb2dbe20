//! A graph as plain data, with a text form.
//!
//! ```text
//! b0 v0 r1:            a block and its parameters
//!   v2 = call v0 k9    `op`, `alloc` or `call`
//!   w3 = op -> b1 b2   an invoked step
//! b1:
//!   jump b3 v2         or `branch v2 -> b3 b4`, `return v2`, `leave v2`
//! ```
//!
//! A value's letter gives its class: `v` a term, `r` and `w` one and two raw words, `k` a constant.

use std::fmt::Write;

use erlcast_frames::{Action, Block, Call, Class, Exit, Graph, Plan, Point, Slot, Step, Value};

#[derive(Clone, Default)]
pub(crate) struct Toy {
    pub(crate) blocks: Vec<ToyBlock>,
    pub(crate) classes: Vec<Class>,
}

#[derive(Clone)]
pub(crate) struct ToyBlock {
    pub(crate) params: Vec<Value>,
    pub(crate) steps: Vec<Step>,
    pub(crate) exit: Exit,
}

impl Default for ToyBlock {
    fn default() -> Self {
        ToyBlock { params: Vec::new(), steps: Vec::new(), exit: Exit::Leave(Default::default()) }
    }
}

impl ToyBlock {
    pub(crate) fn successors(&self) -> Vec<Block> {
        match &self.exit {
            Exit::Jump { target, .. } => vec![*target],
            Exit::Branch { targets, .. } => targets.to_vec(),
            Exit::Invoke { next, failure, .. } => vec![*next, *failure],
            Exit::Return(_) | Exit::Leave(_) => Vec::new(),
        }
    }

    /// The steps, and the exit as one more.
    pub(crate) fn all_steps(&self) -> Vec<Step> {
        let exit = match self.exit.clone() {
            Exit::Invoke { step, .. } => step,
            Exit::Return(value) => Step { uses: [value][..].into(), ..Step::default() },
            Exit::Jump { args: uses, .. } | Exit::Branch { uses, .. } | Exit::Leave(uses) => {
                Step { uses, ..Step::default() }
            }
        };
        self.steps.iter().cloned().chain([exit]).collect()
    }
}

impl Graph for Toy {
    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    fn value_count(&self) -> usize {
        self.classes.len()
    }

    fn class(&self, value: Value) -> Class {
        self.classes[value.0 as usize]
    }

    fn params(&self, block: Block) -> impl Iterator<Item = Value> {
        self.block(block).params.iter().copied()
    }

    fn steps(&self, block: Block) -> impl Iterator<Item = Step> {
        self.block(block).steps.iter().cloned()
    }

    fn exit(&self, block: Block) -> Exit {
        self.block(block).exit.clone()
    }
}

impl Toy {
    pub(crate) fn block(&self, block: Block) -> &ToyBlock {
        &self.blocks[block.0 as usize]
    }

    /// The blocks that the entry reaches without entering one that is `barred`.
    pub(crate) fn reachable(&self, barred: impl Fn(Block) -> bool) -> Vec<Block> {
        let mut found = vec![Block(0)];
        found.retain(|&entry| !barred(entry));
        let mut next = 0;
        while let Some(&block) = found.get(next) {
            next += 1;
            for successor in self.block(block).successors() {
                if !barred(successor) && !found.contains(&successor) {
                    found.push(successor);
                }
            }
        }
        found
    }

    pub(crate) fn parse(text: &str) -> Toy {
        let mut toy = Toy::default();
        let mut current = 0;
        for line in text.split(['\n', ';']).map(str::trim).filter(|line| !line.is_empty()) {
            let words: Vec<_> = line.trim_end_matches(':').split(' ').collect();
            let (blocks, values): (Vec<&str>, Vec<&str>) = words
                .iter()
                .filter(|word| word.ends_with(|last: char| last.is_ascii_digit()))
                .partition(|word| word.starts_with('b'));
            let blocks: Vec<_> =
                blocks.iter().map(|name| Block(name[1..].parse().unwrap())).collect();
            let mut values: Vec<_> = values.iter().map(|name| toy.value(name)).collect();
            if line.ends_with(':') {
                current = blocks[0].0 as usize;
                toy.blocks.resize(toy.blocks.len().max(current + 1), ToyBlock::default());
                toy.blocks[current].params = values;
                continue;
            }
            toy.blocks[current].exit = match words[0] {
                "jump" => Exit::Jump { target: blocks[0], args: values.into() },
                "branch" => Exit::Branch { uses: values.into(), targets: blocks.into() },
                "return" => Exit::Return(values[0]),
                "leave" => Exit::Leave(values.into()),
                _ => {
                    let step = Step {
                        def: words.contains(&"=").then(|| values.remove(0)),
                        uses: values.into(),
                        calls: words.contains(&"call"),
                        allocates: words.contains(&"alloc"),
                    };
                    let [next, failure] = blocks[..] else {
                        toy.blocks[current].steps.push(step);
                        continue;
                    };
                    Exit::Invoke { step, next, failure }
                }
            };
        }
        toy
    }

    fn value(&mut self, name: &str) -> Value {
        let number: usize = name[1..].parse().unwrap();
        self.classes.resize(self.classes.len().max(number + 1), Class::Constant);
        self.classes[number] = match &name[..1] {
            "v" => Class::Term,
            "r" => Class::Raw { words: 1 },
            "w" => Class::Raw { words: 2 },
            _ => Class::Constant,
        };
        Value(number as u32)
    }

    /// The text form, with the decisions of `plan` in brackets.
    pub(crate) fn show(&self, plan: &Plan) -> String {
        let mut out = String::new();
        let mut line = |text: String| writeln!(out, "{text}").unwrap();
        let poll = if plan.polls_at_entry { ", poll" } else { "" };
        line(format!("[{} term, {} raw{poll}]", plan.term_slots, plan.raw_slots));
        for (code, block) in self.blocks.iter().zip((0..).map(Block)) {
            line(format!("b{}{}:", block.0, self.names(&code.params)));
            if let Some(handler) = plan.handlers.get(&block) {
                line(format!(
                    "  [unwound at {}: {}]",
                    handler.resume,
                    self.actions(&handler.actions)
                ));
            }
            if let Some(it) = plan.safepoints.get(&block) {
                let (suspend, restore) = (self.actions(&it.suspend), self.actions(&it.restore));
                line(format!("  [poll: {suspend}; {}; {restore}]", show_call(&it.call)));
            }
            for (step, index) in code.all_steps().iter().zip(0..) {
                let at = Point { block, index };
                if let Some(actions) = plan.before.get(&at) {
                    line(format!("  [{}]", self.actions(actions)));
                }
                let exit = (index as usize == code.steps.len()).then_some(code);
                let note = match plan.calls.get(&at) {
                    Some(call) => format!(" [{}]", show_call(call)),
                    None if exit.is_some() && plan.polling_returns.contains(&block) => {
                        " [poll]".into()
                    }
                    None => String::new(),
                };
                line(format!("  {}{note}", self.show_step(step, exit)));
            }
            for (&(_, edge), actions) in plan.edges.range((block, 0)..=(block, u32::MAX)) {
                let target = code.successors()[edge as usize];
                line(format!("  [to b{}: {}]", target.0, self.actions(actions)));
            }
        }
        out
    }

    fn show_step(&self, step: &Step, exit_of: Option<&ToyBlock>) -> String {
        let uses = self.names(&step.uses);
        let def = step.def.map_or(String::new(), |def| format!("{} = ", self.name(def)));
        let kind = match (step.calls, step.allocates) {
            (true, _) => "call",
            (false, true) => "alloc",
            (false, false) => "op",
        };
        let Some(code) = exit_of else { return format!("{def}{kind}{uses}") };
        let targets: String =
            code.successors().iter().map(|next| format!(" b{}", next.0)).collect();
        match code.exit {
            Exit::Jump { .. } => format!("jump{targets}{uses}"),
            Exit::Branch { .. } => format!("branch{uses} ->{targets}"),
            Exit::Invoke { .. } => format!("{def}{kind}{uses} ->{targets}"),
            Exit::Return(_) => format!("return{uses}"),
            Exit::Leave(_) => format!("leave{uses}"),
        }
    }

    fn name(&self, value: Value) -> String {
        let letter = match self.class(value) {
            Class::Term => 'v',
            Class::Raw { words: 1 } => 'r',
            Class::Raw { .. } => 'w',
            Class::Constant => 'k',
        };
        format!("{letter}{}", value.0)
    }

    fn names(&self, values: &[Value]) -> String {
        values.iter().map(|&value| format!(" {}", self.name(value))).collect()
    }

    fn actions(&self, actions: &[Action]) -> String {
        let slot = |slot| match slot {
            Slot::Term(index) => format!("term{index}"),
            Slot::Raw(index) => format!("raw{index}"),
        };
        let show = |action: &Action| match *action {
            Action::Push => "push".to_owned(),
            Action::Save(value, to) => format!("{} <- {}", slot(to), self.name(value)),
            Action::Reload(value, from) => format!("{} <- {}", self.name(value), slot(from)),
        };
        actions.iter().map(show).collect::<Vec<_>>().join(", ")
    }
}

fn show_call(call: &Call) -> String {
    let handler =
        if call.handler == 0 { String::new() } else { format!(", handler {}", call.handler) };
    format!("resume {}{handler}, roots {:?}", call.resume, Vec::from_iter(call.roots.iter()))
}

impl std::fmt::Debug for Toy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.show(&Plan::default()))
    }
}
