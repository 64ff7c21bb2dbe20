%% No other node can be reached, so a request to spawn on one fails at once.
-module(erlcast_nodes).
-erlcast_overrides(erts_internal).
-export([dist_spawn_request/4]).

-spec dist_spawn_request(term(), {term(), term(), term()}, term(), spawn_request | spawn_opt) ->
          reference() | {reference(), boolean()} | badarg.
dist_spawn_request(Node, {Module, Function, Arguments}, Options, Caller)
  when is_atom(Node), is_atom(Module), is_atom(Function), length(Arguments) >= 0,
       length(Options) >= 0 ->
    Request = make_ref(),
    Chosen = maps:from_list([Option || {_, _} = Option <- Options, Caller =:= spawn_request]),
    _ = lists:member(maps:get(reply, Chosen, yes), [yes, error_only])
        andalso (self() ! {maps:get(reply_tag, Chosen, spawn_reply), Request, error, noconnection}),
    case Caller of
        spawn_request -> Request;
        spawn_opt -> {Request, false}
    end;
dist_spawn_request(_, _, _, _) ->
    badarg.
