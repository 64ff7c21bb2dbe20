%% Options at each level, ioctl, what is supported, arguments that are wrong, and the module net.
-module(options).
-export([main/1]).

-define(TRY(Call), attempt(fun() -> Call end)).

main(_) ->
    %% The first use of all, from many processes at once.
    Openers = [spawn_monitor(fun() -> {ok, _} = socket:open(inet, stream, tcp) end) || _ <- lists:seq(1, 20)],
    show("first use", lists:usort([receive {'DOWN', M, _, _, Why} -> Why end || {_, M} <- Openers])),
    {ok, Tcp} = socket:open(inet, stream),
    {ok, Udp} = socket:open(inet, dgram),
    tables(),
    [show("option", {Option, Value, change(Socket, Option, Value)}) || {Socket, Option, Values} <- [
        {Tcp, {socket, keepalive}, [true, false, 1]},
        {Tcp, {socket, linger}, [#{onoff => true, linger => 3}, abort, #{onoff => true}, {true, 1}]},
        {Tcp, {socket, rcvbuf}, [8192, a, 1 bsl 40]},
        {Tcp, {socket, priority}, [3]},
        {Tcp, {socket, acceptconn}, [true]},
        {Tcp, {socket, domain}, [inet]},
        {Tcp, {socket, type}, [stream]},
        {Tcp, {socket, protocol}, [tcp]},
        {Tcp, {socket, mark}, [1]},
        {Tcp, {socket, nonesuch}, [1]},
        {Tcp, {tcp, keepidle}, [77, 0]},
        {Tcp, {tcp, congestion}, ["reno", "nonesuch", reno]},
        {Tcp, {udp, cork}, [true]},
        {Udp, {udp, cork}, [true, false]},
        {Udp, {ip, ttl}, [9, 256]},
        {Udp, {ip, mtu}, [1]},
        {Udp, {ip, mtu_discover}, [probe, 0, 9, nonesuch]},
        {Udp, {ip, multicast_if}, [loopback, any, {1, 2, 3}]},
        {Udp, {ip, add_membership}, [#{multiaddr => {127, 0, 0, 1}, interface => loopback}, #{}]},
        {Udp, {ip, msfilter}, [null, #{}]},
        {Udp, {ip, tos}, [lowdelay, mincost, default, af21, ef, 46, 255, #{native => 4}]},
        {Udp, {ip, tos}, [#{precedence => P, tos => T} || P <- [routine, flash, 3, 9, x], T <- [default, throughput, 3, 20]]}
    ] ++ [{Tcp, {otp, Name}, [true, 0, 100, {2, 10}, {0, 10}, default]}
          || Name <- [iow, rcvbuf, rcvctrlbuf, sndctrlbuf, meta, use_registry, select_read, domain, nonesuch]],
        Value <- Values],
    show("priority survives tos", [socket:setopt(Tcp, {ip, tos}, lowdelay), socket:getopt(Tcp, {socket, priority})]),
    show("set native", [?TRY(socket:setopt_native(Tcp, {tcp, 1}, V)) || V <- [1, false, <<1:32/native>>, <<>>, a]]),
    show("get native", [?TRY(socket:getopt_native(Tcp, {6, 1}, V)) || V <- [integer, boolean, 4, 8, <<0:32>>, a]]),
    show("by name, native", socket:getopt_native(Tcp, {socket, type}, integer)),
    not_the_owner(Tcp),
    wrong_calls(Tcp),
    interfaces(Udp),
    look_ups().

tables() ->
    show("features", [socket:is_supported(F) || F <- [ipv6, local, sendfile, netns, nonesuch]]),
    [show("options", {Level, lists:sort(socket:supports(options, Level))}) || Level <- [socket, ip, ipv6, tcp, udp]],
    [show(Table, lists:sort(socket:supports(Table))) || Table <- [msg_flags, ioctl_requests, ioctl_flags]],
    show("protocols", [socket:is_supported(protocols, P) || P <- [ip, ipv6, tcp, udp, nonesuch]]),
    show("info", [maps:remove(counters, socket:info()), lists:sort(maps:keys(map_get(counters, socket:info()))), net:info()]).

change(Socket, Option, Value) ->
    {?TRY(socket:setopt(Socket, Option, Value)), ?TRY(socket:getopt(Socket, Option))}.

not_the_owner(Socket) ->
    {_, Monitor} = spawn_monitor(fun() -> exit([socket:setopt(Socket, {otp, O}, self()) || O <- [meta, controlling_process]]) end),
    show("not the owner", receive {'DOWN', Monitor, _, _, Results} -> Results end).

wrong_calls(Socket) ->
    show("open", [?TRY(socket:open(D, T, P)) || {D, T, P} <- [{a, stream, tcp}, {inet, a, tcp}, {inet, stream, a}, {inet, stream, udp}, {999, 1, 0}]]),
    show("open a descriptor", [socket:open(N) || N <- [1, 999, -1]]),
    show("namespace", socket:open(inet, stream, tcp, #{netns => "nonesuch"})),
    show("bind", [?TRY(socket:bind(Socket, A)) || A <- [#{family => inet, addr => a}, #{family => inet, addr => loopback, port => 65536},
        #{family => inet, addr => {0, 0, 0, 0, 0, 0, 0, 1}}, #{family => nonesuch}, #{family => local, path => "a"}]]),
    show("unconnected", [?TRY(socket:connect(Socket)), socket:send(Socket, "a"), socket:recv(Socket), socket:accept(Socket),
        socket:peername(Socket), socket:shutdown(Socket, read), ?TRY(socket:shutdown(Socket, a))]),
    show("no socket", ?TRY(socket:close({'$socket', make_ref()}))),
    ok = socket:close(Socket),
    show("closed", lists:usort([socket:send(Socket, "a"), socket:recv(Socket), socket:recvmsg(Socket), socket:accept(Socket), socket:listen(Socket),
        socket:sockname(Socket), socket:bind(Socket, loopback), socket:getopt(Socket, {otp, fd}), socket:getopt(Socket, {tcp, nodelay}),
        socket:setopt(Socket, {tcp, nodelay}, true), socket:shutdown(Socket, read), socket:ioctl(Socket, nread), socket:close(Socket)])),
    show("info when closed", maps:remove(counters, socket:info(Socket))).

interfaces(Socket) ->
    {ok, All} = net:getifaddrs(all),
    [#{name := Name} = Loopback] = [I || #{addr := #{addr := {127, 0, 0, 1}}} = I <- All],
    show("loopback", maps:with([addr, netmask], Loopback)),
    show("its link", [maps:remove(ifindex, A) || #{name := N, addr := #{family := packet} = A} <- All, N =:= Name]),
    {ok, Index} = socket:ioctl(Socket, gifindex, Name),
    {ok, Names} = net:if_names(),
    {ok, Configured} = socket:ioctl(Socket, gifconf),
    {ok, #{family := Hardware}} = socket:ioctl(Socket, gifhwaddr, Name),
    show("ioctl", [socket:ioctl(Socket, R, Name) || R <- [gifaddr, gifnetmask, gifmap, genaddr]]),
    show("agreement", [socket:ioctl(Socket, gifname, Index) =:= {ok, Name}, lists:member({Index, Name}, Names), Hardware,
        lists:member(maps:with([name, addr], Loopback), Configured), socket:ioctl(Socket, gifflags, Name) =:= {ok, map_get(flags, Loopback)}]),
    show("no interface", [socket:ioctl(Socket, gifmtu, "nonesuch"), socket:ioctl(Socket, gifname, 1 bsl 30), net:if_name2index("nonesuch"),
        net:if_index2name(1 bsl 30), ?TRY(net:if_index2name(-1)), socket:ioctl(Socket, sifflags, "nonesuch", #{up => true})]).

look_ups() ->
    Address = #{family => inet, addr => {127, 0, 0, 1}, port => 8123},
    show("getaddrinfo", [?TRY(net:getaddrinfo(H, S)) || {H, S} <- [{"127.0.0.1", undefined}, {"127.0.0.1", "nonesuch"}, {[a], "80"}]]),
    show("getnameinfo", [?TRY(net:getnameinfo(A, F)) || {A, F} <- [{Address, [numerichost, numericserv, dgram]}, {Address, [numerichost, a]},
        {Address, [numerichost, namereqd]}, {Address#{addr := a}, []}, {#{family => inet6, addr => loopback}, [numerichost, numericserv]}]]),
    show("no service", [net:getservbyname("nonesuch"), net:getservbyname("ssh", nonesuch), net:getservbyport(0)]),
    %% The machine may have no list of services.
    show("a service", case net:getservbyname("ssh", tcp) of {ok, Port} -> net:getservbyport(Port) =:= {ok, "ssh"}; {error, einval} -> true end).

attempt(Call) -> try Call() catch error:Reason -> {raised, Reason} end.

show(Label, Term) -> io:format("~ts: ~0tkp~n", [Label, Term]).
