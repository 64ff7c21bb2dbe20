%% What libraries ask of `inet_db`, without its server and its tables.
-module(erlcast_inet_db).
-erlcast_overrides(inet_db).
-export([gethostname/0]).

-spec gethostname() -> string().
gethostname() ->
    {ok, Name} = inet:gethostname(),
    Name.
