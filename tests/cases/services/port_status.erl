%% A write to a child that is exiting must not cost its status. OTP leaves that to a race, and mostly
%% gives the status.
-module(port_status).
-export([main/1]).

main(_) ->
    process_flag(trap_exit, true),
    Ends = [pester(open_port({spawn_executable, "/bin/sh"}, [{args, ["-c", "read line; exit 3"]}, exit_status]), 1000)
            || _ <- lists:seq(1, 40)],
    io:format("exiting: ~w~n", [lists:usort(Ends)]),

    Deaf = open_port({spawn_executable, "/bin/sh"}, [{args, ["-c", "exec 0<&-; echo; while echo; do sleep 1; done 2>&-"]}, exit_status]),
    receive {Deaf, {data, _}} -> ok end,
    io:format("closed its input: ~w~n", [pester(Deaf, 1)]).

pester(Port, Times) ->
    Port ! {self(), {command, "\n"}},
    receive
        {Port, {exit_status, Status}} -> Status;
        {'EXIT', Port, Reason} -> Reason
    after if Times > 1 -> 0; true -> infinity end ->
        pester(Port, Times - 1)
    end.
