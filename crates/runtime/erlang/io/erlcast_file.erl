%% Each process does for itself what OTP's file server would do for it, so none waits for another.
-module(erlcast_file).
-erlcast_overrides(file).
-export([call/2, open/2]).

%% Apart from `call/2`, so that only programs that open files have what serves them.
-spec open(term(), term()) -> {ok, file:io_device()} | {error, term()}.
open(Item, Modes) when is_list(Modes) ->
    case lists:member(raw, Modes) orelse lists:member(ram, Modes) of
        true ->
            file:open(Item, Modes);
        false ->
            Name = file:file_name(Item),
            maybe
                ok ?= file:check_args([Name | Modes]),
                file_io_server:start(self(), Name, Modes)
            end
    end;
open(Item, Mode) ->
    open(Item, file:mode_list(Mode)).

-spec call(atom(), [term()]) -> term().
call(copy, [From, FromModes, To, ToModes, Length]) ->
    Copy = fun(Source) ->
                   with_open(To, [write | ToModes], fun(File) -> copy(Source, File, Length, 0) end)
           end,
    with_open(From, [read | FromModes], Copy);
call(Function, Arguments) ->
    apply(prim_file, Function, Arguments).

with_open(Name, Modes, Use) ->
    maybe
        {ok, File} ?= prim_file:open(Name, [binary | Modes]),
        try Use(File) after prim_file:close(File) end
    end.

%% `Length` is a number, or an atom for no limit.
copy(_, _, Length, Length) ->
    {ok, Length};
copy(Source, Target, Length, Copied) ->
    Block = if is_atom(Length) -> 1 bsl 20; true -> min(Length - Copied, 1 bsl 20) end,
    maybe
        {ok, Bytes} ?= prim_file:read(Source, Block),
        ok ?= prim_file:write(Target, Bytes),
        copy(Source, Target, Length, Copied + byte_size(Bytes))
    else
        eof -> {ok, Copied};
        Error -> Error
    end.
