%% A module of NIFs as a tracer: which callback each event goes to, and with what.
-module(tracer_module).
-export([main/1, enabled/3, trace/5, enabled_send/3, trace_receive/5, double/1]).
-nifs([enabled/3, trace/5, enabled_send/3, trace_receive/5]).

%% The state is `{To, Answer, AnswerForSends}`.
-define(C, """
    #include <erl_nif.h>
    #define NIF(name) static ERL_NIF_TERM name(ErlNifEnv *env, int argc, const ERL_NIF_TERM argv[])
    static ERL_NIF_TERM state(ErlNifEnv *env, const ERL_NIF_TERM argv[], int at) {
        int size; const ERL_NIF_TERM *parts; enif_get_tuple(env, argv[1], &size, &parts); return parts[at]; }
    static ERL_NIF_TERM tell(ErlNifEnv *env, const char *name, const ERL_NIF_TERM argv[]) {
        ErlNifPid to; enif_get_local_pid(env, state(env, argv, 0), &to);
        enif_send(env, &to, NULL, enif_make_tuple5(env, enif_make_atom(env, name), argv[0], argv[2], argv[3], argv[4]));
        return enif_make_atom(env, "ok"); }
    NIF(enabled) { return state(env, argv, 1); }
    NIF(enabled_send) { return state(env, argv, 2); }
    NIF(trace) { return tell(env, "trace", argv); }
    NIF(trace_receive) { return tell(env, "trace_receive", argv); }
    static ErlNifFunc functions[] = {{"enabled", 3, enabled}, {"trace", 5, trace}, {"enabled_send", 3, enabled_send}, {"trace_receive", 5, trace_receive}};
    ERL_NIF_INIT(tracer_module, functions, NULL, NULL, NULL, NULL)
    """).

enabled(_, _, _) -> erlang:nif_error(undefined).
trace(_, _, _, _, _) -> erlang:nif_error(undefined).
enabled_send(_, _, _) -> erlang:nif_error(undefined).
trace_receive(_, _, _, _, _) -> erlang:nif_error(undefined).

double(N) -> 2 * N.

main(_) ->
    process_flag(trap_exit, false),
    show(no_library, try erlang:trace(self(), true, [send, {tracer, lists, []}]) catch error:Why -> Why end),
    ok = erlang:load_nif(cbuild:library("tracer", ?C), 0),
    erlang:trace_pattern({?MODULE, double, 1}, [{'_', [], [{message, noted}, {return_trace}]}], []),
    [traced(Answers, [send, 'receive', call, procs])
     || Answers <- [{trace, trace}, {trace, discard}, {trace, remove}, {discard, trace}, {remove, remove}]],
    traced({trace, trace}, ['receive', monotonic_timestamp]),
    erlang:trace_pattern({?MODULE, double, 1}, false, []),

    Tracer = {?MODULE, {self(), trace, trace}},
    Session = trace:session_create(module, Tracer, []),
    run(fun(Pid) -> trace:process(Session, Pid, true, [send]) end),
    trace:session_destroy(Session),
    erlang:trace_pattern({?MODULE, double, 1}, [{'_', [], [{return_trace}]}], [{meta, ?MODULE, element(2, Tracer)}]),
    show(meta, erlang:trace_info({?MODULE, double, 1}, meta)),
    run(fun(_) -> ok end),
    erlang:trace_pattern({?MODULE, double, 1}, false, [meta]),

    false = seq_trace:set_system_tracer(Tracer),
    seq_trace:set_token(label, 7),
    seq_trace:set_token(print, true),
    seq_trace:print(hello),
    seq_trace:set_token([]),
    show(system_tracer, seq_trace:set_system_tracer(false)),
    receive Event -> show(event, Event) end.

traced({Answer, ForSends}, Flags) ->
    run(fun(Pid) ->
                erlang:trace(Pid, true, [{tracer, ?MODULE, {self(), Answer, ForSends}} | Flags]),
                show(tracer, erlang:trace_info(Pid, tracer))
        end).

run(Prepare) ->
    Main = self(),
    {Pid, Monitor} = spawn_monitor(fun() -> receive N -> Main ! {result, ?MODULE:double(N)} end end),
    Prepare(Pid),
    Pid ! 21,
    receive {'DOWN', Monitor, _, _, _} -> ok end,
    Delivered = erlang:trace_delivered(Pid),
    receive {trace_delivered, Pid, Delivered} -> show_events() end.

show_events() ->
    receive
        {result, 42} -> show_events();
        Event -> show(event, Event), show_events()
    after 0 -> ok
    end.

named(Pid) when Pid =:= self() -> main;
named(Pid) when is_pid(Pid) -> tracee;
named(Tuple) when is_tuple(Tuple) -> list_to_tuple(named(tuple_to_list(Tuple)));
named(Map) when is_map(Map) -> named(lists:sort(maps:to_list(Map)));
named(List) when is_list(List) -> lists:map(fun named/1, List);
named(Other) -> Other.

show(Label, Term) -> io:format("~w: ~0p~n", [Label, named(Term)]).
