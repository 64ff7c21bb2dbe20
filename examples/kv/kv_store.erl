%% Owns the table, which connections read and write for themselves.
-module(kv_store).
-behaviour(gen_server).
-export([start_link/0, find/1, store/2, remove/1]).
-export([init/1, handle_call/3, handle_cast/2]).

-spec start_link() -> gen_server:start_ret().
start_link() ->
    gen_server:start_link({local, ?MODULE}, ?MODULE, [], []).

-spec find(binary()) -> {ok, binary()} | error.
find(Key) ->
    case ets:lookup(?MODULE, Key) of
        [{_, Value}] -> {ok, Value};
        [] -> error
    end.

-spec store(binary(), binary()) -> true.
store(Key, Value) ->
    ets:insert(?MODULE, {Key, Value}).

-spec remove(binary()) -> true.
remove(Key) ->
    ets:delete(?MODULE, Key).

-spec init([]) -> {ok, ets:table()}.
init([]) ->
    {ok, ets:new(?MODULE, [named_table, public, {read_concurrency, true}])}.

-spec handle_call(term(), gen_server:from(), ets:table()) -> {reply, ignored, ets:table()}.
handle_call(_, _, Table) ->
    {reply, ignored, Table}.

-spec handle_cast(term(), ets:table()) -> {noreply, ets:table()}.
handle_cast(_, Table) ->
    {noreply, Table}.
