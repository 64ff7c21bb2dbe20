%% Prepares for tests that take part in distribution, or that start other nodes.
-module(erlcast_run_nodes).
-export([prepare/0]).

-spec prepare() -> ok.
prepare() ->
    share(?ERLCAST_LIBRARIES, erlcast_run_tests:path(?ERLCAST_LIBRARY_FOLDER)),
    name(maps:from_list(lists:reverse(?ERLCAST_NODE))).

%% `slave` starts OTP's own `erl`, as `peer` can, and that cannot see the modules in this program.
share([], _) ->
    ok;
share(Libraries, Folder) ->
    Grouped = maps:groups_from_list(fun({Name, _}) -> Name end, fun({_, Modules}) -> Modules end, Libraries),
    Paths = [[" \"", write(Name, lists:append(Modules), filename:join(Folder, Name)), "\""]
             || Name := Modules <- Grouped],
    true = os:putenv("ERL_ZFLAGS", lists:flatten([os:getenv("ERL_ZFLAGS", ""), " -pz", Paths])),
    ok.

%% Makes a folder like the one that rebar3 has for an application, and returns its `ebin`.
write(Name, Modules, Folder) ->
    Ebin = filename:join(Folder, "ebin"),
    make_on_disk(Ebin),
    Resources = [{filename:basename(File), Text}
                 || File <- [code:where_is_file(lists:concat([Name, ".app"]))], is_list(File),
                    {ok, Text} <- [file:read_file(File)]],
    Files = Resources ++ [{filename:basename(File), Beam}
                          || Module <- Modules, {_, Beam, File} <- [code:get_object_code(Module)]],
    {ok, Present} = file:list_dir(Ebin),
    _ = [file:delete(filename:join(Ebin, File)) || File <- Present, not lists:keymember(File, 1, Files)],
    _ = [ok = file:write_file(filename:join(Ebin, File), Bytes) || {File, Bytes} <- Files],
    _ = [file:make_symlink(filename:join(code:lib_dir(Name), Part), filename:join(Folder, Part))
         || Resources =/= [], Part <- ["include", "priv", "src", "test"]],
    Ebin.

%% `filelib:ensure_path/1` would be content with the folder that this program carries.
make_on_disk(Folder) ->
    case file:make_dir(Folder) of
        {error, enoent} ->
            make_on_disk(filename:dirname(Folder)),
            ok = file:make_dir(Folder);
        _ ->
            ok
    end.

name(#{name := Name} = Settings) -> start(Name, longnames, Settings);
name(#{sname := Name} = Settings) -> start(Name, shortnames, Settings);
name(#{}) -> ok.

start(_, _, _) when node() =/= nonode@nohost ->
    ok;
start(Name, Domain, Settings) ->
    Epmd = filename:join([code:root_dir(), "bin", "epmd"]),
    _ = is_epmd_running() orelse os:cmd("\"" ++ Epmd ++ "\" -daemon") =/= [] orelse await_epmd(50),
    case net_kernel:start(Name, #{name_domain => Domain}) of
        {ok, _} ->
            _ = [erlang:set_cookie(Cookie) || #{setcookie := Cookie} <- [Settings]],
            ok;
        {error, _} ->
            %% As under rebar3, the tests that do not need it can still run.
            io:format(standard_error, "warning: the node could not take the name `~ts`~n", [Name])
    end.

await_epmd(Tries) ->
    Tries =:= 0 orelse is_epmd_running() orelse (timer:sleep(100) =:= ok andalso await_epmd(Tries - 1)).

is_epmd_running() ->
    element(1, erl_epmd:names({127, 0, 0, 1})) =:= ok.
