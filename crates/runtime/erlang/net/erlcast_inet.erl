%% The parts of `inet` that would need requests to OTP's C driver, its `socket` back end, or the table
%% of `inet_db`. Every socket is a port, and one that is given addresses starts none of kernel's servers.
-module(erlcast_inet).
-erlcast_overrides(inet).
-export([gethostname/0, gethostname/1, getservbyname/2, getservbyport/2]).
-export([getif/0, getif/1, getifaddrs/0, getifaddrs/1, getiflist/0, getiflist/1, ifget/2, ifget/3]).
-export([bind_random/2, cancel_monitor/1, ensure_sockaddr/1, gen_tcp_module/1, gen_udp_module/1,
         getfd/1, monitor/1, tcp_module_1/2, tcp_sockets/0, udp_module_1/2, udp_sockets/0]).

-type result(Value) :: {ok, Value} | {error, atom()}.
-type interface() :: {string(), [{atom(), term()}]}.

%%% Names

-spec gethostname() -> {ok, string()}.
gethostname() ->
    {ok, lists:takewhile(fun(Char) -> Char =/= $. end, erlcast:host_name())}.

-spec gethostname(port()) -> {ok, string()}.
gethostname(Socket) when is_port(Socket) ->
    {ok, erlcast:host_name()}.

-spec getservbyname(atom() | string(), atom() | string()) -> result(inet:port_number()).
getservbyname(Name, Protocol) when is_atom(Name) ->
    getservbyname(atom_to_list(Name), Protocol);
getservbyname(Name, Protocol) when is_list(Name) ->
    service(fun(Known) -> erlcast:service_by_name(Name, Known) end, Protocol).

-spec getservbyport(inet:port_number(), atom() | string()) -> result(string()).
getservbyport(Port, Protocol) ->
    service(fun(Known) -> erlcast:service_by_port(Port, Known) end, Protocol).

