%% Starts OTP's registry of sockets when it is first needed, and not with every program.
-module(erlcast_socket_registry).
-erlcast_overrides(socket_registry).
-export([whoami/0]).

-spec whoami() -> pid().
whoami() ->
    case whereis(socket_registry) of
        undefined -> start(), whoami();
        Registry -> Registry
    end.

%% Returns when the new process answers, or has lost the name to another.
start() ->
    {Pid, Monitor} = spawn_monitor(fun run/0),
    Pid ! {socket_registry, request, self(), Monitor, number_of},
    receive
        {socket_registry, reply, Pid, Monitor, _} -> demonitor(Monitor, [flush]);
        {'DOWN', Monitor, _, _, _} -> true
    end.

run() ->
    %% It must outlive the application that happens to start it.
    group_leader(whereis(init), self()),
    try socket_registry:start() catch error:badarg -> ok end.
