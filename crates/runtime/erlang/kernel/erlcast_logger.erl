%% `logger` starts when an event passes the level check, or when its configuration is read.
-module(erlcast_logger).
-erlcast_overrides(logger).
-export([tid/0, get_primary_config/0, get_handler_config/0, get_handler_config/1,
         get_handler_ids/0, get_proxy_config/0]).

-import(erlcast_kernel, [start_logger/0]).

-spec tid() -> ets:tid().
tid() -> start_logger(), logger:tid().

-spec get_primary_config() -> logger:primary_config().
get_primary_config() -> start_logger(), logger:get_primary_config().

-spec get_handler_config() -> [logger_handler:config()].
get_handler_config() -> start_logger(), logger:get_handler_config().

-spec get_handler_config(logger_handler:id()) -> {ok, logger_handler:config()} | {error, term()}.
get_handler_config(Id) -> start_logger(), logger:get_handler_config(Id).

-spec get_handler_ids() -> [logger_handler:id()].
get_handler_ids() -> start_logger(), logger:get_handler_ids().

-spec get_proxy_config() -> logger_handler:olp_config().
get_proxy_config() -> start_logger(), logger:get_proxy_config().
