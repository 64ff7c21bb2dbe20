%% Binaries, iolists, the bit syntax and Unicode on good and bad arguments.
%% Prints a digest of the results and errors of each function, or with `all` every call.
-module(binaries).
-export([main/1, build/3, read/3]).

main(Mode) ->
    Long = <<<<N>> || N <- lists:seq(1, 70)>>,
    <<_:3, Unaligned:66/binary, _/bits>> = Long,
    Bins = [<<>>, <<0>>, <<"a,b,,">>, <<",abab">>, Long, Unaligned, <<1, 2:3>>, "a"],
    Places = [0, 1, -1, 5, 66, 1 bsl 64, a],
    Data = [[], [[]], [1, [2 | <<3>>], Unaligned], [256], [-1], [1 | 2], [<<1:3>>, 1], [a], a,
        [binary:copy(Long, 8), 1] | Bins],
    Sums = [0, 1, 65520, 16#fff0fff0, 1 bsl 32, -1, a],
    Patterns = [<<",">>, <<"ab">>, [<<"a">>, <<"aba">>, <<",">>], [Long, <<1>>, <<"b">>], <<>>, [],
        [<<>>], [<<"a">> | b], {bm, a}, <<1:1>>],
    Options = [[], [global], [trim], [global, trim], [global, trim_all], [{scope, {1, 3}}],
        [global, {scope, {4, -3}}], [{scope, {0, 0}}], [trim, {scope, {0, 0}}], [{scope, a}], a,
        [{scope, {0, 1}} | a]],
    Pieces = [$a, 229, 16#D800, -1, [], [$b], a, <<"a">>, <<226>>, <<130>>, <<172, 255>>, <<226, 1>>, <<1:1>>],
    Chars = Pieces ++ product([Pieces, Pieces, Pieces]) ++ [[[A], B | C] || [A, B, C] <- product([Pieces, Pieces, Pieces])],
    Values = [0, -2, 1 bsl 70, -(1 bsl 64), 16#D800, 16#10FFFF, 1.5, 65520.0, 1 bsl 1100, a, <<1:9>>, Unaligned],
    Sizes = [0, 1, 12, 16, 32, 64, 67, 130, -1, a],
    [sweep(Mode, Row) || Row <-
        [{erlang, F, [Bins]} || F <- [bit_size, byte_size, binary_to_list, bitstring_to_list]] ++
        [{erlang, F, [Data]} || F <- [list_to_binary, list_to_bitstring, iolist_to_binary, iolist_size,
            crc32, adler32, md5]] ++
        [{erlang, F, [Sums, Data]} || F <- [crc32, adler32]] ++
        [{erlang, F, [Sums, [7, a], Sums]} || F <- [crc32_combine, adler32_combine]] ++
        [{erlang, F, [Bins, Places, Places]} || F <- [binary_part, binary_to_list]] ++
        [{binary, F, [Bins]} || F <- [first, last, copy, decode_unsigned]] ++
        [{binary, F, [Bins, Places]} || F <- [at, copy]] ++
        [{binary, F, [[[], a | product([Bins, Bins])]]} || F <- [longest_common_prefix, longest_common_suffix]] ++
        [{binary, F, [Bins, Patterns, Options]} || F <- [match, matches, split]] ++
        [{unicode, F, [Chars, [utf8, latin1]]} || F <- [characters_to_list, characters_to_binary]] ++
        [
            {unicode, characters_to_list, [Pieces, [utf16, {utf32, little}, bad]]},
            {erlang, iolist_to_iovec, [[[1, [2 | <<3>>], Unaligned], [binary:copy(Long, 8), 1] | Bins]]},
            {erlang, split_binary, [Bins, Places]},
            {binary, part, [Bins, [a | [{A, B} || A <- Places, B <- Places]]]},
            {binary, encode_unsigned, [Values, [big, little, a]]},
            {binary, decode_unsigned, [Bins, [big, little, a]]},
            {?MODULE, build, [[integer, little, float, bits, binary, whole, utf8, utf16, utf32], Values, Sizes]},
            {?MODULE, read, [[signed, little, float, utf8, utf16], [<<255, Long/binary>> | Bins], Sizes]}
        ]].

build(integer, Value, Size) -> <<1:3, Value:Size>>;
build(little, Value, Size) -> <<Value:Size/little, 1:1>>;
build(float, Value, Size) -> <<1:1, Value:Size/float-little>>;
build(bits, Value, Size) -> <<Value:Size/bits, 1>>;
build(binary, Value, Size) -> <<1:1, Value:Size/binary>>;
build(whole, Value, Size) -> <<Value/binary, 1:Size>>;
build(utf8, Value, Size) -> <<1:Size, Value/utf8>>;
build(utf16, Value, Size) -> <<1:Size, Value/utf16-little>>;
build(utf32, Value, Size) -> <<1:Size, Value/utf32>>.

read(Type, Bits, Size) ->
    case {Type, Bits} of
        {signed, <<_:1, Value:Size/signed, _/bits>>} -> Value;
        {little, <<Value:Size/little-signed, _/bits>>} -> Value;
        {float, <<_:2, Value:Size/float, _/bits>>} -> Value;
        {utf8, <<_:Size, Value/utf8, _/bits>>} -> Value;
        {utf16, <<_:Size, Value/utf16-little, _/bits>>} -> Value;
        _ -> nomatch
    end.

%% Calls a function on every combination of arguments.
sweep(Mode, {Module, Name, Pools}) ->
    Calls = [{Args, outcome(fun() -> apply(Module, Name, Args) end)} || Args <- product(Pools)],
    report(Mode, io_lib:format("~w:~w/~w", [Module, Name, length(Pools)]), Calls).

product([]) -> [[]];
product([Pool | Pools]) -> [[Item | Rest] || Rest <- product(Pools), Item <- Pool].

report(["all"], Label, Calls) ->
    [io:format("~s ~0kP -> ~0kp~n", [Label, Args, 40, Outcome]) || {Args, Outcome} <- Calls];
report([], Label, Calls) ->
    Outcomes = [Outcome || {_, Outcome} <- Calls],
    Failed = length([failed || {raised, _, _} <- Outcomes]),
    Digest = erlang:phash2(Outcomes),
    io:format("~s: ~w calls, ~w raise, digest ~w~n", [Label, length(Calls), Failed, Digest]).

outcome(Fun) ->
    try
        Fun()
    catch
        error:Reason:Trace -> {raised, Reason, explanation(Reason, Trace)}
    end.

%% What erl_error prints below the reason.
explanation(Reason, [{_, _, _, Location} | _] = Trace) ->
    case lists:keyfind(error_info, 1, Location) of
        {error_info, #{module := erl_erts_errors, function := format_bs_fail, cause := Cause}} ->
            Cause;
        {error_info, #{module := erl_erts_errors}} ->
            catch_all(fun() -> erl_erts_errors:format_error(Reason, Trace) end);
        {error_info, #{module := erl_stdlib_errors}} ->
            catch_all(fun() -> erl_stdlib_errors:format_error(Reason, Trace) end);
        false ->
            none
    end.

catch_all(Fun) ->
    try Fun() catch error:_ -> crashed end.
