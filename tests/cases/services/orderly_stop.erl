%% `init:stop/1` stops applications in reverse order, and what they log meanwhile is written.
-module(orderly_stop).
-export([main/1, start/2, stop/1, init/1]).

main(_) ->
    logger:update_formatter_config(default, #{template => [level, ": ", msg, "\n"]}),
    [begin
         ok = application:load({application, Name, [{mod, {?MODULE, Name}}]}),
         ok = application:start(Name, permanent)
     end || Name <- [first, second]],
    ok = init:stop(3),
    receive after infinity -> ok end.

start(normal, Name) ->
    {ok, Supervisor} = supervisor:start_link(?MODULE, []),
    {ok, Supervisor, Name}.

stop(Name) ->
    logger:warning("~p stops while ~p", [Name, element(1, init:get_status())]),
    logger_std_h:filesync(default).

init([]) -> {ok, {#{}, []}}.
