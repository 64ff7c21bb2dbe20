//! One property for each pass, against plain searches of the graph, and some for the whole.

use std::collections::BTreeSet;

use erlcast_frames::*;

use crate::generate::for_all_graphs;
use crate::machine::{run_framed, run_plain};
use crate::toy::Toy;

/// The places to which control goes from `at`.
fn after(toy: &Toy, at: Point) -> Vec<Point> {
    let code = toy.block(at.block);
    if (at.index as usize) < code.steps.len() {
        return vec![Point { index: at.index + 1, ..at }];
    }
    code.successors().into_iter().map(start).collect()
}

fn start(block: Block) -> Point {
    Point { block, index: 0 }
}

fn step(toy: &Toy, at: Point) -> Step {
    toy.block(at.block).all_steps().swap_remove(at.index as usize)
}

/// The places that are reached from `pending`, going on only from those that `pass`.
fn search(toy: &Toy, mut pending: Vec<Point>, pass: impl Fn(Point) -> bool) -> BTreeSet<Point> {
    let mut found = BTreeSet::new();
    while let Some(at) = pending.pop() {
        if found.insert(at) && pass(at) {
            pending.extend(after(toy, at));
        }
    }
    found
}

fn points(toy: &Toy) -> BTreeSet<Point> {
    search(toy, vec![start(Block(0))], |_| true)
}

fn calls(toy: &Toy) -> Vec<Point> {
    points(toy).into_iter().filter(|&at| step(toy, at).calls).collect()
}

/// The values that a path from one of `from` reads before it defines them.
fn needed(toy: &Toy, from: &[Point]) -> BTreeSet<Value> {
    let variables = (0..toy.value_count() as u32).map(Value);
    let is_needed = |&value: &Value| {
        let binds = |at: Point| at.index == 0 && toy.block(at.block).params.contains(&value);
        let reached =
            search(toy, from.to_vec(), |at| !binds(at) && step(toy, at).def != Some(value));
        reached.into_iter().any(|at| !binds(at) && step(toy, at).uses.contains(&value))
    };
    variables.filter(|&value| toy.class(value) != Class::Constant).filter(is_needed).collect()
}

fn needed_across(toy: &Toy, call: Point) -> BTreeSet<Value> {
    let mut values = needed(toy, &after(toy, call));
    values.retain(|&value| Some(value) != step(toy, call).def);
    values
}

#[test]
fn every_cycle_polls_and_only_cycles_do() {
    for_all_graphs(|toy| {
        let heads = place_safepoints(&Flow::read(toy)).loop_heads;
        for at in points(toy).into_iter().filter(|at| at.index == 0) {
            let is_head = heads.contains(&at.block);
            let pass = |other: Point| is_head || !heads.contains(&other.block);
            assert_eq!(search(toy, after(toy, at), pass).contains(&at), is_head, "{at:?}");
        }
    });
}

#[test]
fn a_return_polls_exactly_if_a_continuation_allocated() {
    for_all_graphs(|toy| {
        let polls = place_safepoints(&Flow::read(toy));
        let quiet = |at: Point| {
            !(step(toy, at).calls || (at.index == 0 && polls.loop_heads.contains(&at.block)))
        };
        let resumed =
            search(toy, calls(toy).iter().flat_map(|&at| after(toy, at)).collect(), quiet);
        let allocations = resumed.into_iter().filter(|&at| quiet(at) && step(toy, at).allocates);
        let mut ends = search(toy, allocations.collect(), quiet);
        ends.retain(|&at| quiet(at) && after(toy, at).is_empty());
        ends.retain(|at| matches!(toy.exit(at.block), Exit::Return(_)));
        assert_eq!(polls.returns, ends.iter().map(|at| at.block).collect());
    });
}

#[test]
fn liveness_agrees_with_a_search() {
    for_all_graphs(|toy| {
        let liveness = find_liveness(&Flow::read(toy));
        for block in toy.reachable(|_| false) {
            assert_eq!(
                BTreeSet::from_iter(liveness.live_in(block).iter()),
                needed(toy, &[start(block)])
            );
        }
        assert_eq!(liveness.calls().map(|(at, _)| at).collect::<Vec<_>>(), calls(toy));
        for (at, across) in liveness.calls() {
            assert_eq!(BTreeSet::from_iter(across.iter()), needed_across(toy, at));
        }
    });
}

#[test]
fn handlers_are_the_failure_blocks_of_calls() {
    for_all_graphs(|toy| {
        let handlers = number_handlers(&Flow::read(toy));
        let failures = calls(toy).into_iter().filter_map(|at| Some(after(toy, at).get(1)?.block));
        assert_eq!(BTreeSet::from_iter(handlers.keys().copied()), failures.collect());
        assert!(handlers.values().copied().eq(1..=handlers.len() as u32));
    });
}

