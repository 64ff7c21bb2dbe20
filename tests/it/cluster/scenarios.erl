%% Runs the scenario that its arguments name, as a node. A scenario passes unless it raises. OTP
%% runs them with `erl -run scenarios main Module Function`, but does not survive `channels malformed`.
-module(scenarios).
-export([main/1, peer/1, peer/2, erl/0, until/1, next/0, freeze/1, thaw/1]).

main([Module, Function | Arguments]) ->
    logger:set_primary_config(level, critical),
    %% These name this node, and are not for those that it starts.
    os:unsetenv("ERL_ZFLAGS"),
    process_flag(trap_exit, false),
    apply(list_to_atom(Module), list_to_atom(Function), Arguments),
    io:format("ok~n"),
    halt().

%% Starts a node of this program, or a `"stock"` one, with which this one is not connected.
peer(Kind) ->
    peer(Kind, #{}).

peer(Kind, Options) ->
    Defaults = #{name => peer:random_name(), host => "127.0.0.1", longnames => true,
                 connection => standard_io, wait_boot => 120_000},
    Arguments = ["-kernel", "logger_level", "critical" | maps:get(args, Options, [])],
    Program = case Kind of
                  "stock" -> #{exec => erl(), args => ["+S", "1", "-pa", os:getenv("BEAMS") | Arguments]};
                  "own" -> #{args => own_path() ++ Arguments}
              end,
    {ok, Peer, Node} = peer:start(maps:merge(maps:merge(Defaults, Options), Program)),
    {Peer, Node}.

%% On OTP, a node of its own kind needs to be told where the code is.
own_path() ->
    case string:find(erlang:system_info(system_version), "erlcast") of
        nomatch -> ["-pa", os:getenv("BEAMS")];
        _ -> []
    end.

erl() ->
    os:getenv("ERL").

until(IsDone) ->
    IsDone() orelse begin timer:sleep(10), until(IsDone) end.

next() ->
    receive Message -> Message after 120_000 -> error(silence) end.

%% Stops the program of a node, so that it reads nothing.
freeze(Node) ->
    Program = erpc:call(Node, os, getpid, []),
    "" = os:cmd("kill -STOP " ++ Program),
    Program.

thaw(Program) ->
    "" = os:cmd("kill -CONT " ++ Program).
