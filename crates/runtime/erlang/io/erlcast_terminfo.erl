%% What `io_ansi` asks about the terminal. No terminfo database is read: a terminal that is not dumb
%% has only the capability by which `io_ansi` tells so, and then gets the standard ANSI sequences.
-module(erlcast_terminfo).
-erlcast_overrides(prim_tty).
-export([tigetstr/1, tputs/2]).

-spec tigetstr(string()) -> {ok, binary()} | false.
tigetstr(Name) ->
    IsDumb = lists:member(os:getenv("TERM", ""), ["", "dumb"]),
    Name =:= "sgr0" andalso not IsDumb andalso {ok, <<"\e[0m">>}.

%% That one sequence has no parameters.
-spec tputs(binary(), [integer()]) -> {ok, binary()}.
tputs(Sequence, _) ->
    {ok, Sequence}.
