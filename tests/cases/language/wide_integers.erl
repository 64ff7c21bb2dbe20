%% Each operator on integers around the ends of one, two and four words, and such fields of 64 bits.
-module(wide_integers).
-export([main/1]).

main(_) ->
    Naturals = [(1 bsl Bits) + Step || Bits <- [0, 29, 32, 61, 63, 64, 96, 127, 128], Step <- [-1, 0, 1]],
    Values = Naturals ++ [-Value || Value <- Naturals],
    [row(Operator, Values, Values) || Operator <- ['+', '-', '*', 'div', 'rem', 'band', 'bor', 'bxor']],
    [row(Operator, Values, lists:seq(-130, 130)) || Operator <- ['bsl', 'bsr']],
    Fields = [fields(Skip, <<0:Skip, Value:64>>) || Skip <- [0, 3, 8], Value <- Values],
    io:format("~w~n", [erlang:phash2(Fields)]).

row(Operator, Lefts, Rights) ->
    Results = [result(Operator, A, B) || A <- Lefts, B <- Rights],
    io:format("~s ~s~n", [Operator, binary:encode_hex(erlang:md5(lists:join(" ", Results)))]).

result(Operator, A, B) ->
    try erlang:Operator(A, B) of
        Result ->
            Text = integer_to_list(Result),
            %% A value has one form, however it came about.
            Result = list_to_integer(Text),
            Text
    catch error:badarith -> "badarith"
    end.

fields(Skip, Bits) ->
    <<_:Skip, Unsigned:64>> = Bits,
    <<_:Skip, Signed:64/signed>> = Bits,
    <<Little:64/little>> = <<Unsigned:64/little>>,
    <<_:Skip, Swapped:64/little-signed>> = Bits,
    {Unsigned, Signed, Little, Swapped}.
