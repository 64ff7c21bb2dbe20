%% The tag-length-value layer under every certificate that `public_key` reads.
-module(ber_values).
-export([main/1]).

main(_) ->
    [io:format("~w: ~w~n", [Bytes, try asn1rt_nif:decode_ber_tlv(Bytes) catch exit:Why -> Why end])
     || Bytes <- [<<>>, <<48>>, <<48, 3, 2, 1, 5, 9>>, <<48, 128, 2, 1, 5, 0, 0, 7>>, <<4, 128, 0, 0>>,
                  <<4, 5, 1>>, <<48, 2, 4, 5>>, <<191, 129, 1, 0>>, <<159, 129, 129, 129, 1, 0>>,
                  <<4, 130, 0, 1, 9>>, <<48, 128, 2, 1, 5>>]],
    [io:format("~w: ~w~n", [Value, asn1rt_nif:encode_ber_tlv(Value)])
     || Value <- [{16, [{2, <<5>>}]}, {131201, <<1>>}, {16, []}, nonsense]],
    Long = {16, [{4, binary:copy(<<7>>, 70000)}, {65576, []}]},
    io:format("~w~n", [asn1rt_nif:decode_ber_tlv(asn1rt_nif:encode_ber_tlv(Long)) =:= {Long, <<>>}]).
