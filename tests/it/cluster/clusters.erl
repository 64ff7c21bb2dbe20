%% Nodes coming and going, and OTP's services over several of them.
-module(clusters).
-export([three/0, replicated/0, peers/0, names/0, hidden/0, without_epmd/0, hot_patch/0]).
-export([answer/0, write/1, keys/0]).

-import(scenarios, [peer/1, peer/2, next/0, until/1]).

three() ->
    [{_, Own}, {Stock, Other}] = [peer("own"), peer("stock")],
    yes = global:register_name(first, self()),
    true = net_kernel:connect_node(Other),
    true = erpc:call(Other, net_kernel, connect_node, [Own]),
    until(fun() -> lists:sort(nodes()) =:= lists:sort([Own, Other]) end),
    All = [node(), Own, Other],
    [{ok, ok}, {ok, ok}, {ok, ok}] = erpc:multicall(All, global, sync, []),
    Self = self(),
    [{ok, Self}, {ok, Self}, {ok, Self}] = erpc:multicall(All, global, whereis_name, [first]),

    Members = [spawn(Node, timer, sleep, [infinity]) || Node <- All],
    [begin
         {ok, _} = erpc:call(node(Member), pg, start, [scope]),
         ok = erpc:call(node(Member), pg, join, [scope, group, Member])
     end || Member <- Members],
    Agree = fun(Nodes, Pids) ->
                    lists:usort([lists:sort(erpc:call(Node, pg, get_members, [scope, group])) || Node <- Nodes])
                        =:= [lists:sort(Pids)]
            end,
    until(fun() -> Agree(All, Members) end),
    yes = global:register_name(last, lists:last(Members)),
    peer:stop(Stock),
    until(fun() -> Agree([node(), Own], lists:droplast(Members)) end),
    until(fun() -> erpc:call(Own, global, registered_names, []) =:= [first] end).

write(Key) ->
    {atomic, ok} = mnesia:sync_transaction(fun() -> mnesia:write({item, Key, node()}) end).

keys() ->
    ok = mnesia:wait_for_tables([item], infinity),
    lists:sort(mnesia:dirty_all_keys(item)).

