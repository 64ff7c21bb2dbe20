%% `os:cmd` writes its command to a shell, which finds a carried `priv` only where that is unpacked.
-module(erlcast_os_cmd).
-erlcast_overrides(os).
-export([validate/1]).

%% A command is an atom or a deep list of characters, which may end in zeros. To call the original
%% for that would make `string` native in every program.
-spec validate(term()) -> binary() | string().
validate(Command) when is_atom(Command) ->
    validate(atom_to_list(Command));
validate(Command) ->
    Text = try
               {Chars, Zeros} = lists:splitwith(fun(Char) -> is_integer(Char) andalso Char > 0 end,
                                                lists:flatten(Command)),
               [] = [Other || Other <- Zeros, Other =/= 0],
               <<_/binary>> = unicode:characters_to_binary(Chars)
           catch
               error:_ -> throw(badarg)
           end,
    case {erlcast:unpacked(Text), os:type()} of
        {Reason, _} when is_atom(Reason) -> throw({open_port, Reason});
        %% There the command becomes part of the shell's own command line, which is a string.
        {Placed, {win32, _}} -> unicode:characters_to_list(Placed);
        {Placed, _} -> Placed
    end.
