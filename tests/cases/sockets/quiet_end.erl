%% An active socket that ends by itself sends its owner no exit signal, but does to other links.
-module(quiet_end).
-export([main/1]).

main(_) ->
    process_flag(trap_exit, true),
    try_end("closed", [], fun(_, Peer) -> gen_tcp:close(Peer) end),
    try_end("reset", [{show_econnreset, true}], fun(_, Peer) -> reset(Peer) end),
    try_end("too long", [{packet, 1}, {packet_size, 2}], fun(_, Peer) -> gen_tcp:send(Peer, <<3, "abc">>) end),
    try_end("activated late", [{active, false}], fun(Socket, Peer) ->
        gen_tcp:close(Peer),
        {error, closed} = gen_tcp:recv(Socket, 0),
        inet:setopts(Socket, [{active, true}])
    end),
    try_end("port_close", [], fun(Socket, _) -> port_close(Socket) end).

reset(Socket) ->
    ok = inet:setopts(Socket, [{linger, {true, 0}}]),
    gen_tcp:close(Socket).

try_end(Label, Options, End) ->
    {ok, Listener} = gen_tcp:listen(0, [{ip, loopback}, {active, false}]),
    {ok, Port} = inet:port(Listener),
    {ok, Socket} = gen_tcp:connect({127, 0, 0, 1}, Port, Options),
    {ok, Peer} = gen_tcp:accept(Listener),
    Owner = self(),
    spawn(fun() ->
        process_flag(trap_exit, true),
        link(Socket),
        Owner ! linked,
        receive {'EXIT', Socket, Reason} -> Owner ! {other, Reason} end
    end),
    receive linked -> End(Socket, Peer) end,
    Other = receive {other, Why} -> Why end,
    Messages = messages(Socket),
    {links, Links} = process_info(self(), links),
    io:format("~s: ~w ~w ~w~n", [Label, Other, Messages, lists:member(Socket, Links)]).

messages(Socket) ->
    receive
        Message when element(2, Message) =:= Socket -> [erlang:delete_element(2, Message) | messages(Socket)]
    after 50 -> []
    end.
