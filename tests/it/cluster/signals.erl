%% Each kind of signal between two nodes. `both/1` has each of the two play each part.
-module(signals).
-export([both/1, all/1, obey/0, funs/0, evaluate/1]).

-import(scenarios, [next/0, until/1]).

both(Kind) ->
    {Peer, Node} = scenarios:peer(Kind),
    all(Node),
    erpc:call(Node, ?MODULE, all, [node()]),
    losses(Peer, Node).

all(Node) ->
    Steps = [fun messages/1, fun links/1, fun unlinks/1, fun monitors/1, fun aliases/1,
             fun priorities/1, fun spawns/1, fun abandoned_spawns/1, fun leaders/1, fun funs/1],
    [alone(fun() -> Step(Node) end) || Step <- Steps],
    ok.

alone(Step) ->
    {_, Monitor} = spawn_monitor(fun() -> process_flag(trap_exit, true), Step() end),
    receive {'DOWN', Monitor, _, _, Reason} -> normal = Reason end.

obey() ->
    receive
        {do, Function, Arguments} -> apply(erlang, Function, Arguments);
        {echo, To, Term} -> To ! Term;
        {report, To} -> To ! {saw, next()}
    end,
    obey().

servant(Node) -> spawn(Node, ?MODULE, obey, []).
do(Servant, Function, Arguments) -> Servant ! {do, Function, Arguments}.
echo(Servant, Term) -> Servant ! {echo, self(), Term}, next().

