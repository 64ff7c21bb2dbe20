%% Every Elixir program flushes the log at its end. While Elixir's start is deferred, nothing has been
%% logged, and to look for the handlers would start them.
-module(erlcast_elixir_logger).
-erlcast_overrides('Elixir.Logger').
-export([flush/0]).

-spec flush() -> ok.
flush() ->
    case erlcast_boot:is_deferring() of
        true -> ok;
        false -> 'Elixir.Logger':flush()
    end.
