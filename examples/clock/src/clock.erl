%% The smallest service: an application with one supervised worker. It runs until SIGTERM.
-module(clock).
-behaviour(application).
-behaviour(supervisor).
-export([start/2, stop/1, init/1, start_link/1]).

-spec start(application:start_type(), []) -> supervisor:startlink_ret().
start(_, []) ->
    supervisor:start_link(?MODULE, []).

-spec stop(term()) -> ok.
stop(_) ->
    io:format("stopped~n").

-spec init([]) -> {ok, {supervisor:sup_flags(), [supervisor:child_spec()]}}.
init([]) ->
    {ok, Seconds} = application:get_env(clock, seconds),
    {ok, {#{}, [#{id => ticker, start => {?MODULE, start_link, [Seconds]}}]}}.

-spec start_link(pos_integer()) -> {ok, pid()}.
start_link(Seconds) ->
    {ok, proc_lib:spawn_link(fun() -> tick(Seconds) end)}.

tick(Seconds) ->
    io:format("~2..0w:~2..0w:~2..0w~n", tuple_to_list(time())),
    timer:sleep(Seconds * 1000),
    tick(Seconds).
