%% `file:sendfile/2,5` to a port, by reading and sending, so that it queues and waits as any send does.
%% OTP's own lends the file to BEAM's socket driver. The same goes for the module `socket` where the
%% system has no call for it.
-module(erlcast_sendfile).
-erlcast_overrides(file).
-export([sendfile/8]).

-spec sendfile(term(), term(), integer(), integer(), pos_integer(), [], [], list()) ->
          {ok, non_neg_integer()} | {error, atom()}.
sendfile({file_descriptor, _, _} = File, Socket, Offset, Length, Chunk, [], [], _)
        when is_integer(Offset), is_integer(Length), is_port(Socket) orelse is_function(Socket, 1) ->
    case is_function(Socket) orelse erlang:port_info(Socket, connected) of
        _ when Offset < 0; Length < 0; Chunk < 1 -> {error, einval};
        undefined -> {error, einval};
        {connected, Owner} when Owner =/= self() -> {error, not_owner};
        _ when Length =:= 0 -> copy(File, Socket, Offset, 1 bsl 63, Chunk, 0);
        _ -> copy(File, Socket, Offset, Length, Chunk, 0)
    end;
sendfile({file_descriptor, _, _} = File, {'$socket', _} = Socket, Offset, Length, Chunk, [], [], Options)
        when is_integer(Offset), is_integer(Length) ->
    try socket:sendfile(Socket, File, Offset, Length, infinity)
    catch error:notsup ->
        sendfile(File, fun(Data) -> socket:send(Socket, Data) end, Offset, Length, Chunk, [], [], Options)
    end;
sendfile({file_descriptor, _, _} = File, {'$inet', Module, _} = Socket, Offset, Length, Chunk, [], [], Options)
        when is_integer(Offset), is_integer(Length) ->
    case Module:sendfile(Socket, File, Offset, Length) of
        {error, enotsup} ->
            sendfile(File, fun(Data) -> Module:send(Socket, Data) end, Offset, Length, Chunk, [], [], Options);
        Result ->
            Result
    end;
sendfile(_, _, _, _, _, _, _, _) ->
    {error, badarg}.

copy(File, Socket, Offset, Length, Chunk, Sent) ->
    maybe
        {ok, Data} ?= Sent < Length andalso file:pread(File, Offset + Sent, min(Chunk, Length - Sent)),
        ok ?= send(Socket, Data),
        copy(File, Socket, Offset, Length, Chunk, Sent + iolist_size(Data))
    else
        {error, _} = Error -> Error;
        _ -> {ok, Sent}
    end.

send(Socket, Data) when is_port(Socket) -> prim_inet:send_unframed(Socket, Data);
send(Send, Data) -> Send(Data).
