%% Several processes at one socket, waiters and owners that end, the registry, and what is left afterwards.
-module(waiting).
-export([main/1]).

main(_) ->
    process_flag(trap_exit, true),
    readers(),
    writers(),
    acceptors(),
    handles(),
    registry(),
    leaks().

readers() ->
    {A, B} = pair(),
    [First, Second, Third, Fourth] = [queue(B, num_readers, fun() -> socket:recv(B, 2) end) || _ <- [1, 2, 3, 4]],
    show("out of turn", [socket:recv(B, 0, 0), socket:recv(B, 0, 10), socket:accept(B, 0)]),
    [exit(Pid, kill) || Pid <- [First, Third]],
    show("killed readers", [result(First), result(Third)]),
    await(fun() -> count(B, num_readers) =:= 2 end),
    [ok = socket:send(A, [Byte]) || Byte <- "abcd"],
    show("readers in order", [result(Second), result(Fourth)]),
    Ended = [queue(B, num_readers, fun() -> socket:recv(B) end) || _ <- [1, 2, 3]],
    ok = socket:shutdown(A, write),
    show("the end reaches all", [result(Pid) || Pid <- Ended]),
    Closed = [queue(A, num_readers, fun() -> socket:recvmsg(A) end) || _ <- [1, 2]],
    ok = socket:close(A),
    show("so does closing", [result(Pid) || Pid <- Closed]).

writers() ->
    {A, B} = pair(),
    [ok = socket:setopt(S, {socket, O}, 65536) || {S, O} <- [{A, sndbuf}, {B, rcvbuf}]],
    Blocks = [binary:copy(<<N>>, 2000000) || N <- [1, 2, 3]],
    Writers = [queue(A, num_writers, fun() -> socket:send(A, Block) end) || Block <- Blocks],
    show("sends do not mix", [[socket:recv(B, 2000000) =:= {ok, Block} || Block <- Blocks], [result(Pid) || Pid <- Writers]]),
    {error, {timeout, Rest}} = socket:send(A, hd(Blocks), 20),
    show("a send that times out", [byte_size(Rest) < 2000000, count(A, num_writers)]),
    Stuck = [queue(A, num_writers, fun() -> socket:send(A, Block) end) || Block <- Blocks],
    ok = socket:close(A),
    show("closed under writers", [case result(Pid) of {error, {Why, _}} -> Why; {error, Why} -> Why end || Pid <- Stuck]).

acceptors() ->
    {Listener, Address} = listener(),
    Accept = fun() -> {ok, S} = socket:accept(Listener), {socket:getopt(S, {otp, controlling_process}) =:= {ok, self()}, socket:recv(S, 1)} end,
    [Killed, Second, Third, Last] = [queue(Listener, num_acceptors, F) || F <- [Accept, Accept, Accept, fun() -> socket:accept(Listener) end]],
    show("accepting", [maps:with([rstates, wstates], socket:info(Listener)), socket:recv(Listener, 0, 0)]),
    exit(Killed, kill),
    killed = result(Killed),
    Clients = [begin S = connect(Address), ok = socket:send(S, Byte), S end || Byte <- ["a", "b"]],
    show("acceptors in order", [result(Second), result(Third), [socket:recv(S) || S <- Clients]]),
    ok = socket:close(Listener),
    show("closed under an acceptor", result(Last)).

handles() ->
    {A, B} = pair(),
    {select, {select_info, recv, Handle} = Info} = socket:recv(B, 4, nowait),
    ok = socket:send(A, "ab"),
    receive {'$socket', B, select, Handle} -> ok end,
    {select, {Again, Part}} = socket:recv(B, 4, nowait),
    show("a part", [Part, element(1, socket:cancel(B, Info)), socket:cancel(B, Again), element(1, socket:cancel(B, Again))]),
    ok = socket:send(A, "cd"),
    show("nothing after cancelling", [socket:recv(B, 2), receive {'$socket', B, _, _} = Stray -> Stray after 0 -> none end]),
    ok = socket:setopt(B, {otp, select_read}, true),
    ok = socket:send(A, "e"),
    await(fun() -> socket:ioctl(B, nread) =:= {ok, 1} end),
    {select_read, {{select_info, recv, Next}, Data}} = socket:recv(B, 0, nowait),
    ok = socket:send(A, "f"),
    show("reading on", [Data, receive {'$socket', B, select, Next} -> socket:recv(B) end]),
    {_, Address} = listener(),
    {ok, C} = socket:open(inet, stream),
    {select, {select_info, connect, Connecting}} = socket:connect(C, Address, nowait),
    receive {'$socket', C, select, Connecting} -> ok end,
    show("connecting", [map_get(wstates, socket:info(C)), socket:send(C, "a"), result(start(fun() -> socket:connect(C, Address) end)),
        socket:connect(C), map_get(wstates, socket:info(C))]).

