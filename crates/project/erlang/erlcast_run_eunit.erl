%% Runs EUnit for `erlcast_run_tests`.
-module(erlcast_run_eunit).
-export([run/1]).

%% As a listener of EUnit's, which gathers the results.
-export([start/1, init/1, handle_begin/3, handle_end/3, handle_cancel/3, terminate/2]).

-import(erlcast_run_tests, [fail/2, is_wanted/3, text/2]).

-type state() :: {Parent :: pid(), [erlcast_run_tests:result()]}.

-spec run(erlcast_run_tests:request()) -> {erlcast_run_tests:verdict(), [erlcast_run_tests:result()]}.
run(#{verbose := IsVerbose} = Request) ->
    case tests(Request) of
        [] ->
            {ok, []};
        Tests ->
            Listener = {report, {?MODULE, [{parent, self()}]}},
            case eunit:test(Tests, [verbose || IsVerbose] ++ ?ERLCAST_OPTIONS ++ [Listener]) of
                {error, Why} -> fail("EUnit cannot run: ~0tp", [Why]);
                Verdict -> receive {?MODULE, Results} -> {Verdict, Results} end
            end
    end.

tests(#{modules := [], cases := [], filters := []}) ->
    listed_tests();
tests(#{modules := [], cases := Cases, filters := Filters}) ->
    Request = #{cases => Cases, filters => Filters},
    [Test || Module <- modules(), Test <- functions(Module, Request)];
tests(#{modules := Modules} = Request) ->
    _ = [fail("the project has no module `~tw`", [Module]) || Module <- Modules, not exists(Module)],
    case Request of
        #{cases := [], filters := []} ->
            without_companions(Modules);
        #{} ->
            Companions = lists:filter(fun exists/1, lists:map(fun companion/1, Modules)),
            [Test || Module <- lists:uniq(Modules ++ Companions), Test <- functions(Module, Request)]
    end.

-ifdef(ERLCAST_TESTS).
listed_tests() ->
    ?ERLCAST_TESTS.
-else.
listed_tests() ->
    without_companions(modules()).
-endif.

-ifdef(ERLCAST_MUST_MATCH).
modules() ->
    {Pattern, Modules} = ?ERLCAST_MUST_MATCH,
    ?ERLCAST_MODULES -- [Module || Module <- Modules,
                                   re:run(lists:concat([Module, ".erl"]), Pattern, [unicode]) =:= nomatch].
-else.
modules() ->
    ?ERLCAST_MODULES.
-endif.

%% With the tests of `m`, EUnit runs those of `m_tests` unasked.
without_companions(Modules) ->
    [{module, Module} || Module <- Modules -- lists:map(fun companion/1, Modules)].

companion(Module) ->
    list_to_atom(atom_to_list(Module) ++ "_tests").

exists(Module) ->
    code:ensure_loaded(Module) =:= {module, Module}.

functions(Module, Request) ->
    [Test || {Function, 0} <- Module:module_info(exports), is_wanted(Module, Function, Request),
             Test <- test(Module, Function, lists:reverse(atom_to_list(Function)))].

test(Module, Function, "tset_" ++ _) -> [{test, Module, Function}];
test(Module, Function, "_tset_" ++ _) -> [{generator, Module, Function}];
test(_, _, _) -> [].

-spec start(proplists:proplist()) -> pid().
start(Options) ->
    eunit_listener:start(?MODULE, Options).

-spec init(proplists:proplist()) -> state().
init(Options) ->
    {proplists:get_value(parent, Options), []}.

-spec handle_begin(group | test, proplists:proplist(), state()) -> state().
handle_begin(_, _, State) ->
    State.

-spec handle_end(group | test, proplists:proplist(), state()) -> state().
handle_end(group, _, State) ->
    State;
handle_end(test, Data, State) ->
    case proplists:get_value(status, Data) of
        ok -> add(Data, passed, <<>>, State);
        {error, Exception} -> add(Data, failed, text("~ts", [eunit_lib:format_exception(Exception)]), State);
        {skipped, Why} -> add(Data, cancelled, text("~tp", [Why]), State)
    end.

-spec handle_cancel(group | test, proplists:proplist(), state()) -> state().
handle_cancel(Kind, Data, State) ->
    case {Kind, proplists:get_value(reason, Data)} of
        %% The cause lies in another group or test, which has a result of its own.
        {group, undefined} -> State;
        {group, {blame, _}} -> State;
        {_, {abort, Why}} -> add(Data, cancelled, text("~ts", [eunit_lib:format_error(Why)]), State);
        {_, Why} -> add(Data, cancelled, text("~tp", [Why]), State)
    end.

-spec terminate({ok | error, term()}, state()) -> term().
terminate(_, {Parent, Results}) ->
    Parent ! {?MODULE, lists:reverse(Results)}.

add(Data, Outcome, Details, {Parent, Results}) ->
    {Module, Function, _} = proplists:get_value(source, Data, {eunit, group, 0}),
    Line = [[$: | integer_to_list(Line)] || {line, Line} <- Data, Line > 0],
    Title = [[" (", Title, ")"] || {desc, Title} <- Data, is_binary(Title)],
    Name = iolist_to_binary([without_fun(atom_to_binary(Function)), Line, Title]),
    Time = 1000 * proplists:get_value(time, Data, 0),
    {Parent, [{atom_to_binary(Module), Name, Outcome, Time, Details} | Results]}.

%% The funs of a generator have names such as `-f_test_/0-fun-1-`, which change with its code.
without_fun(<<"-", Name/binary>>) -> hd(binary:split(Name, <<"/">>));
without_fun(Name) -> Name.
