%% What bytecode calls to make a native record of another module.
-module(erlcast_records).
-export([exported/2]).

%% The definition of a record and its fields with their defaults, if it exists and is exported.
-spec exported(module(), atom()) -> {tuple(), list()} | false.
exported(Module, Name) ->
    try Module:'-records-'() of
        #{Name := {{_, _, true, _}, _} = Entry} -> Entry;
        #{} -> false
    catch
        error:undef -> false
    end.
