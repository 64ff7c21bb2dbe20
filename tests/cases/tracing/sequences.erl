%% Tokens of seq_trace on their way with messages, and what a system monitor is told.
-module(sequences).
-export([main/1]).

main(_) ->
    put(self(), main),
    tokens(),
    monitors().

tokens() ->
    Main = self(),
    Tracer = spawn_link(fun() -> collect([]) end),
    Relay = spawn(fun relay/0),
    put(Relay, relay),
    [Loaded:module_info() || Loaded <- [seq_trace, lists]],
    false = seq_trace:set_system_tracer(Tracer),
    Before = [seq_trace:get_token(), seq_trace:get_token(send), seq_trace:get_token(label)],
    Old = [seq_trace:set_token(Key, Value) || {Key, Value} <- [{send, true}, {label, {job, 1}}, {'receive', true}, {print, true}]],
    Relay ! {later, Main},
    Alias = alias(),
    Relay ! {now, Alias},
    receive first -> ok end,
    seq_trace:print(17, unseen),
    seq_trace:print(seen),
    Saved = seq_trace:set_token([]),
    receive second -> ok end,
    Second = seq_trace:set_token([]),
    self() ! plain,
    seq_trace:set_token(Saved),
    Restored = seq_trace:get_token(serial),
    receive plain -> ok end,
    Cleared = seq_trace:get_token(),
    seq_trace:set_token(label, inherited),
    {_, Monitor} = spawn_monitor(fun() -> exit(seq_trace:get_token(label)) end),
    Inherited = receive {'DOWN', Monitor, _, _, Label} -> Label end,
    seq_trace:reset_trace(),
    [show(token, Term) || Term <- [Before, Old, Saved, Second, Restored, Cleared, Inherited, seq_trace:get_token()]],
    Reference = erlang:trace_delivered(all),
    receive {trace_delivered, all, Reference} -> Tracer ! {report, Main} end,
    receive {events, Events} -> [show(event, Event) || Event <- lists:sort(named(Events))] end,
    show(refused, [try seq_trace:set_token(Key, Value) catch error:Reason -> Reason end
                   || {Key, Value} <- [{send, 1}, {colour, true}, {serial, 3}]]).

%% It takes its messages out of order, so that each must have kept its own token.
relay() ->
    receive {now, Alias} -> Alias ! first end,
    receive {later, Main} -> Main ! second end.

collect(Events) ->
    receive
        {report, To} -> To ! {events, Events};
        {seq_trace, Label, Event} -> collect([{Label, Event} | Events])
    end.

monitors() ->
    Options = [{long_gc, 60000}, {large_heap, 100000}, busy_port, {long_schedule, 60000}, {long_message_queue, {1, 300}}],
    show(monitor, [erlang:system_monitor(self(), Options), erlang:system_monitor()]),
    watched(backlog, fun() -> [self() ! x || _ <- lists:seq(1, 400)], [receive x -> ok end || _ <- lists:seq(1, 400)] end),
    watched(large, fun() -> put(list, lists:seq(1, 200000)), garbage_collect() end),
    show(refused, [try erlang:system_monitor(self(), Wrong) catch error:Reason -> Reason end
                   || Wrong <- [[colour], [{long_gc, -1}], [{long_message_queue, {3, 3}}]]]),
    erlang:system_monitor(self(), [busy_port]),
    Sender = spawn(fun() ->
        Port = open_port({spawn, "sleep 2"}, []),
        [port_command(Port, <<0:8000000>>) || _ <- lists:seq(1, 100)]
    end),
    receive {monitor, Sender, busy_port, Port} -> show(busy_port, is_port(Port)), exit(Port, kill) end,
    show(off, [erlang:system_monitor(undefined), erlang:system_monitor()]),

    Session = trace:session_create(monitor, self(), []),
    [ok = trace:system(Session, Key, Value)
     || {Key, Value} <- [{long_gc, 60000}, {busy_port, true}, {long_message_queue, {0, 300}}, {long_gc, false}]],
    show(session, trace:info(Session, system, all)),
    watched(backlog, fun() -> [self() ! x || _ <- lists:seq(1, 400)] end),
    trace:session_destroy(Session).

watched(Label, Fun) ->
    {Pid, Monitor} = spawn_monitor(Fun),
    receive {'DOWN', Monitor, _, _, _} -> ok end,
    Reference = erlang:trace_delivered(all),
    receive {trace_delivered, all, Reference} -> show(Label, lists:uniq(alarms(Pid))) end.

alarms(Pid) ->
    receive
        {monitor, Pid, large_heap, Sizes} -> [{large_heap, is_integer(proplists:get_value(heap_size, Sizes))} | alarms(Pid)];
        {monitor, Pid, Kind, Info} -> [{Kind, Info} | alarms(Pid)]
    after 0 -> []
    end.

named(Pid) when is_pid(Pid) -> get(Pid);
named(Reference) when is_reference(Reference) -> alias;
named(Tuple) when is_tuple(Tuple) -> list_to_tuple(named(tuple_to_list(Tuple)));
named(List) when is_list(List) -> [named(Item) || Item <- List];
named(Other) -> Other.

show(Label, Term) -> io:format("~w: ~0p~n", [Label, named(Term)]).
