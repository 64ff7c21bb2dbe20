%% What becomes of a port's queue, and of those who add to it.
-module(port_queues).
-export([main/1]).

-define(LARGE, binary:copy(<<"x">>, 1_000_000)).

main(_) ->
    process_flag(trap_exit, true),
    show("closed while the child answers", closed_while_answering()),
    show("busy", busy()),
    show("without limits", without_limits()),
    show("bad limits", [try open_port({spawn, "true"}, [Option]) catch error:Reason -> Reason end
                        || Option <- [{busy_limits_port, {0, 1}}, {busy_limits_msgq, {a, 1}}]]),
    show("killed socket", killed_socket()),
    show("mixed iodata", mixed_iodata()),
    show("type of service keeps the priority", tos()),
    show("files of a child", os:cmd("ls /proc/self/fd")),
    show("listeners among children", listeners()),
    sent_at_the_end().

show(Label, Value) -> io:format("~s: ~0p~n", [Label, Value]).

shell(Script, Options) -> open_port({spawn_executable, "/bin/sh"}, [{args, ["-c", Script]} | Options]).

until(Holds) -> Holds() orelse begin timer:sleep(5), until(Holds) end.

%% A script that reads nothing until the file `Gate` exists.
gated(Gate, Rest) -> "until test -e " ++ Gate ++ "; do sleep 0.01; done; " ++ Rest.

open_gate(Gate) -> ok = file:write_file(Gate, "").

closed_while_answering() ->
    Port = shell(gated("go1", "head -c 500000 /dev/zero && cat > copy; touch done"), []),
    port_command(Port, ?LARGE),
    port_close(Port),
    open_gate("go1"),
    until(fun() -> filelib:is_file("done") end),
    filelib:file_size("copy").

busy() ->
    Me = self(),
    Sender = spawn_link(fun() ->
        Port = shell(gated("go2", "head -c 3000000 | wc -c"), []),
        port_command(Port, ?LARGE),
        Me ! {refused, erlang:send(Port, {self(), {command, "a"}}, [nosuspend])},
        [Port ! {self(), {command, ?LARGE}} || _ <- [1, 2]],
        receive {Port, {data, Count}} -> Me ! {count, Count} end
    end),
    until(fun() -> process_info(Sender, status) =:= {status, suspended} end),
    open_gate("go2"),
    [receive {Key, Value} -> Value end || Key <- [refused, count]].

without_limits() ->
    Port = shell(gated("go3", "true"), [{busy_limits_port, disabled}]),
    Results = [port_command(Port, ?LARGE, [nosuspend]) || _ <- [1, 2, 3]],
    exit(Port, kill),
    Reason = receive {'EXIT', Port, Why} -> Why end,
    open_gate("go3"),
    {Results, Reason}.

pair(Options) ->
    {ok, Listener} = gen_tcp:listen(0, [binary, {ip, loopback}, {active, false} | Options]),
    {ok, Number} = inet:port(Listener),
    {ok, Client} = gen_tcp:connect({127, 0, 0, 1}, Number, [binary, {active, false} | Options]),
    {ok, Server} = gen_tcp:accept(Listener),
    ok = gen_tcp:close(Listener),
    {Server, Client}.

killed_socket() ->
    {Server, Client} = pair([]),
    ok = gen_tcp:send(Server, lists:duplicate(50, ?LARGE)),
    exit(Server, kill),
    receive {'EXIT', Server, killed} -> ok end,
    gen_tcp:recv(Client, 50_000_000).

mixed_iodata() ->
    {Server, Client} = pair([{packet, 4}]),
    <<_:3, Unaligned:1000/binary, _/bits>> = ?LARGE,
    Data = [[N rem 256, binary:copy(<<N>>, N * 7), Unaligned | <<"end">>] || N <- lists:seq(1, 2000)],
    spawn_link(fun() -> [ok = gen_tcp:send(Server, Part) || Part <- [Data, [], Data]] end),
    [gen_tcp:recv(Client, 0) =:= {ok, iolist_to_binary(Part)} || Part <- [Data, [], Data]].

tos() ->
    {Server, _} = pair([]),
    ok = inet:setopts(Server, [{priority, 3}]),
    ok = inet:setopts(Server, [{tos, 16}]),
    inet:getopts(Server, [tos, priority]).

%% An address is free once its listener is closed, although children are being started.
listeners() ->
    Starters = [spawn(fun Again() -> os:cmd("true"), Again() end) || _ <- [1, 2]],
    Address = {local, <<0, "port_queues", (list_to_binary(os:getpid()))/binary>>},
    Results = [case gen_tcp:listen(0, [{ifaddr, Address}]) of
                   {ok, Listener} -> gen_tcp:close(Listener);
                   Error -> Error
               end || _ <- lists:seq(1, 3000)],
    [exit(Starter, kill) || Starter <- Starters],
    lists:usort(Results).

%% The end of the program comes before the port has had a turn.
sent_at_the_end() ->
    Port = open_port({fd, 0, 1}, [out]),
    Port ! {self(), {command, "the last message\n"}},
    halt(0).
