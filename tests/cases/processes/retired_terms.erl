%% Whatever holds part of a persistent term still has it once the term's memory has been used again.
-module(retired_terms).
-export([main/1, sleeper/1]).

main(_) ->
    persistent_term:put(key, value(0)),
    Table = ets:new(rows, []),
    ets:insert(Table, {row, stored()}),
    Timer = erlang:send_after(3_600_000, self(), stored()),
    persistent_term:put(other, {wrapped, stored()}),
    Holders = [{Name, start(Holder)} || {Name, Holder} <- holders()],
    churn(1, 300),
    [io:format("~p: ~p~n", [Name, ask(Pid)]) || {Name, Pid} <- Holders],
    io:format("table: ~p~n", [ets:lookup(Table, row) =:= [{row, value(0)}]]),
    io:format("other term: ~p~n", [persistent_term:get(other) =:= {wrapped, value(0)}]),
    io:format("timer: ~p~n", [is_integer(erlang:cancel_timer(Timer))]),
    io:format("relayed: ~p~n", [relay()]),
    io:format("many keys: ~p~n", [many_keys()]).

value(N) ->
    Shared = lists:seq(N, N + 500),
    {N, Shared, #{I => Shared || I <- lists:seq(1, 40)}, binary:copy(<<N:32>>, 10),
     binary:copy(<<N:32>>, 5000), N + 0.5, 1 bsl (70 + N rem 9), fun() -> Shared end}.

stored() -> persistent_term:get(key).

is_whole(Value) -> Value =:= value(element(1, Value)).

churn(N, Last) when N > Last -> ok;
churn(N, Last) ->
    persistent_term:put(key, value(N)),
    N rem 50 =:= 0 andalso timer:sleep(20),
    churn(N + 1, Last).

%% Each calls Ready once it holds the term, and gives its verdict after that returns.
holders() ->
    [{stack, fun(Ready) -> Value = stored(), Ready(), Value =:= value(0) end},
     {heap, fun(Ready) -> List = [{I, stored()} || I <- [1, 2]], garbage_collect(), Ready(),
                          List =:= [{1, value(0)}, {2, value(0)}] end},
     {dictionary, fun(Ready) -> put(stored(), stored()), Ready(), get(value(0)) =:= value(0) end},
     {mailbox, fun(Ready) ->
                   Self = self(),
                   {_, Sender} = spawn_monitor(fun() -> [Self ! {held, stored()} || _ <- lists:seq(1, 40)] end),
                   receive {'DOWN', Sender, _, _, _} -> Ready() end,
                   lists:all(fun(_) -> receive {held, V} -> V =:= value(0) end end, lists:seq(1, 40))
               end},
     {matched, fun(Ready) ->
                   {_, _, _, <<_:4/binary, Short/binary>>, <<_:4/binary, Long/binary>>, _, _, _} = stored(),
                   Ready(),
                   {Short, Long} =:= {<<0:(9 * 32)>>, <<0:(4999 * 32)>>}
               end},
     {sharing, fun(Ready) -> Value = stored(), Ready(), #{1 := A, 2 := B} = element(3, Value),
                             erts_debug:same(A, B) end},
     {hibernating, fun(_) -> get(parent) ! ready, erlang:hibernate(?MODULE, sleeper, [stored()]) end},
     {busy, fun(_) -> Value = stored(), get(parent) ! ready, spin(Value) end}].

sleeper(Value) ->
    receive ask -> get(parent) ! {verdict, Value =:= value(0)} end.

spin(Value) ->
    receive ask -> Value =:= value(0) after 0 -> erlang:yield(), spin(Value) end.

start(Holder) ->
    Parent = self(),
    Ready = fun() -> Parent ! ready, receive ask -> ok end end,
    Pid = spawn_link(fun() -> put(parent, Parent), Parent ! {verdict, Holder(Ready)} end),
    receive ready -> Pid end.

ask(Pid) ->
    Pid ! ask,
    receive {verdict, Verdict} -> Verdict end.

%% Terms go from each process to a new one, and back by message, while they are retired.
relay() ->
    Relays = [spawn_monitor(fun() -> exit(pass(stored(), 300)) end) || _ <- lists:seq(1, 4)],
    churn(301, 600),
    [receive {'DOWN', Monitor, _, _, Verdict} -> Verdict end || {_, Monitor} <- Relays].

pass(_, 0) -> true;
pass(Value, Left) ->
    Self = self(),
    spawn_link(fun() -> Self ! {Value, stored()} end),
    receive {Old, New} -> is_whole(Old) andalso pass(New, Left - 1) end.

many_keys() ->
    Before = length(persistent_term:get()),
    [begin persistent_term:put({k, I}, I), I > 20 andalso persistent_term:erase({k, I - 20}) end
     || I <- lists:seq(1, 500)],
    {length(persistent_term:get()) - Before, [persistent_term:get({k, I}, gone) || I <- [480, 481, 500]]}.
