%% Many processes are the first to need each service, all at once.
-module(first_use).
-export([main/1]).

main(_) ->
    show([application:get_env(kernel, logger_level), application:get_env(none, key, default),
          application:get_application()]),
    Uses = [fun() -> maps:get(level, logger:get_primary_config()) end,
            fun() -> lists:member(default, logger:get_handler_ids()) end,
            fun() -> application:ensure_all_started(stdlib) end,
            fun() -> application:get_key(kernel, mod) end,
            fun() -> element(1, timer:apply_after(60000, fun() -> ok end)) end,
            fun() -> global:trans({lock, self()}, fun() -> global:whereis_name(none) end) end,
            fun() -> rpc:block_call(node(), lists, sum, [[1, 2]]) end],
    Monitors = [spawn_monitor(fun() -> exit({N, Use()}) end)
                || _ <- lists:seq(1, 20), {N, Use} <- lists:enumerate(Uses)],
    show(lists:usort([receive {'DOWN', Monitor, _, _, Result} -> Result end || {_, Monitor} <- Monitors])),
    show([Name || {Name, _, _} <- application:which_applications()]),
    show(logger:get_handler_config(default)),
    show(receive Stray -> Stray after 0 -> none end).

show(Term) -> io:format("~0tkp~n", [Term]).
