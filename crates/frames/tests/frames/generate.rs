//! Random graphs with loops, irreducible ones too, handlers and unreachable blocks.

use erlcast_frames::{Block, Class, Exit, Graph, Step, Value};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner, contextualize_config};
use smallvec::SmallVec;

use crate::toy::{Toy, ToyBlock};

/// Runs `property` on generated graphs. `PROPTEST_CASES` sets how many.
#[track_caller]
pub(crate) fn for_all_graphs(property: impl Fn(&Toy)) {
    let config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let graphs = (1..14_usize, prop::collection::vec(any::<u8>(), 600))
        .prop_map(|(blocks, choices)| generate(blocks, &mut Dice(choices.into_iter())));
    let outcome = TestRunner::new(contextualize_config(config)).run(&graphs, |toy| {
        property(&toy);
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
}

struct Dice(std::vec::IntoIter<u8>);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        usize::from(self.0.next().unwrap_or(0)) % bound
    }

    fn pick<T: Copy>(&mut self, among: &[T]) -> T {
        among[self.below(among.len())]
    }
}

fn generate(count: usize, dice: &mut Dice) -> Toy {
    let mut toy = Toy { blocks: edges(count, dice), classes: vec![Class::Constant] };
    definitions(&mut toy, dice);
    uses(&mut toy, dice);
    toy
}

fn edges(count: usize, dice: &mut Dice) -> Vec<ToyBlock> {
    // A block after an invoke has no other way in, and nothing leads to the entry.
    let invokes: Vec<_> = (0..count).map(|index| index + 2 < count && dice.below(4) == 1).collect();
    let open: Vec<_> = (1..count).filter(|&index| !invokes[index - 1]).collect();
    let block = |index| {
        let later: Vec<_> = open.iter().copied().filter(|&other| other > index).take(3).collect();
        if open.is_empty() || (later.is_empty() && dice.below(3) == 0) {
            return ToyBlock { exit: Exit::Return(Value(0)), ..ToyBlock::default() };
        }
        let kind = dice.below(12);
        let mut target = || {
            let among = if later.is_empty() || dice.below(5) == 1 { &open } else { &later };
            Block(dice.pick(among) as u32)
        };
        let exit = match kind {
            _ if invokes[index] => Exit::Invoke {
                step: Step::default(),
                next: Block(index as u32 + 1),
                failure: target(),
            },
            0 => Exit::Return(Value(0)),
            1 if index > 2 => Exit::Leave(SmallVec::new()),
            1..=5 => Exit::Jump { target: target(), args: SmallVec::new() },
            _ => {
                let targets = (0..2 + kind / 11).map(|_| target()).collect();
                Exit::Branch { uses: SmallVec::new(), targets }
            }
        };
        ToyBlock { exit, ..ToyBlock::default() }
    };
    (0..count).map(block).collect()
}

fn definitions(toy: &mut Toy, dice: &mut Dice) {
    let others = toy.blocks.iter().filter(|code| !matches!(code.exit, Exit::Jump { .. }));
    let without_params: Vec<_> = others.flat_map(ToyBlock::successors).collect();
    let mut define = |dice: &mut Dice| {
        let raw = |words| Class::Raw { words };
        toy.classes.push(dice.pick(&[Class::Term, Class::Term, Class::Term, raw(1), raw(2)]));
        Value(toy.classes.len() as u32 - 1)
    };
    let call_odds = dice.pick(&[2, 4, 12]);
    // Now and then there are more arguments than are kept in registers.
    let arguments = if dice.below(6) == 1 { 30 } else { dice.below(4) };
    for (code, block) in toy.blocks.iter_mut().zip((0..).map(Block)) {
        let params = if block == Block(0) { arguments } else { dice.below(3) };
        if !without_params.contains(&block) {
            code.params = (0..params).map(|_| define(dice)).collect();
        }
        code.steps = vec![Step::default(); dice.below(4)];
        let invoked =
            if let Exit::Invoke { step, .. } = &mut code.exit { Some(step) } else { None };
        for step in code.steps.iter_mut().chain(invoked) {
            step.def = (dice.below(6) != 0).then(|| define(dice));
            step.calls = dice.below(call_odds) == 1;
            step.allocates = dice.below(3) == 1;
        }
    }
}

fn uses(toy: &mut Toy, dice: &mut Dice) {
    let blocks: Vec<_> = (0..toy.block_count() as u32).map(Block).collect();
    let mut available = vec![vec![Value(0)]; blocks.len()];
    for &block in &blocks {
        let code = toy.block(block);
        let results = code.steps.iter().filter_map(|step| step.def);
        let mut exports = vec![(block, code.params.iter().copied().chain(results).collect())];
        if let Exit::Invoke { step, next, .. } = &code.exit {
            exports.push((*next, Vec::from_iter(step.def)));
        }
        for (dominator, values) in exports {
            let free = toy.reachable(|other| other == dominator);
            for &other in blocks.iter().filter(|&&other| other != block && !free.contains(&other)) {
                available[other.0 as usize].extend(&values);
            }
        }
    }
    let arities: Vec<_> = toy.blocks.iter().map(|code| code.params.len()).collect();
    for (code, mut available) in toy.blocks.iter_mut().zip(available) {
        available.extend(&code.params);
        let some = |dice: &mut Dice, available: &[Value]| match dice.below(12) {
            11 => SmallVec::from(available),
            count => (0..count % 3).map(|_| dice.pick(available)).collect(),
        };
        for step in &mut code.steps {
            step.uses = some(dice, &available);
            available.extend(step.def);
        }
        match &mut code.exit {
            Exit::Jump { target, args } => {
                *args = (0..arities[target.0 as usize]).map(|_| dice.pick(&available)).collect();
            }
            Exit::Return(value) => *value = dice.pick(&available),
            Exit::Branch { uses, .. }
            | Exit::Leave(uses)
            | Exit::Invoke { step: Step { uses, .. }, .. } => *uses = some(dice, &available),
        }
    }
}
