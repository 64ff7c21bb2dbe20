%% The main process of a library, which runs each of the host's calls in a process of its own.
-module(erlcast_host).
-export([main/1]).

%% As in erlcast.h.
-define(RETURNED, 0).
-define(RAISED, 1).
-define(EXITED, 2).

-spec main([string()]) -> no_return().
main(_) ->
    erlcast:host_ready(),
    serve().

serve() ->
    receive
        {call, Ticket, Module, Function, Arguments} ->
            Call = fun() -> call(Ticket, Module, Function, Arguments) end,
            spawn_opt(Call, [{monitor, [{tag, {ended, Ticket}}]}]);
        {{ended, Ticket}, _, process, _, Reason} ->
            %% Only the first answer to a call counts.
            erlcast:host_answer(Ticket, ?EXITED, Reason);
        _ ->
            ok
    end,
    serve().

call(Ticket, Module, Function, Arguments) ->
    try apply(Module, Function, Arguments) of
        Value -> erlcast:host_answer(Ticket, ?RETURNED, Value)
    catch
        Class:Reason:Trace -> erlcast:host_answer(Ticket, ?RAISED, {Class, Reason, Trace})
    end.
