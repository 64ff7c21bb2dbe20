%% Runs the EUnit tests of the inputs. The arguments are `-v`, and texts of which a test's
%% `module:function` must contain one.
-module(erlcast_run_eunit).
-export([main/1]).

-spec main([string()]) -> no_return().
main(Arguments) ->
    Options = [verbose || lists:member("-v", Arguments)] ++ ?ERLCAST_OPTIONS,
    case eunit:test(tests(?ERLCAST_MODULES, Arguments -- ["-v"]), Options) of
        ok -> halt(0);
        _ -> halt(1)
    end.

tests(Modules, []) ->
    %% With the tests of `m`, EUnit runs those of `m_tests` unasked.
    Companions = #{atom_to_list(Module) ++ "_tests" => true || Module <- Modules},
    [{module, Module} || Module <- Modules, not is_map_key(atom_to_list(Module), Companions)];
tests(Modules, Filters) ->
    Tests = [Test || Module <- Modules,
                     {Function, 0} <- Module:module_info(exports),
                     is_wanted(lists:concat([Module, ":", Function]), Filters),
                     Test <- test(Module, Function, lists:reverse(atom_to_list(Function)))],
    case Tests of
        [] ->
            io:format(standard_error, "error: no test matches `~ts`~n",
                      [lists:join("` or `", Filters)]),
            halt(1);
        _ ->
            Tests
    end.

is_wanted(Name, Filters) ->
    lists:any(fun(Filter) -> string:find(Name, Filter) =/= nomatch end, Filters).

test(Module, Function, "tset_" ++ _) -> [{test, Module, Function}];
test(Module, Function, "_tset_" ++ _) -> [{generator, Module, Function}];
test(_, _, _) -> [].
