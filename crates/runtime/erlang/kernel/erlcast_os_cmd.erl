%% Chooses the shell of `os:cmd/1,2` on first use, which OTP does when it starts.
-module(erlcast_os_cmd).
-erlcast_overrides(os).
-export([mk_cmd/3]).

-spec mk_cmd(tuple(), string(), boolean()) -> tuple().
mk_cmd(System, Command, WantsStatus) ->
    case persistent_term:get(kernel_os_cmd_shell, none) of
        none -> persistent_term:put(kernel_os_cmd_shell, "/bin/sh");
        _ -> ok
    end,
    os:mk_cmd(System, Command, WantsStatus).
