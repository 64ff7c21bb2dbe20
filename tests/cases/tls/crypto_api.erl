%% `crypto`'s public keys, and the ciphers that natives/libraries.erl leaves out, on good and
%% damaged inputs. Prints each call's result, or the kind, argument and message of its error.
-module(crypto_api).
-export([main/1]).

main(_) ->
    [io:format("~w: ~w~n", [Kind, lists:sort(Names)]) || {Kind, Names} <- crypto:supports()],
    ciphers(),
    authenticated(),
    macs(),
    rsa_signatures(),
    rsa_encryption(),
    dss(),
    curves(),
    edwards(),
    diffie_hellman(),
    srp(),
    post_quantum(),
    numbers().

ciphers() ->
    [cipher(Name, crypto:cipher_info(Name)) || Name <- lists:sort(crypto:supports(ciphers))],
    each(key_size, fun({Name, Size}) ->
        #{iv_length := Iv} = crypto:cipher_info(Name),
        crypto:crypto_one_time(Name, bytes(Size), bytes(Iv), bytes(16), true)
    end, [{Name, Size} || Name <- [rc4, rc2_cbc, blowfish_cbc, des_cbc, des_ede3_cbc, sm4_cbc, aes_cbc, aes_128_ofb, chacha20],
                          Size <- [5, 40]]),
    each(iv, fun({Name, Iv}) -> crypto:crypto_one_time(Name, bytes(16), Iv, bytes(16), true) end,
        [{aes_128_cbc, <<>>}, {aes_128_cbc, a}, {aes_128_cbc, undefined}, {aes_128_ecb, <<1>>}, {aes_128_ecb, a}, {rc4, <<1>>},
         {aes_128_gcm, <<0:96>>}, {bad, <<>>}, {"bad", <<>>}]),
    each(options, fun(Options) -> crypto:crypto_one_time(des_cbc, bytes(8), bytes(8), bytes(11), Options) end,
        [[], a, undefined, [a], [{a, b}], [{encrypt, a}], [{padding, a}], [{encrypt, true}, {encrypt, true}],
         [{padding, zero}, {padding, zero}], [{encrypt, true} | a]] ++
        [[{encrypt, Way}, {padding, Padding}] || Way <- [true, false], Padding <- [undefined, none, zero, pkcs_padding]]),
    show(text, fun() -> crypto:crypto_one_time(rc4, bytes(8), a, true) end),
    show(update, fun() -> crypto:crypto_update(crypto:crypto_init(rc4, bytes(8), true), a) end),
    show(state, fun() -> crypto:crypto_update(make_ref(), <<>>) end).

