%% Funs have the names that OTP gives them, and errors the lines.
-module(fun_names).
-export([main/1, id/1]).
-record(r, {a, b = 1 div ?MODULE:id(0)}).

-define(ID(X), ?MODULE:id(X)).

main(_) ->
    check("nested", fun nested/0),
    check("operands", fun operands/0),
    check("after a generator", fun() -> generated(?ID([1])) end),
    check("named", fun() -> named(?ID(1)) end),
    check("local", fun() -> {name(fun id/1), ?ID(fun id/1) =:= local(), fun length/1} end),
    check("captures", fun() -> top(capturing(?ID(1), ?ID(2))) end),
    [check(atom_to_list(How), fun() -> top(fun() -> [raises(?ID(How), ?ID(x))] end) end)
     || How <- [match, 'case', 'if', 'try', 'maybe', 'andalso', access, update, default, map, key,
                bits, call, clause]],
    ok.

nested() ->
    A = fun() -> 1 end,
    B = fun() -> {fun() -> 2 end, fun() -> 3 end} end,
    [name(F) || F <- [A, B | tuple_to_list(B())]].

operands() -> [name(F) || F <- ?ID([fun() -> 1 end, fun() -> 2 end])].

generated(L) ->
    [F] = [fun() -> X end || X <- L],
    G = fun() -> L end,
    {name(F), name(G)}.

named(X) ->
    A = fun Self() -> Self end,
    B = fun Self(N) -> {Self, X, N} end,
    C = fun _Unused() -> X end,
    {name(A), name(B), name(C)}.

local() -> fun id/1.

capturing(A, B) -> fun() -> error({A, B}) end.

raises(match, X) ->
    {_}
        =
        X;
raises('case', X) ->
    case
        X
    of
        1 -> ok
    end;
raises('if', X) ->
    if
        X > z -> ok
    end;
raises('try', X) ->
    try
        ?ID(X)
    of
        1 -> ok
    after
        ok
    end;
raises('maybe', X) ->
    maybe
        1 ?= X
    else
        2 -> ok
    end;
raises('andalso', X) ->
    X
        andalso
        true;
raises(access, X) ->
    X
        #r.a;
raises(update, X) ->
    X#r{
        b = 1,
        a = 2
    };
raises(default, X) ->
    #r{
        a = X
    };
raises(map, X) ->
    X
        #{
          a => 1
        };
raises(key, X) ->
    (?ID(#{}))#{X := 1};
raises(bits, X) ->
    <<
      X:8
    >>;
raises(call, X) ->
    {
     X(1)
    }.

name(Fun) -> element(2, erlang:fun_info(Fun, name)).

top(Fun) ->
    try
        Fun()
    catch
        error:Reason:Stack ->
            [Frame | _] = [{F, A, proplists:get_value(line, I)} || {?MODULE, F, A, I} <- Stack],
            {Reason, Frame}
    end.

check(Label, Fun) ->
    try Fun() of
        Value -> io:format("~s: ~0tkp~n", [Label, Value])
    catch
        Class:Reason -> io:format("~s: raised ~w ~0tkp~n", [Label, Class, Reason])
    end.

id(X) -> X.
