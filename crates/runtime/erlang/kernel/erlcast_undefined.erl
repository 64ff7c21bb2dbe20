%% The end of a call of a function that does not exist. If another build would have it, this says
%% which. The runtime comes here directly when no error handler could help.
-module(erlcast_undefined).
-erlcast_overrides(error_handler).
-export([crash/3]).

-spec crash(module(), atom(), [term()]) -> no_return().
crash(Module, Function, Arguments) ->
    try
        error(undef)
    catch
        error:undef:Trace ->
            is_optional(Module, tl(Trace)) orelse advise(Module, Function, length(Arguments)),
            erlang:raise(error, undef, [{Module, Function, Arguments, []} | tl(Trace)])
    end.

%% `net_kernel` makes a node's creation with `rand` if it finds no `crypto`.
is_optional(crypto, [{net_kernel, _, _, _} | _]) -> true;
is_optional(_, _) -> false.

%% `logger` finds out by calling them whether a handler has these.
advise(_, Function, _) when Function =:= adding_handler; Function =:= changing_config;
                            Function =:= filter_config; Function =:= removing_handler ->
    ok;
%% So does an application's master.
advise(_, prep_stop, 1) ->
    ok;
advise(Module, Function, Arity) ->
    #{is_closed := IsClosed, left_out := LeftOut} = erlcast:manifest(),
    Word = <<" ", (atom_to_binary(Module))/binary, " ">>,
    case [Name || IsClosed orelse not erlang:module_loaded(Module),
                  {Name, Modules} <- LeftOut, has(Modules, Word)] of
        [] ->
            ok;
        _ when IsClosed ->
            once({Module, Function, Arity},
                 "erlcast: `~tw:~tw/~w` is not in this program. If it exists, build with "
                 "`--keep ~tw:~tw/~w`, or `--keep ~tw` for the whole module.~n",
                 [Module, Function, Arity, Module, Function, Arity, Module]);
        [Application | _] ->
            once(Application,
                 "erlcast: `~tw` is in OTP's application `~ts`, which this program does not carry. "
                 "Build with `--keep-app ~ts`.~n",
                 [Module, Application, Application])
    end.

%% `binary:match/2` would be a twentieth of the smallest program.
has(Text, Word) when binary_part(Text, 0, byte_size(Word)) =:= Word -> true;
has(<<_, Rest/binary>>, Word) -> has(Rest, Word);
has(<<>>, _) -> false.

once(Subject, Format, Arguments) ->
    case persistent_term:get({?MODULE, Subject}, untold) of
        untold ->
            persistent_term:put({?MODULE, Subject}, told),
            erlcast_report:complain(Format, Arguments);
        told ->
            ok
    end.
