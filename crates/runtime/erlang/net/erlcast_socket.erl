%% Fills the tables of `prim_socket:on_load/0` when they are first needed. That reads the system's list
%% of protocols, which no program should wait for as it starts.
-module(erlcast_socket).
-erlcast_overrides(prim_socket).
-export([nif_open/2, nif_open/4, p_get/1]).

-spec nif_open(integer(), map()) -> term().
nif_open(Descriptor, Options) ->
    erlcast:endpoint_adopt(erlcast_socket_registry:whoami(), Descriptor, Options).

-spec nif_open(term(), term(), integer(), map()) -> term().
nif_open(Domain, Type, Protocol, Options) ->
    erlcast:endpoint_open(erlcast_socket_registry:whoami(), Domain, Type, Protocol, Options).

-spec p_get(atom()) -> term().
p_get(load_nif_result) ->
    ok;
p_get(Name) ->
    case persistent_term:get({prim_socket, Name}, missing) of
        missing ->
            %% Processes that get here together all store the same.
            ok = prim_socket:init(),
            persistent_term:get({prim_socket, Name});
        Table ->
            Table
    end.
