%% Sockets at their edges: lost connections, waiters that time out or die, and every family.
-module(socket_edges).
-export([main/1]).
-define(HOST, {127, 0, 0, 1}).

main(_) ->
    logger:set_primary_config(level, none),
    {ok, L} = gen_tcp:listen(0, [binary, {ip, ?HOST}, {active, false}, {nodelay, true}]),
    misuse(L),
    endings(L),
    waiters(L),
    framing(L),
    pressure(L),
    families(),
    datagrams(),
    names().

misuse(L) ->
    {C, S} = pair(L, []),
    show("wrong state", [gen_tcp:recv(L, 0, 0), gen_tcp:send(L, "x"), gen_tcp:accept(C, 0), inet:peername(L)]),
    show("bad data", [gen_tcp:send(C, [atom]), gen_tcp:recv(C, 1 bsl 27, 0)]),
    show("bad options", [inet:setopts(C, [Bad]) || Bad <- [{packet, 3}, {active, 40000}, {nodelay, 1}, bogus]]),
    show("unknown option", inet:getopts(C, [bogus])),
    show("inherited", inet:getopts(S, [mode, nodelay, active, buffer, send_timeout, exit_on_close, linger])),
    [ok = inet:setopts(C, [{active, N}]) || N <- [700, 100, -33]],
    show("counts add up", inet:getopts(C, [active])),
    show("count spent", [inet:setopts(C, [{active, -800}]), next()]),
    show("count too large", [inet:setopts(C, [{active, N}]) || N <- [32767, 1, false]]),
    ok = gen_tcp:send(C, "12345"),
    {ok, _} = gen_tcp:recv(S, 5),
    show("statistics", [inet:getstat(C, [send_oct, send_cnt, send_pend]), inet:getstat(S, [recv_oct, recv_max])]),
    show("info", [erlang:port_info(C, name), maps:get(states, inet:info(C))]),
    {ok, Vacant} = gen_tcp:listen(0, [{ip, ?HOST}]),
    {ok, Port} = inet:port(Vacant),
    gen_tcp:close(Vacant),
    show("refused", gen_tcp:connect(?HOST, Port, [])).

endings(L) ->
    {C1, S1} = pair(L, []),
    gen_tcp:close(S1),
    show("passive end", [gen_tcp:recv(C1, 0), gen_tcp:recv(C1, 0), gen_tcp:send(C1, "x"), inet:peername(C1),
                         inet:setopts(C1, [{active, once}]), next(), erlang:port_info(C1)]),
    {C2, S2} = pair(L, [{active, true}]),
    Monitor = inet:monitor(C2),
    gen_tcp:send(S2, "last"),
    gen_tcp:close(S2),
    show("active end", [next(), next(), next(), inet:cancel_monitor(Monitor), gen_tcp:send(C2, "x")]),
    {_, S3} = pair(L, [{active, true}, {show_econnreset, true}]),
    inet:setopts(S3, [{linger, {true, 0}}]),
    gen_tcp:close(S3),
    show("reset", [next(), next()]),
    {C4, S4} = pair(L, []),
    gen_tcp:close(S4),
    show("send to a closed peer", [fill(C4, "x"), gen_tcp:recv(C4, 0), gen_tcp:recv(C4, 0)]),
    {C5, S5} = pair(L, [{active, true}, {exit_on_close, false}]),
    gen_tcp:shutdown(S5, write),
    show("half open", [next(), gen_tcp:send(C5, "still"), gen_tcp:recv(S5, 5)]),
    {C6, S6} = pair(L, [{active, true}, {exit_on_close, false}, {show_econnreset, true}]),
    gen_tcp:close(S6),
    show("send after the end", [next(), fill(C6, "x"), next(), gen_tcp:recv(C6, 0), gen_tcp:send(C6, "x")]).

waiters(L) ->
    Doomed = spawn(fun() -> gen_tcp:accept(L) end),
    until_waiting(Doomed),
    Monitor = monitor(process, Doomed),
    exit(Doomed, kill),
    receive {'DOWN', Monitor, _, _, _} -> ok end,
    {C, S} = pair(L, []),
    {Reader, _} = spawn_monitor(fun() -> exit(gen_tcp:recv(S, 0)) end),
    until_waiting(Reader),
    gen_tcp:close(S),
    show("closed under a reader", [next(), gen_tcp:recv(C, 0)]),
    {ok, Brief} = prim_inet:async_accept(L, 10),
    show("asynchronous timeout", receive {inet_async, L, Brief, Late} -> Late end),
    {ok, Tag} = prim_inet:async_accept(L, -1),
    {ok, _} = gen_tcp:connect(?HOST, element(2, inet:port(L)), [{active, false}]),
    show("asynchronous accept", receive {inet_async, L, Tag, Accepted} -> Accepted end).

