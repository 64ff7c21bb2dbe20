%% Reads Common Test's specifications, since the suites that they name have to be compiled.
%%
%% The request is a list of files. The answer is `{ok, Folders}` or `{error, Text}`.
-module(erlcast_specs).
-include("erlcast_vm.hrl").
%% None of the user's code runs, so nothing is observed.
-compile(nowarn_unused_function).

answer(Files, _) ->
    Specs = [unicode:characters_to_list(File, file:native_name_encoding()) || File <- Files],
    %% One specification can include others, so no answer is kept.
    note([outside | [{file, Spec} || Spec <- Specs]]),
    try ct_testspec:get_tests(Specs) of
        {ok, Tests} ->
            {ok, lists:usort([element(1, Run) || {_, Nodes} <- Tests, {_, Runs, _} <- Nodes,
                                                 Run <- Runs])};
        Error ->
            failed(Error)
    catch
        _:Error -> failed(Error)
    end.

failed({error, Why}) ->
    failed(Why);
failed(Why) ->
    Text = io_lib:format("Common Test cannot read the specification: ~0tp", [Why]),
    {error, unicode:characters_to_binary(Text)}.
