%% `file_server_2` while the program is bare. It is OTP's server without the behaviour around it, so
%% that reading a file need not wait for kernel, which takes a hundred times as long to start.
%% When kernel does start, this very process becomes its child, and no request is lost.
-module(erlcast_files).
-export([start/0, adopt/0]).

-define(NAME, file_server_2).

-spec start() -> true.
start() ->
    register(?NAME, spawn(fun() -> process_flag(trap_exit, true), serve() end)).

%% Makes the server a child of the calling supervisor.
-spec adopt() -> {ok, pid()} | {error, term()}.
adopt() ->
    case whereis(?NAME) of
        undefined ->
            gen_server:start_link({local, ?NAME}, file_server, [], []);
        Server ->
            link(Server),
            Server ! {?MODULE, self()},
            {ok, Server}
    end.

serve() ->
    receive
        {'$gen_call', From, Request} ->
            case file_server:handle_call(Request, From, undefined) of
                {reply, Reply, _} -> gen:reply(From, Reply), serve();
                {noreply, _} -> serve();
                {stop, _, Reply, _} -> gen:reply(From, Reply)
            end;
        {?MODULE, Supervisor} ->
            become_child(Supervisor);
        {system, _, _} = Request ->
            %% Only the whole behaviour can answer this, and looking for kernel starts it.
            _ = spawn(erlang, registered, []),
            receive {?MODULE, Supervisor} -> self() ! Request, become_child(Supervisor) end;
        _ ->
            serve()
    end.

become_child(Supervisor) ->
    put('$ancestors', [Supervisor]),
    put('$initial_call', {file_server, init, 1}),
    gen_server:enter_loop(file_server, [], undefined, {local, ?NAME}).
