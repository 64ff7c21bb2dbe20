%% One end of many TLS connections on loopback, for OTP and for erlcast alike. A server prints its
%% port, and a client a line for each connection.
-module(tls_peer).
-export([main/1]).
-include_lib("public_key/include/public_key.hrl").

-define(HOST, {127, 0, 0, 1}).
-define(SOCKET, [binary, {active, false}, {nodelay, true}]).

main(Arguments) ->
    {ok, _} = application:ensure_all_started(ssl),
    run(Arguments).

run(["certificates"]) ->
    certificates();
%% The client says in plain text what each connection is to use.
run(["server"]) ->
    serve(listen());
run(["client", Port]) ->
    [try_out(Port, Trial) || Trial <- trials()],
    ok = gen_tcp:send(connect(Port, 4), term_to_binary(done));
%% With OpenSSL's tools, the server takes what the client offers, and sends back a line reversed.
run(["reversing_server", Count]) ->
    Listener = listen(),
    [reverse_line(Listener) || _ <- lists:seq(1, list_to_integer(Count))];
run(["line_client", Port | Choices]) ->
    [send_line(Port, string:split(Choice, "/")) || Choice <- Choices].

%% Each is a name, the server's certificate, and options for both ends.
trials() ->
    [New, Old] = [{versions, [Version]} || Version <- ['tlsv1.3', 'tlsv1.2']],
    {NewSuites, OldSuites} = lists:partition(fun(#{key_exchange := Kind}) -> Kind =:= any end, ssl:cipher_suites(default, 'tlsv1.3')),
    %% OTP 29's own client crashes if it is to offer a key on a Brainpool curve in TLS 1.3.
    Groups = lists:uniq([Group || Group <- ssl:groups(default), string:prefix(atom_to_list(Group), "brainpool") =:= nomatch] ++ [ffdhe2048]),
    Cbc = [ssl:str_to_suite(Name) || Name <- ["ECDHE-RSA-AES128-SHA", "ECDHE-ECDSA-AES256-SHA384", "DHE-RSA-AES256-SHA256", "AES128-SHA"]],
    [{ssl:suite_to_str(Suite), ecdsa, [New, {ciphers, [Suite]}]} || Suite <- NewSuites] ++
        [{ssl:suite_to_str(Suite), certificate_for(Suite), [Old, {ciphers, [Suite]} | signatures_for(Suite)]} || Suite <- lists:uniq(OldSuites ++ Cbc)] ++
        [{Group, ecdsa, [New, {supported_groups, [Group]}]} || Group <- Groups] ++
        [{Curve, rsa, [Old, {eccs, [Curve]}]} || Curve <- ssl:eccs()] ++
        [{Kind, Kind, [New]} || Kind <- [rsa, ed25519]].

certificate_for(#{key_exchange := dhe_dss}) -> dsa;
certificate_for(#{key_exchange := ecdh_rsa}) -> ecdsa_by_rsa;
certificate_for(#{key_exchange := Kind}) when Kind =:= ecdhe_ecdsa; Kind =:= ecdh_ecdsa -> ecdsa;
certificate_for(_) -> rsa.

signatures_for(#{key_exchange := dhe_dss}) -> [{signature_algs, [{sha256, dsa}, {sha, dsa}, {sha256, rsa}]}];
signatures_for(_) -> [].

try_out(Port, {Name, Certificate, Options}) ->
    Socket = connect(Port, 4),
    ok = gen_tcp:send(Socket, term_to_binary({Certificate, Options})),
    ok = inet:setopts(Socket, [{packet, 0}]),
    {ok, <<"!">>} = gen_tcp:recv(Socket, 1),
    {ok, Tls} = ssl:connect(Socket, trust() ++ Options),
    ok = ssl:setopts(Tls, [{packet, 4}]),
    %% It takes several records.
    Text = rand:bytes(40000),
    ok = ssl:send(Tls, Text),
    {ok, Text} = ssl:recv(Tls, 0),
    {ok, [{protocol, Version}]} = ssl:connection_information(Tls, [protocol]),
    io:format("~s ~s~n", [Version, Name]),
    ssl:close(Tls).

serve(Listener) ->
    {ok, Socket} = gen_tcp:accept(Listener),
    ok = inet:setopts(Socket, [{packet, 4}]),
    {ok, Request} = gen_tcp:recv(Socket, 0),
    maybe
        {Certificate, Options} ?= binary_to_term(Request),
        ok = inet:setopts(Socket, [{packet, 0}]),
        ok = gen_tcp:send(Socket, "!"),
        {ok, Tls} = ssl:handshake(Socket, [{certs_keys, [files(Certificate)]} | Options]),
        ok = ssl:setopts(Tls, [{packet, 4}]),
        {ok, Text} = ssl:recv(Tls, 0),
        ok = ssl:send(Tls, Text),
        {error, closed} = ssl:recv(Tls, 0),
        serve(Listener)
    end.

reverse_line(Listener) ->
    {ok, Socket} = gen_tcp:accept(Listener),
    {ok, Tls} = ssl:handshake(Socket, [{certs_keys, [files(rsa), files(ecdsa)]}]),
    ok = ssl:setopts(Tls, [{packet, line}]),
    {ok, Line} = ssl:recv(Tls, 0),
    ok = ssl:send(Tls, [string:reverse(string:chomp(Line)), $\n]),
    ssl:close(Tls).

send_line(Port, [SuiteName, GroupName]) ->
    Group = list_to_atom(GroupName),
    Options =
        case ssl:str_to_suite(SuiteName) of
            #{key_exchange := any} = Suite -> [{versions, ['tlsv1.3']}, {ciphers, [Suite]}, {supported_groups, [Group]}];
            Suite -> [{versions, ['tlsv1.2']}, {ciphers, [Suite]}, {eccs, [Group]}]
        end,
    {ok, Tls} = ssl:connect(connect(Port, 0), trust() ++ Options),
    ok = ssl:setopts(Tls, [{packet, line}]),
    ok = ssl:send(Tls, "olleh\n"),
    {ok, Line} = ssl:recv(Tls, 0),
    io:put_chars(Line),
    ssl:close(Tls).

listen() ->
    {ok, Listener} = gen_tcp:listen(0, [{ip, ?HOST} | ?SOCKET]),
    {ok, Port} = inet:port(Listener),
    io:format("~w~n", [Port]),
    Listener.

connect(Port, Packet) ->
    {ok, Socket} = gen_tcp:connect(?HOST, list_to_integer(Port), [{packet, Packet} | ?SOCKET]),
    Socket.

trust() -> [{verify, verify_peer}, {cacertfile, "roots.pem"}, {server_name_indication, "a.test"}].

files(Kind) -> #{certfile => lists:concat([Kind, ".pem"]), keyfile => lists:concat([Kind, ".key"])}.

certificates() ->
    [Rsa, Ec, Ed] = [[{key, Key}, {digest, sha256}] || Key <- [{rsa, 2048, 65537}, {namedCurve, secp256r1}, {namedCurve, ed25519}]],
    [ByRsa, ByEc] = Roots = [public_key:pkix_test_root_cert(Name, Key) || {Name, Key} <- [{"RSA", Rsa}, {"EC", Ec}]],
    write("roots.pem", [{'Certificate', Root} || #{cert := Root} <- Roots]),
    Dsa = [{key, dsa_key()}, {digest, sha256}],
    Kinds = [{rsa, ByRsa, Rsa}, {ecdsa, ByEc, Ec}, {ecdsa_by_rsa, ByRsa, Ec}, {ed25519, ByEc, Ed}, {dsa, ByRsa, Dsa}],
    [certificate(Kind, Root, Key) || {Kind, Root, Key} <- Kinds].

certificate(Kind, Root, Key) ->
    Extensions = [
        #'Extension'{extnID = ?'id-ce-subjectAltName', critical = false, extnValue = [{dNSName, "a.test"}]},
        #'Extension'{extnID = ?'id-ce-keyUsage', critical = false, extnValue = [digitalSignature, keyEncipherment, keyAgreement]}
    ],
    Made = public_key:pkix_test_data(#{root => Root, peer => [{extensions, Extensions} | Key]}),
    #{certfile := CertificateFile, keyfile := KeyFile} = files(Kind),
    write(CertificateFile, [{'Certificate', proplists:get_value(cert, Made)}]),
    write(KeyFile, [proplists:get_value(key, Made)]).

%% OTP cannot make one.
dsa_key() ->
    Q = (1 bsl 160) - 47,
    P = prime_from((((1 bsl 1023) div Q + 2) band -2) * Q + 1, 2 * Q),
    G = crypto:bytes_to_integer(crypto:mod_pow(2, (P - 1) div Q, P)),
    X = crypto:strong_rand_range(Q - 1) + 1,
    #'DSAPrivateKey'{version = 0, p = P, q = Q, g = G, x = X, y = crypto:bytes_to_integer(crypto:mod_pow(G, X, P))}.

prime_from(Number, Step) ->
    case crypto:mod_pow(2, Number - 1, Number) of
        <<1>> -> Number;
        _ -> prime_from(Number + Step, Step)
    end.

write(File, Entries) ->
    ok = file:write_file(File, public_key:pem_encode([{Type, Der, not_encrypted} || {Type, Der} <- Entries])).
