%% Has Elixir's compiler translate the debug information of its modules.
%%
%% The request is a list of `.beam` files. The answer is a list with the forms of each, in the
%% external format, or `error`.
-module(erlcast_elixir_forms).
-include("erlcast_vm.hrl").
%% None of the user's code runs, so nothing is observed.
-compile(nowarn_unused_function).

answer(Beams, _) ->
    %% The translation folds some calls. Without the application, `URI.parse/1` knows no ports.
    application:set_env(elixir, ansi_enabled, false, [{persistent, true}]),
    unregister(user),
    register(user, spawn(fun relay/0)),
    {ok, _} = application:ensure_all_started(elixir),
    %% The caller keeps each module's forms by themselves.
    note([outside]),
    [forms(Beam) || Beam <- Beams].

%% The application sets options that this VM's only io server does not have.
relay() ->
    receive
        {io_request, From, Tag, {setopts, _}} -> From ! {io_reply, Tag, ok};
        Request -> standard_error ! Request
    end,
    relay().

forms(Beam) ->
    try
        {ok, {Module, [{debug_info, {debug_info_v1, Backend, Data}}]}} =
            beam_lib:chunks(Beam, [debug_info]),
        {ok, Forms} = Backend:debug_info(erlang_v1, Module, Data, []),
        term_to_binary(Forms, [{compressed, 1}])
    catch
        error:_ -> error
    end.
