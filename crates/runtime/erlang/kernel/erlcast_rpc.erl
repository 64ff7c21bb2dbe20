%% The server `rex` starts for the few calls that go through it.
-module(erlcast_rpc).
-erlcast_overrides(rpc).
-export([do_srv_call/3, sbcast/3]).

-spec do_srv_call(node(), tuple(), timeout()) -> term().
do_srv_call(Node, Request, Timeout) ->
    erlcast_kernel:start_rex(),
    rpc:do_srv_call(Node, Request, Timeout).

-spec sbcast([node()], atom(), term()) -> {[node()], [node()]}.
sbcast(Nodes, Name, Message) ->
    erlcast_kernel:start_rex(),
    rpc:sbcast(Nodes, Name, Message).
