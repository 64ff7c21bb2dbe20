-module(versioned).
-export([load/2, loader/0, local_version/0, version/0, thing/0, is_thing/1, linger/1]).
-nifs([version/0, thing/0, is_thing/1, linger/1]).

%% Identical code would share its funs with the version before.
-ifdef(NEXT).
-export([next/0]).
next() -> true.
-endif.

load(Library, Info) -> erlang:load_nif(Library, Info).
loader() -> fun(Library, Info) -> erlang:load_nif(Library, Info) end.
local_version() -> {version()}.

version() -> erlang:nif_error(stub).
thing() -> erlang:nif_error(stub).
is_thing(_) -> erlang:nif_error(stub).
linger(_) -> erlang:nif_error(stub).
