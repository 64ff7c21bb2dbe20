%% OTP's own resolver, asking a name server that this program runs on loopback.
-module(own_resolver).
-export([main/1]).
-define(HOST, {127, 0, 0, 1}).

main(_) ->
    {ok, Socket} = gen_udp:open(0, [binary, {ip, ?HOST}, {active, false}]),
    {ok, Port} = inet:port(Socket),
    spawn_link(fun() -> answer(Socket) end),
    Options = [{nameservers, [{?HOST, Port}]}, {alt_nameservers, []}, {timeout, 20000}],
    io:format("~p~n", [inet_res:lookup("service.test.", in, a, Options)]),
    io:format("~p~n", [inet_db:res_option(lookup)]).

answer(Socket) ->
    {ok, {Ip, Port, <<Id:16, _:80, Question/binary>>}} = gen_udp:recv(Socket, 0),
    Record = <<16#c00c:16, 1:16, 1:16, 60:32, 4:16, 127, 0, 0, 9>>,
    ok = gen_udp:send(Socket, Ip, Port, [<<Id:16, 16#8180:16, 1:16, 1:16, 0:32>>, Question, Record]).
