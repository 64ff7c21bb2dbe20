%% The command: arguments or lines in, results out.
-module(calc).
-export([main/1]).

-spec main([string()]) -> ok.
main(["--help"]) ->
    {ok, Usage} = file:read_file(filename:join(code:priv_dir(calc), "usage.txt")),
    io:put_chars(Usage);
main([]) ->
    read_lines(#{});
main(Statements) ->
    _ = lists:foldl(fun run/2, #{}, Statements),
    ok.

read_lines(Variables) ->
    case io:get_line("") of
        eof -> ok;
        "\n" -> read_lines(Variables);
        Line -> read_lines(run(Line, Variables))
    end.

run(Statement, Variables) ->
    case calc_eval:statement(Statement, Variables) of
        {value, {Whole, 1}} ->
            io:format("~w~n", [Whole]),
            Variables;
        {value, {Numerator, Denominator}} ->
            io:format("~w/~w~n", [Numerator, Denominator]),
            Variables;
        {variables, New} ->
            New;
        {error, Message} ->
            io:format(standard_error, "calc: ~ts~n", [Message]),
            halt(1)
    end.
