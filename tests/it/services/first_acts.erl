%% Each of these is the first act of a fresh program: a call into a documented module of kernel, or the
%% start of one of OTP's applications. Without arguments, it lists them.
-module(first_acts).
-export([main/1]).

main([]) ->
    [io:format("~s~n", [Name]) || Name <- lists:sort(maps:keys(calls())) ++ applications()];
main([Name]) ->
    Act = maps:get(list_to_atom(Name), calls(), fun() -> start(list_to_atom(Name)) end),
    Result = try Act() catch Class:Reason -> {Class, Reason} end,
    ok = file:write_file(Name, io_lib:format("~0kp~n", [Result])).

%% The others need a display, a database or helper programs, or listen beyond this machine.
applications() ->
    [asn1, common_test, compiler, debugger, dialyzer, diameter, edoc, eldap, et, eunit, ftp, inets,
     megaco, mnesia, observer, parsetools, public_key, reltool, runtime_tools, sasl, snmp, ssh, ssl,
     syntax_tools, tftp, tools, xmerl, crypto].

start(Application) ->
    {ok, Started} = application:ensure_all_started(Application),
    {lists:sort(Started), application:stop(Application)}.

calls() ->
    Loopback = [{ip, {127, 0, 0, 1}}],
    #{application => fun() -> {application:get_key(kernel, vsn), application:get_env(kernel, logger_level)} end,
      auth => fun() -> erlang:get_cookie() end,
      code => fun() -> {code:is_sticky(lists), filename:basename(code:lib_dir(stdlib))} end,
      disk_log => fun() -> disk_log:open([{name, log}, {file, "log.LOG"}]) end,
      erl_boot_server => fun() -> whereis(boot_server) end,
      erl_epmd => fun() -> erl_epmd:address_please(a, {127, 0, 0, 1}, inet) end,
      erpc => fun() -> erpc:call(node(), lists, sum, [[1, 2]], 1000) end,
      error_handler => fun() -> error_handler:undefined_function(lists, sum, [[1, 2]]) end,
      error_logger => fun() -> {error_logger:get_format_depth(), error_logger:tty(false)} end,
      file => fun() -> {file:read_file("none"), element(1, sys:get_status(file_server_2))} end,
      gen_tcp => fun() -> element(1, gen_tcp:listen(0, Loopback)) end,
      gen_udp => fun() -> element(1, gen_udp:open(0, Loopback)) end,
      global => fun() -> {global:register_name(a, self()), global:registered_names(), global:sync()} end,
      global_group => fun() -> {global_group:global_groups(), global_group:own_nodes()} end,
      heart => fun() -> whereis(heart) end,
      inet => fun() -> {inet:getaddr("localhost", inet), inet:getaddr("127.0.0.1", inet)} end,
      inet_res => fun() -> {inet_db:res_option(retry), inet_res:gethostbyname("127.0.0.1")} end,
      logger => fun() -> {logger:get_handler_ids(), maps:get(level, logger:get_primary_config())} end,
      logger_disk_log_h => fun() -> logger:add_handler(h, logger_disk_log_h, #{config => #{file => "h"}}) end,
      logger_filters => fun() -> logger_filters:level(#{level => error}, {stop, eq, error}) end,
      logger_formatter => fun() -> logger_formatter:check_config(#{single_line => true}) end,
      logger_std_h => fun() -> logger_std_h:filesync(default) end,
      net_adm => fun() -> net_adm:ping('a@localhost') end,
      net_kernel => fun() -> {net_kernel:get_state(), net_kernel:monitor_nodes(true)} end,
      os => fun() -> os:cmd("echo a") end,
      pg => fun() -> {element(1, pg:start_link()), pg:join(g, self()), pg:which_groups()} end,
      rpc => fun() -> {rpc:block_call(node(), lists, sum, [[1]]), rpc:multicall(lists, sum, [[1]])} end,
      seq_trace => fun() -> seq_trace:get_token() end,
      wrap_log_reader => fun() -> wrap_log_reader:open("none") end,
      registered => fun() -> lists:sort(registered()) -- processes_of_beam() end,
      tables => fun() -> lists:sort([Name || Name <- ets:all(), is_atom(Name)]) end}.

%% What BEAM itself runs, and its terminal server.
processes_of_beam() ->
    [erl_prim_loader, socket_registry, standard_error_sup, standard_error_writer, user_drv,
     user_drv_reader, user_drv_writer].
