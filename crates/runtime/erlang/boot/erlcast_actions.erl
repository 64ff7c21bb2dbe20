%% What `-eval`, `-run`, `-s`, `-S` and `-remsh` ask for, and a service's `console`.
-module(erlcast_actions).
-export([run/1]).

%% As on OTP, an exception ends the program.
-spec run({eval | run | s | 'S' | remsh | shell, [string()]}) -> term().
run(Action) ->
    try
        act(Action)
    catch
        _:Reason:Trace ->
            _ = [erlcast_report:complain("Error! Failed to eval: ~ts~n", [Text])
                 || {eval, [Text]} <- [Action]],
            exit({failed_action, {Reason, Trace}})
    end.

act({eval, [Text]}) ->
    {ok, Tokens, End} = erl_scan:string(Text),
    Dot = [{dot, End} || Tokens =:= [] orelse element(1, lists:last(Tokens)) =/= dot],
    {ok, Expressions} = erl_parse:parse_exprs(Tokens ++ Dot),
    erl_eval:exprs(Expressions, erl_eval:new_bindings());
act({eval, Words}) ->
    error({one_word_must_follow_eval, Words});
act({shell, []}) ->
    ok = shell:start_interactive();
act({remsh, [Node | _]}) ->
    ok = shell:start_interactive({remote, Node}),
    receive after infinity -> ok end;
act({_, []}) ->
    ok;
act({Kind, [Module]}) ->
    act({Kind, [Module, "start"]});
act({Kind, [Module, Function | Words]}) ->
    Arguments = case Kind of
                    'S' -> [Words];
                    _ when Words =:= [] -> [];
                    run -> [Words];
                    s -> [[list_to_atom(Word) || Word <- Words]]
                end,
    apply(list_to_atom(Module), list_to_atom(Function), Arguments).
