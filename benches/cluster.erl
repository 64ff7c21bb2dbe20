%% Operations a second between this node and a peer of its own kind: the best of three runs each.
%% The arguments are the size in percent, and perhaps the names of the benchmarks to run.
-module(cluster).
-export([main/1, echo/0, sink/0, init/1, handle_call/3, identity/1]).

main([Percent | Chosen]) ->
    {ok, _} = net_kernel:start('bench@127.0.0.1', #{}),
    {ok, Peer, Node} = peer:start(#{name => peer:random_name(), host => "127.0.0.1", longnames => true,
                                    wait_boot => 60_000, args => ["-pa", "."]}),
    [measure(Name, max(50, Count * list_to_integer(Percent) div 100), Run)
     || {Name, Count, Run} <- benchmarks(Node), Chosen =:= [] orelse lists:member(atom_to_list(Name), Chosen)],
    peer:stop(Peer),
    halt().

measure(Name, Count, Run) ->
    Best = lists:min([element(1, timer:tc(Run, [Count])) || _ <- [1, 2, 3]]),
    io:format("~s ~w~n", [Name, Count * 1_000_000 div Best]).

benchmarks(Node) ->
    [Echo, Sink] = [spawn(Node, ?MODULE, Function, []) || Function <- [echo, sink]],
    {ok, Server} = erpc:call(Node, gen_server, start, [?MODULE, [], []]),
    Record = {order, 12345, <<"customer">>, [{item, N, 1.5} || N <- lists:seq(1, 10)], #{state => open, at => 1 bsl 40}},
    Calls = repeated(fun() -> gen_server:call(Server, hello) end),
    [{round_trip, 30_000, repeated(fun() -> Echo ! {self(), ping}, receive ping -> ok end end)},
     {gen_server_call, 30_000, Calls},
     {erpc_call, 20_000, repeated(fun() -> erpc:call(Node, ?MODULE, identity, [1], 60_000) end)},
     {calls_by_50, 100_000, shared_by(50, Calls)},
     {stream_small, 500_000, stream(Sink, {tick, 1})},
     {stream_record, 200_000, stream(Sink, Record)},
     {stream_4_KB, 100_000, stream(Sink, binary:copy(<<1>>, 4096))},
     {stream_1_MB, 500, stream(Sink, binary:copy(<<1>>, 1 bsl 20))}].

repeated(Step) ->
    fun Repeat(0) -> ok;
        Repeat(Count) -> Step(), Repeat(Count - 1)
    end.

shared_by(Workers, Run) ->
    fun(Count) ->
            Started = [spawn_monitor(fun() -> Run(Count div Workers) end) || _ <- lists:seq(1, Workers)],
            [receive {'DOWN', Monitor, _, _, normal} -> ok end || {_, Monitor} <- Started]
    end.

stream(Sink, Message) ->
    Send = repeated(fun() -> Sink ! Message end),
    fun(Count) ->
            Send(Count),
            Sink ! {sync, self()},
            receive synced -> ok end
    end.

echo() ->
    receive {From, Term} -> From ! Term end,
    echo().

sink() ->
    receive
        {sync, From} -> From ! synced;
        _ -> ok
    end,
    sink().

init(State) -> {ok, State}.
handle_call(Request, _, State) -> {reply, Request, State}.
identity(Term) -> Term.
