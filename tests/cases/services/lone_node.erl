%% What a node that is not alive says about itself, other nodes and its code.
-module(lone_node).
-export([main/1]).

main(_) ->
    logger:set_primary_config(level, none),
    show([is_pid(whereis(Name)) || Name <- [init, user, logger, application_controller, kernel_sup,
                                            code_server, file_server_2, global_name_server, rex,
                                            erl_signal_server, net_kernel]]),
    show([net_kernel:monitor_nodes(true), net_kernel:connect_node(a@b), net_kernel:get_state(),
          net_kernel:stop(), net_kernel:get_net_ticktime(), net_adm:ping(a@b), erlang:get_cookie(),
          erlang:disconnect_node(a@b)]),
    show([rpc:call(a@b, erlang, node, []), rpc:call(node(), erlang, node, [], 1000),
          rpc:multicall([node(), a@b], erlang, abs, [-1]), rpc:cast(a@b, erlang, node, []),
          rpc:yield(rpc:async_call(node(), erlang, abs, [-2])), rpc:sbcast(nobody, hello),
          attempt(fun() -> erpc:call(a@b, erlang, node, []) end),
          attempt(fun() -> gen_server:call({name, a@b}, hello) end),
          gen_server:multi_call([a@b], name, hello), global:set_lock({a, b}, [a@b], 0)]),
    yes = global:register_name(me, self()),
    show([global_group:global_groups(), global_group:own_nodes(), global_group:sync(),
          global_group:registered_names({node, node()}), global_group:registered_names({group, g}),
          global_group:whereis_name(me) =:= self(), global_group:whereis_name({node, node()}, me),
          global_group:send(me, hello) =:= self(), global_group:send(you, hello),
          lists:sort(global_group:info()), global_group:monitor_nodes(true),
          check_process_code(self(), lists)]),
    {_, Monitor} = spawn_monitor(a@b, fun() -> ok end),
    show(receive {'DOWN', Monitor, _, _, Reason} -> Reason end),
    show([code:ensure_loaded(?MODULE), code:ensure_loaded(sofs), code:ensure_loaded(none),
          code:is_loaded(none), code:which(none), code:which(erlang), filename:basename(code:which(lists)),
          code:ensure_modules_loaded([lists, none]), lists:keymember(?MODULE, 1, code:all_loaded()),
          code:lib_dir(none), filename:basename(code:priv_dir(crypto)), code:add_patha("none"),
          code:lib_dir() =:= filename:dirname(code:lib_dir(stdlib)), code:purge(none)]),
    show([init:get_argument(none), element(1, init:get_argument(root)),
          attempt(fun() -> init:stop(-1) end)]),
    show([string:equal("a", "A", true, nfc),
          lists:flatten(erl_error:format_exception(error, badarg, trace()))]),
    ok = filelib:ensure_path("ebin"),
    ok = file:write_file("ebin/late.app", "{application, late, [{vsn, \"7\"}]}."),
    show([application:load(late), code:add_patha("ebin"), application:start(late),
          application:get_key(late, vsn), code:del_path("ebin"), code:where_is_file("late.app")]).

trace() ->
    try atom_to_list(get(nothing) =:= undefined andalso 1) catch error:_:Trace -> [hd(Trace)] end.

attempt(Fun) -> try Fun() catch Class:Reason -> {Class, Reason} end.

show(Term) -> io:format("~0tkp~n", [Term]).
