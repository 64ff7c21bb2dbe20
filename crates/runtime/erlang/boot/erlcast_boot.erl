%% The first process of every program. It starts the servers that a bare program has and the main
%% process, and then stays, under the name `init`, to start kernel when that is looked for, to pass
%% on the runtime's reports and to end the program.
-module(erlcast_boot).
-export([start/1]).

-import(erlcast_report, [complain/2]).

-define(FAULT_STATUS, 70).
-define(UNCAUGHT_STATUS, 127).

%% The processes of kernel's that the program cannot outlive, and `bare` until it has started.
-type kernel() :: #{pid() => atom()} | bare.

-spec start([string()]) -> no_return().
start(Arguments) ->
    register(init, self()),
    process_flag(trap_exit, true),
    put(arguments, Arguments),
    group_leader(erlcast_stdio:start(user, 1), self()),
    _ = erlcast_stdio:start(standard_error, 2),
    erlcast_files:start(),
    Init = self(),
    Main = spawn_link(fun() ->
                              erlcast:defer_kernel(),
                              Init ! {halt, main(Arguments)},
                              %% Its end must not take along the processes that are linked to it.
                              receive after infinity -> ok end
                      end),
    watch(Main, bare).

main(Arguments) ->
    try erlcast_program:main(Arguments) of
        _ -> 0
    catch
        Class:Reason:Trace ->
            erlcast_report:uncaught(Class, Reason, Trace),
            ?UNCAUGHT_STATUS
    end.

-spec watch(pid(), kernel()) -> no_return().
watch(Main, Kernel) ->
    receive
        start_kernel ->
            watch(Main, start_kernel());
        {halt, Status} ->
            finish(Status, Kernel);
        {stop, Status} ->
            stop(Status, Kernel);
        {notify, sigterm} ->
            report({log, notice, "SIGTERM received - shutting down~n", [],
                    #{time => os:system_time(microsecond), error_logger => #{tag => info_msg}}},
                   Kernel),
            stop(0, Kernel);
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
            report(Event, Kernel),
            watch(Main, Kernel);
        _ ->
            watch(Main, Kernel)
    end.

%% A closed program has kernel only if its code can name one of the services.
start_kernel() ->
    try erlang:module_loaded(erlcast_kernel) andalso erlcast_kernel:start() of
        false -> bare;
        Started -> Started
    catch
        Class:Reason:Trace ->
            complain("erlcast: kernel did not start~n", []),
            erlcast_report:uncaught(Class, Reason, Trace),
            halt(1)
    after
        erlcast:kernel_started()
    end.

report(Event, Kernel) ->
    case Kernel =/= bare andalso whereis(logger_proxy) of
        Proxy when is_pid(Proxy) -> Proxy ! Event;
        _ -> erlcast_report:event(Event)
    end.

stop(Status, bare) ->
    halt(Status);
stop(Status, Kernel) ->
    put(is_stopping, true),
    _ = [erlcast_kernel:stop(Pid) || Pid := application_controller <- Kernel],
    halt(Status).

finish(Status, bare) ->
    halt(Status);
finish(Status, _) ->
    erlcast_kernel:flush(),
    halt(Status).
