%% Pids, ports and references of other nodes and creations, on a node that is not alive.
-module(foreign_identifiers).
-export([main/1]).

-define(SHOW(Call), show(??Call, fun() -> Call end)).

main(_) ->
    Nodes = [a@b, node(), z@b],
    All = [pid(N, A, B, C) || N <- Nodes, A <- [1, 2], B <- [0, 1], C <- [0, 7]]
        ++ [port(N, A, C) || N <- Nodes, A <- [1, 1 bsl 40], C <- [0, 7]]
        ++ [ref(N, C, W) || N <- Nodes, C <- [0, 7], W <- [[2, 1, 1], [1, 1, 2], [1, 1, 1 bsl 31]]]
        ++ [ref(a@b, 1, W) || W <- [[9], [1 bsl 31, 2], [1, 2, 3, 4], [1, 2, 3, 4, 5]]]
        ++ [binary_to_term(Old) || Old <- [<<131, 103, 100, 3:16, "o@b", 1:32, 2:32, 3>>,
                                           <<131, 102, 100, 3:16, "o@b", 1:32, 3>>,
                                           <<131, 89, 100, 3:16, "o@b", 2:32, 3:32>>,
                                           <<131, 101, 100, 3:16, "o@b", 7:32, 3>>,
                                           <<131, 114, 2:16, 100, 3:16, "o@b", 3, 7:32, 8:32>>]],
    garbage_collect(),
    [io:format("~w ~w ~w ~w ~w~n", [sort(X), node(X), erlang:phash2(X), apply_tests(X),
                                    binary:decode_unsigned(term_to_binary(X))])
     || X <- lists:sort(All)],
    ?SHOW([X || X <- All, binary_to_term(term_to_binary(X)) =/= X]),
    ?SHOW(map_size(maps:from_keys(All ++ binary_to_term(term_to_binary(All)), [])) - length(All)),
    ?SHOW(ref(a@b, 1, [1, 2]) =:= ref(a@b, 1, [1, 2, 0])),
    ?SHOW(binary_to_term(<<131, 88, 119, 3, "q@z", 0:96>>, [safe])),
    ?SHOW(binary_to_term(<<131, 103, 100, 3:16, "a@b", 1:32, 2:32, 4>>)),
    ?SHOW([lists:dropwhile(fun(C) -> C =/= $. end, lists:flatten(io_lib:write(X)))
           || X <- [pid(a@b, 1, 2, 3), port(a@b, 5, 3), ref(a@b, 3, [1, 2, 3])]]),
    ?SHOW(list_to_pid(pid_to_list(pid(a@b, 1, 2, 3)))),
    [tables(Type, All) || Type <- [set, ordered_set]],
    process_flag(trap_exit, true),
    [signals(pid(N, 1, 2, 3), port(N, 5, 3), ref(N, 3, [1, 2, 3])) || N <- [a@b, node()]],
    Away = pid(a@b, 1, 2, 3),
    ?SHOW([erlang:send(To, hello, [noconnect]) || To <- [Away, ref(a@b, 3, [1])]]),
    ?SHOW(Away ! hello),
    ?SHOW(port(a@b, 5, 3) ! hello),
    ?SHOW(apart(fun() -> link(Away), receive after infinity -> ok end end)),
    ?SHOW(apart(fun() -> group_leader(Away, self()), garbage_collect(), exit(group_leader()) end)),
    stored_reference().

tables(Type, All) ->
    Table = ets:new(table, [Type]),
    ets:insert(Table, [{X} || X <- All]),
    ?SHOW([X || X <- All, ets:lookup(Table, X) =/= [{X}] orelse ets:match(Table, {X}) =/= [[]]]),
    ?SHOW([ets:select_count(Table, [{{'$1'}, [{Test, '$1'}, {'==', {node, '$1'}, z@b}], [true]}])
           || Test <- [is_pid, is_port, is_reference]]).

signals(Pid, Port, Ref) ->
    [?SHOW(link(X)) || X <- [Pid, Port, Ref]],
    [?SHOW(unlink(X)) || X <- [Pid, Port, Ref]],
    [?SHOW(exit(X, why)) || X <- [Pid, Port, Ref]],
    [?SHOW(monitor(Kind, X)) || Kind <- [process, port], X <- [Pid, Port]],
    ?SHOW(demonitor(Ref, [flush, info])),
    ?SHOW(unalias(Ref)),
    ?SHOW(erlang:cancel_timer(Ref)),
    ?SHOW(erlang:send_after(1, Pid, hello)),
    ?SHOW(is_process_alive(Pid)),
    ?SHOW(process_info(Pid, status)),
    ?SHOW(garbage_collect(Pid)),
    ?SHOW(group_leader(self(), Pid)),
    ?SHOW(register(name, Pid)),
    ?SHOW(erlang:port_info(Port)),
    ?SHOW(port_close(Port)).

%% A reference that another run of this same process made finds its message wherever that lies.
stored_reference() ->
    [?SHOW(apart(fun() ->
                         <<Start:31/binary, _:32, Owner/binary>> = term_to_binary(alias()),
                         Stored = binary_to_term(<<Start/binary, High:32, Owner/binary>>),
                         self() ! {Stored, found},
                         exit(await(Stored))
                 end))
     || High <- [0, 16#3fff]].

await(Ref) -> receive {Ref, What} -> What after 0 -> lost end.

apart(Fun) ->
    {_, Monitor} = spawn_monitor(Fun),
    receive {'DOWN', Monitor, _, _, Reason} -> Reason end.

sort(X) when is_pid(X) -> pid;
sort(X) when is_port(X) -> port;
sort(X) when is_reference(X) -> reference.

apply_tests(X) -> [Test(X) || Test <- [fun is_pid/1, fun is_port/1, fun is_reference/1]].

show(Text, Fun) ->
    Result = try Fun() catch error:Reason -> {error, Reason} end,
    io:format("~s: ~w ~w~n", [lists:sublist(Text, 24), plain(Result), plain(messages())]).

%% OTP tells of a node that cannot be reached a moment later.
messages() -> receive Message -> [Message | messages()] after 10 -> [] end.

plain(X) when is_pid(X); is_port(X); is_reference(X) -> {sort(X), node(X)};
plain(X) when is_tuple(X) -> list_to_tuple(plain(tuple_to_list(X)));
plain(X) when is_list(X) -> lists:map(fun plain/1, X);
plain(X) -> X.

name(Node) -> <<119, (byte_size(atom_to_binary(Node))), (atom_to_binary(Node))/binary>>.

pid(Node, Number, Serial, Creation) ->
    binary_to_term(<<131, 88, (name(Node))/binary, Number:32, Serial:32, Creation:32>>).

port(Node, Number, Creation) ->
    binary_to_term(<<131, 120, (name(Node))/binary, Number:64, Creation:32>>).

ref(Node, Creation, Digits) ->
    Bytes = << <<Digit:32>> || Digit <- Digits >>,
    binary_to_term(<<131, 90, (length(Digits)):16, (name(Node))/binary, Creation:32, Bytes/binary>>).
