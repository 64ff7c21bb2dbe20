%% A client fetches a revocation list over HTTP, and refuses the certificate that is on it.
-module(revocation).
-export([main/1]).
-include_lib("public_key/include/public_key.hrl").

-define(HOST, {127, 0, 0, 1}).
-define(KEY, [{key, {namedCurve, secp256r1}}, {digest, sha256}]).

main(_) ->
    logger:set_primary_config(level, none),
    {ok, _} = application:ensure_all_started([ssl, inets]),
    {ok, Web} = gen_tcp:listen(0, [{ip, ?HOST}, {active, false}, {packet, http}]),
    {ok, Port} = inet:port(Web),
    #{cert := Root} = Authority = public_key:pkix_test_root_cert("Root", ?KEY),
    Url = fun(Path) -> lists:concat(["http://127.0.0.1:", Port, Path]) end,
    [Good, Revoked, Unlisted] = [identity(Authority, Url(Path)) || Path <- ["/list", "/list", "/none"]],
    List = revocation_list(Authority, proplists:get_value(cert, Revoked)),
    spawn(fun() -> serve(Web, List) end),
    [io:format("~w ~w: ~w~n", [Version, Label, attempt(Identity, Root, Version)])
     || Version <- ['tlsv1.2', 'tlsv1.3'], {Label, Identity} <- [{good, Good}, {revoked, Revoked}, {no_list, Unlisted}]].

identity(Authority, Url) ->
    Point = #'DistributionPoint'{distributionPoint = {fullName, [{uniformResourceIdentifier, Url}]}},
    Extensions = [
        #'Extension'{extnID = ?'id-ce-subjectAltName', critical = false, extnValue = [{dNSName, "a.test"}]},
        #'Extension'{extnID = ?'id-ce-cRLDistributionPoints', critical = false, extnValue = [Point]}
    ],
    public_key:pkix_test_data(#{root => Authority, peer => [{extensions, Extensions} | ?KEY]}).

revocation_list(#{key := Key}, Certificate) ->
    #'Certificate'{tbsCertificate = #'TBSCertificate'{serialNumber = Serial, issuer = Issuer, signature = Algorithm}} =
        public_key:pkix_decode_cert(Certificate, plain),
    Past = {utcTime, "200101000000Z"},
    Contents = #'TBSCertList'{
        version = v2, signature = Algorithm, issuer = Issuer, thisUpdate = Past, nextUpdate = {generalTime, "99990101000000Z"},
        revokedCertificates = [#'TBSCertList_revokedCertificates_SEQOF'{userCertificate = Serial, revocationDate = Past}]
    },
    Signature = public_key:sign(public_key:der_encode('TBSCertList', Contents), sha256, Key),
    public_key:der_encode('CertificateList', #'CertificateList'{tbsCertList = Contents, signatureAlgorithm = Algorithm, signature = Signature}).

serve(Web, List) ->
    maybe
        {ok, Socket} ?= gen_tcp:accept(Web),
        {ok, {http_request, 'GET', {abs_path, Path}, _}} = gen_tcp:recv(Socket, 0),
        skip_headers(Socket),
        {Status, Body} = if Path =:= "/list" -> {"200 OK", List}; true -> {"404 Not Found", <<>>} end,
        gen_tcp:send(Socket, ["HTTP/1.1 ", Status, "\r\nconnection: close\r\ncontent-length: ", integer_to_list(byte_size(Body)), "\r\n\r\n", Body]),
        gen_tcp:close(Socket),
        serve(Web, List)
    end.

skip_headers(Socket) ->
    case gen_tcp:recv(Socket, 0) of
        {ok, http_eoh} -> ok;
        {ok, _} -> skip_headers(Socket)
    end.

attempt(Identity, Root, Version) ->
    {ok, Listener} = ssl:listen(0, [{ip, ?HOST}, {active, false} | Identity]),
    {ok, {_, Port}} = ssl:sockname(Listener),
    spawn(fun() ->
        maybe
            {ok, Raw} ?= ssl:transport_accept(Listener),
            {ok, Tls} ?= ssl:handshake(Raw),
            ssl:recv(Tls, 0)
        end
    end),
    Options = [{versions, [Version]}, {verify, verify_peer}, {cacerts, [Root]}, {server_name_indication, "a.test"},
        {crl_check, peer}, {crl_cache, {ssl_crl_cache, {internal, [{http, 60000}]}}}],
    case ssl:connect(?HOST, Port, Options) of
        {ok, Tls} -> ssl:close(Tls), connected;
        {error, {tls_alert, {Alert, _}}} -> Alert
    end.
