%% On Windows, a node with a long name reads its domain and its name servers from the registry, and
%% would not start without `win32reg`. Names are looked up by the system in any case.
-module(erlcast_inet_config).
-erlcast_overrides(inet_config).
-export([win32_load_from_registry/1]).

-spec win32_load_from_registry(nt) -> true.
win32_load_from_registry(_) -> true.
