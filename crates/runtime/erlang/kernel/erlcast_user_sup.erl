%% `user` runs from the start: see `erlcast_stdio`. Only `-user Module` has kernel start another.
-module(erlcast_user_sup).
-erlcast_overrides(user_sup).
-export([start/0, init/1]).

-spec start() -> ignore.
start() ->
    case init:get_argument(user) of
        {ok, [[Module] | _]} ->
            _ = (list_to_atom(Module)):start(),
            await_user(10_000);
        _ ->
            ignore
    end.

%% The module may register it from another process.
await_user(0) ->
    exit(nouser);
await_user(Milliseconds) ->
    case whereis(user) of
        undefined -> receive after 1 -> await_user(Milliseconds - 1) end;
        _ -> ignore
    end.

%% How `peer` asks for the usual `user` after all.
-spec init([{atom(), [string()]}]) -> {ok, pid(), pid()}.
init(_) ->
    User = erlcast_stdio:start(user, 1),
    {ok, User, User}.
