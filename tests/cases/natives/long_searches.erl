%% A search of a long subject, which goes a part at a time, finds what one search would.
-module(long_searches).
-export([main/1]).

main(_) ->
    Patterns = ["ab+c", "(?<=x)a", "\\bab", "^ab", "\\Gx*a", "x*+c", ".*c", "(?<!x)$", "é+a", "\\s\\S",
                "x(*COMMIT)a", "(?<=a)", "(?:x|y)*?ab", "a\\Kb", "none"],
    Options = [[], [global], [unicode], [multiline, {newline, crlf}, global], [firstline],
               [notempty_atstart, {offset, 3}], [{match_limit, 5000000}]],
    Subjects = [<<(binary:copy(<<"xxx-">>, 2046))/binary, (binary:copy(<<"x">>, Shift))/binary,
                  Middle/binary, (binary:copy(<<"y.">>, 4200))/binary, " abc">>
                || Shift <- lists:seq(5, 9), Middle <- [<<"abbc">>, <<"\r\nab">>, <<"ééa"/utf8>>]],
    [io:format("~w ~w~n", [length(Pattern), [erlang:phash2([run(Subject, Pattern, Chosen)
                                                      || Subject <- Subjects])
                                       || Chosen <- Options]])
     || Pattern <- Patterns].

run(Subject, Pattern, Options) -> re:run(Subject, unicode:characters_to_binary(Pattern), Options).
