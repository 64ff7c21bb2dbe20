%% The first process of every program. It starts the io servers and the main process, and then
%% stays, under the name `init`, to see the main process end.
-module(erlcast_boot).
-export([start/1]).

-define(FAULT_STATUS, 70).
-define(UNCAUGHT_STATUS, 127).

-spec start([string()]) -> no_return().
start(Arguments) ->
    register(init, self()),
    process_flag(trap_exit, true),
    put(arguments, Arguments),
    group_leader(erlcast_stdio:start(user, 1), self()),
    _ = erlcast_stdio:start(standard_error, 2),
    watch(spawn_link(fun() -> main(Arguments) end)).

main(Arguments) ->
    try erlcast_program:main(Arguments) of
        _ -> halt(0)
    catch
        Class:Reason:Trace ->
            complain("exception ~w: ~tP~n~ts", [Class, Reason, 100, lists:map(fun frame/1, Trace)]),
            halt(?UNCAUGHT_STATUS)
    end.

watch(Main) ->
    receive
        {'EXIT', Main, resource_limit} ->
            complain("erlcast: resource_limit in the main process~n", []),
            halt(?FAULT_STATUS);
        {'EXIT', Main, Reason} ->
            complain("Runtime terminating during boot (~0tP)~n", [Reason, 100]),
            halt(1);
        {log, error, Format, Arguments, _} ->
            complain("=ERROR REPORT====~n" ++ Format ++ "~n", Arguments);
        {arguments, From, Tag} ->
            From ! {Tag, get(arguments)};
        _ ->
            ok
    end,
    watch(Main).

frame({Module, Function, Arity, Location}) when is_integer(Arity) ->
    io_lib:format("  in ~tw:~tw/~w~ts~n", [Module, Function, Arity, place(Location)]);
frame({Module, Function, Arguments, Location}) when length(Arguments) >= 0 ->
    Shown = lists:join(", ", [io_lib:format("~0tP", [Argument, 30]) || Argument <- Arguments]),
    [frame({Module, Function, length(Arguments), Location}),
     io_lib:format("     called as ~tw(~ts)~n", [Function, Shown])];
frame(Other) ->
    io_lib:format("  in ~0tP~n", [Other, 30]).

place(Location) ->
    case [File || {file, File} <- Location] ++ [Line || {line, Line} <- Location] of
        [File, Line] when is_list(File) -> io_lib:format(" (~ts:~w)", [File, Line]);
        _ -> ""
    end.

%% Works even if the program has killed `standard_error`.
complain(Format, Arguments) ->
    erlcast:stdio_write(2, unicode, io_lib:format(Format, Arguments)).
