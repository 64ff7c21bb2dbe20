-module(tour).
-feature(compr_assign, enable).
-moduledoc """
    Every construct of the language, which need only parse.
    """.
-export([literals/0, operators/2]).
-import(lists, [map/2]).
-export_record([point]).
-import_record(shapes, [circle]).
-compile([{inline, [literals/0]}, {key, #{a => -1.5, <<"é"/utf8, 1:3, 2.5:16/float>> => fun m:f/1}}]).
-record(pair, {left = 1 :: integer(), right}).
-record #point{x = 0.0 :: float(), y}.
-record(#Upper{}).
-type tree(T) :: nil | {T, tree(T)} | [T] | [T, ...] | [] | -1..1 bsl 8 | $a | (a | b).
-opaque bits() :: <<>> | <<_:8>> | <<_:_*4>> | <<_:1, _:_*2>> | tuple() | {} | map() | #{}.
-nominal id() :: #{a := m:t(x), b => fun()} | #pair{left :: 1} | #shapes:circle{} | record().
-callback run(Name :: fun((...) -> ok), fun((a) -> b)) -> ok.
-spec tour:operators(A, B) -> A when A :: term(), is_subtype(B, any()); (x, y) -> z.
-define(SWAP(A, B), {B, ??A, ?LINE, ?FUNCTION_NAME, ?FUNCTION_ARITY}).

-doc #{equiv => operators(1, X), since => ~"1.0"}.
literals() ->
    [1_000, 16#ff_ff, 36#z, 123456789012345678901234567890, 1.0e-3, 2#0.1#e4, 16#f.8, 10#1.5#e2],
    [$a, $\n, $\s, $\^c, $\x{1F600}, $\101, $%, 'quoted atom', été, "a\tb" "c\x41" | []],
    {~"é\n", ~S(\n), ~s[\n], ~B/x/, ~b"""
        one\t
          two
        """, """"
        """
        """"},
    ?SWAP(f(1.0, "s", $x, 'A'), g(x)).

operators(A, {B} = _) when A > 1, B; not A ->
    A = B ! catch -A + bnot B * 2 - 1 ++ [] -- A == B andalso A orelse (A orelse B),
    m:f(A)(B):g(),
    <<A:8/integer-unit:1, -1, (f(B))/binary, "ab"/utf8>>,
    #{}#{a => 1}#{a := 2},
    {#pair{_ = 1}#pair.left, A#pair{left = 2}, #pair.right, #end{}, #Upper{}},
    {#shapes:circle{r = 1}, A#shapes:circle.r, A#shapes:circle{}, #_{x = 1}, A#_.x, A#_{x = 1}},
    [A, B || A <- B && B <:- A, <<X>> <= A, <<X>> <:= A, K := V <- A, Y = f(X), K := V <:- A && _ <- A],
    << <<X>> || X <- A >>,
    #{K => V, V => K || K := V <- A},
    begin if A; B, A -> 1 end end,
    case A of 1 when B -> 2; _ -> 3 end,
    receive A -> 1 after 0 -> 2 end,
    receive after 0 -> 2 end,
    try A of B -> 1 catch [x] -> 2; error:{E} -> E; C:R:S when C -> {R, S} after 3 end,
    maybe {ok, A} ?= B, A else _ -> 1 end,
    {fun literals/0, fun m:A/1, fun (1) -> 1; (_) -> 2 end, fun Loop(X) -> Loop(X) end}.
