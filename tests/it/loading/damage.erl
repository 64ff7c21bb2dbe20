%% Prepares each of OTP's modules, and damaged copies of the smaller ones.
-module(damage).
-export([main/1]).

main([Rounds, Seed]) ->
    logger:set_primary_config(level, none),
    rand:seed(exsss, list_to_integer(Seed)),
    Files = filelib:wildcard(filename:join(code:lib_dir(), "*/ebin/*.beam")),
    true = length(Files) > 1000,
    lists:foreach(fun(File) -> check(File, list_to_integer(Rounds)) end, Files),
    io:format("ok~n").

check(File, Rounds) ->
    {ok, Whole} = file:read_file(File),
    {ok, Module, Chunks} = beam_lib:all_chunks(Whole),
    {File, true} = {File, is_reference(erlang:prepare_loading(Module, Whole))},
    {ok, Beam} = beam_lib:build_module([C || {Name, _} = C <- Chunks, Name =/= "Dbgi", Name =/= "Docs"]),
    [begin
         {error, badfile} = erlang:prepare_loading(Module, binary_part(Beam, 0, place(Beam) - 1)),
         case erlang:prepare_loading(Module, damaged(Beam, rand:uniform(4))) of
             {error, badfile} -> ok;
             Prepared when is_reference(Prepared) -> ok
         end
     end || byte_size(Beam) < 8000, _ <- lists:seq(1, Rounds)].

damaged(Beam, 0) ->
    Beam;
damaged(Beam, Count) ->
    At = place(Beam) - 1,
    <<Before:At/binary, Old, After/binary>> = Beam,
    Choices = {0, 255, Old + 1, Old - 1, Old + 16, Old bxor 8, rand:uniform(256)},
    damaged(<<Before/binary, (element(rand:uniform(7), Choices)), After/binary>>, Count - 1).

place(Beam) -> rand:uniform(byte_size(Beam)).
