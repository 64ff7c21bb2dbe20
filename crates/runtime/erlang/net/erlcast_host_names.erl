%% The look-up method `native`. OTP asks the host's resolver through the program `inet_gethost`, which
%% a built program does not have beside it, so these two functions ask it directly.
-module(erlcast_host_names).
-erlcast_overrides(inet_gethost_native).
-export([gethostbyaddr/1, gethostbyname/2]).

-type result() :: {ok, tuple()} | {error, notfound | formerr}.

-spec gethostbyname(inet:hostname(), inet | inet6) -> result().
gethostbyname(Name, Family) when is_atom(Name) ->
    gethostbyname(atom_to_list(Name), Family);
gethostbyname(Name, Family) when is_list(Name), Family =:= inet orelse Family =:= inet6 ->
    %% kernel's start asks for this machine's domain, and must not wait for a name server.
    IsStarting = process_info(self(), registered_name) =:= {registered_name, kernel_sup},
    try if IsStarting -> error; true -> erlcast:host_by_name(Name, Family) end of
        {ok, {Canonical, Aliases, Ips}} -> host(Canonical, Aliases, Ips);
        error -> loopback(inet_db:tolower(Name), Family)
    catch
        error:badarg -> {error, formerr}
    end;
gethostbyname(_, _) ->
    {error, formerr}.

%% This name needs no `/etc/hosts`, which a container may lack.
loopback("localhost", Family) -> host("localhost", [], [inet:translate_ip(loopback, Family)]);
loopback(_, _) -> {error, notfound}.

-spec gethostbyaddr(inet:ip_address() | string() | atom()) -> result().
gethostbyaddr(Text) when is_atom(Text) ->
    gethostbyaddr(atom_to_list(Text));
gethostbyaddr(Text) when is_list(Text) ->
    case inet_parse:address(Text) of
        {ok, Ip} -> gethostbyaddr(Ip);
        {error, _} -> {error, formerr}
    end;
gethostbyaddr(Ip) ->
    case inet:is_ip_address(Ip) andalso erlcast:host_by_address(Ip) of
        {ok, {Name, Aliases, _}} -> host(Name, Aliases, [Ip]);
        error -> {error, notfound};
        false -> {error, formerr}
    end.

host(Name, Aliases, [{_, _, _, _} | _] = Ips) -> {ok, {hostent, Name, Aliases, inet, 4, Ips}};
host(Name, Aliases, Ips) -> {ok, {hostent, Name, Aliases, inet6, 16, Ips}}.
