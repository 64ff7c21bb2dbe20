%% The signals that a program asks for go to `erl_signal_server`, so kernel must run.
-module(erlcast_signals).
-erlcast_overrides(os).
-export([set_signal/2]).

-spec set_signal(atom(), default | handle | ignore) -> ok.
set_signal(Signal, Action) ->
    _ = whereis(erl_signal_server),
    case erlcast:set_signal(Signal, Action) of
        true -> ok;
        false -> error(badarg, [Signal, Action], [{error_info, #{module => erl_kernel_errors}}])
    end.