service(LookUp, Protocol) ->
    try {ok, _} = LookUp(map_get(Protocol, #{tcp => tcp, "tcp" => tcp, udp => udp, "udp" => udp}))
    catch error:_ -> {error, einval}
    end.

%%% Interfaces

-spec getifaddrs() -> result([interface()]).
getifaddrs() ->
    maybe
        {ok, Entries} ?= erlcast:host_interfaces(),
        {ok, [interface(Name, Entries) || Name <- lists:uniq([Name || {Name, _, _} <- Entries])]}
    end.

interface(Name, Entries) ->
    {Name, Flags, _} = lists:keyfind(Name, 1, Entries),
    Facts = [Fact || {Other, _, Some} <- Entries, Other =:= Name, Fact <- Some],
    {Hardware, Addresses} = lists:partition(fun({Key, _}) -> Key =:= hwaddr end, Facts),
    {Name, [{flags, Flags} | Addresses] ++ Hardware}.

-spec getifaddrs(list() | port()) -> result([interface()]).
getifaddrs(_) ->
    getifaddrs().

-spec getiflist() -> result([string()]).
getiflist() ->
    maybe
        {ok, Interfaces} ?= getifaddrs(),
        {ok, [Name || {Name, Facts} <- Interfaces, {addr, {_, _, _, _}} <- [first(addr, Facts)]]}
    end.

-spec getiflist(list() | port()) -> result([string()]).
getiflist(_) ->
    getiflist().

-spec getif() -> result([{inet:ip4_address(), inet:ip4_address(), inet:ip4_address()}]).
getif() ->
    maybe
        {ok, Interfaces} ?= getifaddrs(),
        {ok, [{Ip, proplists:get_value(broadaddr, Facts, {0, 0, 0, 0}), Mask}
              || {_, Facts} <- lists:reverse(Interfaces),
                 {addr, {_, _, _, _} = Ip} <- [first(addr, Facts)],
                 {netmask, Mask} <- [first(netmask, Facts)]]}
    end.

-spec getif(list() | port()) -> result([tuple()]).
getif(_) ->
    getif().

-spec ifget(string() | atom(), [atom()]) -> result([{atom(), term()}]).
ifget(Name, Keys) when is_atom(Name) ->
    ifget(atom_to_list(Name), Keys);
ifget(Name, Keys) ->
    maybe
        {ok, Interfaces} ?= getifaddrs(),
        Mtu = [{mtu, Size} || Size <- [erlcast:host_mtu(Name)], is_integer(Size)],
        Facts = Mtu ++ proplists:get_value(Name, Interfaces, []),
        {ok, [Fact || Key <- Keys, {_, _} = Fact <- [first(Key, Facts)]]}
    end.

-spec ifget(port(), string() | atom(), [atom()]) -> result([{atom(), term()}]).
ifget(Socket, Name, Keys) when is_port(Socket) ->
    ifget(Name, Keys).

first(Key, Facts) ->
    lists:keyfind(Key, 1, Facts).

%%% Sockets

-spec gen_tcp_module(list()) -> {gen_tcp, list()}.
gen_tcp_module(Options) ->
    {gen_tcp, without_back_end(Options)}.

-spec gen_udp_module(list()) -> {gen_udp, list()}.
gen_udp_module(Options) ->
    {gen_udp, without_back_end(Options)}.

without_back_end([{inet_backend, Name} | Options]) when Name =:= inet; Name =:= socket -> Options;
without_back_end(Options) -> Options.

-spec tcp_module_1(list(), term()) -> {module(), list()}.
tcp_module_1(Options, Peer) ->
    module(Options, Peer, tcp_module, #{inet => inet_tcp, inet6 => inet6_tcp, local => local_tcp}).

-spec udp_module_1(list(), term()) -> {module(), list()}.
udp_module_1(Options, Peer) ->
    module(Options, Peer, udp_module, #{inet => inet_udp, inet6 => inet6_udp, local => local_udp}).

%% The module that is named under `Key`, or else that of the family which is named or implied.
module(Options, Peer, Key, Modules) ->
    Named = [Module || {Name, Module} <- Options, Name =:= Key],
    Families = [Module || Family <- Options, #{Family := Module} <- [Modules]],
    Addresses = [Peer | [Pair || {Name, _} = Pair <- Options, Name =:= ip orelse Name =:= ifaddr]],
    Implied = map_get(family(lists:last(Addresses)), Modules),
    Rest = [Option || Option <- Options, not is_map_key(Option, Modules)],
    {hd(lists:reverse(Named, Families ++ [Implied])), proplists:delete(Key, Rest)}.

family({_, {local, _}}) -> local;
family({_, #{family := inet6}}) -> inet6;
family({_, Ip}) when tuple_size(Ip) =:= 8 -> inet6;
family(_) -> inet.

-spec ensure_sockaddr(map()) -> map().
ensure_sockaddr(#{family := inet} = Address) ->
    maps:merge(#{addr => any, port => 0}, Address);
ensure_sockaddr(#{family := inet6} = Address) ->
    maps:merge(#{addr => any, port => 0, flowinfo => 0, scope_id => 0}, Address);
ensure_sockaddr(#{family := local, path := _} = Address) ->
    Address;
ensure_sockaddr(Address) ->
    error({invalid, {sockaddr, Address}}).

-spec bind_random(port(), term()) -> result(inet:port_number()).
bind_random(Socket, Address) ->
    prim_inet:bind(Socket, Address, 0).

-spec getfd(port()) -> result(integer()).
getfd(Socket) ->
    prim_inet:getfd(Socket).

-spec monitor(port()) -> reference().
monitor(Socket) when is_port(Socket) -> monitor(port, Socket);
monitor(Socket) -> error(badarg, [Socket]).

-spec cancel_monitor(reference()) -> boolean().
cancel_monitor(Monitor) when is_reference(Monitor) -> demonitor(Monitor, [info]);
cancel_monitor(Monitor) -> error(badarg, [Monitor]).

-spec tcp_sockets() -> [port()].
tcp_sockets() ->
    ports_named("tcp_inet").

-spec udp_sockets() -> [port()].
udp_sockets() ->
    ports_named("udp_inet").

ports_named(Name) ->
    [Port || Port <- erlang:ports(), erlang:port_info(Port, name) =:= {name, Name}].
