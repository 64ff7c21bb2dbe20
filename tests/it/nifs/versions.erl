%% Takes `versioned`, which starts as native code, through upgrades, purges and a halt.
-module(versions).
-export([main/1]).

-define(CREATE, 1).
-define(TAKE_OVER, 2).

main(_) ->
    {ok, Beam} = file:read_file("next/versioned.beam"),
    Reload = fun() -> {module, _} = code:load_binary(versioned, "versioned.beam", Beam) end,
    [load(Library, ?CREATE, 0, 0) || Library <- ["./missing", "./undeclared", "./twice", "./flags"]],
    load("./one", ?CREATE, 3, 1),
    load("./one", ?CREATE, 0, 1),
    {Old, Thing} = {versioned:loader(), versioned:thing()},
    put(thing, Thing),
    Reload(),
    show(old_code, Old("./two", {self(), ?CREATE, 0})),
    show(new_code, [attempt(fun versioned:local_version/0), versioned:module_info(nifs)]),
    load("./undeclared", ?CREATE, 0, 0),
    load("./fixed", ?CREATE, 0, 0),
    load("./two", ?CREATE, 5, 2),
    load("./two", ?CREATE bor ?TAKE_OVER, 0, 2),
    show(upgraded, [versioned:local_version(), versioned:is_thing(get(thing)), lists:sort(versioned:module_info(nifs))]),
    code:purge(versioned),
    show(purged, events(1)),
    code:delete(versioned),
    code:purge(versioned),
    show(kept_by_a_resource, receive Event -> Event after 100 -> nothing end),
    erase(thing),
    garbage_collect(),
    show(dropped, events(2)),
    Reload(),
    load("./one", ?CREATE, 0, 1),
    spawn(versioned, linger, [{last, "call"}]),
    show(halt, events(1)),
    halt(3).

load(Library, Flags, Status, Events) ->
    Result = versioned:load(Library, {self(), Flags, Status}),
    show(Library, [Result | events(Events)]).

events(Count) -> [receive Event -> Event after 10000 -> silent end || _ <- lists:seq(1, Count)].

attempt(Fun) -> try Fun() catch error:Reason -> Reason end.

show(Label, Term) -> io:format("~s: ~0p~n", [Label, Term]).
