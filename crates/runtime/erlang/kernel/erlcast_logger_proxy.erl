%% A report of a crash in code that the build left out comes with the way to keep that code.
-module(erlcast_logger_proxy).
-erlcast_overrides(logger_proxy).
-export([try_log/1]).

-spec try_log([term()]) -> term().
try_log([error, _, Arguments, #{error_logger := #{emulator := true}}] = Event) ->
    _ = logger_config:allow(error)
        andalso lists:foreach(fun erlcast_report:suggest_keep/1, Arguments),
    logger_proxy:try_log(Event);
try_log(Event) ->
    logger_proxy:try_log(Event).
