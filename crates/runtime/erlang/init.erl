%% What OTP's library asks of `init`. A program has no emulator flags, and no boot script.
-module(init).
-export([get_argument/1, get_arguments/0, get_plain_arguments/0, get_status/0, stop/0, stop/1]).

-spec get_argument(atom()) -> {ok, [[string()]]} | error.
get_argument(Flag) ->
    case [Values || {Name, Values} <- get_arguments(), Name =:= Flag] of
        [] -> error;
        Found -> {ok, Found}
    end.

-spec get_arguments() -> [{atom(), [string()]}].
get_arguments() ->
    [{noshell, []}].

-spec get_plain_arguments() -> [string()].
get_plain_arguments() ->
    Tag = make_ref(),
    init ! {arguments, self(), Tag},
    receive {Tag, Arguments} -> Arguments end.

-spec get_status() -> {started, started}.
get_status() ->
    {started, started}.

-spec stop() -> no_return().
stop() ->
    stop(0).

-spec stop(non_neg_integer() | string()) -> no_return().
stop(Status) ->
    halt(Status).
