//! The checker, against plans that were right until the test changed them.

use erlcast_frames::{Action, Block, Call, Plan, Point, Slot, Value, check, lower};
use expect_test::{Expect, expect};

use crate::generate::for_all_graphs;
use crate::machine::{run_framed, run_plain};
use crate::toy::Toy;

const GRAPH: &str = "
    b0 v0 v1 w2:; v3 = call v0 -> b1 b4
    b1:; jump b2 v3
    b2 v4:; branch v4 -> b3 b5
    b3:; v5 = op v4; jump b2 v5
    b4:; return v1
    b5:; call; v6 = alloc v0 v1 w2; return v6";
const CALL: Point = Point { block: Block(0), index: 0 };

#[track_caller]
fn check_mutant(mutate: impl FnOnce(&mut Plan), expect: Expect) {
    let toy = Toy::parse(GRAPH);
    let mut plan = lower(&toy);
    assert_eq!(check(&toy, &plan), Ok(()));
    mutate(&mut plan);
    expect.assert_eq(&check(&toy, &plan).unwrap_err().to_string());
}

fn saves(plan: &mut Plan) -> &mut Vec<Action> {
    plan.before.get_mut(&CALL).unwrap()
}

fn call(plan: &mut Plan) -> &mut Call {
    plan.calls.get_mut(&CALL).unwrap()
}

#[test]
fn wrong_moves_are_found() {
    check_mutant(
        |plan| _ = saves(plan).remove(0),
        expect!["block 0, step 0: a path uses the frame without pushing it"],
    );
    check_mutant(
        |plan| _ = saves(plan).remove(1),
        expect!["block 0, step 0: v0 is not saved to term slot 0"],
    );
    check_mutant(
        |plan| saves(plan).push(Action::Save(Value(0), Slot::Term(1))),
        expect!["block 0, step 0: v1 is overwritten in term slot 1"],
    );
    check_mutant(
        |plan| saves(plan).push(Action::Save(Value(0), Slot::Raw(0))),
        expect!["block 0, step 0: v0 does not fit in raw slot 0"],
    );
    check_mutant(
        |plan| saves(plan).insert(1, Action::Save(Value(3), Slot::Term(0))),
        expect!["block 0, step 0: v3 is used where it is not defined"],
    );
    check_mutant(
        |plan| plan.raw_slots = 1,
        expect!["block 0, step 0: v2 does not fit in raw slot 0"],
    );
    check_mutant(
        |plan| plan.before.retain(|&at, _| at == CALL),
        expect!["block 5, step 0: v0 is used later without a reload"],
    );
    check_mutant(
        |plan| _ = plan.edges.insert((Block(0), 1), vec![Action::Push]),
        expect!["block 0, step 0: the plan has an entry that cannot run"],
    );
}

#[test]
fn wrong_roots_are_found() {
    check_mutant(
        |plan| call(plan).roots.remove(1),
        expect!["block 0, step 0: term slot 1 is live but not a root"],
    );
    check_mutant(
        |plan| _ = call(plan).roots.insert(2),
        expect!["block 0, step 0: term slot 2 is a root but not live"],
    );
}

#[test]
fn wrong_indices_are_found() {
    check_mutant(
        |plan| call(plan).handler = 0,
        expect!["block 0, step 0: the handler is not the call's failure block"],
    );
    check_mutant(
        |plan| call(plan).resume = 3,
        expect!["block 5, step 0: resume index 3 is out of place"],
    );
    check_mutant(
        |plan| plan.calls.clear(),
        expect!["block 5, step 0: the call has no continuation"],
    );
}

#[test]
fn missing_polls_are_found() {
    check_mutant(
        |plan| plan.safepoints.clear(),
        expect!["block 2, step 0: a path gets here without polling"],
    );
    check_mutant(
        |plan| plan.polls_at_entry = false,
        expect!["block 0, step 0: a path gets here without polling"],
    );
    check_mutant(
        |plan| plan.polling_returns.clear(),
        expect!["block 5, step 2: a path gets here without polling"],
    );
}

fn action_lists(plan: &mut Plan) -> Vec<&mut Vec<Action>> {
    let handlers = plan.handlers.values_mut().map(|handler| &mut handler.actions);
    let safepoints = plan.safepoints.values_mut().flat_map(|it| [&mut it.suspend, &mut it.restore]);
    plan.before
        .values_mut()
        .chain(plan.edges.values_mut())
        .chain(handlers)
        .chain(safepoints)
        .collect()
}

/// Some changes are harmless, so that the interpreter is the judge of those that pass.
#[test]
fn a_mutant_that_passes_still_runs() {
    for_all_graphs(|toy| {
        let mut plan = lower(toy);
        let lengths: Vec<_> = action_lists(&mut plan).iter().map(|list| list.len()).collect();
        for (list, length) in lengths.into_iter().enumerate() {
            for (index, drops) in
                (0..length.min(3)).flat_map(|index| [(index, true), (index, false)])
            {
                let mut mutant = plan.clone();
                let actions = action_lists(&mut mutant).swap_remove(list);
                match &mut actions[index] {
                    Action::Save(_, slot) | Action::Reload(_, slot) if !drops => {
                        let (Slot::Term(number) | Slot::Raw(number)) = slot;
                        *number ^= 1;
                    }
                    _ => _ = actions.remove(index),
                }
                for seed in (0..4).filter(|_| check(toy, &mutant).is_ok()) {
                    let shown = toy.show(&mutant);
                    assert_eq!(run_framed(toy, &mutant, seed), run_plain(toy, seed), "{shown}");
                }
            }
        }
    });
}

#[test]
fn any_change_of_roots_is_found() {
    for_all_graphs(|toy| {
        let plan = lower(toy);
        for (&at, call) in &plan.calls {
            for slot in 0..plan.term_slots.min(4) {
                let mut call = call.clone();
                if !call.roots.insert(slot) {
                    call.roots.remove(slot);
                }
                let mut mutant = plan.clone();
                mutant.calls.insert(at, call);
                assert!(check(toy, &mutant).is_err());
            }
        }
    });
}
