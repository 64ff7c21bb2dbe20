%% The parts of `inet` that would need requests to OTP's C driver, or the table of `inet_db`. A socket
%% that is given addresses starts none of kernel's servers.
-module(erlcast_inet).
-erlcast_overrides(inet).
-export([gethostname/0, gethostname/1, getservbyname/2, getservbyport/2]).
-export([getif/0, getif/1, getifaddrs/0, getifaddrs/1, getiflist/0, getiflist/1, ifget/2, ifget/3]).
-export([bind_random/2, cancel_monitor/1, monitor/1, tcp_module_1/2, udp_module_1/2]).

-define(IS_SOCKET(Term), is_port(Term); element(1, Term) =:= '$inet').

-type result(Value) :: {ok, Value} | {error, atom()}.
-type interface() :: {string(), [{atom(), term()}]}.

%%% Names

-spec gethostname() -> {ok, string()}.
gethostname() ->
    {ok, lists:takewhile(fun(Char) -> Char =/= $. end, erlcast:host_name())}.

-spec gethostname(inet:socket()) -> {ok, string()}.
gethostname(Socket) when ?IS_SOCKET(Socket) ->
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

-spec getifaddrs(list() | inet:socket()) -> result([interface()]).
getifaddrs(_) ->
    getifaddrs().

-spec getiflist() -> result([string()]).
getiflist() ->
    maybe
        {ok, Interfaces} ?= getifaddrs(),
        {ok, [Name || {Name, Facts} <- Interfaces, {addr, {_, _, _, _}} <- [first(addr, Facts)]]}
    end.

-spec getiflist(list() | inet:socket()) -> result([string()]).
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

-spec getif(list() | inet:socket()) -> result([tuple()]).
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

-spec ifget(inet:socket(), string() | atom(), [atom()]) -> result([{atom(), term()}]).
ifget(Socket, Name, Keys) when ?IS_SOCKET(Socket) ->
    ifget(Name, Keys).

first(Key, Facts) ->
    lists:keyfind(Key, 1, Facts).

%%% Sockets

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

-spec bind_random(port(), term()) -> result(inet:port_number()).
bind_random(Socket, Address) ->
    prim_inet:bind(Socket, Address, 0).

-spec monitor(inet:socket()) -> reference().
monitor(Socket) when is_port(Socket) -> monitor(port, Socket);
monitor({'$inet', Module, _} = Socket) when is_atom(Module) -> Module:monitor(Socket);
monitor(Socket) -> error(badarg, [Socket]).

%% A monitor that is not of a port may be one that the registry of `socket` keeps.
-spec cancel_monitor(reference()) -> boolean().
cancel_monitor(Monitor) when is_reference(Monitor) ->
    demonitor(Monitor, [info])
        orelse is_pid(whereis(socket_registry)) andalso socket_registry:cancel_monitor(Monitor) =:= ok;
cancel_monitor(Monitor) ->
    error(badarg, [Monitor]).
