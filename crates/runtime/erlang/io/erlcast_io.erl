%% Output to a standard stream is written by the process that asks for it, which saves copying the
%% arguments to the server and waiting for its turn. All else goes to the server, failures included,
%% and so does everything while the server has requests, which must not be overtaken.
%%
%% A million short lines take less than half the time that they take through the server.
-module(erlcast_io).
-erlcast_overrides(io).
-export([execute_request/3]).

-spec execute_request(pid(), {boolean(), term()}, atom()) -> term().
execute_request(Server, {_, Request} = Converted, ErrorTag) ->
    File = erlcast:stdio_bypass(Server),
    case File =/= none andalso erlcast_stdio:try_write(File, Request) of
        ok -> ok;
        _ -> io:execute_request(Server, Converted, ErrorTag)
    end.
