%% Pids and references as text, their order, and the facts that libraries ask the runtime for.
-module(identifiers).
-export([main/1]).

main(_) ->
    Pids = [spawn(fun() -> ok end) || _ <- lists:seq(1, 1000)],
    References = [make_ref() || _ <- lists:seq(1, 3000)],
    show([lists:sort(Pids) =:= Pids, length(lists:usort(References))]),
    show([list_to_pid(pid_to_list(Pid)) || Pid <- Pids] =:= Pids),
    Alias = alias(),
    list_to_ref(ref_to_list(Alias)) ! through_text,
    binary_to_term(term_to_binary(Alias)) ! through_binary,
    show([receive First -> First end, receive Second -> Second end]),
    show(port_to_list(list_to_port("#Port<0.4>"))),
    show([attempt(fun() -> list_to_pid(Text) end) || Text <- ["", "<0.1>", "<0.-1.0>", "<0.1.0> ", "<7.1.0>"]]),
    show([erlang:system_info(Key) || Key <- [otp_release, machine, min_heap_size, process_limit]]),
    show([Key || {Key, Bytes} <- erlang:memory(), is_integer(Bytes)]),
    show([attempt(fun() -> erlang:memory(unknown) end), nodes(), nodes(known), is_alive()]),
    show([process_flag(min_heap_size, 1000), process_info(self(), min_heap_size)]),
    show(erlang:posixtime_to_universaltime(erlang:universaltime_to_posixtime({{2024, 2, 29}, {23, 59, 59}}) + 1)),
    show(attempt(fun() -> erlang:universaltime_to_posixtime({{2023, 2, 29}, {0, 0, 0}}) end)),
    Now = {{2020, 6, 1}, {12, 0, 0}},
    show(erlang:localtime_to_universaltime(erlang:universaltime_to_localtime(Now)) =:= Now),
    show(lists:member(self(), all(erlang:processes_next(erlang:processes_iterator())))),
    show([demonitor(monitor(process, self()), [info]), attempt(fun() -> monitor(process, {a, b@c}) end)]).

all(none) -> [];
all({Pid, Iterator}) -> [Pid | all(erlang:processes_next(Iterator))].

attempt(Fun) -> try Fun() catch error:Reason -> Reason end.

show(Term) -> io:format("~0p~n", [Term]).
