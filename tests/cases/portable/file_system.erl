%% Files, with the answers that every system gives.
-module(file_system).
-export([main/1]).
-include_lib("kernel/include/file.hrl").

main(_) ->
    ok = file:make_dir("top"),
    ok = file:write_file("top/é∑.txt", <<"one\r\ntwo\n">>),
    show(listed, file:list_dir("top")),
    show(read, file:read_file("top/é∑.txt")),
    show(wildcard, filelib:wildcard("*/*.txt")),
    show(absolute, file:read_file(filename:absname("top/../top/é∑.txt"))),
    show(errors, [file:read_file("none"), file:read_file("top"), file:write_file("top", ""),
                  file:make_dir("top"), file:del_dir("top"), file:delete("top"),
                  file:list_dir("top/é∑.txt"), file:open("top/é∑.txt", [exclusive]),
                  file:read_link("top/é∑.txt")]),
    positions(),
    facts(),
    folders(),
    tables(),
    show(carried, {is_list(code:which(lists)), lists:member("kernel.app", carried_names())}),
    show(deleted, {file:del_dir_r("top"), filelib:is_dir("top")}).

positions() ->
    {ok, File} = file:open("top/data", [read, write, raw, binary]),
    ok = file:write(File, [<<"abc">>, "def", <<"ghi">>]),
    {ok, 2} = file:position(File, 2),
    ok = file:pwrite(File, 7, <<"XYZ">>),
    show(positions, [file:pread(File, 5, 99), file:pread(File, 99, 1), file:position(File, {bof, 4}),
                     file:truncate(File), file:sync(File), file:position(File, {cur, -9})]),
    ok = file:close(File),
    ok = file:write_file("top/data", "+", [append]),
    {ok, Reader} = file:open("top/data", [read, raw]),
    show(appended, [file:read(Reader, 99), file:write(Reader, "x"), file:close(Reader)]).

facts() ->
    Time = {{2001, 2, 3}, {4, 5, 6}},
    ok = file:change_mode("top/data", 8#444),
    ok = file:change_time("top/data", Time),
    {ok, #file_info{mode = Mode} = Info} = file:read_file_info("top/data"),
    show(facts, {Info#file_info.size, Info#file_info.type, Info#file_info.mtime, Mode band 8#777}),
    ok = file:change_mode("top/data", 8#644),
    ok = file:make_link("top/data", "top/twin"),
    {ok, #file_info{links = Links}} = file:read_file_info("top/twin"),
    ok = file:rename("top/twin", "top/é∑.txt"),
    show(linked, {Links, file:read_file("top/é∑.txt")}).

folders() ->
    {ok, Before} = file:get_cwd(),
    ok = file:set_cwd("top"),
    show(folder, {file:get_cwd() =:= {ok, filename:join(Before, "top")}, filename:pathtype(Before)}),
    ok = file:set_cwd(Before).

tables() ->
    {ok, Table} = dets:open_file(table, [{file, "top/table"}]),
    ok = dets:insert(Table, [{Key, Key * Key} || Key <- lists:seq(1, 500)]),
    ok = dets:close(Table),
    {ok, Again} = dets:open_file("top/table"),
    show(dets, {dets:lookup(Again, 321), dets:close(Again)}).

carried_names() ->
    {ok, Names} = file:list_dir(filename:join(code:lib_dir(kernel), "ebin")),
    Names.

show(Name, Value) -> io:format("~w: ~w~n", [Name, Value]).
