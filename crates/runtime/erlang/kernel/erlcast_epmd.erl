%% Starts epmd for a node that is named on its command line, which in OTP is the work of `erl`.
-module(erlcast_epmd).
-erlcast_overrides(erl_epmd).
-export([start_link/0]).

-define(DEFAULT_PORT, 4369).
%% How often, and after how many milliseconds, a new epmd is tried.
-define(TRIES, 1000).
-define(PAUSE, 5).

-spec start_link() -> {ok, pid()} | ignore | {error, term()}.
start_link() ->
    _ = is_wanted() andalso ensure(port()),
    erl_epmd:start_link().

is_wanted() ->
    (has(name) orelse has(sname)) andalso not has(no_epmd)
        andalso init:get_argument(start_epmd) =/= {ok, [["false"]]}
        andalso init:get_argument(dist_listen) =/= {ok, [["false"]]}.

has(Flag) ->
    init:get_argument(Flag) =/= error.

port() ->
    case init:get_argument(epmd_port) of
        {ok, [[Port | _] | _]} -> list_to_integer(Port);
        _ -> ?DEFAULT_PORT
    end.

ensure(Port) ->
    is_running(Port) orelse start(command(Port), Port).

start(none, _) ->
    has(erl_epmd_port) orelse application:get_env(kernel, erl_epmd_node_listen_port) =/= undefined
        orelse erlcast_report:complain("erlcast: epmd is neither running nor installed. To do without "
                                       "it, give all nodes the same `-erl_epmd_port PORT`.~n", []);
start({Name, Options}, Port) ->
    %% The caller is a supervisor, which is not to get the messages of a port.
    {_, Monitor} = spawn_monitor(fun() ->
                                         Child = open_port(Name, [exit_status | Options]),
                                         receive {Child, {exit_status, _}} -> ok end
                                 end),
    receive {'DOWN', Monitor, _, _, _} -> ok end,
    %% The daemon listens only after its parent has ended, and by then a node is ready to register.
    await(Port, ?TRIES).

command(Port) ->
    {ok, [[Root]]} = init:get_argument(root),
    Path = lists:append([Root, "/bin:", os:getenv("PATH", "")]),
    case {init:get_argument(epmd), os:find_executable("epmd", Path)} of
        {{ok, [[Command] | _]}, _} -> {{spawn, Command}, []};
        {_, false} -> none;
        {_, File} -> {{spawn_executable, File}, [{args, ["-daemon", "-port", integer_to_list(Port)]}]}
    end.

await(_, 0) -> false;
await(Port, Tries) -> is_running(Port) orelse receive after ?PAUSE -> await(Port, Tries - 1) end.

is_running(Port) ->
    case gen_tcp:connect({127, 0, 0, 1}, Port, [{active, false}]) of
        {ok, Socket} -> gen_tcp:close(Socket) =:= ok;
        {error, _} -> false
    end.
