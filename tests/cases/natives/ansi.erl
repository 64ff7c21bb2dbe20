%% `io_ansi`, with the sequences that do not depend on the kind of terminal.
-module(ansi).
-export([main/1]).

main(_) ->
    io:format("~w~n", [io_ansi:enabled()]),
    io_ansi:fwrite([red, "plain ~w", reset, "~n"], [text]),
    io:format("~w~n", [io_ansi:format([bold, "a"], [], [{enabled, true}, {reset, false}])]),
    io_ansi:fwrite(standard_io, [bold, "turned off~n"], [], [{enabled, false}]),
    io:format("~w~n", [io_ansi:scan(<<"\e[1ma">>)]).