%% Each node in turn is killed, misses a write, and comes back. This one only watches.
replicated() ->
    Start = fun({Name, Kind}) -> peer(Kind, #{name => Name, args => ["-mnesia", "dir", lists:concat([Name])]}) end,
    Kinds = [{one, "own"}, {two, "own"}, {three, "stock"}],
    {[First | _] = Peers, Nodes} = lists:unzip(lists:map(Start, Kinds)),
    Call = fun(Peer, Module, Function, Arguments) -> peer:call(Peer, Module, Function, Arguments, infinity) end,
    ok = Call(First, mnesia, create_schema, [Nodes]),
    [ok = Call(Peer, mnesia, start, []) || Peer <- Peers],
    {atomic, ok} = Call(First, mnesia, create_table, [item, [{disc_copies, Nodes}]]),
    Restart = fun({Round, Kind}, [Victim, Writer, Third]) ->
                      Call(Victim, ?MODULE, write, [2 * Round - 1]),
                      Node = Call(Victim, erlang, node, []),
                      Monitor = monitor(process, Victim),
                      "" = os:cmd("kill -KILL " ++ Call(Victim, os, getpid, [])),
                      receive {'DOWN', Monitor, _, _, _} -> ok end,
                      until(fun() ->
                                    not lists:member(Node, Call(Writer, mnesia, system_info, [running_db_nodes]))
                            end),
                      Call(Writer, ?MODULE, write, [2 * Round]),
                      {Again, Node} = Start(Kind),
                      ok = Call(Again, mnesia, start, []),
                      Keys = lists:seq(1, 2 * Round),
                      [Keys = Call(Peer, ?MODULE, keys, []) || Peer <- [Again, Writer, Third]],
                      [Writer, Third, Again]
              end,
    lists:foldl(Restart, Peers, lists:enumerate(Kinds)).

%% Each way that `peer` has to control a node.
peers() ->
    Base = #{host => "127.0.0.1", longnames => true, wait_boot => 120_000, args => ["-pa", os:getenv("BEAMS")]},
    [begin
         {ok, Peer, Node} = peer:start_link(maps:merge(Base#{name => peer:random_name()}, Options)),
         Self = self(),
         spawn(Node, fun() -> Self ! {node(), Base} end),
         {Node, Base} = next(),
         true = monitor_node(Node, true),
         ok = peer:stop(Peer),
         {nodedown, Node} = next()
     end || Options <- [#{}, #{connection => standard_io}, #{connection => {{127, 0, 0, 1}, 0}}]],
    {ok, Nameless, nonode@nohost} = peer:start_link(#{connection => standard_io, wait_boot => 120_000}),
    false = peer:call(Nameless, erlang, is_alive, [], infinity).

%% What a node has made follows its name, and another run under that name is another node.
names() ->
    {nonode@nohost, false} = {node(), is_alive()},
    Early = {self(), make_ref()},
    Stored = term_to_binary(Early, [local]),
    ok = net_kernel:monitor_nodes(true, [nodedown_reason]),
    Name = 'renamed@127.0.0.1',
    {ok, _} = net_kernel:start(Name, #{}),
    {nodeup, Name, []} = next(),
    {Name, Name, Early} = {node(self()), ets:info(ets:new(table, []), node), binary_to_term(Stored)},
    Encoded = term_to_binary(self()),
    {_, Node} = peer("stock"),
    Early = erpc:call(Node, erlang, hd, [[Early]]),
    {nodeup, Node, []} = next(),
    ok = net_kernel:stop(),
    [{nodedown, Node, _}, {nodedown, Name, [{nodedown_reason, net_kernel_terminated}]}] = [next(), next()],
    {nonode@nohost, nonode@nohost, []} = {node(), node(self()), nodes()},

    until(fun() -> element(1, net_kernel:start(Name, #{})) =:= ok end),
    {nodeup, Name, []} = next(),
    Bygone = binary_to_term(Encoded),
    {Name, false} = {node(Bygone), Bygone =:= self()},
    Monitor = monitor(process, Bygone),
    {'DOWN', Monitor, _, _, noproc} = next().

hidden() ->
    {Peer, Node} = peer("own", #{args => ["-hidden"]}),
    pong = net_adm:ping(Node),
    {[], [Node]} = {nodes(), nodes(hidden)},
    peer:stop(Peer),
    until(fun() -> nodes(connected) =:= [] end),

    %% A node without a name gets one from the first that it talks to.
    [begin
         {Client, _} = peer(Kind, #{name => undefined}),
         true = peer:call(Client, net_kernel, connect_node, [node()], infinity),
         Dynamic = peer:call(Client, erpc, call, [node(), erlang, nodes, [hidden]], infinity),
         Dynamic = [peer:call(Client, erlang, node, [], infinity)],
         peer:stop(Client),
         until(fun() -> nodes(connected) =:= [] end)
     end || Kind <- ["own", "stock"]].

%% All nodes listen on the same port, so those of one machine differ in their addresses.
without_epmd() ->
    {ok, [[Port]]} = init:get_argument(erl_epmd_port),
    {error, address} = erl_epmd:names({127, 0, 0, 1}),
    Flags = "-setcookie secret -start_epmd false -kernel inet_dist_use_interface {127,0,0,2} -erl_epmd_port ",
    {_, Node} = peer("own", #{host => "127.0.0.2", env => [{"ERL_FLAGS", Flags ++ Port}]}),
    Node = erpc:call(Node, erlang, node, []).

answer() ->
    patched:answer().

%% An operator's `erl -remsh`.
hot_patch() ->
    before = answer(),
    register(waiting, self()),
    ok = file:write_file("patched.erl", "-module(patched). -export([answer/0]). answer() -> 'after'."),
    Arguments = ["+S", "1", "-name", "operator@127.0.0.1", "-remsh", atom_to_list(node())],
    Shell = open_port({spawn_executable, scenarios:erl()},
                      [{args, Arguments}, {env, [{"ERL_FLAGS", "-setcookie secret -start_epmd false"}]},
                       exit_status, stderr_to_stdout]),
    port_command(Shell, "c(patched).\nF = fun(X) -> {X, node()} end.\nwaiting ! F(patched:answer()), 6 * 7.\n"),
    Node = node(),
    receive {'after', Node} -> ok after 120_000 -> error({silence, process_info(self(), messages)}) end,
    'after' = answer(),
    await_text(Shell, "42", ""),
    {os_pid, Program} = erlang:port_info(Shell, os_pid),
    "" = os:cmd("kill -KILL " ++ integer_to_list(Program)).

await_text(Shell, Text, Seen) ->
    string:find(Seen, Text) =/= nomatch
        orelse receive {Shell, {data, More}} -> await_text(Shell, Text, Seen ++ More) end.
