%% What `host.c` and `host.rs` call.
-module(stats).
-export([summary/1]).

-spec summary([number(), ...]) -> {Mean :: float(), Largest :: number(), Text :: binary()}.
summary(Numbers) ->
    Mean = lists:sum(Numbers) / length(Numbers),
    {Mean, lists:max(Numbers), iolist_to_binary(io_lib:format("~w", [lists:sort(Numbers)]))}.
