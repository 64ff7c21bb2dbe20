%% Megabytes through one TLS connection on loopback, in large writes, and then many small exchanges.
-module(tls_transfer).
-export([main/1]).

-define(HOST, {127, 0, 0, 1}).
-define(WRITES_PER_MEGABYTE, 16).
-define(EXCHANGES_PER_MEGABYTE, 20).

main([]) -> main(["500"]);
main([Argument]) ->
    Megabytes = list_to_integer(Argument),
    {ok, _} = application:ensure_all_started(ssl),
    Key = [{key, {namedCurve, secp256r1}}, {digest, sha256}],
    Common = [binary, {active, false}, {nodelay, true}],
    {ok, Listener} = ssl:listen(0, [{ip, ?HOST} | Common ++ public_key:pkix_test_data(#{root => Key, peer => Key})]),
    {ok, {_, Port}} = ssl:sockname(Listener),
    spawn_link(fun() -> serve(Listener, Megabytes) end),
    {ok, Socket} = ssl:connect(?HOST, Port, [{verify, verify_none} | Common]),
    io:format("~w bytes~n", [take(Socket, Megabytes bsl 20, 0)]),
    io:format("~w exchanges~n", [length([exchange(Socket, N) || N <- lists:seq(1, Megabytes * ?EXCHANGES_PER_MEGABYTE)])]).

serve(Listener, Megabytes) ->
    {ok, Raw} = ssl:transport_accept(Listener),
    {ok, Socket} = ssl:handshake(Raw),
    Block = binary:copy(<<"x">>, (1 bsl 20) div ?WRITES_PER_MEGABYTE),
    [ok = ssl:send(Socket, Block) || _ <- lists:seq(1, Megabytes * ?WRITES_PER_MEGABYTE)],
    echo(Socket).

echo(Socket) ->
    maybe
        {ok, Bytes} ?= ssl:recv(Socket, 0),
        ok ?= ssl:send(Socket, Bytes),
        echo(Socket)
    end.

take(_, Wanted, Wanted) ->
    Wanted;
take(Socket, Wanted, Taken) ->
    {ok, Bytes} = ssl:recv(Socket, 0),
    take(Socket, Wanted, Taken + byte_size(Bytes)).

exchange(Socket, N) ->
    ok = ssl:send(Socket, <<N:512>>),
    {ok, <<N:512>>} = ssl:recv(Socket, 64).
