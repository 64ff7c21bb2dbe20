%% `logger` starts when its configuration is changed.
-module(erlcast_logger_server).
-erlcast_overrides(logger_server).
-export([call/1]).

-spec call(tuple()) -> term().
call(Request) ->
    erlcast_kernel:start_logger(),
    logger_server:call(Request).
