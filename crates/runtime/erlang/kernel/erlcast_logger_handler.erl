%% `logger` starts when its default handler is called by name.
-module(erlcast_logger_handler).
-erlcast_overrides(logger_h_common).
-export([filesync/2]).

-spec filesync(module(), atom()) -> ok | {error, term()}.
filesync(Module, Name) ->
    erlcast_kernel:start_logger(),
    logger_h_common:filesync(Module, Name).
