%% Compression and cryptography on good and bad arguments.
%% Prints a digest of the results and errors of each function, or with `all` every call.
-module(libraries).
-export([main/1, deflated/3, inflated/3, session/1, in_parts/3, streamed/3, sealed/4, random/1]).

main(Mode) ->
    Text = iolist_to_binary([integer_to_list(N * N) || N <- lists:seq(1, 6000)]),
    Data = [<<>>, [$a, <<"bc">>], bytes(16), bytes(150), Text, a],
    Zipped = zlib:gzip(Text),
    Streams = [zlib:compress(Text), Zipped, [Zipped, Zipped], [Zipped, 1], zlib:zip(Text), binary:part(Zipped, 0, 99), <<>>],
    Steps = [{deflateInit, []}, {inflateInit, []}, {deflate, ["ab"]}, {deflate, ["c", finish]},
        {deflateSetDictionary, ["ab"]}, {deflateReset, []}, {deflateEnd, []},
        {inflate, [<<120, 187, 1, 38, 0, 196, 75, 76, 2, 0, 1, 38, 0, 196>>]}, {inflateSetDictionary, ["ab"]},
        {inflate, [[]]}, {safeInflate, [zlib:compress("a")]}, {inflateGetDictionary, []}, {inflateReset, []},
        {inflateEnd, []}],
    Tuned = [{deflateInit, []}, {deflate, ["ab"]}, {deflateParams, [1, rle]}, {deflate, ["c", finish]}],
    Hashes = [md4, md5, ripemd160, sha, sha224, sha256, sha384, sha512, sha512_224, sha512_256, sha3_224,
        sha3_256, sha3_384, sha3_512, blake2b, blake2s, sm3, bad],
    Ciphers = [aes_ecb, aes_cbc, aes_ctr, aes_cfb8, aes_cfb128, aes_128_ofb, aes_256_cbc, chacha20, bad],
    Keys = [bytes(N) || N <- [1, 16, 24, 32]],
    Ways = [true, false] ++ [[{encrypt, E}, {padding, P}] || E <- [true, false], P <- [none, zero, pkcs_padding]],
    [sweep(Mode, Row) || Row <-
        [{zlib, F, [Data]} || F <- [compress, zip, gzip]] ++
        [{zlib, F, [Streams]} || F <- [uncompress, unzip, gunzip]] ++
        [
            {?MODULE, deflated, [[Text], [none, 1, 9], [default, filtered, huffman_only, rle]]},
            {?MODULE, inflated, [Streams, [15, -15, 47], [cut, reset, error]]},
            {?MODULE, session, [product([lists:sublist(Steps, 2), Steps, Steps, Steps])]},
            {?MODULE, session, [[Tuned | [[{close, []}, Step] || Step <- Steps]]]},
            {crypto, hash, [Hashes, Data]},
            {crypto, hash_info, [Hashes]},
            {crypto, hash_xof, [[shake128, shake256], Data, [8, 2000]]},
            {crypto, mac, [[hmac], Hashes, [bytes(3), bytes(200)], Data]},
            {crypto, mac, [[cmac, poly1305, bad], [aes_cbc], Keys, Data]},
            {?MODULE, in_parts, [[{hmac, sha}, {cmac, aes_cbc}, {poly1305, undefined}], [bytes(32)], [1, 16, 33]]},
            {crypto, pbkdf2_hmac, [[sha, sha512, bad], [<<"p">>, "p"], [<<"s">>], [0, 1, 700], [1, 70]]},
            {crypto, cipher_info, [[aes_192_gcm, aes_256_ofb, chacha20_poly1305 | Ciphers]]},
            {crypto, crypto_one_time, [Ciphers, Keys, [<<>>, <<7:64, -2:64>>, bytes(16)], Data, Ways]},
            {?MODULE, streamed, [Ciphers, [bytes(16), bytes(32)], Ways]},
            {?MODULE, sealed, [[aes_gcm, chacha20_poly1305], [bytes(32)], [bytes(12), bytes(7), <<>>], [4, 16, 17]]},
            {crypto, hash_equals, [Keys, Keys]},
            {crypto, exor, [Data, Data]},
            {crypto, mod_pow, [[0, 7, bytes(40)], [0, 1, bytes(20)], [0, 1, 1000, 1 bsl 64, bytes(33)]]},
            {?MODULE, random, [[1, 255, 256, 1 bsl 70]]}
        ]].

