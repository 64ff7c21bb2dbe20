%% A program runs with the language features that OTP enables by default.
-module(erlcast_features).
-erlcast_overrides(erl_features).
-export([enabled/0, keywords/0]).

-spec enabled() -> [atom()].
enabled() ->
    [maybe_expr].

-spec keywords() -> [atom()].
keywords() ->
    ['maybe', 'else'].
