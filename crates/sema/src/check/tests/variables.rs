//! Variables and their scopes.

use expect_test::expect;

use super::check;

#[test]
fn unbound_variable_suggests_a_name() {
    check(
        "f(Total) -> Totl + Total.
         g() -> X + _,
             X.",
        expect![[r#"
            1: error[unbound_variable] at `Totl`: variable `Totl` is unbound
               did you mean `Total`?
               fix: `Totl` to `Total`
            2: error[unbound_variable] at `X`: variable `X` is unbound
            2: error[unbound_variable] at `_`: variable `_` is unbound
        "#]],
    );
}

#[test]
fn operands_do_not_see_each_other() {
    check(
        "f() -> {X = 1, X}.
         g() -> {Y = 1, Y = 2}.
         h() -> f(), {Z = 1},
             Z.
         i() -> (Z = f()) andalso Z.",
        expect![[r#"
            1: error[unbound_variable] at `X`: variable `X` is unbound
            4: warning[subexpression_variable] at `Z`: variable `Z` is bound inside another expression
            5: warning[subexpression_variable] at `Z`: variable `Z` is bound inside another expression
        "#]],
    );
}

#[test]
fn variable_of_some_clauses_is_unsafe_once() {
    check(
        "f(A) -> case A of 1 -> X = 1; _ -> ok end,
             X,
             X.
         g() -> receive X -> X after 0 -> ok end, X.
         h(A) -> if A -> X = 1; true -> X = 2 end, X.",
        expect![[r#"
            2: error[unsafe_variable] at `X`: variable `X` is not bound in every clause of the `case`
            4: error[unsafe_variable] at `X`: variable `X` is not bound in every clause of the `receive`
        "#]],
    );
}

#[test]
fn try_catch_maybe_and_shortcuts_bind_unsafely() {
    check(
        "-compile(nowarn_deprecated_catch).
         f() -> try X = 1 of _ -> X
             catch _ -> X end.
         g() -> try X = 1 after ok end, X.
         h() -> catch X = 1, X.
         i() -> maybe X ?= 1, X else _ -> X end.
         j(A) -> A orelse (X = 1), X.",
        expect![[r#"
            3: error[unsafe_variable] at `X`: variable `X` is bound inside `try`, which may not get that far
            4: error[unsafe_variable] at `X`: variable `X` is bound inside `try`, which may not get that far
            5: error[unsafe_variable] at `X`: variable `X` is bound inside `catch`, which may not get that far
            6: error[unsafe_variable] at `X`: variable `X` is bound inside `maybe`, which may not get that far
            7: error[unsafe_variable] at `X`: variable `X` is bound inside `orelse`, which may not get that far
        "#]],
    );
}

#[test]
fn exported_variables() {
    check(
        "f(A) -> case A of 1 -> X = 1; _ -> X = 2 end, X,
             X = 3.
         g() -> begin X = 1 end, X = 1.",
        expect![[r#"
            2: warning[matched_exported_variable] at `X`: variable `X` is already bound inside the `case` above
            3: warning[matched_exported_variable] at `X`: variable `X` is already bound inside the `begin` above
        "#]],
    );
}

#[test]
fn export_vars_is_opt_in() {
    check(
        "-compile(warn_export_vars).
         f(A) -> case A of X -> ok end, X.",
        expect![[r#"
            2: warning[exported_variable] at `X`: variable `X` is bound inside the `case` above
        "#]],
    );
}

#[test]
fn unused_variables_are_reported_for_each_clause() {
    check(
        "f(A, _B) -> case A of {X} -> X;
             [X] -> ok end.
         g() -> fun Loop(Y) -> [ok || Z <- []] end.
         h(A, A) -> ok.",
        expect![[r#"
            2: warning[unused_variable] at `X`: variable `X` is unused
               fix: `X` to `_X`
            3: warning[unused_variable] at `fun`: the fun never uses its name `Loop`
            3: warning[unused_variable] at `Y`: variable `Y` is unused
               fix: `Y` to `_Y`
            3: warning[unused_variable] at `Z`: variable `Z` is unused
               fix: `Z` to `_Z`
        "#]],
    );
}

#[test]
fn heads_and_generators_shadow() {
    check(
        "f(X) -> fun(X) -> X end.
         g(X) -> [X || X <- X].
         h(F) -> {F, fun F() -> F end}.
         i(K) -> fun(#{K := V}, <<_:K>>) -> V end.",
        expect![[r#"
            1: warning[unused_variable] at `X`: variable `X` is unused
               fix: `X` to `_X`
            1: warning[shadowed_variable] at `X`: the head of this fun hides the variable `X`
            2: warning[shadowed_variable] at `X`: this generator hides the variable `X`
            3: warning[shadowed_variable] at `fun`: the name of this fun hides the variable `F`
        "#]],
    );
}

#[test]
fn funs_and_generators_keep_their_variables() {
    check(
        "f() -> fun() -> X = 1, X end, X.
         g() -> [Y || _ <- (Y = [])].",
        expect![[r#"
            1: error[unbound_variable] at `X`: variable `X` is unbound
            2: error[unbound_variable] at `Y`: variable `Y` is unbound
            2: warning[unused_variable] at `Y`: variable `Y` is unused
               fix: `Y` to `_Y`
        "#]],
    );
}

#[test]
fn underscore_variables_still_match() {
    check(
        "f(_A) -> _A = 1.
         g(_B, _B) -> ok.",
        expect![[r#"
            1: warning[matched_underscore_variable] at `_A`: `_A` is compared here, and not ignored
            2: warning[matched_underscore_variable] at `_B`: `_B` is compared here, and not ignored
            2: warning[matched_underscore_variable] at `_B`: `_B` is compared here, and not ignored
        "#]],
    );
}

#[test]
fn stack_trace_variable() {
    check(
        "f(S) -> try 1 catch _:_:S -> ok end.
         g() -> try 1 catch _:_:S when S =:= [] -> S end.",
        expect![[r#"
            1: error[stacktrace_variable] at `S`: the stack trace needs a new variable, and `S` is bound
            2: error[stacktrace_variable] at `S`: a guard cannot use the stack trace `S`
        "#]],
    );
}

#[test]
fn sizes_see_only_their_own_binary() {
    check(
        "f(<<N, X:(N * 2)>>) -> X.
         g({N, <<X:N>>}) -> {N, X}.",
        expect![[r#"
            2: error[unbound_variable] at `N`: variable `N` is unbound
        "#]],
    );
}

#[test]
fn options_turn_warnings_off() {
    check(
        "-compile([nowarn_unused_vars, nowarn_shadow_vars]).
         f(X) -> fun(X) -> ok end.",
        expect![[""]],
    );
}
