%% Both ends of a link, a monitor or a name change it at once, and must end up agreeing.
-module(link_races).
-export([main/1]).

main(_) ->
    process_flag(trap_exit, true),
    rounds("both ends agree on a link", 300, fun link_agreement/0),
    rounds("one DOWN for each monitor of a dying process", 300, fun one_down/0),
    rounds("a name is free once its owner is known dead", 1000, fun name_is_free/0),
    rounds("monitor after kill", 1000, fun monitor_after_kill/0),
    rounds("a cancelled timer has sent or never will", 1000, fun cancel_race/0),
    rounds("two processes inspect each other", 20, fun mutual_inspection/0),
    rounds("a reply alias lets one of many through", 300, fun one_reply/0).

link_agreement() ->
    Self = self(),
    Toggle = fun() ->
        Other = receive {other, Pid} -> Pid end,
        [case rand:uniform(2) of 1 -> link(Other); 2 -> unlink(Other) end || _ <- lists:seq(1, 200)],
        [begin Other ! sync, receive sync -> ok end end || _ <- [1, 2, 3]],
        Self ! {self(), process_info(self(), links) =:= {links, [Other]}},
        receive stop -> ok end
    end,
    [A, B] = Pair = [spawn(Toggle), spawn(Toggle)],
    A ! {other, B},
    B ! {other, A},
    [Linked, AlsoLinked] = [receive {Pid, Is} -> Is end || Pid <- Pair],
    [Pid ! stop || Pid <- Pair],
    Linked =:= AlsoLinked.

one_down() ->
    Target = spawn(fun() -> burn(3000) end),
    Monitors = [begin burn(100), monitor(process, Target) end || _ <- lists:seq(1, 50)],
    Reasons = [receive {'DOWN', Monitor, _, _, Reason} -> Reason end || Monitor <- Monitors],
    {lists:usort(Reasons) -- [normal, noproc], flush()}.

name_is_free() ->
    Pid = spawn(fun Spin() -> Spin() end),
    true = register(contested, Pid),
    exit(Pid, kill),
    {is_process_alive(Pid), whereis(contested)}.

monitor_after_kill() ->
    Pid = spawn(fun() -> receive stop -> ok end end),
    exit(Pid, kill),
    Monitor = monitor(process, Pid),
    receive {'DOWN', Monitor, _, _, Reason} -> Reason end.

cancel_race() ->
    Timer = erlang:start_timer(0, self(), due),
    burn(rand:uniform(5000)),
    case erlang:cancel_timer(Timer) of
        false -> receive {timeout, Timer, due} -> flush() end;
        _ -> flush()
    end.

mutual_inspection() ->
    Self = self(),
    Inspect = fun() ->
        Other = receive {other, Pid} -> Pid end,
        Self ! {self(), lists:usort([begin burn(500), process_info(Other, trap_exit) end
                                     || _ <- lists:seq(1, 200)])},
        receive stop -> ok end
    end,
    [A, B] = Pair = [spawn(Inspect), spawn(Inspect)],
    A ! {other, B},
    B ! {other, A},
    Seen = [receive {Pid, Info} -> Info end || Pid <- Pair],
    [Pid ! stop || Pid <- Pair],
    Seen.

one_reply() ->
    Alias = alias([reply]),
    Senders = [spawn_monitor(fun() -> burn(3000), Alias ! reply end) || _ <- lists:seq(1, 8)],
    [receive {'DOWN', Monitor, _, _, normal} -> ok end || {_, Monitor} <- Senders],
    flush().

burn(0) -> ok;
burn(N) -> put(burnt, N), burn(N - 1).

flush() -> receive Message -> [Message | flush()] after 0 -> [] end.

rounds(Label, Count, Fun) ->
    io:format("~s: ~0p~n", [Label, lists:usort([Fun() || _ <- lists:seq(1, Count)])]).
