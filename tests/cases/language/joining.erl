%% Binaries joined from whole bytes, and UTF-8, around each size at which the method changes.
-module(joining).
-export([main/1]).

main(_) ->
    Text = list_to_binary([N rem 251 || N <- lists:seq(1, 700)]),
    Sizes = lists:seq(0, 18) ++ lists:seq(55, 66) ++ [250, 256, 257, 600],
    <<_:3, Askew:80/binary, _/bitstring>> = Text,
    Parts = [Askew | [binary:part(Text, Size rem 5, Size) || Size <- Sizes]],
    Wrong = [{byte_size(A), byte_size(B)} || A <- Parts, B <- Parts, not joins(A, B)],
    io:format("wrong: ~w~n", [Wrong]),
    Grown = lists:foldl(fun(Part, Acc) -> <<Acc/binary, Part/binary, ", ">> end, <<>>, Parts),
    io:format("~w~n", [Grown =:= iolist_to_binary([[Part, ", "] || Part <- Parts])]),
    Codes = [0, 16#7F, 16#80, 16#7FF, 16#800, 16#D7FF, 16#E000, 16#FFFF, 16#10000, 16#10FFFF],
    io:format("~w~n", [<< <<Code/utf8>> || Code <- Codes >>]),
    Many = lists:seq(1, 16#D7FF, 7),
    io:format("~w~n", [<< <<Code/utf8>> || Code <- Many >> =:= unicode:characters_to_binary(Many)]),
    Edges = [0, 16#7F, 16#80, 16#8F, 16#9F, 16#A0, 16#BF, 16#C0],
    Read = [case binary:part(<<A, B, C>>, 0, Size) of <<Code/utf8, Rest/binary>> -> {Code, Rest}; _ -> no end
            || A <- lists:seq(16#7F, 16#F1), B <- Edges, C <- Edges, Size <- [0, 1, 2, 3]],
    io:format("~w~n", [{length([It || {_, _} = It <- Read]), erlang:phash2(Read)}]),
    io:format("~w~n", [[try <<Front/binary, Code/utf8>> catch error:Why -> Why end
                        || {Front, Code} <- [{<<>>, -1}, {<<>>, 16#D800}, {<<>>, 16#DFFF},
                                             {<<>>, 16#110000}, {<<>>, a}, {<<1:1>>, $a},
                                             {{}, $a}, {1.0, $a}, {"", $a}]]]).

joins(A, B) ->
    Size = byte_size(B),
    Once = <<A/binary, B/binary>>,
    Twice = <<Once/binary, Once/binary>>,
    Other = <<Once/binary, "a constant of some length", Size:12, 5:4>>,
    Framed = <<Size:16/little, A/binary, ":", B/bitstring, Size/utf8>>,
    [Once, Twice, Other, Framed] =:=
        lists:map(fun iolist_to_binary/1,
                  [[A, B], [A, B, A, B],
                   [A, B, "a constant of some length", Size bsr 4, (Size band 15) * 16 + 5],
                   [Size band 255, Size bsr 8, A, $:, B, unicode:characters_to_binary([Size])]]).
