%% Regular expressions and packets on good and bad arguments.
%% Prints a digest of the results and errors of each function, or with `all` every call.
-module(parsing).
-export([main/1, compiled/3, names/1, hot/2]).

main(Mode) ->
    Subjects = ["", <<"abab">>, ["a\r\n", <<"B">>], <<"åa"/utf8>>, a],
    Patterns = ["", "a", "a*", "|a", "a*?", "(a)(x)?(b)?", "(?<n>b)|(?<m>a)", "^", "$", "\\b", "\\R", ".",
        "(?=b)", "a\\Kb", "(*ANY)", "(", <<"å"/utf8>>, a],
    Captures = [{capture, G, F} || G <- [all, all_but_first, all_names, none, [m, 2, "n", 9]], F <- [index, list, binary]],
    Flags = [anchored, caseless, multiline, dotall, notempty, notbol, noteol, ungreedy, unicode, bsr_anycrlf,
        {newline, any}, {offset, 2}, {offset, 9}, {capture, first}, {capture, bad}, bad],
    Options = [Global ++ [Option] || Global <- [[], [global]], Option <- Flags ++ Captures],
    Lines = [<<"GET /a HTTP/1.1">>, <<"PATCH *">>, <<"GET">>, <<"G http://[::1]:80/a HTTP/1.0">>,
        <<"GET https://a:b HTTP/1.1x">>, <<"GET a:b">>, <<"HTTP/1.1 200  OK ">>, <<"HTTP/1.1 200">>,
        <<"HTTP/1.1 ">>, <<"HTTP/1.1">>, <<"HTTP/1 2">>, <<"content-LENGTH:\t1 ">>, <<"a--b: c\r\n d">>,
        <<"a : b">>, <<"a", 127, ": b">>, <<":">>, <<>>],
    Framed = [<<>>, <<2, 1, 2, 3>>, <<0, 0, 0, 1, 5, 6>>, <<3, 0, 0, 5, 1, 2>>, <<31, 129, 1, 1, 5>>, <<31, 129>>,
        <<48, 130, 0>>, <<48, 133, 0:48>>, <<"GIOP", 0:16, 1, 0, 1:32/little, 1>>, <<1, 1, 1:16, 1:16, 1, 0, 7, 8, 9>>,
        <<128, 4, 1, 3, 1, 7, 8>>, <<255:32>>, <<-1:32>>, <<"ab\ncd;">>, a],
    Limits = [[], [{packet_size, 2}], [{line_length, 2}], [{line_length, 20}], [{line_delimiter, $;}], [a], a],
    [sweep(Mode, Row) || Row <- [
        {re, run, [Subjects, Patterns, Options]},
        {re, split, [Subjects, Patterns, [[], [trim, group], [{parts, 2}, unicode, {return, list}]]]},
        {re, replace, [Subjects, Patterns, ["<&\\1>"], [[{return, binary}], [global, {return, list}]]]},
        {?MODULE, compiled, [Subjects, ["a", "(?<n>.)$"], [[Flag] || Flag <- Flags]]},
        {?MODULE, names, [Patterns]},
        {?MODULE, hot, [Patterns -- ["(", a], [[], [unicode], [notempty], [{match_limit, 1}]]]},
        {erlang, decode_packet, [
            [http, httph_bin],
            [<<Line/binary, End/binary>> || Line <- Lines, End <- [<<>>, <<"\n">>, <<"\r\nx">>]],
            Limits
        ]},
        {erlang, decode_packet, [[raw, 1, 2, 3, 4, line, asn1, cdr, sunrm, fcgi, tpkt, ssl_tls], Framed, Limits]}
    ]].

compiled(Subject, Pattern, Options) ->
    {ok, Exported} = re:compile(Pattern, [export, unicode]),
    re:run(Subject, re:import(Exported), Options).

names(Pattern) ->
    case re:compile(Pattern) of
        {ok, Compiled} -> re:inspect(Compiled, namelist);
        {error, {Message, _}} -> Message
    end.

%% Long enough for the pattern to become machine code.
hot(Pattern, Options) ->
    erlang:phash2(re:run(binary:copy(<<"abå\r\nb "/utf8>>, 1000), Pattern, [global | Options])).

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

%% What erl_error prints below the reason. OTP explains only some of the errors of `re`.
explanation(_, [{re, _, _, _} | _]) ->
    none;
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
