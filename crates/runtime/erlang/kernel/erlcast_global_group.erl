%% The answers of `global_group`'s server on a node that is alone, and in no group.
-module(erlcast_global_group).
-erlcast_overrides(global_group).
-export([request/2]).

-spec request(term(), timeout()) -> term().
request(Request, _) -> answer(Request).

answer(global_groups) -> undefined;
answer(own_nodes) -> [node()];
answer(sync) -> ok;
answer({monitor_nodes, _}) -> ok;
answer(info) ->
    [{state, no_conf}, {own_group_name, []}, {own_group_nodes, []}, {synced_nodes, []},
     {sync_error, []}, {no_contact, []}, {other_groups, []}, {monitoring, []}];
answer({registered_names, {node, Node}}) when Node =:= node() -> global:registered_names();
answer({registered_names, _}) -> [];
answer({whereis_name, Name}) -> global:whereis_name(Name);
answer({whereis_name, _, _}) -> undefined;
answer({send, _, Name, Message}) -> {badarg, {Name, Message}};
answer({send, Name, Message}) ->
    case global:whereis_name(Name) of
        undefined -> {badarg, {Name, Message}};
        Pid -> Pid ! Message, Pid
    end.
