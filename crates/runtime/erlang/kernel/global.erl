%% Names and locks on a node that has no other to agree with.
-module(global).
-behaviour(gen_server).
-export([register_name/2, register_name/3, re_register_name/2, re_register_name/3,
         unregister_name/1, whereis_name/1, registered_names/0, send/2,
         random_exit_name/3, random_notify_name/3, notify_all_name/3,
         set_lock/1, set_lock/2, set_lock/3, del_lock/1, del_lock/2, trans/2, trans/3, trans/4,
         sync/0, disconnect/0]).
-export([start_link/0, init/1, handle_call/3, handle_cast/2, handle_info/2]).

-type id() :: {Resource :: term(), Requester :: term()}.
-type retries() :: non_neg_integer() | infinity.
-type resolver() :: fun((term(), pid(), pid()) -> pid() | none).

-record(state, {%% The names of each process. The table has `{Name, Pid, Monitor}`.
                names = #{} :: #{pid() => [term()]},
                %% For each resource, who it is locked for, and the monitor of each holder.
                locks = #{} :: #{term() => {term(), #{pid() => reference()}}}}).

-define(SERVER, global_name_server).
-define(NAMES, global_names).

%%% Names

-spec register_name(term(), pid()) -> yes | no.
register_name(Name, Pid) when is_pid(Pid) -> call({register, Name, Pid}).

-spec register_name(term(), pid(), resolver()) -> yes | no.
register_name(Name, Pid, _) -> register_name(Name, Pid).

-spec re_register_name(term(), pid()) -> yes.
re_register_name(Name, Pid) when is_pid(Pid) -> call({replace, Name, Pid}).

-spec re_register_name(term(), pid(), resolver()) -> yes.
re_register_name(Name, Pid, _) -> re_register_name(Name, Pid).

-spec unregister_name(term()) -> ok.
unregister_name(Name) -> call({unregister, Name}).

%% A name is free as soon as its process is dead, which a supervisor may learn before the server.
-spec whereis_name(term()) -> pid() | undefined.
whereis_name(Name) ->
    erlcast_kernel:start_global(),
    case ets:lookup(?NAMES, Name) of
        [{_, Pid, _}] -> case is_process_alive(Pid) of true -> Pid; false -> undefined end;
        [] -> undefined
    end.

-spec registered_names() -> [term()].
registered_names() ->
    erlcast_kernel:start_global(),
    ets:select(?NAMES, [{{'$1', '_', '_'}, [], ['$1']}]).

-spec send(term(), term()) -> pid().
send(Name, Message) ->
    case whereis_name(Name) of
        undefined -> exit({badarg, {Name, Message}});
        Pid -> Pid ! Message, Pid
    end.

-spec random_exit_name(term(), pid(), pid()) -> pid().
random_exit_name(_, One, Other) ->
    exit(max(One, Other), kill),
    min(One, Other).

-spec random_notify_name(term(), pid(), pid()) -> pid().
random_notify_name(Name, One, Other) ->
    max(One, Other) ! {global_name_conflict, Name},
    min(One, Other).

-spec notify_all_name(term(), pid(), pid()) -> none.
notify_all_name(Name, One, Other) ->
    One ! {global_name_conflict, Name, Other},
    Other ! {global_name_conflict, Name, One},
    none.

-spec sync() -> ok.
sync() -> ok.

-spec disconnect() -> [].
disconnect() -> [].

%%% Locks

-spec set_lock(id()) -> true.
set_lock(Id) -> set_lock(Id, [node()]).

-spec set_lock(id(), [node()]) -> true.
set_lock(Id, Nodes) -> set_lock(Id, Nodes, infinity).

-spec set_lock(id(), [node()], retries()) -> boolean().
set_lock({_, _} = Id, Nodes, Retries)
  when is_integer(Retries), Retries >= 0; Retries =:= infinity ->
    not lists:member(node(), Nodes) orelse acquire(Id, Retries, 0).

%% OTP sleeps for a random part of a time that doubles from 1/4 s to 8 s. A caller that limits its
%% retries gets as long on average, and one that does not need not be kept waiting.
acquire(Id, Retries, Tried) ->
    call({lock, Id}) orelse Tried =/= Retries andalso
        begin
            Pause = case Retries of infinity -> 1; _ -> 125 end bsl min(Tried, 5),
            receive after Pause -> acquire(Id, Retries, Tried + 1) end
        end.

-spec del_lock(id()) -> true.
del_lock(Id) -> del_lock(Id, [node()]).

-spec del_lock(id(), [node()]) -> true.
del_lock({_, _} = Id, Nodes) -> not lists:member(node(), Nodes) orelse call({unlock, Id}).

-spec trans(id(), fun(() -> Result)) -> Result.
trans(Id, Fun) -> trans(Id, Fun, [node()]).

-spec trans(id(), fun(() -> Result), [node()]) -> Result.
trans(Id, Fun, Nodes) -> trans(Id, Fun, Nodes, infinity).

-spec trans(id(), fun(() -> Result), [node()], retries()) -> Result | aborted.
trans(Id, Fun, Nodes, Retries) ->
    case set_lock(Id, Nodes, Retries) of
        true -> try Fun() after del_lock(Id, Nodes) end;
        false -> aborted
    end.

%%% The server

call(Request) ->
    erlcast_kernel:start_global(),
    gen_server:call(?SERVER, Request, infinity).

-spec start_link() -> gen_server:start_ret().
start_link() -> gen_server:start_link({local, ?SERVER}, ?MODULE, [], []).

-spec init([]) -> {ok, #state{}}.
init([]) ->
    _ = ets:new(?NAMES, [named_table, {read_concurrency, true}]),
    {ok, #state{}}.

-spec handle_call(tuple(), gen_server:from(), #state{}) -> {reply, term(), #state{}}.
handle_call({register, Name, Pid}, From, State) ->
    case whereis_name(Name) =:= undefined andalso may_add(Name, Pid, State) of
        true -> handle_call({replace, Name, Pid}, From, State);
        false -> {reply, no, State}
    end;
handle_call({replace, Name, Pid}, _, Old) ->
    #state{names = Names} = State = forget(Name, Old),
    ets:insert(?NAMES, {Name, Pid, monitor(process, Pid, [{tag, {name, Name}}])}),
    {reply, yes, State#state{names = Names#{Pid => [Name | maps:get(Pid, Names, [])]}}};
handle_call({unregister, Name}, _, State) ->
    {reply, ok, forget(Name, State)};
handle_call({lock, {Resource, Requester}}, {Pid, _}, #state{locks = Locks} = State) ->
    case maps:get(Resource, Locks, {Requester, #{}}) of
        {Requester, #{Pid := _}} ->
            {reply, true, State};
        {Requester, Holders} ->
            Monitor = monitor(process, Pid, [{tag, {lock, {Resource, Requester}}}]),
            Lock = {Requester, Holders#{Pid => Monitor}},
            {reply, true, State#state{locks = Locks#{Resource => Lock}}};
        _ ->
            {reply, false, State}
    end;
handle_call({unlock, Id}, {Pid, _}, State) ->
    {reply, true, release(Id, Pid, State)}.

-spec handle_cast(term(), #state{}) -> {noreply, #state{}}.
handle_cast(_, State) -> {noreply, State}.

-spec handle_info(term(), #state{}) -> {noreply, #state{}}.
handle_info({{name, Name}, _, process, _, _}, State) -> {noreply, forget(Name, State)};
handle_info({{lock, Id}, _, process, Pid, _}, State) -> {noreply, release(Id, Pid, State)};
handle_info(_, State) -> {noreply, State}.

may_add(Name, Pid, #state{names = Names}) ->
    not is_map_key(Pid, Names)
        orelse application:get_env(kernel, global_multi_name_action) =:= {ok, allow}
        orelse begin
                   logger:error("global: ~w registered under several names: ~tw\n",
                                [Pid, [Name | map_get(Pid, Names)]]),
                   false
               end.

forget(Name, #state{names = Names} = State) ->
    case ets:take(?NAMES, Name) of
        [] ->
            State;
        [{_, Pid, Monitor}] ->
            demonitor(Monitor, [flush]),
            case lists:delete(Name, map_get(Pid, Names)) of
                [] -> State#state{names = maps:remove(Pid, Names)};
                Others -> State#state{names = Names#{Pid := Others}}
            end
    end.

release({Resource, Requester}, Pid, #state{locks = Locks} = State) ->
    case Locks of
        #{Resource := {Requester, #{Pid := Monitor} = Holders}} ->
            demonitor(Monitor, [flush]),
            case maps:remove(Pid, Holders) of
                None when map_size(None) =:= 0 -> State#state{locks = maps:remove(Resource, Locks)};
                Others -> State#state{locks = Locks#{Resource := {Requester, Others}}}
            end;
        #{} ->
            State
    end.
