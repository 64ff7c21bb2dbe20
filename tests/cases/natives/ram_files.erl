%% Files in memory, of which a program can have more than it has descriptors.
-module(ram_files).
-export([main/1]).

main(_) ->
    {max_fds, Limit} = lists:keyfind(max_fds, 1, lists:flatten(erlang:system_info(check_io))),
    Many = [file:open(<<"a">>, [ram]) || _ <- lists:seq(0, min(Limit, 30000))],
    io:format("~w~n", [lists:usort([file:close(File) || {ok, File} <:- Many])]),
    [use(Modes) || Modes <- [[], [read, write], [write, binary], [read, write, binary]]].

use(Modes) ->
    {ok, File} = file:open([<<"abc">>, "def"], [ram | Modes]),
    Steps = [{read, [2]}, {write, [["x", <<"y">>]]}, {position, [cur]}, {pread, [1, 99]},
             {position, [9]}, {position, [eof]}, {position, [{eof, 2}]}, {write, ["z"]},
             {pread, [0, 99]}, {pwrite, [15, "w"]}, {position, [cur]}, {position, [eof]},
             {pread, [99, 1]}, {position, [{cur, -99}]}, {position, [1 bsl 31]},
             {pwrite, [1 bsl 31, "v"]}, {position, [3]}, {truncate, []}, {read, [1]},
             {pread, [0, 99]}, {sync, []}, {close, []}, {read, [1]}],
    [io:format("~w ~w: ~w~n", [Name, Arguments, apply(file, Name, [File | Arguments])])
     || {Name, Arguments} <- Steps].
