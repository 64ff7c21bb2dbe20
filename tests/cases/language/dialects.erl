%% The options of `-compile` that change what code means.
-module(dialects).
-export([main/1, id/1, pair/2]).
-compile([tuple_calls, no_strict_record_tests, no_line_info]).

-record(point, {x, y}).

id(X) -> X.
pair(A, B) -> {A, B}.

main(_) ->
    [show(fun() -> M:pair(1) end) || M <- ?MODULE:id([{?MODULE, state}, {?MODULE}, {}, {1}, ?MODULE])],
    [show(fun() -> {M:id(1)} end) || M <- ?MODULE:id([?MODULE, {?MODULE}])],
    Terms = ?MODULE:id([#point{x = 1, y = 2}, {other, 3, 4, 5}, {point, 6}, point]),
    [show(fun() -> T#point.y end) || T <- Terms],
    [show(fun() -> if T#point.x > 0 -> yes; true -> no end end) || T <- Terms],
    [show(fun() -> T#point{x = 0} end) || T <- Terms],
    try error(here) catch error:here:Trace -> show(fun() -> hd(Trace) end) end.

show(Fun) ->
    io:format("~w~n", [try Fun() catch error:Reason -> {error, Reason} end]).
