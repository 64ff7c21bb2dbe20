%% `zstd`: whole frames, streams, parameters, dictionaries and bad arguments.
-module(zstandard).
-export([main/1]).

main(_) ->
    Text = iolist_to_binary([[integer_to_list(N * N), $\s] || N <- lists:seq(1, 40000)]),
    [show(fun() -> round_trip(Text, Options, #{}) end)
     || Options <- [#{}, #{compressionLevel => -5}, #{strategy => lazy, checksumFlag => true},
                    #{contentSizeFlag => false, windowLog => 12}]],
    show(fun() -> round_trip(<<>>, #{}, #{}) end),
    show(fun() -> round_trip(binary:copy(<<0>>, 2 * 131072), #{}, #{}) end),
    Words = binary:part(Text, 0, 500),
    {ok, Packing} = zstd:dict(compress, Words),
    {ok, Unpacking} = zstd:dict(decompress, Words),
    show(fun() -> round_trip(Words, #{dictionary => Words}, #{dictionary => Unpacking}) end),
    show(fun() -> round_trip(Words, #{dictionary => Packing}, #{dictionary => Words}) end),
    show(fun() -> round_trip(Words, #{dictionary => Packing}, #{}) end),
    show(fun() -> [zstd:get_dict_id(It) || It <- [Packing, Unpacking, Words]] end),

    {ok, C} = zstd:context(compress),
    {ok, D} = zstd:context(decompress),
    {continue, First} = zstd:stream(C, <<"one ">>),
    {continue, Second} = zstd:flush(C),
    show(fun() -> zstd:set_parameter(C, windowLog, 12) end),
    {done, Last} = zstd:finish(C, ["tw", $o]),
    Frame = iolist_to_binary([First, Second, Last]),
    show(fun() -> {zstd:get_frame_header(Frame), zstd:stream(D, <<Frame/binary, Frame/binary>>)} end),
    show(fun() -> zstd:finish(D, binary:part(Frame, 0, 11)) end),
    [show(fun() -> zstd:set_parameter(Context, Key, Value), zstd:get_parameter(Context, Key) end)
     || {Context, Key, Value} <- [{C, strategy, btopt}, {C, strategy, 1}, {C, windowLog, 1},
                                  {C, windowLog, x}, {C, compressionLevel, 100}, {C, colour, 1},
                                  {C, checksumFlag, 1}, {C, dictionary, x}, {C, pledgedSrcSize, -1},
                                  {D, windowLogMax, 20}, {D, windowLog, 20}]],
    show(fun() -> zstd:decompress(<<"no frame at all">>) end),
    show(fun() -> zstd:get_frame_header(<<"no frame at all">>) end),
    show(fun() -> zstd:stream(C, <<1:1>>) end),
    {_, Monitor} = spawn_monitor(fun() -> show(fun() -> zstd:reset(C) end) end),
    receive {'DOWN', Monitor, _, _, _} -> ok end,
    [show(fun() -> zstd:close(C) end) || _ <- [first, second]].

round_trip(Data, Packing, Unpacking) ->
    Packed = zstd:compress(Data, Packing),
    Pieces = zstd:decompress(Packed, Unpacking),
    {iolist_size(Packed), erlang:crc32(Packed), zstd:get_frame_header(Packed),
     iolist_to_binary(Pieces) =:= Data}.

show(Fun) ->
    io:format("~0kp~n", [try Fun() catch error:Reason -> {error, Reason} end]).