registry() ->
    [ok = socket:close(S) || S <- socket:which_sockets()],
    {ok, Listed} = socket:open(inet, dgram, udp),
    {ok, Unlisted} = socket:open(inet, stream, tcp, #{use_registry => false}),
    await(fun() -> socket:which_sockets() =:= [Listed] end),
    show("filters", [length(socket:which_sockets(F)) || F <- [udp, tcp, inet, self()]]),
    [Kept, Cancelled] = [socket:monitor(Unlisted) || _ <- [1, 2]],
    show("monitors", [socket:number_of(), socket:cancel_monitor(Cancelled), socket:number_of_monitors(), socket:monitored_by(Unlisted) =:= [self()]]),
    Heir = start(fun() -> receive never -> ok end end),
    ok = socket:setopt(Unlisted, {otp, controlling_process}, Heir),
    exit(Heir, kill),
    killed = result(Heir),
    show("the heir is killed", [receive {'DOWN', Kept, socket, Unlisted, Why} -> Why end, socket:sockname(Unlisted)]),
    {ok, Given} = result(start(fun(Main) -> {ok, S} = socket:open(inet, dgram), ok = socket:setopt(S, {otp, controlling_process}, Main), {ok, S} end, self())),
    show("it outlives its maker", socket:bind(Given, loopback)).

leaks() ->
    {Listener, Address} = listener(),
    Before = {descriptors(), socket:number_of()},
    Round = fun(N) ->
        Owner = start(fun(Main) -> S = connect(Address), Main ! connected, socket:recv(S) end, self()),
        {ok, Accepted} = socket:accept(Listener),
        receive connected -> ok end,
        N rem 2 =:= 0 andalso exit(Owner, kill),
        ok = socket:close(Accepted),
        result(Owner),
        {ok, _} = result(start(fun() -> socket:open(inet, dgram, #{use_registry => false}) end))
    end,
    lists:foreach(Round, lists:seq(1, 300)),
    show("nothing is left", await(fun() -> {descriptors(), socket:number_of()} =:= Before end)),
    Open = descriptors(),
    lists:foreach(fun(_) -> {ok, _} = socket:open(inet, dgram, #{use_registry => false}) end, lists:seq(1, 100)),
    show("sockets that were dropped", await(fun() -> garbage_collect(), descriptors() =:= Open end)).

descriptors() -> length(element(2, file:list_dir("/proc/self/fd"))).

start(Work) -> spawn_link(fun() -> exit(Work()) end).
start(Work, Argument) -> start(fun() -> Work(Argument) end).

result(Pid) -> receive {'EXIT', Pid, Result} -> Result after 30000 -> silent end.

%% Starts a process, and returns when it has joined one of the socket's queues.
queue(Socket, Queue, Work) ->
    Before = count(Socket, Queue),
    Pid = start(Work),
    await(fun() -> count(Socket, Queue) > Before end),
    Pid.

count(Socket, Queue) -> map_get(Queue, socket:info(Socket)).

await(Holds) -> await(Holds, 10000).
await(Holds, Tries) when Tries > 0 -> Holds() orelse receive after 2 -> await(Holds, Tries - 1) end.

listener() ->
    {ok, Listener} = socket:open(inet, stream),
    [ok, ok] = [socket:bind(Listener, loopback), socket:listen(Listener)],
    {Listener, element(2, socket:sockname(Listener))}.

connect(Address) ->
    {ok, Socket} = socket:open(inet, stream),
    ok = socket:connect(Socket, Address),
    Socket.

pair() ->
    {Listener, Address} = listener(),
    Client = connect(Address),
    {Client, element(2, socket:accept(Listener))}.

show(Label, Term) -> io:format("~ts: ~0tkp~n", [Label, Term]).
