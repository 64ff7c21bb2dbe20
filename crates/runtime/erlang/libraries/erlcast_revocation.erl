%% A library that merely can use `ssl` reaches this function, and through it all of inets. No
%% connection gets as far as a revocation list, since there is no public-key cryptography.
-module(erlcast_revocation).
-erlcast_overrides(ssl_crl_cache).
-export([http_lookup/4]).

-spec http_lookup(string(), list(), term(), timeout()) -> no_return().
http_lookup(_Url, _Others, _Database, _Timeout) ->
    error(notsup).
