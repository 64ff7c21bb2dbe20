%% What `io_ansi` and Elixir ask about the terminal. No terminfo database is read: one that is not dumb
%% has only the capability by which `io_ansi` tells so, and then gets the standard ANSI sequences.
-module(erlcast_terminfo).
-erlcast_overrides(prim_tty).
-export([isatty/1, tigetstr/1, tputs/2]).

-spec isatty(stdin | stdout | stderr) -> boolean().
isatty(Stream) ->
    case #{stdin => 0, stdout => 1, stderr => 2} of
        #{Stream := File} -> erlcast:stdio_terminal(File) =/= false;
        #{} -> error(badarg, [Stream])
    end.

-spec tigetstr(string()) -> {ok, binary()} | false.
tigetstr(Name) ->
    IsDumb = lists:member(os:getenv("TERM", ""), ["", "dumb"]),
    Name =:= "sgr0" andalso not IsDumb andalso {ok, <<"\e[0m">>}.

%% That one sequence has no parameters.
-spec tputs(binary(), [integer()]) -> {ok, binary()}.
tputs(Sequence, _) ->
    {ok, Sequence}.
