%% OTP's own tools on the natives of tracing: cprof, tprof, eprof and dbg.
-module(profilers).
-export([main/1]).

main(_) ->
    {module, work} = code:ensure_loaded(work),
    cprof:start(work),
    work:run(10),
    cprof:pause(),
    work:run(10),
    show(cprof, cprof:analyse(work)),
    cprof:stop(),

    [show(Type, profile(Type, #{pattern => {work, '_', '_'}})) || Type <- [call_count, call_time, call_memory]],
    show(everything, profile(call_time, #{})),

    {ok, _} = eprof:start(),
    show(eprof, eprof:profile([], fun() -> work:run(10) end, {work, '_', '_'})),
    show(eprof, lists:sort([{Function, Calls} || {Function, {Calls, _}} <- element(5, eprof:dump_data())])),
    eprof:stop(),
    show(multi_scheduling, [erlang:system_flag(multi_scheduling, block), erlang:system_info(multi_scheduling_blockers) =:= [self()],
                            erlang:system_flag(multi_scheduling, unblock) =/= blocked]),

    Main = self(),
    {ok, _} = dbg:tracer(process, {fun(Event, _) -> Main ! {dbg, erlang:delete_element(2, Event)} end, none}),
    dbg:p(new_processes, [call]),
    dbg:tpl(work, pairs, [{[0], [], [{return_trace}, {message, {caller}}]}]),
    spawn(work, run, [2]),
    [receive {dbg, Event} -> show(dbg, Event) end || _ <- [call, return]],
    {ok, Tracer} = dbg:get_tracer(),
    Monitor = monitor(process, Tracer),
    dbg:stop(),
    receive {'DOWN', Monitor, _, _, Reason} -> show(tracer_ends, Reason) end.

profile(Type, Options) ->
    {Result, {Type, Rows}} = tprof:profile(work, run, [10], Options#{type => Type, report => return}),
    Amount = fun(Words) when Type =:= call_memory -> Words; (_) -> some end,
    {Result, lists:sort([{Name, Calls, Amount(Spent)} || {work, Name, _, Uses} <- Rows, {_, Calls, Spent} <- Uses])}.

show(Label, Term) -> io:format("~w: ~0p~n", [Label, Term]).
