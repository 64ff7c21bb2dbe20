%% Reads the archive of an escript.
%%
%% The request is the archive. The answer is a list with `{Name, Contents, Mode, Modified}` for each
%% file, or `{error, Reason}`.
-module(erlcast_unzip).
-include("erlcast_vm.hrl").
%% None of the user's code runs, so nothing is observed.
-compile(nowarn_unused_function).

answer(Archive, _) ->
    Add = fun(Name, Info, Contents, Files) ->
                  [file(Name, Contents(), Info()) || lists:last(Name) =/= $/] ++ Files
          end,
    try zip:foldl(Add, [], {"archive", Archive}) of
        {ok, Files} -> lists:reverse(Files);
        Error -> Error
    catch
        _:Reason -> {error, Reason}
    end.

%% This module is interpreted, and so has no records.
file(Name, Contents, {file_info, _, _, _, _, Modified, _, Mode, _, _, _, _, _, _}) ->
    {Name, Contents, Mode band 8#777,
     erlang:universaltime_to_posixtime(erlang:localtime_to_universaltime(Modified))}.