#[test]
fn each_continuation_has_its_own_index_and_its_handler() {
    for_all_graphs(|toy| {
        let flow = Flow::read(toy);
        let (polls, handlers) = (place_safepoints(&flow), number_handlers(&flow));
        let split = split_at_continuations(&flow, &polls, &handlers);
        assert_eq!(Vec::from_iter(split.calls.keys().copied()), calls(toy));
        assert!(split.loop_heads.keys().eq(&polls.loop_heads));
        let mut indices: Vec<_> =
            handlers.values().chain(split.loop_heads.values()).copied().collect();
        for (&at, &(resume, handler)) in &split.calls {
            assert_eq!(handler, after(toy, at).get(1).map_or(0, |next| handlers[&next.block]));
            indices.push(resume);
        }
        indices.sort_unstable();
        assert!(indices.iter().copied().eq(1..=indices.len() as u32));
    });
}

#[test]
fn a_block_saves_only_for_a_call_and_reloads_only_for_a_use() {
    for_all_graphs(|toy| {
        let flow = Flow::read(toy);
        let spills = spill(&flow, &place_safepoints(&flow), &find_liveness(&flow));
        let mut saved = BTreeSet::new();
        for (&at, moves) in &spills.before {
            assert!(moves.reloads.iter().all(|value| step(toy, at).uses.contains(value)));
            for &value in &moves.saves {
                assert!(step(toy, at).calls && needed_across(toy, at).contains(&value));
                assert!(saved.insert((at.block, value)), "{value:?} is saved twice");
            }
        }
    });
}

#[test]
fn a_function_without_calls_moves_nothing_on_its_fast_path() {
    for_all_graphs(|toy| {
        let mut toy = toy.clone();
        for code in &mut toy.blocks {
            code.steps.iter_mut().for_each(|step| step.calls = false);
            if let Exit::Invoke { step, .. } = &mut code.exit {
                step.calls = false;
            }
        }
        let liveness = find_liveness(&Flow::read(&toy));
        // With more, a loop has the values that it does not read saved beforehand.
        if toy.reachable(|_| false).iter().all(|&block| liveness.live_in(block).len() <= 24) {
            let plan = lower(&toy);
            assert!(plan.before.is_empty() && plan.edges.is_empty(), "{}", toy.show(&plan));
        }
    });
}

#[test]
fn values_that_outlive_a_call_have_disjoint_slots_of_their_class() {
    for_all_graphs(|toy| {
        let flow = Flow::read(toy);
        let liveness = find_liveness(&flow);
        let slots =
            share_slots(&flow, &liveness, &spill(&flow, &place_safepoints(&flow), &liveness));
        for (_, across) in liveness.calls() {
            let mut taken = BTreeSet::new();
            for value in across.iter() {
                match (toy.class(value), slots.of(value)) {
                    (Class::Term, Some(Slot::Term(index))) => {
                        assert!(index < slots.term_slots && taken.insert(Slot::Term(index)));
                    }
                    (Class::Raw { words }, Some(Slot::Raw(first))) => {
                        assert!(first + words <= slots.raw_slots);
                        assert!((first..first + words).all(|word| taken.insert(Slot::Raw(word))));
                    }
                    other => panic!("{value:?}: {other:?}"),
                }
            }
        }
    });
}

#[test]
fn no_dead_slot_is_a_root() {
    for_all_graphs(|toy| {
        let plan = lower(toy);
        let terms = |values: BTreeSet<Value>| {
            values.into_iter().filter(|&value| toy.class(value) == Class::Term).count()
        };
        for (&at, call) in &plan.calls {
            assert_eq!(call.roots.len(), terms(needed_across(toy, at)));
        }
        for (&block, safepoint) in &plan.safepoints {
            // The same graph, in which the head's parameters are bound before it starts.
            let mut bound = toy.clone();
            bound
                .blocks
                .push(crate::toy::ToyBlock { params: Vec::new(), ..toy.block(block).clone() });
            let live = needed(&bound, &[start(Block(toy.block_count() as u32))]);
            assert_eq!(safepoint.call.roots.len(), terms(live));
        }
    });
}

#[test]
fn every_push_is_needed_on_some_path() {
    for_all_graphs(|toy| {
        let plan = lower(toy);
        let has_push = |actions: &&mut Vec<Action>| actions.contains(&Action::Push);
        for index in 0.. {
            let mut without = plan.clone();
            let slow_paths = without.safepoints.values_mut().map(|it| &mut it.suspend);
            let lists = without.before.values_mut().chain(without.edges.values_mut());
            let Some(actions) = lists.chain(slow_paths).filter(has_push).nth(index) else { break };
            actions.retain(|&action| action != Action::Push);
            assert_eq!(check(toy, &without).map_err(|error| error.fault), Err(Fault::NoFrame));
        }
    });
}

#[test]
fn plans_satisfy_the_checker() {
    for_all_graphs(|toy| {
        let plan = lower(toy);
        assert_eq!(check(toy, &plan), Ok(()), "{}", toy.show(&plan));
        assert_eq!(plan, lower(toy));
    });
}

#[test]
fn frame_form_computes_the_same() {
    for_all_graphs(|toy| {
        let plan = lower(toy);
        for seed in 0..8 {
            let expected = run_plain(toy, seed).unwrap();
            assert_eq!(run_framed(toy, &plan, seed), Ok(expected), "{}", toy.show(&plan));
        }
    });
}
