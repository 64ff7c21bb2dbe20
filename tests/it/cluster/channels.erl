%% The state of a connection: full, silent, refused, or fed what is no signal.
-module(channels).
-export([full/0, last_words/0, ticks/0, cookie/0, malformed/0, flat_memory/0, tls/1]).
-export([sink/1, churn/2, say_and_halt/1]).

-import(scenarios, [peer/1, peer/2, next/0, until/1, freeze/1, thaw/1]).

sink(Count) ->
    receive
        {count, To} -> To ! {counted, Count};
        {echo, To} -> To ! echoed, sink(Count);
        _ -> sink(Count + 1)
    end.

full() ->
    {_, Node} = peer("own"),
    Sink = spawn(Node, ?MODULE, sink, [0]),
    Program = freeze(Node),
    Self = self(),
    Chunk = <<0:80_000>>,
    Flood = fun() -> [Sink ! Chunk || _ <- lists:seq(1, 5000)], Sink ! {count, Self} end,
    Sender = spawn(Flood),
    until(fun() ->
                  process_info(Sender, status) =:= {status, suspended}
                      andalso erlang:send({nobody, Node}, Chunk, [nosuspend]) =:= nosuspend
          end),
    Async = fun() -> [{nobody, Node} ! Chunk || _ <- lists:seq(1, 500)] end,
    {_, Monitor} = spawn_opt(Async, [monitor, {async_dist, true}]),
    {'DOWN', Monitor, _, _, normal} = next(),
    thaw(Program),
    {counted, 5000} = next(),

    %% A small message gets past another sender's large one.
    Second = spawn(Node, ?MODULE, sink, [0]),
    freeze(Node),
    Large = spawn(fun() -> Second ! <<0:800_000_000>>, Second ! {count, Self} end),
    until(fun() -> process_info(Large, status) =:= {status, suspended} end),
    spawn(fun() -> Second ! {echo, Self} end),
    timer:sleep(50),
    thaw(Program),
    [echoed, {counted, 1}] = [next(), next()],

    %% The loss of the connection frees those who wait for it.
    freeze(Node),
    {Stuck, Freed} = spawn_monitor(fun() -> {nobody, Node} ! <<0:800_000_000>>, timer:sleep(1) end),
    until(fun() -> process_info(Stuck, status) =:= {status, suspended} end),
    "" = os:cmd("kill -KILL " ++ Program),
    {'DOWN', Freed, _, _, normal} = next().

say_and_halt(To) ->
    To ! <<0:80_000_000>>,
    To ! last,
    halt().

last_words() ->
    {_, Node} = peer("own"),
    spawn(Node, ?MODULE, say_and_halt, [self()]),
    <<0:80_000_000>> = next(),
    last = next().

