%% Reading or writing a large file takes no second copy of it.
-module(large_file_held_once).
-export([main/1]).

-define(SIZE, (96 bsl 20)).

main(_) ->
    Data = binary:copy(<<"0123456789abcde\n">>, ?SIZE div 16),
    Halves = [binary:part(Data, 0, ?SIZE div 2), "-", binary:part(Data, 0, ?SIZE div 2 - 1)],
    measure(write_file, 0, fun() -> ok = file:write_file("large", Data) end),
    measure(write_raw_file, 0, fun() -> ok = file:write_file("large", Halves, [raw]) end),
    [measure(Modes, 0, fun() -> with(Modes, fun(F) -> file:write(F, Given) end) end)
     || {Modes, Given} <- [{[write], Data}, {[write, raw], Halves},
                           {[write, raw, delayed_write], Halves}]],
    measure(pwrite, 0, fun() -> with([write, raw], fun(F) -> file:pwrite(F, 0, Data) end) end),
    measure(read_file, 1, fun() -> {ok, Data} = file:read_file("large", [raw]) end),
    Read = fun(F) -> {ok, Data} = file:read(F, ?SIZE + 5), ok end,
    measure(read, 1, fun() -> with([read, raw, binary], Read) end).

with(Modes, Use) ->
    {ok, File} = file:open("large", Modes),
    ok = Use(File),
    ok = file:close(File).

measure(Name, Copies, Fun) ->
    %% This resets the peak.
    ok = file:write_file("/proc/self/clear_refs", "5"),
    Before = peak(),
    {_, Monitor} = spawn_monitor(Fun),
    receive {'DOWN', Monitor, _, _, Reason} -> normal = Reason end,
    io:format("~w: ~w~n", [Name, peak() - Before < (Copies + 0.5) * ?SIZE]).

peak() ->
    {ok, Status} = file:read_file("/proc/self/status"),
    [_, After] = binary:split(Status, <<"VmHWM:">>),
    [Kilobytes | _] = binary:split(After, [<<" ">>, <<"\t">>], [global, trim_all]),
    binary_to_integer(Kilobytes) * 1024.
