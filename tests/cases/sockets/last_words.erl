%% What a peer sent before it reset the connection reaches an active socket's owner, though a send
%% finds the reset before anything is read.
-module(last_words).
-export([main/1]).

main(_) ->
    [io:format("~p: ~p~n", [Active, lists:usort([heard(Active) || _ <- lists:seq(1, 20)])])
     || Active <- [true, 10]].

heard(Active) ->
    {ok, Listener} = gen_tcp:listen(0, [{ip, loopback}, {active, false}, {linger, {true, 0}}]),
    {ok, Port} = inet:port(Listener),
    {ok, Client} = gen_tcp:connect({127, 0, 0, 1}, Port, [binary, {active, Active}]),
    {ok, Server} = gen_tcp:accept(Listener),
    ok = gen_tcp:send(Server, "goodbye"),
    ok = gen_tcp:close(Server),
    _ = gen_tcp:send(Client, "hello"),
    Heard = receive {tcp, Client, Data} -> Data after 2000 -> nothing end,
    gen_tcp:close(Client),
    gen_tcp:close(Listener),
    Heard.
