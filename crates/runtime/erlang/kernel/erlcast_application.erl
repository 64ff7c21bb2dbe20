%% OTP's application controller, started on first use, with the `.app` terms and the configuration
%% of the manifest in place of files. Reading the environment does not count as a use.
-module(erlcast_application).
-erlcast_overrides(application_controller).
-export([call/1, call/2, start_application_request/2, stop_application_request/1,
         loaded_applications/0, get_env/2, get_env/3, get_all_env/1, get_key/2, get_all_key/1,
         get_pid_env/2, get_pid_all_env/1, get_pid_key/2, get_pid_all_key/1, start_type/1,
         get_application/1, get_application_module/1, get_master/1,
         make_appl/1, check_conf/0, check_conf_sys/1, get_cmd_env/1, spawn_starter/3,
         info_started/2, start_controller/0]).

-import(erlcast_kernel, [start_application_controller/0]).

-define(AC, application_controller).

-spec start_controller() -> fun(() -> ok).
start_controller() ->
    {ok, Controller} = ?AC:start(specification(kernel)),
    ok = ?AC:load_application(stdlib),
    ok = ?AC:start_application(kernel, permanent),
    ok = ?AC:start_application(stdlib, permanent),
    _ = lists:keymember(kernel, 1, configuration()) andalso logger:reconfigure(),
    erlcast_service:stopper([Controller]).

%%% What starts the controller

-spec call(term()) -> term().
call(Request) -> start_application_controller(), ?AC:call(Request).

-spec call(term(), timeout()) -> term().
call(Request, Timeout) -> start_application_controller(), ?AC:call(Request, Timeout).

-spec start_application_request(atom(), application:restart_type()) -> gen_server:request_id().
start_application_request(Name, Type) ->
    start_application_controller(),
    ?AC:start_application_request(Name, Type).

-spec stop_application_request(atom()) -> gen_server:request_id().
stop_application_request(Name) ->
    start_application_controller(),
    ?AC:stop_application_request(Name).

-spec loaded_applications() -> [{atom(), string(), string()}].
loaded_applications() -> start_application_controller(), ?AC:loaded_applications().

-spec get_all_env(atom()) -> [{atom(), term()}].
get_all_env(Name) -> start_application_controller(), ?AC:get_all_env(Name).

-spec get_key(atom(), atom()) -> {ok, term()} | undefined.
get_key(Name, Key) -> start_application_controller(), ?AC:get_key(Name, Key).

-spec get_all_key(atom()) -> {ok, [{atom(), term()}]} | undefined.
get_all_key(Name) -> start_application_controller(), ?AC:get_all_key(Name).

-spec get_application_module(module()) -> {ok, atom()} | undefined.
get_application_module(Module) ->
    start_application_controller(),
    ?AC:get_application_module(Module).

%%% What has an answer without it. Until it runs, no process belongs to an application.

-define(IF_RUNNING(Call, Otherwise),
        case erlcast_service:is_usable(erlcast_application_owner) of
            true -> ?AC:Call;
            false -> Otherwise
        end).

-spec get_env(atom(), atom()) -> {ok, term()} | undefined.
get_env(Name, Key) -> ?IF_RUNNING(get_env(Name, Key), first_env(Name, Key)).

-spec get_env(atom(), atom(), term()) -> term().
get_env(Name, Key, Default) ->
    ?IF_RUNNING(get_env(Name, Key, Default),
                case first_env(Name, Key) of {ok, Value} -> Value; undefined -> Default end).

-spec get_pid_env(pid(), atom()) -> {ok, term()} | undefined.
get_pid_env(Master, Key) -> ?IF_RUNNING(get_pid_env(Master, Key), undefined).

-spec get_pid_all_env(pid()) -> [{atom(), term()}].
get_pid_all_env(Master) -> ?IF_RUNNING(get_pid_all_env(Master), []).

-spec get_pid_key(pid(), atom()) -> {ok, term()} | undefined.
get_pid_key(Master, Key) -> ?IF_RUNNING(get_pid_key(Master, Key), undefined).

-spec get_pid_all_key(pid()) -> {ok, [{atom(), term()}]} | [].
get_pid_all_key(Master) -> ?IF_RUNNING(get_pid_all_key(Master), []).

-spec start_type(pid()) -> term().
start_type(Master) -> ?IF_RUNNING(start_type(Master), undefined).

-spec get_application(pid()) -> {ok, atom()} | undefined.
get_application(Master) -> ?IF_RUNNING(get_application(Master), undefined).

-spec get_master(atom()) -> pid() | undefined.
get_master(Name) -> ?IF_RUNNING(get_master(Name), undefined).

first_env(Name, Key) when Name =:= kernel; Name =:= stdlib ->
    {application, Name, Properties} = specification(Name),
    Layers = [lists:keyfind(Name, 1, configuration()), lists:keyfind(env, 1, Properties)],
    case [Value || {_, Env} <- Layers, {Found, Value} <- Env, Found =:= Key] of
        [Value | _] -> {ok, Value};
        [] -> undefined
    end;
first_env(_, _) ->
    undefined.

%%% The manifest in place of files and flags

-spec make_appl(atom() | tuple()) -> {ok, tuple()} | {error, term()}.
make_appl(Name) when is_atom(Name) ->
    case specification(Name) of
        none -> {error, {"no such file or directory", atom_to_list(Name) ++ ".app"}};
        Specification -> make_appl(Specification)
    end;
make_appl(Specification) ->
    {ok, ?AC:make_appl_i(Specification)}.

-spec check_conf() -> {ok, [{atom(), list()}]}.
check_conf() ->
    {ok, configuration()}.

-spec check_conf_sys(list()) -> {ok, [{atom(), list()}], [{error, tuple()}]}.
check_conf_sys(Entries) ->
    {ok, [Entry || {_, _} = Entry <- Entries],
     [{error, {File, 0, "a compiled program reads no .config file"}} || [_ | _] = File <- Entries]}.

-spec get_cmd_env(atom()) -> [].
get_cmd_env(_) ->
    [].

specification(Name) ->
    case lists:keyfind(Name, 1, map_get(applications, erlcast:manifest())) of
        {Name, Properties} -> {application, Name, Properties};
        false -> (persistent_term:get(erlcast_application_reader, fun(_) -> none end))(Name)
    end.

configuration() ->
    maps:get(config, erlcast:manifest(), []).

%%% kernel and stdlib count as started, and as having been so all along.

-spec spawn_starter(tuple(), tuple(), term()) -> term().
spawn_starter(Application, _, _) when element(2, Application) =:= kernel ->
    gen_server:cast(?AC, {application_started, kernel, {ok, undefined}});
spawn_starter(Application, State, Type) ->
    ?AC:spawn_starter(Application, State, Type).

-spec info_started(atom(), node()) -> ok.
info_started(Name, _) when Name =:= kernel; Name =:= stdlib -> ok;
info_started(Name, Node) -> ?AC:info_started(Name, Node).
