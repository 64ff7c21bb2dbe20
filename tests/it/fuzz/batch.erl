%% Runs generated programs, which follow this text, after programs/0.
-module(batch).
-export([main/1, report/2, id/1, note/1]).
-record(r, {x = 1, y = 2.0, z = []}).

%% Prints a line for Count programs after the first Skip: its outcomes, or `left out`.
main([Skip, Count, Reductions]) ->
    Programs = lists:sublist(programs(), list_to_integer(Skip) + 1, list_to_integer(Count)),
    lists:foreach(fun(Program) -> report(Program, list_to_integer(Reductions)) end, Programs).

report(Program, Reductions) ->
    erlang:display_string(stdout, iolist_to_binary([watch(Program, Reductions), $\n])).

watch(Program, Reductions) ->
    Limit = #{size => 4000000, error_logger => false, include_shared_binaries => true},
    Run = fun() ->
        Text = [[show(outcome(Program, Input)), $\t] || Input <- Program(inputs)],
        {reductions, Spent} = process_info(self(), reductions),
        exit({text, if Spent > Reductions -> "left out"; true -> iolist_to_binary(Text) end})
    end,
    {Pid, Monitor} = spawn_opt(Run, [monitor, {max_heap_size, Limit}]),
    receive
        {'DOWN', Monitor, _, _, {text, Text}} -> Text;
        {'DOWN', Monitor, _, _, _} -> "left out"
    after 60000 ->
        exit(Pid, kill),
        "left out"
    end.

outcome(Program, Input) ->
    put(notes, []),
    Result = try Program(fresh(Input)) catch Class:Reason -> {raised, Class, Reason} end,
    {Result, get(notes)}.

%% The same term on the heap, where a collection moves it. Some bitstrings start inside a byte.
fresh([Head | Tail]) -> [fresh(Head) | fresh(Tail)];
fresh(Tuple) when is_tuple(Tuple) -> list_to_tuple(fresh(tuple_to_list(Tuple)));
fresh(Bits) when is_bitstring(Bits) ->
    Offset = bit_size(Bits) rem 5,
    <<_:Offset, Rest/bits>> = id(<<-1:Offset, Bits/bits>>),
    Rest;
fresh(Other) -> binary_to_term(term_to_binary(Other)).

id(Term) -> put(id, Term), erase(id).

note(Term) -> put(notes, [Term | get(notes)]), Term.

show(Integer) when is_integer(Integer) -> integer_to_binary(Integer);
show(Float) when is_float(Float) -> float_to_binary(Float, [short]);
show(Atom) when is_atom(Atom) -> atom_to_binary(Atom);
show([]) -> "[]";
show([Head | Tail]) -> [$[, show(Head), show_tail(Tail)];
show(Tuple) when is_tuple(Tuple) -> [${, lists:join($,, [show(E) || E <- tuple_to_list(Tuple)]), $}];
show(Map) when is_map(Map) -> [$#, lists:sort([iolist_to_binary(show(E)) || E <- maps:to_list(Map)])];
show(Bits) when is_bitstring(Bits) ->
    Size = bit_size(Bits),
    <<Value:Size>> = Bits,
    ["<<16#", integer_to_binary(Value, 16), $:, show(Size), ">>"];
show(Fun) when is_function(Fun) -> "fun".

show_tail([]) -> "]";
show_tail([Head | Tail]) -> [$,, show(Head), show_tail(Tail)];
show_tail(Other) -> [$|, show(Other), $]].

