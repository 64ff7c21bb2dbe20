//! The plans of small functions.

use expect_test::{Expect, expect};

use crate::toy::Toy;

#[track_caller]
fn check(text: &str, expect: Expect) {
    let toy = Toy::parse(text);
    let plan = erlcast_frames::lower(&toy);
    assert_eq!(erlcast_frames::check(&toy, &plan), Ok(()));
    expect.assert_eq(&toy.show(&plan));
}

#[test]
fn only_the_path_that_calls_has_a_frame() {
    check(
        "b0 v0:; branch v0 -> b1 b2
         b1:; return v0
         b2:; v1 = op v0; v2 = call v1; v3 = op v0; v4 = call v3; v5 = alloc v2 v4; return v5",
        expect![[r#"
            [1 term, 0 raw, poll]
            b0 v0:
              branch v0 -> b1 b2
            b1:
              return v0
            b2:
              v1 = op v0
              [push, term0 <- v0]
              v2 = call v1 [resume 1, roots [0]]
              [v0 <- term0]
              v3 = op v0
              [term0 <- v2]
              v4 = call v3 [resume 2, roots [0]]
              [v2 <- term0]
              v5 = alloc v2 v4
              return v5 [poll]
        "#]],
    );
}

#[test]
fn a_value_is_saved_once_and_reloaded_at_its_use() {
    check(
        "b0 v0 v1:; call v0 k9; call; op v0; call v0; return v0",
        expect![[r#"
        [1 term, 0 raw, poll]
        b0 v0 v1:
          [push, term0 <- v0]
          call v0 k9 [resume 1, roots [0]]
          call [resume 2, roots [0]]
          [v0 <- term0]
          op v0
          call v0 [resume 3, roots [0]]
          [v0 <- term0]
          return v0
    "#]],
    );
}

#[test]
fn raw_values_share_slots_of_their_own() {
    check(
        "b0 r0 w1 v2:; call; r3 = op w1; r4 = op; call; leave r0 v2 r3 r4",
        expect![[r#"
        [1 term, 3 raw, poll]
        b0 r0 w1 v2:
          [push, raw0 <- r0, raw1 <- w1, term0 <- v2]
          call [resume 1, roots [0]]
          [w1 <- raw1]
          r3 = op w1
          r4 = op
          [raw1 <- r3, raw2 <- r4]
          call [resume 2, roots [0]]
          [r0 <- raw0, v2 <- term0, r3 <- raw1, r4 <- raw2]
          leave r0 v2 r3 r4
    "#]],
    );
}

#[test]
fn a_join_reloads_on_the_path_that_called() {
    check(
        "b0 v0:; branch v0 -> b1 b2
         b1:; call; jump b2
         b2:; return v0",
        expect![[r#"
            [1 term, 0 raw, poll]
            b0 v0:
              branch v0 -> b1 b2
            b1:
              [push, term0 <- v0]
              call [resume 1, roots [0]]
              jump b2
              [to b2: v0 <- term0]
            b2:
              return v0
        "#]],
    );
}

#[test]
fn a_join_before_a_call_saves_on_the_other_path() {
    check(
        "b0 v0:; branch v0 -> b1 b2
         b1:; call; jump b2
         b2:; call; return v0",
        expect![[r#"
            [1 term, 0 raw, poll]
            b0 v0:
              branch v0 -> b1 b2
              [to b2: push, term0 <- v0]
            b1:
              [push, term0 <- v0]
              call [resume 1, roots [0]]
              jump b2
            b2:
              call [resume 2, roots [0]]
              [v0 <- term0]
              return v0
        "#]],
    );
}

#[test]
fn a_loop_without_calls_spills_on_its_slow_path_alone() {
    check(
        "b0 v0 v1:; jump b1 v0
         b1 v2:; branch v2 -> b2 b3
         b2:; v3 = alloc v2 v1; jump b1 v3
         b3:; return v2",
        expect![[r#"
            [2 term, 0 raw]
            b0 v0 v1:
              jump b1 v0
            b1 v2:
              [poll: push, term0 <- v1, term1 <- v2; resume 1, roots [0, 1]; v1 <- term0, v2 <- term1]
              branch v2 -> b2 b3
            b2:
              v3 = alloc v2 v1
              jump b1 v3
            b3:
              return v2
        "#]],
    );
}

#[test]
fn a_loop_without_calls_has_its_reloads_before_it() {
    check(
        "b0 v0 v1 v2:; call; jump b1 v0
         b1 v3:; branch v3 -> b2 b3
         b2:; v4 = op v3 v1; jump b1 v4
         b3:; return v2",
        expect![[r#"
            [3 term, 0 raw, poll]
            b0 v0 v1 v2:
              [push, term0 <- v0, term1 <- v1, term2 <- v2]
              call [resume 1, roots [0, 1, 2]]
              [v0 <- term0]
              jump b1 v0
              [to b1: v1 <- term1]
            b1 v3:
              [poll: term0 <- v3; resume 2, roots [0, 1, 2]; v1 <- term1, v3 <- term0]
              branch v3 -> b2 b3
            b2:
              v4 = op v3 v1
              jump b1 v4
            b3:
              [v2 <- term2]
              return v2
        "#]],
    );
}

#[test]
fn a_loop_that_calls_saves_its_invariants_before_it() {
    check(
        "b0 v0 v1:; jump b1 v0
         b1 v2:; branch v2 -> b2 b3
         b2:; v3 = op v2; call v1 v2; jump b1 v3
         b3:; return v2",
        expect![[r#"
            [2 term, 0 raw]
            b0 v0 v1:
              jump b1 v0
              [to b1: push, term0 <- v1]
            b1 v2:
              [poll: term1 <- v2; resume 2, roots [0, 1]; v2 <- term1]
              branch v2 -> b2 b3
            b2:
              v3 = op v2
              [v1 <- term0, term1 <- v3]
              call v1 v2 [resume 1, roots [0, 1]]
              [v3 <- term1]
              jump b1 v3
            b3:
              return v2
        "#]],
    );
}

#[test]
fn a_loop_that_seldom_calls_pays_on_that_path() {
    check(
        "b0 v0 v1:; jump b1 v0
         b1 v2:; branch v2 -> b2 b3 b4
         b2:; call; jump b3
         b3:; v3 = op v2 v1; jump b1 v3
         b4:; return v2",
        expect![[r#"
            [2 term, 0 raw]
            b0 v0 v1:
              jump b1 v0
            b1 v2:
              [poll: push, term0 <- v1, term1 <- v2; resume 2, roots [0, 1]; v1 <- term0, v2 <- term1]
              branch v2 -> b2 b3 b4
            b2:
              [push, term0 <- v1, term1 <- v2]
              call [resume 1, roots [0, 1]]
              jump b3
              [to b3: v1 <- term0, v2 <- term1]
            b3:
              v3 = op v2 v1
              jump b1 v3
            b4:
              return v2
        "#]],
    );
}

#[test]
fn a_failure_block_is_entered_by_a_branch_and_by_the_unwinder() {
    check(
        "b0 v0:; v1 = op v0 -> b1 b3
         b1:; v2 = call v1 -> b2 b3
         b2:; return v2
         b3:; v3 = alloc v0; return v3",
        expect![[r#"
            [1 term, 0 raw, poll]
            b0 v0:
              v1 = op v0 -> b1 b3
            b1:
              [push, term0 <- v0]
              v2 = call v1 -> b2 b3 [resume 2, handler 1, roots [0]]
            b2:
              return v2
            b3:
              [unwound at 1: v0 <- term0]
              v3 = alloc v0
              return v3 [poll]
        "#]],
    );
}

#[test]
fn an_irreducible_loop_polls() {
    check(
        "b0 v0:; branch v0 -> b1 b2
         b1:; call; jump b2
         b2:; branch v0 -> b1 b3
         b3:; return v0
         b4:; call; jump b1",
        expect![[r#"
            [1 term, 0 raw, poll]
            b0 v0:
              branch v0 -> b1 b2
            b1:
              [poll: push, term0 <- v0; resume 2, roots [0]; v0 <- term0]
              [push, term0 <- v0]
              call [resume 1, roots [0]]
              jump b2
              [to b2: v0 <- term0]
            b2:
              branch v0 -> b1 b3
            b3:
              return v0
            b4:
              call
              jump b1
        "#]],
    );
}
