%% A key-value service over TCP, one command to a line.
%%
%%     erlcast build examples/kv
%%     ./kv 4000
%%
%% The store outlives any connection, and a failure of the store closes all of them.
-module(kv).
-behaviour(supervisor).
-export([main/1, start_link/1, init/1]).

-spec main([string()]) -> no_return().
main([Text]) ->
    case string:to_integer(Text) of
        {Port, ""} when Port >= 0, Port < 65536 -> serve(Port);
        _ -> main([])
    end;
main(_) ->
    io:put_chars(standard_error, "usage: kv PORT\n"),
    halt(2).

serve(Port) ->
    {ok, _} = start_link(Port),
    io:format("listening on port ~b~n", [kv_listener:port()]),
    timer:sleep(infinity).

-spec start_link(inet:port_number()) -> supervisor:startlink_ret().
start_link(Port) ->
    supervisor:start_link({local, kv}, ?MODULE, {service, Port}).

-spec init({service, inet:port_number()} | connections) ->
          {ok, {supervisor:sup_flags(), [supervisor:child_spec()]}}.
init({service, Port}) ->
    Connections = {supervisor, start_link, [{local, kv_connections}, ?MODULE, connections]},
    {ok, {#{strategy => rest_for_one},
          [#{id => store, start => {kv_store, start_link, []}},
           #{id => listener, start => {kv_listener, start_link, [Port]}},
           #{id => connections, start => Connections, type => supervisor},
           #{id => acceptor, start => {kv_listener, start_acceptor, []}}]}};
init(connections) ->
    {ok, {#{strategy => simple_one_for_one},
          [#{id => connection, start => {kv_connection, start_link, []}, restart => temporary}]}}.
