%% The hook by which `erlcast_run_ct` picks cases by name, shows their failures and learns their
%% results.
%%
%% Common Test tells a hook when a case fails or is skipped, but not when it passes. So a case counts
%% as passed from its start, and stays open to correction until its group or suite starts anew.
-module(erlcast_run_ct_hook).
-export([prepare/2, results/0]).
-export([init/2, terminate/1, post_groups/2, post_all/3, pre_init_per_suite/3, pre_init_per_group/4,
         pre_init_per_testcase/4, post_end_per_testcase/5, on_tc_fail/4, on_tc_skip/4]).

-import(erlcast_run_tests, [text/2]).

-record(test, {
    %% The group is the innermost, or `undefined`.
    key :: {Suite :: module(), Group :: atom(), Case :: atom()},
    is_open = true :: boolean(),
    outcome = passed :: passed | failed | skipped | cancelled,
    details = <<>> :: binary(),
    process :: pid() | undefined,
    started = 0 :: integer(),
    duration = 0 :: integer(),
    %% How much had been printed when it started.
    printed :: non_neg_integer() | undefined
}).

%% The latest is first.
-type state() :: [#test{}].

-define(IS_FIXTURE(Function), (Function =:= init_per_suite orelse Function =:= end_per_suite orelse
                               Function =:= init_per_group orelse Function =:= end_per_group)).

%% `Console` is the file that gets what Common Test prints. The hook cannot have these as options,
%% since `post_all/3` gets none.
-spec prepare(erlcast_run_tests:request(), file:filename() | none) -> ok.
prepare(Request, Console) ->
    persistent_term:put(?MODULE, Request#{parent => self(), console => Console}).

-spec results() -> [erlcast_run_tests:result()].
results() ->
    receive {?MODULE, Results} -> Results ++ results() after 0 -> [] end.

-spec init(term(), term()) -> {ok, state()}.
init(_, _) ->
    {ok, []}.

-spec terminate(state()) -> term().
terminate(Tests) ->
    Results = [{atom_to_binary(Suite), name(Key), Outcome, Duration, Details}
               || #test{key = {Suite, _, _} = Key, outcome = Outcome, duration = Duration,
                        details = Details} <- lists:reverse(Tests)],
    setting(parent) ! {?MODULE, Results}.

%% Picking cases by name

-spec post_groups(module(), list()) -> list().
post_groups(Suite, Groups) ->
    case picks_by_name() of
        true -> [pruned(Suite, Group, Groups) || Group <- Groups];
        false -> Groups
    end.

-spec post_all(module(), term(), list()) -> term().
post_all(Suite, All, Groups) ->
    case is_list(All) andalso picks_by_name() of
        true -> wanted(Suite, All, Groups);
        false -> All
    end.

picks_by_name() ->
    setting(cases) ++ setting(filters) =/= [].

wanted(Suite, Members, Groups) ->
    [pruned(Suite, Member, Groups) || Member <- Members, is_wanted(Suite, Member, Groups)].

pruned(_, Member, _) when element(1, Member) =:= group; element(1, Member) =:= testcase ->
    Member;
pruned(Suite, Group, Groups) when is_list(element(tuple_size(Group), Group)) ->
    setelement(tuple_size(Group), Group, wanted(Suite, element(tuple_size(Group), Group), Groups));
pruned(_, Member, _) ->
    Member.

is_wanted(Suite, Reference, Groups) when element(1, Reference) =:= group ->
    case lists:keytake(element(2, Reference), 1, Groups) of
        {value, Group, Others} -> is_wanted(Suite, Group, Others);
        false -> false
    end;
is_wanted(Suite, {testcase, Case, _}, Groups) ->
    is_wanted(Suite, Case, Groups);
is_wanted(Suite, Group, Groups) when is_list(element(tuple_size(Group), Group)) ->
    wanted(Suite, element(tuple_size(Group), Group), Groups) =/= [];
is_wanted(Suite, {_Module, Case}, Groups) ->
    is_wanted(Suite, Case, Groups);
is_wanted(Suite, Case, _) ->
    is_atom(Case) andalso erlcast_run_tests:is_wanted(Suite, Case, persistent_term:get(?MODULE)).

%% Following the run

-spec pre_init_per_suite(module(), Config, state()) -> {Config, state()}.
pre_init_per_suite(Suite, Config, Tests) ->
    io:format(user, "~tw~n", [Suite]),
    {Config, [Test#test{is_open = false} || Test <- Tests]}.

-spec pre_init_per_group(module(), atom(), Config, state()) -> {Config, state()}.
pre_init_per_group(_, Group, Config, Tests) ->
    Close = fun(#test{key = {_, Own, _}} = Test) when Own =:= Group -> Test#test{is_open = false};
               (Test) -> Test
            end,
    {Config, lists:map(Close, Tests)}.

-spec pre_init_per_testcase(module(), atom(), Config, state()) -> {Config, state()}.
pre_init_per_testcase(Suite, Case, Config, Tests) ->
    Properties = [Property || is_list(Config), {tc_group_properties, All} <- Config, Property <- All],
    Key = {Suite, proplists:get_value(name, Properties), Case},
    _ = setting(verbose) andalso io:format(user, "  ~ts~n", [name(Key)]),
    Test = #test{key = Key, process = self(), started = now_in_microseconds(), printed = printed()},
    {Config, [Test | Tests]}.

-spec post_end_per_testcase(module(), atom(), term(), Return, state()) -> {Return, state()}.
post_end_per_testcase(_, _, _, Return, Tests) ->
    case lists:keyfind(self(), #test.process, Tests) of
        false -> {Return, Tests};
        Test -> {Return, lists:keyreplace(self(), #test.process, Tests, timed(Test))}
    end.

-spec on_tc_fail(module(), atom() | {atom(), atom()}, term(), state()) -> state().
on_tc_fail(Suite, Name, Reason, Tests) ->
    correct(key(Suite, Name), failed, explanation(Reason), Tests).

-spec on_tc_skip(module(), atom() | {atom(), atom()}, {atom(), term()}, state()) -> state().
on_tc_skip(Suite, Name, {tc_user_skip, Reason}, Tests) ->
    correct(key(Suite, Name), skipped, explanation(Reason), Tests);
on_tc_skip(Suite, Name, {tc_auto_skip, Reason}, Tests) ->
    correct(key(Suite, Name), cancelled, explanation(Reason), Tests).

%% What sets a suite or a group up is no case. If it fails, their cases are cancelled.
correct({_, _, Function} = Key, Outcome, Details, Tests) when ?IS_FIXTURE(Function) ->
    _ = Outcome =:= failed andalso show(#test{key = Key, outcome = Outcome, details = Details}),
    Tests;
correct(Key, Outcome, Details, Tests) ->
    IsOther = fun(#test{key = Own, is_open = IsOpen, outcome = SoFar}) ->
                  not (Own =:= Key andalso IsOpen andalso SoFar =:= passed)
              end,
    {Later, [Test | Earlier]} = case lists:splitwith(IsOther, Tests) of
                                    {_, []} -> {[], [#test{key = Key} | Tests]};
                                    Found -> Found
                                end,
    Corrected = (timed(Test))#test{outcome = Outcome, details = Details},
    show(Corrected),
    Later ++ [Corrected | Earlier].

timed(#test{process = Process, started = Started, duration = 0} = Test) when is_pid(Process) ->
    Test#test{duration = now_in_microseconds() - Started};
timed(Test) ->
    Test.

key(Suite, {Case, Group}) -> {Suite, Group, Case};
key(Suite, Case) -> {Suite, undefined, Case}.

name({_, undefined, Case}) -> atom_to_binary(Case);
name({_, Group, Case}) -> text("~ts.~ts", [Group, Case]).

%% Telling the user

show(#test{key = Key, outcome = failed, details = Details, printed = Printed}) ->
    Output = [["output:\n", Text] || Text <- [printed_since(Printed)], Text =/= <<>>],
    io:format(user, "  ~ts *failed*~n~ts~n", [name(Key), indented([Details, $\n | Output])]);
show(#test{key = {Suite, undefined, all}, outcome = Outcome, details = Details}) ->
    io:format(user, "~tw *~w* ~ts~n", [Suite, Outcome, Details]);
show(#test{key = Key, outcome = Outcome, details = Details}) ->
    [Summary | _] = string:split(Details, "\n"),
    io:format(user, "  ~ts *~w* ~ts~n", [name(Key), Outcome, Summary]).

explanation({failed, {_, init_per_testcase, Reason}}) ->
    text("init_per_testcase failed: ~ts", [explanation(Reason)]);
explanation({failed, {_, Function, _}}) when ?IS_FIXTURE(Function) ->
    text("~w failed", [Function]);
explanation({Reason, [{_, _, _, _} | _] = Stack}) ->
    IsRunner = fun(Module, _, _) -> Module =:= test_server end,
    text("~ts", [erl_error:format_exception(error, Reason, Stack, #{stack_trim_fun => IsRunner})]);
explanation(Reason) ->
    case io_lib:printable_unicode_list(Reason) of
        true -> text("~ts", [Reason]);
        false -> text("~tp", [Reason])
    end.

printed() ->
    case setting(console) of
        none -> undefined;
        Console -> filelib:file_size(Console)
    end.

%% What a case has printed with `ct:pal` and the like. Common Test's own notice of the failure comes
%% after that, below a line of dashes and spaces.
printed_since(undefined) ->
    <<>>;
printed_since(Start) ->
    case file:read_file(setting(console)) of
        {ok, <<_:Start/binary, Text/binary>>} ->
            string:trim(hd(binary:split(Text, [<<"\n- - - - - - - - ">>, <<"\nTesting ">>])));
        _ ->
            <<>>
    end.

indented(Text) ->
    lists:join($\n, [["    ", Line] || Line <- string:lexemes(iolist_to_binary(Text), "\n")]).

setting(Key) ->
    map_get(Key, persistent_term:get(?MODULE)).

now_in_microseconds() ->
    erlang:monotonic_time(microsecond).
