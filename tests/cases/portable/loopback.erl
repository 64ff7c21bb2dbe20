%% TCP and UDP, with the answers that every system gives.
-module(loopback).
-export([main/1]).

-define(HOST, {127, 0, 0, 1}).
-define(OPTIONS, [binary, {ip, ?HOST}, {active, false}]).

main(_) ->
    {ok, Listener} = gen_tcp:listen(0, [{reuseaddr, true}, {backlog, 64} | ?OPTIONS]),
    {ok, Port} = inet:port(Listener),
    show(taken, gen_tcp:listen(Port, [{reuseaddr, true} | ?OPTIONS])),
    show(nobody, gen_tcp:accept(Listener, 10)),
    [Test(pair(Listener, Port)) || Test <- [fun options/1, fun turns/1, fun flood/1, fun half_closed/1]],
    show(many, lists:sum([echo_once(pair(Listener, Port)) || _ <- lists:seq(1, 50)])),
    ok = gen_tcp:close(Listener),
    show(refused, gen_tcp:connect(?HOST, Port, [])),
    datagrams(),
    {ok, Interfaces} = inet:getifaddrs(),
    show(names, {inet:getaddr("localhost", inet),
                 lists:member({addr, ?HOST}, lists:append([Facts || {_, Facts} <- Interfaces]))}),
    {ok, Addresses} = inet:getif(),
    show(interface, lists:keymember(?HOST, 1, Addresses)).

pair(Listener, Port) ->
    {ok, Client} = gen_tcp:connect(?HOST, Port, ?OPTIONS),
    {ok, Server} = gen_tcp:accept(Listener),
    {Client, Server}.

options({Client, Server}) ->
    ok = inet:setopts(Client, [{nodelay, true}, {keepalive, true}, {linger, {true, 0}}]),
    show(options, inet:getopts(Client, [nodelay, keepalive, linger])),
    show(peer, inet:peername(Client) =:= inet:sockname(Server)),
    ok = inet:setopts(Server, [{active, true}]),
    ok = gen_tcp:close(Client),
    receive {tcp_closed, Server} -> show(reset, closed) end.

%% Each message comes only after the last has exhausted the socket.
turns({Client, Server}) ->
    ok = inet:setopts(Client, [{packet, 2}]),
    ok = inet:setopts(Server, [{packet, 2}, {active, true}]),
    Turn = fun(Number) ->
                   ok = gen_tcp:send(Client, <<Number:16>>),
                   receive {tcp, Server, <<Got:16>>} -> Got end
           end,
    show(turns, lists:sum(lists:map(Turn, lists:seq(1, 300)))).

%% More than the buffers hold, to a reader that starts late.
flood({Client, Server}) ->
    Block = binary:copy(<<"0123456789abcdef">>, 4096),
    spawn_link(fun() -> [ok = gen_tcp:send(Client, Block) || _ <- lists:seq(1, 300)], gen_tcp:close(Client) end),
    timer:sleep(100),
    show(flood, count(Server, 0, 0)).

count(Socket, Size, Sum) ->
    case gen_tcp:recv(Socket, 0) of
        {ok, Bytes} -> count(Socket, Size + byte_size(Bytes), erlang:crc32(Sum, Bytes));
        Ending -> {Size, Sum, Ending}
    end.

half_closed({Client, Server}) ->
    ok = inet:setopts(Server, [{exit_on_close, false}]),
    ok = gen_tcp:send(Client, "question"),
    ok = gen_tcp:shutdown(Client, write),
    Asked = count(Server, 0, 0),
    ok = gen_tcp:send(Server, "answer"),
    show(half_closed, {Asked, gen_tcp:recv(Client, 6)}).

echo_once({Client, Server}) ->
    ok = gen_tcp:send(Client, <<1>>),
    {ok, <<Byte>>} = gen_tcp:recv(Server, 1),
    [ok = gen_tcp:close(Socket) || Socket <- [Client, Server]],
    Byte.

datagrams() ->
    [{ok, Sender}, {ok, Receiver}] = [gen_udp:open(0, ?OPTIONS) || _ <- [1, 2]],
    [{ok, From}, {ok, To}] = [inet:port(Socket) || Socket <- [Sender, Receiver]],
    show(silence, gen_udp:recv(Receiver, 0, 10)),
    ok = inet:setopts(Receiver, [{active, true}]),
    Pass = fun(Bytes) ->
                   ok = gen_udp:send(Sender, ?HOST, To, Bytes),
                   receive {udp, Receiver, ?HOST, From, Got} -> Got end
           end,
    show(datagrams, lists:map(Pass, ["a", "", "bc"])).

show(Name, Value) -> io:format("~w: ~w~n", [Name, Value]).
