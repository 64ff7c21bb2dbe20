%% The sockets under `gen_tcp`, `gen_udp` and `inet`. Each operation runs in the calling process,
%% which waits for a message only if the socket is not ready.
%%
%% OTP's module only encodes requests for a driver that is part of BEAM, so there is none to run.
-module(prim_inet).
-export([open/3, open/4, fdopen/4, fdopen/5, bind/3, listen/1, listen/2, close/1, shutdown/2]).
-export([connect/3, connect/4, accept/1, accept/2, accept/3, async_accept/2]).
-export([send/2, send/3, send_unframed/2, sendto/4]).
-export([recv/2, recv/3, async_recv/3, recvfrom/2, recvfrom/3, unrecv/2]).
-export([setopt/3, setopts/2, getopt/2, getopts/2, is_sockopt_val/2, getstat/2]).
-export([getfd/1, getstatus/1, gettype/1, peername/1, peernames/1, sockname/1, socknames/1]).

-type result(Value) :: {ok, Value} | {error, atom()}.
-type status() :: ok | {error, atom()}.

-define(IS_TIMEOUT(Time), (Time =:= infinity orelse is_integer(Time, -1, 16#ffffffff))).
-define(BACKLOG, 5).
%% How long `close/1` waits for a peer that reads nothing, and for one that reads slowly.
-define(STALL_TIME, 5_000).
-define(CLOSE_TIME, 180_000).

%%% Opening and closing

-spec open(atom(), inet | inet6 | local, atom()) -> result(port()).
open(Protocol, Family, Type) ->
    erlcast:socket_open(fun erlcast_port:serve/0, Protocol, Family, Type).

-spec open(atom(), inet | inet6 | local, atom(), list()) -> result(port()).
open(Protocol, Family, Type, Options) ->
    configure(open(Protocol, Family, Type), Options).

-spec fdopen(atom(), inet | inet6 | local, atom(), integer()) -> result(port()).
fdopen(_Protocol, Family, Type, File) when is_integer(File) ->
    erlcast:socket_open(fun erlcast_port:serve/0, File, Family, Type).

-spec fdopen(atom(), inet | inet6 | local, atom(), integer(), boolean()) -> result(port()).
fdopen(Protocol, Family, Type, File, _IsBound) ->
    fdopen(Protocol, Family, Type, File).

configure({ok, Socket}, [_ | _] = Options) ->
    case setopts(Socket, Options) of
        ok -> {ok, Socket};
        Error -> close(Socket), Error
    end;
configure(Result, _) ->
    Result.

-spec bind(port(), term(), integer()) -> result(inet:port_number()).
bind(Socket, Address, Port) when is_port(Socket) ->
    erlcast:socket_bind(Socket, address(Address, Port)).

-spec listen(port()) -> status().
listen(Socket) ->
    listen(Socket, ?BACKLOG).

-spec listen(port(), integer()) -> status().
listen(Socket, Backlog) when is_port(Socket), is_integer(Backlog) ->
    erlcast:socket_listen(Socket, Backlog).

-spec shutdown(port(), read | write | read_write) -> status().
shutdown(Socket, How) when is_port(Socket), How =:= read orelse How =:= write
                                            orelse How =:= read_write ->
    erlcast:socket_shutdown(Socket, How).

%% What is still queued after the wait goes on being written in the background.
-spec close(port()) -> ok.
close(Socket) when is_port(Socket) ->
    case erlcast:socket_drain(Socket) of
        {error, _} -> ok;
        {Reference, false} -> drain(Socket, Reference, ?CLOSE_TIME);
        {Reference, Seconds} -> drain(Socket, Reference, max(0, Seconds) * 1000);
        ok -> ok
    end,
    unlink(Socket),
    erlcast:socket_close(Socket),
    receive {'EXIT', Socket, _} -> ok after 0 -> ok end.

drain(Socket, Reference, Time) ->
    Before = getstat(Socket, [send_pend]),
    receive
        {inet_async, Socket, Reference, _} -> ok
    after min(Time, ?STALL_TIME) ->
        case Time > ?STALL_TIME andalso getstat(Socket, [send_pend]) =/= Before of
            true -> drain(Socket, Reference, Time - ?STALL_TIME);
            false -> await(Socket, Reference, 0)
        end
    end.

%%% Connecting

-spec connect(port(), term(), timeout()) -> status().
connect(Socket, Address, Timeout) when is_map(Address); tuple_size(Address) =:= 2 ->
    connect(Socket, Address, 0, Timeout);
connect(Socket, Ip, Port) ->
    connect(Socket, Ip, Port, infinity).

-spec connect(port(), term(), integer(), timeout()) -> status().
connect(Socket, Address, Port, Timeout) when ?IS_TIMEOUT(Timeout) ->
    await(Socket, erlcast:socket_connect(Socket, address(Address, Port)), Timeout);
connect(_, _, _, _) ->
    {error, einval}.

-spec accept(port()) -> result(port()).
accept(Listener) ->
    accept(Listener, infinity, []).

-spec accept(port(), timeout() | list()) -> result(port()).
accept(Listener, Inherited) when is_list(Inherited) -> accept(Listener, infinity, Inherited);
accept(Listener, Timeout) -> accept(Listener, Timeout, []).

%% The new socket has all the listener's options already, but for `active`.
-spec accept(port(), timeout(), list()) -> result(port()).
accept(Listener, Timeout, _Inherited) when is_port(Listener), ?IS_TIMEOUT(Timeout) ->
    Accepted = await(Listener, erlcast:socket_accept(Listener, true), Timeout),
    case getopt(Listener, active) of
        {ok, Active} when Active =/= false -> configure(Accepted, [{active, Active}]);
        _ -> Accepted
    end.

-spec async_accept(port(), timeout() | -1) -> result(reference()).
async_accept(Listener, Timeout) when ?IS_TIMEOUT(Timeout) ->
    expire(Listener, erlcast:socket_accept(Listener, false), Timeout).

%%% Sending

-spec send(port(), iodata()) -> status().
send(Socket, Data) when is_port(Socket) ->
    sent(Socket, erlcast:socket_send(Socket, Data, true)).

-spec send(port(), iodata(), [nosuspend]) -> status().
send(Socket, Data, []) ->
    send(Socket, Data);
send(Socket, Data, Options) when is_list(Options) ->
    case lists:member(nosuspend, Options) andalso getstatus(Socket) of
        {ok, [busy | _]} -> {error, busy};
        _ -> send(Socket, Data)
    end.

%% Without the header that the option `packet` asks for.
-spec send_unframed(port(), iodata()) -> status().
send_unframed(Socket, Data) when is_port(Socket) ->
    sent(Socket, erlcast:socket_send(Socket, Data, false)).

sent(Socket, {Reference, Timeout}) when is_reference(Reference) -> await(Socket, Reference, Timeout);
sent(_, Result) -> Result.

-spec sendto(port(), term(), list() | integer(), iodata()) -> status().
sendto(Socket, Address, Ancillary, Data) when is_port(Socket), is_list(Ancillary) ->
    erlcast:socket_send_to(Socket, address(Address, 0), Ancillary, Data);
sendto(Socket, Ip, Port, Data) when is_integer(Port) ->
    sendto(Socket, {Ip, Port}, [], Data).

%%% Receiving

-spec recv(port(), non_neg_integer()) -> result(term()).
recv(Socket, Length) ->
    recv(Socket, Length, infinity).

-spec recv(port(), non_neg_integer(), timeout()) -> result(term()).
recv(Socket, Length, Timeout)
        when is_port(Socket), is_integer(Length), Length >= 0, ?IS_TIMEOUT(Timeout) ->
    await(Socket, erlcast:socket_receive(Socket, Length, true), Timeout).

-spec async_recv(port(), non_neg_integer(), timeout() | -1) -> result(reference()).
async_recv(Socket, Length, Timeout) when ?IS_TIMEOUT(Timeout) ->
    expire(Socket, erlcast:socket_receive(Socket, Length, false), Timeout).

-spec recvfrom(port(), non_neg_integer()) -> result(tuple()).
recvfrom(Socket, Length) ->
    recvfrom(Socket, Length, infinity).

-spec recvfrom(port(), non_neg_integer(), timeout()) -> result(tuple()).
recvfrom(Socket, Length, Timeout)
        when is_integer(Length), Length >= 0, ?IS_TIMEOUT(Timeout), Timeout =/= -1 ->
    recv(Socket, 0, Timeout);
recvfrom(_, _, _) ->
    {error, einval}.

-spec unrecv(port(), iodata()) -> status().
unrecv(Socket, Data) ->
    erlcast:socket_put_back(Socket, Data).

%%% Waiting. A reference gets exactly one answer, which after a timeout it is made to get at once.

await(Socket, Reference, -1) ->
    await(Socket, Reference, infinity);
await(Socket, Reference, Timeout) when is_reference(Reference) ->
    receive
        {inet_async, Socket, Reference, Result} -> Result
    after Timeout ->
        erlcast:socket_cancel(Socket, Reference),
        await(Socket, Reference, infinity)
    end;
await(_, Result, _) ->
    Result.

expire(_, {error, _} = Error, _) ->
    Error;
expire(_, Reference, Timeout) when Timeout =:= infinity; Timeout =:= -1 ->
    {ok, Reference};
expire(Socket, Reference, Timeout) ->
    _ = spawn(fun() ->
                  Monitor = monitor(port, Socket),
                  receive
                      {'DOWN', Monitor, _, _, _} -> ok
                  after Timeout -> erlcast:socket_cancel(Socket, Reference)
                  end
              end),
    {ok, Reference}.

%%% Options and facts

-spec setopt(port(), atom(), term()) -> status().
setopt(Socket, Name, Value) ->
    setopts(Socket, [{Name, Value}]).

-spec setopts(port(), list()) -> status().
setopts(Socket, Options) when is_port(Socket) ->
    erlcast:socket_set(Socket, Options).

-spec getopt(port(), atom()) -> result(term()).
getopt(Socket, Name) when is_atom(Name) ->
    maybe {ok, [{_, Value}]} ?= getopts(Socket, [Name]), {ok, Value} end.

-spec getopts(port(), list()) -> result(list()).
getopts(Socket, Names) when is_port(Socket), is_list(Names) ->
    erlcast:socket_get(Socket, Names).

-spec is_sockopt_val(atom(), term()) -> boolean().
is_sockopt_val(Name, Value) ->
    erlcast:socket_is_option({Name, Value}).

-spec getstat(port(), [atom()]) -> result([{atom(), integer()}]).
getstat(Socket, Names) when is_port(Socket), is_list(Names) ->
    erlcast:socket_statistics(Socket, Names).

-spec getfd(port()) -> result(integer()).
getfd(Socket) when is_port(Socket) ->
    erlcast:socket_describe(Socket, fd).

-spec getstatus(port()) -> result([atom()]).
getstatus(Socket) when is_port(Socket) ->
    erlcast:socket_describe(Socket, status).

-spec gettype(port()) -> result({atom(), stream | dgram}).
gettype(Socket) when is_port(Socket) ->
    erlcast:socket_describe(Socket, type).

-spec peername(port()) -> result(tuple()).
peername(Socket) when is_port(Socket) ->
    erlcast:socket_describe(Socket, peer).

-spec peernames(port()) -> result([tuple()]).
peernames(Socket) ->
    maybe {ok, Address} ?= peername(Socket), {ok, [Address]} end.

-spec sockname(port()) -> result(tuple()).
sockname(Socket) when is_port(Socket) ->
    erlcast:socket_describe(Socket, name).

-spec socknames(port()) -> result([tuple()]).
socknames(Socket) ->
    maybe {ok, Address} ?= sockname(Socket), {ok, [Address]} end.

%% An address in the form that the natives take. `Port` counts only beside a bare host.
address(#{family := local, path := Path}, _) ->
    address({local, Path}, 0);
address(#{} = Address, _) ->
    #{addr := Host, port := Port, flowinfo := Flow, scope_id := Scope} =
        maps:merge(#{addr => any, port => 0, flowinfo => 0, scope_id => 0}, Address),
    {Host, Port, Flow, Scope};
address({local, Path}, _) when is_list(Path) ->
    try {local, unicode:characters_to_binary(Path, unicode, file:native_name_encoding())}
    catch error:badarg -> invalid
    end;
address({Family, Address}, _) when Family =:= inet; Family =:= inet6 ->
    Address;
address({_, _} = Address, _) ->
    Address;
address(Host, Port) ->
    {Host, Port}.