cipher(Name, #{prop_aead := true, key_length := Key} = Info) ->
    show(Name, fun() -> {Info, crypto:crypto_one_time_aead(Name, bytes(Key), bytes(12), bytes(40), "head", true)} end);
cipher(Name, #{key_length := Key, iv_length := Iv} = Info) ->
    Apply = fun(Text, Way) ->
        crypto:crypto_one_time(Name, bytes(Key), bytes(Iv), Text, [{encrypt, Way}, {padding, pkcs_padding}])
    end,
    show(Name, fun() -> Sealed = Apply(bytes(40), true), {Info, Sealed, Apply(Sealed, false) =:= bytes(40)} end).

authenticated() ->
    Seal = fun({Name, Nonce, Text, TagSize}) ->
        Key = bytes(32),
        {Sealed, Tag} = crypto:crypto_one_time_aead(Name, Key, bytes(Nonce), bytes(Text), "", TagSize, true),
        Open = fun(Given) -> crypto:crypto_one_time_aead(Name, Key, bytes(Nonce), Sealed, "", Given, false) end,
        [Sealed, Tag, Open(Tag), Open(flip(Tag))]
    end,
    Names = [aes_ccm, aes_gcm, chacha20_poly1305],
    each(seal, Seal, [{Name, Nonce, Text, Tag} || Name <- Names,
        {Nonce, Text, Tag} <- [{12, 0, 16}, {7, 3, 8}, {13, 3, 4}, {14, 3, 16}, {0, 3, 16}, {12, 3, 5}, {12, 3, 0}, {12, 3, 17}]]),
    each(open, fun({Name, Size}) -> crypto:crypto_one_time_aead(Name, bytes(32), bytes(12), "a", "", bytes(Size), false) end,
        [{Name, Size} || Name <- Names, Size <- [0, 17]]),
    each(state, fun(Name) ->
        [Sealer, Opener] = [crypto:crypto_one_time_aead_init(Name, bytes(32), 16, Way) || Way <- [true, false]],
        [begin
             Sealed = crypto:crypto_one_time_aead(Sealer, Nonce, ["a", <<"b">>], "head"),
             [Sealed | [crypto:crypto_one_time_aead(Opener, Nonce, Text, "head") || Text <- [flip(Sealed), Sealed]]]
         end || Nonce <- [bytes(12), bytes(12), flip(bytes(12))] ++ [bytes(8) || Name =/= chacha20_poly1305]]
    end, Names),
    show(short, fun() -> crypto:crypto_one_time_aead(crypto:crypto_one_time_aead_init(aes_gcm, bytes(16), 16, false), bytes(12), "a", "") end),
    Good = [aes_128_gcm, bytes(16), bytes(12), "a", "", 16, true],
    each(argument, fun(At) -> apply(crypto, crypto_one_time_aead, replace(At, a, Good)) end, lists:seq(1, 7)),
    each(cipher, fun(Name) -> apply(crypto, crypto_one_time_aead, replace(1, Name, Good)) end, [aes_256_gcm, aes_128_cbc]).

macs() ->
    each(cmac, fun({Name, Size}) -> crypto:mac(cmac, Name, bytes(Size), "text") end,
        [{des_ede3_cbc, 24}, {des_cbc, 8}, {sm4_cbc, 16}, {blowfish_cbc, 16}, {rc2_cbc, 16}, {aes_128_ecb, 16},
         {aes_128_cfb8, 16}, {aes_128_cbc, 5}, {des_cbc, 5}, {bad, 16}]),
    each(hmac, fun({Name, Key}) -> crypto:mac(hmac, Name, Key, "text") end, [{sha, <<>>}, {shake128, "k"}, {bad, "k"}]),
    show(poly1305, fun() -> crypto:mac(poly1305, "k", "text") end),
    each(pbkdf2, fun(Name) -> crypto:pbkdf2_hmac(Name, <<>>, <<>>, 2, 8) end, crypto:supports(hashs)),
    each(xof, fun(Name) -> crypto:hash(Name, "text") end, [shake128, shake256]),
    each(xof, fun({Name, Bits}) -> crypto:hash_xof(Name, "text", Bits) end, [{shake128, 0}, {shake128, 12}, {sha, 160}]),
    each(info, fun crypto:hash_info/1, [shake128, shake256]).

%% Its factors are Mersenne primes.
rsa_key() ->
    {P, Q, E} = {(1 bsl 607) - 1, (1 bsl 521) - 1, 65537},
    D = inverse(E, (P - 1) * (Q - 1)),
    [E, P * Q, D, P, Q, D rem (P - 1), D rem (Q - 1), inverse(Q, P)].

rsa_signatures() ->
    [E, N, D | _] = Key = rsa_key(),
    Pss = {rsa_padding, rsa_pkcs1_pss_padding},
    each(rsa, fun(Hash) -> signed(rsa, Hash, "text", Key, [E, N], []) end, [none, bad | crypto:supports(hashs)]),
    each(rsa, fun(Options) -> signed(rsa, sha256, "text", Key, [E, N], Options) end,
        [[Pss, {rsa_pss_saltlen, 0}], [Pss, {rsa_pss_saltlen, 0}, {rsa_mgf1_md, sha}], [{rsa_padding, rsa_x931_padding}],
         [{rsa_padding, rsa_no_padding}], [{rsa_padding, rsa_pkcs1_oaep_padding}], [{rsa_pss_saltlen, 3}], [Pss, {rsa_pss_saltlen, -3}],
         [Pss, {rsa_pss_saltlen, 500}], [Pss, {rsa_pss_saltlen, a}], [{rsa_mgf1_md, bad}], [{rsa_mgf1_md, 1}], [{a, b}], [a], a]),
    each(salt, fun({Signing, Verifying}) ->
        Signature = crypto:sign(rsa, sha256, "text", Key, [Pss, {rsa_pss_saltlen, Signing}]),
        crypto:verify(rsa, sha256, "text", Signature, [E, N], [Pss, {rsa_pss_saltlen, Verifying}])
    end, [{-1, 32}, {-1, -2}, {-2, -1}, {-2, 107}, {5, 6}]),
    each(data, fun(Data) -> signed(rsa, sha, Data, [E, N, D], [E, N], []) end,
        [{digest, <<1:160>>}, {digest, <<1>>}, {digest, a}, {a, <<>>}, {a}, a, <<>>]),
    each(private, fun(Bad) -> crypto:sign(rsa, sha, "text", Bad) end, [[], a, [3, 5], [3, 55, 7], [3, 55, 7, 11], [<<3>>, a, a], [0, 0, 0]]),
    each(public, fun(Bad) -> crypto:verify(rsa, sha, "text", <<1>>, Bad) end, [[], a, [3], [3, 55], [3, 55, 7], [0, 0]]),
    each(signature, fun(Bad) -> crypto:verify(rsa, sha, "text", Bad, [E, N]) end, [<<>>, "a", a]),
    show(algorithm, fun() -> crypto:sign(bad, sha, "text", Key) end),
    show(algorithm, fun() -> crypto:verify(bad, sha, "text", <<>>, Key) end),
    show(public_part, fun() -> crypto:privkey_to_pubkey(rsa, Key) end),
    each(generated, fun({Bits, Exponent}) ->
        {Public, [_, Modulus | _] = Private} = crypto:generate_key(rsa, {Bits, Exponent}),
        {hd(Public), bit_size(Modulus), length(Private), tl(signed(rsa, sha, "text", Private, Public, []))}
    end, [{512, 3}, {1024, <<1, 0, 1>>}, {100, 3}, {300, 3}, {512, 4}, {a, 3}, {512, a}]),
    %% So large a key is used off the schedulers, where errors must come out the same.
    {P, Q} = {(1 bsl 2203) - 1, (1 bsl 1279) - 1},
    Large = [E, P * Q, inverse(E, (P - 1) * (Q - 1))],
    each(large, fun(Hash) -> signed(rsa, Hash, "text", Large, [E, P * Q], []) end, [sha256, bad]).

rsa_encryption() ->
    [E, N | _] = Key = rsa_key(),
    Oaep = {rsa_padding, rsa_pkcs1_oaep_padding},
    each(encrypt, fun(Options) ->
        crypto:private_decrypt(rsa, crypto:public_encrypt(rsa, <<"text">>, [E, N], Options), Key, Options)
    end, [[], rsa_pkcs1_padding, rsa_pkcs1_oaep_padding, rsa_no_padding, rsa_x931_padding, rsa_sslv23_padding, bad, 1, [a], [{a, b}],
          [{rsa_pad, rsa_pkcs1_padding}], [Oaep, {rsa_oaep_md, sha256}, {rsa_mgf1_md, sha}, {rsa_oaep_label, <<"label">>}],
          [Oaep, {rsa_oaep_md, sha256}], [Oaep, {rsa_oaep_label, <<>>}], [Oaep, {rsa_oaep_label, a}], [Oaep, {rsa_oaep_md, bad}],
          [{rsa_mgf1_md, 1}], [{signature_md, 1}], [{signature_md, sha}], [{rsa_oaep_md, sha}]]),
    show(label, fun() ->
        crypto:private_decrypt(rsa, crypto:public_encrypt(rsa, <<>>, [E, N], [Oaep, {rsa_oaep_label, <<1>>}]), Key, [Oaep])
    end),
    each(damaged, fun(Padding) -> crypto:private_decrypt(rsa, bytes(141), Key, Padding) end,
        [rsa_pkcs1_padding, rsa_pkcs1_oaep_padding, rsa_no_padding]),
    each(recover, fun({Size, Options}) ->
        Sealed = crypto:private_encrypt(rsa, bytes(Size), Key, Options),
        {Sealed, crypto:public_decrypt(rsa, Sealed, [E, N], Options)}
    end, [{4, []}, {141, rsa_no_padding}, {4, rsa_x931_padding}, {4, [Oaep]}, {20, [{signature_md, sha}]}, {4, [{signature_md, sha}]}, {200, []}]),
    show(damaged, fun() -> crypto:public_decrypt(rsa, bytes(141), [E, N], []) end),
    show(text, fun() -> crypto:public_encrypt(rsa, "text", [E, N], []) end),
    show(key, fun() -> crypto:public_encrypt(rsa, <<>>, [E], []) end),
    show(key, fun() -> crypto:private_decrypt(rsa, <<>>, [E], []) end),
    each(algorithm, fun(Name) -> crypto:public_encrypt(Name, <<>>, [E, N], []) end, [bad, dss]).

dss() ->
    Q = (1 bsl 160) - 47,
    P = prime_from((((1 bsl 1023) div Q + 2) band -2) * Q + 1, 2 * Q),
    G = crypto:bytes_to_integer(crypto:mod_pow(2, (P - 1) div Q, P)),
    Y = crypto:bytes_to_integer(crypto:mod_pow(G, 12345, P)),
    each(dss, fun(Hash) -> tl(signed(dss, Hash, "text", [P, Q, G, 12345], [P, Q, G, Y], [])) end, [sha, sha256, md5, bad]),
    show(dss, fun() -> crypto:sign(dss, none, bytes(20), [P, Q, G, 12345]) end),
    show(dss, fun() -> crypto:sign(dss, sha, "text", [P, Q, G]) end),
    show(dss, fun() -> crypto:verify(dss, sha, "text", <<>>, [P, Q, G]) end),
    show(dss, fun() -> crypto:sign(dss, sha, "text", [P, Q, G, 1], [{rsa_padding, rsa_pkcs1_padding}]) end),
    show(public_part, fun() -> crypto:privkey_to_pubkey(dss, [P, Q, G, 12345]) end).

curves() ->
    each(curve, fun curve/1, crypto:supports(curves) -- [ed25519, ed448, x25519, x448]),
    each(explicit, fun(Name) -> curve(crypto:ec_curve(Name)) end, [secp256r1, sect163k1, sect233k1]),
    {<<4, X:32/binary, Y:256>> = Point, _} = crypto:generate_key(ecdh, secp256r1, 7),
    Points = [<<(2 + Y rem 2), X/binary>>, flip(Point), <<0>>, <<>>, a],
    each(point, fun(Peer) -> crypto:compute_key(ecdh, Peer, 9, secp256r1) end, Points),
    each(point, fun(Peer) -> crypto:verify(ecdsa, sha, "text", <<>>, [Peer, secp256r1]) end, Points),
    each(scalar, fun(Own) -> crypto:generate_key(ecdh, secp256r1, Own) end, [0, <<1>>, (1 bsl 256) - 1, a]),
    each(scalar, fun(Own) -> crypto:compute_key(ecdh, Point, Own, secp256r1) end, [0, a]),
    show(scalar, fun() -> crypto:sign(ecdsa, sha, "text", [a, secp256r1]) end),
    each(hash, fun(Hash) -> tl(signed(ecdsa, Hash, "text", [7, secp256r1], [Point, secp256r1], [])) end, [none, md5, sha3_256]),
    Good = crypto:ec_curve(secp256r1),
    Bad = [bad, setelement(1, Good, a), setelement(1, Good, {characteristic_two_field, 163, onbasis}), setelement(3, Good, <<4>>), setelement(4, Good, a)],
    each(definition, fun(At) -> crypto:generate_key(ecdh, lists:nth(At, Bad)) end, lists:seq(1, 5)),
    show(definition, fun() -> crypto:compute_key(ecdh, Point, 7, bad) end),
    show(definition, fun() -> crypto:sign(ecdsa, sha, "text", [7, bad]) end).

curve(Curve) ->
    {Fixed, Seven} = crypto:generate_key(ecdh, Curve, 7),
    {Public, Private} = crypto:generate_key(ecdh, Curve),
    Agrees = crypto:compute_key(ecdh, Fixed, Private, Curve) =:= crypto:compute_key(ecdh, Public, 7, Curve),
    {erlang:phash2([Fixed, Seven, crypto:compute_key(ecdh, Fixed, 9, Curve)]), byte_size(Private), Agrees,
     tl(signed(ecdsa, sha256, "text", [Private, Curve], [Public, Curve], []))}.

edwards() ->
    each(eddsa, fun({Curve, Size, Hash, Data}) ->
        {Public, Private} = crypto:generate_key(eddsa, Curve, bytes(Size)),
        {Public, signed(eddsa, Hash, Data, [Private, Curve], [Public, Curve], [])}
    end, [{ed25519, 32, none, "text"}, {ed25519, 32, bad, ""}, {ed25519, 32, sha, {digest, <<1>>}}, {ed448, 57, none, "text"}, {ed25519, 31, none, ""}]),
    each(eddsa, fun(Key) -> crypto:sign(eddsa, none, "text", Key) end, [[<<1>>, ed25519], [<<0:256>>, x25519], a]),
    show(eddsa, fun() -> crypto:verify(eddsa, none, "text", <<>>, [<<1>>, ed25519]) end),
    each(eddh, fun({Curve, Size}) ->
        {Fixed, Own} = crypto:generate_key(eddh, Curve, bytes(Size)),
        {Public, Private} = crypto:generate_key(ecdh, Curve),
        {Fixed, Own, crypto:compute_key(eddh, Fixed, Private, Curve) =:= crypto:compute_key(ecdh, Public, Own, Curve)}
    end, [{x25519, 32}, {x448, 56}, {x25519, 5}]),
    each(eddh, fun({Peer, Own}) -> crypto:compute_key(eddh, Peer, Own, x25519) end,
        [{<<0:256>>, <<1:256>>}, {<<1>>, <<1:256>>}, {<<9:256>>, <<1>>}, {a, <<1:256>>}, {<<9:256>>, a}]),
    show(eddh, fun() -> crypto:generate_key(eddh, x25519, a) end).

diffie_hellman() ->
    Small = [(1 bsl 607) - 1, 3],
    Named = ffdhe3072(),
    each(dh, fun({Group, Length}) ->
        Params = maps:get(Group, #{small => Small, named => [Named, 2], tiny => [23, 5]}),
        {Fixed, Own} = crypto:generate_key(dh, Params, <<0, 7, 7>>),
        {Public, Private} = crypto:generate_key(dh, Params ++ Length),
        {crypto:compute_key(dh, 4, 1799, Params), (byte_size(Private) + 7) div 16,
         crypto:compute_key(dh, Fixed, Private, Params) =:= crypto:compute_key(dh, Public, Own, Params)}
    end, [{small, []}, {small, [256]}, {small, [607]}, {small, [900]}, {small, [a]}, {named, []}, {named, [512]}, {named, [16]}, {tiny, []}]),
    each(peer, fun(Peer) -> crypto:compute_key(dh, Peer, 7, Small) end, [0, 1, 2, (1 bsl 607) - 2, (1 bsl 607) + 1, a]),
    each(named_peer, fun(Peer) -> crypto:compute_key(dh, Peer, 7, [Named, 2]) end, [1, 2, 3, 5, 7, 11, 13, 17, 19, 23, 29]),
    show(own, fun() -> crypto:compute_key(dh, 5, a, Small) end),
    show(own, fun() -> crypto:generate_key(dh, Small, a) end),
    each(group, fun(Params) -> crypto:compute_key(dh, 5, 7, Params) end, [[], [<<1>>, a], [1, 2, 3]]),
    each(group, fun(Params) -> crypto:generate_key(dh, Params) end, [[a, <<2>>], [<<1>>, a]]).

%% The prime of RFC 7919's group, which is made of the digits of e.
ffdhe3072() ->
    Add = fun(N, {Sum, Term}) -> {Sum + Term, Term div N} end,
    {E, _} = lists:foldl(Add, {0, 1 bsl 3006}, lists:seq(1, 500)),
    (1 bsl 3072) - (1 bsl 3008) + (((E bsr 64) + 2625351) bsl 64) - 1.

srp() ->
    {Prime, Generator, Derived} = {binary:encode_unsigned((1 bsl 607) - 1), <<3>>, bytes(20)},
    Verifier = crypto:mod_pow(Generator, Derived, Prime),
    each(srp, fun(Version) ->
        {UserPublic, _} = User = crypto:generate_key(srp, {user, [Generator, Prime, Version]}, bytes(32)),
        {HostPublic, _} = Host = crypto:generate_key(srp, {host, [Verifier, Generator, Prime, Version]}, bytes(31)),
        [HostPublic, crypto:compute_key(srp, HostPublic, User, {user, [Derived, Prime, Generator, Version]}),
         crypto:compute_key(srp, UserPublic, Host, {host, [Verifier, Prime, Version]})]
    end, ['3', '6', '6a']),
    each(peer, fun(Peer) -> crypto:compute_key(srp, Peer, {<<1>>, <<2>>}, {user, [Derived, Prime, Generator, '6a', <<1>>]}) end, [0, Prime, 5, a]),
    each(peer, fun(Peer) -> crypto:compute_key(srp, Peer, {<<1>>, <<2>>}, {host, [<<2>>, Prime, '6a', <<1>>]}) end, [0, Prime, 5, a]),
    each(prime, fun(Modulus) -> crypto:generate_key(srp, {host, [<<2>>, <<3>>, Modulus, '3']}, 2) end, [<<11>>, <<1, 1>>, <<16>>, <<0>>]).

post_quantum() ->
    each(kem, fun(Name) ->
        {Public, Private} = crypto:generate_key(Name, []),
        {Secret, Sealed} = crypto:encapsulate_key(Name, Public),
        {[byte_size(Part) || Part <- [Public, Private, Secret, Sealed]], crypto:generate_key(Name, [], Private) =:= {Public, Private},
         [crypto:decapsulate_key(Name, Private, Given) =:= Secret || Given <- [Sealed, flip(Sealed)]]}
    end, crypto:supports(kems)),
    {_, Own} = crypto:generate_key(mlkem512, []),
    each(encapsulate, fun({Name, Key}) -> crypto:encapsulate_key(Name, Key) end, [{mlkem512, <<1>>}, {mlkem512, a}, {bad, <<1>>}, {mldsa44, <<1>>}]),
    each(decapsulate, fun(Sealed) -> crypto:decapsulate_key(mlkem512, Own, Sealed) end, [<<1>>, a]),
    each(decapsulate, fun({Name, Key}) -> crypto:decapsulate_key(Name, Key, <<1>>) end, [{mlkem512, <<1>>}, {mlkem512, a}, {bad, <<1>>}]),
    each(generate, fun({Name, Key}) -> crypto:generate_key(Name, [], Key) end,
        [{bad, undefined}, {mldsa44, <<1:256>>}, {mldsa44, {seed, <<1:256>>}}, {mlkem512, <<1:512>>}, {slh_dsa_sha2_128f, <<1:512>>}]),
    each(signature, fun({Name, Form}) ->
        {Public, Private} = crypto:generate_key(Name, []),
        Key = maps:get(Form, #{plain => Private, expandedkey => {expandedkey, Private}, seed => {seed, bytes(32)}}),
        [Signature | Verdicts] = signed(Name, none, "text", Key, Public, []),
        {byte_size(Public), byte_size(Private), byte_size(Signature), Verdicts}
    end, [{mldsa65, expandedkey}, {mldsa87, expandedkey}, {slh_dsa_shake_128f, plain}] ++
         [{Name, Form} || Name <- [mldsa44, slh_dsa_sha2_128f], Form <- [plain, expandedkey, seed]]),
    each(private, fun(Key) -> crypto:sign(mldsa44, none, "text", Key) end, [{seed, <<1>>}, {seed, a}, {a, <<1>>}, {expandedkey, <<1>>}]),
    each(data, fun({Hash, Data}) -> byte_size(crypto:sign(mldsa44, Hash, Data, {seed, bytes(32)})) end, [{sha, "text"}, {bad, "text"}, {none, {digest, <<1>>}}]),
    each(public, fun(Key) -> crypto:verify(mldsa44, none, "text", <<>>, Key) end, [<<1>>, a]),
    show(algorithm, fun() -> crypto:sign(mlkem512, none, "text", Own) end).

numbers() ->
    show(uniform, fun() -> lists:usort([crypto:rand_uniform(-2, 2) || _ <- lists:seq(1, 400)]) end),
    each(uniform, fun({From, To}) -> crypto:rand_uniform(From, To) end,
        [{255, 256}, {0, 1}, {3, 3}, {<<1:32, 200>>, <<1:32, 201>>}, {<<1:32, 2>>, <<1:32, 1>>}, {<<1>>, <<2>>}]),
    show(seed, fun() -> crypto:rand_seed(<<1>>) end),
    show(power, fun() -> crypto:mod_pow(3, 1 bsl 4000, (1 bsl 4253) - 1) end),
    show(fips, fun() -> {crypto:info_fips(), crypto:enable_fips_mode(false), crypto:enable_fips_mode(true)} end),
    show(info, fun() -> {lists:sort(maps:keys(crypto:info())), [Name || {Name, _, _} <- crypto:info_lib()]} end).

%% A signature, and the verdicts on it, on a damaged one and on one that is cut short.
signed(Algorithm, Hash, Data, Private, Public, Options) ->
    Signature = crypto:sign(Algorithm, Hash, Data, Private, Options),
    Given = [Signature, flip(Signature), binary:part(Signature, 0, 9)],
    [Signature | [crypto:verify(Algorithm, Hash, Data, Each, Public, Options) || Each <- Given]].

bytes(Count) -> <<<<(N * 7)>> || N <- lists:seq(1, Count)>>.

flip(<<>>) -> <<>>;
flip(Bytes) -> crypto:exor(Bytes, <<1:(bit_size(Bytes))>>).

replace(At, New, List) -> tuple_to_list(setelement(At, list_to_tuple(List), New)).

inverse(1, _) -> 1;
inverse(Number, Modulus) -> Modulus - (Modulus * inverse(Modulus rem Number, Number) - 1) div Number.

prime_from(Number, Step) ->
    case crypto:mod_pow(2, Number - 1, Number) of
        <<1>> -> Number;
        _ -> prime_from(Number + Step, Step)
    end.

each(Label, Fun, Inputs) -> [show({Label, Input}, fun() -> Fun(Input) end) || Input <- Inputs].

show(Label, Fun) ->
    Outcome =
        try
            Fun()
        catch
            error:{Kind, {_File, _Line}, Message}:Trace -> {Kind, argument(Trace), Message};
            error:{Kind, #{c_function_arg_num := Argument}, Message} -> {raw, Kind, Argument, Message};
            error:Reason -> {raised, Reason}
        end,
    io:format("~0kp -> ~0kp~n", [short(Label), short(Outcome)]).

argument([{_, _, _, Place} | _]) ->
    maps:get(erl_function_arg_num, proplists:get_value(error_info, Place, #{}), none).

short(Bytes) when is_binary(Bytes) -> {byte_size(Bytes), erlang:phash2(Bytes)};
short(Large) when is_integer(Large), Large > 1 bsl 64 -> {large, erlang:phash2(Large)};
short([Head | Tail]) -> [short(Head) | short(Tail)];
short(Tuple) when is_tuple(Tuple) -> list_to_tuple(short(tuple_to_list(Tuple)));
short(Other) -> Other.
