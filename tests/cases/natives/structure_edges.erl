%% Every combination of some good and bad arguments for the natives of tuples, lists, maps, records
%% and funs. A line has a checksum of the results, reasons and explanations of one native.
-module(structure_edges).
-export([main/1]).

-record #point{y = 1, x = 2}.

main(Arguments) ->
    Large = maps:from_keys(lists:seq(1, 40), v),
    Terms = [0, 1, 2, -1, 1 bsl 64, 1.0, x, true, point, [], [1, 1.0, 1], [{1, x}, {2, y}], [x | y],
             [{1.0, z} | y], {}, {point, 1}, #{}, #{1 => x, x => 1}, Large, <<1:9>>, #point{},
             fun lists:sum/1],
    Natives = [{erlang, 1, [hd, tl, length, size, tuple_size, map_size, 'not', tuple_to_list,
                            list_to_tuple, is_record, is_boolean, is_number, fun_info_mfa,
                            fun_info, fun_to_list, external_size, term_to_binary, binary_to_term,
                            phash2]},
               {erlang, 2, ['==', '=<', min, max, 'and', 'xor', '++', '--', append, subtract,
                            element, make_tuple, append_element, delete_element, map_get,
                            is_map_key, is_function, is_record, fun_info, phash2, term_to_binary,
                            binary_to_term, external_size]},
               {erlang, 3, [setelement, insert_element, make_tuple, is_integer, is_record]},
               {lists, 2, [reverse, member]},
               {lists, 3, [keyfind, keymember, keysearch]},
               {maps, 1, [keys, values, from_list, to_list, next]},
               {maps, 2, [get, find, is_key, remove, take, merge, from_keys]},
               {maps, 3, [put, update]},
               {records, 1, [get_module, get_name, get_field_names, is_exported]},
               {records, 2, [get]},
               {erts_internal, 2, [cmp_term]}],
    [report(M, F, Arity, Terms, Arguments) || {M, Arity, Names} <- Natives, F <- Names],
    report(erlang, phash, 2, Terms -- [#point{}], Arguments),
    Keys = [fun(N) -> N end, fun(N) -> -N bsl 58 end, fun(N) -> N / 3 end, fun integer_to_list/1,
            fun(N) -> binary:copy(<<N>>, N rem 40) end, fun(N) -> <<N:13>> end,
            fun(N) -> {N, [N * 99, {N} | N]} end],
    [show({order, erlang:phash2({maps:keys(Map), [K || K := _ <- Map]}),
           erlang:crc32(term_to_binary(Map))})
     || Key <- Keys, Map <- [maps:from_keys(lists:map(Key, lists:seq(1, 200)), [])]],
    Long = lists:seq(1, 200000),
    Improper = Long ++ x,
    [show({F, case outcome(M, F, A) of
                  {ok, Value} -> erlang:phash2(Value);
                  {Reason, Name, _, _} -> {Reason, Name}
              end})
     || L <- [Long, Improper],
        {M, F, A} <- [{erlang, length, [L]}, {erlang, '++', [L, [y]]}, {erlang, append, [L, y]},
                      {lists, reverse, [L, y]}, {lists, member, [200000, L]}, {lists, member, [y, L]},
                      {lists, keyfind, [1, 1, L]}, {lists, keysearch, [1, 1, L]}]],
    Array = atomics:new(1, []),
    atomics:put(binary_to_term(term_to_binary(Array)), 1, 7),
    show({atomics:get(Array, 1), binary_to_term(term_to_binary({self(), x}, [local])) =:= {self(), x}}).

report(Module, Function, Arity, Terms, Verbose) ->
    Outcomes = [{A, outcome(Module, Function, A)} || A <- combinations(Arity, Terms)],
    [show({Function, O}) || Verbose =/= [], O <- Outcomes],
    show({Module, Function, Arity, erlang:phash2([O || {_, O} <- Outcomes])}).

combinations(0, _) -> [[]];
combinations(N, Terms) -> [[T | Rest] || Rest <- combinations(N - 1, Terms), T <- Terms].

outcome(Module, Function, Arguments) ->
    try {ok, apply(Module, Function, Arguments)}
    catch error:Reason:Trace ->
        [{_, Name, Shown, Location} | _] = Trace,
        {Reason, Name, Shown =:= Arguments,
         case proplists:get_value(error_info, Location) of
             #{module := erl_erts_errors} -> erl_erts_errors:format_error(Reason, Trace);
             #{module := erl_stdlib_errors} -> erl_stdlib_errors:format_error(Reason, Trace);
             undefined -> none
         end}
    end.

show(Term) -> io:format("~0tkp~n", [Term]).
