%% What a program says without `logger`. It works even if the io servers have been killed.
-module(erlcast_report).
-export([uncaught/3, event/1, complain/2]).

-define(STDOUT, 1).
-define(STDERR, 2).

%% An exception in the main process.
-spec uncaught(error | exit | throw, term(), erlang:stacktrace()) -> ok.
uncaught(Class, Reason, Trace) ->
    complain("exception ~w: ~tP~n~ts", [Class, Reason, 100, lists:map(fun frame/1, Trace)]).

%% One of the runtime's reports, as the default handler would write it.
-spec event({log, error | notice, io:format(), [term()], #{time := integer(), atom() => term()}}) ->
          ok.
event({log, Level, Format, Arguments, #{time := Time}}) ->
    Universal = erlang:posixtime_to_universaltime(Time div 1_000_000),
    {{Year, Month, Day}, {Hour, Minute, Second}} = erlang:universaltime_to_localtime(Universal),
    Title = case Level of error -> "ERROR"; notice -> "INFO" end,
    Name = binary_part(<<"JanFebMarAprMayJunJulAugSepOctNovDec">>, 3 * (Month - 1), 3),
    write(?STDOUT, "=~s REPORT==== ~b-~s-~b::~2..0b:~2..0b:~2..0b.~6..0b ===~n" ++ Format ++ "~n",
          [Title, Day, Name, Year, Hour, Minute, Second, Time rem 1_000_000 | Arguments]).

-spec complain(io:format(), [term()]) -> ok.
complain(Format, Arguments) ->
    write(?STDERR, Format, Arguments).

write(File, Format, Arguments) ->
    _ = erlcast:stdio_write(File, unicode, io_lib:format(Format, Arguments)),
    ok.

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
