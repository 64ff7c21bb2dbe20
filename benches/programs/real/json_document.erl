%% Encodes and decodes one large document with the json module.
-module(json_document).
-export([main/1]).

main([]) ->
    main(["100000"]);
main([Size]) ->
    Orders = [order(Id) || Id <- lists:seq(1, list_to_integer(Size))],
    Text = iolist_to_binary(json:encode(#{<<"orders">> => Orders})),
    #{<<"orders">> := Decoded} = json:decode(Text),
    io:format("bytes ~b same ~w~n", [byte_size(Text), Decoded =:= Orders]).

order(Id) ->
    Seed = Id * 48271 rem 2147483647,
    #{<<"id">> => Id,
      <<"customer">> => <<"Kund ", (integer_to_binary(Seed, 36))/binary, " på Söder"/utf8>>,
      <<"note">> => <<"Ring twice,\nthen say \"parcel\"">>,
      <<"paid">> => Seed rem 5 =/= 0,
      <<"lines">> => [line(Seed div N) || N <- lists:seq(1, 1 + Seed rem 4)]}.

line(Seed) ->
    #{<<"article">> => integer_to_binary(Seed rem 100000),
      <<"count">> => Seed rem 9,
      <<"price">> => Seed rem 10000 / 100}.
