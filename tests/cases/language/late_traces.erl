%% A trace has the callers of its handler, however late that looks at it or raises it again.
-module(late_traces).
-compile(nowarn_deprecated_catch).
-export([main/1, id/1, fail/1, nested/2, other_class/1, local/1, late/1, old_style/1, through/2]).

main(_) ->
    [show(fun() -> ?MODULE:through(Depth, F) end)
     || Depth <- [0, 2],
        F <- [fun() -> ?MODULE:nested(1, x) end, fun() -> ?MODULE:nested(20, x) end,
              fun() -> ?MODULE:other_class(x) end, fun() -> ?MODULE:local(x) end,
              fun() -> ?MODULE:late(x) end, fun() -> ?MODULE:old_style(x) end]].

show(F) ->
    Trace = try F() catch _:_:Caught -> Caught end,
    Own = lists:takewhile(fun(Entry) -> element(2, Entry) =/= show end, Trace),
    io:format("~w~n", [[{Name, proplists:get_value(line, Place)} || {_, Name, _, Place} <- Own, hd(atom_to_list(Name)) =/= $-]]).

through(0, F) -> ?MODULE:id(F());
through(1, F) -> ?MODULE:id(?MODULE:through(0, F));
through(2, F) -> ?MODULE:id(?MODULE:through(1, F)).

fail(X) -> {hd(X)}.

nested(0, X) -> {?MODULE:fail(X)};
nested(N, X) -> try ?MODULE:nested(N - 1, X) after garbage_collect() end.

other_class(X) -> try ?MODULE:fail(X) catch throw:_ -> thrown end.

local(X) ->
    try
        try tl(X) catch exit:_ -> exited end
    after
        catch ?MODULE:fail(X)
    end.

late(X) ->
    try ?MODULE:fail(X) catch _:_:Trace -> _ = (catch ?MODULE:nested(3, X)), Trace end.

old_style(X) ->
    {'EXIT', {badarg, Trace}} = (catch ?MODULE:fail(X)),
    Trace.

id(Term) -> Term.
