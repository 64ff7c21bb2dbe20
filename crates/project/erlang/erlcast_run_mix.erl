%% What the commands of Mix's releases do that those of relx's do not: they speak Elixir.
-module(erlcast_run_mix).
-export([eval/2, rpc/2, console/0, remote/1, help/0]).

%% Evaluates `Text` in this VM, whose applications are configured and loaded but not started.
-spec eval(string(), [string()]) -> no_return().
eval(Text, Words) ->
    run(fun() ->
                'Elixir.System':argv([unicode:characters_to_binary(Word) || Word <- Words]),
                conclude('Elixir.Kernel.CLI':rpc_eval(Text))
        end).

%% Has the running service evaluate `Text`, by a `Call` of a function there.
-spec rpc(fun((module(), atom(), [term()]) -> term()), string()) -> no_return().
rpc(Call, Text) ->
    run(fun() -> conclude(Call('Elixir.Kernel.CLI', rpc_eval, [Text])) end).

run(Command) ->
    {ok, _} = application:ensure_all_started(elixir),
    'Elixir.Kernel.CLI':run(fun(_) -> Command() end),
    receive after infinity -> ok end.

conclude(ok) -> ok;
conclude({Class, Reason, Trace}) -> erlang:raise(Class, Reason, Trace).

-spec console() -> ok.
console() ->
    _ = application:load(iex),
    start_shell(iex(halt)).

%% The end of this terminal's input must not end the service.
-spec remote(node()) -> ok.
remote(Node) ->
    start_shell({remote, atom_to_list(Node), iex(stop_evaluator)}).

%% A call that the build saw would have each service carry the debug information of its modules.
start_shell(Shell) ->
    ok = apply(list_to_atom("shell"), start_interactive, [Shell]).

iex(OnEnd) ->
    {iex, start, [[{dot_iex, nil}, {on_eof, OnEnd}], {elixir_utils, noop, []}]}.

-spec help() -> string().
help() ->
    """
    Commands of Mix's releases:
      start, start_iex           Run, and with the latter in IEx
      eval CODE [ARGUMENT...]    Evaluate Elixir without starting the applications
      rpc CODE                   Evaluate Elixir in the running service
      remote                     Open IEx in the running service
      version                    Print the name and the version

    `console` and `remote_console` open IEx too. What `eval` is given counts as Erlang if it ends in a
    full stop. RELEASE_NODE, RELEASE_DISTRIBUTION and RELEASE_COOKIE make the service a node.

    """.
