%% Starts and stops OTP's `kernel` application, as a release's boot script and `init` do. All of
%% this runs in the first process.
-module(erlcast_kernel).
-export([start/0, load/1, stop/1, flush/0]).

-define(FLUSH_MILLISECONDS, 5000).

%% The larger modules that the start runs, in its order.
-define(READ_AHEAD, [application_controller, application, application_master, supervisor, kernel, code,
                     code_server, filename, inet_db, inet_config, inet, inet_parse, rpc, global,
                     net_kernel, rand, erpc, global_group, peer, gen_event]).

%% Gives the processes whose end is the program's.
-spec start() -> #{pid() => logger | application_controller}.
start() ->
    #{kernel := Kernel, stdlib := Stdlib, sees_disk := SeesDisk} = erlcast:manifest(),
    _ = spawn(fun erts_code_purger:start/0),
    %% BEAM always has this port, and code that needs any port takes the first of `erlang:ports/0`.
    {ok, Forker} = erlcast:port_open(fun erlcast_port:serve/0, ~"forker", {}, stream, []),
    unlink(Forker),
    {_, Reader} = spawn_monitor(fun read_ahead/0),
    {ok, Logger} = logger_server:start_link(),
    Controller = case application_controller:start({application, kernel, Kernel}) of
                     {ok, Pid} -> Pid;
                     Text -> throw({refused, Text})
                 end,
    started(stdlib, application:load({application, stdlib, Stdlib})),
    started(kernel, application:start_boot(kernel, permanent)),
    started(stdlib, application:start_boot(stdlib, permanent)),
    %% A built program runs no code that merely lies in the folder that it is started in.
    Paths = [Path || {Flag, Values} <- init:get_arguments(), Flag =:= pa orelse Flag =:= pz,
                     Path <- Values],
    _ = SeesDisk orelse lists:member(".", Paths) orelse code:del_path("."),
    _ = [io:setopts(user, [{encoding, Encoding}])
         || {ok, Encoding} <- [application:get_env(kernel, standard_io_encoding)]],
    _ = code:get_mode() =:= embedded andalso load_modules(erlcast:manifest()),
    receive {'DOWN', Reader, _, _, _} -> ok end,
    #{Logger => logger, Controller => application_controller}.

%% A third of the start goes on inflating and reading bytecode, which another scheduler can do
%% meanwhile. To ask for a function that is not native has the module read.
read_ahead() ->
    [erlang:function_exported(Module, module_info, 0) andalso erlang:yield() || Module <- ?READ_AHEAD].

%% Loads a carried application and those that it needs from their terms, as a boot script does, which
%% spares the parser. What this leaves out is loaded by name when it is started.
-spec load(atom()) -> ok.
load(Name) ->
    #{resources := Resources, sees_disk := SeesDisk} = erlcast:manifest(),
    maybe
        false ?= SeesDisk orelse init:get_argument(pa) =/= error,
        {_, Encoded} ?= lists:keyfind(Name, 1, Resources),
        Properties = binary_to_term(Encoded),
        ok ?= application:load({application, Name, Properties}),
        {_, Needed} ?= lists:keyfind(applications, 1, Properties),
        lists:foreach(fun load/1, Needed)
    else
        _ -> ok
    end.

started(_, ok) ->
    ok;
started(Name, {error, Reason}) ->
    throw({refused, io_lib:format("`~w` did not start: ~0tp", [Name, Reason])}).

%% Under `-mode embedded` no call loads a module, so the boot script loads them all.
load_modules(#{is_closed := true}) ->
    [];
load_modules(#{names := Folders}) ->
    [code:load_file(Module)
     || {Folder, _} <- Folders, File <- erlcast:carried(Folder), filename:extension(File) =:= ".beam",
        Module <- [list_to_atom(filename:rootname(File))], not erlang:module_loaded(Module)].

%% Stops the applications, the last started first, and then kernel.
-spec stop(pid()) -> ok.
stop(Controller) ->
    {_, Monitor} = spawn_monitor(fun flush/0),
    receive
        {'DOWN', Monitor, _, _, _} -> ok
    after ?FLUSH_MILLISECONDS ->
        %% A handler is blocked on a reader that has stalled, and so would be all who report its end.
        logger:set_primary_config(level, none)
    end,
    Controller ! {'EXIT', self(), shutdown},
    receive {'EXIT', Controller, _} -> ok end.

%% Returns when what has been logged is written. Each of these processes answers a call after it has
%% dealt with what was sent to it before.
-spec flush() -> ok.
flush() ->
    attempt(fun() -> gen_server:call(logger_proxy, info) end),
    _ = [attempt(fun() -> Module:filesync(Id) end)
         || #{id := Id, module := Module} <- attempt(fun logger:get_handler_config/0),
            Module =:= logger_std_h orelse Module =:= logger_disk_log_h],
    ok.

%% The program may have stopped any of them.
attempt(Call) ->
    try Call() catch _:_ -> [] end.
