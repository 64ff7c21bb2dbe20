%% What libraries ask about the host, to size a pool or to choose a download.
-module(system_facts).
-export([main/1]).

main(_) ->
    [io:format("~w: ~w~n", [Item, erlang:system_info(Item)])
     || Item <- [time_warp_mode, time_offset, tolerant_timeofday, eager_check_io, io_thread,
                 update_cpu_info]],
    [io:format("~w~n", [[proplists:get_value(Key, erlang:system_info(Source))
                         || Key <- [function, clock_id, resolution, parallel]]])
     || Source <- [os_monotonic_time_source, os_system_time_source]],
    {max_fds, Limit} = lists:keyfind(max_fds, 1, lists:flatten(erlang:system_info(check_io))),
    Schedulers = erlang:system_info(schedulers),
    io:format("~w~n", [{Limit > 2, tuple_size(erlang:system_info(scheduler_bindings)) - Schedulers}]),
    [_, _, System, Library] = string:split(erlang:system_info(system_architecture), "-", all),
    io:format("~s ~s~n", [System, lists:sublist(Library, 3)]),

    Switch = fun(Flag) -> erlang:system_flag(scheduler_wall_time, Flag) end,
    io:format("~w~n", [lists:map(Switch, [false, true, true, false, false, false, true])]),
    Times = erlang:statistics(scheduler_wall_time),
    io:format("~w~n", [[Time || {_, Active, Total} = Time <- Times, Active < 0 orelse Active > Total]]),
    io:format("~w~n", [length(erlang:statistics(scheduler_wall_time_all)) - length(Times)]).
