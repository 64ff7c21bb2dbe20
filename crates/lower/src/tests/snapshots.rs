//! What each construct becomes.

use erlcast_ir::verify;
use erlcast_sema::interface;
use erlcast_syntax::parse_text;
use erlcast_term::Mfa;
use expect_test::{Expect, expect};

use super::lower;
use crate::{Provenance, generated_unit, lower_function, native_unit, native_units};

#[track_caller]
fn check(forms: &str, expect: Expect) {
    expect.assert_eq(&lower(forms).iter().map(ToString::to_string).collect::<String>());
}

#[test]
fn clauses_share_their_tests() {
    check(
        "f({a, X}) -> X; f({b, 1}) -> one; f({b, X}) when X > 1 -> many; f(_) -> no.",
        expect![[r#"
            body0 m:f/1 {
            b0(%0):
              if is_tuple[2](%0) then b1 else b7
            b1:
              %1 = element[0](%0)
              switch %1 [a: b2, b: b3] else b7
            b2:
              %2 = element[1](%0)
              return %2
            b3:
              %3 = element[1](%0)
              if exact(%3, 1) then b4 else b5
            b4:
              return one
            b5:
              if less(1, %3) then b6 else b7
            b6:
              return many
            b7:
              return no
            }
        "#]],
    );
}

#[test]
fn bitstring_clauses_share_the_size_test_and_split_off_only_their_own_rest() {
    check(
        "f(<<$a, Rest/binary>>) -> Rest; f(<<$b, _/binary>>) -> b; f(<<>>) -> empty.",
        expect![[r#"
            body0 m:f/1 {
              @0 = m:f/1 row 0
            b0(%0):
              if is_bitstring(%0) then b1 else b8
            b1:
              %1 = bit_size(%0)
              %2 = int_and(%1, int(7))
              if exact(%2, int(0)) then b2 else b8
            b2:
              if less(%1, int(8)) then b3 else b5
            b3:
              if exact(%1, int(0)) then b4 else b8
            b4:
              return empty
            b5:
              %3 = bits_read[integer sized](%0, int(0), int(8))
              switch %3 [97: b6, 98: b7] else b8
            b6:
              %4 = int_sub(%1, int(8))
              %5 = bits_read[bits](%0, int(8), %4)
              return %5
            b7:
              return b
            b8:
              raise function_clause(%0) @0
            }
        "#]],
    );
}

#[test]
fn conditions_make_no_booleans() {
    check(
        "f(A, B) -> case A < 1 andalso not is_atom(B) of true -> yes; false -> no end.",
        expect![[r#"
            body0 m:f/2 {
            b0(%0, %1):
              if less(%0, 1) then b1 else b3
            b1:
              if is_atom(%1) then b3 else b2
            b2:
              return yes
            b3:
              return no
            }
        "#]],
    );
}

#[test]
fn failing_guard_tries_next_alternative() {
    check(
        "f(L) when length(L) > 1; L =:= none -> yes.",
        expect![[r#"
        body0 m:f/1 {
          @0 = m:f/1 row 0
        b0(%0):
          invoke %1 = native erlcast:length/1(%0) then b1 else b2
        b1:
          if less(1, %1) then b3 else b2
        b2:
          if exact(%0, none) then b3 else b4
        b3:
          return yes
        b4:
          raise function_clause(%0) @0
        }
    "#]],
    );
}

#[test]
fn guard_of_equalities_is_a_switch() {
    check(
        "f(C) when C =:= $a; C =:= $b orelse C == eof -> yes; f(_) -> no.",
        expect![[r#"
        body0 m:f/1 {
        b0(%0):
          switch %0 [97: b1, 98: b1, eof: b1] else b2
        b1:
          return yes
        b2:
          return no
        }
    "#]],
    );
}

#[test]
fn branches_pass_on_the_variables_that_are_used() {
    check(
        "f(A) -> case A of {X} -> Y = 1; X -> Y = 2 end, [X].",
        expect![[r#"
        body0 m:f/1 {
        b0(%0):
          if is_tuple[1](%0) then b1 else b2
        b1:
          %1 = element[0](%0)
          jump b3(%1)
        b2:
          jump b3(%0)
        b3(%2):
          %3 = cons(%2, [])
          return %3
        }
    "#]],
    );
}

#[test]
fn constant_subterms_are_one_constant() {
    check(
        "-record(r, {a = 1 bsl 4, b}).\nf(X) -> {X, [#r{}, #{k => <<\"é\"/utf8, 1:4>>}, fun lists:seq/2, -#r.b]}.",
        expect![[r#"
            body0 m:f/1 {
            b0(%0):
              %1 = tuple(%0, [{r,16,undefined},#{k => <<195,169,1:4>>},fun lists:seq/2,-3])
              return %1
            }
        "#]],
    );
}

#[test]
fn record_update_is_one_copy() {
    check(
        "-record(r, {a, b, c}).\nf(R) -> R#r{c = 1, a = R}.",
        expect![[r#"
        body0 m:f/1 {
          @0 = m:f/1 row 0
        b0(%0):
          if is_tuple[4](%0) then b1 else b3
        b1:
          %1 = element[0](%0)
          if exact(%1, r) then b2 else b3
        b2:
          %2 = update_tuple[4: 1, 3](%0, %0, 1)
          return %2
        b3:
          raise tagged(badrecord, %0) @0
        }
    "#]],
    );
}

#[test]
fn native_record_is_read_by_name() {
    check(
        "-record #p{x = 0}.\nf(#p{x = X}) -> #p{x = X}.",
        expect![[r#"
            body0 m:f/1 {
              @0 = m:f/1 row 0
            b0(%0):
              if is_record(%0) then b1 else b5
            b1:
              %1 = native erlcast:record_definition/1(%0)
              %2 = element[1](%1)
              if exact(%2, p) then b2 else b5
            b2:
              %3 = element[0](%1)
              if exact(%3, m) then b3 else b5
            b3:
              invoke %4 = native erlcast:record_get/2(%0, x) then b4 else b5
            b4:
              %5 = tuple(%4)
              %6 = native erlcast:record_new/2({m,p,false,{x}}, %5)
              return %6
            b5:
              raise function_clause(%0) @0
            }
        "#]],
    );
}

#[test]
fn map_with_constant_keys_is_built_at_once() {
    check(
        "f(X) -> #{b => X, a => 1}.",
        expect![[r#"
            body0 m:f/1 {
            b0(%0):
              %1 = map({a,b}, 1, %0)
              return %1
            }
        "#]],
    );
}

#[test]
fn natives_and_apply_are_direct() {
    check(
        "f(M, L) -> apply(lists, seq, [1, hd(L)]), M:g(), length(L).",
        expect![[r#"
            body0 m:f/2 {
              @0 = m:f/2 row 0
              @1 = m:f/2 row 1
              @2 = m:f/2 row 2
              @3 = m:f/2 row 3
            b0(%0, %1):
              %2 = native erlang:hd/1(%1) @0
              %3 = call remote lists:seq/2(1, %2) @1
              invoke %4 = native erlcast:lookup/3(%0, g, 0) then b1 else b3
            b1:
              jump b2
            b2:
              %5 = call fun(%4) @2
              %6 = call native erlang:length/1(%1) @3
              return %6
            b3:
              %7 = native erlcast:refuse_call/3(%0, g, []) @2
              raise error([]) @2
            }
        "#]],
    );
}

#[test]
fn funs_capture_and_call_themselves() {
    check(
        "f(X) -> fun Loop(0) -> X; Loop(N) -> Loop(N - 1) end.",
        expect![[r#"
        body0 m:f/1 {
        b0(%0):
          %1 = fun body1(%0)
          return %1
        }
        body1 m:'-f/1-Loop/1-0-'/1 is_fun {
          @0 = m:'-f/1-Loop/1-0-'/2 row 0 of m:f/1
        b0(%0, %1):
          %2 = captured[0](%1)
          if exact(%0, 0) then b1 else b2
        b1:
          return %2
        b2:
          %3 = sub(%0, 1) @0
          tail_call body1(%3, %1)
        }
    "#]],
    );
}

#[test]
fn comprehension_is_a_loop() {
    check(
        "f(L) -> [X || {X} <- L].",
        expect![[r#"
        body0 m:f/1 {
          @0 = m:f/1 row 0
        b0(%0):
          %1 = list_open()
          jump b1(%0, %1)
        b1(%2, %3):
          if is_cons(%2) then b2 else b5
        b2:
          %4 = head(%2)
          if is_tuple[1](%4) then b3 else b4
        b3:
          %5 = element[0](%4)
          %6 = tail(%2)
          %7 = list_append(%3, %5)
          jump b1(%6, %7)
        b4:
          %8 = tail(%2)
          jump b1(%8, %3)
        b5:
          if exact(%2, []) then b6 else b8
        b6:
          jump b7(%3)
        b7(%9):
          %10 = list_close(%1, %9, [])
          return %10
        b8:
          raise tagged(bad_generator, %2) @0
        }
    "#]],
    );
}

#[test]
fn unused_comprehension_builds_nothing() {
    check(
        "f(L) -> [m:g(X) || X <:- L], ok.",
        expect![[r#"
        body0 m:f/1 {
          @0 = m:f/1 row 0
          @1 = m:f/1 row 1
          @2 = m:f/1 row 2
        b0(%0):
          jump b1(%0)
        b1(%1):
          if is_cons(%1) then b2 else b3
        b2:
          %2 = head(%1)
          %3 = tail(%1)
          %4 = call remote m:g/1(%2) @0
          jump b1(%3)
        b3:
          if exact(%1, []) then b4 else b6
        b4:
          jump b5
        b5:
          return ok
        b6:
          if is_cons(%1) then b7 else b8
        b7:
          %5 = head(%1)
          raise tagged(badmatch, %5) @1
        b8:
          raise tagged(bad_generator, %1) @2
        }
    "#]],
    );
}

#[test]
fn generator_over_a_sequence_counts() {
    check(
        "f(N) -> [m:g(I) || I <- lists:seq(1, N)], ok.",
        expect![[r#"
        body0 m:f/1 {
          @0 = m:f/1 row 0
          @1 = m:f/1 row 1
        b0(%0):
          if is_integer(%0) then b1 else b6
        b1:
          %1 = sub(1, 1) @0
          if less(%0, %1) then b6 else b2
        b2:
          jump b3(1)
        b3(%2):
          if less(%0, %2) then b4 else b5
        b4:
          jump b7
        b5:
          %3 = add(%2, 1) @0
          %4 = call remote m:g/1(%2) @1
          jump b3(%3)
        b6:
          %5 = call remote lists:seq/2(1, %0) @0
          jump b7
        b7:
          return ok
        }
    "#]],
    );
}

#[test]
fn receive_without_clauses_looks_at_no_message() {
    let text = lower("f(T) -> receive after T -> ok end.")[0].to_string();
    assert!(text.contains("receive_wait") && !text.contains("receive_peek"), "{text}");
}

#[test]
fn message_that_is_compared_with_its_own_part_is_no_bound_variable() {
    assert!(!lower("f() -> receive M = {M} -> M end.")[0].to_string().contains("receive_from"));
}

#[test]
fn after_body_is_written_once() {
    check(
        "f() -> try m:body() after m:cleanup() end.",
        expect![[r#"
        body0 m:f/0 {
          @0 = m:f/0 row 0
          @1 = m:f/0 row 1
        b0:
          invoke %0 = call remote m:body/0() @0 then b1 catch b2
        b1:
          jump b3([], %0, [])
        b2:
          %1 = caught_class()
          %2 = caught_reason()
          %3 = caught_trace()
          jump b3(%1, %2, %3)
        b3(%4, %5, %6):
          %7 = call remote m:cleanup/0() @1
          if exact(%4, []) then b4 else b5
        b4:
          return %5
        b5:
          raise again(%4, %5, %6)
        }
    "#]],
    );
}

#[test]
fn receive_names_what_every_clause_needs() {
    check(
        "f(Ref) -> receive {Ref, X} -> X; {down, Ref} -> down after 0 -> late end.",
        expect![[r#"
            body0 m:f/1 {
              @0 = m:f/1 row 0
            b0(%0):
              %1 = native erlcast:receive_from/1(%0)
              jump b1
            b1:
              invoke %2 = native erlcast:receive_peek/0() then b2 else b9
            b2:
              if is_tuple[2](%2) then b3 else b8
            b3:
              %3 = element[0](%2)
              if exact(%3, %0) then b4 else b5
            b4:
              %4 = element[1](%2)
              %5 = native erlcast:receive_take/0()
              return %4
            b5:
              if exact(%3, down) then b6 else b8
            b6:
              %6 = element[1](%2)
              if exact(%6, %0) then b7 else b8
            b7:
              %7 = native erlcast:receive_take/0()
              return down
            b8:
              %8 = native erlcast:receive_next/0()
              jump b1
            b9:
              %9 = call native erlcast:receive_wait/1(0) @0
              if exact(%9, true) then b10 else b1
            b10:
              return late
            }
        "#]],
    );
}

#[test]
fn unbound_variable_raises() {
    check(
        "f() -> X.",
        expect![[r#"
        body0 m:f/0 {
          @0 = m:f/0 row 0
        b0:
          raise error(illegal_expr) @0
        }
    "#]],
    );
}

#[test]
fn moving_a_function_changes_only_its_lines() {
    let lower = |text: &str| {
        let module = parse_text(text).module;
        let (function, source) = module.functions().next().unwrap();
        let lowered = lower_function(&interface(&module), function);
        let lines: Vec<_> = lowered.locations.iter().map(|it| it.position(source).line).collect();
        (interface(&module), lowered, lines)
    };
    let before = lower("-module(m). -record(r, {a = m:g()}). f(X) -> {#r{}, X + 1}.");
    let after = lower("-module(m).\n-record(r, {a = m:g()}).\nf(X) ->\n{#r{},\nX + 1}.");
    assert_eq!((before.0, before.1), (after.0, after.1));
    assert_eq!((before.2, after.2), (vec![1, 1], vec![4, 5]));
}

#[test]
fn module_has_functions_without_source() {
    let text = "-module(m). -vsn(1). -compile([export_all]). -callback c() -> ok.
                -record #p{x, y = 2}. -export_record([p]). f() -> ok.";
    let interface = interface(&parse_text(text).module);
    let mut printed = String::new();
    for function in &interface.generated {
        let unit = generated_unit(&interface, &Provenance::default(), function).unwrap();
        assert_eq!(verify(&unit), Ok(()));
        if function.arity == 0 {
            printed += &unit.to_string();
        }
    }
    expect![[r#"
        body0 m:'-records-'/0 {
        b0:
          return #{p => {{m,p,true,{x,y}},[x,{y,2}]}}
        }
        body0 m:module_info/0 {
        b0:
          return [{module,m},{exports,[{f,0},{behaviour_info,1},{module_info,0},{module_info,1}]},{attributes,[{vsn,[1]}]},{compile,[]},{md5,<<0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0>>}]
        }
    "#]].assert_eq(&printed);
}

#[test]
fn natives_and_type_tests_have_wrappers_without_a_frame() {
    for name in native_units() {
        assert_eq!(native_unit(&name).map(|unit| verify(&unit)), Some(Ok(())), "{name}");
    }
    assert_eq!(native_unit(&Mfa::new("lists", "map", 2)), None);
    let wrappers = [("is_atom", 1), ("-", 1), ("apply", 2)]
        .map(|(name, arity)| native_unit(&Mfa::new("erlang", name, arity)).unwrap().to_string());
    expect![[r#"
        body0 erlang:is_atom/1 {
        b0(%0):
          if is_atom(%0) then b1 else b2
        b1:
          jump b3(true)
        b2:
          jump b3(false)
        b3(%1):
          return %1
        }
        body0 erlang:'-'/1 {
        b0(%0):
          %1 = negate(%0)
          return %1
        }
        body0 erlang:apply/2 {
        b0(%0, %1):
          tail_call native erlang:apply/2(%0, %1)
        }
    "#]]
    .assert_eq(&wrappers.concat());
}
