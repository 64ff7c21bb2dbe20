%% A server whose callbacks `live_server` traces.
-module(tally).
-behaviour(gen_server).
-export([start/0, add/2]).
-export([init/1, handle_call/3, handle_cast/2]).

start() -> gen_server:start(?MODULE, 0, []).
add(Server, Amount) -> gen_server:call(Server, {add, Amount}).

init(Total) -> {ok, Total}.

handle_call({add, Amount}, _, Total) ->
    New = plus(Total, Amount),
    {reply, New, New}.

handle_cast(_, Total) -> {noreply, Total}.

plus(Total, Amount) -> Total + Amount.
