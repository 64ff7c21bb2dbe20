%% Operands are evaluated in the order that OTP's compiler has, where the language leaves it open.
-module(evaluation_order).
-export([main/1, id/1]).
-record(r, {a = t(default), b, c}).
-record #n{a, b}.

-define(ID(X), ?MODULE:id(X)).
-define(ORDER(X), trace(fun() -> X end)).

main(_) ->
    check("tuple", fun() -> ?ORDER({t(1), t(2), [t(3) | t(4)]}) end),
    check("call", fun() -> ?ORDER((t(?MODULE)):(t(id))(t(1))) end),
    check("apply", fun() -> ?ORDER(apply(t(lists), t(seq), [t(1), t(2)])) end),
    check("create", fun() -> ?ORDER(#r{c = t(c), b = t(b)}) end),
    check("wildcard", fun() -> ?ORDER(#r{b = t(b), _ = t(rest)}) end),
    check("update", fun() -> ?ORDER((t({r, 1, 2, 3}))#r{c = t(c), b = t(b)}) end),
    check("bad update", fun() -> ?ORDER((t(x))#r{c = t(c)}) end),
    check("native", fun() -> ?ORDER((t(#n{b = t(b), a = t(a)}))#n{b = t(c)}) end),
    check("map", fun() -> ?ORDER(#{t(b) => t(1), t(a) => t(2), b => t(3)}) end),
    check("constant keys", fun() -> ?ORDER(#{b => t(1), 1.0 => t(2), 2 => t(3), b => t(4)}) end),
    check("bad map", fun() -> ?ORDER((t(x))#{t(k) => t(v)}) end),
    check("bits", fun() -> ?ORDER(<<(t(1)):(t(8)), "ab":(t(16)), "":8, (t(2))>>) end),
    check("bad empty string", fun() -> <<"":(?ID(a))>> end),
    check("append", fun() -> ?ORDER([t(X) || X <- t([1, 2])] ++ t(tail)) end),
    check("prepend", fun() -> ?ORDER([t(1), t(2)] ++ t(tail)) end),
    check("pairs", fun() -> ?ORDER(#{t(k) => t(X) || X <- [1]}) end),
    check("strict", fun() -> ?ORDER((t(1) > 2) and (t(3) > 2) xor (t(4) > 2)) end),
    check("not", fun() -> ?ORDER(case not t(1) of true -> a; _ -> b end) end),
    check("timeout", fun() -> self() ! m, ?ORDER(receive m -> t(got) after t(0) -> t(late) end) end),
    check("after", fun() -> ?ORDER(try try throw(t(1)) after t(2) end after t(3) end) end),
    check("after raises", fun() -> ?ORDER(try exit(t(1)) after error(t(2)) end) end),
    check("unused", fun() -> ?ORDER(begin _ = [t(X) || X <- [1, 2]], [t(X) || X <- [3 | t(4)]], ok end) end),
    check("counts", fun() -> ?ORDER([t({I, J}) || I <- lists:seq(t(1), t(3)), J <- lists:seq(2, I)]) end),
    check("counts far", fun() -> [I || I <:- lists:seq(?ID(1 bsl 61) - 2, ?ID(1 bsl 61) + 1)] end),
    check("counts down", fun() -> [I || I <- lists:seq(?ID(3), 1)] end),
    check("counts floats", fun() -> [I || I <- lists:seq(1, ?ID(2.0))] end),
    ok.

t(X) -> put(trace, [X | get(trace)]), ?ID(X).

trace(Fun) ->
    put(trace, []),
    Result = try Fun() catch Class:Reason -> {Class, Reason} end,
    {Result, lists:reverse(get(trace))}.

check(Label, Fun) ->
    try Fun() of
        Value -> io:format("~s: ~0tkp~n", [Label, Value])
    catch
        Class:Reason -> io:format("~s: raised ~w ~0tkp~n", [Label, Class, Reason])
    end.

id(X) -> X.
