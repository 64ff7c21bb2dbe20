%% OTP's terminal server starts when a program asks for a shell or for single keys. Until then the
%% plainer `erlcast_stdio` is `user`.
-module(erlcast_user_drv).
-erlcast_overrides(user_drv).
-export([start_shell/1]).

-spec start_shell(map()) -> ok | {error, term()}.
start_shell(Arguments) ->
    HasTerminal = prim_tty:isatty(stdin) andalso prim_tty:isatty(stdout),
    case {whereis(user_drv), Arguments} of
        {undefined, #{initial_shell := noshell, input := cooked}} ->
            ok;
        {undefined, #{initial_shell := noshell, input := raw}} when not HasTerminal ->
            {error, enotsup};
        {undefined, _} ->
            _ = io:request(user, {hand_over, fun erlcast_tty:take_over/3}),
            gen_statem:call(user_drv, {start_shell, Arguments});
        {Server, _} ->
            gen_statem:call(Server, {start_shell, Arguments})
    end.
