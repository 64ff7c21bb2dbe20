%% One client. It reads a line only when it has answered the last, so a flood waits in the kernel.
-module(kv_connection).
-behaviour(gen_server).
-export([take/1, start_link/1]).
-export([init/1, handle_call/3, handle_cast/2, handle_info/2]).

%% Gives a socket of the caller's to a new connection process.
-spec take(gen_tcp:socket()) -> ok.
take(Socket) ->
    {ok, Connection} = supervisor:start_child(kv_connections, [Socket]),
    _ = gen_tcp:controlling_process(Socket, Connection),
    gen_server:cast(Connection, read).

-spec start_link(gen_tcp:socket()) -> gen_server:start_ret().
start_link(Socket) ->
    gen_server:start_link(?MODULE, Socket, []).

-spec init(Socket) -> {ok, Socket}.
init(Socket) ->
    {ok, Socket}.

-spec handle_call(term(), gen_server:from(), Socket) -> {reply, ignored, Socket}.
handle_call(_, _, Socket) ->
    {reply, ignored, Socket}.

-spec handle_cast(read, Socket) -> {noreply, Socket} | {stop, normal, Socket}.
handle_cast(read, Socket) ->
    read_after(ok, Socket).

-spec handle_info(term(), Socket) -> {noreply, Socket} | {stop, normal, Socket}.
handle_info({tcp, Socket, Line}, Socket) ->
    Words = binary:split(Line, [<<" ">>, <<"\r">>, <<"\n">>], [global, trim_all]),
    read_after(gen_tcp:send(Socket, [answer(Words), $\n]), Socket);
handle_info({tcp_closed, Socket}, Socket) ->
    {stop, normal, Socket};
handle_info({tcp_error, Socket, _}, Socket) ->
    {stop, normal, Socket}.

read_after(Sent, Socket) ->
    case Sent =:= ok andalso inet:setopts(Socket, [{active, once}]) of
        ok -> {noreply, Socket};
        _ -> {stop, normal, Socket}
    end.

answer([<<"ECHO">> | Words]) ->
    lists:join($\s, Words);
answer([<<"SET">>, Key | Words]) ->
    kv_store:store(Key, iolist_to_binary(lists:join($\s, Words))),
    "OK";
answer([<<"GET">>, Key]) ->
    case kv_store:find(Key) of
        {ok, Value} -> ["VALUE ", Value];
        error -> "NONE"
    end;
answer([<<"DEL">>, Key]) ->
    kv_store:remove(Key),
    "OK";
answer(_) ->
    "ERROR the commands are ECHO, SET, GET and DEL".
