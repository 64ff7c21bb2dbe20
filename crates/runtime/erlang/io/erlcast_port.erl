%% The process of a port, in which `self()` is the port. It gives meaning to the port's messages and
%% exit signals. The `erlang:port_*` functions are requests to it, and so keep their place among those.
-module(erlcast_port).
-export([call/2, serve/0]).

%% The port's reply, or the reason that it has ended with.
-spec call(port(), term()) -> {ok, term()} | {ended, term()}.
call(Port, Request) ->
    Tag = monitor(port, Port, [{alias, reply_demonitor}]),
    Port ! {?MODULE, Tag, Request},
    receive
        {Tag, Reply} -> {ok, Reply};
        {'DOWN', Tag, port, _, Reason} -> {ended, Reason}
    end.

-spec serve() -> no_return().
serve() ->
    receive
        Message -> handle(Message)
    after 0 ->
        erlcast:port_catch_up(),
        receive Message -> handle(Message) end
    end,
    serve().

handle({?MODULE, Tag, Request}) -> Tag ! {Tag, answer(Request)};
handle({?MODULE, Trace}) -> erlcast:port_write(self(), Trace);
handle(Message) -> obey(Message, owner()).

answer({command, Data}) -> erlcast:port_write(self(), Data);
answer({connect, Owner}) -> erlcast:port_set_owner(self(), Owner) andalso link(Owner);
answer(facts) -> erlcast:port_facts(self());
answer(close) -> leave(normal).

obey(_, none) ->
    ok;
obey({'EXIT', From, normal}, Owner) when From =/= Owner ->
    ok;
obey({'EXIT', _, kill}, _) ->
    exit(killed);
obey({'EXIT', _, Reason}, _) ->
    leave(Reason);
obey({Owner, {command, Data}}, Owner) ->
    erlcast:port_write(self(), Data) orelse owner() =:= none orelse exit(Owner, badsig);
obey({Owner, close}, Owner) ->
    Owner ! {self(), closed},
    leave(normal);
obey({Owner, {connect, Heir}}, Owner) when is_pid(Heir) ->
    erlcast:port_set_owner(self(), Heir),
    Owner ! {self(), connected};
obey(_, Owner) ->
    exit(Owner, badsig).

%% The driver goes on until it has written its queue.
leave(Reason) ->
    erlcast:port_leave(),
    exit(Reason).

%% There is none once the driver has closed, and its signal to exit is on the way.
owner() ->
    case erlcast:port_facts(self()) of
        #{connected := Owner} -> Owner;
        undefined -> none
    end.
