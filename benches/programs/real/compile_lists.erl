%% Has OTP's compiler compile the module `lists` of the installed OTP.
-module(compile_lists).
-export([main/1]).

main([]) ->
    main(["3"]);
main([Rounds]) ->
    Source = filename:join([code:root_dir(), "lib", stdlib(), "src", "lists.erl"]),
    Beams = [compile(Source) || _ <- lists:seq(1, list_to_integer(Rounds))],
    [Beam] = lists:usort(Beams),
    {ok, {lists, [{exports, Exports}]}} = beam_lib:chunks(Beam, [exports]),
    io:format("has foldl/3: ~w~n", [lists:member({foldl, 3}, Exports)]).

stdlib() ->
    {ok, Version} = application:get_key(stdlib, vsn),
    "stdlib-" ++ Version.

compile(Source) ->
    {ok, lists, Beam} = compile:file(Source, [binary, deterministic, report_errors]),
    Beam.
