%% The end of a permanent application is the end of the program.
-module(permanent_exit).
-export([main/1, start/2, stop/1, init/1]).

main(_) ->
    logger:set_primary_config(level, none),
    ok = application:load({application, vital, [{mod, {?MODULE, []}}]}),
    ok = application:start(vital, permanent),
    exit(whereis(vital), kill),
    receive after infinity -> ok end.

start(normal, []) -> supervisor:start_link({local, vital}, ?MODULE, []).

stop(_) -> io:format("stopped~n").

init([]) -> {ok, {#{}, []}}.
