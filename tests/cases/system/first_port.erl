%% A program that has opened no port still finds one.
-module(first_port).
-export([main/1]).

main(_) ->
    [Port | _] = Ports = erlang:ports(),
    io:format("~p~n", [[erlang:port_info(Port, Item) || Item <- [name, links, input, output, os_pid]]]),
    io:format("~p~n", [length(Ports) =:= erlang:system_info(port_count)]).
