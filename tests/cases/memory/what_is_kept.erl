%% What a process keeps alive, what it lets go, and what counts against its limit.
-module(what_is_kept).
-export([main/1, id/1]).

main(_) ->
    [io:format("~p: ~p~n", [Name, alone(Check, [])])
     || {Name, Check} <- [{parts, fun parts/0}, {sent_to_self, fun sent_to_self/0},
                          {timers, fun timers/0}, {binary_memory, fun binary_memory/0},
                          {many_puts, fun many_puts/0}, {failed_guard, fun failed_guard/0}]],
    Limit = {max_heap_size, #{size => 2000, error_logger => false}},
    io:format("quickly past its limit: ~p~n",
              [alone(fun() -> L = id(tuple_to_list(erlang:make_tuple(9000, 0))), id(id(L)), hd(L) end, [Limit])]),
    io:format("backlog off the heap: ~p~n", [alone(fun backlog/0, [Limit, {message_queue_data, off_heap}])]).

alone(Check, Options) ->
    {_, Monitor} = spawn_opt(fun() -> exit(Check()) end, [monitor | Options]),
    receive {'DOWN', Monitor, _, _, Result} -> Result end.

id(X) -> case get(never) of undefined -> X; _ -> ?MODULE:id(X) end.

%% Parts of every short size, at every bit, have the right bits and only the short ones are copies.
parts() ->
    Whole = list_to_binary([I * 37 rem 256 || I <- lists:seq(1, 300)]),
    <<Number:2400>> = Whole,
    Part = fun(Skip, Size) -> <<_:Skip, Bits:Size/bits, _/bits>> = id(Whole), Bits end,
    Wrong = [{Skip, Size} || Skip <- lists:seq(0, 9) ++ [1870], Size <- lists:seq(0, 530),
                             Bits <- [Part(Skip, Size)],
                             Expected <- [<<(Number bsr (2400 - Skip - Size)):Size>>],
                             Bits =/= Expected orelse #{Bits => a} =/= #{Expected => a}
                                 orelse term_to_binary(Bits) =/= term_to_binary(Expected)
                                 orelse erlang:phash2(Bits) =/= erlang:phash2(Expected)],
    {Wrong, [binary:referenced_byte_size(Part(8, 8 * Bytes)) || Bytes <- [1, 64, 65]]}.

sent_to_self() ->
    State = id(lists:seq(1, 100)),
    [self() ! {later, I} || I <- lists:seq(1, 50)],
    self() ! {now, State},
    receive {now, Same} -> erts_debug:same(Same, State) end.

%% A timer goes with the process that it is for, whoever set it, and not with the one that set it.
timers() ->
    Before = erlang:memory(binary),
    {Worker, Monitor} = spawn_monitor(fun() -> receive stop -> ok end end),
    Self = self(),
    Set = fun() -> [erlang:send_after(3_600_000, To, Message)
                    || {To, Message} <- [{Worker, binary:copy(<<1>>, 20_000_000)}, {Self, kept}]] end,
    Timers = alone(Set, []),
    Worker ! stop,
    receive {'DOWN', Monitor, _, _, _} -> ok end,
    {[is_integer(erlang:read_timer(Timer)) || Timer <- Timers],
     eventually(fun() -> erlang:memory(binary) < Before + 10_000_000 end)}.

binary_memory() ->
    Before = erlang:memory(binary),
    Table = ets:new(blobs, [public]),
    alone(fun() -> ets:insert(Table, {blob, binary:copy(<<1>>, 20_000_000)}) end, []),
    erlang:memory(binary) > Before + 10_000_000.

many_puts() ->
    Before = erlang:memory(system),
    [persistent_term:put(key, {I, binary:copy(<<I:32>>, 25_000)}) || I <- lists:seq(1, 1000)],
    persistent_term:erase(key),
    garbage_collect(),
    eventually(fun() -> erlang:memory(system) < Before + 10_000_000 end).

%% A guard that fails on a message in a backlog leaves the message whole.
failed_guard() ->
    Self = self(),
    alone(fun() -> [Self ! {I, id([I])} || I <- lists:seq(1, 50)] end, []),
    receive {_, List} when binary_part(List, 0, 1) =:= <<"a">>; List + 1 > 0 -> wrong after 0 -> ok end,
    garbage_collect(),
    lists:sum([receive {_, [I]} -> I end || _ <- lists:seq(1, 50)]).

backlog() ->
    Self = self(),
    alone(fun() -> [Self ! {job, id(lists:seq(1, 20))} || _ <- lists:seq(1, 1000)], ok end, []),
    garbage_collect(),
    process_info(Self, message_queue_len).

eventually(Test) ->
    Test() orelse begin timer:sleep(20), eventually(Test) end.
