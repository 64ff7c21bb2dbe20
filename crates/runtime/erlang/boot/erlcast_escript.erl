%% A program's name is not among its plain arguments, as an escript's is.
-module(erlcast_escript).
-erlcast_overrides(escript).
-export([script_name/0]).

-spec script_name() -> string().
script_name() ->
    erlcast:program_name().