ticks() ->
    Options = #{args => ["-kernel", "net_ticktime", "4"]},
    [{Watcher, _}, {_, Quiet}] = [peer("own", Options), peer("stock", Options)],
    true = peer:call(Watcher, net_kernel, connect_node, [Quiet], infinity),
    Identity = fun() -> peer:call(Watcher, erlang, nodes, [visible, #{connection_id => true}], infinity) end,
    [{Quiet, _}] = Before = Identity(),
    timer:sleep(6000),
    Before = Identity(),
    Wait = signals:evaluate("""
        fun(Node) ->
            net_kernel:monitor_nodes(true, [nodedown_reason]),
            Program = scenarios:freeze(Node),
            receive {nodedown, Node, Why} -> scenarios:thaw(Program), Why end
        end.
        """),
    [{nodedown_reason, net_tick_timeout}] = peer:call(Watcher, erlang, apply, [Wait, [Quiet]], infinity).

cookie() ->
    [begin
         {Peer, Node} = peer(Kind),
         true = peer:call(Peer, erlang, set_cookie, [another], infinity),
         pang = net_adm:ping(Node),
         pang = peer:call(Peer, net_adm, ping, [node()], infinity),
         [] = nodes(),
         true = erlang:set_cookie(Node, another),
         pong = net_adm:ping(Node),
         peer:stop(Peer),
         until(fun() -> nodes() =:= [] end)
     end || Kind <- ["own", "stock"]].

%% Each packet ends the connection that it came through, and no other.
malformed() ->
    {_, Bystander} = peer("own"),
    Sink = spawn_link(Bystander, ?MODULE, sink, [0]),
    register(target, self()),
    From = binary_to_term(<<131, 88, 119, 15, "rogue@127.0.0.1", 1:32, 0:32, 7:32>>),
    Bare = fun(Term) -> <<131, Rest/binary>> = term_to_binary(Term), Rest end,
    Whole = fun(Terms) -> [131, 68, 0 | lists:map(Bare, Terms)] end,
    Send = {6, From, '', target},
    Conversations =
        [[<<"nonsense">>], [<<131>>], [<<131, 68, 1, 0, 0>>], [Whole([not_a_tuple])], [Whole([{99}])],
         [Whole([Send])], [[Whole([Send]), 108, 255, 255, 255, 255]], [Whole([{1, self(), self()}])],
         [Whole([{19, From, self(), no_reference}])], [Whole([{35, -1, From, self()}])],
         [<<131, 70, 1:64, 1:64>>], [[<<131, 69, 1:64, 0:64, 0>>, Bare(Send)]],
         [[<<131, 69, 1:64, 3:64, 0>>, Bare(Send)], <<131, 70, 1:64, 1:64, 106>>]],
    [begin
         Socket = shake_hands(),
         ok = gen_tcp:send(Socket, Whole([Send, before])),
         before = next(),
         true = monitor_node('rogue@127.0.0.1', true),
         [gen_tcp:send(Socket, Packet) || Packet <- Packets ++ [Whole([Send, too_late])]],
         {nodedown, 'rogue@127.0.0.1'} = next(),
         until(fun() -> element(1, gen_tcp:recv(Socket, 0)) =:= error end),
         Sink ! {echo, self()},
         echoed = next(),
         until(fun() -> net_kernel:node_info('rogue@127.0.0.1') =:= {error, bad_node} end)
     end || Packets <- Conversations].

%% Connects to this node as a hidden one that takes fragments.
shake_hands() ->
    [Name, _] = string:split(atom_to_list(node()), "@"),
    {port, Port, _} = erl_epmd:port_please(Name, {127, 0, 0, 1}),
    {ok, Socket} = gen_tcp:connect({127, 0, 0, 1}, Port, [binary, {packet, 2}, {active, false}]),
    ok = gen_tcp:send(Socket, <<$N, 16#403870F94:64, 7:32, 15:16, "rogue@127.0.0.1">>),
    {ok, <<"sok">>} = gen_tcp:recv(Socket, 0),
    {ok, <<$N, _:64, Challenge:32, _/binary>>} = gen_tcp:recv(Socket, 0),
    Digest = erlang:md5([atom_to_list(erlang:get_cookie()), integer_to_list(Challenge)]),
    ok = gen_tcp:send(Socket, <<$r, 1:32, Digest/binary>>),
    {ok, <<$a, _/binary>>} = gen_tcp:recv(Socket, 0),
    ok = inet:setopts(Socket, [{packet, 4}]),
    Socket.

%% Each round has a new group leader, parent, link and two monitors.
churn(_, 0) ->
    ok;
churn(Node, Rounds) ->
    {_, Monitor} =
        spawn_monitor(fun() ->
                              group_leader(self(), self()),
                              monitor(process, {rex, Node}),
                              link(erpc:call(Node, erlang, whereis, [rex]))
                      end),
    receive {'DOWN', Monitor, _, _, normal} -> churn(Node, Rounds - 1) end.

flat_memory() ->
    {Peer, Node} = peer("own"),
    Resident = fun() ->
                       {ok, Text} = peer:call(Peer, file, read_file, ["/proc/self/statm"], infinity),
                       binary_to_integer(lists:nth(2, string:lexemes(Text, " "))) * 4096
               end,
    Work = fun() ->
                   churn(Node, 10_000),
                   [begin
                        disconnect_node(Node),
                        until(fun() -> net_adm:ping(Node) =:= pong end)
                    end || _ <- lists:seq(1, 10)]
           end,
    Files = fun() -> length(element(2, peer:call(Peer, file, list_dir, ["/proc/self/fd"], infinity))) end,
    Work(),
    {Before, Open} = {Resident(), Files()},
    [Work() || _ <- [1, 2, 3]],
    true = Resident() - Before < 3_000_000,
    until(fun() -> Files() =< Open end),
    [{links, Links}, {monitored_by, []}] =
        erpc:call(Node, erlang, process_info, [erpc:call(Node, erlang, whereis, [rex]), [links, monitored_by]]),
    [] = [Pid || Pid <- Links, node(Pid) =/= Node].

%% TLS is carried by processes, where TCP is by a port.
tls(Kind) ->
    Key = [{key, {namedCurve, secp256r1}}, {digest, sha256}],
    Chain = #{root => Key, intermediates => [], peer => Key},
    #{server_config := Server, client_config := Client} =
        public_key:pkix_test_data(#{server_chain => Chain, client_chain => Chain}),
    Verified = [{verify, verify_peer}],
    Settings = [{server, Verified ++ Server}, {client, [{server_name_indication, disable} | Verified ++ Client]}],
    ok = file:write_file("tls.conf", io_lib:format("~w.~n", [Settings])),
    Options = #{args => ["-proto_dist", "inet_tls", "-ssl_dist_optfile", filename:absname("tls.conf")]},
    [{First, One}, {Second, Two}] = [peer(Which, Options) || Which <- ["own", Kind]],
    ok = peer:call(First, signals, all, [Two], infinity),
    ok = peer:call(Second, signals, all, [One], infinity),
    [{Two, Controller}] = peer:call(First, erlang, system_info, [dist_ctrl], infinity),
    true = is_pid(Controller),
    peer:stop(Second),
    until(fun() -> peer:call(First, erlang, nodes, [], infinity) =:= [] end).
