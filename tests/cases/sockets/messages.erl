%% Datagrams, records and streams, with addresses, flags and control data.
-module(messages).
-export([main/1]).

-define(TRY(Call), (fun() -> try Call catch error:Reason -> {raised, Reason} end end)()).

main(_) ->
    datagrams(),
    control_data(),
    batches(),
    local(),
    streams(),
    files().

datagrams() ->
    {A, AtA} = udp(),
    [ok = socket:sendto(A, Data, AtA) || Data <- [<<>>, "cut short", "twice", "whole"]],
    show("datagrams", [socket:recv(A), socket:recv(A, 3), socket:recv(A, 0, [peek]), socket:recv(A, 100), socket:recvfrom(A) =:= {ok, {AtA, <<"whole">>}}]),
    show("none", [socket:recv(A, 0, 0), socket:recvfrom(A, 0, 0), socket:recvmsg(A, 0), socket:recvmsg(A, 10)]),
    show("refused", [socket:send(A, "a"), socket:sendto(A, <<0:70000/unit:8>>, AtA), ?TRY(socket:sendto(A, "a", AtA, [nonesuch]))]),
    show("bad messages", [socket:sendmsg(A, M#{addr => AtA}) || M <- [#{iov => [a]}, #{iov => [<<1>> | <<2>>]}, #{iov => lists:duplicate(2000, <<1>>)},
        #{iov => [], ctrl => [#{level => ip, type => nonesuch, data => 1}]}, #{iov => [], ctrl => [#{level => ip, type => ttl, value => a}]}]]),
    <<_:3, Unaligned:2/binary, _:5>> = <<1, 2, 3>>,
    show("connected", [socket:connect(A, AtA), socket:sendv(A, [<<"a">>, <<>>, Unaligned]), socket:recv(A)]),
    show("counters", counters(A)).

control_data() ->
    {A, AtA} = udp(),
    [ok = socket:setopt(A, O, true) || O <- [{ip, recvtos}, {ip, recvttl}, {ip, recvorigdstaddr}, {socket, timestamp}]],
    Items = [#{level => ip, type => tos, value => throughput}, #{level => ip, type => ttl, data => 7}],
    [ok = socket:sendmsg(A, #{addr => AtA, iov => [<<"a">>], ctrl => Items}) || _ <- [1, 2]],
    {ok, #{ctrl := [#{type := timestamp, value := #{sec := Seconds, usec := _}}, Ttl, Tos, #{type := origdstaddr, value := To}]}} = socket:recvmsg(A),
    show("control data", [abs(Seconds - os:system_time(second)) < 3600, maps:remove(data, Ttl), Tos, To =:= AtA]),
    show("too little room", maps:with([flags, ctrl], element(2, socket:recvmsg(A, 0, 1, [], infinity)))),
    %% A socket that is connected elsewhere holds its port, and takes nothing from others.
    {Deaf, AtDeaf} = udp(),
    ok = socket:connect(Deaf, AtA),
    {B, _} = udp(),
    ok = socket:setopt(B, {ip, recverr}, true),
    ok = socket:sendto(B, "lost", AtDeaf),
    {ok, #{flags := Flags, ctrl := [#{value := Failure}]}} = socket:recvmsg(B, [errqueue], 5000),
    show("the queue of errors", {Flags, Failure}).

batches() ->
    {A, AtA} = udp(),
    show("sendmmsg", socket:sendmmsg(A, [#{addr => AtA, iov => Parts} || Parts <- [[<<"a">>, <<"b">>], [], [<<"cdef">>]]], [], infinity)),
    show("recvmmsg", [[maps:remove(addr, M) || M <- element(2, socket:recvmmsg(A, 2, 3, 0, [], 5000))] || _ <- [1, 2]]),
    show("no more", socket:recvmmsg(A, 2000, 0, 0, [], 0)),
    show("bad batches", [?TRY(socket:sendmmsg(A, Batch, [], infinity)) || Batch <- [[], [#{}], [#{iov => [a]}], [#{iov => [<<1>>]}]]]).

local() ->
    {A, B} = pair(local, seqpacket, #{family => local, path => "records"}),
    [ok = socket:send(A, Record) || Record <- ["one", "two"]],
    show("records", [socket:recv(B, 100), socket:recvmsg(B, 2, 0, [], infinity), socket:peername(A), socket:sockname(A)]),
    {Udp, AtUdp} = udp(),
    {ok, Number} = socket:getopt(Udp, {otp, fd}),
    ok = socket:sendmsg(A, #{iov => [<<"take">>], ctrl => [#{level => socket, type => rights, data => <<Number:32/native>>}]}),
    {ok, #{ctrl := [#{level := socket, type := rights, data := <<Passed:32/native>>}]}} = socket:recvmsg(B),
    {ok, Copy} = socket:open(Passed),
    {ok, Lent} = socket:open(Passed, #{dup => false}),
    show("a passed socket", [socket:sockname(Copy) =:= {ok, AtUdp}, map_get(ctype, socket:info(Copy)) =:= {fromfd, Passed},
        socket:getopt(Lent, {otp, fd}) =:= {ok, Passed}, maps:with([ctype, domain, type, protocol], socket:info(Lent))]),
    [{ok, Named}, {ok, Nameless}] = [socket:open(local, dgram) || _ <- [1, 2]],
    Abstract = #{family => local, path => iolist_to_binary([0, "messages ", os:getpid()])},
    show("abstract", [socket:bind(Named, Abstract), socket:sockname(Named) =:= {ok, Abstract}, socket:sendto(Nameless, "a", Abstract), socket:recvfrom(Named)]),
    show("too long", element(1, socket:bind(Nameless, #{family => local, path => lists:duplicate(120, $a)}))).

streams() ->
    {A, B} = pair(local, stream, #{family => local, path => "stream"}),
    ok = socket:send(A, "0123456789abcdefghij"),
    show("unread", socket:ioctl(B, nread)),
    show("buffers", [begin ok = socket:setopt(B, {otp, rcvbuf}, Size), socket:recv(B) end || Size <- [2, {3, 2}, {1, 3}]]),
    show("the rest", [socket:recvfrom(B, 1), socket:recv(B, 100, 0)]),
    Parts = [<<N:16>> || N <- lists:seq(1, 3000)],
    show("more parts than one call takes", [socket:sendv(A, Parts), socket:recv(B, 6000) =:= {ok, iolist_to_binary(Parts)}]),
    %% OTP leaves out the first calls of such a send, and counts a read that fills its last buffer twice.
    show("counters", [maps:remove(write_byte, counters(A)), maps:remove(read_byte, counters(B))]),
    ok = socket:send(A, "end"),
    ok = socket:close(A),
    show("the end", [socket:recv(B, 5), socket:recvfrom(B), socket:recvmsg(B), socket:send(B, "a")]),
    {C, D} = pair(inet, stream, loopback),
    ok = socket:setopt(C, {socket, linger}, abort),
    ok = socket:close(C),
    show("reset", [socket:recv(D), socket:recv(D)]),
    {E, F} = pair(inet, stream, loopback),
    ok = socket:setopt(E, {socket, linger}, #{onoff => true, linger => 5}),
    show("lingering", [socket:send(E, "bye"), socket:close(E), socket:recv(F, 3)]).

files() ->
    Contents = rand:bytes(3000000),
    ok = file:write_file("large", Contents),
    {ok, File} = file:open("large", [read, raw]),
    {A, B} = pair(local, stream, #{family => local, path => "files"}),
    show("sendfile", [socket:sendfile(A, File, 5, 10, infinity), socket:recv(B, 10) =:= {ok, binary:part(Contents, 5, 10)},
        socket:sendfile(A, File, 4000000, 0, infinity), socket:sendfile(A, File, -1, 0, infinity), counters(A)]),
    {_, Monitor} = spawn_monitor(fun() -> exit(socket:recv(B, byte_size(Contents)) =:= {ok, Contents}) end),
    show("more than there is room for", [file:sendfile(File, A, 0, 0, []), receive {'DOWN', Monitor, _, _, IsSame} -> IsSame end]),
    ok = file:close(File),
    show("a closed file", [socket:sendfile(A, File), socket:send(A, "a")]).

udp() ->
    {ok, Socket} = socket:open(inet, dgram, udp),
    ok = socket:bind(Socket, loopback),
    {Socket, element(2, socket:sockname(Socket))}.

pair(Domain, Type, Address) ->
    [{ok, Listener}, {ok, Client}] = [socket:open(Domain, Type) || _ <- [1, 2]],
    [ok, ok] = [socket:bind(Listener, Address), socket:listen(Listener)],
    ok = socket:connect(Client, element(2, socket:sockname(Listener))),
    {Client, element(2, socket:accept(Listener))}.

counters(Socket) -> #{Name => Count || Name := Count <- map_get(counters, socket:info(Socket)), Count =/= 0}.

show(Label, Term) -> io:format("~ts: ~0tkp~n", [Label, Term]).
