%% Runs Common Test for `erlcast_run_tests`.
-module(erlcast_run_ct).
-export([run/1]).

-import(erlcast_run_tests, [fail/2, path/1]).

-spec run(erlcast_run_tests:request()) -> {erlcast_run_tests:verdict(), [erlcast_run_tests:result()]}.
run(Request) ->
    case selection(Request) of
        {[{_, []} | _], _} -> {ok, []};
        {Selection, Names} -> run(Selection, maps:merge(Request, Names))
    end.

run(Selection, #{logs := Given, ct_configs := Configs, verbose := IsVerbose} = Request) ->
    Logs = path(lists:last([?ERLCAST_LOGS | Given])),
    case filelib:ensure_path(Logs) of
        ok -> ok;
        {error, Why} -> fail("cannot make `~ts`: ~ts", [Logs, file:format_error(Why)])
    end,
    ok = code:add_pathsz([path(Folder) || Folder <- ?ERLCAST_CODE_PATH]),
    Console = filename:join(Logs, "ct.latest.log"),
    Hooks = proplists:get_value(ct_hooks, ?ERLCAST_OPTIONS, []) ++ [erlcast_run_ct_hook],
    Ours = [{auto_compile, false}, {logdir, Logs}, {ct_hooks, Hooks} | Selection]
        ++ [{config, [path(File) || File <- Configs]} || Configs =/= []],
    Options = Ours ++ [Option || Option <- ?ERLCAST_OPTIONS,
                                 not is_tuple(Option) orelse not lists:keymember(element(1, Option), 1, Ours)],

    erlcast_run_ct_hook:prepare(Request, if IsVerbose -> none; true -> Console end),
    Returned = if IsVerbose -> ct:run_test(Options); true -> run_quietly(Options, Console) end,
    Results = erlcast_run_ct_hook:results(),
    link_last_run(Logs),
    {verdict(Returned, Results, Logs), Results}.

%% The options that say what runs, and the names that are left for the hook to pick cases by.
selection(#{suites := [], cases := [], filters := []}) ->
    {[usual_selection()], #{}};
selection(#{suites := []}) ->
    {[usual_selection(), {group, []}, {testcase, []}], #{}};
selection(#{suites := [Suite], groups := Groups, cases := Cases}) ->
    {[{suite, [find(Suite)]}, {group, Groups}, {testcase, Cases}], #{cases => []}};
selection(#{suites := Suites, groups := []}) ->
    {[{suite, lists:map(fun find/1, Suites)}, {group, []}, {testcase, []}], #{}};
selection(#{}) ->
    fail("`--group` takes a single `--suite`", []).

usual_selection() ->
    {Key, Paths} = ?ERLCAST_SELECTION,
    {Key, [path(Path) || Path <- Paths]}.

find(Name) ->
    Suites = [path(Path) || Path <- ?ERLCAST_SUITES],
    case [Suite || Ending <- ["", "_SUITE"], Suite <- Suites, filename:basename(Suite) =:= Name ++ Ending] of
        [Suite | _] -> Suite;
        [] -> fail("the project has no suite `~ts`", [Name])
    end.

%% Common Test's processes inherit the group leader, and print much.
run_quietly(Options, Console) ->
    {ok, Device} = file:open(Console, [write, {encoding, utf8}]),
    Leader = group_leader(),
    group_leader(Device, self()),
    try ct:run_test(Options) after group_leader(Leader, self()) end.

link_last_run(Logs) ->
    Runs = [{filelib:last_modified(filename:join(Logs, Run)), Run}
            || Run <- filelib:wildcard("ct_run.*", Logs)],
    Link = filename:join(Logs, "last"),
    _ = file:delete(Link),
    _ = [file:make_symlink(element(2, lists:max(Runs)), Link) || Runs =/= []],
    ok.

verdict(Returned, Results, Logs) ->
    %% With `repeat` there is a result for each round.
    Rounds = lists:flatten([Returned]),
    Count = fun(Outcome) -> length([Result || Result <- Results, element(3, Result) =:= Outcome]) end,
    [Passed, Failed, Skipped, Cancelled] = lists:map(Count, [passed, failed, skipped, cancelled]),
    IsClean = fun({_, 0, {_, 0}}) -> true; (_) -> false end,
    HasPassed = lists:all(IsClean, Rounds) andalso Failed + Cancelled =:= 0,
    if
        Results =:= [] -> ok;
        not HasPassed; Skipped > 0 ->
            io:format("  Failed: ~w.  Skipped: ~w.  Passed: ~w.~n", [Failed, Skipped + Cancelled, Passed]);
        Passed =:= 1 -> io:format("  The case passed.~n");
        true -> io:format("  All ~w cases passed.~n", [Passed])
    end,
    case [Round || Round <- Rounds, not is_tuple(Round) orelse tuple_size(Round) =/= 3] of
        [] when HasPassed ->
            ok;
        [] ->
            io:format("  The logs are in ~ts~n", [filename:join(Logs, "index.html")]),
            error;
        [Error | _] ->
            {error, erlcast_run_tests:text("Common Test cannot run: ~0tp", [reason(Error)])}
    end.

reason({error, Why}) -> reason(Why);
reason(Why) -> Why.
