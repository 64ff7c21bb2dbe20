%% The first process of every program. It starts the io servers and the main process, and then
%% stays, under the name `init`, to pass on the runtime's reports and to end the program.
-module(erlcast_boot).
-export([start/1]).

-import(erlcast_report, [complain/2]).

-define(FAULT_STATUS, 70).
-define(UNCAUGHT_STATUS, 127).

-spec start([string()]) -> no_return().
start(Arguments) ->
    register(init, self()),
    process_flag(trap_exit, true),
    put(arguments, Arguments),
    group_leader(erlcast_stdio:start(user, 1), self()),
    _ = erlcast_stdio:start(standard_error, 2),
    Init = self(),
    Main = spawn_link(fun() ->
                              Init ! {halt, main(Arguments)},
                              %% Its end must not take along the processes that are linked to it.
                              receive after infinity -> ok end
                      end),
    watch(Main, fun erlcast_report:event/1).

main(Arguments) ->
    try erlcast_program:main(Arguments) of
        _ -> 0
    catch
        Class:Reason:Trace ->
            erlcast_report:uncaught(Class, Reason, Trace),
            ?UNCAUGHT_STATUS
    end.

watch(Main, Report) ->
    receive
        {halt, Status} ->
            finish(Status);
        {stop, Status} ->
            stop(Status);
        {notify, sigterm} ->
            Report({log, notice, "SIGTERM received - shutting down~n", [],
                    #{time => os:system_time(microsecond), error_logger => #{tag => info_msg}}}),
            stop(0);
        {'EXIT', Main, resource_limit} ->
            complain("erlcast: resource_limit in the main process~n", []),
            finish(?FAULT_STATUS);
        {'EXIT', Main, Reason} ->
            complain("Runtime terminating during boot (~0tP)~n", [Reason, 100]),
            erlcast_report:suggest_keep(Reason),
            finish(1);
        {service_failed, Owner, Reason} ->
            Name = case Owner of
                       erlcast_application_owner -> application_controller;
                       _ -> Owner
                   end,
            complain("Kernel pid terminated (~w) (~0tP)~n", [Name, Reason, 1000]),
            finish(1);
        {log, _, _, _, _} = Event ->
            Report(Event),
            watch(Main, Report);
        {reporter, Reporter} ->
            watch(Main, Reporter);
        _ ->
            watch(Main, Report)
    end.

%% Stops the applications, the last started first, and then the servers that they may have used.
stop(Status) ->
    put(is_stopping, true),
    erlcast_service:stop(erlcast_application_owner),
    erlcast_service:stop(erlcast_supervisor_owner),
    finish(Status).

finish(Status) ->
    erlcast_service:stop(erlcast_logger_owner),
    halt(Status).
