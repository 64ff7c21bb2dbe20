%% The code server takes an application's name from its folder's, as a release has it. The folders
%% that a program was built from can be called anything.
-module(erlcast_code_server).
-erlcast_overrides(code_server).
-export([get_mods/2, get_name_from_splitted/1]).

-spec get_name_from_splitted([string()]) -> string().
get_name_from_splitted(Parts) ->
    Own = [Name || {Folder, Name} <- map_get(names, erlcast:manifest()),
                   filename:split(prim_file:internal_native2name(Folder)) =:= Parts],
    case {Own, lists:reverse(Parts)} of
        {[Name | _], _} -> Name;
        {[], ["ebin", Folder | _]} -> without_version(Folder);
        {[], [Folder | _]} -> without_version(Folder);
        {[], []} -> ""
    end.

without_version([Char | Rest]) when Char =/= $- -> [Char | without_version(Rest)];
without_version(_) -> "".

%% The modules among a folder's files. Each start asks this of the sticky folders, and OTP's way,
%% through `filename`, is a third of all the calls that the start makes.
-spec get_mods([string()], string()) -> [module()].
get_mods(Files, Extension) ->
    [list_to_atom(Stem) || File <- Files, [_ | _] = Stem <- [stem(File, Extension, [])]].

stem(Extension, Extension, Passed) -> lists:reverse(Passed);
stem([Char | Rest], Extension, Passed) -> stem(Rest, Extension, [Char | Passed]);
stem([], _, _) -> none.
