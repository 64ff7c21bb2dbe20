%% Appending in place must not change a binary that is still in use.
-module(appending).
-export([main/1]).

main(_) ->
    Grown = lists:foldl(fun(N, Acc) -> <<Acc/binary, N:8>> end, <<>>, lists:seq(1, 3000)),
    show(Grown),
    Left = <<Grown/binary, (id(1)):16>>,
    Right = <<Grown/binary, (id(2)):24/little>>,
    Wide = <<Left/binary, (id(-3)):64, (id(4)):4, (id(5)):12, (id(6)):56/little>>,
    Big = <<Wide/binary, (id(1 bsl 63 + 9)):64>>,
    <<_:1/binary, Suffix/binary>> = Big,
    Shifted = <<Suffix/binary, (id(7)):8>>,
    Odd = <<Big/binary, (id(5)):3>>,
    Odder = <<Odd/bitstring, (id(255)):8>>,
    lists:foreach(fun show/1, [Grown, Left, Right, Wide, Big, Shifted, Odd, Odder]),
    Parent = self(),
    Base = <<Right/binary, (id(8)):8>>,
    spawn_link(fun() -> Parent ! <<Base/binary, (id(9)):8>> end),
    Ours = <<Base/binary, (id(10)):8>>,
    receive Theirs -> lists:foreach(fun show/1, [Base, Ours, Theirs]) end,
    io:format("~w~n", [[try <<Bits/binary, Byte:8>> of _ -> ok catch error:Why -> Why end
                        || {Bits, Byte} <- id([{Odder, 1}, {Ours, a}, {a, 1}, {[], 1}, {Ours, 1}])]]).

id(Term) -> get(unset) =:= undefined andalso Term.

show(Bits) ->
    <<_:(bit_size(Bits) - 160), Last:160>> = Bits,
    io:format("~b ~b ~.16b~n", [bit_size(Bits), erlang:phash2(Bits), Last]).