bytes(Count) -> <<<<(N * 7)>> || N <- lists:seq(1, Count)>>.

deflated(Text, Level, Strategy) ->
    Z = zlib:open(),
    zlib:deflateInit(Z, Level, deflated, 15, 8, Strategy),
    erlang:crc32([zlib:deflate(Z, Text, Flush) || Flush <- [none, sync, full, finish]]).

inflated(Stream, Bits, AfterEnd) ->
    Z = zlib:open(),
    zlib:inflateInit(Z, Bits, AfterEnd),
    {erlang:crc32(zlib:inflate(Z, Stream)), outcome(fun() -> zlib:inflateEnd(Z) end)}.

session(Steps) ->
    %% How much OTP inflates in one step depends on what is left of the time slice.
    erlang:yield(),
    Z = zlib:open(),
    [outcome(fun() -> apply(zlib, Name, [Z | Args]) end) || {Name, Args} <- Steps].

in_parts({Type, SubType}, Key, Size) ->
    Add = fun(_, State) -> crypto:mac_update(State, bytes(Size)) end,
    crypto:mac_final(lists:foldl(Add, crypto:mac_init(Type, SubType, Key), [1, 2, 3])).

streamed(Cipher, Key, Way) ->
    State = crypto:crypto_init(Cipher, Key, bytes(16), Way),
    Parts = [crypto:crypto_update(State, bytes(Size)) || Size <- [5, 0, 11, 40, 3]],
    Before = crypto:crypto_get_data(State),
    {Parts, Before, crypto:crypto_final(State), crypto:crypto_get_data(State)}.

sealed(Cipher, Key, Nonce, TagSize) ->
    {Text, Tag} = crypto:crypto_one_time_aead(Cipher, Key, Nonce, bytes(70), "head", TagSize, true),
    Opener = crypto:crypto_one_time_aead_init(Cipher, Key, TagSize, false),
    [Text, Tag, crypto:crypto_one_time_aead(Opener, Nonce, <<Text/binary, Tag/binary>>, "head")
        | [crypto:crypto_one_time_aead(Cipher, Key, Nonce, Text, Head, Tag, false) || Head <- ["head", ""]]].

random(Bound) ->
    lists:all(fun(N) -> N >= 0 andalso N < Bound end, [crypto:strong_rand_range(Bound) || _ <- lists:seq(1, 99)]).

%% Calls a function on every combination of arguments.
sweep(Mode, {Module, Name, Pools}) ->
    Calls = [{Args, outcome(fun() -> apply(Module, Name, Args) end)} || Args <- product(Pools)],
    report(Mode, io_lib:format("~w:~w/~w", [Module, Name, length(Pools)]), Calls).

product([]) -> [[]];
product([Pool | Pools]) -> [[Item | Rest] || Rest <- product(Pools), Item <- Pool].

report(["all"], Label, Calls) ->
    [io:format("~s ~0kP -> ~0kp~n", [Label, Args, 40, Outcome]) || {Args, Outcome} <- Calls];
report([], Label, Calls) ->
    Outcomes = [Outcome || {_, Outcome} <- Calls],
    Failed = length([failed || {raised, _, _} <- Outcomes]),
    Digest = erlang:phash2(Outcomes),
    io:format("~s: ~w calls, ~w raise, digest ~w~n", [Label, length(Calls), Failed, Digest]).

outcome(Fun) ->
    try Fun() of
        Long when byte_size(Long) > 200 -> erlang:md5(Long);
        Value -> Value
    catch
        %% The place is in the source of the library, and the message is OpenSSL's or ours.
        error:{Kind, {_File, _Line}, _Message} -> {raised, Kind, library};
        error:Reason -> {raised, Reason, none}
    end.
