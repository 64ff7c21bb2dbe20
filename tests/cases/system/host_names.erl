%% Names are looked up as `inet_db` is told.
-module(host_names).
-export([main/1]).

main(_) ->
    show([inet:getaddr(Name, inet) || Name <- ["localhost", "127.0.0.5"]]),
    {ok, [{mtu, Mtu}]} = inet:ifget("lo", [mtu]),
    show(Mtu > 0),
    {ok, Listener} = gen_tcp:listen(0, [{ip, loopback}]),
    {ok, Port} = inet:port(Listener),
    ok = inet_db:set_lookup([file]),
    ok = inet_db:add_host({127, 0, 0, 1}, ["added.invalid", "alias"]),
    ok = inet_db:add_host({127, 0, 0, 9}, ["ninth.invalid", "nine"]),
    show(element(1, gen_tcp:connect("added.invalid", Port, []))),
    show(inet:gethostbyname("nine")),
    show(inet:gethostbyaddr({127, 0, 0, 9})),
    show(inet:getaddr("other.invalid", inet)).

show(Value) -> io:format("~0p~n", [Value]).