messages(Node) ->
    Servant = servant(Node),
    Large = << <<N:32>> || N <- lists:seq(1, 500_000) >>,
    Terms = [Large, small, {Large, <<1:3, Large/binary>>, fun() -> Large end}, make_ref(),
             {before, Large, #{Node => [behind]}}, [{N, Large} || N <- [1, 2, 3]],
             lists:seq(1, 100_000), self(), binary:part(Large, 1, 5000), last],
    [Servant ! {echo, self(), Term} || Term <- Terms],
    Terms = [next() || _ <- Terms],
    Servant = list_to_pid(pid_to_list(Servant)),
    Theirs = erpc:call(Node, erlang, make_ref, []),
    Theirs = list_to_ref(ref_to_list(Theirs)),
    ok = erlang:send({nobody, Node}, lost, [noconnect, nosuspend]),
    noconnect = erlang:send({nobody, 'unknown@127.0.0.1'}, lost, [noconnect]),
    exit(Servant, kill).

links(Node) ->
    Servant = servant(Node),
    link(Servant),
    {links, [Servant]} = process_info(self(), links),
    do(Servant, exit, [self(), plain]),
    {'EXIT', Servant, plain} = next(),
    do(Servant, exit, [kill]),
    {'EXIT', Servant, kill} = next(),
    link(Servant),
    {'EXIT', Servant, noproc} = next(),
    {links, []} = process_info(self(), links).

%% However links and unlinks cross, both ends come to agree.
unlinks(Node) ->
    Servant = servant(Node),
    Self = self(),
    [begin do(Servant, link, [Self]), link(Servant), do(Servant, unlink, [Self]), unlink(Servant) end
     || _ <- lists:seq(1, 200)],
    [done = echo(Servant, done) || _ <- [1, 2]],
    {links, []} = process_info(Self, links),
    {links, []} = erpc:call(Node, erlang, process_info, [Servant, links]),
    link(Servant),
    unlink(Servant),
    link(Servant),
    exit(Servant, relinked),
    {'EXIT', Servant, relinked} = next().

monitors(Node) ->
    Servant = servant(Node),
    true = erpc:call(Node, erlang, register, [servant, Servant]),
    [Kept, Dropped] = [monitor(process, {servant, Node}, [{tag, gone}]) || _ <- [1, 2]],
    {monitors, [{process, {servant, Node}}, _]} = process_info(self(), monitors),
    do(Servant, unregister, [servant]),
    done = echo(Servant, done),
    true = demonitor(Dropped, [info]),
    Self = self(),
    done = echo(Servant, done),
    {monitored_by, [Self]} = erpc:call(Node, erlang, process_info, [Servant, monitored_by]),
    exit(Servant, {why, <<0:1_000_000>>}),
    {gone, Kept, process, {servant, Node}, {why, <<0:1_000_000>>}} = next(),
    [begin Late = monitor(process, Item), {'DOWN', Late, process, Item, noproc} = next() end
     || Item <- [Servant, {servant, Node}]].

aliases(Node) ->
    Servant = servant(Node),
    Once = monitor(process, Servant, [{alias, reply_demonitor}]),
    [Servant ! {echo, To, N} || {To, N} <- [{Once, 1}, {Once, 2}, {self(), 3}]],
    [1, 3] = [next(), next()],
    done = echo(Servant, done),
    {monitored_by, []} = erpc:call(Node, erlang, process_info, [Servant, monitored_by]),
    Alias = alias(),
    do(Servant, exit, [Alias, by_alias]),
    {'EXIT', Servant, by_alias} = next(),
    exit(Servant, kill).

priorities(Node) ->
    Servant = servant(Node),
    Alias = alias([priority]),
    link(Servant, [priority]),
    Monitor = monitor(process, Servant, [priority]),
    Servant ! {echo, self(), ordinary},
    do(Servant, send, [Alias, urgent, [priority]]),
    do(Servant, exit, [Alias, signal, [priority]]),
    do(Servant, exit, [done]),
    until(fun() -> process_info(self(), message_queue_len) =:= {message_queue_len, 5} end),
    [urgent, {'EXIT', Servant, signal}] = [next(), next()],
    [{'EXIT', Servant, done}, {'DOWN', Monitor, _, _, done}] = lists:sort([next(), next()]),
    ordinary = next().

spawns(Node) ->
    Request = spawn_request(Node, erlang, exit, [bye], [link, {monitor, [{tag, gone}]}, {reply_tag, up}]),
    {up, Request, ok, Child} = next(),
    [{'EXIT', Child, bye}, {gone, Request, process, Child, bye}] = lists:sort([next(), next()]),
    false = spawn_request_abandon(Request),
    [begin
         Refused = spawn_request(Node, erlang, self, [], [Option]),
         {spawn_reply, Refused, error, badopt} = next()
     end || Option <- [unknown, {reply, perhaps}, {monitor, [unknown]}]],
    Servant = spawn_opt(Node, ?MODULE, obey, [], [{priority, high}]),
    Self = self(),
    [{parent, Self}, {priority, high}, {initial_call, {?MODULE, obey, 0}}] =
        erpc:call(Node, erlang, process_info, [Servant, [parent, priority, initial_call]]),
    exit(Servant, kill).

%% A child that is linked to a parent which has gone on does not stay behind.
abandoned_spawns(Node) ->
    Self = self(),
    Orphan = fun(Leave) ->
                     Text = "process_flag(trap_exit, true), receive {'EXIT', _, Why} -> To ! Why end",
                     spawn(fun() ->
                                   Child = evaluate("fun(To) -> " ++ Text ++ " end."),
                                   Leave(spawn_request(Node, erlang, apply, [Child, [Self]], [link]))
                           end)
             end,
    Count = fun() -> erpc:call(Node, erlang, system_info, [process_count]) end,
    Before = Count(),
    [Orphan(fun(Request) -> spawn_request_abandon(Request), exit(left) end) || _ <- lists:seq(1, 100)],
    [Orphan(fun(_) -> exit(left) end) || _ <- lists:seq(1, 100)],
    timer:sleep(200),
    until(fun() -> Count() =< Before end),
    {messages, Reasons} = process_info(self(), messages),
    [] = lists:usort(Reasons) -- [abandoned, left].

leaders(Node) ->
    Servant = servant(Node),
    group_leader(self(), Servant),
    do(Servant, spawn, [io, put_chars, [[955]]]),
    {io_request, From, Tag, {put_chars, unicode, _}} = next(),
    Node = node(From),
    From ! {io_reply, Tag, ok},
    exit(Servant, kill).

funs() ->
    [fun(X) -> {plain, X} end, evaluate("fun(X) -> {evaluated, X} end."),
     evaluate("fun Named(0) -> named; Named(N) -> Named(N - 1) end.")].

evaluate(Text) ->
    {ok, Tokens, _} = erl_scan:string(Text),
    {ok, Expressions} = erl_parse:parse_exprs(Tokens),
    {value, Value, _} = erl_eval:exprs(Expressions, []),
    Value.

funs(Node) ->
    Results = [{plain, 1}, {evaluated, 1}, named],
    Ours = funs(),
    Results = [erpc:call(Node, erlang, apply, [Fun, [1]]) || Fun <- Ours],
    Results = [Fun(1) || Fun <- erpc:call(Node, ?MODULE, funs, [])],
    Ours = erpc:call(Node, erlang, hd, [[Ours]]).

%% All that a connection has carried is delivered before its loss, and the next one is another.
losses(Peer, Node) ->
    process_flag(trap_exit, true),
    ok = net_kernel:monitor_nodes(true, #{nodedown_reason => true, connection_id => true}),
    [{Node, #{connection_id := First, node_type := visible}}] =
        nodes(connected, #{connection_id => true, node_type => true}),
    Servant = spawn_link(Node, ?MODULE, obey, []),
    Monitor = monitor(process, Servant),
    [true = monitor_node(Node, Flag) || Flag <- [true, true, true, false]],
    true = disconnect_node(Node),
    [{nodedown, Node}, {nodedown, Node}, {'EXIT', Servant, noconnection},
     {nodedown, Node, #{connection_id := First, nodedown_reason := disconnect}},
     {'DOWN', Monitor, _, _, noconnection}] = lists:sort([next() || _ <- lists:seq(1, 5)]),

    until(fun() -> peer:call(Peer, erlang, nodes, []) =:= [] end),
    Next = spawn(Node, ?MODULE, obey, []),
    {nodeup, Node, #{connection_id := Second}} = next(),
    true = Second =/= First,
    [Next ! {echo, self(), N} || N <- lists:seq(1, 1000)],
    true = lists:seq(1, 1000) =:= [next() || _ <- lists:seq(1, 1000)],
    do(Next, halt, []),
    {nodedown, Node, #{nodedown_reason := connection_closed}} = next(),
    Lost = spawn_request(Node, erlang, self, [], [monitor]),
    {spawn_reply, Lost, error, noconnection} = next().
