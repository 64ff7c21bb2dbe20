%% Owns the listening socket, which therefore stays open when the acceptor is restarted.
-module(kv_listener).
-behaviour(gen_server).
-export([start_link/1, start_acceptor/0, port/0]).
-export([init/1, handle_call/3, handle_cast/2]).

-spec start_link(inet:port_number()) -> gen_server:start_ret().
start_link(Port) ->
    gen_server:start_link({local, ?MODULE}, ?MODULE, Port, []).

-spec start_acceptor() -> {ok, pid()}.
start_acceptor() ->
    Listener = gen_server:call(?MODULE, socket),
    {ok, proc_lib:spawn_link(fun() -> accept(Listener) end)}.

-spec port() -> inet:port_number().
port() ->
    {ok, Port} = inet:port(gen_server:call(?MODULE, socket)),
    Port.

accept(Listener) ->
    case gen_tcp:accept(Listener) of
        {ok, Socket} -> kv_connection:take(Socket);
        {error, Reason} when Reason =:= emfile; Reason =:= enfile -> timer:sleep(100)
    end,
    accept(Listener).

-spec init(inet:port_number()) -> {ok, gen_tcp:socket()} | {stop, term()}.
init(Port) ->
    Options = [binary, {ip, loopback}, {packet, line}, {active, false}, {reuseaddr, true},
               {backlog, 1024}, {nodelay, true}, {send_timeout, 30_000}],
    case gen_tcp:listen(Port, Options) of
        {ok, Listener} -> {ok, Listener};
        {error, Reason} -> {stop, Reason}
    end.

-spec handle_call(socket, gen_server:from(), Socket) -> {reply, Socket, Socket}.
handle_call(socket, _, Listener) ->
    {reply, Listener, Listener}.

-spec handle_cast(term(), Socket) -> {noreply, Socket}.
handle_cast(_, Listener) ->
    {noreply, Listener}.
