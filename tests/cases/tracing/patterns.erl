%% Trace patterns of each kind, what their specifications can do, and what becomes of them at a load.
-module(patterns).
-export([main/1]).

main(_) ->
    logger:set_primary_config(level, none),
    process_flag(trap_exit, false),
    {module, chain} = code:ensure_loaded(chain),
    returns(),
    actions(),
    built_ins(),
    settings(),
    measures(),
    sessions(),
    loads().

returns() ->
    All = {chain, '_', '_'},
    traced(return_to, [{All, true, [local]}], [return_to, arity], fun() -> {chain:first(1), chain:catcher(2)} end),
    traced(exceptions, [{All, [{'_', [], [{exception_trace}]}], [local]}], [return_to],
           fun() -> {chain:catcher(0), chain:catcher(2)} end),
    traced(only_returns, [{All, [{'_', [], [{return_trace}, {message, false}]}], [local]}], [],
           fun() -> chain:catcher(2) end),
    traced(global, [{All, [{'_', [], [{return_trace}]}], []}], [return_to], fun() -> chain:first(1) end),
    traced(suppressed, [{{chain, loop, 1}, [{'_', [], [{message, false}]}], [local]}], [return_to],
           fun() -> {chain:loop(10000)} end),
    traced(funs, [{All, true, [local]}], [], fun() -> chain:through_fun(5) end),
    traced(own_module, [{{?MODULE, own, 1}, [{'_', [], [{return_trace}]}], [local]}], [], fun() -> own(2) end),
    traced(stack_trace, [{All, [{'_', [], [{exception_trace}, {message, false}]}], [local]}], [],
           fun() -> try chain:catcher(0) + chain:loop(x) catch error:_:Stack -> [F || {chain, F, _, _} <- Stack] end end),
    traced(meta, [{{chain, id, 1}, [{'_', [], [{return_trace}]}], [meta]}], [silent, arity], fun() -> chain:id(1) end).

own(0) -> 0;
own(N) -> N + own(N - 1).

actions() ->
    On = fun(Label, Clauses, Flags, Fun) -> traced(Label, [{{chain, id, 1}, Clauses, [local]}], Flags, Fun) end,
    Thrice = fun() -> [chain:id(N) || N <- [1, 2, 3]] end,
    On(caller_line, [{'_', [], [{message, {caller_line}}]}], [], fun() -> chain:build(1) end),
    On(control_word, [{['$1'], [{'<', {get_tcw}, 2}], [{message, {set_tcw, '$1'}}]}], [], Thrice),
    show(control_word, erlang:system_flag(trace_control_word, 0)),
    On(silenced, [{[2], [], [{silent, true}]}, {'_', [], []}], [], Thrice),
    On(disabled, [{[2], [], [{disable_trace, call}]}, {'_', [], []}], [], Thrice),
    On(enabled, [{[1], [], [{enable_trace, send}]}, {[2], [], [{message, {trace, [send], [arity]}}]}], [],
       fun() -> [begin chain:id(N), self() ! N end || N <- [1, 2]] end),
    On(token, [{[1], [], [{set_seq_token, label, 7}]}, {'_', [{is_seq_trace}], [{message, {element, 2, {get_seq_token}}}]}],
       [], Thrice),
    On(failure, [{[1], [], [{message, {hd, []}}]}, {[2], [], [{message, {is_binary, {process_dump}}}]}], [], Thrice),
    show(test, erlang:match_spec_test([a], [{['$1'], [], [{return_trace}, {message, {{'$1', {caller}}}}]}], trace)).

built_ins() ->
    Returns = [{'_', [], [{exception_trace}, {message, {caller}}]}],
    traced(built_ins, [{{erlang, atom_to_list, 1}, Returns, []}, {{lists, reverse, 2}, [{['_', [1]], [], [{return_trace}]}], [local]}],
           [], fun() -> {chain:lookup(a), chain:lookup(1)} end),
    traced(by_fun, [{{erlang, atom_to_list, 1}, true, []}], [], fun() -> lists:map(fun erlang:atom_to_list/1, [b]) end).

