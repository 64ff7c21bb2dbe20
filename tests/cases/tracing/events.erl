%% What a tracer hears of processes and ports, in which form, and what it is refused.
-module(events).
-export([main/1]).

main(_) ->
    logger:set_primary_config(level, none),
    process_flag(trap_exit, false),
    Idle = name(spawn(fun() -> receive never -> ok end end), idle),
    Dead = name(spawn(fun() -> ok end), dead),
    gone(Dead),
    name(self(), main),
    register(idle, Idle),
    flags(Idle, Dead),
    messages(Idle, Dead),
    lives(Idle),
    forms(),
    ports(),
    sessions(Idle, Dead).

flags(Idle, Dead) ->
    show(all, [erlang:trace(Idle, true, [send, procs, arity, timestamp]), erlang:trace_info(Idle, flags),
               process_info(Idle, trace), erlang:trace(Idle, false, [all]), erlang:trace_info(Idle, tracer)]),
    [show(refused, failure(fun() -> erlang:trace(Who, How, Flags) end))
     || {Who, How, Flags} <- [{Idle, maybe_so, [send]}, {Idle, true, [colour]}, {nobody, true, [send]},
                              {Dead, true, [send]}, {Idle, true, send}, {Idle, true, [{tracer, idle}]}]],
    [show(info, failure(fun() -> erlang:trace_info(What, Item) end))
     || {What, Item} <- [{Dead, flags}, {Idle, colour}, {nobody, flags}, {new, flags}, {new_ports, tracer},
                         {send, match_spec}, {send, flags}]],
    Tracer = spawn(fun() -> receive stop -> ok end end),
    erlang:trace(Idle, true, [send, {tracer, Tracer}]),
    Tracer ! stop,
    gone(Tracer),
    show(tracer_has_died, [erlang:trace_info(Idle, flags), erlang:trace(Idle, true, [send]),
                           erlang:trace(existing, false, [all]) > 2, erlang:trace_info(Idle, flags)]).

messages(Idle, Dead) ->
    traced(sends, [send], fun() ->
        Alias = alias(),
        [To ! hello || To <- [idle, {idle, node()}, {nobody, node()}, Dead, self(), Alias]],
        erlang:send(Idle, by_function, [noconnect])
    end),
    erlang:trace_pattern(send, [{['$1', {'$2', '_'}], [{'=/=', '$1', {self}}], [{message, '$2'}]},
                                {['_', quiet], [], [{message, false}]}], []),
    traced(chosen_sends, [send], fun() -> Idle ! {a, 1}, self() ! {b, 2}, Idle ! quiet, Idle ! other end),
    erlang:trace_pattern('receive', [{['$1', '$2', '_'], [], [{message, {{'$1', '$2'}}}]}], []),
    traced(senders, ['receive'], fun() ->
        self() ! own,
        receive none -> ok after 1 -> ok end,
        receive none -> ok after 0 -> ok end,
        gone(Dead)
    end),
    [show(misplaced, failure(fun() -> erlang:trace_pattern(Event, [{'_', [], [Action]}], []) end))
     || {Event, Action} <- [{send, {caller}}, {'receive', {silent, true}}, {'receive', {get_tcw}}]],
    [erlang:trace_pattern(Event, true, []) || Event <- [send, 'receive']],
    traced(sensitive, [send], fun() -> process_flag(sensitive, true), Idle ! secret end).

lives(Idle) ->
    traced(own_life, [procs], fun() -> link(Idle), unlink(Idle), register(brief, self()), exit(done) end),
    traced(a_link_ends, [procs], fun() ->
        process_flag(trap_exit, true),
        spawn_link(erlang, exit, [early]),
        receive {'EXIT', _, _} -> ok end
    end),
    traced(killed_by_a_link, [procs], fun() -> spawn_link(erlang, exit, [early]), receive never -> ok end end),
    Flags = fun(Pid) -> lists:sort(element(2, erlang:trace_info(Pid, flags))) end,
    Wait = fun() -> receive never -> ok end end,
    [show(Flag, outcome([arity, Flag], fun() ->
         Other = spawn(Wait),
         Children = [spawn(Wait), spawn_link(Wait), spawn_link(Wait)],
         link(Other),
         is_process_alive(Other),
         lists:map(Flags, [self(), Other | Children])
     end)) || Flag <- [set_on_spawn, set_on_first_spawn, set_on_link, set_on_first_link]].

