%% A filter that is a guard test skips an element where any other filter would raise.
-module(filter_guards).
-export([main/1]).

-record(point, {x, y}).

main(_) ->
    Rows = [#point{}, not_a_tuple],
    show(fun() -> [Row || Row <- Rows, tuple_size(Row) =:= record_info(size, point)] end),
    show(fun() -> [Row || Row <- Rows, is_record(hd(Row), point)] end),
    show(fun() -> [Row || Row <- Rows, erlang:is_record(hd(Row), hd([point]))] end).

show(Fun) -> io:format("~w~n", [try Fun() catch error:Reason -> Reason end]).
