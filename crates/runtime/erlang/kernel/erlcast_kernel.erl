%% The processes that OTP's `kernel` starts at boot. Each function returns when its own run.
-module(erlcast_kernel).
-export([start_application_controller/0, start_code_server/0, start_file_server/0, start_global/0,
         start_logger/0, start_rex/0, start_signal_server/0, start_supervisors/0]).

-import(erlcast_service, [ensure/2, stopper/1]).

-spec start_application_controller() -> ok.
start_application_controller() ->
    ensure(erlcast_application_owner, fun application_controller:start_controller/0).

-spec start_logger() -> ok.
start_logger() ->
    ensure(erlcast_logger_owner, fun erlcast_logging:start/0).

%% OTP adds servers such as `timer`'s and `dets`'s to these two. Neither is the child of the other,
%% since that would log a report of progress long after the boot that it belongs to.
-spec start_supervisors() -> ok.
start_supervisors() ->
    ensure(erlcast_supervisor_owner,
           fun() -> stopper([supervisor(kernel_safe_sup), supervisor(kernel_sup)]) end).

supervisor(Name) ->
    {ok, Supervisor} = supervisor:start_link({local, Name}, erlcast_kernel_sup, []),
    Supervisor.

-spec start_signal_server() -> ok.
start_signal_server() ->
    ensure(erlcast_signal_owner,
           fun() ->
                   {ok, Server} = gen_event:start_link({local, erl_signal_server}),
                   ok = erl_signal_handler:start(),
                   stopper([Server])
           end).

-spec start_global() -> ok.
start_global() ->
    ensure(erlcast_global_owner, fun() -> server(global:start_link()) end).

-spec start_rex() -> ok.
start_rex() ->
    ensure(erlcast_rex_owner, fun() -> server(rpc:start_link()) end).

%% Neither `file` nor `code` calls a server, so these two are only for programs that look for them.
-spec start_file_server() -> ok.
start_file_server() ->
    ensure(erlcast_file_owner, fun() -> server(file_server:start_link()) end).

-spec start_code_server() -> ok.
start_code_server() ->
    ensure(code_server, fun() -> stopper([]) end).

server({ok, Server}) ->
    stopper([Server]).
