//! Calls, patterns, guards and bit syntax.

use expect_test::expect;

use super::{check, check_module};

#[test]
fn undefined_functions_suggest_a_name_or_an_arity() {
    check(
        "double(X) -> X.
         f() -> doubel(1).
         g() -> double(1, 2).
         h() -> fun missing/0, length([]), module_info().
         i() -> lenght([]).",
        expect![[r#"
            2: error[undefined_function] at `doubel(1)`: function `doubel/1` is undefined
               did you mean `double`?
               fix: `doubel` to `double`
            3: error[undefined_function] at `double(1, 2)`: function `double/2` is undefined
               did you mean `double/1`?
            4: error[undefined_function] at `fun missing/0`: function `missing/0` is undefined
            5: error[undefined_function] at `lenght([])`: function `lenght/1` is undefined
               did you mean `length`?
               fix: `lenght` to `length`
        "#]],
    );
}

#[test]
fn calls_that_cannot_work() {
    check(
        "-import(lists, [sort/1]).
         f() -> fun sort/1.
         g() -> 1(2).
         h() -> lists:sort.
         i() -> '':f().",
        expect![[r#"
            2: error[imported_fun] at `fun sort/1`: a fun cannot name the imported function `sort/1`
               fix: `fun sort/1` to `fun lists:sort/1`
            3: warning[invalid_call] at `1(2)`: what is called here can never be a function
            4: error[illegal_expression] at `lists`: `Module:Function` is no expression by itself
            5: error[bad_module_name] at `'':f()`: the name of a module needs a visible character
        "#]],
    );
}

#[test]
fn clashes_with_auto_imports() {
    check(
        "-compile({no_auto_import, [size/1, node/0]}).
         -import(other, [abs/1]).
         length(_) -> length(size(1)).
         size(_) -> node().",
        expect![[r#"
            2: warning[bif_clash] at `abs/1`: the import of `abs/1` hides `erlang:abs/1`
            3: warning[bif_clash] at `length(size(1))`: this uses the module's own `length/1`, and not `erlang:length/1`
            4: error[undefined_function] at `node()`: function `node/0` is undefined
        "#]],
    );
}

#[test]
fn obsolete_functions() {
    check(
        "-compile([{nowarn_deprecated_function, {old, kept, 0}}, warn_possibly_unsafe_function]).
         f() -> now(), old:f(), old:kept(),
             old:gone(1), old:risky(), old:delicate().",
        expect![[r#"
            2: warning[deprecated_function] at `now()`: function `erlang:now/0` is deprecated
            2: warning[deprecated_function] at `old:f()`: function `old:f/0` is deprecated
            3: warning[removed_function] at `old:gone(1)`: function `old:gone/1` has been removed
            3: warning[unsafe_function] at `old:risky()`: function `old:risky/0` is unsafe
            3: warning[possibly_unsafe_function] at `old:delicate()`: function `old:delicate/0` can be unsafe
        "#]],
    );
}

#[test]
fn missing_remote_functions_are_opt_in() {
    check(
        "-compile(warn_undefined_remote_function).
         f() -> lists:sort([]), lists:sort(), fun nowhere:f/0.",
        expect![[r#"
            2: warning[undefined_remote_function] at `lists:sort()`: function `lists:sort/0` does not exist
            2: warning[undefined_remote_function] at `fun nowhere:f/0`: function `nowhere:f/0` does not exist
        "#]],
    );
}

#[test]
fn formats() {
    check(
        r#"f(X) -> io:format("~p ~-*.3.*s~n", [X, 1, $a, X]), io:format(X, [1]), io:format("~p", X),
               io:format("~p ~p", [X]),
               io:format("~p"),
               io_lib:format("~z", []),
               io:fwrite(user, "~lts", [X]),
               io:format("~", []),
               io:format("~p", x),
               io:format()."#,
        expect![[r#"
            2: warning[bad_format] at `[X]`: the format needs 2 arguments, but the list has 1
            3: warning[bad_format] at `"~p"`: the format needs 1 argument, but has no list
            4: warning[bad_format] at `"~z"`: `~z` is not a control sequence
            5: warning[bad_format] at `"~lts"`: `~s` cannot have the modifiers `lt`
            6: warning[bad_format] at `"~"`: the format ends within a `~` sequence
            7: warning[bad_format] at `x`: the arguments of a format must be a list
            8: warning[bad_format] at `io:format()`: this function takes 1 to 3 arguments
        "#]],
    );
}

#[test]
fn strict_formats() {
    check(
        r#"-compile({warn_format, 2}).
           f(X) -> io:format(X, []),
               io:format("~p", X)."#,
        expect![[r#"
            2: warning[bad_format] at `X`: this format is no literal, and cannot be checked
            3: warning[bad_format] at `X`: these arguments cannot be counted
        "#]],
    );
}

#[test]
fn query_without_its_header() {
    check(
        "f() -> qlc:q([X || X <- []]).",
        expect![[r#"
            1: warning[missing_qlc_header] at `qlc:q([X || X <- []])`: `qlc:q` needs its parse transform
        "#]],
    );
}

#[test]
fn illegal_patterns() {
    check(
        r#"f(-1, 1 bsl 70, "a" ++ _, [$a] ++ _, 1 / 2) -> ok.
           g(_ + 1) -> ok.
           h(1 div 0) -> ok.
           i(#{a => _}) -> ok.
           j(1 < 2) -> ok.
           k(#{f() := _}) -> ok."#,
        expect![[r#"
            2: error[illegal_pattern] at `_ + 1`: this is not a pattern
            3: error[illegal_pattern] at `1 div 0`: this is not a pattern
            4: error[wrong_map_operator] at `a => _`: a map pattern needs `:=`, and not `=>`
               fix: `=>` to `:=`
            5: error[illegal_pattern] at `1 < 2`: this is not a pattern
            6: error[illegal_guard] at `f()`: a key in a pattern cannot call `f/0`
        "#]],
    );
}

#[test]
fn variables_of_an_illegal_pattern_are_bound() {
    check(
        "f(X + 1, #{a => Y}, #missing{a = Z}) ->
             {X, Y, Z}.
         g(#{a => Unused}, <<_:N>>) ->
             N.",
        expect![[r#"
            1: error[illegal_pattern] at `X + 1`: this is not a pattern
            1: error[wrong_map_operator] at `a => Y`: a map pattern needs `:=`, and not `=>`
               fix: `=>` to `:=`
            1: error[undefined_record] at `#missing{a = Z}`: record `missing` is undefined
            3: error[wrong_map_operator] at `a => Unused`: a map pattern needs `:=`, and not `=>`
               fix: `=>` to `:=`
            3: error[unbound_variable] at `N`: variable `N` is unbound
        "#]],
    );
}

#[test]
fn doubtful_patterns() {
    check(
        "f(0.0, +0.0, -0.0, X) -> X =:= {0.0}.
         g({_, a} = {b, _}, A = B = {_}) -> {A, B}.",
        expect![[r#"
            1: warning[float_zero_match] at `0.0`: `0.0` does not match `-0.0`
               fix: `0.0` to `+0.0`
            1: warning[float_zero_match] at `0.0`: `0.0` does not match `-0.0`
               fix: `0.0` to `+0.0`
            2: warning[aliased_patterns] at `{_, a} = {b, _}`: both sides of this `=` take the value apart
        "#]],
    );
}

#[test]
fn illegal_guards() {
    check(
        "f(X) when f(X) -> 1;
         f(X) when lists:sum(X) -> 2;
         f(X) when X ++ X -> 3;
         f(X) when X = 1 -> 4;
         f(X) when X() -> 5;
         f(X) when is_record(X, X) -> 6;
         f(X) when erlang:'+'(X, 1) > hd(X), is_integer(X, 1, 2) -> 7.",
        expect![[r#"
            1: error[illegal_guard] at `f(X)`: a guard cannot call `f/1`
            2: error[illegal_guard] at `lists:sum(X)`: a guard cannot call `lists:sum/1`
            3: error[illegal_guard] at `X ++ X`: a guard cannot use `++`
            4: error[illegal_guard] at `X = 1`: a guard cannot match with `=`
            5: error[illegal_guard] at `X()`: a guard cannot call a function that is only known at run time
            6: error[illegal_guard] at `is_record(X, X)`: a guard cannot test for a record that is only known at run time
        "#]],
    );
}

#[test]
fn overridden_guard_functions() {
    check(
        "-compile({no_auto_import, [hd/1, is_atom/1]}).
         f(X) when hd(X) -> 1;
         f(X) when atom(X) -> 2.
         is_atom(_) -> ok.",
        expect![[r#"
            2: error[illegal_guard] at `hd(X)`: a guard cannot call `hd/1`
            3: warning[obsolete_guard] at `atom`: the test `atom/1` is obsolete
               fix: `atom` to `is_atom`
            3: error[illegal_guard] at `atom`: the test `atom/1` means `is_atom/1`, which this module defines anew
        "#]],
    );
}

#[test]
fn obsolete_syntax() {
    check(
        "-compile(warn_obsolete_bool_op).
         f(X) when integer(X) -> [X || float(X)];
         f(X) -> catch X and X.",
        expect![[r#"
            2: warning[obsolete_guard] at `integer`: the test `integer/1` is obsolete
               fix: `integer` to `is_integer`
            2: warning[obsolete_guard] at `float`: the test `float/1` is obsolete
               fix: `float` to `is_float`
            3: warning[deprecated_catch] at `catch`: `catch Expression` is deprecated
            3: warning[obsolete_boolean_operator] at `and`: `and` is obsolete
        "#]],
    );
}

#[test]
fn maps_and_comprehensions() {
    check(
        "f() -> #{a := 1}.
         g() -> #{a => 1}#{b => 2}.
         h(L) -> #{K := 1 || K <- L}.
         i(L) -> [X || X <- L && true].
         j(L) -> [Y || X <- L, Y = X].",
        expect![[r#"
            1: error[wrong_map_operator] at `a := 1`: a new map has no key for `:=` to update
               fix: `:=` to `=>`
            2: warning[literal_update] at `#{a => 1}#{b => 2}`: this updates a value that is written out right here
            3: error[wrong_map_operator] at `K := 1`: a map comprehension has no key for `:=` to update
               fix: `:=` to `=>`
            4: error[illegal_zip] at `true`: `&&` can only join generators
            5: error[match_in_comprehension] at `Y = X`: a comprehension cannot have a match as a filter
        "#]],
    );
}

#[test]
fn matches_in_comprehensions_are_a_feature() {
    check_module(
        "-module(m). -feature(compr_assign, enable). -export([f/1]).
         f(L) -> [Y || X <- L, Y = X].",
        expect![""],
    );
}

#[test]
fn segments() {
    check(
        r#"f(X) -> <<X/binry>>,
               <<X/big-little>>,
               <<X/unit:8>>,
               <<X:8/utf8>>,
               <<X:8/unit:300>>,
               <<X:7/float, X:4/float-unit:8, X/bytes-unit:8>>,
               <<Y || <<Y/binary>> <= X>>.
           g(<<_/binary, _>>) -> 1;
           g(<<"a":16>>) -> 2;
           g(<<_:a>>) -> 3;
           g(<<_:(f(1))>>) -> 4;
           g(<<{}>>) -> 5."#,
        expect![[r#"
            1: error[bad_segment_type] at `X/binry`: `binry` is not a specifier of segments
               did you mean `binary`?
            2: error[bad_segment_type] at `X/big-little`: `little` gives the segment a second byte order
            3: error[bad_segment_size] at `X/unit:8`: a segment with a unit needs a size
            4: error[bad_segment_size] at `X:8/utf8`: a UTF segment cannot have a size or a unit
            5: error[bad_segment_type] at `X:8/unit:300`: a unit is from `unit:1` to `unit:256`
            6: warning[impossible_segment_size] at `X:7/float`: a float has 16, 32 or 64 bits
            7: error[unsized_segment] at `Y/binary`: a segment in a generator needs a size, or it would take all the rest
            8: error[unsized_segment] at `_/binary`: only the last segment of a pattern can take all the rest
            9: error[bad_segment_type] at `"a":16`: a string in a pattern can have no size, and no type but UTF
            10: warning[impossible_segment_size] at `a`: this size is no integer, so that the pattern never matches
            11: error[bad_segment_size] at `f(1)`: a size in a pattern cannot call `f/1`
            12: error[illegal_pattern] at `{}`: this is not a pattern
        "#]],
    );
}
