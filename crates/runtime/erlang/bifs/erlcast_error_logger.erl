%% The one function of `error_logger` that OTP has in C.
-module(erlcast_error_logger).
-erlcast_overrides(error_logger).
-export([warning_map/0]).

%% Only a flag of `erl` could make it anything else.
-spec warning_map() -> warning.
warning_map() ->
    warning.