forms() ->
    Shape = fun(Flags) ->
        outcome([send | Flags], fun() -> self() ! x end),
        [Event] = events(),
        [shape(Field) || Field <- lists:nthtail(5, tuple_to_list(Event))]
    end,
    [show(Flags, Shape(Flags)) || Flags <- [[timestamp], [monotonic_timestamp], [strict_monotonic_timestamp],
                                            [scheduler_id, timestamp, monotonic_timestamp]]],
    outcome([running, exiting], fun() -> timer:sleep(1) end),
    Turns = [{Tag, Where} || {trace, _, Tag, Where} <- events()],
    show(turns, [lists:member({out, {timer, sleep, 1}}, Turns), lists:member({in, {timer, sleep, 1}}, Turns),
                 lists:last(Turns)]),
    outcome([garbage_collection], fun erlang:garbage_collect/0),
    show(collection, lists:uniq([{Tag, [Key || {Key, _} <- Sizes]}
                      || {trace, _, Tag, Sizes} <- events(), Tag =:= gc_major_start orelse Tag =:= gc_major_end])).

shape({Mega, Seconds, Micro}) when Mega > 0, Seconds >= 0, Micro >= 0 -> now;
shape({Time, Unique}) when is_integer(Time), is_integer(Unique) -> strict;
shape(Number) when Number > 0 -> scheduler;
shape(Time) when Time < 0 -> monotonic.

ports() ->
    erlang:trace(new_ports, true, [ports, send, 'receive']),
    Port = name(open_port({spawn, "cat"}, [binary]), port),
    erlang:trace(new_ports, false, [all]),
    Monitor = monitor(port, Port),
    port_command(Port, <<"a">>),
    receive {Port, {data, _}} -> port_close(Port) end,
    receive {'DOWN', Monitor, _, _, _} -> ok end,
    [show(port, Event) || Event <- events()],

    Tracer = open_port({spawn, "cat"}, [binary, {packet, 4}]),
    outcome([send, {tracer, Tracer}], fun() -> self() ! through_a_port end),
    receive {Tracer, {data, Bytes}} -> show(port_as_tracer, binary_to_term(Bytes)) end,
    port_close(Tracer).

sessions(Idle, Dead) ->
    {_, Weak} = Session = trace:session_create(mine, self(), []),
    trace:process(Session, Idle, true, [send]),
    show(sessions, [Weak, trace:session_info(all), trace:session_info(Idle), trace:session_info(Dead),
                    trace:session_info(on_load), trace:info(Weak, Idle, flags)]),
    show(own_tracer, failure(fun() -> trace:process(Session, Idle, true, [{tracer, Idle}]) end)),
    show(destroyed, [trace:session_destroy(Weak), trace:session_destroy(Session), trace:session_info(Idle),
                     failure(fun() -> trace:info(Session, Idle, flags) end)]),
    gone(spawn(fun() -> trace:process(trace:session_create(dropped, Idle, []), Idle, true, [send]) end)),
    until(fun() -> trace:session_info(all) =:= [{legacy, default}] end),
    show(forgotten, trace:session_info(Idle)).

traced(Label, Flags, Fun) ->
    outcome(Flags, Fun),
    [show(Label, Event) || Event <- events()].

outcome(Flags, Fun) ->
    Table = ets:new(outcome, [public]),
    {Pid, Monitor} = spawn_monitor(fun() -> receive go -> ets:insert(Table, {result, Fun()}) end end),
    name(Pid, tracee),
    erlang:trace(Pid, true, Flags),
    Pid ! go,
    receive {'DOWN', Monitor, _, _, _} -> ets:lookup(Table, result) end.

events() ->
    Reference = erlang:trace_delivered(all),
    receive {trace_delivered, all, Reference} -> received() end.

received() ->
    receive Event when element(1, Event) =:= trace; element(1, Event) =:= trace_ts -> [Event | received()]
    after 0 -> []
    end.

failure(Fun) ->
    try Fun()
    catch error:Reason:Stack ->
        [{Module, Function, _, Location} | _] = Stack,
        {Reason, Module, Function, maps:get(cause, proplists:get_value(error_info, Location), none)}
    end.

gone(Pid) -> Monitor = monitor(process, Pid), receive {'DOWN', Monitor, _, _, _} -> ok end.
until(Fun) -> Fun() orelse begin timer:sleep(1), until(Fun) end.
name(Who, Name) -> put(Who, Name), Who.

named(Who) when is_pid(Who); is_port(Who) -> case get(Who) of undefined -> someone; Name -> Name end;
named(Reference) when is_reference(Reference) -> reference;
named(Tuple) when is_tuple(Tuple) -> list_to_tuple(named(tuple_to_list(Tuple)));
named(List) when is_list(List) -> [named(Item) || Item <- List];
named(Other) -> Other.

show(Label, Term) -> io:format("~w: ~0p~n", [Label, named(Term)]).
