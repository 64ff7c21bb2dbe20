%% The first clause that matches wins, however the tests are shared.
-module(clause_order).
-export([main/1, id/1]).

-define(ID(X), ?MODULE:id(X)).

main(_) ->
    Terms = ?ID([a, b, 1, 1.0, [], [a], {a}, {a, b}, #{k => a}, <<>>, "abcdefgh", "abcdefgi"]),
    check("pairs", fun() -> [pair(A, B) || A <- Terms, B <- Terms] end),
    Bits = ?ID([<<>>, <<1:1>>, <<"G">>, <<"GET">>, <<"GET /">>, <<"GET ", 1:3>>, <<"GETS">>,
                <<"POST /x">>, <<2, 7, 8>>, <<2, 7>>, <<3, 7, 8>>, <<"é"/utf8>>, <<"éa"/utf8>>,
                <<255>>, <<255, 255>>, <<1.5/float>>, <<1.0:32/float>>, <<0:12>>, none]),
    check("bits", fun() -> [bits(B) || B <- Bits] end),
    check("sizes", fun() -> [sized(N, B) || N <- ?ID([0, 1, 2, -1, a, 1 bsl 70]), B <- ?ID([<<1>>, <<1, 2>>])] end),
    check("units", fun() -> [unit(<<0:N>>) || N <- ?ID(lists:seq(0, 26))] end),
    check("members", fun() -> [member(X) || X <- ?ID([1, 1.0, 2, 2.0, a, [], b])] end),
    check("keys", fun() -> [key(K, M) || K <- ?ID([a, 1]), M <- ?ID([#{}, #{a => 1}, #{2 => x, a => 2}, []])] end),
    check("columns", fun() -> [case {A, B} of {X, X} -> same; {a, _} -> a; {_, [_ | _]} -> cell; _ -> no end
                               || A <- ?ID([a, [1]]), B <- ?ID([a, b, [1]])] end),
    check("no column", fun() -> case {?ID(1), ?ID(2)} of {X, X} -> X end end),
    check("no boolean", fun() -> case ?ID(true) andalso ?ID(1) of true -> a; false -> b end end),
    check("no false", fun() -> case ?ID(1) > 2 of true -> a end end),
    check("swap", fun() -> {A, B} = T = {?ID(1), ?ID(2)}, {B, A} = {?ID(2), 1}, T end),
    check("no swap", fun() -> {A, A} = {?ID(1), ?ID(2)} end),
    check("aliases", fun() -> [alias_of(X) || X <- ?ID([{1, 2}, {1, 1}, [1], #{a => 1, b => 2}])] end),
    check("repeats in a generator", fun() -> [X || <<X, X>> <= ?ID(<<1, 1, 1, 2, 3, 3>>)] end),
    check("skips by size", fun() -> [Y || <<0:1, N:7, Y:N>> <= ?ID(<<8, 1, 136, 2, 8, 3, 9>>)] end),
    check("skips floats", fun() -> [F || <<F:32/float>> <= ?ID(<<-1:32, 1.5:32/float>>)] end),
    check("zip", fun() -> [X || {X, a} <- ?ID([{1, b}]) && X <:- ?ID([1])] end),
    check("zip skips", fun() -> [X || {Y, a} <- ?ID([{1, b}]) && X <:- ?ID([1]), Y > 0] end),
    check("old tests", fun() -> [X || X <- ?ID([1, 1.0, a]), float(X)] end),
    check("failing filter", fun() -> [X || X <- ?ID([[1], a]), hd(X) =:= 1] end),
    ok.

pair(a, a) -> 1;
pair(X, X) when is_tuple(X) -> 2;
pair(_, b) -> 3;
pair(1, [_ | _]) -> 4;
pair(X, {a}) when is_number(X) -> 5;
pair(1.0, _) -> 6;
pair({a, _}, #{k := a}) -> 7;
pair([H | _], H) -> 8;
pair("abcdefgh", _) -> 9;
pair("abc" ++ _, <<>>) -> 10;
pair(#{}, []) -> 11;
pair(a, _) -> 12;
pair(_, _) -> 0.

bits(<<"GET ", Rest/binary>>) -> {get, Rest};
bits(<<>>) -> empty;
bits(<<"GET">>) -> bare;
bits(<<N, Part:N/binary>>) -> {sized, Part};
bits(<<"POST", _, Rest/bits>>) -> {post, Rest};
bits(<<F/float>>) -> F;
bits(<<1:32/float>>) -> one;
bits(<<C/utf8>>) -> {char, C};
bits(<<-1/signed>>) -> minus;
bits(<<"GE", Rest/bits>>) -> {ge, Rest};
bits(<<C/utf8, Rest/binary>>) when C > 127 -> {C, Rest};
bits(<<X:12/little>>) -> X;
bits(<<_/binary>>) -> binary;
bits(_) -> other.

sized(N, B) ->
    case B of
        <<X:N/binary>> -> X;
        <<X:(N * 8), _>> -> X;
        <<M, _:(M + N)/unit:4, _/bits>> -> M;
        _ -> no
    end.

unit(<<_:2, _/binary-unit:12>>) -> twelve;
unit(<<_:1, _/binary>>) -> odd;
unit(<<_/binary-unit:16>>) -> wide;
unit(<<_:8>>) -> byte;
unit(<<_/bits>>) -> no.

member(X) when X =:= 1; X == a orelse X =:= [] -> exact;
member(X) when X == 2; X == b -> equal;
member(_) -> no.

key(K, M) ->
    case M of
        #{K + 1 := V} -> {next, V};
        #{K := 1} -> one;
        #{a := V, a := V} -> V;
        #{} -> map;
        _ -> no
    end.

alias_of({A, _} = {_, A}) -> same;
alias_of({_, _} = [_]) -> never;
alias_of(#{a := A} = #{b := B}) -> {A, B};
alias_of(_) -> other.

check(Label, Fun) ->
    try Fun() of
        Value -> io:format("~s: ~0tkp~n", [Label, Value])
    catch
        Class:Reason -> io:format("~s: raised ~w ~0tkp~n", [Label, Class, Reason])
    end.

id(X) -> X.
