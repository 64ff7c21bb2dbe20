%% EUnit runs tests in the order of the exports, which is that of the source.
-module(exports_in_order).
-export([main/1, north_test/0, east_test/0, south_test/0]).

south_test() -> ok.
north_test() -> ok.
east_test() -> ok.

main(_) ->
    io:format("~w~n", [[Name || {Name, 0} <- ?MODULE:module_info(exports), Name =/= module_info]]).
