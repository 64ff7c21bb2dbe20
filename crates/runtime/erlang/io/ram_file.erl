%% Files in memory, which the runtime serves through the NIFs of `prim_file`. OTP's need a driver.
-module(ram_file).
-export([open/2, close/1, read/2, write/2, pread/2, pread/3, pwrite/2, pwrite/3, position/2,
         truncate/1, sync/1, datasync/1, advise/4, allocate/3, copy/3, ipread_s32bu_p32bu/3,
         get_file/1, get_size/1]).

-record(ram, {handle :: reference(), reads :: boolean(), writes :: boolean(), binary :: boolean()}).

-type file() :: {file_descriptor, module(), #ram{}}.
-type error() :: {error, term()}.

-define(OPEN(Ram), {file_descriptor, ?MODULE, Ram}).

-spec open(iodata(), [ram | read | write | binary]) -> {ok, file()} | error().
open(Data, Modes) ->
    [Reads, Writes, Binary] = [lists:member(Mode, Modes) || Mode <- [read, write, binary]],
    maybe
        [] ?= [Mode || Mode <- Modes, not lists:member(Mode, [ram, read, write, binary])],
        {ok, Handle} ?= guarded(fun() -> erlcast:memory_file(Data) end),
        {ok, ?OPEN(#ram{handle = Handle, reads = Reads orelse not Writes, writes = Writes,
                        binary = Binary})}
    else
        {error, _} = Error -> Error;
        [_ | _] -> {error, badarg}
    end.

-spec close(file()) -> ok.
close(?OPEN(#ram{handle = Handle})) ->
    _ = prim_file:close_nif(Handle),
    ok.

-spec read(file(), non_neg_integer()) -> {ok, iodata()} | eof | error().
read(?OPEN(Ram), Size) -> reading(Ram, fun(Handle) -> prim_file:read_nif(Handle, Size) end).

-spec pread(file(), integer(), non_neg_integer()) -> {ok, iodata()} | eof | error().
pread(File, _, 0) ->
    read(File, 0);
pread(?OPEN(Ram), At, Size) ->
    reading(Ram, fun(Handle) -> prim_file:pread_nif(Handle, At, Size) end).

-spec pread(file(), [{integer(), non_neg_integer()}]) -> {ok, [iodata() | eof]} | error().
pread(File, Stretches) ->
    Results = [pread(File, At, Size) || {At, Size} <:- Stretches],
    case lists:keyfind(error, 1, Results) of
        false -> {ok, [case Result of {ok, Data} -> Data; eof -> eof end || Result <- Results]};
        Error -> Error
    end.

-spec write(file(), iodata()) -> ok | error().
write(?OPEN(Ram), Data) -> writing(Ram, Data, fun prim_file:write_nif/2).

-spec pwrite(file(), integer(), iodata()) -> ok | error().
pwrite(_, At, _) when is_integer(At), At >= 1 bsl 31 ->
    {error, einval};
pwrite(?OPEN(Ram), At, Data) ->
    writing(Ram, Data, fun(Handle, Bytes) -> prim_file:pwrite_nif(Handle, At, Bytes) end).

-spec pwrite(file(), [{integer(), iodata()}]) -> ok | error().
pwrite(File, Stretches) -> pwrite_each(File, Stretches, 0).

pwrite_each(_, [], _) ->
    ok;
pwrite_each(File, [{At, Data} | Rest], Done) ->
    case pwrite(File, At, Data) of
        ok -> pwrite_each(File, Rest, Done + 1);
        {error, Reason} when Reason =/= badarg -> {error, {Done, Reason}};
        Error -> Error
    end.

-spec position(file(), file:location()) -> {ok, integer()} | error().
position(?OPEN(#ram{handle = Handle}), {Mark, By}) when is_integer(By), is_atom(Mark) ->
    guarded(fun() -> prim_file:seek_nif(Handle, Mark, By) end);
position(File, At) when is_integer(At) -> position(File, {bof, At});
position(File, Mark) when is_atom(Mark) -> position(File, {Mark, 0});
position(_, _) -> {error, badarg}.

-spec truncate(file()) -> ok | error().
truncate(?OPEN(#ram{writes = false})) -> {error, eacces};
truncate(?OPEN(#ram{handle = Handle})) -> prim_file:truncate_nif(Handle).

-spec sync(file()) -> ok | error().
sync(?OPEN(#ram{handle = Handle})) -> prim_file:sync_nif(Handle, 0).

-spec datasync(file()) -> ok | error().
datasync(File) -> sync(File).

-spec advise(file(), integer(), integer(), file:posix_file_advise()) -> ok | error().
advise(?OPEN(#ram{handle = Handle}), At, Size, Advice) ->
    guarded(fun() -> prim_file:advise_nif(Handle, At, Size, Advice) end).

-spec allocate(file(), integer(), integer()) -> ok | error().
allocate(File, _, _) -> sync(File).

-spec copy(file(), file(), non_neg_integer() | infinity) -> {ok, non_neg_integer()} | error().
copy(Source, Target, Length) -> file:copy_opened(Source, Target, Length).

-spec ipread_s32bu_p32bu(file(), integer(), non_neg_integer() | infinity) -> term().
ipread_s32bu_p32bu(File, At, Most) -> file:ipread_s32bu_p32bu_int(File, At, Most).

-spec get_size(file:fd()) -> {ok, non_neg_integer()} | error().
get_size(?OPEN(#ram{handle = Handle})) ->
    case prim_file:read_handle_info_nif(Handle) of
        {error, _} = Error -> Error;
        Info -> {ok, element(2, Info)}
    end;
get_size(_) ->
    {error, enotsup}.

-spec get_file(file:fd()) -> {ok, iodata()} | error().
get_file({file_descriptor, _, Ram} = File) ->
    maybe {ok, Size} ?= get_size(File), pread(?OPEN(Ram#ram{reads = true}), 0, Size) end.

reading(#ram{reads = false} = Ram, _) ->
    refusal(Ram);
reading(#ram{handle = Handle, binary = Binary}, Read) ->
    case guarded(fun() -> Read(Handle) end) of
        {ok, Bytes} when not Binary -> {ok, binary_to_list(Bytes)};
        Other -> Other
    end.

writing(#ram{handle = Handle, writes = Writes} = Ram, Data, Write) ->
    guarded(fun() ->
                    Bytes = erlang:iolist_to_iovec(Data),
                    if Writes -> Write(Handle, Bytes); true -> refusal(Ram) end
            end).

%% The error for what a file was not opened for, unless it is closed.
refusal(#ram{handle = Handle}) ->
    maybe {ok, _} ?= prim_file:seek_nif(Handle, cur, 0), {error, ebadf} end.

guarded(Call) ->
    try Call() catch error:badarg -> {error, badarg} end.
