%% Ports at their edges: the order of signals, owners, spare files, and a program that does not read.
-module(port_edges).
-export([main/1]).

main(_) ->
    process_flag(trap_exit, true),
    show("rest of a line", until_exit(open_port({spawn, "printf 'a\\r\\nabc\\nbcd'"}, [{line, 3}, exit_status]))),
    show("spare files", until_exit(sh("read x <&3; echo \"<$x>\" >&4", [nouse_stdio], "in\n"))),
    show("arg0", until_exit(open_port({spawn_executable, "/bin/sh"}, [{arg0, "me"}, {args, ["-c", "echo $0"]}]))),
    show("no such folder", until_exit(open_port({spawn, "true"}, [{cd, "missing"}, exit_status]))),
    signals(),
    owners(),
    pressure(),
    standard_streams().

signals() ->
    Cat = open_port({spawn, "cat"}, [{line, 80}]),
    Cat ! {self(), {command, "first "}},
    port_command(Cat, "second\n"),
    show("messages and calls keep their order", next()),
    show("info", [erlang:port_info(Cat, Item) || Item <- [name, input, output, queue_size, registered_name, links]]),
    show("items", [Item || {Item, _} <- erlang:port_info(Cat)]),
    show("not among the processes", length([Pid || Pid <- processes(), not is_process_alive(Pid)])),
    Cat ! nonsense,
    show("bad signal", next()),
    Other = open_port({spawn, "cat"}, []),
    exit(Other, stop),
    show("exit signal", [erlang:port_info(Other), next()]),
    show("refused", [attempt(F) || F <- [fun() -> port_close(nobody) end,
                                         fun() -> port_connect(Other, self()) end,
                                         fun() -> open_port({spawn, "cat"}, [{args, []}]) end,
                                         fun() -> open_port({spawn, "cat"}, [{env, [{"A=", "b"}]}]) end]]).

owners() ->
    Cat = open_port({spawn, "cat"}, []),
    Heir = spawn_link(fun() -> receive {Cat, Data} -> exit(Data) end end),
    port_connect(Cat, Heir),
    unlink(Cat),
    Monitor = monitor(port, Cat),
    port_command(Cat, "yours"),
    show("new owner", [receive {'EXIT', Heir, Why} -> Why end, receive {'DOWN', Monitor, _, _, Too} -> Too end]).

pressure() ->
    Slow = sh("until [ -e go ]; do sleep 0.01; done; head -c 2000001 | wc -c | tr -d ' '", [], ""),
    port_command(Slow, binary:copy(<<0>>, 2_000_000)),
    show("busy", port_command(Slow, "x", [nosuspend])),
    ok = file:write_file("go", ""),
    show("waits until it is not", [port_command(Slow, "x") | until_exit(Slow)]).

standard_streams() ->
    Own = open_port({fd, 0, 1}, [{line, 80}, eof]),
    show("standard input", [next(), next()]),
    port_command(Own, "standard output\n"),
    port_close(Own).

sh(Script, Options, Input) ->
    Port = open_port({spawn_executable, "/bin/sh"}, [{args, ["-c", Script]} | Options]),
    port_command(Port, Input),
    Port.

until_exit(Port) ->
    receive
        {Port, Message} -> [Message | until_exit(Port)];
        {'EXIT', Port, Reason} -> [Reason]
    end.

next() ->
    receive Message -> Message after 20000 -> error(no_message) end.

attempt(F) ->
    try F() catch error:Reason -> Reason end.

show(Label, Term) -> io:format("~s: ~0p~n", [Label, mask(Term)]).

mask(T) when is_pid(T); is_reference(T); is_port(T) -> '_';
mask([H | T]) -> [mask(H) | mask(T)];
mask(T) when is_tuple(T) -> list_to_tuple(mask(tuple_to_list(T)));
mask(T) -> T.
