%% Full TLS handshakes on loopback, in both versions and with both common kinds of certificate.
-module(tls_handshakes).
-export([main/1]).

-define(HOST, {127, 0, 0, 1}).

main([]) -> main(["150"]);
main([Count]) ->
    {ok, _} = application:ensure_all_started(ssl),
    Identities = [{Kind, identity(Key)} || {Kind, Key} <- [{ecdsa, {namedCurve, secp256r1}}, {rsa, rsa_key()}]],
    [io:format("~w ~w ~w~n", [Version, Kind, handshakes(Identity, Version, list_to_integer(Count))])
     || {Kind, Identity} <- Identities, Version <- ['tlsv1.2', 'tlsv1.3']].

identity(Key) ->
    Options = [{key, Key}, {digest, sha256}],
    public_key:pkix_test_data(#{root => Options, peer => Options}).

%% Of 2048 bits. Finding primes would take a time that varies from run to run.
rsa_key() ->
    {P, Q, E} = {(1 bsl 1024) - 105, (1 bsl 1024) - 179, 65537},
    D = inverse(E, (P - 1) * (Q - 1)),
    {'RSAPrivateKey', 'two-prime', P * Q, E, D, P, Q, D rem (P - 1), D rem (Q - 1), inverse(Q, P), asn1_NOVALUE}.

inverse(1, _) -> 1;
inverse(Number, Modulus) -> Modulus - (Modulus * inverse(Modulus rem Number, Number) - 1) div Number.

handshakes(Identity, Version, Count) ->
    Common = [binary, {active, false}, {nodelay, true}, {versions, [Version]}],
    {ok, Listener} = ssl:listen(0, [{ip, ?HOST} | Common ++ Identity]),
    {ok, {_, Port}} = ssl:sockname(Listener),
    spawn_link(fun() -> [greet(Listener) || _ <- lists:seq(1, Count)] end),
    Trust = [{verify, verify_peer}, {server_name_indication, disable}, lists:keyfind(cacerts, 1, Identity)],
    Fresh = [{reuse_sessions, false} || Version =:= 'tlsv1.2'],
    lists:sum([visit(Port, Common ++ Trust ++ Fresh) || _ <- lists:seq(1, Count)]).

greet(Listener) ->
    {ok, Raw} = ssl:transport_accept(Listener),
    {ok, Socket} = ssl:handshake(Raw),
    ok = ssl:send(Socket, <<1>>),
    {error, closed} = ssl:recv(Socket, 0).

visit(Port, Options) ->
    {ok, Socket} = ssl:connect(?HOST, Port, Options),
    {ok, <<Greeting>>} = ssl:recv(Socket, 1),
    ok = ssl:close(Socket),
    Greeting.
