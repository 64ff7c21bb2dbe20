%% Funs that capture values, on a node that runs their module as bytecode. OTP's compiler captures
%% other values than native code does, and in another order.
-module(closures).
-export([both/1, made/3]).

-record(pair, {left, right}).

both(Kind) ->
    {_, Node} = scenarios:peer(Kind),
    Arguments = [first, {request, second, [third, fourth]}, 5],
    Ours = apply(?MODULE, made, Arguments),
    Results = [Fun() || {_, Fun} <- Ours],
    Results = [erpc:call(Node, Fun) || {_, Fun} <- Ours],
    Results = [Fun() || {_, Fun} <- erpc:call(Node, ?MODULE, made, Arguments)],

    Returned = erpc:call(Node, erlang, hd, [[Ours]]),
    Results = [Fun() || {_, Fun} <- Returned],
    [] = [Fun || {{whole, Fun}, {whole, Back}} <- lists:zip(Ours, Returned), Fun =/= Back],

    Self = self(),
    spawn(Node, fun() -> Self ! {node(), Arguments} end),
    {Node, Arguments} = scenarios:next().

%% The bytecode of a fun that is `partial` has too little to make the native one from.
made(Zebra, {request, Middle, [Head | Tail]} = Request, Number) ->
    Built = {ok, Zebra},
    Pair = #pair{left = Zebra, right = Middle},
    Constant = 2 * 21,
    Same = Middle,
    Inner = fun(X) -> {X, Number, Zebra} end,
    Local = fun identity/1,
    [{whole, fun() -> {Number, Tail, Zebra, Head, Middle} end},
     {whole, fun() -> {ok, Inside} = Built, Inside end},
     {partial, fun() -> Pair#pair.right end},
     {whole, fun() -> {request, Middle, [Head | Tail]} end},
     {whole, fun() -> {request, Second, _} = Request, {Second, Request} end},
     {whole, fun() -> {Constant, Same, Middle, Zebra} end},
     {whole, fun() -> {Inner(Head), Inner} =:= {Inner(Head), Inner} andalso Inner(Middle) end},
     {partial, fun() -> lists:map(Local, [Zebra, Number]) end},
     {whole, fun() -> lists:map(fun(X) -> {X, Zebra, Number} end, [{Y, Middle} || Y <- Tail]) end},
     {whole, fun() -> (fun(Zebra2) -> {Zebra2, Zebra} end)(Number) end},
     {whole, fun Loop() -> case put(turn, over) of over -> erase(turn), {Zebra, Head}; _ -> Loop() end end},
     {whole, fun Loop() -> case put(turn, over) of over -> erase(turn), {Head, Number}; _ -> Loop() end end}
     | [{whole, fun() -> {Item, Zebra} end} || Item <- [Head | Tail]]].

identity(Term) -> Term.
