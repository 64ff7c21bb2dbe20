%% The answers of `file` and `os` at their edges.
-module(file_edges).
-export([main/1]).
-include_lib("kernel/include/file.hrl").

main(_) ->
    ok = file:write_file("index", <<3:32, 24:32, 0:32, 0:32, 9:32, 25:32, "abc">>),
    {ok, Index} = file:open("index", [raw, binary]),
    each(Index, [{ipread_s32bu_p32bu, [At, Most]}
                 || {At, Most} <- [{0, 9}, {0, 2}, {8, 9}, {16, 9}, {22, 9}, {-1, 9}, {0, 1 bsl 31}]]),
    each(Index, [{read, [0]}, {read, [1 bsl 20]}, {read, [0]}, {pread, [1, 0]}, {pread, [-1, 1]},
                 {pread, [a, 1]}, {pread, [1.0, 1]}, {position, [{cur, -99}]}, {position, [{top, 1}]},
                 {position, [1 bsl 70]}, {position, [a]}, {write, ["x"]}, {truncate, []},
                 {advise, [0, 0, random]}, {advise, [0, 0, odd]}, {advise, [-1, 0, random]},
                 {allocate, [0, 9]}, {close, []}, {close, []}, {pread, [0, 1]}, {sync, []}]),
    {ok, Out} = file:open("out", [raw, write]),
    each(Out, [{read, [1]}, {pread, [0, 1]}, {pwrite, [-1, "x"]}, {pwrite, [[{0, "a"}, {-1, "b"}]]},
               {allocate, [0, 9]}, {datasync, []}, {position, [eof]}, {close, []}]),
    [begin
         {ok, Ram} = file:open("hello", [ram | Modes]),
         each(Ram, [{read, [2]}, {write, ["y"]}, {write, [[a]]}, {pread, [[{0, 2}, {5, 1}]]},
                    {position, [{eof, -1}]}, {truncate, []}, {position, [-1]}, {pread, [0, 9]},
                    {close, []}, {read, [1]}])
     end || Modes <- [[], [read, write, binary], [write]]],
    show([file:open("x", [ram, append]), file:open([a], [ram]), file:open("index", [raw, directory]),
          element(1, file:open(".", [raw, directory])), file:open(".", [raw]), file:open("", [read]),
          file:open("index", [{encoding, odd}]), file:open(1, [read]), file:open("index", odd)]),
    ok = file:make_dir("dir"),
    ok = file:write_file(<<"dir/", 255>>, ""),
    show([file:list_dir_all("dir"), file:delete("dir"), file:rename("dir", "index"), file:altname("dir"),
          file:rename("dir", "dir/in"), file:get_cwd("c:"), file:copy("none", "x"), file:copy("index", "dir"),
          file:copy("index", "x", 0), file:read_file([i, "nd", [$e | x]]), file:make_link("none", "x"),
          file:set_cwd(<<255>>), file:read_file(<<"a", 0>>), file:change_mode("none", 0)]),
    ok = file:change_mode("out", 8#1644),
    {ok, #file_info{mode = Mode, type = Type}} = file:read_file_info("out"),
    show({Mode, Type, (element(2, file:read_file_info("/dev/null")))#file_info.type}),
    show([erl_prim_loader:read_file("x"), erl_prim_loader:list_dir("none")]),
    show([attempt(fun() -> apply(os, Function, Arguments) end)
          || {Function, Arguments} <- [{putenv, ["EDGE", "é=✓"]}, {getenv, ["EDGE"]}, {getenv, [""]},
                                       {getenv, ["A=B"]}, {getenv, [edge]}, {getenv, [<<"EDGE">>]},
                                       {putenv, ["EDGE", [0]]}, {putenv, ["", "x"]},
                                       {putenv, ["EDGE", ""]}, {getenv, ["EDGE"]},
                                       {unsetenv, ["EDGE"]}, {getenv, ["EDGE", none]},
                                       {set_signal, [sigkill, ignore]}, {set_signal, [sighup, odd]},
                                       {set_signal, [sighup, ignore]}]]).

each(File, Calls) ->
    [show({Call, apply(file, Function, [File | Arguments])}) || {Function, Arguments} = Call <- Calls].

attempt(Fun) -> try Fun() catch Class:Reason -> {Class, Reason} end.

show(Term) -> io:format("~0tp~n", [Term]).
