%% A server that is already running is traced, and goes on as before when that ends.
-module(live_server).
-export([main/1]).

main(_) ->
    {ok, Server} = tally:start(),
    tally:add(Server, 1),
    erlang:trace(Server, true, [call, arity]),
    Spec = [{'_', [], [{return_trace}]}],
    [begin
         Matches = erlang:trace_pattern({tally, '_', '_'}, How, [Scope]),
         Total = tally:add(Server, 10),
         Reference = erlang:trace_delivered(Server),
         receive {trace_delivered, Server, Reference} -> ok end,
         io:format("~w ~w ~w ~0p~n", [Scope, Matches, Total, events(Server)])
     end || {How, Scope} <- [{Spec, global}, {Spec, local}, {false, local}]].

events(Server) ->
    receive Event when element(2, Event) =:= Server -> [erlang:delete_element(2, Event) | events(Server)]
    after 0 -> []
    end.
