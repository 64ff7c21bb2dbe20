-module(calc_eval_tests).
-include_lib("eunit/include/eunit.hrl").

value_test_() ->
    [?_assertEqual({value, Value}, calc_eval:statement(Text, #{"x" => {1, 2}}))
     || {Text, Value} <- [{"1 + 2 * 3", {7, 1}},
                          {"0.1 + 0.2", {3, 10}},
                          {"-2 ^ 2", {-4, 1}},
                          {"x ^ -3", {8, 1}},
                          {"(1 - x) / -3", {-1, 6}}]].

assignment_test() ->
    ?assertEqual({variables, #{"y" => {1, 3}}}, calc_eval:statement("y = 2 / 6", #{})).

division_by_zero_test() ->
    ?assertEqual({error, "division by zero"}, calc_eval:statement("1 / 0", #{})).
