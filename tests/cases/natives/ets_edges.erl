%% Good and bad arguments for the natives of ets, with the cause of each error.
-module(ets_edges).
-export([main/1]).

main(_) ->
    ets:new(s, [named_table]),
    ets:new(o, [named_table, ordered_set, public]),
    ets:new(b, [named_table, bag, {keypos, 2}]),
    ets:new(d, [named_table, duplicate_bag, {write_concurrency, true}, public]),
    [ets:insert(T, [{1, 1, x}, {2, 2, y}, {2, 2, y}, {3, 2, z}]) || T <- [s, o, b, d]],
    Self = self(),
    Other = spawn_link(fun() ->
        ets:new(private, [named_table, private]),
        ets:new(protected, [named_table]),
        ets:new(public, [named_table, public]),
        Self ! ready,
        receive stop -> ok end
    end),
    receive ready -> ok end,
    Gone = ets:new(gone, []),
    ets:delete(Gone),
    {Dead, Monitor} = spawn_monitor(fun() -> ok end),
    receive {'DOWN', Monitor, _, _, _} -> ok end,
    All = [{'_', [], ['$_']}],
    [call(F, [T | A]) || T <- [1, none, make_ref(), Gone, private, protected],
                         {F, A} <- [{lookup, [1]}, {insert, [x]}, {info, [size]}, {info, [x]}]],
    [call(F, A) || {F, A} <- [
        {whereis, [1]}, {whereis, [none]}, {info, [none]}, {delete, [public]},
        {safe_fixtable, [protected, true]}, {safe_fixtable, [protected, false]},
        {safe_fixtable, [s, x]}, {setopts, [protected, []]}, {setopts, [o, [x]]},
        {setopts, [o, {heir, none}]}, {setopts, [o, [{protection, public}]]},
        {setopts, [o, {heir, Other}]}, {info, [o, heir]}, {setopts, [o, {heir, Dead, x}]},
        {info, [o, heir]}, {setopts, [o, {heir, Self, x}]}, {info, [o, heir]},
        {give_away, [s, Self, x]}, {give_away, [s, Dead, x]}, {give_away, [s, x, x]},
        {give_away, [protected, Self, x]}, {rename, [s, o]}, {rename, [s, 1]}, {rename, [s, s]},
        {new, [1, []]}, {new, [s, [named_table]]}, {new, [t, [{keypos, 0}]]}, {new, [t, x]},
        {new, [t, [{heir, x, x}]]}, {new, [t, [{read_concurrency, auto}]]},
        {insert, [b, {1}]}, {insert, [s, []]}, {insert, [s, [{9} | x]]}, {insert_new, [s, []]},
        {insert_new, [s, [{8, a}, {8, b}]]}, {take, [s, 8]}, {delete_object, [s, x]},
        {delete_object, [b, {1}]}, {delete_object, [o, {1.0, 1, x}]}, {member, [o, 1.0]},
        {lookup_element, [s, 1, 0]}, {lookup_element, [s, 1, 4]}, {lookup_element, [s, 9, 1]},
        {lookup_element, [s, 9, x, d]}, {lookup_element, [b, 2, 3]}, {lookup_element, [b, 2, 4]},
        {next, [s, 9]}, {prev, [o, 9]}, {next_lookup, [o, 1]}, {next_lookup, [b, 9]},
        {slot, [o, 0]}, {slot, [o, 3]}, {slot, [o, 4]}, {slot, [s, -1]}, {slot, [s, 100000]}]],
    [call(update_counter, A) || A <- [
        [b, 1, 1], [s, 9, 1], [s, 9, x], [s, 1, x], [s, 1, {1, 1}], [s, 1, {4, 1}], [s, 1, {0, 1}],
        [s, 1, {x, 1}], [s, 1, {3, 1}], [s, 1, {2, x}], [s, 1, {2, 1, x, 0}], [s, 1, {2, 1, 0}],
        [s, 1, []], [s, 1, [{2, 1} | x]], [s, 1, [{2, 1}, {3, 1}]], [s, 1, [1]], [s, 1, 0],
        [s, 1, {2, 0, 0, 7}], [s, 9, 1, x], [s, 1, 1, x], [s, 9, 1, {}], [s, 1, 1, {}],
        [s, 9, 1, {k}], [s, 9, 1, {k, x}], [s, 9, [], {k, 0}], [o, 1.0, 1], [b, 1, 1, {1, 1}]]],
    [call(update_element, A) || A <- [
        [b, 1, {1, x}], [s, 7, {2, x}], [s, 7, x], [s, 1, x], [s, 1, {1, x}], [s, 1, {4, x}],
        [s, 1, {0, x}], [s, 1, {x, x}], [s, 1, []], [s, 1, [x]], [s, 1, [{3, a} | x]],
        [s, 1, [{3, a}, {3, b}]], [s, 7, {2, x}, x], [s, 7, {2, x}, {}], [s, 1, {2, 5}, {}],
        [s, 7, {3, x}, {k, 0}], [s, 6, [], {k, 0}]]],
    show(lists:sort(ets:tab2list(s))),
    [call(F, A) || {F, A} <- [
        {select, [o, []]}, {select, [o, [], 1]}, {select, [o, All, 0]}, {select, [o, All, x]},
        {select, [x]}, {select, ['$end_of_table']}, {select, [{o, 1, 2, 3, 4, 5}]},
        {select_count, [d, [{{2, '_', '_'}, [], [true]}, {{2, '_', y}, [], [true]}]]},
        {select_count, [s, All]}, {select_delete, [s, x]}, {select_reverse, [o, All]},
        {select, [o, [{{1.0, '_', '_'}, [], [x]}]]}, {match, [b, {'$3', 2, '$1'}]},
        {match_object, [d, {2, '_', '_'}]}, {match, [o, x]}, {match, [o, {'$01', '_', '_'}]},
        {select_replace, [b, All]}, {select_replace, [d, All]}, {select_replace, [o, []]},
        {select_replace, [o, [{{'$1', '_', z}, [], [{{'$1', new}}]}]]},
        {select_replace, [o, [{{2, '_', '_'}, [], [{{2, two}}]}]]},
        {select_replace, [o, [{{3, '_'}, [], [{const, {3, three}}]}]]},
        {select_replace, [o, [{'$1', [], [{{{element, 1, '$1'}, a}}]}]]},
        {select_replace, [o, [{'_', [], [{{{element, 1, '$_'}, b}}]}]]},
        {select_replace, [o, [{{{'$1', [a]}}, [], [{{{{'$1', [a]}}}}]}]]},
        {select_replace, [o, [{{'$1', '$2'}, [], [{{'$2', '$1'}}]}]]},
        {select_replace, [o, [{{'_', '_'}, [], [{{'_', a}}]}]]},
        {select_replace, [o, [{'$1', [], ['$1']}]]}, {tab2list, [o]},
        {match_spec_compile, [[]]}, {match_spec_compile, [x]}, {is_compiled_ms, [x]},
        {match_spec_run, [[a | b], ets:match_spec_compile(All)]}, {match_spec_run, [[], x]}]],
    [show(chunks(F, ets:F(T, All, N))) || F <- [select, select_reverse], {T, N} <- [{o, 1}, {o, 3}, {o, 4}]],
    [show([I || {K, _} = I <- ets:info(T), K =/= memory]) || T <- [s, d]],
    [call(info, [o, I]) || I <- [fixed, safe_fixed, safe_fixed_monotonic_time, stats, binary]],
    ets:safe_fixtable(s, true),
    ets:safe_fixtable(s, true),
    show({ets:info(s, fixed), element(2, ets:info(s, safe_fixed))}),
    [begin
         T = ets:new(t, Options),
         show([ets:info(T, I) || I <- [write_concurrency, read_concurrency, decentralized_counters]])
     end || Options <- [[{write_concurrency, auto}], [ordered_set, {write_concurrency, true}],
                        [private, {write_concurrency, true}, {read_concurrency, true}],
                        [{decentralized_counters, true}]]],
    [show({S, erlang:match_spec_test({1, #{a => 2}, [3]}, S, table)}) || S <- [
        x, [], [x], [{'_', x, [1]}], [{'_', [], x}], [{'_', [], []}], [{'_', [], ['$1']}],
        [{'_', [], [{a, b}]}], [{'_', [], [{1, 2}]}], [{'_', [], [{}]}], [{'_', [], [{const}]}],
        [{'_', [], [{const, 1, 2}]}], [{'_', [], [{'and'}]}], [{'_', [], [{'andalso'}]}],
        [{'_', [], [{return_trace}]}], [{'_', [], [{message, x}]}], [{'_', [], [{self, 1}]}],
        [{{'_', #{'$1' => 2}, '_'}, [], [1]}], [{{'_', #{'_' => 2}, '_'}, [], [1]}],
        [{{'_', #{{'$1'} => 2}, '_'}, [], [1]}], [{{'_', #{}, '$100000000'}, [], ['$$']}],
        [{{'$2', #{a => '$1'}, ['$0' | '_']}, [], ['$$']}], [{x, [], [1]}], [{'_', [x], [1]}],
        [{'_', [], ['_']}], [{'_', [], [1, 2]}], [{'_', [], [[{hd, 1} | {'+', 1, 2}]]}],
        [{'_', [], [{is_atom, {hd, 1}}]}], [{'_', [], [{'and', true, 1}]}],
        [{'_', [], [{'or', true, 1}]}], [{'_', [], [{'andalso', true, 1}]}],
        [{'_', [], [{'andalso', 1, true}]}], [{'_', [], [{'orelse', false, false, true, 1}]}],
        [{'_', [], [{'xor', true, true, true}]}], [{'_', [], [{'and', true}]}],
        [{'_', [], [{'andalso', 1}]}], [{'_', [{'orelse', {hd, 1}, true}], [1]}],
        [{'_', [], [#{{'+', 1, 1} => a, 2 => b}]}], [{'_', [], [{node}]}],
        [{'_', [], [{is_seq_trace}]}], [{'_', [], [{get_tcw}]}],
        [{'_', [], [{is_function, 1, 1}]}], [{'_', [], [{is_integer, 1, 0, 2}]}],
        [{'_', [], [{is_record, '$_'}]}], [{'_', [], [{is_record, '$_', a}]}],
        [{'_', [], [{binary_part, <<"ab">>, {{0, 1}}}]}], [{'_', [], [{tuple_size, '$_'}]}]]],
    [show({S, erlang:match_spec_test([a, b], S, trace)}) || S <- [
        [{'_', [], []}], [{['$1', '_'], [], [{message, '$1'}, {return_trace}]}], [{[a], [], []}],
        [{{a, b}, [], [{exception_trace}]}], [{'_', [], [{message, '$_'}]}], [{x, [], []}],
        [{'_', [{return_trace}], []}]]],
    Other ! stop.

chunks(_, '$end_of_table') -> [];
chunks(_, {Objects, '$end_of_table'}) -> [Objects, last];
chunks(F, {Objects, Continuation}) -> [Objects | chunks(F, ets:F(Continuation))].

call(Function, Arguments) ->
    show({Function, Arguments,
          try apply(ets, Function, Arguments)
          catch error:Reason:Trace ->
              [{_, Top, _, Location} | _] = Trace,
              Info = proplists:get_value(error_info, Location, #{}),
              {Top, Reason, maps:get(cause, Info, none)}
          end}).

show(Term) -> io:format("~0tkp~n", [mask(Term)]).

mask(T) when is_pid(T) -> pid;
mask(T) when is_reference(T) -> ref;
mask([H | T]) -> [mask(H) | mask(T)];
mask(T) when is_tuple(T) -> list_to_tuple(mask(tuple_to_list(T)));
mask(T) -> T.
