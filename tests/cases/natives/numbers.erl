%% Arithmetic and conversions on good and bad arguments.
%% Prints a digest of the results and errors of each function, or with `all` every call.
-module(numbers).
-export([main/1]).

main(Mode) ->
    Edges = [S * (1 bsl B) + D || B <- [59, 61, 63, 64, 127, 128, 700], D <- [-1, 0], S <- [1, -1]],
    Floats = [0.0, -0.0, 0.5, -0.5, 2.5, -1.5, 0.49999999999999994, 1.0e19, -9.3e18, 1.0e308, 5.0e-324],
    Numbers = [0, 1, -1, 7, 1 bsl 1100, a, [] | Edges ++ Floats],
    Shifts = [0, 1, -1, 63, 64, -64, 129, -700, 1 bsl 70, -(1 bsl 70), 1.0],
    Bases = [1, 2, 10, 16, 36, 37, a],
    Texts = ["", "-", "+7", "-0", "007", "1_0", " 1", "fF", "zZ", "9223372036854775808", "1.0", "1,5",
        "-1.5E-3", "1.e", "1.0e", "1.0e999", "1.5\0a", "12abc", lists:duplicate(90, $1)],
    Lists = [a, [$1 | a], [$1, 300], [$1, a] | Texts],
    Binaries = [a, <<1:3>> | [list_to_binary(Text) || Text <- Texts]],
    Printed = Floats ++ [2.675, 0.125, 999.9996, 1.0e15, 9007199254740992.0, 1.2e-4, 12300.0, 1],
    Styles = [[], [short], [compact], a, [bad], [{decimals, a}], [short | a]] ++
        [[{Kind, N} | More] || Kind <- [decimals, scientific], N <- [-1, 0, 2, 18, 19, 249, 253],
            More <- [[], [compact]]],
    Names = [[], "a", [229], [16#1F600], [16#D800], [-1], [$a | b], a, lists:duplicate(256, 1000)],
    Encoded = [<<>>, <<"a">>, <<229>>, <<229/utf8>>, <<1:1>>, a, binary:copy(<<"a">>, 256)],
    Encodings = [utf8, unicode, latin1, utf16],
    Atoms = ['', a, 'å', '€', "a"],
    [sweep(Mode, Row) || Row <-
        [{erlang, F, [Numbers, Numbers]} || F <- ['+', '-', '*', '/', 'div', 'rem', 'band', 'bor', 'bxor']] ++
        [{erlang, F, [Numbers, Shifts]} || F <- ['bsl', 'bsr']] ++
        [{erlang, F, [Numbers]} || F <- ['+', '-', 'bnot', abs, float, trunc, round, floor, ceil]] ++
        [{math, F, [Numbers]} || F <- [sqrt, floor, ceil]] ++
        [{math, F, [[0, 1, a, 1 bsl 1100]]} || F <- [acosh, atanh, log, log2, log10]] ++
        [{math, F, [[0, -8, 2.0, a], [0, -0.0, 3, 2000, a]]} || F <- [pow, fmod]] ++
        [{erlang, F, [Numbers, Bases]} || F <- [integer_to_list, integer_to_binary]] ++
        [{erlang, F, [Printed, Styles]} || F <- [float_to_list, float_to_binary]] ++
        [{string, F, [Lists]} || F <- [to_integer, to_float, list_to_integer]] ++
        [{erlang, F, [Lists]} || F <- [list_to_integer, list_to_float]] ++
        [{erlang, F, [Binaries]} || F <- [binary_to_integer, binary_to_float]] ++
        [{erlang, F, [Names]} || F <- [list_to_atom, list_to_existing_atom]] ++
        [{erlang, F, [Encoded, Encodings]} || F <- [binary_to_atom, binary_to_existing_atom]] ++
        [
            {erlang, list_to_integer, [Lists, Bases]},
            {erlang, binary_to_integer, [Binaries, Bases]},
            {erlang, atom_to_list, [Atoms]},
            {erlang, atom_to_binary, [Atoms, Encodings]}
        ]].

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
