//! Types, specs and behaviours.

use expect_test::expect;

use super::check;

#[test]
fn undefined_and_duplicate_types() {
    check(
        "-export_type([t/0, u/0, t/0]).
         -type t() :: integr() | t(1) | m:v().
         -type t() :: a.",
        expect![[r#"
            1: error[undefined_type] at `u/0`: type `u/0` is undefined
            1: warning[duplicate_export] at `t/0`: type `t/0` is already exported
            2: error[undefined_type] at `integr()`: type `integr/0` is undefined
               did you mean `integer`?
            2: error[undefined_type] at `t(1)`: type `t/1` is undefined
               did you mean `t/0`?
            2: error[undefined_type] at `m:v()`: type `v/0` is undefined
            3: error[duplicate_type] at `t`: type `t/0` is already defined
        "#]],
    );
}

#[test]
fn unused_types() {
    check(
        "-type a() :: b().
         -type b() :: a().
         -opaque c() :: bool().
         -type string() :: binary().
         -spec f() -> string().
         f() -> ok.",
        expect![[r#"
            1: warning[unused_type] at `a`: type `a/0` is unused
            2: warning[unused_type] at `b`: type `b/0` is unused
            3: warning[unexported_opaque] at `c`: opaque type `c/0` is not exported
            3: warning[unused_type] at `c`: type `c/0` is unused
            3: warning[renamed_type] at `bool()`: `bool()` is now `boolean()`
               fix: `bool()` to `boolean()`
            4: warning[redefined_builtin_type] at `string`: type `string/0` hides the built-in one
        "#]],
    );
}

#[test]
fn bad_types() {
    check(
        "-export_type([t/0]).
         -record(r, {a :: #r{}}).
         -type t() :: -1..1 bsl 8 | 2..1
             | <<_:a>>
             | 1 div 0
             | #r{b :: 1}.",
        expect![[r#"
            3: error[bad_type] at `2..1`: a range goes from an integer up to a greater one
            4: error[bad_type] at `<<_:a>>`: the sizes in a binary type are integers, and not negative
            5: error[bad_type] at `1 div 0`: an operator in a type must give an integer
            6: error[undefined_field] at `b`: record `r` has no field `b`
        "#]],
    );
}

#[test]
fn singleton_variables() {
    check(
        "-export_type([t/1, u/1]).
         -type t(A) :: B | {B} | _C.
         -type u(A) :: A | [A].
         -spec f(X) -> Y when X :: atom().
         f(_) -> ok.",
        expect![[r#"
            2: error[singleton_type_variable] at `A`: type variable `A` occurs only once
               fix: `A` to `_A`
            2: error[singleton_type_variable] at `B`: type variable `B` occurs only once
               fix: `B` to `_B`
            4: error[singleton_type_variable] at `Y`: type variable `Y` occurs only once
               fix: `Y` to `_Y`
        "#]],
    );
}

#[test]
fn specs() {
    check(
        "-spec f() -> ok.
         -spec f() -> ok.
         -spec other:f() -> ok.
         -spec f(a) -> ok.
         -spec g() -> ok; (a) -> ok.
         f() -> ok.
         g() -> ok.",
        expect![[r#"
            2: error[duplicate_spec] at `f`: the spec of `f/0` is already defined
            3: error[bad_spec] at `other`: this spec is for a function of `other`
            4: error[bad_spec] at `f`: function `f/1` has a spec, but is undefined
               did you mean `f/0`?
            5: error[bad_spec] at `(a) -> ok`: every signature here needs 0 arguments
        "#]],
    );
}

#[test]
fn missing_specs_are_opt_in() {
    check(
        "-compile(warn_missing_spec_documented).
         -doc false.
         f() -> ok.
         g() -> ok.",
        expect![[r#"
            4: warning[missing_spec] at `g`: function `g/0` has no spec
        "#]],
    );
}

#[test]
fn callbacks() {
    check(
        "-callback f() -> ok.
         -callback f() -> ok.
         -callback m:g() -> ok.
         -optional_callbacks([f/0, h/0, f/0]).",
        expect![[r#"
            2: error[duplicate_spec] at `f`: callback `f/0` is already defined
            3: error[bad_callback] at `m`: a callback cannot name a module
            4: error[bad_callback] at `h/0`: optional callback `h/0` has no `-callback`
            4: error[duplicate_spec] at `f/0`: callback `f/0` is already optional
        "#]],
    );
}

#[test]
fn callbacks_beside_behaviour_info() {
    check(
        "-callback f() -> ok.
         behaviour_info(_) -> [].",
        expect![[r#"
            1: error[bad_callback] at `f`: a module cannot have both `-callback` and `behaviour_info/1`
        "#]],
    );
}

#[test]
fn behaviours() {
    check(
        "-behaviour(server).
         -behaviour(by_hand).
         -behaviour(nowhere).
         -behaviour(silent).
         -behaviour(garbled).
         -behaviour(half_garbled).
         -spec a() -> old:t() | old:gone().
         a() -> ok. old() -> ok. gone() -> ok.",
        expect![[r#"
            1: warning[missing_callback] at `server`: callback `b/0` of `server` is missing
            1: warning[deprecated_callback] at `server`: callback `server:old/0` is deprecated
            1: warning[removed_callback] at `server`: callback `server:gone/0` has been removed
            2: warning[conflicting_behaviours] at `by_hand`: both `server` and `by_hand` need the callback `a/0`
            3: warning[undefined_behaviour] at `nowhere`: behaviour `nowhere` is undefined
            4: warning[undefined_callbacks] at `silent`: behaviour `silent` does not list its callbacks
            5: warning[malformed_callbacks] at `garbled`: the callbacks of `garbled` are not a list of `{Name, Arity}`
            6: warning[malformed_optional_callbacks] at `half_garbled`: the optional callbacks of `half_garbled` are not a list of `{Name, Arity}`
            7: warning[deprecated_type] at `old:t()`: type `old:t/0` is deprecated
            7: warning[removed_type] at `old:gone()`: type `old:gone/0` has been removed
        "#]],
    );
}
