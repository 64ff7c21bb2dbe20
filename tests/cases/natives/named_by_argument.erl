%% OTP's functions that call a function whose name they are given. The program must not name the
%% modules in which those are, or they would be kept for that reason.
-module(named_by_argument).
-export([main/1]).

main(_) ->
    Decomposed = [$a, 16#30A],
    io:format("~w~n", [[string:equal("å", Decomposed, false, Form) || Form <- [none, nfc, nfkd]]]).
