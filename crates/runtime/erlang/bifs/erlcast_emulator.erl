%% What the emulator tells about its modules, and its tags for DTrace.
-module(erlcast_emulator).
-erlcast_overrides(erlang).
-export([get_module_info/1, get_module_info/2, pre_loaded/0]).
-export([dt_append_vm_tag_data/1, dt_get_tag/0, dt_get_tag_data/0, dt_prepend_vm_tag_data/1,
         dt_put_tag/1, dt_restore_tag/1, dt_spread_tag/1]).
-compile({no_auto_import, [pre_loaded/0]}).

-define(BADARG(Arguments),
        erlang:error(badarg, Arguments, [{error_info, #{module => erl_erts_errors}}])).

%%% Modules

%% Native code has `module_info/0,1` of its own, and in bytecode those call these.
-spec get_module_info(module()) -> [{atom(), term()}].
get_module_info(Module) ->
    try erlang:module_loaded(Module) andalso erlcast:bytecode_info(Module) of
        [Name, Exports, Attributes, Compile, Md5 | _] -> [Name, Exports, Attributes, Compile, Md5];
        false -> native_info(Module, [], [Module])
    catch
        error:badarg -> ?BADARG([Module])
    end.

-spec get_module_info(module(), atom()) -> term().
get_module_info(Module, Key) ->
    try erlang:module_loaded(Module) andalso erlcast:bytecode_info(Module) of
        false -> native_info(Module, [Key], [Module, Key]);
        Items ->
            case lists:keyfind(Key, 1, Items) of
                {_, Value} -> Value;
                false -> ?BADARG([Module, Key])
            end
    catch
        error:badarg -> ?BADARG([Module, Key])
    end.

native_info(Module, Arguments, Given) ->
    try
        true = erlang:function_exported(Module, module_info, length(Arguments)),
        apply(Module, module_info, Arguments)
    catch
        error:_ -> ?BADARG(Given)
    end.

-spec pre_loaded() -> [module()].
pre_loaded() ->
    map_get(preloaded, erlcast:manifest()).

%%% Tags for DTrace, as in an emulator that is built without it

-spec dt_append_vm_tag_data(Data) -> Data.
dt_append_vm_tag_data(Data) -> Data.

-spec dt_prepend_vm_tag_data(Data) -> Data.
dt_prepend_vm_tag_data(Data) -> Data.

-spec dt_get_tag() -> undefined.
dt_get_tag() -> undefined.

-spec dt_get_tag_data() -> undefined.
dt_get_tag_data() -> undefined.

-spec dt_put_tag(term()) -> undefined.
dt_put_tag(_) -> undefined.

-spec dt_restore_tag(term()) -> true.
dt_restore_tag(_) -> true.

-spec dt_spread_tag(term()) -> true.
dt_spread_tag(_) -> true.
