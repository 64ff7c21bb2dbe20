use std::fmt::Write;

use erlcast_abi::Word;
use erlcast_ir::{parse, verify};
use expect_test::{Expect, expect};

use super::{lower, optimise_all};
use crate::Passes;

/// Shows the first function of `source` as the optimiser leaves it.
#[track_caller]
fn check(source: &str, expect: Expect) {
    expect.assert_eq(&optimise_all(&lower(source), &Passes::all(Word::Bits64))[0].to_string());
}

/// Shows what some passes alone make of the blocks of `m:f/2`.
#[track_caller]
fn check_passes(names: &[&str], blocks: &str, expect: Expect) {
    let unit = parse(&format!("body0 m:f/2 {{ b0(%0, %1): {blocks} }}")).unwrap();
    verify(&unit).unwrap();
    expect.assert_eq(&Passes::all(Word::Bits64).run(unit, names, &()).unwrap().to_string());
}

#[test]
fn clean_sees_through_a_cycle_of_parameters() {
    let blocks = "jump b1(%0)
        b1(%2): if is_atom(%1) then b2 else b4
        b2: jump b3(%2)
        b3(%3): jump b1(%3)
        b4: return %2";
    check_passes(
        &["clean"],
        blocks,
        expect![[r#"
        body0 m:f/2 {
        b0(%0, %1):
          jump b1
        b1:
          if is_atom(%1) then b1 else b2
        b2:
          return %0
        }
    "#]],
    );
}

#[test]
fn a_search_for_a_key_is_a_loop_whose_exits_decide_what_follows() {
    check(
        "f(L) -> case lists:keyfind(k, 1, L) of false -> none; T -> {ok, T} end.",
        expect![[r#"
            body0 m:f/1 {
              @0 = m:f/1 row 0
            b0(%0):
              jump b1(%0)
            b1(%1):
              if is_cons(%1) then b2 else b7
            b2:
              %2 = head(%1)
              %3 = tail(%1)
              if is_tuple(%2) then b3 else b6
            b3:
              %4 = tuple_size(%2)
              if less(%4, 1) then b6 else b4
            b4:
              %5 = element[0](%2)
              if exact(%5, k) then b5 else b6
            b5:
              %6 = tuple(ok, %2)
              return %6
            b6:
              jump b1(%3)
            b7:
              if exact(%1, []) then b8 else b9
            b8:
              return none
            b9:
              %7 = call native lists:keyfind/3(k, 1, %0) @0
              unreachable
            }
        "#]],
    );
}

#[test]
fn membership_among_constants_is_a_switch() {
    check(
        "f(X) -> lists:member(X, [a, 1, b, a]).",
        expect![[r#"
        body0 m:f/1 {
        b0(%0):
          switch %0 [a: b1, 1: b1, b: b1] else b2
        b1:
          jump b3(true)
        b2:
          jump b3(false)
        b3(%1):
          return %1
        }
    "#]],
    );
}

#[test]
fn fold_drops_repeated_tests_and_reads_through_tuples() {
    let blocks = "if is_cons(%0) then b1 else b3
        b1: %2 = tuple(%0, %1) %3 = element[0](%2) if is_list(%3) then b2 else b3
        b2: %4 = head(%0) %5 = head(%3) %6 = cons(%4, %5) return %6
        b3: return no";
    check_passes(
        &["fold", "clean"],
        blocks,
        expect![[r#"
        body0 m:f/2 {
        b0(%0, %1):
          if is_cons(%0) then b1 else b2
        b1:
          %2 = head(%0)
          %3 = cons(%2, %2)
          return %3
        b2:
          return no
        }
    "#]],
    );
}

#[test]
fn fold_keeps_the_handler_of_each_step_of_a_float_operation() {
    let blocks = "invoke %2 = divide(%0, %1) then b1 catch b2  b1: return %2  b2: return no";
    check_passes(
        &["fold", "clean"],
        blocks,
        expect![[r#"
        body0 m:f/2 {
        b0(%0, %1):
          invoke %2 = to_float(%0) then b1 catch b4
        b1:
          invoke %3 = to_float(%1) then b2 catch b4
        b2:
          invoke %4 = float_div(%2, %3) then b3 catch b4
        b3:
          %5 = box_float(%4)
          return %5
        b4:
          return no
        }
    "#]],
    );
}

#[test]
fn thread_takes_known_results_past_their_tests() {
    let blocks = "if is_atom(%0) then b1 else b2
        b1: jump b3(error)
        b2: %2 = tuple(ok, %1) jump b3(%2)
        b3(%3): if is_tuple[2](%3) then b4 else b5
        b4: %4 = element[1](%3) return %4
        b5: return none";
    check_passes(
        &["thread", "clean", "fold"],
        blocks,
        expect![[r#"
        body0 m:f/2 {
        b0(%0, %1):
          if is_atom(%0) then b1 else b2
        b1:
          return none
        b2:
          return %1
        }
    "#]],
    );
}

#[test]
fn sink_moves_an_allocation_to_its_branch() {
    let blocks = "%2 = cons(%0, %1) %3 = tuple(%2) if is_atom(%0) then b1 else b2  b1: return %3  b2: return no";
    check_passes(
        &["sink"],
        blocks,
        expect![[r#"
        body0 m:f/2 {
        b0(%0, %1):
          if is_atom(%0) then b1 else b2
        b1:
          %2 = cons(%0, %1)
          %3 = tuple(%2)
          return %3
        b2:
          return no
        }
    "#]],
    );
}

#[test]
fn masked_arithmetic_wraps() {
    check(
        "f(A, B) -> ((A band 16#FFFFFFFF) * (B band 16#FFFFFFFF) + 1) band 16#FFFF.",
        expect![[r#"
        body0 m:f/2 {
          @0 = m:f/2 row 0
          @1 = m:f/2 row 1
        b0(%0, %1):
          %2 = band(%0, 4294967295) @0
          %3 = band(%1, 4294967295) @1
          %4 = untag(%2)
          %5 = untag(%3)
          %6 = int_mul(%4, %5)
          %7 = int_add(%6, int(1))
          %8 = int_and(%7, int(65535))
          %9 = tag(%8)
          return %9
        }
    "#]],
    );
}

#[test]
fn finding_a_key_makes_no_tuple() {
    check(
        "f(M) when is_map(M) -> case maps:find(a, M) of {ok, V} -> V; error -> 0 end.",
        expect![[r#"
            body0 m:f/1 {
              @0 = m:f/1 row 0
              @1 = m:f/1 row 2
            b0(%0):
              if is_map(%0) then b1 else b4
            b1:
              invoke %1 = map_get(%0, a) @0 then b2 else b3
            b2:
              return %1
            b3:
              return 0
            b4:
              raise function_clause(%0) @1
            }
        "#]],
    );
}

#[test]
fn max_is_a_test() {
    check(
        "f(A) -> max(A band 7, 3) + 1.",
        expect![[r#"
            body0 m:f/1 {
              @0 = m:f/1 row 0
            b0(%0):
              %1 = band(%0, 7) @0
              %2 = untag(%1)
              if less(%2, int(3)) then b1 else b2
            b1:
              jump b3(int(3))
            b2:
              jump b3(%2)
            b3(%3: int):
              %4 = tag(%3)
              %5 = untag(%4)
              %6 = int_add(%5, int(1))
              %7 = tag(%6)
              return %7
            }
        "#]],
    );
}

#[test]
fn a_fold_with_a_known_fun_is_a_loop_without_a_tuple() {
    let source = "f(L, K) -> fold(fun(X, {A, B}) -> {B, [X, K | A]} end, {[], []}, L).
        fold(F, A, [H | T]) -> fold(F, F(H, A), T); fold(_, A, _) -> A.";
    check(
        source,
        expect![[r#"
        body0 m:f/2 {
        b0(%0, %1):
          jump b1([], [], %0)
        b1(%2, %3, %4):
          if is_cons(%4) then b2 else b3
        b2:
          %5 = head(%4)
          %6 = tail(%4)
          %7 = cons(%1, %2)
          %8 = cons(%5, %7)
          jump b1(%3, %8, %6)
        b3:
          %9 = tuple(%2, %3)
          return %9
        }
    "#]],
    );
}

#[test]
fn a_constant_that_enters_a_loop_is_not_taken_to_stay() {
    let blocks = "%2 = element[0]({[]}) jump b1(%2)
        b1(%3): if less(%0, %3) then b2 else b3
        b2: return %3
        b3: %4 = cons(a, %3) jump b1(%4)";
    check_passes(
        &["fold"],
        blocks,
        expect![[r#"
        body0 m:f/2 {
        b0(%0, %1):
          jump b1([])
        b1(%2):
          if less(%0, %2) then b2 else b3
        b2:
          return %2
        b3:
          %3 = cons(a, %2)
          jump b1(%3)
        }
    "#]],
    );
}

#[test]
fn inlined_code_keeps_its_frames_and_its_handler() {
    check(
        "f(X) -> try g(X) catch _:_ -> no end. g(X) -> h(-X). h(X) -> m:i(X).",
        expect![[r#"
        body0 m:f/1 {
          @0 = m:f/1 row 0
          @1 = m:g/1 row 0 in @0
        b0(%0):
          invoke %1 = negate(%0) @1 then b1 catch b3
        b1:
          invoke %2 = call m:i/1(%1) @0 then b2 catch b3
        b2:
          return %2
        b3:
          return no
        }
    "#]],
    );
}

#[test]
fn floats_stay_raw_in_a_loop() {
    check(
        "f(X) when X > 9.0 -> X; f(X) -> f(X * X + 0.5).",
        expect![[r#"
        body0 m:f/1 {
          @0 = m:f/1 row 0
          @1 = m:f/1 row 1
        b0(%0):
          jump b1(%0)
        b1(%1):
          if is_float(%1) then b2 else b6
        b2:
          %2 = unbox_float(%1)
          jump b3(%2)
        b3(%3: float):
          if less(float(9.0), %3) then b4 else b5
        b4:
          %4 = box_float(%3)
          jump b8(%4)
        b5:
          %5 = float_mul(%3, %3) @0
          %6 = float_add(%5, float(0.5)) @1
          jump b3(%6)
        b6:
          if less(9.0, %1) then b7 else b9
        b7:
          jump b8(%1)
        b8(%7):
          return %7
        b9:
          %8 = mul(%1, %1) @0
          %9 = to_float(%8) @1
          %10 = float_add(%9, float(0.5)) @1
          %11 = box_float(%10)
          jump b1(%11)
        }
    "#]],
    );
}

#[test]
fn a_match_position_stays_raw_in_a_loop() {
    check(
        "f(<<0, Rest/binary>>) -> f(Rest); f(<<Rest/binary>>) -> Rest.",
        expect![[r#"
        body0 m:f/1 {
          @0 = m:f/1 row 0
        b0(%0):
          if is_bitstring(%0) then b1 else b8
        b1:
          jump b2(int(0))
        b2(%1: int):
          %2 = bit_size(%0)
          %3 = int_sub(%2, %1)
          %4 = int_and(%3, int(7))
          if exact(%4, int(0)) then b3 else b7
        b3:
          if less(%3, int(8)) then b6 else b4
        b4:
          %5 = bits_read[integer sized](%0, %1, int(8))
          if exact(%5, 0) then b5 else b6
        b5:
          %6 = int_add(%1, int(8))
          jump b2(%6)
        b6:
          %7 = bits_read[bits](%0, %1, %3)
          return %7
        b7:
          %8 = bits_read[bits](%0, %1, %3)
          jump b9(%8)
        b8:
          jump b9(%0)
        b9(%9):
          raise function_clause(%9) @0
        }
    "#]],
    );
}

#[test]
fn recursion_under_a_cons_is_a_loop_after_one_round() {
    check(
        "f([H | T]) -> [-H | f(T)]; f(T) -> T.",
        expect![[r#"
        body0 m:f/1 {
          @0 = m:f/1 row 0
          @1 = m:f/1 row 1
          @2 = m:f/1 row 0 in @1
        b0(%0):
          if is_cons(%0) then b1 else b5
        b1:
          %1 = head(%0)
          %2 = tail(%0)
          %3 = negate(%1) @0
          %4 = list_open()
          %5 = list_append(%4, %3)
          jump b2(%2, %5)
        b2(%6, %7):
          if is_cons(%6) then b3 else b4
        b3:
          %8 = head(%6)
          %9 = tail(%6)
          %10 = negate(%8) @2
          %11 = list_append(%7, %10)
          jump b2(%9, %11)
        b4:
          %12 = list_close(%4, %7, %6)
          return %12
        b5:
          return %0
        }
    "#]],
    );
}

#[test]
fn recursion_under_several_conses_starts_again_to_fail() {
    check(
        "f([a | T]) -> [1 | f(T)]; f([_ | T]) -> [2 | f(T)]; f([]) -> [].",
        expect![[r#"
        body0 m:f/1 {
        b0(%0):
          %1 = list_open()
          jump b1(%0, %1)
        b1(%2, %3):
          if is_cons(%2) then b2 else b5
        b2:
          %4 = head(%2)
          if exact(%4, a) then b3 else b4
        b3:
          %5 = tail(%2)
          %6 = list_append(%3, 1)
          jump b1(%5, %6)
        b4:
          %7 = tail(%2)
          %8 = list_append(%3, 2)
          jump b1(%7, %8)
        b5:
          if exact(%2, []) then b6 else b7
        b6:
          %9 = list_close(%1, %3, [])
          return %9
        b7:
          tail_call body1(%0)
        }
        body1 m:f/1 {
          @0 = m:f/1 row 0
          @1 = m:f/1 row 1
          @2 = m:f/1 row 2
        b0(%0):
          if is_cons(%0) then b1 else b4
        b1:
          %1 = head(%0)
          if exact(%1, a) then b2 else b3
        b2:
          %2 = tail(%0)
          %3 = call body1(%2) @0
          %4 = cons(1, %3)
          return %4
        b3:
          %5 = tail(%0)
          %6 = call body1(%5) @1
          %7 = cons(2, %6)
          return %7
        b4:
          if exact(%0, []) then b5 else b6
        b5:
          return []
        b6:
          raise function_clause(%0) @2
        }
    "#]],
    );
}

#[test]
fn leaves_are_not_called() {
    check(
        "f(leaf) -> 0; f({L, R}) -> {f(L), f(R)}.",
        expect![[r#"
        body0 m:f/1 {
          @0 = m:f/1 row 0
          @1 = m:f/1 row 1
          @2 = m:f/1 row 2
        b0(%0):
          if is_tuple[2](%0) then b1 else b10
        b1:
          %1 = element[0](%0)
          %2 = element[1](%0)
          if is_tuple[2](%1) then b4 else b2
        b2:
          if exact(%1, leaf) then b3 else b4
        b3:
          jump b5(0)
        b4:
          %3 = call m:f/1(%1) @0
          jump b5(%3)
        b5(%4):
          if is_tuple[2](%2) then b8 else b6
        b6:
          if exact(%2, leaf) then b7 else b8
        b7:
          jump b9(0)
        b8:
          %5 = call m:f/1(%2) @1
          jump b9(%5)
        b9(%6):
          %7 = tuple(%4, %6)
          return %7
        b10:
          if exact(%0, leaf) then b11 else b12
        b11:
          return 0
        b12:
          raise function_clause(%0) @2
        }
    "#]],
    );
}

#[test]
fn long_functions_shrink_or_grow_in_proportion() {
    let mut source = "g(X) -> {ok, X}.\nclauses(X) -> {ok, Y} = case X of ".to_owned();
    (0..2_000).for_each(|n| write!(source, "{{{n}, V}} when V > {n} -> g(V + {n});").unwrap());
    source += "_ -> error end, Y.\ncalls(V0) -> ";
    (0..2_000).for_each(|n| write!(source, "{{ok, V{}}} = g(V{n} + 1),", n + 1).unwrap());
    let units = lower(&(source + "V2000."));
    for (before, after) in units.iter().zip(optimise_all(&units, &Passes::all(Word::Bits64))) {
        assert!(after.to_string().len() < 2 * before.to_string().len());
    }
}

#[test]
fn a_large_clause_that_ends_a_list_is_not_copied_into_its_loop() {
    let source =
        "f([H | T]) -> [H | f(T)]; f(X) -> n:a(X), n:b(X), n:c(X), n:d(X), n:e(X), n:f(X).";
    check(
        source,
        expect![[r#"
        body0 m:f/1 {
          @0 = m:f/1 row 0
          @1 = m:f/1 row 1
          @2 = m:f/1 row 2
          @3 = m:f/1 row 3
          @4 = m:f/1 row 4
          @5 = m:f/1 row 5
        b0(%0):
          if is_cons(%0) then b1 else b5
        b1:
          %1 = head(%0)
          %2 = tail(%0)
          %3 = list_open()
          %4 = list_append(%3, %1)
          jump b2(%2, %4)
        b2(%5, %6):
          if is_cons(%5) then b3 else b4
        b3:
          %7 = head(%5)
          %8 = tail(%5)
          %9 = list_append(%6, %7)
          jump b2(%8, %9)
        b4:
          %10 = call m:f/1(%5) @0
          %11 = list_close(%3, %6, %10)
          return %11
        b5:
          %12 = call n:a/1(%0) @1
          %13 = call n:b/1(%0) @2
          %14 = call n:c/1(%0) @3
          %15 = call n:d/1(%0) @4
          %16 = call n:e/1(%0) @5
          tail_call n:f/1(%0)
        }
    "#]],
    );
}

#[test]
fn clauses_that_differ_only_in_the_key_share_their_code() {
    check(
        "f(1 = N, L) -> [N | L]; f(5, L) -> [5 | L]; f(7, L) -> [1 | L]; f(N, L) when N > 9 -> [N | L].",
        expect![[r#"
            body0 m:f/2 {
              @0 = m:f/2 row 0
            b0(%0, %1):
              switch %0 [1: b3, 5: b3, 7: b1] else b2
            b1:
              %2 = cons(1, %1)
              return %2
            b2:
              if less(9, %0) then b3 else b4
            b3:
              %3 = cons(%0, %1)
              return %3
            b4:
              raise function_clause(%0, %1) @0
            }
        "#]],
    );
}

#[test]
fn a_square_root_stays_raw() {
    check(
        "f(X) when is_float(X) -> 2.0 * math:sqrt(X * X).",
        expect![[r#"
        body0 m:f/1 {
          @0 = m:f/1 row 0
          @1 = m:f/1 row 1
          @2 = m:f/1 row 2
          @3 = m:f/1 row 3
        b0(%0):
          if is_float(%0) then b1 else b5
        b1:
          %1 = unbox_float(%0)
          %2 = float_mul(%1, %1) @0
          if less(%2, float(0.0)) then b2 else b3
        b2:
          %3 = box_float(%2)
          %4 = native math:sqrt/1(%3) @1
          %5 = unbox_float(%4)
          jump b4(%5)
        b3:
          %6 = float_sqrt(%2) @1
          jump b4(%6)
        b4(%7: float):
          %8 = float_mul(float(2.0), %7) @2
          %9 = box_float(%8)
          return %9
        b5:
          raise function_clause(%0) @3
        }
    "#]],
    );
}