framing(L) ->
    {C1, S1} = pair(L, [{packet, line}, {buffer, 4}]),
    gen_tcp:send(S1, "abcdefg\nxy"),
    gen_tcp:close(S1),
    show("long line", [gen_tcp:recv(C1, 0) || _ <- [1, 2, 3]]),
    {_, S2} = pair(L, [{active, true}, {packet, 1}, {packet_size, 2}]),
    gen_tcp:send(S2, <<5, "large">>),
    show("large packet", [next(), next()]),
    {C3, S3} = pair(L, [{active, once}, {packet, http}]),
    gen_tcp:send(S3, "POST / HTTP/1.1\r\n\r\nbody"),
    show("http, then raw", [next(), gen_tcp:recv(C3, 0), inet:setopts(C3, [{packet, raw}]), gen_tcp:recv(C3, 4)]),
    show("unrecv", [gen_tcp:unrecv(C3, "again"), gen_tcp:recv(C3, 2), gen_tcp:recv(C3, 0)]),
    inet:setopts(C3, [{deliver, port}, {active, once}]),
    gen_tcp:send(S3, "as a port"),
    show("deliver", next()).

pressure(L) ->
    Large = binary:copy(<<"0123456789">>, 2_000_000),
    {C1, S1} = pair(L, []),
    ok = gen_tcp:send(C1, Large),
    ok = gen_tcp:shutdown(C1, write),
    show("shutdown follows the queue", [gen_tcp:recv(S1, byte_size(Large)) =:= {ok, Large}, gen_tcp:recv(S1, 0)]),
    {C2, S2} = pair(L, [{packet, 4}]),
    inet:setopts(S2, [{packet, 4}, {active, once}]),
    ok = gen_tcp:send(C2, Large),
    show("20 MB packet", receive {tcp, S2, Packet} -> Packet =:= Large end),
    {C3, _} = pair(L, [{send_timeout, 20}]),
    show("timeout leaves it open", [fill(C3, Large), element(1, inet:peername(C3))]),
    inet:setopts(C3, [{linger, {true, 0}}]),
    show("abort", gen_tcp:close(C3)).

families() ->
    Address = {local, <<"socket">>},
    {ok, L} = gen_tcp:listen(0, [{ifaddr, Address}, {active, false}]),
    {ok, C} = gen_tcp:connect(Address, 0, [local, {nodelay, true}]),
    {ok, S} = gen_tcp:accept(L),
    show("local", [gen_tcp:send(C, "near"), gen_tcp:recv(S, 4), inet:peername(C), inet:peername(S)]),
    {ok, Mapped} = gen_tcp:listen(0, [{ifaddr, #{family => inet, addr => loopback, port => 0}}]),
    {ok, Port} = inet:port(Mapped),
    show("address as a map", gen_tcp:connect(#{family => inet, addr => ?HOST, port => Port}, [{active, false}])),
    show("address as a name", gen_tcp:connect("localhost", Port, [{active, false}])).

datagrams() ->
    {ok, A} = gen_udp:open(0, [binary, {ip, ?HOST}, {active, false}, {recvtos, true}, {buffer, 4}]),
    {ok, B} = gen_udp:open(0, [{ip, ?HOST}]),
    ok = gen_udp:send(B, {?HOST, element(2, inet:port(A))}, [{tos, 32}], "cut short"),
    {ok, {?HOST, _, Ancillary, Data}} = gen_udp:recv(A, 0),
    show("ancillary data", {Ancillary, Data}),
    {ok, Near} = gen_udp:open(0, [{ifaddr, {local, <<"near">>}}]),
    {ok, Far} = gen_udp:open(0, [{ifaddr, {local, <<"far">>}}]),
    show("local datagram", [gen_udp:send(Near, {local, <<"far">>}, 0, "hello"), next(), gen_udp:close(Far)]).

names() ->
    show("literal names", [inet:getaddr("127.1", inet), inet:getaddr("::1", inet6), inet:getaddr("a b", inet),
                           inet:gethostbyaddr("nonsense")]),
    {ok, Interfaces} = inet:getifaddrs(),
    show("loopback", [lists:member(loopback, Flags) || {_, [{flags, Flags}, {addr, ?HOST} | _]} <- Interfaces]).

pair(L, Options) ->
    {ok, C} = gen_tcp:connect(?HOST, element(2, inet:port(L)), [{active, false} | Options]),
    {ok, S} = gen_tcp:accept(L),
    {C, S}.

fill(S, Data) ->
    maybe ok ?= gen_tcp:send(S, Data), fill(S, Data) end.

until_waiting(Pid) ->
    process_info(Pid, status) =:= {status, waiting} orelse timer:sleep(1) =:= ok andalso until_waiting(Pid).

next() ->
    receive Message -> Message after 20000 -> error(no_message) end.

show(Label, Term) -> io:format("~s: ~0p~n", [Label, mask(Term)]).

mask(T) when is_pid(T); is_reference(T); is_port(T) -> '_';
mask([H | T]) -> [mask(H) | mask(T)];
mask(T) when is_tuple(T) -> list_to_tuple(mask(tuple_to_list(T)));
mask(T) -> T.
