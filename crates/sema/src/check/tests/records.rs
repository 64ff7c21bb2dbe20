//! Records.

use expect_test::expect;

use super::{check, check_module};

#[test]
fn undefined_records_and_fields() {
    check(
        "-record(user, {name}).
         f() -> #usr{}.
         g(U) -> U#user.nmae.
         h() -> #later{}.
         -record(later, {}).
         i(X) when is_record(X, gone) -> #user.age, #later{}.",
        expect![[r#"
            2: error[undefined_record] at `#usr{}`: record `usr` is undefined
               did you mean `user`?
               fix: `usr` to `user`
            3: error[undefined_field] at `nmae`: record `user` has no field `nmae`
               did you mean `name`?
               fix: `nmae` to `name`
            4: error[undefined_record] at `#later{}`: record `later` is undefined
            6: error[undefined_record] at `gone`: record `gone` is undefined
            6: error[undefined_field] at `age`: record `user` has no field `age`
        "#]],
    );
}

#[test]
fn duplicate_records_and_fields() {
    check(
        "-record(r, {a,
             a}).
         -record(r, {}).
         -import_record(other, [r]).
         f() -> #r{a = 1, a = 2}.",
        expect![[r#"
            2: error[duplicate_field] at `a`: field `a` is given twice
            3: error[duplicate_record] at `r`: there already is a record `r`
            4: error[duplicate_record] at `r`: there already is a record `r`
            5: error[duplicate_field] at `a = 2`: field `a` is given twice
        "#]],
    );
}

#[test]
fn wildcards() {
    check(
        "-record(r, {a}).
         f(R) -> #r{_ = 1},
             R#r{_ = 1},
             #r{R = 1}.
         g(#r{a = 1, _ = 2}) -> ok.",
        expect![[r#"
            3: error[bad_field_name] at `_`: `_` cannot stand for fields in an update
            4: error[bad_field_name] at `R`: the name of a field is an atom, and cannot be a variable
            5: error[bad_field_name] at `_`: `_` stands for no field, since all are named
        "#]],
    );
}

#[test]
fn defaults() {
    check(
        "-record(r, {a = f(), b = fun(X) -> X end}).
         -record(s, {a = X = 1}).
         f() when #r{} -> #s{};
         f() when #r{a = 1, b = 2} -> ok.",
        expect![[r#"
            2: error[variable_in_record_default] at `X`: the default of a field cannot bind the variable `X`
            3: error[illegal_guard] at `#r{}`: a guard cannot compute the default of the field `a`
        "#]],
    );
}

#[test]
fn a_default_counts_where_it_is_evaluated() {
    check_module(
        "-module(m). -export([f/0]).
         -record(inner, {}).
         -record(r, {a = g(), b = {h(), #inner{}}}).
         f() -> #r{b = 1}.
         g() -> 1.
         h() -> 2.",
        expect![[r#"
            2: warning[unused_record] at `inner`: record `inner` is unused
            6: warning[unused_function] at `h`: function `h/0` is unused
        "#]],
    );
}

#[test]
fn record_info() {
    check(
        "-record(r, {}).
         -record #n{}.
         f(X) -> record_info(size, r), #r{}, #n{},
             record_info(X, r),
             record_info(names, r),
             record_info(size, n),
             fun record_info/2.",
        expect![[r#"
            4: error[bad_record_info] at `record_info(X, r)`: `record_info/2` takes `fields` or `size`, and the name of a record
            5: error[bad_record_info] at `names`: `record_info/2` takes `fields` or `size`, and the name of a record
            6: error[wrong_record_kind] at `size`: `record_info/2` only knows tuple records
            7: error[bad_record_info] at `fun record_info/2`: `record_info/2` is no function, and cannot be a fun
        "#]],
    );
}

#[test]
fn what_cannot_be_a_record() {
    check(
        "-record(r, {a}).
         f() -> [1]#r.a.",
        expect![[r#"
            2: warning[invalid_record] at `[1]#r.a`: this can never be a record
        "#]],
    );
}

#[test]
fn native_records() {
    check(
        r#"-export_record([n, r,
               gone]).
           -record #n{a, b = {1 + 2, "s"},
               c = self()}.
           -record(r, {}).
           f(X) -> #n{},
               #m:n{},
               #n{a = 1, z = 2},
               X#n.z,
               #n.a,
               #_{},
               #other:n{z = 1}.
           g(#n{z = _}) when #n{a = 1} -> ok."#,
        expect![[r#"
            1: error[wrong_record_kind] at `r`: tuple record `r` cannot be exported
            1: error[undefined_record] at `gone`: record `gone` is undefined
            4: error[bad_record_default] at `c = self()`: the default in a native record must be a constant
            6: error[missing_field] at `#n{}`: field `a` needs a value
            7: warning[missing_native_field] at `#m:n{}`: field `a` needs a value
            8: error[undefined_field] at `z`: record `n` has no field `z`
            9: warning[unknown_native_field] at `z`: record `n` has no field `z`
            10: error[wrong_record_kind] at `#n.a`: the fields of a native record have no index
            11: error[undefined_record] at `#_{}`: `#_{}` does not say which record to build
            13: warning[unknown_native_field] at `z`: record `n` has no field `z`
            13: error[illegal_guard] at `#n{a = 1}`: a guard cannot build a native record
        "#]],
    );
}

#[test]
fn untyped_records_are_opt_in() {
    check(
        "-compile([warn_untyped_record, {nowarn_unused_record, [r, s]}]).
         -record(r, {a}).
         -record(s, {a :: atom()}).",
        expect![[r#"
            2: warning[untyped_record] at `r`: record `r` has fields without types
        "#]],
    );
}

#[test]
fn native_record_in_a_header() {
    check(
        r#"-file("h.hrl", 1).
           -record #n{}.
           -record(unused_but_in_a_header, {})."#,
        expect![[r#"
            2: warning[native_record_in_header] at `n`: a header defines the native record `n`
        "#]],
    );
}
