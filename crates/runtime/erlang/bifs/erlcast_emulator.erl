%% What the emulator tells about its modules and its tracing, in a program that loads no code and
%% traces nothing.
-module(erlcast_emulator).
-erlcast_overrides(erlang).
-export([check_old_code/1, check_process_code/2, get_module_info/1, get_module_info/2,
         pre_loaded/0]).
-export([dt_append_vm_tag_data/1, dt_get_tag/0, dt_get_tag_data/0, dt_prepend_vm_tag_data/1,
         dt_put_tag/1, dt_restore_tag/1, dt_spread_tag/1]).
-export([seq_trace_info/1, seq_trace_print/1, seq_trace_print/2]).
-compile({no_auto_import, [check_old_code/1, check_process_code/2, pre_loaded/0]}).

-define(BADARG(Arguments),
        erlang:error(badarg, Arguments, [{error_info, #{module => erl_erts_errors}}])).

%%% Modules

-spec check_process_code(pid(), module()) -> false.
check_process_code(Pid, Module) when is_pid(Pid), is_atom(Module) -> false;
check_process_code(Pid, Module) -> ?BADARG([Pid, Module]).

-spec check_old_code(module()) -> false.
check_old_code(Module) when is_atom(Module) -> false;
check_old_code(Module) -> ?BADARG([Module]).

-spec get_module_info(module()) -> [{atom(), term()}].
get_module_info(Module) ->
    try Module:module_info() catch error:_ -> ?BADARG([Module]) end.

-spec get_module_info(module(), atom()) -> term().
get_module_info(Module, Key) ->
    try Module:module_info(Key) catch error:_ -> ?BADARG([Module, Key]) end.

%% Every module is there from the start.
-spec pre_loaded() -> [module()].
pre_loaded() ->
    erlang:loaded().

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

%%% Sequential tracing, in a process that has no token

-spec seq_trace_info(atom()) -> {atom(), false} | [].
seq_trace_info(Key) when Key =:= label; Key =:= serial ->
    [];
seq_trace_info(Flag) when Flag =:= send; Flag =:= 'receive'; Flag =:= print; Flag =:= timestamp;
                          Flag =:= monotonic_timestamp; Flag =:= strict_monotonic_timestamp ->
    {Flag, false};
seq_trace_info(Other) ->
    ?BADARG([Other]).

-spec seq_trace_print(term()) -> false.
seq_trace_print(_) -> false.

-spec seq_trace_print(term(), term()) -> false.
seq_trace_print(_, _) -> false.
