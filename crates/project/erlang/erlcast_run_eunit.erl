%% Runs the EUnit tests of the inputs. The arguments are `-v`, and texts of which a test's
%% `module:function` must contain one.
-module(erlcast_run_eunit).
-export([main/1]).

%% As a listener of EUnit's, which counts the tests.
-export([start/1, init/1, handle_begin/3, handle_end/3, handle_cancel/3, terminate/2]).

-ifndef(ERLCAST_SUITES).
-define(ERLCAST_SUITES, []).
-endif.

-spec main([string()]) -> no_return().
main(Arguments) ->
    configure(),
    Filters = Arguments -- ["-v"],
    Counter = {report, {?MODULE, [{parent, self()}]}},
    Options = [verbose || lists:member("-v", Arguments)] ++ ?ERLCAST_OPTIONS ++ [Counter],
    Result = eunit:test(tests(?ERLCAST_MODULES, Filters), Options),
    Suites = [atom_to_list(Suite) || Filters =:= [], Suite <- ?ERLCAST_SUITES],
    Suites =:= [] orelse
        fail("Common Test suites were not run: `~ts`. Run them with `rebar3 ct` or `make ct`, "
             "and leave them out here with `--ignore common_test`.", [lists:join("`, `", Suites)]),
    Result =:= ok orelse halt(1),
    receive
        {?MODULE, 0} -> fail("there are no tests to run", []);
        {?MODULE, _} -> halt(0)
    end.

-ifdef(ERLCAST_CONFIG).
configure() ->
    [application:set_env(Application, Key, Value, [{persistent, true}])
     || {Application, Settings} <- ?ERLCAST_CONFIG, {Key, Value} <- Settings].
-else.
configure() ->
    ok.
-endif.

-ifdef(ERLCAST_TESTS).
all_tests(_) ->
    ?ERLCAST_TESTS.
-else.
all_tests(Modules) ->
    %% With the tests of `m`, EUnit runs those of `m_tests` unasked.
    Companions = #{atom_to_list(Module) ++ "_tests" => true || Module <- Modules},
    [{module, Module} || Module <- Modules, not is_map_key(atom_to_list(Module), Companions)].
-endif.

tests(Modules, []) ->
    all_tests(Modules);
tests(Modules, Filters) ->
    Tests = [Test || Module <- Modules,
                     {Function, 0} <- Module:module_info(exports),
                     is_wanted(lists:concat([Module, ":", Function]), Filters),
                     Test <- test(Module, Function, lists:reverse(atom_to_list(Function)))],
    case Tests of
        [] -> fail("no test matches `~ts`", [lists:join("` or `", Filters)]);
        _ -> Tests
    end.

is_wanted(Name, Filters) ->
    lists:any(fun(Filter) -> string:find(Name, Filter) =/= nomatch end, Filters).

test(Module, Function, "tset_" ++ _) -> [{test, Module, Function}];
test(Module, Function, "_tset_" ++ _) -> [{generator, Module, Function}];
test(_, _, _) -> [].

fail(Format, Arguments) ->
    io:format(standard_error, "error: " ++ Format ++ "~n", Arguments),
    halt(1).

-spec start(proplists:proplist()) -> pid().
start(Options) -> eunit_listener:start(?MODULE, Options).

-spec init(proplists:proplist()) -> pid().
init(Options) -> proplists:get_value(parent, Options).

-spec handle_begin(atom(), list(), pid()) -> pid().
handle_begin(_, _, Parent) -> Parent.

-spec handle_end(atom(), list(), pid()) -> pid().
handle_end(_, _, Parent) -> Parent.

-spec handle_cancel(atom(), list(), pid()) -> pid().
handle_cancel(_, _, Parent) -> Parent.

-spec terminate({ok | error, term()}, pid()) -> term().
terminate({ok, Counts}, Parent) -> Parent ! {?MODULE, proplists:get_value(pass, Counts, 0)};
terminate({error, _}, Parent) -> Parent ! {?MODULE, 0}.
