%% Starts each of kernel's services when it is first needed.
%%
%% A service has an owner: the process that wins the race to register the service's name. The owner
%% runs the function that starts the service, and is the parent of its processes. It is also their
%% group leader, by which they are told from the clients that have to wait for the start to end.
-module(erlcast_service).
-export([ensure/2, is_usable/1, stop/1, stopper/1]).

%% Starts a service's processes with links, and gives the function that stops them.
-type start() :: fun(() -> fun(() -> term())).

%% Returns when the service `Name` runs, or at once if the caller is part of it.
-spec ensure(atom(), start()) -> ok.
ensure(Name, Start) ->
    case is_usable(Name) of
        true ->
            ok;
        false ->
            {Candidate, Monitor} = spawn_monitor(fun() -> contend(Name, Start) end),
            Candidate ! {started, self(), Monitor},
            receive
                {Monitor, ok} -> demonitor(Monitor, [flush]), ok;
                {'DOWN', Monitor, _, _, normal} -> ok;
                {'DOWN', Monitor, _, _, Reason} -> exit({Name, Reason})
            end
    end.

-spec is_usable(atom()) -> boolean().
is_usable(Name) ->
    persistent_term:get(Name, starting) =:= started orelse whereis(Name) =:= group_leader().

%% Stops a service if it was started.
-spec stop(atom()) -> ok.
stop(Name) ->
    call(whereis(Name), stop).

%% For an owner: the function that shuts down these children of its own, one after the other.
-spec stopper([pid()]) -> fun(() -> ok).
stopper(Children) ->
    Owner = self(),
    ShutDown = fun(Child) ->
                       Monitor = monitor(process, Child),
                       Owner ! {shut_down, Child},
                       receive {'DOWN', Monitor, _, _, _} -> ok end
               end,
    fun() -> lists:foreach(ShutDown, Children) end.

call(undefined, _) ->
    ok;
call(Owner, Request) ->
    Monitor = monitor(process, Owner),
    Owner ! {Request, self(), Monitor},
    receive
        {Monitor, ok} -> demonitor(Monitor, [flush]), ok;
        {'DOWN', Monitor, _, _, _} -> ok
    end.

contend(Name, Start) ->
    group_leader(self(), self()),
    try register(Name, self()) of
        true ->
            process_flag(trap_exit, true),
            Stop = Start(),
            persistent_term:put(Name, started),
            own(Name, Stop)
    catch
        error:badarg -> call(whereis(Name), started)
    end.

own(Name, Stop) ->
    receive
        {started, From, Tag} ->
            From ! {Tag, ok};
        {stop, From, Tag} ->
            %% Meanwhile the service may want to write.
            Owner = self(),
            spawn(fun() -> try Stop() after Owner ! {stopped, From, Tag} end end);
        {stopped, From, Tag} ->
            From ! {Tag, ok};
        {shut_down, Child} ->
            unlink(Child),
            exit(Child, shutdown);
        {io_request, _, _, _} = Request ->
            user ! Request;
        {'EXIT', _, Reason} when Reason =/= normal ->
            init ! {service_failed, Name, Reason};
        _ ->
            ok
    end,
    own(Name, Stop).
