%% A server runs in constant stack wherever OTP's compiler sees that its call need not return.
-module(needless_returns).
-export([main/1, passed_on/0, rebuilt/0]).
-compile({inline, [inlined_step/0]}).

-record(state, {count = 0}).

main(_) ->
    Named = fun Loop() -> receive tick -> Loop(); stop -> ok end, ok end,
    [check(Name, Server)
     || {Name, Server} <- [{mutual, fun ping/0},
                           {helper, fun with_helper/0},
                           {matched_end, fun matched_end/0},
                           {tuple, fun() -> counted(0) end},
                           {record, fun() -> with_record(#state{}) end},
                           {named_fun, Named},
                           {in_try, fun in_try/0},
                           {exits, fun exits/0},
                           {inlined, fun inlined/0},
                           {passed_on, fun passed_on/0},
                           {rebuilt, fun rebuilt/0},
                           {needs_its_frames, fun needs_its_frames/0}]].

check(Name, Server) ->
    {Pid, Monitor} = spawn_monitor(fun() -> exit(Server()) end),
    [Pid ! tick || _ <- lists:seq(1, 5000)],
    wait_until_idle(Pid),
    {stack_size, Words} = process_info(Pid, stack_size),
    Pid ! stop,
    receive {'DOWN', Monitor, _, _, Result} -> ok end,
    io:format("~p: ~p, small stack: ~p~n", [Name, Result, Words < 1000]).

wait_until_idle(Pid) ->
    case process_info(Pid, [message_queue_len, status]) of
        [{_, 0}, {_, waiting}] -> ok;
        _ -> receive after 1 -> wait_until_idle(Pid) end
    end.

ping() -> receive tick -> pong(), done; stop -> done end.
pong() -> receive tick -> done = ping(); stop -> done end.

with_helper() -> receive tick -> ok = with_helper(); stop -> clean_up() end.
clean_up() -> erase(), ok.

matched_end() -> receive tick -> ok = matched_end(); stop -> ok = io:format("") end.

counted(N) -> receive tick -> {ok, Total} = counted(N + 1), {ok, Total}; stop -> {ok, N} end.

with_record(#state{count = N} = State) ->
    receive
        tick -> #state{} = with_record(State#state{count = N + 1});
        stop -> State#state{count = -N}
    end.

in_try() ->
    try receive Message -> Message end of
        tick -> in_try();
        stop -> ok
    catch
        _ -> in_try()
    end,
    ok.

exits() ->
    receive tick -> exits(); stop -> give_up(stopped) end,
    io:format("not reached~n").
give_up(Reason) -> exit(Reason).

inlined() -> receive tick -> inlined_step(), ok; stop -> ok end.
inlined_step() -> ok = inlined().

passed_on() ->
    receive
        tick -> maybe ok ?= ?MODULE:passed_on(), ok end;
        stop -> {error, stopped}
    end.

rebuilt() ->
    receive
        tick -> case ?MODULE:rebuilt() of {ok, Value} -> {ok, Value}; Error -> Error end;
        stop -> {ok, 1}
    end.

needs_its_frames() -> receive tick -> needs_its_frames(), ok; stop -> error end.
