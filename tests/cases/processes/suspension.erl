%% Suspensions are counted for each suspender, and end with it.
-module(suspension).
-export([main/1]).

main(_) ->
    Self = self(),
    Spinner = spawn(fun Spin() -> Spin() end),
    Status = fun() -> element(2, process_info(Spinner, status)) =:= suspended end,
    show("twice", [erlang:suspend_process(Spinner), erlang:suspend_process(Spinner, []),
                   erlang:suspend_process(Spinner, [unless_suspending])]),
    show("suspending", process_info(Self, suspending) =:= {suspending, [{Spinner, 2, 0}]}),
    Before = process_info(Spinner, reductions),
    timer:sleep(10),
    show("it does no work", process_info(Spinner, reductions) =:= Before),
    show("resumed once", {erlang:resume_process(Spinner), Status()}),
    show("resumed twice", {erlang:resume_process(Spinner), Status()}),
    show("resumed thrice", attempt(fun() -> erlang:resume_process(Spinner) end)),
    {_, Monitor} = spawn_monitor(fun() -> erlang:suspend_process(Spinner), exit(Status()) end),
    show("while its suspender lived", receive {'DOWN', Monitor, _, _, Was} -> Was end),
    show("afterwards", until_false(Status)),
    erlang:suspend_process(Spinner, [{asynchronous, tag}]),
    show("asynchronous", receive {tag, State} -> State end),
    show("collected", {garbage_collect(Spinner), garbage_collect(Spinner, [{async, id}]),
                       receive {garbage_collect, id, Result} -> Result end}),
    Watch = monitor(process, Spinner),
    exit(Spinner, kill),
    show("killed while suspended", receive {'DOWN', Watch, _, _, Reason} -> Reason end),
    show("self", attempt(fun() -> erlang:suspend_process(Self) end)),
    show("dead", attempt(fun() -> erlang:suspend_process(Spinner) end)).

until_false(Test) -> Test() andalso begin timer:sleep(1), until_false(Test) end.

attempt(Fun) -> try Fun() catch error:Reason -> {error, Reason} end.

show(Label, Term) -> io:format("~s: ~0p~n", [Label, Term]).
