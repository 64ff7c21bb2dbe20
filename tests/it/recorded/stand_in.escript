#!/usr/bin/env escript
%% Records a run of a build tool in the current folder, or with `none` for the tool replays the next.
%%
%% A recording has one term for each run: what the tool was asked, what it answered, and how it
%% changed the files. A `.beam` file is recorded as the way to compile it, and the tool's own
%% scripts and caches as empty files. Comments are left out.
-mode(interpret).
-include_lib("kernel/include/file.hrl").

-define(COUNTER, ".bin/runs").
-define(LARGEST_TEXT, 1000).

main(["none", Recording | Arguments]) ->
    ok = file:write_file(?COUNTER, ".", [append]),
    {ok, Text} = file:read_file(Recording),
    ok = file:write_file(".bin/recording", string:replace(Text, "$PROJECT", here(), all)),
    {ok, Runs} = file:consult(".bin/recording"),
    Request = request(Arguments),
    #{request := Request, changes := Changes, answer := Answer, status := Status, output := Output} =
        lists:nth(filelib:file_size(?COUNTER), Runs),
    lists:foreach(fun replay/1, Changes),
    [ok = file:write_file(beside_config("answer"), format("~tp.~n", [Answer])) || Answer =/= []],
    io:put_chars(Output),
    halt(Status);
main([Tool, Recording | Arguments]) ->
    Before = state(),
    Port = open_port({spawn_executable, Tool}, [{args, Arguments}, binary, exit_status, stderr_to_stdout]),
    {Status, Output} = await(Port, <<>>),
    After = state(),
    Changes = [{delete, Path} || Path := _ <- Before, not is_map_key(Path, After)]
        ++ [change(Path, Now) || Path := Now <- After, maps:get(Path, Before, none) =/= Now],
    Run = format("#{request => ~0tp,~n  status => ~w, output => ~0tp,~n  answer => [~ts],~n  changes => [~ts]}.~n",
                 [request(Arguments), Status, [Output || Status =/= 0], rows(answer()),
                  rows(lists:sort(fun(A, B) -> {rank(A), A} =< {rank(B), B} end, Changes))]),
    ok = file:write_file(Recording, string:replace(Run, here(), "$PROJECT", all), [append]),
    io:put_chars(Output),
    halt(Status).

here() -> element(2, file:get_cwd()).

format(Format, Arguments) -> unicode:characters_to_binary(io_lib:format(Format, Arguments)).

rows(Terms) -> lists:join(",", [io_lib:format("~n    ~0tp", [Term]) || Term <- Terms]).

beside_config(Name) -> filename:join(filename:dirname(os:getenv("REBAR_CONFIG", ".bin/none")), Name).

consult(Name) ->
    case file:consult(beside_config(Name)) of {ok, Terms} -> Terms; {error, enoent} -> [] end.

request(Arguments) -> {Arguments, consult("question")}.

%% Without what depends on the machine.
answer() ->
    IsLocal = fun({_, <<"/", _/binary>>}) -> false; (_) -> true end,
    [if Key =:= inputs -> {Key, lists:filter(IsLocal, Value)}; true -> {Key, Value} end
     || Answer <- consult("answer"), {Key, Value} <- Answer].

await(Port, Output) ->
    receive
        {Port, {data, More}} -> await(Port, <<Output/binary, More/binary>>);
        {Port, {exit_status, Status}} -> {Status, Output}
    end.

%%% Files

state() -> maps:from_list(below(".")).

%% Hidden files are the test's, git's or the tool's own. Gleam's entry module is Gleam's own too.
below(Folder) ->
    {ok, Names} = file:list_dir(Folder),
    lists:append([entry(filename:join(Folder, Name))
                  || Name <- Names, hd(Name) =/= $., string:find(Name, "@@") =:= nomatch]).

entry(Path) ->
    case file:read_link_info(Path) of
        {ok, #file_info{type = symlink}} -> [{Path, {link, element(2, file:read_link(Path))}}];
        {ok, #file_info{type = directory}} -> case below(Path) of [] -> [{Path, folder}]; All -> All end;
        {ok, #file_info{mode = Mode}} -> [{Path, {file, Mode band 8#777, element(2, file:read_file(Path))}}]
    end.

change(Path, folder) ->
    {folder, Path};
change(Path, {link, Target}) ->
    {link, Path, Target};
change(Path, {file, _, <<"FOR1", _/binary>> = Beam}) ->
    {ok, {_, [{compile_info, Info}]}} = beam_lib:chunks(Beam, [compile_info]),
    {compile, Path, proplists:get_value(source, Info), proplists:get_value(options, Info)};
change(Path, {file, Mode, Bytes}) ->
    IsText = byte_size(Bytes) =< ?LARGEST_TEXT andalso io_lib:printable_unicode_list(unicode:characters_to_list(Bytes)),
    {file, Path, Mode, if IsText -> re:replace(Bytes, "^(##|%%).*\n", "", [global, multiline, {return, binary}]); true -> <<>> end}.

rank(Change) -> maps:get(element(1, Change), #{delete => 0, compile => 2}, 1).

%% A folder that is no longer empty is among the deleted, and stays.
replay({delete, Path}) ->
    _ = file:delete(Path) =:= ok orelse file:del_dir(Path);
replay({folder, Path}) ->
    ok = filelib:ensure_path(Path);
replay({link, Path, Target}) ->
    ok = filelib:ensure_dir(Path),
    ok = file:make_symlink(Target, Path);
replay({compile, Path, Source, Options}) ->
    {ok, _, Beam} = compile:noenv_file(Source, [binary, no_copt, no_ssa_opt | Options -- [return]]),
    replay({file, Path, 8#644, Beam});
replay({file, Path, Mode, Bytes}) ->
    ok = filelib:ensure_dir(Path),
    ok = file:write_file(Path, Bytes),
    ok = file:change_mode(Path, Mode).
