%% gen_tcp, gen_udp and inet with {inet_backend, socket}.
-module(backend).
-export([main/1]).

-define(OPTIONS, [{inet_backend, socket}, binary, {ip, {127, 0, 0, 1}}, {active, false}]).

main(_) ->
    {ok, Listener} = gen_tcp:listen(0, ?OPTIONS ++ [{packet, line}, {reuseaddr, true}]),
    {ok, Port} = inet:port(Listener),
    {ok, Client} = gen_tcp:connect({127, 0, 0, 1}, Port, ?OPTIONS),
    {ok, Server} = gen_tcp:accept(Listener),
    show("sockets", [element(2, Server), inet:peername(Server) =:= inet:sockname(Client), gen_tcp:accept(Listener, 10)]),
    show("options", [inet:setopts(Client, [{nodelay, true}]), inet:getopts(Client, [nodelay, active, packet, keepalive, linger])]),
    ok = gen_tcp:send(Client, ["one\ntw", <<"o\nthree\nfour\n">>]),
    show("passive", gen_tcp:recv(Server, 0)),
    ok = inet:setopts(Server, [{active, 2}]),
    show("counted", [next(Server) || _ <- [1, 2, 3]]),
    show("the last", [gen_tcp:recv(Server, 0), gen_tcp:recv(Server, 0, 10), inet:getstat(Server, [recv_oct])]),
    ok = file:write_file("file", "from a file\n"),
    show("sendfile", [file:sendfile("file", Client), gen_tcp:recv(Server, 0)]),

    [ok = inet:setopts(S, [{packet, 4}]) || S <- [Client, Server]],
    Echo = spawn(fun() -> receive go -> ok = inet:setopts(Server, [{active, true}]), echo(Server) end end),
    ok = gen_tcp:controlling_process(Server, Echo),
    Echo ! go,
    Large = rand:bytes(3000000),
    show("echo", [begin ok = gen_tcp:send(Client, Data), gen_tcp:recv(Client, 0) =:= {ok, Data} end || Data <- [<<"a">>, Large, <<>>]]),
    [Monitor, Cancelled] = [inet:monitor(Server) || _ <- [1, 2]],
    show("cancel", [inet:cancel_monitor(Cancelled), inet:cancel_monitor(Cancelled)]),
    ok = inet:setopts(Client, [{active, once}]),
    exit(Echo, kill),
    show("the owner is killed", [receive {'DOWN', Monitor, Kind, Server, Why} -> {Kind, Why} after 30000 -> silent end, next(Client)]),

    {ok, Plain} = gen_tcp:connect({127, 0, 0, 1}, Port, [{inet_backend, inet}, {active, false}]),
    {ok, Mixed} = gen_tcp:accept(Listener),
    show("with a port", [is_port(Plain), gen_tcp:send(Mixed, "hello"), gen_tcp:close(Mixed), gen_tcp:recv(Plain, 5), gen_tcp:recv(Plain, 0)]),

    [{ok, A}, {ok, B}] = [gen_udp:open(0, ?OPTIONS) || _ <- [1, 2]],
    [{ok, AtA}, {ok, AtB}] = [inet:port(S) || S <- [A, B]],
    [ok = gen_udp:send(A, {127, 0, 0, 1}, AtB, Data) || Data <- ["one", "two"]],
    {ok, {Ip, AtA, First}} = gen_udp:recv(B, 0),
    ok = inet:setopts(B, [{active, once}]),
    show("udp", [element(2, A), Ip, First, receive {udp, B, Ip, AtA, Second} -> Second after 30000 -> silent end, gen_udp:close(B)]),
    show("inet", [inet:gethostname(A) =:= net:gethostname(), inet:getifaddrs(A) =/= {ok, []}]).

echo(Socket) -> receive {tcp, Socket, Data} -> ok = gen_tcp:send(Socket, Data), echo(Socket) end.

next(Socket) ->
    receive
        {Tag, Socket, Data} -> {Tag, Data};
        {Tag, Socket} -> Tag
    after 30000 -> silent
    end.

show(Label, Term) -> io:format("~ts: ~0tkp~n", [Label, Term]).