settings() ->
    Function = {chain, id, 1},
    [show({Spec, Options}, [erlang:trace_pattern(Function, Spec, Options), erlang:trace_info(Function, all)])
     || {Spec, Options} <- [{true, [local, meta, call_count, call_time, call_memory]}, {[{'_', [], []}], []},
                            {false, [local]}, {true, [call_count]}, {false, []}, {false, [call_count]},
                            {restart, [call_count]}]],
    [show(refused, try erlang:trace_pattern(What, Spec, Options)
                   catch error:Reason:Stack -> {Reason, proplists:get_value(error_info, element(4, hd(Stack)))} end)
     || {What, Spec, Options} <- [{Function, true, [global, local]}, {Function, [{'_', [], []}], [call_count]},
                                  {{chain, '_', 1}, true, []}, {{'_', id, '_'}, true, []}, {Function, yes, []},
                                  {Function, true, [colour]}, {send, true, [local]}, {{no_module, f, 1}, true, []}]],
    show(counts, [erlang:trace_pattern({chain, '_', '_'}, false, Options) || Options <- [[], [local]]]).

measures() ->
    erlang:trace_pattern({chain, '_', '_'}, true, [call_time, call_memory]),
    run([], fun() -> chain:build(1) end),
    Result = run([call], fun() -> {chain:build(1), chain:catcher(1), chain:sleep(), chain:loop(10000)} end),
    Info = fun(Name, Arity, Item) -> element(2, erlang:trace_info({chain, Name, Arity}, Item)) end,
    show(memory, [Result | [Info(Name, 1, call_memory) || Name <- [build, wrap, id, first]]]),
    [{_, 1, 0, Microseconds}] = Info(sleep, 0, call_time),
    show(time, [Microseconds < 50000, [Calls || Name <- [loop, thrower], {_, Calls, _, _} <- Info(Name, 1, call_time)]]),
    erlang:trace_pattern({chain, '_', '_'}, false, [call_time, call_memory]).

sessions() ->
    [First, Second] = [trace:session_create(Name, self(), []) || Name <- [first, second]],
    trace:function(First, {chain, id, 1}, [{'_', [], [{message, first}]}], [global]),
    trace:function(Second, {chain, third, 1}, [{'_', [], [{message, second}]}], [local]),
    Call = fun(Label) ->
        run([], fun() -> [try trace:process(S, self(), true, [call]) catch error:badarg -> 0 end || S <- [First, Second]],
                         chain:first(1) end),
        [show(Label, Event) || Event <- events()]
    end,
    Call(both),
    trace:session_destroy(Second),
    Call(one),
    show(involved, [[Name || {Name, _} <- trace:session_info({chain, F, 1})] || F <- [id, third]]),
    trace:session_destroy(First).

loads() ->
    {chain, Code, File} = code:get_object_code(chain),
    erlang:trace_pattern({chain, id, 1}, true, [local]),
    {module, chain} = code:load_binary(chain, File, Code),
    show(after_a_load, erlang:trace_info({chain, id, 1}, traced)),
    code:purge(chain),
    erlang:trace_pattern(on_load, true, [local, call_count]),
    {module, chain} = code:load_binary(chain, File, Code),
    show(on_load, erlang:trace_info(on_load, all)),
    erlang:trace_pattern(on_load, false, [local, call_count]),
    traced(loaded, [], [], fun() -> chain:first(1) end),
    show(counted, erlang:trace_info({chain, third, 1}, call_count)).

traced(Label, Patterns, Flags, Fun) ->
    [erlang:trace_pattern(Function, Spec, Options) || {Function, Spec, Options} <- Patterns],
    show(Label, run([call | Flags], Fun)),
    [io:format("    ~0kp~n", [plain(Event)]) || Event <- events()],
    [erlang:trace_pattern(Function, false, Options) || {Function, _, Options} <- Patterns].

run(Flags, Fun) ->
    {Pid, Monitor} = spawn_monitor(fun() -> receive go -> exit({Fun()}) end end),
    erlang:trace(Pid, true, Flags),
    Pid ! go,
    receive {'DOWN', Monitor, _, _, {Result}} -> Result end.

events() ->
    Reference = erlang:trace_delivered(all),
    receive {trace_delivered, all, Reference} -> received() end.

received() ->
    receive
        Event when element(1, Event) =:= trace -> [erlang:delete_element(2, Event) | received()];
        Event when element(1, Event) =:= trace_ts -> [setelement(tuple_size(Event), Event, time) | received()]
    after 0 -> []
    end.

plain(Pid) when is_pid(Pid) -> pid;
plain({?MODULE, Name, Arity}) when Name =/= own, is_integer(Arity) -> the_caller;
plain({[_ | _] = File, Line}) when is_integer(hd(File)), is_integer(Line) -> {filename:basename(File), Line};
plain(Tuple) when is_tuple(Tuple) -> list_to_tuple(plain(tuple_to_list(Tuple)));
plain(List) when is_list(List) -> [plain(Item) || Item <- List];
plain(Other) -> Other.

show(Label, Term) -> io:format("~w: ~0kp~n", [Label, plain(Term)]).
