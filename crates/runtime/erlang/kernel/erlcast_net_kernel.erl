%% A program is a node that is not alive, and cannot be made so.
-module(erlcast_net_kernel).
-erlcast_overrides(net_kernel).
-export([monitor_nodes/1, monitor_nodes/2, start/2]).

-spec monitor_nodes(boolean()) -> ok | error.
monitor_nodes(Flag) -> monitor_nodes(Flag, []).

-spec monitor_nodes(boolean(), list() | map()) -> ok | error | {error, term()}.
monitor_nodes(Flag, _) when not is_boolean(Flag) -> error;
monitor_nodes(_, Options) when is_list(Options); is_map(Options) -> ok;
monitor_nodes(_, Options) -> {error, {invalid_options, Options}}.

-spec start(atom(), map()) -> {error, notsup}.
start(Name, Options) when is_atom(Name), is_map(Options) -> {error, notsup}.
