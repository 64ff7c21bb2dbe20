%% Runs ExUnit. In a project, that is `mix test` itself, on the modules that the program has. The
%% arguments are those of `mix test`.
-module(erlcast_run_ex_unit).
-export([main/1]).

-spec main([string()]) -> ok.
main(Words) ->
    {ok, _} = application:ensure_all_started([elixir, logger]),
    %% A test may use any of Elixir's applications.
    _ = [application:load(Name) || Name <- [eex, ex_unit, iex, mix]],
    Arguments = [unicode:characters_to_binary(Word) || Word <- Words],
    'Elixir.System':argv(Arguments),
    require_a_test(),
    'Elixir.Kernel.CLI':run(fun(_) -> run(Arguments) end).

%% Mix is content when there was nothing to run.
require_a_test() ->
    Count = counters:new(1, []),
    'Elixir.ExUnit':after_suite(
      fun(#{total := Total, excluded := Excluded, skipped := Skipped}) ->
              counters:add(Count, 1, Total - Excluded - Skipped)
      end),
    'Elixir.System':at_exit(
      fun(Status) ->
              Status =:= 0 andalso counters:get(Count, 1) =:= 0 andalso fail("no test has run")
      end).

-ifdef(ERLCAST_MIX).

%% Mix has just compiled all this, and finds nothing to do. With `--no-compile` it would count the task
%% as not yet run, so that a test which asks for it from another folder would delete the modules.
run(Arguments) ->
    'Elixir.Mix.CLI':main([~"test", ~"--no-deps-check" | Arguments]).

-else.

run(Arguments) ->
    Switches = [{only, keep}, {include, keep}, {exclude, keep}, {seed, integer}, {trace, boolean}],
    {Options, Rest} = 'Elixir.OptionParser':'parse!'(Arguments, [{strict, Switches}]),
    Rest =:= [] orelse fail("name the files of tests before `--`"),
    Tags = fun(Key) -> 'Elixir.ExUnit.Filters':parse(proplists:get_all_values(Key, Options)) end,
    Filters = [{include, Tags(only) ++ Tags(include)},
               {exclude, [test || Tags(only) =/= []] ++ Tags(exclude)}],
    'Elixir.ExUnit':start(Filters ++ 'Elixir.Keyword':take(Options, [seed, trace])),
    lists:foreach(fun 'Elixir.Code':require_file/1, ?ERLCAST_FILES).

-endif.

-spec fail(string()) -> no_return().
fail(Message) ->
    io:format(standard_error, "error: ~s~n", [Message]),
    exit({shutdown, 1}).
