%% A peer is another run of this executable, since no other has the program's code. OTP looks for
%% the program's name on the `PATH`, which does not find `./program`, or finds something else.
-module(erlcast_peer).
-erlcast_overrides(peer).
-export([exec/1]).

-spec exec(map()) -> {file:filename(), [string()]}.
exec(#{exec := _} = Options) ->
    peer:exec(Options);
exec(Options) ->
    %% This leads to the executable even if that has been deleted or replaced.
    Link = "/proc/" ++ os:getpid() ++ "/exe",
    case prim_file:read_link(Link) of
        {ok, Path} ->
            case prim_file:read_file_info(Path) of
                {ok, _} -> {Path, []};
                {error, _} -> {Link, []}
            end;
        {error, _} ->
            peer:exec(Options)
    end.
