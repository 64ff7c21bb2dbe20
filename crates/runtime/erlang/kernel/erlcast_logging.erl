%% Sets `logger` up as kernel does at boot, and sees its output written at the end.
-module(erlcast_logging).
-export([start/0]).
-on_load(announce/0).

%% Only a program that has this module has `logger`, and then the runtime's reports go there.
announce() ->
    init ! {reporter, fun(Report) -> erlcast_kernel:start_logger(), logger_proxy ! Report end},
    ok.

-spec start() -> fun(() -> ok).
start() ->
    {ok, _} = logger_server:start_link(),
    {ok, _} = logger_sup:start_link(),
    Filters = [{remote_gl, {fun logger_filters:remote_gl/2, stop}},
               {domain, {fun logger_filters:domain/2, {log, super, [otp, sasl]}}},
               {no_domain, {fun logger_filters:domain/2, {log, undefined, []}}}],
    Formatter = {logger_formatter, #{legacy_header => true, single_line => false}},
    ok = logger_server:add_handler(default, logger_std_h,
                                   #{config => #{type => standard_io}, formatter => Formatter,
                                     filter_default => stop, filters => Filters}),
    ok = logger_server:remove_handler(simple),
    fun flush/0.

%% Each of these processes answers a call after it has dealt with what was sent to it before.
flush() ->
    attempt(fun() -> gen_server:call(logger_proxy, info) end),
    _ = [attempt(fun() -> logger_h_common:filesync(Module, Id) end)
         || #{id := Id, module := Module} <- logger_config:get(logger),
            Module =:= logger_std_h orelse Module =:= logger_disk_log_h],
    ok.

attempt(Call) ->
    try Call() catch exit:_ -> ok end.
