%% What a million idle processes take, and how long two busy ones do.
-module(scaling).
-export([main/1]).

main(["idle"]) ->
    Before = resident_kilobytes(),
    Main = self(),
    [spawn(fun() -> receive stop -> ok end end) || _ <- lists:seq(1, 1_000_000)],
    spawn(fun() -> Main ! started end),
    receive started -> ok end,
    io:format("~b~n", [(resident_kilobytes() - Before) * 1024 div 1_000_000]);
main(["busy"]) ->
    Monitors = [spawn_monitor(fun() -> exit(spin(200_000_000, Seed)) end) || Seed <- [1, 2]],
    [receive {'DOWN', Monitor, _, _, _} -> ok end || {_, Monitor} <- Monitors],
    ok.

spin(0, Seed) -> Seed;
spin(N, Seed) -> spin(N - 1, Seed * 48271 rem 2147483647).

resident_kilobytes() ->
    {ok, Status} = file:read_file("/proc/self/status"),
    [_, After] = binary:split(Status, ~"VmRSS:"),
    element(1, string:to_integer(string:trim(After))).
