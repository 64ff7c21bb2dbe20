%% Tokens of `seq_trace` between two nodes, and what a tracer is told of another node's signals.
-module(tokens).
-export([both/1, all/1, collect/1, tell/1]).

-import(scenarios, [next/0]).

both(Kind) ->
    {_, Node} = scenarios:peer(Kind),
    all(Node),
    erpc:call(Node, ?MODULE, all, [node()]).

all(Node) ->
    Tracers = [spawn(Where, ?MODULE, collect, [[]]) || Where <- [node(), Node]],
    [erpc:call(node(Tracer), seq_trace, set_system_tracer, [Tracer]) || Tracer <- Tracers],
    Exchange = [[{'receive', {1, 2}}, {send, {0, 1}}], [{'receive', {0, 1}}, {send, {1, 2}}]],
    Asked = [[{send, {0, 1}}], [{'receive', {0, 1}}]],
    Spawn = [[{'receive', {1, 2}}, {'receive', {2, 3}}, {send, {0, 1}}, {send, {0, 2}}],
             [{'receive', {0, 1}}, {'receive', {0, 2}}, {send, {1, 2}}, {send, {2, 3}}]],
    Steps = [{{1, 2}, Exchange, fun(Servant) -> Servant ! {echo, self(), hello} end},
             {{1, 2}, Exchange, fun(_) -> {servant, Node} ! {echo, alias(), hello} end},
             {{1, 2}, Exchange, fun(Servant) -> link(Servant), Servant ! {do, exit, [why]} end},
             {{0, 1}, Asked, fun(Servant) -> monitor(process, Servant), Servant ! {do, exit, [why]} end},
             {none, Asked, fun(Servant) -> Servant ! {do, exit, [self(), why]} end},
             {{2, 3}, Spawn, fun(_) -> spawn(Node, ?MODULE, tell, [self()]) end}],
    [{Serial, Events} = {outcome(Node, Step), lists:map(fun told/1, Tracers)} || {Serial, Events, Step} <- Steps],
    [exit(Tracer, kill) || Tracer <- Tracers],
    arrivals(Node).

%% The serial that a process with a token has after `Step`, and after the message which that brings.
outcome(Node, Step) ->
    Servant = spawn(Node, signals, obey, []),
    true = erpc:call(Node, erlang, register, [servant, Servant]),
    {_, Monitor} = spawn_monitor(fun() ->
        process_flag(trap_exit, true),
        [seq_trace:set_token(Key, Value) || {Key, Value} <- [{label, {job, self()}}, {send, true}, {'receive', true}]],
        Step(Servant),
        receive _ -> exit(seq_trace:set_token([])) end
    end),
    {'DOWN', Monitor, _, _, Token} = next(),
    Gone = monitor(process, Servant),
    exit(Servant, kill),
    {'DOWN', Gone, _, _, _} = next(),
    case Token of
        {_, {job, _}, Serial, _, Previous} -> {Previous, Serial};
        [] -> none
    end.

tell(To) ->
    To ! hello.

collect(Events) ->
    receive
        {seq_trace, {job, _}, {Kind, Serial, _, _, _}} ->
            collect([{Kind, Serial} | Events]);
        {report, To} ->
            Delivered = erlang:trace_delivered(all),
            receive {trace_delivered, all, Delivered} -> self() ! {answer, To} end,
            collect(Events);
        {answer, To} ->
            To ! {events, lists:sort(Events)},
            collect([])
    end.

told(Tracer) ->
    Tracer ! {report, self()},
    {events, Events} = next(),
    Events.

arrivals(Node) ->
    Servant = spawn(Node, signals, obey, []),
    Tracee = spawn(signals, obey, []),
    Session = trace:session_create(arrivals, self(), []),
    trace:recv(Session, [{['$1', '$2', '_'], [], [{message, {{'$1', '$2'}}}]}], []),
    trace:process(Session, Tracee, true, [procs, 'receive']),
    [Servant ! {do, Function, [Tracee | Rest]} || {Function, Rest} <- [{link, []}, {unlink, []}, {send, [hello]}]],
    [{trace, Tracee, getting_linked, Servant}, {trace, Tracee, getting_unlinked, Servant},
     {trace, Tracee, 'receive', hello, {Node, undefined}}] = [next(), next(), next()],
    trace:session_destroy(Session),
    [exit(Pid, kill) || Pid <- [Servant, Tracee]].
