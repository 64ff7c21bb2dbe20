%% What the module `socket` does on every system.
-module(socket_module).
-export([main/1]).

main(_) ->
    stream(),
    waiting(),
    refused(),
    datagrams(),
    options(),
    backend().

show(Label, Value) -> io:format("~s: ~0p~n", [Label, Value]).

bound(Type) ->
    {ok, Socket} = socket:open(inet, Type),
    ok = socket:bind(Socket, #{family => inet, addr => {127, 0, 0, 1}, port => 0}),
    {ok, Address} = socket:sockname(Socket),
    {Socket, Address}.

pair() ->
    {Listener, Address} = bound(stream),
    ok = socket:listen(Listener),
    {Client, _} = bound(stream),
    ok = socket:connect(Client, Address),
    {ok, Server} = socket:accept(Listener),
    ok = socket:close(Listener),
    {Client, Server}.

stream() ->
    {Client, Server} = pair(),
    show("kind", [map_get(Key, socket:info(Client)) || Key <- [domain, type, protocol]]),
    show("ends", socket:peername(Client) =:= socket:sockname(Server)),
    ok = socket:sendv(Client, [~"one ", ~"two"]),
    show("peek", socket:recv(Server, 3, [peek])),
    show("read", socket:recv(Server, 7)),
    show("nothing", socket:recv(Server, 0, 20)),
    Large = binary:copy(~"0123456789", 800_000),
    spawn_link(fun() -> ok = socket:send(Client, Large), ok = socket:shutdown(Client, write) end),
    show("large", socket:recv(Server, byte_size(Large)) =:= {ok, Large}),
    show("end", socket:recv(Server)).

waiting() ->
    {Client, Server} = pair(),
    {_, Reader} = spawn_monitor(fun() -> exit(socket:recv(Server, 4)) end),
    timer:sleep(50),
    ok = socket:send(Client, ~"late"),
    receive {'DOWN', Reader, _, _, Late} -> show("late", Late) end,
    {_, Aborted} = spawn_monitor(fun() -> exit(socket:recv(Server)) end),
    timer:sleep(50),
    ok = socket:close(Server),
    receive {'DOWN', Aborted, _, _, Why} -> show("aborted", Why) end.

refused() ->
    {Closed, Address} = bound(stream),
    {Client, _} = bound(stream),
    ok = socket:close(Closed),
    show("refused", socket:connect(Client, Address)).

datagrams() ->
    {{Left, From}, {Right, To}} = {bound(dgram), bound(dgram)},
    [ok = socket:sendto(Left, Bytes, To) || Bytes <- [~"first", ~"", ~"too long"]],
    show("first", socket:recvfrom(Right) =:= {ok, {From, ~"first"}}),
    show("empty", socket:recvfrom(Right) =:= {ok, {From, ~""}}),
    {ok, Cut} = socket:recvmsg(Right, 3, 0, [], infinity),
    show("cut", {map_get(iov, Cut), map_get(flags, Cut)}),
    ok = socket:sendmsg(Right, #{addr => From, iov => [~"two ", ~"parts"]}),
    show("parts", socket:recv(Left)).

options() ->
    {ok, Socket} = socket:open(inet, stream),
    show("type", socket:getopt(Socket, {socket, type})),
    [show("option", {Option, socket:setopt(Socket, Option, Value), socket:getopt(Socket, Option)})
     || {Option, Value} <- [{{tcp, nodelay}, true}, {{socket, keepalive}, true}, {{ip, ttl}, 9},
                            {{socket, linger}, #{onoff => true, linger => 3}}, {{socket, linger}, abort}]].

backend() ->
    Options = [{inet_backend, socket}, binary, {packet, 2}, {ip, loopback}],
    {ok, Listener} = gen_tcp:listen(0, Options),
    {ok, Port} = inet:port(Listener),
    {ok, Client} = gen_tcp:connect({127, 0, 0, 1}, Port, Options),
    {ok, Server} = gen_tcp:accept(Listener),
    ok = gen_tcp:send(Client, ~"framed"),
    receive {tcp, Server, Packet} -> show("packet", Packet) end,
    ok = gen_tcp:close(Client),
    receive {tcp_closed, Server} -> show("closed", true) end,
    {ok, Udp} = gen_udp:open(0, [{inet_backend, socket}, binary, {ip, loopback}]),
    {ok, Own} = inet:port(Udp),
    ok = gen_udp:send(Udp, {127, 0, 0, 1}, Own, ~"to itself"),
    receive {udp, Udp, _, Own, Datagram} -> show("datagram", Datagram) end.
