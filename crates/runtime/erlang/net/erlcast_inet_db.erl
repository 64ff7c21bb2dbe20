%% Starts `inet_db` on first use. Sockets do without it, so that is a use of `inet_res` or of its own.
-module(erlcast_inet_db).
-erlcast_overrides(inet_db).
-export([call/1, db_get/1, gethostname/0]).

-spec call(term()) -> term().
call(Request) ->
    erlcast_service:ensure(erlcast_resolver, fun start/0),
    inet_db:call(Request).

-spec db_get(atom()) -> term().
db_get(Key) ->
    erlcast_service:ensure(erlcast_resolver, fun start/0),
    inet_db:db_get(Key).

-spec gethostname() -> string().
gethostname() ->
    {ok, Name} = inet:gethostname(),
    Name.

start() ->
    {ok, Server} = gen_server:start_link({local, inet_db}, inet_db, [], []),
    Folder = os:getenv("ERL_INET_ETC_DIR", "/etc"),
    ok = inet_db:set_lookup([native]),
    ok = inet_db:res_option(resolv_conf_name, Folder ++ "/resolv.conf"),
    ok = inet_db:res_option(hosts_file_name, Folder ++ "/hosts"),
    erlcast_service:stopper([Server]).
