%% The first process of every program. It starts the servers that a bare program has and the main
%% process, and then stays, under the name `init`, to start kernel when that is looked for, to pass
%% on the runtime's reports and to end the program.
-module(erlcast_boot).
-export([start/1, defer/1, is_deferring/0]).

-import(erlcast_report, [complain/2]).

-define(FAULT_STATUS, 70).
-define(UNCAUGHT_STATUS, 127).

%% The processes of kernel's that the program cannot outlive, and `bare` until it has started.
-type kernel() :: #{pid() => atom()} | bare.

-spec start(init:launch()) -> no_return().
start(#{life := Life, flags := Flags, kernel := When} = Launch) ->
    register(init, self()),
    process_flag(trap_exit, true),
    put(launch, Launch),
    put(status, if Life =:= program -> {started, started}; true -> {starting, starting} end),
    case lists:keymember(user, 1, Flags) of
        true -> group_leader(spawn(fun relay/0), self());
        false -> group_leader(erlcast_stdio:start(user, 1), self())
    end,
    _ = erlcast_stdio:start(standard_error, 2),
    erlcast_files:start(),
    Kernel = if When =:= late -> bare; true -> start_kernel([]) end,
    When =:= needed andalso Kernel =:= bare andalso refuse_closed(),
    Init = self(),
    Main = spawn_link(fun() ->
                              _ = Kernel =:= bare andalso erlcast:defer_kernel(),
                              Init ! main(Launch, Init),
                              %% Its end must not take along the processes that are linked to it.
                              receive after infinity -> ok end
                      end),
    watch(Main, Kernel).

%% Has `Start` run along with kernel's start, before any of the program's processes goes on. It says
%% `false` and does nothing if kernel runs already.
-spec defer(Start :: fun(() -> term())) -> boolean().
defer(Start) ->
    init ! {defer, self(), Start},
    receive {init, IsDeferred} when is_boolean(IsDeferred) -> IsDeferred end.

%% Whether what was deferred has yet to run.
-spec is_deferring() -> boolean().
is_deferring() ->
    process_info(whereis(init), {dictionary, deferred}) =/= {{dictionary, deferred}, undefined}.

%% The group leader of a program whose `user` is yet to be started.
relay() ->
    receive Request -> _ = [User ! Request || User <- [whereis(user)], is_pid(User)] end,
    relay().

%% Gives what the first process is to be told in the end.
main(#{life := Life, arguments := Arguments, actions := Actions}, Init) ->
    try
        _ = erlcast_program:main(on_load),
        _ = Life =:= service andalso erlcast_program:main(Arguments),
        _ = Life =/= program andalso (Init ! {status, {starting, started}}),
        act(Actions),
        Life =:= program andalso erlcast_program:main(Arguments)
    of
        _ when Life =:= program -> {halt, 0};
        _ -> {status, {started, started}}
    catch
        exit:{failed_action, Why} ->
            exit(Why);
        Class:Reason:Trace ->
            erlcast_report:uncaught(Class, Reason, Trace),
            {halt, ?UNCAUGHT_STATUS}
    end.

act([]) ->
    ok;
act([Action | Rest]) ->
    erlang:module_loaded(erlcast_actions) orelse refuse_closed(),
    _ = erlcast_actions:run(Action),
    act(Rest).

-spec refuse_closed() -> no_return().
refuse_closed() ->
    complain("error: these flags need code that the program lacks. Build it without `--closed`.~n", []),
    halt(1).

-spec watch(pid(), kernel()) -> no_return().
watch(Main, Kernel) ->
    receive
        start_kernel ->
            watch(Main, start_kernel([]));
        {defer, From, Start} ->
            _ = Kernel =:= bare andalso put(deferred, Start),
            From ! {init, Kernel =:= bare},
            watch(Main, Kernel);
        {status, Status} ->
            put(status, Status),
            _ = [Pid ! {init, started} || Pids <- [erase(waiting)], is_list(Pids), Pid <- Pids],
            watch(Main, Kernel);
        {notify_when_started, Pid} ->
            _ = case {get(status), get(waiting)} of
                    {{_, started}, _} -> Pid ! {init, started};
                    {_, undefined} -> put(waiting, [Pid]);
                    {_, Pids} -> put(waiting, [Pid | Pids])
                end,
            watch(Main, Kernel);
        {heart, none} ->
            erase(heart),
            watch(Main, Kernel);
        {heart, Pid} when Kernel =/= bare ->
            link(Pid),
            put(heart, Pid),
            watch(Main, Kernel#{Pid => heart});
        {halt, Status} ->
            finish(Status, Kernel);
        {stop, Status} ->
            stop(Status, Kernel);
        {notify, sigterm} ->
            Facts = #{time => os:system_time(microsecond), error_logger => #{tag => info_msg}},
            stop(0, report({log, notice, "SIGTERM received - shutting down~n", [], Facts}, Kernel));
        {'EXIT', Main, resource_limit} ->
            complain("erlcast: resource_limit in the main process~n", []),
            finish(?FAULT_STATUS, Kernel);
        {'EXIT', Main, Reason} ->
            complain("Runtime terminating during boot (~0tP)~n", [Reason, 100]),
            finish(1, Kernel);
        {'EXIT', Pid, Reason} when is_map_key(Pid, Kernel) ->
            complain("Kernel pid terminated (~w) (~0tP)~n", [map_get(Pid, Kernel), Reason, 1000]),
            finish(1, Kernel);
        {log, _, _, _, _} = Event ->
            watch(Main, report(Event, Kernel));
        _ ->
            watch(Main, Kernel)
    end.

%% A closed program has kernel only if its code can name one of the services. The `Events` are logged
%% before the program goes on, which it may do only to halt.
start_kernel(Events) ->
    try erlang:module_loaded(erlcast_kernel) andalso erlcast_kernel:start() of
        false ->
            bare;
        Started ->
            _ = [Start() || Start <- [get(deferred)], is_function(Start)],
            erase(deferred),
            _ = [{report(Event, Started), erlcast_kernel:flush()} || Event <- Events],
            Started
    catch
        throw:{refused, Text} ->
            complain("error: ~ts~n", [Text]),
            halt(1);
        Class:Reason:Trace ->
            complain("erlcast: kernel did not start~n", []),
            erlcast_report:uncaught(Class, Reason, Trace),
            halt(1)
    after
        erlcast:kernel_started()
    end.

%% Gives what then runs of kernel.
report(Event, bare) ->
    case get(deferred) of
        undefined ->
            erlcast_report:event(Event),
            bare;
        _ ->
            %% What is deferred may decide how the event is written.
            _ = spawn(fun erlang:registered/0),
            receive start_kernel -> start_kernel([Event]) end
    end;
report(Event, Kernel) ->
    _ = case whereis(logger_proxy) of
            undefined -> erlcast_report:event(Event);
            Proxy -> Proxy ! Event
        end,
    Kernel.

stop(Status, bare) ->
    halt(Status);
stop(Status, Kernel) ->
    put(status, {stopping, element(2, get(status))}),
    Heart = get(heart),
    _ = [spawn(fun() -> receive after list_to_integer(Time) -> leave(Status, Heart) end end)
         || {shutdown_time, [Time]} <- map_get(flags, get(launch))],
    _ = [erlcast_kernel:stop(Pid) || Pid := application_controller <- Kernel],
    leave(Status, Heart).

%% `heart` takes any end that it is not told of for a failure.
leave(Status, undefined) ->
    halt(Status);
leave(Status, Heart) ->
    Monitor = monitor(process, Heart),
    Heart ! {'EXIT', whereis(init), shutdown},
    receive {'DOWN', Monitor, _, _, _} -> halt(Status) end.

finish(Status, bare) ->
    halt(Status);
finish(Status, _) ->
    erlcast_kernel:flush(),
    halt(Status).
