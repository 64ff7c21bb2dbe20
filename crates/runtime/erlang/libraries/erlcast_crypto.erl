%% What `crypto` says of a library that has no public keys and no FIPS mode.
-module(erlcast_crypto).
-erlcast_overrides(crypto).

-export([supports/0, supports/1, info_fips/0, enable_fips_mode/1, info_lib/0, info/0]).
-export([rand_seed/1, rand_uniform/2]).

-spec supports() -> [{atom(), [atom()]}].
supports() ->
    [{Kind, supports(Kind)} || Kind <- [hashs, ciphers, kems, public_keys, macs, curves, rsa_opts]].

-spec supports(atom()) -> [atom()].
supports(Kind) when Kind =:= kems; Kind =:= public_keys; Kind =:= curves; Kind =:= rsa_opts -> [];
supports(Kind) -> crypto:supports(Kind).

-spec info_fips() -> not_supported.
info_fips() -> not_supported.

-spec enable_fips_mode(boolean()) -> boolean().
enable_fips_mode(Enable) when is_boolean(Enable) -> not Enable.

-spec info_lib() -> [{binary(), integer(), binary()}].
info_lib() -> [{<<"RustCrypto">>, 0, <<"RustCrypto">>}].

-spec info() -> map().
info() ->
    #{
        compile_type => normal,
        link_type => static,
        cryptolib_version_compiled => "RustCrypto",
        cryptolib_version_linked => "RustCrypto",
        otp_crypto_version => crypto:version()
    }.

%% Random bytes come from the host, which needs no further entropy.
-spec rand_seed(binary()) -> ok.
rand_seed(Seed) when is_binary(Seed) -> ok.

-spec rand_uniform(integer(), integer()) -> integer().
rand_uniform(From, To) when is_integer(From), is_integer(To), From < To ->
    From + crypto:strong_rand_range(To - From);
rand_uniform(From, To) ->
    erlang:error(badarg, [From, To]).
